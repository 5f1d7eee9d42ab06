"""Finding the columns of whole numbers that label rows, and measure nothing.

A patient's number and a week's number can hold the same values, so a column's name has to decide.
"""

import re
from typing import Any

import numpy as np
import pandas as pd

#: A shorter table is not judged. In a longer one, this many rows rule out most columns at once.
_MIN_ROWS = 20
#: A column with at most this many distinct values has few of them.
_FEW_VALUES = 10
#: If a label has few values, the commonest one fills less than this share of the rows.
_MAX_TOP_SHARE_OF_FEW = 0.25
#: If a label has many values, the commonest one fills less than this share of the rows.
_MAX_TOP_SHARE_OF_MANY = 0.5
#: A serial number has more distinct values than this for each row.
_SERIAL_VALUES_PER_ROW = 0.9

#: The people and things that tables give numbers to.
_ENTITY = (
    "account|case|client|cust|customer|employee|item|member|order|participant|passenger|patient"
    "|person|product|record|row|sample|store|subj|subject|user"
)
#: A column with such a name is a label, unless one value fills much of it.
_LABEL = re.compile(
    rf"^id\b|\b({_ENTITY}|p|u|uu|gu)?id( \d+)?$|\b(identifier|key|mrn|zip|(post|postal|zip) ?code)$"
)
#: A column with such a name is a label if nearly every row has its own value.
_SERIAL = re.compile(
    r"\b(no|nr|num|number|code|serial|idx|pk|row)$|^(unnamed \d+|#|(row )?index|level 0)$"
    rf"|^({_ENTITY})(no|nr|num|number)?$"
)
#: A column with such a name counts time, and is never a label.
_TIME = re.compile(r"\b(date|day|hour|month|period|quarter|step|time|week|year)\b")
#: A column with such a name identifies people or things, and not places.
_SUBJECT = re.compile(rf"\b({_ENTITY})( ?(id|no|nr|number))?$|\b(id|mrn)$")
#: A column of text with such a name holds the names of people.
_PERSON = re.compile(
    r"\b(client|customer|employee|member|participant|passenger|patient|person|user)( ?name)?$"
    r"|\bfull ?name$"
)
#: The words of a name are divided by punctuation, or by a capital as in ``patientId``.
_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|[^A-Za-z0-9#]+")


def find_labels(names: pd.Index, values: np.ndarray, among: np.ndarray) -> list[int]:
    """Of the numeric features ``among``, those that hold identifiers or codes, by their names."""
    if len(values) < _MIN_ROWS:
        return []
    has_fractions = (values[:_MIN_ROWS, among] % 1 > 0).any(axis=0)
    return [
        position
        for position in among[~has_fractions].tolist()
        if _is_label(names[position], values[:, position])
    ]


def _is_label(name: Any, column: np.ndarray) -> bool:
    words = _words(name)
    if _TIME.search(words):
        return False
    is_named_as_label = _LABEL.search(words)
    if not is_named_as_label and not _SERIAL.search(words):
        return False
    known = pd.Series(column).dropna()
    if not (known % 1 == 0).all():
        return False
    if is_named_as_label:
        return _is_spread_out(known)
    return known.nunique() > _SERIAL_VALUES_PER_ROW * len(known)


def _is_spread_out(known: pd.Series) -> bool:
    """Whether no value is common. A count has few values, or one that most rows hold."""
    top_share = known.value_counts(normalize=True).max()
    if known.nunique() > _FEW_VALUES:
        return top_share < _MAX_TOP_SHARE_OF_MANY
    return top_share < _MAX_TOP_SHARE_OF_FEW


def find_counters(values: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Of the numeric features ``among``, those of whole numbers that rise from row to row."""
    if len(values) < _MIN_ROWS:
        return np.empty(0, dtype=np.intp)
    # The first rows rule out nearly every feature, so that only suspects are read in full.
    suspects = among[_rises_in_whole_steps(values[:_MIN_ROWS, among])]
    return suspects[_rises_in_whole_steps(values[:, suspects])]


def _rises_in_whole_steps(values: np.ndarray) -> np.ndarray:
    steps = np.diff(values, axis=0)
    return (steps >= 1).all(axis=0) & (steps % 1 == 0).all(axis=0)


def names_a_label(name: Any) -> bool:
    """Whether a name says that its column holds identifiers, codes or the names of people."""
    words = _words(name)
    return bool(_LABEL.search(words) or _PERSON.search(words))


def names_a_subject(name: Any) -> bool:
    """Whether a name is that of an identifier of people or things, and not of places."""
    return bool(_SUBJECT.search(_words(name)))


def _words(name: Any) -> str:
    """A column's name as words in lower case, with spaces between them."""
    return _WORD_BREAK.sub(" ", str(name)).strip().lower()
