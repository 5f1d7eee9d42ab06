"""Predicting the rows of a file with a saved pipeline or formula."""

import warnings
from codecs import BOM_UTF8
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

import joblib
import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.pipeline import Pipeline

from fspl_tpot.cli.file_flags import FileFlags
from fspl_tpot.cli.formula_fitting import ESTIMATORS
from fspl_tpot.cli.opening import open_study
from fspl_tpot.data.encoder import TableEncoder
from fspl_tpot.data.feature_names import aligned
from fspl_tpot.formula.formula import FileSpelling, Formula
from fspl_tpot.formula.json_format import formula_from_json
from fspl_tpot.formula.notation import show_plain
from fspl_tpot.formula.publishing import PublishingMixin
from fspl_tpot.io.column_checks import refuse_annotations, refuse_stray_words
from fspl_tpot.io.header import find_columns
from fspl_tpot.io.reading import open_table, read_frame
from fspl_tpot.io.table_file import TableFile
from fspl_tpot.learners.members import encoder_of
from fspl_tpot.runtime.errors import install_hint
from fspl_tpot.runtime.progress import no_update, progress_bar
from fspl_tpot.runtime.storage import PathLike, atomic_path
from fspl_tpot.search.base import Search
from fspl_tpot.selection.used_features import used_features
from fspl_tpot.terms.kinds import CategoryFeature

#: A file is a formula's JSON if it opens with a brace within this many bytes.
_OPENING_BYTES = 256


class _Needs(NamedTuple):
    """What a model needs of a file."""

    columns: list[str]
    #: The columns that must stay as they are written: categories and free text.
    categories: list[str]
    #: How the training file was written.
    spelling: FileSpelling


def predict_file(
    model: Any,
    path: Path,
    file: FileFlags,
    *,
    proba: bool,
    id_column: str | None,
    times: Sequence[float] = (),
) -> pd.DataFrame:
    """Predictions for a file, whose columns are found by name. Unused ones may be absent."""
    if proba and not hasattr(model, "predict_proba"):
        raise ValueError("This model predicts numbers, so it has no probabilities. Drop --proba.")
    if times and not hasattr(model, "predict_survival"):
        raise ValueError("This is no model of survival. Drop --survival-at.")
    is_pipeline = isinstance(model, Pipeline)
    needs = _needs_of_pipeline(model) if is_pipeline else _needs_of_formula(model._formula)
    ids = [] if id_column is None else [id_column]
    source = _open_for(needs, ids, path, file)
    with progress_bar("Reading") as update:
        frame = read_frame(source, needs.categories, update)

    X = frame[find_columns(frame.columns, needs.columns, path)]
    categories = find_columns(X.columns, needs.categories, path)
    refuse_stray_words(X, skip=categories)
    _warn_of_empty_rows(frame)
    if is_pipeline:
        X = aligned(encoder_of(model), X.set_axis(needs.columns, axis=1), used_features(model))
    elif needs.columns:
        X = X.set_axis(model._formula.names, axis=1)
    else:
        # A formula without features still needs a table that says how many rows there are.
        X = frame

    result = pd.DataFrame({"prediction": model.predict(X)}, index=frame.index)
    if proba:
        result[[f"proba_{label}" for label in model.classes_]] = model.predict_proba(X)
    for time in times:
        result[f"survival_{show_plain(time)}"] = model.predict_survival(X, [time])[:, 0]
    return pd.concat([*_read_ids(source, ids, file, frame.index), result], axis=1)


def _read_ids(
    source: TableFile, ids: list[str], file: FileFlags, rows: pd.Index
) -> list[pd.Series]:
    """The samples' names, where they are known, and the columns ``ids``."""
    wanted = filter(None, [source.sample_column, *ids])
    names = list(dict.fromkeys(map(source.find, wanted)))
    if not names:
        return []
    if source.sample_column is None:
        source = _without_remembered_na(source, file)
    table = pa.concat_tables(source.batches(names, no_update)).take(rows.to_numpy())
    return [
        pd.Series(pd.arrays.ArrowExtensionArray(table[name]), rows, name=name) for name in names
    ]


