"""Predicting the rows of a file with a saved pipeline."""

import warnings
from dataclasses import replace

import pandas as pd
from sklearn.pipeline import Pipeline

from fspl_tpot.data.feature_types import Category
from fspl_tpot.estimators.model_file import encoder_of
from fspl_tpot.io.column_names import find_column, find_columns
from fspl_tpot.io.file_format import FileFormat
from fspl_tpot.io.reading import detect_format, read_table
from fspl_tpot.runtime.storage import PathLike
from fspl_tpot.selection.used_features import used_features


def predict_file(
    model: Pipeline, path: PathLike, file_format: FileFormat, *, proba: bool, id_column: str | None
) -> pd.DataFrame:
    """Predictions for a file, whose columns are found by name. Unused ones may be absent."""
    if proba and not hasattr(model, "predict_proba"):
        raise ValueError("This model predicts numbers, so it has no probabilities. Drop --proba.")
    names, needed = model.feature_names_in_, used_features(model)
    encoder, file_format = encoder_of(model), detect_format(path, file_format)
    file_format = replace(
        file_format, decimal=file_format.decimal or getattr(model, "decimal_", None)
    )
    frame = read_table(path, file_format, as_text=names[encoder.kinds_ == "category"])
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
        ids = read_table(path, file_format, as_text=True).loc[X.index, name]
        result.insert(0, name, ids, allow_duplicates=True)
    return result
