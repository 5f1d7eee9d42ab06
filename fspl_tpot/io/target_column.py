"""Reading a target or an event from its cells, as numbers or as the labels of classes."""

import shlex
import warnings
from collections.abc import Sequence

import pandas as pd
import pyarrow as pa

from fspl_tpot.data.feature_types import Number
from fspl_tpot.data.parsing import MISSING, are_numbers, loose_spelling
from fspl_tpot.data.survival_names import says_no_event
from fspl_tpot.data.target import CLASSIFICATION, REGRESSION
from fspl_tpot.io.table_file import TableFile
from fspl_tpot.runtime.errors import list_names
from fspl_tpot.runtime.progress import no_update

#: If the task is not given, a target with at most this many distinct values could hold classes.
_FEW_LABELS = 20
#: A refusal offers at most this many values for ``--event-value``.
_SHOWN_EVENT_VALUES = 5


def parse_target(
    cells: pd.Series, task: str, decimal: str | None, role: str = "target"
) -> pd.Series:
    """Numbers where nothing is lost by it. ``007``, and a few labels like ``+1``, stay text."""
    values = parse_known(cells, task, decimal)
    if len(values) < len(cells):
        first = cells.index.difference(values.index)[0]
        raise ValueError(
            f"The {role} {cells.name!r} is missing in {len(cells) - len(values)} of {len(cells)} "
            f"rows, first in data row {first + 1}. An empty cell, ?, NA, N/A and NULL count as "
            "missing. To leave those rows out, use --drop-missing-target."
        )
    return values


def parse_known(cells: pd.Series, task: str, decimal: str | None) -> pd.Series:
    """The target of those rows that have one."""
    known = cells.dropna()
    if known.dtype.kind not in "iuf":
        blank = [cell for cell in known.unique() if cell.strip() in MISSING]
        known = known[~known.isin(blank)]
    if known.empty:
        return known
    # Among numbers, a dash and some words are missing values too.
    return _parse(known, task, decimal).dropna()


def _parse(cells: pd.Series, task: str, decimal: str | None) -> pd.Series:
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


def with_stored_order(labels: pd.Series, source: TableFile) -> pd.Series:
    """The labels as an ordered categorical, if the file stores their column as one."""
    batches = source.batches([str(labels.name)], no_update)
    first = next(batches)
    stored_type = first.schema.types[0]
    if not pa.types.is_dictionary(stored_type) or not stored_type.ordered:
        return labels
    stored = pa.concat_tables([first, *batches]).column(0).to_pandas()
    ranks = stored.cat.codes[labels.index]
    order = labels[ranks.sort_values().index].unique()
    return labels.astype(pd.CategoricalDtype(order, ordered=True))


def parse_events(cells: pd.Series, event_values: Sequence[str], decimal: str | None) -> pd.Series:
    """Whether the event happened. Without ``event_values``, cells must be 1 or 0, or booleans."""
    events = parse_target(cells, REGRESSION, decimal, role="event")
    spellings = {value: _spelling(value) for value in sorted(events.unique().tolist())}
    if event_values:
        return _has_event_value(events, spellings, event_values)
    if set(spellings.values()) <= {"1", "0"}:
        return events.map(spellings) == "1"
    raise ValueError(
        f"The event {cells.name!r} holds {list_names(list(spellings))}, and not only 1 and 0. Name "
        f"the value that means that it happened: {_event_flags(list(spellings))}."
    )


def _has_event_value(
    events: pd.Series, spellings: dict[object, str], event_values: Sequence[str]
) -> pd.Series:
    absent = [value for value in event_values if _spelling(value) not in spellings.values()]
    if absent:
        raise ValueError(
            f"The event {events.name!r} is never {list_names(absent)}. It holds "
            f"{list_names(list(spellings))}. Use {_event_flags(list(spellings))}."
        )
    wanted = set(map(_spelling, event_values))
    censored = [value for value, spelling in spellings.items() if spelling not in wanted]
    if len(censored) > 1:
        warnings.warn(
            f"In {events.name!r}, each of {list_names(censored)} counts as censored. Repeat "
            "--event-value for one that is an event, and use --na for one that means unknown.",
            stacklevel=2,
        )
    happened = ~events.isin(censored)
    # The values now mean what their name does not say, and such a name would be refused.
    return happened.rename("event") if says_no_event(events.name) else happened


def _spelling(value: object) -> str:
    """A value without its letter case, and with ``1`` for ``1.0`` and for ``true``."""
    spelling = loose_spelling(str(value).strip())
    return {"true": "1", "false": "0"}.get(spelling, spelling)


def _event_flags(values: Sequence[object]) -> str:
    shown = values[:_SHOWN_EVENT_VALUES]
    return " or ".join(f"--event-value {shlex.quote(str(value))}" for value in shown)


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
