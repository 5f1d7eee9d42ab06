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

from fspl_tpot.io.file_access import open_bytes
from fspl_tpot.io.file_format import FileFormat
from fspl_tpot.io.header import check_distinct
from fspl_tpot.io.java_dates import date_parser
from fspl_tpot.io.loaded_file import LoadedFile, frame_of

#: The name of the column with the rows' weights, if the file gives any.
ROW_WEIGHT = "row_weight"
#: A comment, quoted text, a brace or a quote that is left open, or a word.
#: A comment is outside the group, so it is found as empty text.
_TOKEN = re.compile(r"""%.*|('(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|[{}'"]|[^\s,{}%'"]+)""")
#: What a letter after a backslash stands for. Any other character stands for itself.
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


class _Attribute(NamedTuple):
    name: str
    parse: Callable[[str], Any]
    zero: Any = None  #: the value where a sparse row has none
    is_nominal: bool = False


def read_arff(path: Path, file_format: FileFormat) -> LoadedFile:
    """A dense or sparse ARFF file. A nominal attribute is a category, even if it lists numbers."""
    with open_bytes(path) as (file, _):
        lines = io.TextIOWrapper(file, file_format.encoding).readlines()
    attributes, rows = _parse_lines(lines, path)

    names = [attribute.name for attribute in attributes]
    has_weights = any(row[-1] != 1 for row in rows)
    if has_weights:
        message = f"{path} gives its rows weights. They count only with --weight {ROW_WEIGHT}."
        warnings.warn(message, stacklevel=2)
        names.append(ROW_WEIGHT)
    else:
        rows = [row[:-1] for row in rows]
    check_distinct(names, path)

    nominal = {attribute.name: "category" for attribute in attributes if attribute.is_nominal}
    frame = frame_of(rows, names).astype(nominal)
    source = LoadedFile(path, file_format, frame)
    if has_weights:
        source.unlisted = ROW_WEIGHT
    return source


def _parse_lines(lines: list[str], path: Path) -> tuple[list[_Attribute], list[list[Any]]]:
    """The attributes, and the rows. The last value of each row is its weight."""
    attributes: list[_Attribute] = []
    rows = []
    in_data = False
    for line_number, line in enumerate(lines, start=1):
        tokens = list(filter(None, _TOKEN.findall(line)))
        if not tokens:
            continue
        keyword = tokens[0].lower()
        try:
            if in_data:
                rows.append(_parse_row(tokens, attributes))
            elif keyword == "@attribute" and len(tokens) > 2:
                attributes.append(_parse_attribute(*tokens[1:]))
            elif keyword == "@data":
                in_data = True
            elif keyword != "@relation":
                raise ValueError("@relation, @attribute with a type, or @data must come here")
        except (ValueError, KeyError) as error:
            cause = f"{error} is not declared" if isinstance(error, KeyError) else error
            raise ValueError(
                f"{path} is not ARFF that can be read: in line {line_number}, {cause}."
            ) from error
    return attributes, rows


def _parse_attribute(name: str, kind: str, *rest: str) -> _Attribute:
    """The attribute that the tokens after ``@attribute`` declare."""
    name = _unquote(name)
    kind = kind.lower()
    words = [_unquote(token) for token in rest]
    if kind == "{" and rest and rest[-1] == "}":
        # Looking a value up raises KeyError if it is not declared.
        levels = {word: word for word in words[:-1]}
        return _Attribute(name, levels.__getitem__, zero=words[0], is_nominal=True)
    if kind in ("numeric", "real", "integer"):
        return _Attribute(name, float, zero=0)
    if kind == "date" and words:
        return _Attribute(name, date_parser(words[0]))
    if kind == "date":
        return _Attribute(name, datetime.fromisoformat)
    if kind == "string":
        return _Attribute(name, str)
    raise ValueError(f"the type of {name!r} must be numeric, string, date or a list in braces")


def _parse_row(tokens: list[str], attributes: list[_Attribute]) -> list[Any]:
    """The values, and then the weight."""
    tokens, weight = _split_off_weight(tokens)
    width = len(attributes)
    if _is_in_braces(tokens):
        cells = _sparse_cells(tokens, width)
    elif len(tokens) == width:
        cells = dict(enumerate(tokens))
    else:
        raise ValueError(f"there are {len(tokens)} values for {width} attributes")
    row = [attribute.zero for attribute in attributes]
    for position, token in cells.items():
        if token == "?":
            row[position] = None
        else:
            row[position] = attributes[position].parse(_unquote(token))
    return [*row, weight]


def _split_off_weight(tokens: list[str]) -> tuple[list[str], float]:
    """A row may end in its weight, as in ``{0.5}``."""
    if len(tokens) >= 3 and _is_in_braces(tokens[-3:]):
        return tokens[:-3], float(tokens[-2])
    return tokens, 1.0


def _is_in_braces(tokens: list[str]) -> bool:
    return len(tokens) >= 2 and tokens[0] == "{" and tokens[-1] == "}"


def _sparse_cells(tokens: list[str], width: int) -> dict[int, str]:
    """The value at each position that a row such as ``{0 1.5, 3 red}`` lists."""
    positions = map(int, tokens[1:-1:2])
    values = tokens[2::2]
    cells = dict(zip(positions, values, strict=True))
    # If the last index has no value, it is paired with the closing brace.
    lacks_value = "}" in cells.values()
    if lacks_value or not all(0 <= position < width for position in cells):
        raise ValueError(f"each value must follow an index from 0 to {width - 1}")
    return cells


def _unquote(token: str) -> str:
    if token in ("'", '"'):
        raise ValueError("a quote does not close")
    if token[0] not in "'\"":
        return token
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), token[1:-1])
