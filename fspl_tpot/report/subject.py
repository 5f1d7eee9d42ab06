"""What a page is about: what is predicted, on which rows, and when."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fspl_tpot.data.parsing import loose_spelling
from fspl_tpot.data.target import CLASSIFICATION, SURVIVAL, Target
from fspl_tpot.display.wording import show_number
from fspl_tpot.report.phrases import counted, joined, quoted
from fspl_tpot.runtime.errors import list_names

#: A target holds durations as seconds. These are the units to show them in, the longest first.
_SECONDS_PER_UNIT = {"days": 86400, "hours": 3600, "minutes": 60}
#: The longest duration is at least this many of the unit that is shown.
_MIN_UNITS = 3


class TimeUnit(NamedTuple):
    """The unit in which a page gives survival times. Plain numbers have none."""

    name: str = ""
    #: One unit, as the target holds it.
    length: float = 1.0

    @property
    def axis_label(self) -> str:
        return f"Time in {self.name}" if self.name else "Time, in the table's own unit"

    def show(self, time: float) -> str:
        """A time that the target holds, in a sentence."""
        number = show_number(time / self.length)
        return f"{number} {self.name}" if self.name else f"time {number}"


@dataclass(frozen=True)
class Subject:
    """The facts of a page's title block. Those that are empty are not shown."""

    #: What is predicted, within a sentence.
    name: str = "the target"
    #: Its classes, its range or its events.
    values: str = ""
    rows: str = ""
    made_on: str = ""
    time_unit: TimeUnit = field(default_factory=TimeUnit)
    is_weighted: bool = False


def describe_subject(
    target: Target,
    name: Any,
    rows: str,
    *,
    has_durations: bool = False,
    columns: Sequence[str] = (),
    is_weighted: bool = False,
) -> Subject:
    """``name`` is that of the user's ``y``, or None. A survival target has ``columns`` instead."""
    unit = _unit_of_durations(target) if has_durations else TimeUnit()
    return Subject(
        name=_name_in_sentence(target, name),
        values=_describe_values(target, columns),
        rows=rows,
        made_on=date.today().isoformat(),
        time_unit=unit,
        is_weighted=is_weighted,
    )


def describe_rows(rows: np.ndarray, groups: Any, sample_weight: Any, times: Any = None) -> str:
    """How many rows there are, and what the user said of them. ``rows`` are their positions."""
    text = counted(len(rows), "row" if sample_weight is None else "weighted row")
    if groups is not None:
        n_groups = len(pd.unique(np.ravel(groups)[rows]))
        text += f" in {counted(n_groups, 'group')}"
    if times is None:
        return text
    times = pd.Series(np.asarray(times)[rows]).infer_objects()
    if times.dtype.kind == "M":
        return f"{text}, from {times.min().date()} to {times.max().date()}"
    return f"{text}, in the order of time"


def positive_class(target: Target, positive: Any = None, scoring: Any = None) -> int | None:
    """The code of the class that a page is about. It is None for a page on all classes.

    That is the class which the user names, or else the scorer's, or else the rarer of two.
    """
    if target.task != CLASSIFICATION:
        if positive is not None:
            raise ValueError(f"positive names a class, and the task is {target.task}.")
        return None
    if positive is None:
        positive = getattr(scoring, "pos_label", None)
    if positive is not None:
        return _code_of_class(target, positive)
    if len(target.classes) != 2:
        return None
    first, second = np.bincount(target.values, minlength=2)
    return 0 if first < second else 1


def _code_of_class(target: Target, label: Any) -> int:
    """The command line gives every label as text, in any case."""
    classes = target.classes.tolist()
    if label in classes:
        return classes.index(label)
    spellings = [loose_spelling(str(one)) for one in classes]
    wanted = loose_spelling(str(label))
    if wanted in spellings:
        return spellings.index(wanted)
    raise ValueError(f"positive is {label!r}, and the classes are {list_names(classes)}.")


def _name_in_sentence(target: Target, name: Any) -> str:
    if target.task == SURVIVAL:
        return "the time to the event"
    if target.has_several:
        return f"the {len(target.parts):,} targets as a whole"
    return quoted(name) if isinstance(name, str) and name else "the target"


def _describe_values(target: Target, columns: Sequence[str]) -> str:
    if target.has_several:
        return joined([quoted(name) for name in target.part_names])
    if target.task == SURVIVAL:
        seen = f"it was seen in {target.n_events:,} of the {len(target):,} rows"
        if not columns:
            return seen
        return f"{seen}, according to {joined([quoted(column) for column in columns])}"
    if target.is_regression:
        lowest = show_number(target.values.min())
        highest = show_number(target.values.max())
        return f"a number, here from {lowest} to {highest}"
    counts = np.bincount(target.values, minlength=len(target.classes))
    classes = []
    for code in np.argsort(-counts, kind="stable"):
        classes.append(f"{quoted(target.classes[code])} ({counted(counts[code], 'row')})")
    return joined(classes, "or")


def _unit_of_durations(target: Target) -> TimeUnit:
    longest = target.values[:, 0].max()
    for name, seconds in _SECONDS_PER_UNIT.items():
        if longest >= _MIN_UNITS * seconds:
            return TimeUnit(name, seconds)
    return TimeUnit("seconds")
