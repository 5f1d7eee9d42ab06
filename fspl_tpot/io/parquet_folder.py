"""Finding the parts of a Parquet table, and the values that the names of its folders hold."""

import re
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa
from pyarrow import dataset

from fspl_tpot.io.file_access import naming_damage

#: How a folder's name says that its key is missing.
_NULL_KEY = "__HIVE_DEFAULT_PARTITION__"
#: A number that loses no zero, at either end, by being read as one.
_PLAIN_KEY = re.compile(r"-?(0|[1-9]\d*)(\.0|\.\d*[1-9])?")
#: These keep removed rows in their Parquet files. Each has such a file or folder beside them.
_TABLE_LOGS = {"Delta": "_delta_log", "Hudi": ".hoodie", "Iceberg": "metadata/*.metadata.json"}


def find_parts(path: Path) -> list[Path]:
    """The Parquet files in a folder, in the order of their rows; or the one file at ``path``."""
    if not path.exists():
        raise FileNotFoundError(f"There is no file {path}.")
    _refuse_logged_table(path.absolute())
    with naming_damage(path, "Parquet", pa.ArrowException, OSError):
        files = dataset.dataset(path.absolute(), format="parquet").files
    if not files:
        raise ValueError(f"The folder {path} holds no Parquet file.")
    return sorted(map(Path, files), key=_natural_order)


def _refuse_logged_table(path: Path) -> None:
    """Raise if a folder is a table of ``_TABLE_LOGS``, holds one, or is a part of one."""
    if not path.is_dir():
        return
    root = _table_root(path)
    for kind, log in _TABLE_LOGS.items():
        if any(root.glob(log)) or any(path.rglob(log)):
            raise ValueError(
                f"{path} holds files of a table in the {kind} format, which include the rows that "
                "were removed or replaced. Export its current rows as plain Parquet."
            )


def _table_root(folder: Path) -> Path:
    """The nearest folder, from this one up, that is neither a partition nor called ``data``."""
    while "=" in folder.name or folder.name == "data":
        folder = folder.parent
    return folder


def _natural_order(path: Path) -> list[str | int]:
    """A key by which ``part-2`` comes before ``part-10``."""
    pieces = re.split(r"(\d+)", path.as_posix())
    return [int(piece) if piece.isdecimal() else piece for piece in pieces]


def partition_keys(path: Path, parts: list[Path]) -> dict[str, pa.Array]:
    """For each key of the folders below ``path`` that are named ``key=value``, each part's value.

    pyarrow's own inference refuses a key that is always null, and takes ``007`` for 7.
    """
    depth = len(path.absolute().parts)
    pairs_by_part = []
    for part in parts:
        folders = "/".join(part.parent.parts[depth:])
        pairs_by_part.append(dict(re.findall("([^/=]+)=([^/]*)", folders)))

    names = dict.fromkeys(name for pairs in pairs_by_part for name in pairs)
    keys = {}
    for name in names:
        written = [pairs.get(name, _NULL_KEY) for pairs in pairs_by_part]
        values = [None if value == _NULL_KEY else unquote(value) for value in written]
        keys[unquote(name)] = _typed_key(values)
    return keys


def _typed_key(values: list[str | None]) -> pa.Array:
    """A key's values, as numbers if nothing is lost by it.

    Values that differ as text and not as numbers, such as ``1.1`` and ``1.10``, are categories.
    """
    text = pa.array(values, pa.string())
    are_plain = all(_PLAIN_KEY.fullmatch(value) for value in values if value)
    # Integers are tried first, because a float cannot tell long ones apart.
    for number_type in (pa.int64(), pa.float64()):
        try:
            numbers = text.cast(number_type)
        except pa.ArrowInvalid:
            continue
        if len(numbers.unique()) < len(text.unique()):
            return text.dictionary_encode()
        if are_plain:
            return numbers
    return text
