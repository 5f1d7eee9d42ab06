"""Comment lines: telling them by the mark of ``--comment``, and noticing them without it."""

import shlex
from collections.abc import Sequence

from fspl_tpot.data.parsing import MISSING_NUMBER
from fspl_tpot.io.file_format import FileFormat
from fspl_tpot.runtime.storage import PathLike

#: The marks that comments commonly start with: cBioPortal and many others, and GEO.
_COMMON_MARKS = ("#", "!")


def is_comment(line: str, file_format: FileFormat) -> bool:
    """Whether a line, or the first cell of a workbook's row, starts with the given mark."""
    mark = file_format.comment
    if not mark or not line.startswith(mark):
        return False
    return not _starts_with_spreadsheet_error(line)


def suspected_mark(line: str, file_format: FileFormat) -> str | None:
    """The mark of a line that looks like a comment, if the user has said nothing of comments."""
    if file_format.comment is not None or not line.startswith(_COMMON_MARKS):
        return None
    if _starts_with_spreadsheet_error(line):
        return None
    return line[0]


def _starts_with_spreadsheet_error(line: str) -> bool:
    """``#N/A`` and the like are missing values."""
    errors = tuple(word for word in MISSING_NUMBER if word.startswith("#"))
    start = line[: max(map(len, errors))]
    return start.lower().startswith(errors)


def comment_advice(line_number: int, mark: str, path: PathLike) -> str:
    """What to do about a line that looks like a comment."""
    return (
        f"Line {line_number} of {path} starts with {mark!r}, like a comment. To leave out all such "
        f"lines, use --comment {shlex.quote(mark)}; if they belong to the table, --comment ''."
    )


def refuse_comments_as_header(
    rows: Sequence[Sequence[str]], line_number: int, file_format: FileFormat, path: PathLike
) -> None:
    """Raise if the first two of ``rows``, which begin at the header, look like comments.

    A header alone may start with a mark, as ``#OTU ID`` does. So may every row, as ``#1`` does.
    """
    marks = [suspected_mark(row[0], file_format) for row in rows]
    mark = marks[0]
    if mark is None or marks[1:2] != [mark]:
        return
    widths = {len(row) for row in rows}
    are_numbered_rows = set(marks) == {"#"} and len(widths) == 1
    if not are_numbered_rows:
        raise ValueError(comment_advice(line_number, mark, path))
