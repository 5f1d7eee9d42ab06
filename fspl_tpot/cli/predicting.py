"""Predicting the rows of a file with a saved pipeline."""

from dataclasses import replace
from typing import Any

import joblib
import pandas as pd
import pyarrow as pa
from sklearn.pipeline import Pipeline

from fspl_tpot.data.encoder import TableEncoder
from fspl_tpot.data.feature_names import aligned
from fspl_tpot.io.file_format import FileFormat
from fspl_tpot.io.header import find_column, find_columns
from fspl_tpot.io.reading import open_table, read_frame
from fspl_tpot.learners.members import encoder_of
from fspl_tpot.runtime.errors import install_hint
from fspl_tpot.runtime.progress import no_update, progress_bar
from fspl_tpot.runtime.storage import PathLike, atomic_path
from fspl_tpot.search.base import Search
from fspl_tpot.selection.used_features import used_features


def predict_file(
    model: Pipeline, path: PathLike, file_format: FileFormat, *, proba: bool, id_column: str | None
) -> pd.DataFrame:
    """Predictions for a file, whose columns are found by name. Unused ones may be absent."""
    if proba and not hasattr(model, "predict_proba"):
        raise ValueError("This model predicts numbers, so it has no probabilities. Drop --proba.")
    names = model.feature_names_in_
    needed = used_features(model)
    encoder = encoder_of(model)
    with progress_bar("Reading") as update:
        source = open_table(path, file_format)
        source.expect(names[needed].tolist())
        source.format = _completed(source.format, model)
        frame = read_frame(source, names[encoder.kinds_ == "category"].tolist(), update)
    found = find_columns(frame.columns, names[needed], path)
    X = aligned(encoder, frame[found].set_axis(names[needed], axis=1), needed)
    result = pd.DataFrame({"prediction": model.predict(X)}, index=frame.index)
    if proba:
        result[[f"proba_{label}" for label in model.classes_]] = model.predict_proba(X)
    if id_column is not None:
        name = find_column(source.names, id_column)
        column = pa.concat_tables(source.batches([name], no_update))[name]
        cells = column.take(frame.index.to_numpy())
        result.insert(0, name, pd.arrays.ArrowExtensionArray(cells), allow_duplicates=True)
    return result


def _completed(file_format: FileFormat, model: Pipeline) -> FileFormat:
    """What a new file does not show of its spelling is taken from the training file."""
    learnt: dict[str, Any] = {}
    for name in ("decimal", "day_first", "date_format"):
        if getattr(file_format, name) is None:
            learnt[name] = getattr(model, f"{name}_", None)
    return replace(file_format, **learnt)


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
    if isinstance(model, Search) and hasattr(model, "support_"):
        model = Pipeline([("ensemble", model._final.ensemble)])
    is_named = isinstance(model, Pipeline) and hasattr(model, "feature_names_in_")
    if not is_named or not isinstance(encoder_of(model), TableEncoder):
        raise ValueError(f"{problem}.")
    return model
