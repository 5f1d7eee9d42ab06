"""The flags that say how a file is written, declared once for every command that reads a table."""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, signature
from typing import Annotated, Any

from typer import Option

from fspl_tpot.io.file_format import FileFormat

#: One flag for each field of ``FileFormat``, which holds the defaults.
_FLAGS = {
    "sep": Annotated[
        str | None, Option(metavar="CHAR", help="The separator: a character, tab or whitespace.")
    ],
    "decimal": Annotated[str | None, Option(metavar="CHAR", help="The decimal mark: . or ,")],
    "encoding": Annotated[str, Option(metavar="NAME", help="The file's text encoding.")],
    "skip_rows": Annotated[
        int | None, Option(min=0, metavar="N", help="Lines above the header, if it is not found.")
    ],
    "sheet": Annotated[
        str | None, Option(metavar="NAME", help="A workbook's sheet, or its number.")
    ],
    "header": Annotated[
        bool, Option("--header/--no-header", help="Without a header, columns are named 1, 2, 3...")
    ],
    "quotes": Annotated[
        bool, Option("--quotes/--no-quotes", help='Whether " encloses a cell, or is ordinary text.')
    ],
    "day_first": Annotated[
        bool | None, Option("--day-first/--month-first", help="How to read 01/02/2024.")
    ],
    "date_format": Annotated[
        str | None, Option(metavar="FORMAT", help="How dates are written, such as %d%b%Y.")
    ],
    "header_rows": Annotated[
        int | None, Option(min=1, metavar="N", help="Rows of the header; the first has the names.")
    ],
    "multiline": Annotated[
        bool, Option("--multiline", help="A quoted cell may hold lines that look like rows.")
    ],
}


def with_file_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show the file flags in place of a command's last parameter, ``file_format``."""

    @wraps(command)
    def run(**arguments: Any) -> None:
        file_format = FileFormat(**{name: arguments.pop(name) for name in _FLAGS})
        command(**arguments, file_format=file_format)

    own = [p for p in signature(command).parameters.values() if p.name != "file_format"]
    flags = [
        Parameter(name, Parameter.KEYWORD_ONLY, default=getattr(FileFormat, name), annotation=flag)
        for name, flag in _FLAGS.items()
    ]
    # Typer reads both the signature and the annotations.
    run.__signature__ = signature(command).replace(parameters=own + flags)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in own + flags}
    return run
