"""The labels that Stata and SPSS give to coded values.

A variable's labels decide its type, and its values do not, so it has the same type in every file.
"""

import re
import warnings
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from fspl_tpot.io.file_format import FileFormat
from fspl_tpot.io.header import fold_name
from fspl_tpot.io.loaded_file import LoadedFile, cell_text
from fspl_tpot.runtime.errors import list_names
from fspl_tpot.runtime.progress import Update

#: The label of each code.
ValueLabels = Mapping[Any, str]

#: Surveys keep these codes for answers such as "refused": negative ones, 95 to 99, 995 to 999 and
#: so on, and the numbers of Stata's missing values ``.a`` to ``.z``.
_SPECIAL_CODE = re.compile(r"-.*|9+[5-9]|21474836\d\d")


class LabelledFile(LoadedFile):
    """A variable whose labels list codes is a category. Any other stays numbers."""

    def __init__(
        self,
        path: Path,
        file_format: FileFormat,
        cells: pd.DataFrame,
        labels: Mapping[str, ValueLabels],
    ) -> None:
        super().__init__(path, file_format, cells)
        self._labels = {}
        for name in self.names:
            if distinct := _distinct_labels(labels.get(name, {})):
                self._labels[name] = distinct
        self._categories = {name for name in self._labels if _lists_codes(self._labels[name])}

    def expect_numbers(self, names: Collection[str]) -> None:
        folded = set(map(fold_name, names))
        self._labels = {
            name: labels for name, labels in self._labels.items() if fold_name(name) not in folded
        }
        self._categories.intersection_update(self._labels)

    def batches(self, names: Sequence[str], update: Update) -> Iterator[pa.Table]:
        columns = []
        for name in names:
            cells = self._labelled(name) if name in self._categories else self._cells[name]
            columns.append(self._to_arrow(cells))
        yield pa.table(columns, list(names))

    def load(self, as_text: Collection[str], update: Update) -> pd.DataFrame:
        """A column that is read ``as_text`` has its labels too."""
        frame = super().load(as_text, update)
        left_as_numbers = []
        for name in self._labels:
            if name in self._categories or name in as_text:
                frame[name] = self._labelled(name)
            elif frame[name].isin(list(self._labels[name])).any():
                left_as_numbers.append(name)
        if left_as_numbers:
            examples = list(self._labels[left_as_numbers[0]].values())[:3]
            warnings.warn(
                f"{list_names(left_as_numbers)} is read as numbers, also where it has a label such "
                f"as {examples}. For a column of codes, use --categorical.",
                stacklevel=2,
            )
        return frame

    def _labelled(self, name: str) -> pd.Series:
        """The column's labels, and the code itself where it has none."""
        codes = self._cells[name]
        labels = self._labels[name]
        texts = {code: labels.get(code) or cell_text(code) for code in codes.dropna().unique()}
        return codes.map(texts).astype("category")


def _distinct_labels(labels: ValueLabels) -> dict[Any, str]:
    """The labels that are not blank. One that several codes share is followed by the code."""
    written = {code: label.strip() for code, label in labels.items() if label.strip()}
    counts = Counter(written.values())
    distinct = {}
    for code, label in written.items():
        distinct[code] = label if counts[label] == 1 else f"{label} ({cell_text(code)})"
    return distinct


def _lists_codes(labels: ValueLabels) -> bool:
    """Whether two neighbouring codes have labels, which the ends of a scale are not."""
    if any(isinstance(code, str) for code in labels):
        return True
    ordinary = {code for code in labels if not _SPECIAL_CODE.fullmatch(cell_text(code) or "-")}
    return any(code + 1 in ordinary for code in ordinary)
