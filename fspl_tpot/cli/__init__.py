"""The ``fspl`` command. Verbs import what they need when they run, so that help is instant."""

import typer

from fspl_tpot.cli import learning, modelling, selecting
from fspl_tpot.cli.console import verb

app = typer.Typer(
    help="Feature selection that was learnt offline, for wide tables.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for _command in (
    selecting.recommend,
    selecting.select,
    selecting.apply,
    modelling.automl,
    modelling.search,
    modelling.predict,
    learning.build,
    learning.train,
    learning.evaluate,
):
    app.command()(verb(_command))
