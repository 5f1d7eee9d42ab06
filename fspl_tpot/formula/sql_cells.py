"""SQL that reads one cell as ``fspl_tpot.data`` would, in what SQLite and DuckDB have in common.

A cell is looked at as text first. That finds the NaN of one engine and the empty text of the other,
and it keeps SQLite from reading any word as the number zero: an unreadable cell gives NULL.
"""

import warnings
from collections.abc import Iterable, Sequence

from fspl_tpot.data.date_parts import WEEKDAY_OF_DAY_ZERO
from fspl_tpot.data.feature_types import Date, Duration, Number
from fspl_tpot.data.parsing import MISSING_NUMBER
from fspl_tpot.terms.kinds import Feature, NumberFeature

#: A condition, and the value where it holds.
Branch = tuple[str, str]

#: The days from 1 March of the year 0 to 1 January 1970, plus one since days count from one.
_DAYS_BEFORE_1970 = 719469
#: What may follow the time of day, in lower case, if that is in UTC.
_UTC_ENDINGS = ("", "z", "+00", "+00:00")
#: What may stand around or among the digits of a number that is written as text.
_IGNORED_SIGNS = "$€£¥% "


def quote_name(name: str) -> str:
    """A column's or a table's name."""
    return '"' + name.replace('"', '""') + '"'


def quote_text(text: str) -> str:
    """A literal text."""
    return "'" + text.replace("'", "''") + "'"


def sql_number(value: float) -> str:
    """A literal float. Without an exponent DuckDB would take it for a decimal, which overflows."""
    text = repr(float(value) + 0.0)
    return text if "e" in text else f"{text}e0"


def case(branches: Sequence[Branch], otherwise: str) -> str:
    """The value of the first branch whose condition holds."""
    lines = [f"\n      WHEN {condition} THEN {value}" for condition, value in branches]
    return f"CASE{''.join(lines)}\n      ELSE {otherwise} END"


def is_among(text: str, options: Iterable[str]) -> str:
    """The condition that an expression is one of some texts."""
    return f"{text} IN ({', '.join(map(quote_text, options))})"


def trimmed_text(column: str) -> str:
    """A cell as text without the spaces around it. NULL is the empty text."""
    return f"COALESCE(TRIM(CAST({column} AS VARCHAR)), '')"


def is_missing_number(column: str) -> str:
    """The condition that a number or a date is missing."""
    return is_among(_lower_text(column), sorted(MISSING_NUMBER))


def number_within(column: str, feature: NumberFeature, low: float) -> str:
    """A cell's number, filled if missing, and clipped to the feature's range from ``low``."""
    high = max(feature.high, low)
    fill = max(feature.fill, low)
    branches = [(is_missing_number(column), sql_number(fill))]
    if feature.is_flag:
        for word, number in {"false": 0.0, "true": 1.0}.items():
            clipped = min(max(number, low), high)
            branches.append((f"{_lower_text(column)} = '{word}'", sql_number(clipped)))

    if isinstance(feature.type, Date):
        is_unreadable, value = _read_date(column)
    else:
        is_unreadable, value = _read_number(column, feature.type)
    branches.append((is_unreadable, "NULL"))
    branches.append((f"{value} < {sql_number(low)}", sql_number(low)))
    branches.append((f"{value} > {sql_number(high)}", sql_number(high)))
    return case(branches, value)


def by_date_part(column: str, part: str, values: dict[int, float]) -> str:
    """What ``values`` holds for a cell's weekday, month or hour, and otherwise zero."""
    is_unreadable, _ = _read_date(column)
    # DuckDB's % keeps the sign, and SQLite's makes integers. This sum is whole and never negative.
    shift = WEEKDAY_OF_DAY_ZERO - _DAYS_BEFORE_1970 % 7 + 7
    number = {
        "weekday": f"({_day_number(column)} + {shift}) % 7",
        "month": _date_field(column, 6, 2),
        "hour": _date_field(column, 12, 2),
    }[part]
    choices = [f"WHEN {key} THEN {sql_number(value)}" for key, value in values.items()]
    zero = sql_number(0.0)
    branches = [(is_missing_number(column), zero), (is_unreadable, "NULL")]
    return case(branches, f"CASE {number} {' '.join(choices)} ELSE {zero} END")