def _without_remembered_na(source: TableFile, file: FileFlags) -> TableFile:
    """The training file's code for a missing value, such as 99, can be a new row's identifier."""
    if source.format.na == file.format.na:
        return source
    file_format = replace(source.format, na=file.format.na)
    if file_format.header:
        # The words for a missing value must not be taken for a second row of the header.
        file_format = replace(file_format, header_rows=file_format.header_rows or 1)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # They were given when the file was first opened.
        return open_table(source.path, file_format)


def _open_for(needs: _Needs, ids: list[str], path: Path, file: FileFlags) -> TableFile:
    """The file with all its rows, so that the predictions line up with it."""
    file = replace(file, na=[*needs.spelling.na, *(file.na or ())])
    source = open_study(path, file, features=[*needs.columns, *ids], keep_empty_rows=True)
    source.expect(needs.columns)
    source.expect_numbers(set(needs.columns).difference(needs.categories))
    source.assume(asdict(needs.spelling))
    refuse_annotations(source)
    return source


def _warn_of_empty_rows(frame: pd.DataFrame) -> None:
    starts_empty = frame.iloc[:, 0].isna()
    is_empty = frame[starts_empty].isna().all(axis=1)
    if is_empty.any():
        warnings.warn(
            f"Every value is missing in {is_empty.sum():,} of {len(frame):,} rows, first in data "
            f"row {is_empty.idxmax() + 1}. Their predictions rest on no value of their own.",
            stacklevel=2,
        )


def _needs_of_pipeline(model: Pipeline) -> _Needs:
    names = model.feature_names_in_
    spelling = FileSpelling(
        decimal=getattr(model, "decimal_", None),
        day_first=getattr(model, "day_first_", None),
        date_format=getattr(model, "date_format_", None),
        na=tuple(getattr(model, "na_", ())),
    )
    is_used = used_features(model)
    is_text = np.isin(encoder_of(model).kinds_, ["category", "text"])
    categories = names[is_used & is_text]
    return _Needs(names[is_used].tolist(), categories.tolist(), spelling)


def _needs_of_formula(formula: Formula) -> _Needs:
    categories = [feature for feature in formula.features if isinstance(feature, CategoryFeature)]
    return _Needs(
        columns=[str(name) for name in formula.names],
        categories=[str(feature.name) for feature in categories],
        spelling=formula.file_spelling,
    )


def save_model(model: Pipeline, path: PathLike) -> None:
    """Pickle a fitted pipeline with joblib."""
    with atomic_path(path) as scratch:
        joblib.dump(model, scratch)


def load_model(path: PathLike) -> Any:
    """A formula's estimator, or a search's pipeline."""
    if not Path(path).exists():
        raise FileNotFoundError(f"There is no file {path}.")
    if not _is_json(Path(path)):
        return _unpickle(path)
    try:
        formula = formula_from_json(Path(path).read_bytes())
    except ValueError as error:
        raise ValueError(f"Cannot read {path}. {error}") from error
    return ESTIMATORS[formula.task]._from_formula(formula)


def _is_json(path: Path) -> bool:
    """A file that is named as JSON is never unpickled, since its user takes it to be harmless."""
    if path.suffix.lower() == ".json":
        return True
    if not path.is_file():
        return False
    with path.open("rb") as file:
        opening = file.read(_OPENING_BYTES)
    return opening.removeprefix(BOM_UTF8).lstrip().startswith(b"{")


def _unpickle(path: PathLike) -> Any:
    """Unpickle a fitted pipeline. A pickle can run any code, so it must be a trusted one."""
    problem = f"{path} is not a model from `fspl automl` or `fspl search`"
    try:
        model = joblib.load(path)
    except Exception as error:  # Unpickling other bytes can raise anything.
        if isinstance(error, ImportError) and error.name in ("tpot", "xgboost"):
            raise ImportError(f"{path} needs {error.name}. {install_hint('tpot')}") from error
        raise ValueError(f"{problem}, or it is damaged ({type(error).__name__}).") from error
    if isinstance(model, PublishingMixin) and hasattr(model, "formula_"):
        return model
    if isinstance(model, Search) and hasattr(model, "support_"):
        model = Pipeline([("ensemble", model._final.ensemble)])
    is_named = isinstance(model, Pipeline) and hasattr(model, "feature_names_in_")
    if not is_named or not isinstance(encoder_of(model), TableEncoder):
        raise ValueError(f"{problem}.")
    return model
