"""``fspl automl``, ``fspl search`` and ``fspl predict``."""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from fspl_tpot.cli import options as o
from fspl_tpot.cli.console import show_json


@dataclass(frozen=True, kw_only=True)
class SearchFlags:
    """What both searches take."""

    minutes: Annotated[float, Option(help="The time for the whole command.")] = 5
    out: Annotated[Path, Option(metavar="FILE", help="Where to save the model.")] = Path(
        "model.joblib"
    )
    report: o.Report = None
    export: Annotated[
        Path | None, Option(metavar="FILE", help="Also write the model as a script.")
    ] = None
    standalone: Annotated[
        bool, Option("--standalone", help="Write a script that runs without fspl-tpot.")
    ] = False
    scoring: o.Scoring = None
    model: o.Model = None
    seed: o.Seed = 0
    jobs: o.Jobs = 1
    scheduler: o.Scheduler = None
    json: o.Json = False

    def check(self) -> None:
        """Refuse flags that cannot work."""
        if self.standalone and not self.export:
            raise ValueError(
                "--standalone says how to write a script. Name its file with --export."
            )
        if not 0 < self.minutes < float("inf"):
            raise ValueError(f"--minutes must be a number above zero, got {self.minutes}.")


def automl(
    table: o.Table,
    *,
    columns: o.ColumnFlags,
    flags: SearchFlags,
    mode: Annotated[str, Option(metavar="NAME", help="seed, constrain or cold.")] = "seed",
    ensemble: o.Ensemble = False,
    file: o.FileFlags,
) -> None:
    """Run TPOT from the recommendation, and save the best model. Ctrl-C keeps the best so far.

    Example: fspl automl customers.csv --target churn --minutes 2
    """
    start = time.monotonic()
    from fspl_tpot import FSPLTPOTClassifier, FSPLTPOTRegressor
    from fspl_tpot.cli.searching import run_search

    kinds = FSPLTPOTClassifier, FSPLTPOTRegressor
    run_search(kinds, table, columns, file, flags, start, mode=mode, ensemble=ensemble)


def search(
    table: o.Table,
    *,
    columns: o.ColumnFlags,
    flags: SearchFlags,
    max_features: o.MaxFeatures = None,
    ensemble: o.Ensemble = True,
    population: o.Population = 50,
    generations: o.Generations = 20,
    patience: o.Patience = 5,
    checkpoint: o.Checkpoint = None,
    file: o.FileFlags,
) -> None:
    """Evolve a pipeline without TPOT, and save the best model. Ctrl-C keeps the best so far.

    Example: fspl search customers.csv --target churn --minutes 2
    """
    start = time.monotonic()
    from fspl_tpot import FSPLSearch, FSPLSearchRegressor
    from fspl_tpot.cli.searching import run_search

    run_search(
        (FSPLSearch, FSPLSearchRegressor),
        table,
        columns,
        file,
        flags,
        start,
        max_features=max_features,
        ensemble=ensemble,
        population_size=population,
        generations=generations,
        patience=patience,
        checkpoint=checkpoint,
    )


def predict(
    model: Annotated[
        Path,
        Argument(
            metavar="MODEL", help="A formula's JSON, or a search's pickle from a trusted source."
        ),
    ],
    table: o.Table,
    out: Annotated[Path | None, Option(metavar="FILE", help="Write here, not to stdout.")] = None,
    proba: Annotated[bool, Option("--proba", help="Add each class's probability.")] = False,
    id: Annotated[str | None, Option(metavar="COL", help="Copy this column to the output.")] = None,
    json: o.Json = False,
    survival_at: Annotated[
        list[float] | None,
        Option(metavar="TIME", help="Add the probability of no event until then. Can be repeated."),
    ] = None,
    *,
    file: o.FileFlags,
) -> None:
    """Predict each row of a table with a saved model.

    Example: fspl predict model.joblib new.csv --id customer --out predictions.csv
    """
    from fspl_tpot.cli.predicting import load_model, predict_file
    from fspl_tpot.io.writing import check_table_path, write_table

    if out:
        check_table_path(out, table, file.labels, model)
    result = predict_file(
        load_model(model), table, file, proba=proba, id_column=id, times=survival_at or ()
    )
    if out:
        write_table(result, out)
    if json:
        show_json({"rows": len(result), "out": out, "predictions": result.to_dict("records")})
    elif out:
        print(f"{len(result):,} predictions saved to {out}")
    else:
        write_table(result, None)
