"""A selection as a list of names, which can be stored and applied to another file."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field

from fspl_tpot.io.header import find_columns, fold_name
from fspl_tpot.io.table_file import TableFile
from fspl_tpot.runtime.storage import PathLike, read_document, write_document

#: The version of the stored file's layout.
FORMAT_VERSION = 1
#: What the stored file says that it holds.
_KIND = "selection"


@dataclass(frozen=True)
class StoredSelection:
    """The ``columns`` to write. Those that are ``optional``, such as the target, may be absent."""

    columns: list[str]
    optional: list[str]
    method: str
    #: The targets and the event, which ``--drop-missing-target`` goes by.
    targets: list[str] = field(default_factory=list)

    def save(self, path: PathLike) -> None:
        write_document(path, _KIND, FORMAT_VERSION, asdict(self), indent=1)

    @classmethod
    def load(cls, path: PathLike) -> "StoredSelection":
        data = read_document(path, _KIND, FORMAT_VERSION)
        # The target is the first of the optional columns.
        targets = data.get("targets", data["optional"][:1])
        return cls(data["columns"], data["optional"], data["method"], targets)

    @property
    def features(self) -> list[str]:
        """The columns that must be present."""
        return [name for name in self.columns if name not in self.optional]

    def find_in(self, source: TableFile, ids: Sequence[str] = ()) -> dict[str, str]:
        """The file's name and the selection's name of each column to write.

        The samples' names and the ``ids`` come first.
        """
        source.expect(self.columns)
        present = set(map(fold_name, source.names))
        wanted = [
            name for name in self.columns if name not in self.optional or fold_name(name) in present
        ]
        names_in_file = find_columns(source.names, wanted, source.path)
        selected = dict(zip(names_in_file, wanted, strict=True))

        id_names = [source.find(name) for name in filter(None, [source.sample_column, *ids])]
        added_ids = {name: name for name in id_names if name not in selected}
        return added_ids | selected
