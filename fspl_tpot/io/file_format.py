"""How a file is written. This module imports no library, so that ``fspl --help`` can use it."""

from dataclasses import dataclass

#: The value of ``sep`` for any run of spaces and tabs.
WHITESPACE = "whitespace"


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

    def __post_init__(self) -> None:
        if self.sep in ("\\t", "tab"):
            object.__setattr__(self, "sep", "\t")
        if self.sep not in (None, WHITESPACE) and (len(self.sep) != 1 or self.sep in '"\r\n'):
            raise ValueError(f"--sep must be one character, tab or whitespace; got {self.sep!r}.")
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"--decimal must be . or , and got {self.decimal!r}.")
