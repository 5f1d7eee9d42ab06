"""What every format's reader offers, what a file's name says of its format, and opening it."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow as pa

from fspl_tpot.io.file_format import FileFormat
from fspl_tpot.io.text_writer import to_block
from fspl_tpot.runtime.progress import Update
from fspl_tpot.runtime.storage import PathLike

#: About how many cells are in memory at once when a file is read in batches.
BATCH_CELLS = 4_000_000


class TableFile(ABC):
    """A file whose format and column names are known. Its rows are read on demand."""

    path: Path
    format: FileFormat  #: as given, completed by what was detected
    names: list[str]
    #: A column that the header does not list, such as R's row names. It is read only on request.
    unlisted: str | None = None

    @abstractmethod
    def batches(self, names: Sequence[str], update: Update) -> Iterator[pa.Table]:
        """Some columns, with their cells exactly as they are stored."""

    def typed_batches(self, names: Sequence[str], update: Update) -> Iterator[pa.Table]:
        """Some columns, for a copy in a format that has types."""
        return self.batches(names, update)

    def text_blocks(self, names: Sequence[str], update: Update) -> Iterator[pa.Array]:
        """Some columns as text: in each array, the cells of some rows, row after row."""
        return map(to_block, self.batches(names, update))

    @abstractmethod
    def load(self, as_text: Collection[str], update: Update) -> pd.DataFrame:
        """All columns. In a text file, those that hold numbers are parsed unless ``as_text``."""

    def expect(self, names: Collection[str]) -> None:  # noqa: B027
        """Add those of ``names`` that the format leaves out where they are all zero."""


_SUFFIXES = {
    "text": ".csv .tsv",
    "Parquet": ".parquet .pq",
    "a workbook": ".xlsx .xlsm .xlsb .xls .ods",
    "ARFF": ".arff",
    "libsvm": ".libsvm .svm .svmlight",
    "Feather": ".feather .arrow",
    "Stata": ".dta",
    "SAS": ".sas7bdat .xpt",
    "SPSS": ".sav .zsav",
}
_FORMATS = {suffix: name for name, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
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


def _without_compression(path: PathLike) -> Path:
    return Path(path).with_suffix("") if suffix_of(path) in _CODECS else Path(path)


def inner_suffix(path: PathLike) -> str:
    """``.csv`` for ``iris.csv`` and for ``iris.csv.gz``."""
    return suffix_of(_without_compression(path))


def format_of(path: PathLike) -> str:
    """The format that a name stands for. Any folder is Parquet, and any other name is text."""
    return "Parquet" if Path(path).is_dir() else _FORMATS.get(inner_suffix(path), "text")


def table_name(path: Path) -> str | None:
    """``iris`` for ``iris.csv.gz``, and None for a file that is not named like a table."""
    return _without_compression(path).stem if inner_suffix(path) in _FORMATS else None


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
