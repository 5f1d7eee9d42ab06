"""A file's header: where it is, what it calls the columns, and finding a column by its name."""

import difflib
import warnings
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import islice, zip_longest

from fspl_tpot.data.parsing import MISSING_NUMBER, are_dates, are_numbers
from fspl_tpot.io.comments import (
    comment_advice,
    is_comment,
    refuse_comments_as_header,
    suspected_mark,
)
from fspl_tpot.io.file_format import FileFormat
from fspl_tpot.runtime.errors import list_names
from fspl_tpot.runtime.storage import PathLike

#: How many lines the header and the decimal mark are detected from.
HEAD_LINES = 50
#: How many cells of each of those lines are looked at.
HEAD_CELLS = 100
#: How the name of a column without one starts.
UNNAMED = "Unnamed: "
#: The advice on a column that a table lacks.
_USE_LABELS = "If it is in another file, name that with --labels."
#: The most rows of descriptions, such as units, that are looked for below the names.
_MAX_DESCRIPTION_ROWS = 4

# Each cell of a row gives points for or against the row being a description.
#: The cell is a number or a date, or it occurs again in its column. This outweighs two words.
_POINTS_FOR_VALUE = -5
#: The cell is a word, and its column holds numbers or dates.
_POINTS_FOR_WORD_ABOVE_NUMBERS = 2
#: The cell is longer than any of the few categories of its column.
_POINTS_FOR_LONG_TEXT = 1
#: A row with this many points is a description.
_POINTS_NEEDED = 2


def common_width(rows: Sequence[Sequence[str]]) -> tuple[int, int]:
    """How many rows have the most frequent number of cells above one, and that number."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 1))


def has_text(row: Sequence[str]) -> bool:
    """Whether any cell of a row holds more than spaces."""
    return any(map(str.strip, row))


def find_header(
    rows: list[list[str]], starts: Sequence[int], file_format: FileFormat, path: PathLike
) -> tuple[list[str], int]:
    """The names of the columns, and the position among ``rows`` at which their values start.

    ``starts`` has the number of lines above each row.
    """
    filled = [position for position, row in enumerate(rows) if has_text(row)]
    if not filled:
        raise ValueError(f"{path} is empty.")
    top = filled[0]
    if file_format.header and file_format.skip_rows is None:
        top = _first_below_title(rows, filled)
    if not file_format.header_rows:
        from_top = [rows[position] for position in filled if position >= top]
        refuse_comments_as_header(from_top, starts[top] + 1, file_format, path)
    if not file_format.header:
        return [str(position + 1) for position in range(len(rows[top]))], top

    # Where features are in rows, a row of words is a feature such as the class.
    if not file_format.header_rows and not file_format.transpose:
        _refuse_second_header_row(rows, top, starts, file_format, path)

    names = [name or f"{UNNAMED}{position}" for position, name in enumerate(rows[top])]
    if file_format.repeated_names:
        names = number_repeats(names, path)
    check_distinct(names, path, _remedy_for_repeats(file_format))
    n_header_rows = file_format.header_rows or 1
    return names, min(top + n_header_rows, len(rows))


def refuse_header_as_comment(
    rows: list[list[str]], starts: Sequence[int], file_format: FileFormat, path: PathLike
) -> None:
    """Raise if ``--comment`` would leave out a header such as ``#OTU ID``.

    ``rows`` still have their comments. A row of values would take the header's place in silence.
    """
    filled = [position for position, row in enumerate(rows) if has_text(row)]
    kept = [position for position in filled if not is_comment(rows[position][0], file_format)]
    if not file_format.header or not kept:
        return
    first, *below = [rows[position] for position in kept]
    as_wide = [
        position
        for position in filled
        if position < kept[0] and len(rows[position]) == len(first) and has_text(rows[position][1:])
    ]
    if not as_wide or not _holds_values(first, below):
        return
    top = as_wide[0]
    flags = f"--comment '' --skip-rows {starts[top]} --header-rows {kept[0] - top}"
    raise ValueError(
        f"Line {starts[top] + 1} of {path} looks like the header, and --comment would leave it "
        f"out. To keep it, use {flags}; if the header is line {starts[kept[0]] + 1}, "
        f"--skip-rows {starts[kept[0]]}."
    )


def _holds_values(row: list[str], below: list[list[str]]) -> bool:
    """Whether a row is like the rows below it, and so no header."""
    points = list(map(_description_points, row, _known_cells_by_column(below)))
    return _POINTS_FOR_VALUE in points and _POINTS_FOR_WORD_ABOVE_NUMBERS not in points


def _remedy_for_repeats(file_format: FileFormat) -> str:
    remedy = " If the header is on another line, use --skip-rows; if there is none, --no-header."
    if file_format.comment:
        remedy += f" If it starts with {file_format.comment!r} itself, leave out --comment."
    if not file_format.transpose:
        remedy += " To keep each of those columns, use --repeated-names."
    return remedy


def _first_below_title(rows: list[list[str]], filled: list[int]) -> int:
    """The first of the positions ``filled`` that is no title, which fills at most half a row."""
    _, width = common_width([rows[position] for position in filled])
    for position in filled:
        n_filled_cells = len([cell for cell in rows[position] if cell.strip()])
        # pandas and R leave the cell above the rows' names empty, also in a table of two columns.
        lacks_only_first = n_filled_cells == width - 1 and not rows[position][0].strip()
        if 2 * n_filled_cells > width or lacks_only_first:
            return position
    return filled[0]


def _refuse_second_header_row(
    rows: list[list[str]], top: int, starts: Sequence[int], file_format: FileFormat, path: PathLike
) -> None:
    """Raise if descriptions follow the names at ``top``, as they would turn numbers into text."""
    below = [position for position in range(top + 1, len(rows)) if has_text(rows[position])]
    values = []
    for position in below:
        cells = rows[position][:HEAD_CELLS]
        values.append(["" if cell.strip() in file_format.na else cell for cell in cells])
    n_descriptions = _count_descriptions(values)
    if n_descriptions == 0:
        return
    first = below[0]
    last = below[n_descriptions - 1]
    if mark := suspected_mark(rows[first][0], file_format):
        raise ValueError(comment_advice(starts[first] + 1, mark, path))
    examples = [cell[:40] for cell in rows[first] if cell.strip()]
    message = (
        f"Line {starts[first] + 1} of {path} looks like a second header row: it has "
        f"{examples[:3]}. To leave it out, use --header-rows {last - top + 1}; if it holds "
        "values, --header-rows 1; if each row is a feature, --transpose."
    )
    if mark := suspected_mark(rows[top][0], file_format):
        message = f"{comment_advice(starts[top] + 1, mark, path)} {message}"
    raise ValueError(message)


def _count_descriptions(rows: list[list[str]]) -> int:
    """How many of the first rows describe their columns, as units and a survey's questions do."""
    for count in range(_MAX_DESCRIPTION_ROWS, 0, -1):
        columns = _known_cells_by_column(rows[count:])
        if columns and all(_is_description(row, columns) for row in rows[:count]):
            return count
    return 0


