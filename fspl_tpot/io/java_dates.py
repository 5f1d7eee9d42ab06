"""Reading dates in a format of Java's ``SimpleDateFormat``, which ARFF files use."""

import re
from collections.abc import Callable
from datetime import datetime

#: Text in single quotes, a run of one letter, or a percent sign.
_PIECE = re.compile(r"'(?P<quoted>[^']*)'|(?P<letter>[A-Za-z])(?P=letter)*|%")
#: Java's letters for the parts of a date, and Python's. ``MMM`` is tried before ``M``.
_DIRECTIVES = {
    "yy": "%y",
    "y": "%Y",
    "MMMM": "%B",
    "MMM": "%b",
    "M": "%m",
    "d": "%d",
    "D": "%j",
    "H": "%H",
    "h": "%I",
    "m": "%M",
    "s": "%S",
    "S": "%f",
    "a": "%p",
    "EEEE": "%A",
    "E": "%a",
    "z": "%z",
    "Z": "%z",
    "X": "%z",
}


def date_parser(java_format: str) -> Callable[[str], datetime]:
    """A function that reads such dates. A letter that Python cannot read raises ``KeyError``."""
    python_format = _PIECE.sub(_translate, java_format)
    has_zone = "%z" in python_format

    def parse(text: str) -> datetime:
        if has_zone:
            # Java also takes a zone's name for its offset.
            text = re.sub("UTC|GMT", "Z", text)
        return datetime.strptime(text, python_format)

    return parse


def _translate(piece: re.Match) -> str:
    """One piece of the format, for ``strptime``."""
    if piece["letter"]:
        return _DIRECTIVES.get(piece[0]) or _DIRECTIVES[piece["letter"]]
    if piece[0] == "''":
        return "'"
    literal = piece["quoted"] or piece[0]
    return literal.replace("%", "%%")
