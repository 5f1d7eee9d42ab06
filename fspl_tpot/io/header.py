"""Finding the header among the first rows of a text file or a sheet, and naming the columns."""

from collections import Counter
from collections.abc import Sequence

from fspl_tpot.io.file_format import FileFormat
from fspl_tpot.runtime.storage import PathLike

#: How many lines the header, the separator and the decimal mark are detected from.
HEAD_LINES = 50


def common_width(rows: Sequence[Sequence[str]]) -> tuple[int, int]:
    """How many rows have the most frequent number of cells above one, and that number."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 1))


def count_title_rows(rows: Sequence[Sequence[str]], file_format: FileFormat) -> int:
    """The rows above the first one that fills more than half of the columns."""
    if file_format.skip_rows is not None or not file_format.header:
        return 0
    width = common_width(rows)[1]
    filled = (sum(map(bool, map(str.strip, row))) for row in rows)
    return next((position for position, count in enumerate(filled) if 2 * count > width), 0)


def name_columns(first_row: Sequence[str], file_format: FileFormat, path: PathLike) -> list[str]:
    """The names in the header or, if there is none, the positions from 1."""
    if not file_format.header:
        return [str(position + 1) for position in range(len(first_row))]
    names = [name or f"Unnamed: {position}" for position, name in enumerate(first_row)]
    if len(set(names)) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise ValueError(
            f"The header of {path} repeats {repeated[:5]}. Each column needs a name of its own. "
            "If the header is on another line, use --skip-rows; if there is none, --no-header."
        )
    return names
