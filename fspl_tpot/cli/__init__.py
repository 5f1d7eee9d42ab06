"""The ``fspl`` command. Commands import what they need when they run, so that help is instant."""

from typing import Annotated

import typer

import fspl_tpot
from fspl_tpot.cli import formula_command, meta_commands, model_commands, selection_commands
from fspl_tpot.cli.console import with_short_messages
from fspl_tpot.cli.flag_groups import with_flag_groups

app = typer.Typer(
    help="Feature selection that was learnt offline, for wide tables.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


def _show_version(is_asked: bool) -> None:
    if is_asked:
        print(f"fspl-tpot {fspl_tpot.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    # Typer takes the flags that come before a command from this function's signature.
    pass


#: The commands, in the order in which the help lists them.
_COMMANDS = (
    selection_commands.recommend,
    selection_commands.select,
    selection_commands.apply,
    formula_command.formula,
    model_commands.automl,
    model_commands.search,
    model_commands.predict,
    meta_commands.build,
    meta_commands.train,
    meta_commands.evaluate,
)


def _add_commands() -> None:
    for command in _COMMANDS:
        register = app.command()
        register(with_flag_groups(with_short_messages(command)))


_add_commands()
