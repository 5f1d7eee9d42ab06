"""Writing tables that a spreadsheet may open."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

from fspl_tpot.runtime.storage import PathLike, atomic_path, check_writable

_SIGNED_NUMBER = re.compile(r"[+-][\d.,\s]*([eE][+-]?\d+)?%?")


def spreadsheet_text(value: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    risky = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{value}" if risky and not _SIGNED_NUMBER.fullmatch(value) else value


def check_table_path(path: PathLike, *inputs: PathLike | None) -> None:
    """As ``check_writable``, and refuse a name that promises a format other than CSV."""
    check_writable(path, *inputs)
    if Path(path).suffix.lower() in (".xlsx", ".xls", ".ods", ".parquet", ".feather", ".json"):
        raise ValueError(f"Cannot write {path}: tables are written as .csv or .tsv.")


def write_table(frame: pd.DataFrame, path: PathLike, sep: str | None = None) -> None:
    """Write CSV, or TSV if the name says so, compressed if the name says so."""
    with atomic_path(path) as scratch:
        sep = "\t" if ".tsv" in scratch.name.lower() else (sep or ",").replace("\t", ",")
        as_spreadsheet_text(frame).to_csv(scratch, sep=sep, index=False, lineterminator="\n")


def as_spreadsheet_text(frame: pd.DataFrame) -> pd.DataFrame:
    """:func:`spreadsheet_text` for every name and cell."""
    return frame.map(spreadsheet_text).rename(columns=spreadsheet_text)
