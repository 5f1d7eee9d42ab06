"""Free text: telling it from a category, and counting its words."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer

#: How scikit-learn's vectorizers find the words, here and in an exported model.
WORD_OPTIONS: dict[str, Any] = {"strip_accents": "unicode"}
#: A word counts only if this many rows have it. So a model never holds a rare name or number.
MIN_ROWS_PER_WORD = 5
#: Of more such words than this, the most frequent ones count.
_MAX_WORDS = 5000
#: The length of a column's values is judged on about this many of them.
_SAMPLED_VALUES = 200
#: A float holds this many bits of a hash exactly.
_KEY_BITS = 53


@dataclass(frozen=True, eq=False)
class Text:
    """Free text. In a parsed table a cell holds a key, under which its words are found here.

    A fitted model holds an empty ``Text()``, which only says how to read the column.
    """

    kind: ClassVar[str] = "text"
    #: The key of each distinct text, ascending.
    keys: np.ndarray = field(default_factory=lambda: np.empty(0))
    #: Every word of those texts, in the order of the alphabet.
    words: pd.Index = field(default_factory=lambda: pd.Index([], dtype=object))
    #: How often each text has each word. A last, empty row stands for a missing text.
    counts: sparse.csr_array = field(default_factory=lambda: sparse.csr_array((1, 0)))

    def shared_words(self, column: np.ndarray) -> list[str]:
        """The words that count in the rows with these keys, in the order of the alphabet."""
        n_rows = np.bincount(self._counts_of(column).indices, minlength=len(self.words))
        frequent = np.argsort(-n_rows, kind="stable")[:_MAX_WORDS]
        shared = frequent[n_rows[frequent] >= MIN_ROWS_PER_WORD]
        return self.words[np.sort(shared)].tolist()

    def count(self, column: np.ndarray, words: list[str]) -> sparse.csr_array:
        """How often each of the rows with these keys has each of the ``words``."""
        own_places = self.words.get_indexer(words)
        found = np.flatnonzero(own_places >= 0).astype(np.int32)
        cells = (own_places[found].astype(np.int32), found)
        picker = sparse.csr_array((np.ones(len(found)), cells), (len(self.words), len(words)))
        return (self._counts_of(column) @ picker).sorted_indices()

    def _counts_of(self, column: np.ndarray) -> sparse.csr_array:
        # NaN sorts after every key, so a missing text finds the last row.
        return self.counts[np.searchsorted(self.keys, column)]


def read_text(values: pd.Series) -> tuple[Text, np.ndarray]:
    """A column's words, and each cell's key. That depends on the cell alone, or is NaN if empty."""
    cells = values.astype("string").fillna("").to_numpy(dtype=object)
    hashes = pd.util.hash_array(cells) % np.uint64(2**_KEY_BITS)
    column = hashes / 2.0**_KEY_BITS
    is_filled = cells != ""
    column[~is_filled] = np.nan

    keys, first_rows = np.unique(column[is_filled], return_index=True)
    vectorizer = CountVectorizer(**WORD_OPTIONS)
    texts = cells[is_filled][first_rows].tolist()
    if not any(map(vectorizer.build_analyzer(), texts)):
        return Text(), column
    counts = sparse.csr_array(vectorizer.fit_transform([*texts, ""]))
    words = pd.Index(vectorizer.get_feature_names_out(), dtype=object)
    return Text(keys, words, counts), column


def typical_word_count(levels: tuple[str, ...]) -> float:
    """The median number of words in distinct values. A code such as ``A-17`` is no word."""
    step = 1 + len(levels) // _SAMPLED_VALUES
    sample = sorted(levels)[::step]
    counts = [len([piece for piece in level.split() if _is_word(piece)]) for level in sample]
    return float(np.median(counts))


def _is_word(piece: str) -> bool:
    return any(map(str.isalpha, piece)) and not any(map(str.isdigit, piece))
