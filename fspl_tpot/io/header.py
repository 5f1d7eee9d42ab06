"""A file's header: where it is, what it calls the columns, and finding a column by its name."""

import difflib
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import islice, zip_longest

from fspl_tpot.data.parsing import MISSING_NUMBER, are_dates, are_numbers
from fspl_tpot.io.file_format import FileFormat
from fspl_tpot.runtime.storage import PathLike

#: How many lines, and cells of each, the header and the decimal mark are detected from.
HEAD_LINES, HEAD_CELLS = 50, 100


def common_width(rows: Sequence[Sequence[str]]) -> tuple[int, int]:
    """How many rows have the most frequent number of cells above one, and that number."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 1))


def find_header(
    rows: list[list[str]], starts: Sequence[int], file_format: FileFormat, path: PathLike
) -> tuple[list[str], int]:
    """The names of the columns, and the position among ``rows`` at which their values start.

    ``starts`` has the number of lines above each row.
    """
    filled = {
        i: count for i, row in enumerate(rows) if (count := sum(map(bool, map(str.strip, row))))
    }
    if not filled:
        raise ValueError(f"{path} is empty.")
    top = min(filled)
    if not file_format.header:
        return [str(position + 1) for position in range(len(rows[top]))], top
    if file_format.skip_rows is None:  # A title fills at most half of the columns.
        width = common_width([rows[i] for i in filled])[1]
        top = next((i for i, count in filled.items() if 2 * count > width), top)
    below = [i for i in filled if i > top]
    if not file_format.header_rows and (count := _count_descriptions([rows[i] for i in below])):
        raise ValueError(
            f"Line {starts[below[0]] + 1} of {path} looks like a second header row: it has "
            f"{[cell[:40] for cell in rows[below[0]] if cell.strip()][:3]}. To leave it out, use "
            f"--header-rows {below[count - 1] - top + 1}; if it holds values, --header-rows 1."
        )
    names = [name or f"Unnamed: {position}" for position, name in enumerate(rows[top])]
    remedy = " If the header is on another line, use --skip-rows; if there is none, --no-header."
    return check_distinct(names, path, remedy), min(top + (file_format.header_rows or 1), len(rows))


def _count_descriptions(rows: list[list[str]]) -> int:
    """How many of the first rows describe their columns, as units and a survey's questions do."""
    for count in (4, 3, 2, 1):
        cells = islice(zip_longest(*rows[count:], fillvalue=""), HEAD_CELLS)
        columns = [list(filter(_is_known, column)) for column in cells]
        if columns and all(sum(map(_oddness, row, columns)) >= 2 for row in rows[:count]):
            return count
    return 0


def _oddness(cell: str, below: list[str]) -> int:
    """The evidence that a cell is no value of its column. One plain value outweighs two words."""
    if not _is_known(cell) or len(below) < 2:
        return 0
    if cell in below or are_numbers([cell]) or are_dates([cell]):
        return -5
    if are_numbers(below) or are_dates(below):
        return 2
    return int(2 * len(set(below)) <= len(below) and len(cell) > max(map(len, below)))


def _is_known(cell: str) -> bool:
    return cell.strip().lower() not in MISSING_NUMBER


def check_distinct(names: list[str], path: PathLike, remedy: str = "") -> list[str]:
    """The names, unless two are the same."""
    if repeated := [name for name, count in Counter(names).items() if count > 1][:5]:
        raise ValueError(f"The header of {path} repeats {repeated}. Names must differ.{remedy}")
    return names


def fold_name(name: str) -> str:
    """A name without letter case and surrounding spaces, or the apostrophe that we may add."""
    return name.strip().removeprefix("'").casefold()


def find_column(columns: Collection[str], wanted: str) -> str:
    """The column called ``wanted``."""
    if wanted in columns:
        return wanted
    matches = [name for name in columns if fold_name(name) == fold_name(wanted)]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise ValueError(f"{wanted!r} could be any of the columns {matches}. Spell it exactly.")
    folded = {fold_name(name): name for name in columns}
    nearest = difflib.get_close_matches(fold_name(wanted), folded, n=3, cutoff=0)
    names = ", ".join(repr(folded[name]) for name in nearest)
    raise ValueError(
        f"There is no column {wanted!r}. The nearest names are {names}. If those are not the "
        "header, use --skip-rows, --no-header or --sep (such as --sep whitespace)."
    )


def find_columns(columns: Collection[str], wanted: Collection[str], path: PathLike) -> list[str]:
    """A file's name for each of ``wanted``."""
    folded = Counter(map(fold_name, columns))
    if absent := [name for name in wanted if fold_name(name) not in folded]:
        raise ValueError(f"{path} lacks {len(absent)} columns that are needed: {absent[:10]}.")
    only = {fold_name(name): name for name in columns if folded[fold_name(name)] == 1}
    return [only.get(fold_name(name)) or find_column(columns, name) for name in wanted]
