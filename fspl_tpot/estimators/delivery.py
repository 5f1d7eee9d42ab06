"""From a search to a model that can be handed over: an honest score, a file, and predictions."""

import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import joblib
import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from fspl_tpot.estimators.base import SearchClassifier
from fspl_tpot.runtime.storage import PathLike, atomic_path
from fspl_tpot.selection.scorers import Scorer
from fspl_tpot.selection.tracing import columns_read
from fspl_tpot.tables.files import FileFormat, find_column, fold_name, read_table
from fspl_tpot.tables.problem import Problem
from fspl_tpot.tables.target import codes_of

_FOLDS = 5
#: The search gets this share of the time left. The rest is for scoring and the last refit.
_SEARCH_SHARE = 0.93


@dataclass(frozen=True)
class Delivery:
    """A search's winner, refitted on all rows, and its score on rows that the search never saw."""

    search: Any
    model: Pipeline
    score: float
    baseline: float  #: of predicting the training rows' class shares for every row
    n_test_rows: int


def deliver(
    problem: Problem, make_search: Callable[..., SearchClassifier], deadline: float, seed: int
) -> Delivery:
    """Hold out a fifth of the rows (the latest, if there is a time), and search on the rest."""
    train_rows, test_rows = problem.folds(_FOLDS - (problem.times is not None), seed)[-1]
    train, test = problem.take(train_rows), problem.take(test_rows)
    seconds = max(_SEARCH_SHARE * (deadline - time.monotonic()), 1.0)
    search = make_search(cv=train.cv(_FOLDS, seed), max_time_mins=seconds / 60)
    search.fit(train.X, train.y)
    codes, classes = codes_of(test.y, search.classes_)
    shares = np.bincount(codes_of(train.y, classes).codes, minlength=len(classes)) / len(train.y)
    baseline = Scorer(search.scoring, classes)(np.tile(shares, (len(codes), 1)), test.X, codes)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # The search has given them.
        model = clone(search._pipeline).fit(problem.X, problem.y)
    return Delivery(search, model, search.score(test.X, test.y), baseline, len(codes))


def save_model(model: Pipeline, path: PathLike) -> None:
    """Pickle a fitted pipeline with joblib."""
    with atomic_path(path) as scratch:
        joblib.dump(model, scratch)


def load_model(path: PathLike) -> Any:
    """Unpickle a fitted pipeline. A pickle can run any code, so it must be a trusted one."""
    problem = f"{path} is not a model from `fspl automl` or `fspl search`"
    try:
        model = joblib.load(path)
    except FileNotFoundError as error:
        raise FileNotFoundError(f"There is no file {path}.") from error
    except Exception as error:  # Unpickling other bytes can raise anything.
        if isinstance(error, ImportError) and error.name in ("tpot", "xgboost"):
            raise ImportError(f"{path} needs {error.name}. Install the extra 'tpot'.") from error
        raise ValueError(f"{problem}, or it is damaged ({error!r:.100}).") from error
    model = model._pipeline if isinstance(model, SearchClassifier) else model
    if not isinstance(model, Pipeline) or not hasattr(model, "feature_names_in_"):
        raise ValueError(f"{problem}.")
    return model


def predict_file(
    model: Pipeline, path: PathLike, form: FileFormat, *, proba: bool, id_column: str | None
) -> pd.DataFrame:
    """Predictions for a file, whose columns are found by name. Unused ones may be absent."""
    names, needed = model.feature_names_in_, columns_read(model)
    encoder = getattr(model[0], "encoder_", model[0])
    categories = names[encoder.kinds_ == "category"] if hasattr(encoder, "kinds_") else ()
    frame = read_table(path, form, as_text=categories)
    present = {fold_name(name): name for name in frame.columns}
    found = [name if name in frame else present.get(fold_name(name)) for name in names[needed]]
    if absent := [name for name, match in zip(names[needed], found, strict=True) if match is None]:
        raise ValueError(f"{path} lacks {len(absent)} columns that the model needs: {absent[:10]}.")
    X = frame[found].set_axis(names[needed], axis=1).reindex(columns=names)
    result = pd.DataFrame({"prediction": model.predict(X)})
    if proba:
        result[[f"proba_{label}" for label in model.classes_]] = model.predict_proba(X)
    if id_column is not None:
        name = find_column(frame.columns, id_column)
        ids = read_table(path, form, as_text=True)[name]
        result.insert(0, name, ids, allow_duplicates=True)
    return result
