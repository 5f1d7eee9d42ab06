"""Opening a command's table together with its labels, as the flags say."""

import shlex
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import typer
from typer.main import get_command

from fspl_tpot.cli.file_flags import FileFlags, FormatFlags
from fspl_tpot.cli.flag_groups import with_flag_groups
from fspl_tpot.io.file_format import FileFormat
from fspl_tpot.io.header import fold_name
from fspl_tpot.io.joined_file import FLAGS_OF_LABELS, join_labels
from fspl_tpot.io.reading import open_table, read_cells
from fspl_tpot.io.table_file import TableFile


def open_study(
    table: Path,
    file: FileFlags,
    roles: Sequence[str] = (),
    features: Sequence[str] = (),
    *,
    keep_empty_rows: bool = False,
) -> TableFile:
    """The table, with those of the columns ``roles`` and ``features`` that its labels have."""
    if file.labels_flags and not file.labels:
        raise ValueError("--labels-flags says how a file is written. Name it with --labels.")
    if file.labels:
        # The header of a table with labels names features, unless it is transposed.
        repeats = file.repeated_names or not file.transpose
        file_format = replace(file.format, repeated_names=repeats)
    else:
        file_format = replace(file.format, keep_empty_rows=keep_empty_rows)

    wanted = [*roles, *features]
    try:
        source = open_table(table, file_format)
    except ValueError:
        _refuse_features_in_rows(table, file_format, wanted)
        raise
    if file.labels:
        source.expect(features)
        return join_labels(source, _open_labels(file.labels, file), roles, features)
    present = set(map(fold_name, source.names))
    if present.isdisjoint(map(fold_name, wanted)):
        _refuse_features_in_rows(table, file_format, wanted)
    return source


def _refuse_features_in_rows(table: Path, file_format: FileFormat, wanted: Sequence[str]) -> None:
    """Raise if the file's first column has one of the names that its header should have."""
    if file_format.transpose:
        return
    row_names = set()
    with suppress(ValueError), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        turned = open_table(table, replace(file_format, transpose=True))
        row_names = set(map(fold_name, turned.names[1:]))
    for name in wanted:
        if fold_name(name) in row_names:
            raise ValueError(
                f"{name!r} is a row of {table}, and not a column. Since its features are in rows, "
                "use --transpose."
            )


def _open_labels(path: Path, file: FileFlags) -> TableFile:
    """Read the file through once, so that any advice can say where its flags go."""
    try:
        labels = open_table(path, _format_of_labels(file))
        read_cells(labels, labels.names[:1])
    except ValueError as error:
        if "--" not in str(error):
            raise
        raise ValueError(f"{error} {FLAGS_OF_LABELS}") from error
    return labels


def _format_of_labels(file: FileFlags) -> FileFormat:
    """The table's flags on how cells are spelt, and then those of ``--labels-flags``."""
    shared = FileFormat(
        decimal=file.decimal,
        encoding=file.encoding,
        day_first=file.day_first,
        date_format=file.date_format,
        comment=file.comment,
        na=file.na or (),
    )
    own = vars(_parse_format_flags(file.labels_flags or ""))
    usual = vars(FormatFlags())
    given = {name: value for name, value in own.items() if value != usual[name]}
    given["na"] = [*shared.na, *given.get("na", ())]
    return replace(shared, **given)


def _parse_format_flags(text: str) -> FormatFlags:
    parsed = []

    def take(flags: FormatFlags) -> None:
        parsed.append(flags)

    parser = typer.Typer(add_completion=False, rich_markup_mode=None)
    parser.command(add_help_option=False)(with_flag_groups(take))
    get_command(parser).main(shlex.split(text), "--labels-flags", standalone_mode=False)
    return parsed[0]
