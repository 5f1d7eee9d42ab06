"""Predicting the rows of a file with a saved pipeline."""

import warnings
from dataclasses import replace

import pandas as pd
import pyarrow as pa
from sklearn.pipeline import Pipeline

from fspl_tpot.data.feature_types import Category
from fspl_tpot.estimators.model_file import encoder_of
from fspl_tpot.io.column_names import find_column, find_columns
from fspl_tpot.io.file_format import FileFormat
from fspl_tpot.io.reading import open_table, read_frame
from fspl_tpot.runtime.progress import no_update, terminal_progress
from fspl_tpot.runtime.storage import PathLike
from fspl_tpot.selection.used_features import used_features


def predict_file(
    model: Pipeline, path: PathLike, file_format: FileFormat, *, proba: bool, id_column: str | None
) -> pd.DataFrame:
    """Predictions for a file, whose columns are found by name. Unused ones may be absent."""
    if proba and not hasattr(model, "predict_proba"):
        raise ValueError("This model predicts numbers, so it has no probabilities. Drop --proba.")
    names, needed = model.feature_names_in_, used_features(model)
    encoder = encoder_of(model)
    with terminal_progress("Reading") as update:
        source = open_table(path, file_format)
        decimal, day_first = source.format.decimal, source.format.day_first
        source.format = replace(
            source.format,
            decimal=decimal or getattr(model, "decimal_", None),
            day_first=getattr(model, "day_first_", None) if day_first is None else day_first,
        )
        frame = read_frame(source, names[encoder.kinds_ == "category"].tolist(), update)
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
        name = find_column(source.names, id_column)
        cells = pa.concat_tables(source.batches([name], no_update))[name].take(X.index.to_numpy())
        ids = pd.arrays.ArrowExtensionArray(cells)
        result.insert(0, name, ids, allow_duplicates=True)
    return result
