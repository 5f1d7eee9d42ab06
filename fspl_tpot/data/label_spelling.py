"""Class labels that differ only in the spaces around them, or in letter case."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

#: A warning names at most this many labels.
_SHOWN_LABELS = 6


def merge_spellings(classes: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Make one class of labels that differ only in the spaces around them.

    A label with one spelling keeps it, so that predictions still equal the user's own labels.
    """
    if not isinstance(classes[0], str | bytes):
        return classes, codes
    stripped = pd.Index([label.strip() for label in classes.tolist()], dtype=object)
    _warn_of_letter_case(stripped.unique())
    has_twin = stripped.duplicated(keep=False)
    if not has_twin.any():
        return classes, codes
    twins = classes[has_twin][:_SHOWN_LABELS].tolist()
    warnings.warn(f"The spaces around the labels {twins} are ignored.", stacklevel=4)
    spellings = np.where(has_twin, stripped, classes).astype(classes.dtype)
    merged, new_codes = np.unique(spellings, return_inverse=True)
    return merged, new_codes[codes]


def spelt_as_known(labels: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """The labels, in which one that is a known class but for its spaces becomes that class."""
    if labels.dtype.kind not in "OSU":
        return labels
    known = classes.tolist()
    spellings = {_stripped(label): label for label in known}
    spellings.update({label: label for label in known})
    codes, distinct = pd.factorize(labels.astype(object))
    for position, label in enumerate(distinct):
        spelling = label if label in spellings else _stripped(label)
        distinct[position] = spellings.get(spelling, spelling)
    return distinct[codes]


def _stripped(label: Any) -> Any:
    return label.strip() if isinstance(label, str | bytes) else label


def _warn_of_letter_case(labels: pd.Index) -> None:
    """Labels such as ``yes`` and ``Yes`` may be meant as one class."""
    folded = pd.Index([str(label).casefold() for label in labels])
    alike = labels[folded.duplicated(keep=False)][:_SHOWN_LABELS].tolist()
    if alike:
        warnings.warn(f"The labels {alike} count as different classes.", stacklevel=5)
