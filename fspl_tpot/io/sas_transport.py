"""Checks of a SAS transport file. pyreadstat takes all bytes after the first header for rows."""

import re
from pathlib import Path

#: The file is made of records of this length, and the last is filled up with spaces.
_RECORD_BYTES = 80
#: The record that opens a dataset, in version 5 or 8 of the format.
_DATASET_HEADER = re.compile(rb"HEADER RECORD\*{7}(?:MEMBER|MEMBV8)  HEADER RECORD!{7}")
#: The record above the rows. Only version 8 may count them, in the group.
_ROWS_HEADER = re.compile(rb"HEADER RECORD\*{7}OBS(?:  |V8)   HEADER RECORD!{7}([ \d]{15})")


def check_one_dataset(content: bytes, path: Path) -> None:
    """Refuse a library of several datasets."""
    n_datasets = len(_DATASET_HEADER.findall(content))
    if n_datasets > 1:
        raise ValueError(f"{path} holds {n_datasets} datasets. Export each to a file of its own.")


def check_whole_rows(content: bytes, row_bytes: int, path: Path) -> None:
    """Refuse a file that ends within a record or a row, or that has fewer rows than it says."""
    header = _ROWS_HEADER.search(content)
    if header is None or row_bytes == 0:
        return
    n_bytes = len(content) - header.start() - _RECORD_BYTES
    n_rows, n_spare_bytes = divmod(n_bytes, row_bytes)
    spare_bytes = content[len(content) - n_spare_bytes :]
    ends_within_row = n_spare_bytes >= _RECORD_BYTES or bool(spare_bytes.strip(b" \0"))
    ends_within_record = len(content) % _RECORD_BYTES != 0
    n_declared_rows = int(header[1].replace(b" ", b"") or 0)
    if ends_within_row or ends_within_record or n_rows < n_declared_rows:
        raise ValueError(f"{path} is cut short, after {n_rows:,} rows. Copy or export it again.")
