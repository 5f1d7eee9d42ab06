"""Writing tables that a spreadsheet may open."""

import re
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd

from fspl_tpot.io.file_types import PARQUET, WORKBOOKS, suffix_of
from fspl_tpot.runtime.storage import PathLike, atomic_path, check_writable

_PLAIN_NUMBER = r"-?(0|[1-9]\d{0,14})(\.\d+)?(e[+-]\d+)?"
_SIGNED_NUMBER = re.compile(r"[+-][\d.,\s]*([eE][+-]?\d+)?%?")


def spreadsheet_text(value: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    risky = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{value}" if risky and not _SIGNED_NUMBER.fullmatch(value) else value


def check_table_path(path: PathLike, *inputs: PathLike | None) -> None:
    """As ``check_writable``, and refuse a name that promises a format that we do not write."""
    check_writable(path, *inputs)
    if suffix_of(path) in (*WORKBOOKS, ".feather", ".json", ".zst"):
        raise ValueError(f"Cannot write {path}: tables are written as .csv, .tsv or .parquet.")


def write_table(frame: pd.DataFrame, path: PathLike, sep: str | None = None) -> None:
    """Write CSV, TSV or Parquet, as the name says. ``sep`` is that of the text it was read from."""
    with atomic_path(path) as scratch:
        if suffix_of(path) in PARQUET:
            (frame.apply(_numbers_if_plain) if sep else frame).to_parquet(scratch, index=False)
        else:
            write_text(frame, scratch, "\t" if ".tsv" in scratch.name.lower() else csv_sep(sep))


def csv_sep(sep: str | None) -> str:
    """The separator for a CSV of text that was read with ``sep``: the same, unless it is a tab."""
    return (sep or ",").replace("\t", ",")


def write_text(frame: pd.DataFrame, target: Path | TextIO, sep: str = ",") -> None:
    """Write separated values, with ``spreadsheet_text`` for every name and cell."""
    safe = frame.copy()
    for position in np.flatnonzero([dtype.kind in "OU" for dtype in frame.dtypes]):
        cells = map(spreadsheet_text, frame.iloc[:, position].astype(object))
        safe.isetitem(position, pd.Series(cells, index=frame.index, dtype=object))
    safe.rename(columns=spreadsheet_text).to_csv(target, sep=sep, index=False, lineterminator="\n")


def _numbers_if_plain(text: pd.Series) -> pd.Series:
    """Leading zeros and long IDs stay text."""
    if text.dropna().astype("string").str.fullmatch(_PLAIN_NUMBER).all():
        return pd.to_numeric(text.astype("string"))
    return text
