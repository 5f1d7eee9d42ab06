"""A selection as a list of names, which can be stored and applied to another file."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

import pandas as pd

from fspl_tpot.io.column_names import find_column, find_columns, fold_name
from fspl_tpot.io.file_format import FileFormat
from fspl_tpot.io.reading import read_table
from fspl_tpot.runtime.storage import PathLike, read_document, write_document

FORMAT_VERSION = 1
_KIND = "selection"


@dataclass(frozen=True)
class StoredSelection:
    """The ``columns`` to write. Those that are ``optional``, such as the target, may be absent."""

    columns: list[str]
    optional: list[str]
    method: str

    def save(self, path: PathLike) -> None:
        write_document(path, _KIND, FORMAT_VERSION, asdict(self), indent=1)

    @classmethod
    def load(cls, path: PathLike) -> "StoredSelection":
        data = read_document(path, _KIND, FORMAT_VERSION)
        return cls(data["columns"], data["optional"], data["method"])

    def apply(self, path: PathLike, form: FileFormat, ids: Sequence[str] = ()) -> pd.DataFrame:
        """A file's cells as they are written, in the columns and the order of the selection."""
        frame = read_table(path, form, as_text=True)
        present = set(map(fold_name, frame.columns))
        wanted = [n for n in self.columns if n not in self.optional or fold_name(n) in present]
        found = dict(zip(find_columns(frame.columns, wanted, path), wanted, strict=True))
        first = [name for id_ in ids if (name := find_column(frame.columns, id_)) not in found]
        return frame[[*first, *found]].rename(columns=found)