def warn_of_unreadable_text(features: Iterable[Feature]) -> None:
    """Say which columns a database must hold in another form than the training table did."""
    for feature in features:
        kind = feature.type
        if isinstance(kind, Duration):
            form = "a number of seconds"
        elif isinstance(kind, Date) and (kind.format or kind.day_first is not None):
            form = "a date, a timestamp, or text such as 2024-01-31"
        else:
            continue
        warnings.warn(f"In SQL, the column {feature.name!r} must hold {form}.", stacklevel=5)


def _lower_text(column: str) -> str:
    return f"LOWER({trimmed_text(column)})"


def _as_double(expression: str) -> str:
    return f"CAST({expression} AS DOUBLE PRECISION)"


def _read_number(column: str, kind: Number | Duration) -> tuple[str, str]:
    """The condition that a cell is no number, and its number."""
    text = _lower_text(column)
    source = column
    if isinstance(kind, Number) and kind != Number():
        # The training rows held text such as 1,200.50 or 12%, and so may the database.
        text = _plain_digits(column, kind.decimal)
        source = text
    return f"LTRIM({text}, '0123456789.e+-') <> ''", _as_double(source)


def _plain_digits(column: str, decimal: str) -> str:
    text = _lower_text(column)
    for sign in _IGNORED_SIGNS:
        text = f"REPLACE({text}, '{sign}', '')"
    if decimal == ".":
        return f"REPLACE({text}, ',', '')"
    if decimal == ",":
        # A cell that holds a true number is written with a point, whatever the training rows had.
        is_text = f"LOWER(TYPEOF({column})) IN ('text', 'varchar')"
        with_point = f"REPLACE(REPLACE({text}, '.', ''), ',', '.')"
        return f"CASE WHEN {is_text} THEN {with_point} ELSE {text} END"
    return text


def _read_date(column: str) -> tuple[str, str]:
    """The condition that a cell is no time in UTC, and its days since 1970.

    The engines share no function of dates, but each writes one as ``2024-01-31 12:30:00``.
    """
    text = _lower_text(column)
    hours = _date_field(column, 12, 2)
    minutes = _date_field(column, 15, 2)
    seconds = _date_field(column, 18, 2)
    time_of_day = f"{hours} / 24 + {minutes} / 1440 + {seconds} / 86400"

    ending = f"LTRIM(SUBSTR({text}, 12), '0123456789:.')"
    is_readable = f"{text} LIKE '____-__-__%' AND {is_among(ending, _UTC_ENDINGS)}"
    return f"NOT ({is_readable})", f"({_day_number(column)} - {_DAYS_BEFORE_1970} + {time_of_day})"


def _day_number(column: str) -> str:
    """The number of a cell's day, where 1 March of the year 0 is the first."""
    # In a year that starts in March, the leap day comes last and the months follow a pattern.
    months = f"(12 * {_date_field(column, 1, 4)} + {_date_field(column, 6, 2)} - 3)"
    years = f"FLOOR({months} / 12)"
    leap_days = f"FLOOR({months} / 48) - FLOOR({months} / 1200) + FLOOR({months} / 4800)"
    days_since_march = f"FLOOR((153 * ({months} - 12 * {years}) + 2) / 5)"
    return f"365 * {years} + {leap_days} + {days_since_march} + {_date_field(column, 9, 2)}"


def _date_field(column: str, start: int, length: int) -> str:
    # The zero stands in for a time of day that is left out.
    return _as_double(f"'0' || SUBSTR({_lower_text(column)}, {start}, {length})")
