"""What a file's name says of its format, and opening it through its compression."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from fspl_tpot.runtime.storage import PathLike

#: The format that each suffix stands for, by the name that messages give it.
_FORMATS = {
    ".csv": "text",
    ".tsv": "text",
    ".parquet": "Parquet",
    ".pq": "Parquet",
    ".xlsx": "a workbook",
    ".xlsm": "a workbook",
    ".xlsb": "a workbook",
    ".xls": "a workbook",
    ".ods": "a workbook",
    ".arff": "ARFF",
    ".libsvm": "libsvm",
    ".svm": "libsvm",
    ".svmlight": "libsvm",
    ".feather": "Feather",
    ".arrow": "Feather",
    ".arrows": "Feather",
    ".dta": "Stata",
    ".sas7bdat": "SAS",
    ".xpt": "SAS",
    ".sav": "SPSS",
    ".zsav": "SPSS",
    ".por": "SPSS",
}
#: What an unreadable file, a damaged archive or an unknown encoding raises.
_READ_ERRORS = (EOFError, LookupError, OSError, lzma.LZMAError, zipfile.BadZipFile, zlib.error)


@contextmanager
def _open_zip(file: IO[bytes], mode: str) -> Iterator[IO[bytes]]:
    """Yield the one file in an archive, to read it or to write it."""
    is_writing = mode == "wb"
    with zipfile.ZipFile(file, "w" if is_writing else "r", zipfile.ZIP_DEFLATED) as archive:
        if is_writing:
            member = archive.open(Path(file.name).stem, "w", force_zip64=True)
        else:
            member = archive.open(_only_member(archive, file.name))
        with member:
            yield member


def _only_member(archive: zipfile.ZipFile, path: PathLike) -> str:
    """The name of an archive's one file. Folders, and what macOS adds, do not count."""
    names = [
        name for name in archive.namelist() if not name.endswith("/") and "__MACOSX/" not in name
    ]
    if len(names) != 1:
        raise ValueError(f"{path} must hold one file, and holds {names[:5]}. Unpack it.")
    return names[0]


#: For each suffix of a compressed file, the function that opens it.
_CODECS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open, ".zip": _open_zip}


def suffix_of(path: PathLike) -> str:
    """The last suffix, in lower case."""
    return Path(path).suffix.lower()


def _without_compression(path: PathLike) -> Path:
    if suffix_of(path) in _CODECS:
        return Path(path).with_suffix("")
    return Path(path)


def inner_suffix(path: PathLike) -> str:
    """``.csv`` for ``iris.csv`` and for ``iris.csv.gz``."""
    return suffix_of(_without_compression(path))


def format_of(path: PathLike) -> str:
    """The format that a name stands for. Any folder is Parquet, and any other name is text."""
    if Path(path).is_dir():
        return "Parquet"
    return _FORMATS.get(inner_suffix(path), "text")


def table_name(path: Path) -> str | None:
    """``iris`` for ``iris.csv.gz``, and None for a file that is not named like a table."""
    if inner_suffix(path) not in _FORMATS:
        return None
    return _without_compression(path).stem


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
    except _READ_ERRORS as error:
        raise ValueError(f"Cannot read {path}: {error}") from error


def read_bytes(path: PathLike) -> io.BytesIO:
    """All of a file's uncompressed bytes."""
    with open_bytes(path) as (content, _):
        return io.BytesIO(content.read())


@contextmanager
def naming_damage(path: PathLike, kind: str, *errors: type[Exception]) -> Iterator[None]:
    """Turn a library's ``errors`` into one that names the file and its format."""
    try:
        yield
    except (MemoryError, ImportError):
        raise
    except errors as error:
        cause = " ".join(str(error).split())
        raise ValueError(f"{path} is damaged, or cannot be read as {kind}: {cause}") from error
