"""Refusing, in one message, all the columns of a file that one flag would mend."""

import warnings
from collections import defaultdict
from collections.abc import Collection

import pandas as pd

from fspl_tpot.data.feature_types import Date, Number, infer_type
from fspl_tpot.io.missing_words import find_stray_words, text_columns
from fspl_tpot.io.table_file import TableFile
from fspl_tpot.io.transposed_file import TransposedFile
from fspl_tpot.runtime.errors import InputError, list_names

#: A message names at most this many columns, and counts the rest.
_SHOWN_COLUMNS = 100


def check_columns(frame: pd.DataFrame, targets: Collection[str], skip: Collection[str]) -> None:
    """Check the columns of text, but for those to ``skip``, that should be numbers or dates."""
    stray = find_stray_words(frame, skip)
    if stray:
        message = (
            f"{stray.problem()} If that means a missing value, use {stray.flags()}; for a column "
            "of codes, --categorical."
        )
        if stray.is_certain:
            raise ValueError(message)
        warnings.warn(f"{message} Until then, they are read as text.", stacklevel=2)
    # A target has rules of its own.
    _refuse_unreadable(frame, [*skip, *targets])


def refuse_stray_words(frame: pd.DataFrame, skip: Collection[str]) -> None:
    """Refuse any word in the columns that a model reads as numbers or dates."""
    stray = find_stray_words(frame, skip, min_numbers=0)
    if stray:
        raise ValueError(f"{stray.problem()} If that means a missing value, use {stray.flags()}.")


def refuse_annotations(source: TableFile) -> None:
    """A transposed file's column of descriptions would be a sample that makes each feature text."""
    if isinstance(source, TransposedFile) and (annotations := source.annotations()):
        raise ValueError(
            f"In {source.path}, {list_names(annotations)} holds text where the samples hold "
            "numbers. To read only the samples, list them in the first column of a second file, "
            "and name that with --labels."
        )


def _refuse_unreadable(frame: pd.DataFrame, skip: Collection[str]) -> None:
    """Raise the first column's error, and name the other columns that have the same remedy."""
    errors_by_remedy: dict[str, dict[str, InputError]] = defaultdict(dict)
    for name in text_columns(frame, skip):
        error = _error_of(frame[name])
        if error is not None:
            errors_by_remedy[error.args[2]][name] = error
    if not errors_by_remedy:
        return
    errors = next(iter(errors_by_remedy.values()))
    first, *others = errors
    problem, *remedies = errors[first].args
    if others:
        problem += f" The same goes for {list_names(others, _SHOWN_COLUMNS)}."
    raise InputError(problem, *remedies)


def _error_of(cells: pd.Series) -> InputError | None:
    try:
        # Any warning comes again when the column is parsed for use.
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            kind = infer_type(cells)
            if isinstance(kind, Number | Date):
                kind.parse(cells)
    except InputError as error:
        return error
    return None
