"""The flags that say how a table and its labels are written."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated

from typer import Option

from fspl_tpot.io.file_format import FileFormat


@dataclass(frozen=True, kw_only=True)
class FormatFlags:
    """How a file is written: fields of ``FileFormat``."""

    sep: Annotated[
        str | None, Option(metavar="CHAR", help="The separator: a character, tab or whitespace.")
    ] = None
    decimal: Annotated[str | None, Option(metavar="CHAR", help="The decimal mark: . or ,")] = None
    encoding: Annotated[str, Option(metavar="NAME", help="The file's text encoding.")] = "utf-8-sig"
    skip_rows: Annotated[
        int | None, Option(min=0, metavar="N", help="Lines above the header, if it is not found.")
    ] = None
    sheet: Annotated[
        str | None, Option(metavar="NAME", help="A workbook's sheet, or its number.")
    ] = None
    header: Annotated[
        bool, Option("--header/--no-header", help="Without a header, columns are named 1, 2, 3...")
    ] = True
    quotes: Annotated[
        bool, Option("--quotes/--no-quotes", help='Whether " encloses a cell, or is ordinary text.')
    ] = True
    day_first: Annotated[
        bool | None, Option("--day-first/--month-first", help="How to read 01/02/2024.")
    ] = None
    date_format: Annotated[
        str | None, Option(metavar="FORMAT", help="How dates are written, such as %d%b%Y.")
    ] = None
    header_rows: Annotated[
        int | None, Option(min=1, metavar="N", help="Rows of the header; the first has the names.")
    ] = None
    multiline: Annotated[
        bool, Option("--multiline", help="A quoted cell may hold lines that look like rows.")
    ] = False
    transpose: Annotated[
        bool, Option("--transpose", help="The features are in rows, and the samples in columns.")
    ] = False
    comment: Annotated[
        str | None, Option(metavar="CHAR", help="Leave out the lines that start with this.")
    ] = None
    na: Annotated[
        list[str] | None, Option(metavar="TEXT", help="A word for missing. Can be repeated.")
    ] = None
    repeated_names: Annotated[
        bool, Option("--repeated-names", help="Number the names that the header repeats.")
    ] = False

    @property
    def format(self) -> FileFormat:
        given = {field.name: getattr(self, field.name) for field in fields(FormatFlags)}
        return FileFormat(**given)


@dataclass(frozen=True, kw_only=True)
class FileFlags(FormatFlags):
    """A study's files and codes. Every command takes them all, so that one set serves each."""

    labels: Annotated[
        Path | None,
        Option(metavar="FILE", help="A table of targets, joined by each file's first column."),
    ] = None
    labels_flags: Annotated[
        str | None,
        Option(metavar="FLAGS", help="How the file of --labels is written, such as '--sheet 2'."),
    ] = None
    event_value: Annotated[
        list[str] | None,
        Option(metavar="VALUE", help="In training, the --event that happened. Can be repeated."),
    ] = None
    drop_missing_target: Annotated[
        bool,
        Option("--drop-missing-target", help="Leave out rows without a target; not in `predict`."),
    ] = False
