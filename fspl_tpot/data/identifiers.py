"""Whole numbers that label rows. Only its name tells a patient's number from a week's."""

import re
from typing import Any

import numpy as np
import pandas as pd

_MIN_ROWS = 20
_ENTITY = (
    "account|case|client|cust|customer|employee|item|member|order|participant|passenger|patient"
    "|person|product|record|row|sample|store|subj|subject|user"
)
#: A label, and never a quantity, if it has more than a few values.
_LABEL = re.compile(
    rf"^id\b|\b({_ENTITY}|p|u|uu|gu)?id( \d+)?$|\b(identifier|key|mrn|zip|(post|postal|zip) ?code)$"
)
#: A label if nearly every row has its own value.
_SERIAL = re.compile(
    r"\b(no|nr|num|number|code|serial|idx|pk|row)$|^(unnamed \d+|#|(row )?index|level 0)$"
    rf"|^({_ENTITY})(no|nr|num|number)?$"
)
_TIME = re.compile(r"\b(date|day|hour|month|period|quarter|step|time|week|year)\b")


def find_labels(names: pd.Index, values: np.ndarray, among: np.ndarray) -> list[int]:
    """Of the numeric features ``among``, those that hold identifiers or codes, by their names."""
    head = values[:_MIN_ROWS, among]
    labels = []
    for position in among[~(head % 1 > 0).any(axis=0)] if len(values) >= _MIN_ROWS else ():
        words = _words(names[position])
        if _TIME.search(words) or not (_LABEL.search(words) or _SERIAL.search(words)):
            continue
        known = pd.Series(values[:, position]).dropna()
        # Counts have few values, or one that most rows hold.
        is_spread = known.value_counts(normalize=True).max() < (
            0.5 if known.nunique() > 10 else 0.25
        )
        is_label = is_spread if _LABEL.search(words) else known.nunique() > 0.9 * len(known)
        if is_label and (known % 1 == 0).all():
            labels.append(int(position))
    return labels


def find_counters(values: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Of the numeric features ``among``, those of whole numbers that rise from row to row."""
    for rows in (values[:_MIN_ROWS], values):
        steps = np.diff(rows[:, among], axis=0)
        among = among[(steps >= 1).all(axis=0) & (steps % 1 == 0).all(axis=0)]
    return among[: len(among) * (len(values) >= _MIN_ROWS)]


def names_a_subject(name: Any) -> bool:
    """Whether a name is that of an identifier of people or things, and not of places."""
    return bool(re.search(rf"\b({_ENTITY})( ?(id|no|nr|number))?$|\b(id|mrn)$", _words(name)))


def _words(name: Any) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[^A-Za-z0-9#]+", " ", str(name)).strip().lower()
