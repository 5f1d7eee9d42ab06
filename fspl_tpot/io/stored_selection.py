"""A selection as a list of names, which can be stored and applied to another file."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

from fspl_tpot.io.header import find_column, find_columns, fold_name
from fspl_tpot.io.table_file import TableFile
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

    def find_in(self, source: TableFile, ids: Sequence[str] = ()) -> dict[str, str]:
        """The file's name and the selection's name of each column to write, the ``ids`` first."""
        source.expect(self.columns)
        present = set(map(fold_name, source.names))
        wanted = [n for n in self.columns if n not in self.optional or fold_name(n) in present]
        found = dict(zip(find_columns(source.names, wanted, source.path), wanted, strict=True))
        first = [name for id_ in ids if (name := find_column(source.names, id_)) not in found]
        return {name: name for name in first} | found