def _known_cells_by_column(rows: list[list[str]]) -> list[list[str]]:
    """The first columns of some rows, without their missing values."""
    columns = zip_longest(*rows, fillvalue="")
    return [list(filter(_is_known, column)) for column in islice(columns, HEAD_CELLS)]


def _is_description(row: list[str], columns: list[list[str]]) -> bool:
    points = sum(map(_description_points, row, columns))
    return points >= _POINTS_NEEDED


def _description_points(cell: str, below: list[str]) -> int:
    """The evidence that a cell describes the values ``below`` it, and is not one of them."""
    if not _is_known(cell) or len(below) < 2:
        return 0
    if cell in below or are_numbers([cell]) or are_dates([cell]):
        return _POINTS_FOR_VALUE
    if are_numbers(below) or are_dates(below):
        return _POINTS_FOR_WORD_ABOVE_NUMBERS
    are_categories = 2 * len(set(below)) <= len(below)
    if are_categories and len(cell) > max(map(len, below)):
        return _POINTS_FOR_LONG_TEXT
    return 0


def _is_known(cell: str) -> bool:
    return cell.strip().lower() not in MISSING_NUMBER


def check_distinct(names: list[str], path: PathLike, remedy: str = "") -> list[str]:
    """The names, unless two are the same."""
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if repeated:
        raise ValueError(f"The header of {path} repeats {repeated[:5]}. Names must differ.{remedy}")
    return names


def number_repeats(names: list[str], path: PathLike) -> list[str]:
    """Distinct names. As in pandas and R, the second ``TP53`` becomes ``TP53.1``."""
    taken = set(names)
    if len(taken) == len(names):
        return names
    last_number: dict[str, int] = {}
    distinct = []
    for name in names:
        if name not in last_number:
            last_number[name] = 0
            distinct.append(name)
            continue
        numbered = name
        while numbered in taken:
            last_number[name] += 1
            numbered = f"{name}.{last_number[name]}"
        taken.add(numbered)
        distinct.append(numbered)
    repeated = [name for name, number in last_number.items() if number > 0]
    example = next(new for new, old in zip(distinct, names, strict=True) if new != old)
    warnings.warn(
        f"{path} repeats {list_names(repeated)}. The repeats are numbered, as in {example!r}.",
        stacklevel=2,
    )
    return distinct


def fold_name(name: str) -> str:
    """A name without letter case and surrounding spaces, or the apostrophe that we may add."""
    return name.strip().removeprefix("'").casefold()


def find_column(columns: Collection[str], wanted: str, advice: str = _USE_LABELS) -> str:
    """The column called ``wanted``. If there is none, the error ends with ``advice``."""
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
        f"header, use --skip-rows, --no-header or --sep (such as --sep whitespace). {advice}"
    )


def find_columns(columns: Collection[str], wanted: Collection[str], path: PathLike) -> list[str]:
    """A file's name for each of ``wanted``."""
    counts = Counter(map(fold_name, columns))
    absent = [name for name in wanted if fold_name(name) not in counts]
    if absent:
        raise ValueError(
            f"{path} lacks {len(absent)} columns that are needed: {absent[:10]}. If they are in "
            "another file, name that with --labels."
        )
    # ``find_column`` reads all the names each time, so it gets only the ambiguous ones.
    unambiguous = {fold_name(name): name for name in columns if counts[fold_name(name)] == 1}
    return [unambiguous.get(fold_name(name)) or find_column(columns, name) for name in wanted]
