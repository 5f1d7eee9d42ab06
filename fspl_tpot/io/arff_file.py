"""Reading ARFF as Weka specifies it.

The Python libraries for it refuse tabs, row weights and comments after a value.
"""

import io
import re
import warnings
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from fspl_tpot.io.file_format import FileFormat
from fspl_tpot.io.header import check_distinct
from fspl_tpot.io.loaded_file import LoadedFile, frame_of
from fspl_tpot.io.table_file import open_bytes

ROW_WEIGHT = "row_weight"
#: A comment, quoted text, a brace or a quote that is left open, or a word.
_TOKEN = re.compile(r"""%.*|('(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|[{}'"]|[^\s,{}%'"]+)""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
#: Java's letters for the parts of a date, and Python's. ``MMM`` is tried before ``M``.
_DATE_PARTS = {"yy": "%y", "y": "%Y", "MMMM": "%B", "MMM": "%b", "M": "%m", "d": "%d", "D": "%j"}
_DATE_PARTS |= {"H": "%H", "h": "%I", "m": "%M", "s": "%S", "S": "%f", "a": "%p"}
_DATE_PARTS |= {"EEEE": "%A", "E": "%a", "z": "%z", "Z": "%z", "X": "%z"}


class _Attribute(NamedTuple):
    name: str
    parse: Callable[[str], Any]
    zero: Any = None  #: the value where a sparse row has none
    is_nominal: bool = False


def read_arff(path: Path, file_format: FileFormat) -> LoadedFile:
    """A dense or sparse ARFF file. A nominal attribute is a category, even if it lists numbers."""
    with open_bytes(path) as (file, _):
        lines = io.TextIOWrapper(file, file_format.encoding).readlines()
    attributes: list[_Attribute] = []
    rows, in_data = [], False
    for number, line in enumerate(lines, start=1):
        if not (tokens := list(filter(None, _TOKEN.findall(line)))):
            continue
        try:
            if in_data:
                rows.append(_row(tokens, attributes))
            elif (keyword := tokens[0].lower()) == "@attribute" and len(tokens) > 2:
                attributes.append(_attribute(*tokens[1:]))
            elif not (in_data := keyword == "@data") and keyword != "@relation":
                raise ValueError("@relation, @attribute with a type, or @data must come here")
        except (ValueError, KeyError) as error:
            cause = f"{error} is not declared" if isinstance(error, KeyError) else error
            raise ValueError(
                f"{path} is not ARFF that can be read: in line {number}, {cause}."
            ) from error
    names = [attribute.name for attribute in attributes]
    if has_weights := any(row[-1] != 1 for row in rows):
        message = f"{path} gives its rows weights. They count only with --weight {ROW_WEIGHT}."
        warnings.warn(message, stacklevel=2)
        names.append(ROW_WEIGHT)
    frame = frame_of([row[: len(names)] for row in rows], check_distinct(names, path))
    nominal = {attribute.name: "category" for attribute in attributes if attribute.is_nominal}
    source = LoadedFile(path, file_format, frame.astype(nominal))
    source.unlisted = ROW_WEIGHT if has_weights else None
    return source


def _attribute(name: str, kind: str, *rest: str) -> _Attribute:
    name, kind, words = _unquote(name), kind.lower(), list(map(_unquote, rest))
    if kind == "{" and rest[-1:] == ("}",):
        return _Attribute(name, {word: word for word in words[:-1]}.__getitem__, words[0], True)
    if kind in ("numeric", "real", "integer"):
        return _Attribute(name, float, 0)
    if kind == "date" and words:
        form = re.sub(r"'([^']*)'|([A-Za-z])\2*|%", _date_part, words[0])
        utc = "Z" if "%z" in form else r"\g<0>"  # Java also takes a zone's name for its offset.
        return _Attribute(name, lambda v: datetime.strptime(re.sub("UTC|GMT", utc, v), form))
    if kind in ("date", "string"):
        return _Attribute(name, datetime.fromisoformat if kind == "date" else str)
    raise ValueError(f"the type of {name!r} must be numeric, string, date or a list in braces")


def _date_part(match: re.Match) -> str:
    """A piece of Java's ``SimpleDateFormat``, for ``strptime``."""
    if not match[2]:
        return (match[1] or match[0][0]).replace("%", "%%")
    return _DATE_PARTS.get(match[0]) or _DATE_PARTS[match[2]]


def _row(tokens: list[str], attributes: list[_Attribute]) -> list[Any]:
    """The values, and then the weight."""
    weight, width = 1.0, len(attributes)
    if tokens[-3::2] == ["{", "}"]:
        tokens, weight = tokens[:-3], float(tokens[-2])
    cells = dict(enumerate(tokens))
    if tokens[:1] + tokens[-1:] == ["{", "}"]:
        cells = dict(zip(map(int, tokens[1:-1:2]), tokens[2::2], strict=True))
        if "}" in cells.values() or not all(0 <= position < width for position in cells):
            raise ValueError(f"each value must follow an index from 0 to {width - 1}")
    elif len(tokens) != width:
        raise ValueError(f"there are {len(tokens)} values for {width} attributes")
    row = [attribute.zero for attribute in attributes]
    for position, token in cells.items():
        row[position] = None if token == "?" else attributes[position].parse(_unquote(token))
    return [*row, weight]


def _unquote(token: str) -> str:
    if token in ("'", '"'):
        raise ValueError("a quote does not close")
    if token[0] not in "'\"":
        return token
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), token[1:-1])
