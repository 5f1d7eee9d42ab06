"""The largest tables that are taken. Each limit is checked before the memory is asked for."""

MAX_CELLS = 2_000_000_000
MAX_COLUMNS = 20_000_000
MAX_CLASSES = 2_000
#: The filters hold a few floats for each row and class.
MAX_ROWS_BY_CLASSES = 250_000_000


def check_size(count: int, limit: int, what: str, remedy: str) -> None:
    """Refuse a ``count`` of ``what`` above its limit."""
    if count > limit:
        raise ValueError(f"There are {count:,} {what}, and the limit is {limit:,}. {remedy}.")
