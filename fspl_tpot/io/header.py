"""A file's header: where it is, what it calls the columns, and finding a column by its name."""

import difflib
from collections import Counter
from collections.abc import Collection, Sequence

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


def match_columns(columns: Collection[str], wanted: Collection[str]) -> list[str]:
    """The columns that any of ``wanted`` could mean."""
    folded = set(map(fold_name, wanted))
    return [name for name in columns if fold_name(name) in folded] if folded else []


def find_columns(columns: Collection[str], wanted: Collection[str], path: PathLike) -> list[str]:
    """A file's name for each of ``wanted``."""
    folded = Counter(map(fold_name, columns))
    if absent := [name for name in wanted if fold_name(name) not in folded]:
        raise ValueError(f"{path} lacks {len(absent)} columns that are needed: {absent[:10]}.")
    only = {fold_name(name): name for name in columns if folded[fold_name(name)] == 1}
    return [only.get(fold_name(name)) or find_column(columns, name) for name in wanted]
