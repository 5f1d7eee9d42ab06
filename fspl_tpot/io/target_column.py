"""Reading a target or an event from its cells, as numbers or as the labels of classes."""

import pandas as pd

from fspl_tpot.data.feature_types import Number
from fspl_tpot.data.parsing import are_numbers
from fspl_tpot.data.target import CLASSIFICATION, REGRESSION

#: If the task is not given, a target with at most this many distinct values could hold classes.
_FEW_LABELS = 20


def parse_target(cells: pd.Series, task: str, decimal: str | None) -> pd.Series:
    """Numbers where nothing is lost by it. ``007``, and a few labels like ``+1``, stay text."""
    _refuse_missing(cells)
    if cells.dtype.kind in "iuf":
        return _integers_if_whole(cells)

    # Each distinct label is stripped and parsed only once.
    codes, written = pd.factorize(cells)
    stripped_codes, labels = pd.factorize(written.str.strip())
    codes = stripped_codes[codes]

    numbers = _as_numbers(pd.Series(labels, name=cells.name), decimal)
    if numbers is None or _must_stay_text(labels, numbers, task):
        text = labels.to_numpy(object)[codes]
        return pd.Series(text, index=cells.index, dtype=object, name=cells.name)
    return pd.Series(numbers.to_numpy()[codes], index=cells.index, name=cells.name)


def parse_events(cells: pd.Series, decimal: str | None) -> pd.Series:
    """Booleans if every cell says true or false, and otherwise as a target of numbers is read."""
    events = parse_target(cells, REGRESSION, decimal)
    booleans = events.astype(str).str.lower().map({"true": True, "false": False})
    if booleans.isna().any():
        return events
    return booleans.astype(bool)


def _refuse_missing(cells: pd.Series) -> None:
    is_missing = cells.isna()
    if is_missing.any():
        raise ValueError(
            f"The target is missing in {is_missing.sum()} of {len(cells)} rows, first in data row "
            f"{is_missing.idxmax() + 1}. An empty cell, ?, NA, N/A and NULL count as missing."
        )


def _must_stay_text(labels: pd.Index, numbers: pd.Series, task: str) -> bool:
    """Whether the ``numbers`` that the labels stand for would lose how a class is written."""
    if task == REGRESSION:
        return False
    has_leading_zero = labels.str.match(r"0\d").any()
    if has_leading_zero:
        return True
    could_be_classes = task == CLASSIFICATION or len(labels) <= _FEW_LABELS
    if not could_be_classes:
        return False
    has_symbols = labels.str.contains(r"[+%$€£¥]").any()
    has_missing_word = numbers.isna().any()
    # Labels such as 1.1 and 1.10 would become one class.
    fractions = numbers[numbers % 1 != 0]
    return has_symbols or has_missing_word or fractions.duplicated().any()


def _as_numbers(labels: pd.Series, decimal: str | None) -> pd.Series | None:
    """The labels, read as any other column is; None if they are words."""
    plain = pd.to_numeric(labels.astype(object), errors="coerce")
    # With a decimal comma, pandas would misread 1.200, so only its integers are trusted.
    if plain.notna().all() and (decimal != "," or plain.dtype.kind in "iu"):
        if plain.dtype.kind == "f":
            # ``to_numeric`` can be wrong in the last digit, and ``astype`` rounds exactly.
            return labels.astype(float)
        return plain
    has_booleans = labels.str.lower().isin(["true", "false"]).any()
    if has_booleans or not are_numbers(labels):
        return None
    numbers = pd.Series(Number(decimal or "").parse(labels))
    return _integers_if_whole(numbers)


def _integers_if_whole(numbers: pd.Series) -> pd.Series:
    if (numbers % 1 == 0).all():
        return numbers.astype(int)
    return numbers
