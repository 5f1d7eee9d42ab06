"""How a file is written. This module imports no library, so that ``fspl --help`` can use it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

#: The value of ``sep`` for any run of spaces and tabs.
WHITESPACE = "whitespace"
#: The separators that are detected.
SEPARATORS = "\t;,|"
#: Text with at least one of the directives of ``strftime``, and with no unknown one.
_STRFTIME = re.compile(r"[^%]*(%[aAbBcdfGHIjmMpSuUVwWxXyYzZ%][^%]*)+")


@dataclass(frozen=True)
class FileFormat:
    """The options for reading a file. Those that are None are detected from its content."""

    sep: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8-sig"
    skip_rows: int | None = None
    sheet: str | None = None
    header: bool = True
    quotes: bool = True
    day_first: bool | None = None
    date_format: str | None = None
    header_rows: int | None = None
    multiline: bool = False
    transpose: bool = False
    #: What comment lines start with. Empty text says that the file has none.
    comment: str | None = None
    na: Sequence[str] = ()
    repeated_names: bool = False
    #: Whether a row of empty cells counts, as it must where an output lines up with the file.
    keep_empty_rows: bool = False

    def __post_init__(self) -> None:
        if self.sep in ("\\t", "tab"):
            object.__setattr__(self, "sep", "\t")  # A frozen dataclass refuses plain assignment.
        words = [self.na] if isinstance(self.na, str | int | float) else self.na or ()
        object.__setattr__(self, "na", tuple(str(word).strip() for word in words))
        if self.sep is not None and not _can_separate(self.sep):
            raise ValueError(f"--sep must be one character, tab or whitespace; got {self.sep!r}.")
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"--decimal must be . or , and got {self.decimal!r}.")
        if self.date_format is not None and not _STRFTIME.fullmatch(self.date_format):
            raise ValueError(f"--date-format must be like %d.%m.%Y; got {self.date_format!r}.")
        if self.header_rows is not None and (self.header_rows < 1 or not self.header):
            raise ValueError("--header-rows must be 1 or more, and cannot go with --no-header.")


def _can_separate(sep: str) -> bool:
    if sep == WHITESPACE:
        return True
    return len(sep) == 1 and sep not in '"\r\n'
