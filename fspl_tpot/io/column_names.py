"""Finding a file's columns by name, give or take letter case and surrounding spaces."""

import difflib
from collections import Counter
from collections.abc import Collection

from fspl_tpot.runtime.storage import PathLike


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
