"""A selection as a list of names, which can be stored and applied to another file."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

import pandas as pd

from fspl_tpot.runtime.storage import PathLike, read_document, write_document
from fspl_tpot.tables.files import FileFormat, find_column, find_columns, fold_name, read_table

FORMAT_VERSION = 1
_KIND = "selection"


@dataclass(frozen=True)
class Subset:
    """The kept ``columns``, and the ``roles`` (target, group, time) that go along if present."""

    columns: list[str]
    roles: list[str]
    method: str

    def save(self, path: PathLike) -> None:
        write_document(path, _KIND, FORMAT_VERSION, asdict(self), indent=1)

    @classmethod
    def load(cls, path: PathLike) -> "Subset":
        data = read_document(path, _KIND, FORMAT_VERSION)
        try:
            return cls(data["columns"], data["roles"], data["method"])
        except KeyError as error:
            raise ValueError(f"{path} is damaged: it lacks {error}.") from error

    def apply(self, path: PathLike, form: FileFormat, ids: Sequence[str] = ()) -> pd.DataFrame:
        """A file's cells as they are written, in the columns and the order of the selection."""
        frame = read_table(path, form, as_text=True)
        present = set(map(fold_name, frame.columns))
        wanted = [*self.columns, *(role for role in self.roles if fold_name(role) in present)]
        found = dict(zip(find_columns(frame.columns, wanted, path), wanted, strict=True))
        first = [name for id_ in ids if (name := find_column(frame.columns, id_)) not in found]
        return frame[[*first, *found]].rename(columns=found)
