"""How a file is written. This module imports no library, so that ``fspl --help`` can use it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class FileFormat:
    """The options for reading a file. Those that are None are detected from its first lines."""

    sep: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8-sig"
    skip_rows: int | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        if self.sep in ("\\t", "tab"):
            object.__setattr__(self, "sep", "\t")
        if self.sep is not None and len(self.sep) != 1:
            raise ValueError(f"--sep must be one character, or tab; got {self.sep!r}.")
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"--decimal must be . or , and got {self.decimal!r}.")
