"""What the names of a target's columns say about survival, and the forms that are refused."""

import re
import warnings
from typing import Any

import pandas as pd

from fspl_tpot.runtime.errors import InputError, InputWarning, list_names

#: A word that says that 1 stands for a censored time. "census" and "uncensored" do not match.
_CENSORED = re.compile(r"[a-z]{0,3}cnsr|(?!un|non|not)[a-z]{0,5}censor(ed|ing|ship)?|cens|cnsrd?")
#: A word that turns the meaning of a name round, as in ``not_censored``.
_NEGATIONS = {"not", "non", "no", "un"}
#: The whole name of an event column in which 1 stands for no event.
_NO_EVENT_NAMES = (["alive"], ["is", "alive"], ["survived"], ["event", "free"])
#: scikit-survival's own data sets give these names to a field that is True for an event.
_EVENTS_OF_SCIKIT_SURVIVAL = ("cens", "censor", "censor_d")
#: A word in the name of the time at which a row comes under observation.
_ENTRY = re.compile("t?(entry|enter|start|begin)(time|age|day)?|enrol+(ment)?|left|truncation")
#: A word in the name of an event.
_EVENT = re.compile("events?|status|dea(d|th)|died|fail(ed|ure)?")
_NO_DELAYED_ENTRY = "Delayed entry is not supported: a survival target is one time and one event."


def words_of(name: Any) -> list[str]:
    """The words of a name in lower case: ``osCensor_2`` has "os" and "censor"."""
    spaced = re.sub("(?<=[a-z])(?=[A-Z])", " ", str(name))
    return re.findall("[a-z]+", spaced.lower())


def flag_names(frame: pd.DataFrame) -> list[Any]:
    """The columns that hold only 0 and 1."""
    return [name for name, column in frame.items() if column.dropna().isin([0, 1]).all()]


def says_censored(name: Any) -> bool:
    """Whether a name such as ``CNSR`` or ``is_censored`` says that 1 is a censored time."""
    words = words_of(name)
    return _NEGATIONS.isdisjoint(words) and any(_CENSORED.fullmatch(word) for word in words)


def says_no_event(name: Any) -> bool:
    """Whether a name such as ``CNSR`` or ``alive`` says that 1 is a row without the event."""
    return says_censored(name) or words_of(name) in _NO_EVENT_NAMES


def check_event_name(name: Any, *, is_structured: bool) -> None:
    """Refuse an event whose name says the opposite. The features of drop-out would be selected."""
    if not says_no_event(name):
        return
    if is_structured and name in _EVENTS_OF_SCIKIT_SURVIVAL:
        message = f"As in scikit-survival, True in {name!r} is an event, and not a censored time."
        warnings.warn(message, stacklevel=4)
        return
    otherwise = 'If 1 does mean the event, rename the column to "event".'
    raise InputError(
        f"The name {name!r} says that 1 means censored, but the event must be 1 where it happened.",
        f'Pass 1 - y[{name!r}] in its place, as a column named "event". {otherwise}',
        "Use --event-value 0 if the event is 0 here, and --event-value 1 if it is 1.",
    )


def check_no_delayed_entry(frame: pd.DataFrame, *, is_survival: bool) -> None:
    """Refuse the columns entry, time and event. If only their values suggest that, warn."""
    flags = flag_names(frame)
    others = [name for name in frame.columns if name not in flags]
    names_an_entry = any(_has_word(name, _ENTRY) for name in frame.columns)
    names_an_event = any(_has_word(name, _EVENT) or says_censored(name) for name in frame.columns)
    is_ordered = len(flags) == 1 and len(others) == 2 and _one_follows_other(frame[others])
    is_named_so = names_an_entry and (names_an_event or is_ordered)
    found = f"The target has the columns {list_names(frame.columns)}."
    if frame.shape[1] > 2 and (is_survival or is_named_so):
        raise InputError(
            f"{found} {_NO_DELAYED_ENTRY}",
            "If every row is at risk from time 0, pass only those two. If these are separate "
            "targets, give them other names.",
            "If every row is at risk from time 0, name only the time with --target, and the event "
            "with --event.",
        )
    if is_ordered and names_an_event:
        warning = InputWarning(
            f"{found} They count as three targets, so no time is censored. {_NO_DELAYED_ENTRY}",
            "For survival, pass only those two.",
            "For survival, name the time with --target, and the event with --event.",
        )
        warnings.warn(warning, stacklevel=4)


def _has_word(name: Any, pattern: re.Pattern[str]) -> bool:
    return any(pattern.fullmatch(word) for word in words_of(name))


def _one_follows_other(pair: pd.DataFrame) -> bool:
    """Whether one of two columns of numbers is at least the other in every row."""
    if any(dtype.kind not in "iuf" for dtype in pair.dtypes):
        return False
    difference = pair.iloc[:, 1].astype(float) - pair.iloc[:, 0].astype(float)
    return bool((difference >= 0).all() or (difference <= 0).all())
