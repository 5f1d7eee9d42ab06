"""What a file's name says about its format, and how its bytes are opened."""

import bz2
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from fspl_tpot.runtime.storage import PathLike

PARQUET = (".parquet", ".pq")
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
ARFF = ".arff"
_DAMAGE = (EOFError, LookupError, OSError, lzma.LZMAError, zipfile.BadZipFile, zlib.error)


@contextmanager
def _open_zip(file: IO[bytes], mode: str) -> Iterator[IO[bytes]]:
    with zipfile.ZipFile(file, "w" if mode == "wb" else "r", zipfile.ZIP_DEFLATED) as archive:
        names = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX/" not in n]
        if mode == "wb":
            member = archive.open(Path(file.name).stem, "w", force_zip64=True)
        elif len(names) == 1:
            member = archive.open(names[0])
        else:
            raise ValueError(f"{file.name} must hold one file, and holds {names[:5]}. Unpack it.")
        with member:
            yield member


_CODECS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open, ".zip": _open_zip}


def suffix_of(path: PathLike) -> str:
    """The last suffix, in lower case."""
    return Path(path).suffix.lower()


def without_compression(path: PathLike) -> Path:
    """``iris.csv`` for ``iris.csv.gz``."""
    return Path(path).with_suffix("") if suffix_of(path) in _CODECS else Path(path)


def is_parquet(path: PathLike) -> bool:
    """Whether a table is Parquet. Any folder is."""
    return suffix_of(path) in PARQUET or Path(path).is_dir()


def table_name(path: Path) -> str | None:
    """``iris`` for ``iris.csv.gz``, and None for a file that is not named like a table."""
    path = without_compression(path)
    return path.stem if suffix_of(path) in (".csv", ".tsv", ARFF, *PARQUET, *WORKBOOKS) else None


def through_codec(file: IO[bytes], mode: str) -> Any:
    """A context manager for an open file's bytes, (de)compressed as its name says."""
    codec = _CODECS.get(suffix_of(file.name))
    return codec(file, mode) if codec else file


@contextmanager
def open_bytes(path: PathLike) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    """Yield a file's uncompressed bytes, and the file itself. A failure to read names its cause."""
    try:
        with Path(path).open("rb") as file, through_codec(file, "rb") as content:
            yield content, file
    except UnicodeError as error:
        raise ValueError(
            f"{path} is not text in the expected encoding. Save it as CSV in UTF-8, or name its "
            "encoding, such as --encoding cp1252 or --encoding utf-16."
        ) from error
    except FileNotFoundError as error:
        raise FileNotFoundError(f"There is no file {path}.") from error
    except _DAMAGE as error:
        raise ValueError(f"Cannot read {path}: {error}") from error
