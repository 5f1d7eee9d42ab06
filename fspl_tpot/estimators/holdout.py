"""From a search to a model that can be handed over: an honest score, a file, and predictions."""

import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import joblib
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from fspl_tpot.data.encoder import TableEncoder
from fspl_tpot.data.feature_types import Category
from fspl_tpot.data.target import encode_target
from fspl_tpot.data.tasks import CLASSIFICATION
from fspl_tpot.estimators.base_search import Search
from fspl_tpot.io.column_names import find_column, find_columns
from fspl_tpot.io.reading import FileFormat, file_format, read_table
from fspl_tpot.io.training_file import TrainingFile
from fspl_tpot.runtime.extras import install_hint
from fspl_tpot.runtime.storage import PathLike, atomic_path
from fspl_tpot.scoring.predictions import dummy_outputs
from fspl_tpot.scoring.scorer import Scorer
from fspl_tpot.selection.used_features import used_features

_FOLDS = 5
#: The search gets this share of the time left. The rest is for scoring and the last refit.
_SEARCH_SHARE = 0.93


@dataclass(frozen=True)
class Delivery:
    """A search's winner, refitted on all rows, and its score on rows that the search never saw."""

    search: Any
    model: Pipeline
    refitted: bool  #: false if Ctrl-C cut the refit short, and the search's own fit stands
    task: str
    scoring: str
    score: float
    baseline: float  #: of predicting the training rows' class shares, or their mean, for every row
    n_test_rows: int


def deliver(
    problem: TrainingFile, make_search: Callable[..., Search], deadline: float, seed: int
) -> Delivery:
    """Hold out a fifth of the rows (the latest, if there is a time), and search on the rest."""
    train_rows, test_rows = problem.folds(_FOLDS - (problem.times is not None), seed)[-1]
    train, test = problem.take(train_rows), problem.take(test_rows)
    seconds = max(_SEARCH_SHARE * (deadline - time.monotonic()), 1.0)
    search = make_search(cv=train.cv(_FOLDS, seed), max_time_mins=seconds / 60)
    search.fit(train.X, train.y)
    known = encode_target(train.y, len(train.y), problem.task)
    y = known.encode_like(test.y)
    if unseen := y.classes[len(known.classes) :].tolist():
        warnings.warn(f"The classes {unseen[:10]} occur only in the held-out rows.", stacklevel=2)
    if not y.varies:
        kind = "class" if problem.task == CLASSIFICATION else "value"
        message = f"The held-out rows are all of one {kind}, so their score says little."
        warnings.warn(message, stacklevel=2)
    scorer = Scorer(search.scoring, y)
    baseline = scorer.score(dummy_outputs(y.encode_like(train.y), len(y)), y, test.X)
    score, model = search.score(test.X, test.y), search._pipeline
    with suppress(KeyboardInterrupt), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # The search has given them.
        model = clone(model).fit(problem.X, problem.y)
    model.decimal_ = problem.form.decimal  # For a new file that shows none.
    refitted = model is not search._pipeline
    scoring = str(scorer.scoring)
    return Delivery(search, model, refitted, problem.task, scoring, score, baseline, len(y))


def encoder_of(model: Pipeline) -> TableEncoder:
    """The encoder that a search's pipeline starts with, alone or inside a selector."""
    return getattr(model[0], "encoder_", model[0])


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
            raise ImportError(f"{path} needs {error.name}. {install_hint('tpot')}") from error
        raise ValueError(f"{problem}, or it is damaged ({type(error).__name__}).") from error
    model = model._pipeline if isinstance(model, Search) else model
    is_named = isinstance(model, Pipeline) and hasattr(model, "feature_names_in_")
    if not is_named or not isinstance(encoder_of(model), TableEncoder):
        raise ValueError(f"{problem}.")
    return model


def predict_file(
    model: Pipeline, path: PathLike, form: FileFormat, *, proba: bool, id_column: str | None
) -> pd.DataFrame:
    """Predictions for a file, whose columns are found by name. Unused ones may be absent."""
    if proba and not hasattr(model, "predict_proba"):
        raise ValueError("This model predicts numbers, so it has no probabilities. Drop --proba.")
    names, needed = model.feature_names_in_, used_features(model)
    encoder, form = encoder_of(model), file_format(path, form)
    form = replace(form, decimal=form.decimal or getattr(model, "decimal_", None))
    frame = read_table(path, form, as_text=names[encoder.kinds_ == "category"])
    found = find_columns(frame.columns, names[needed], path)
    X = frame[found].set_axis(names[needed], axis=1).reindex(columns=names)
    for position, column in encoder.columns_.items():
        if isinstance(column, Category) and (new := column.unseen(X.iloc[:, position])):
            message = f"Column {names[position]!r} has values that training did not: {new[:5]}."
            warnings.warn(message, stacklevel=2)
    result = pd.DataFrame({"prediction": model.predict(X)}, index=X.index)
    if proba:
        result[[f"proba_{label}" for label in model.classes_]] = model.predict_proba(X)
    if id_column is not None:
        name = find_column(frame.columns, id_column)
        ids = read_table(path, form, as_text=True).loc[X.index, name]
        result.insert(0, name, ids, allow_duplicates=True)
    return result
