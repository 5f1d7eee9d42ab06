"""``fspl automl``, ``fspl search`` and ``fspl predict``."""

from functools import partial
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from fspl_tpot.cli import options as o
from fspl_tpot.cli.console import list_columns, show_json
from fspl_tpot.cli.file_options import with_file_options
from fspl_tpot.io.file_format import FileFormat

if TYPE_CHECKING:
    from fspl_tpot.cli.searching import HoldoutResult


@with_file_options
def automl(
    table: o.Table,
    target: o.Target,
    minutes: o.Minutes = 5,
    out: o.ModelOut = Path("model.joblib"),
    mode: Annotated[str, Option(metavar="NAME", help="seed, constrain or cold.")] = "seed",
    ensemble: o.Ensemble = False,
    export: o.Export = None,
    standalone: o.Standalone = False,
    scoring: o.Scoring = None,
    task: o.Task = "auto",
    drop: o.Drop = None,
    group: o.Group = None,
    time: o.Time = None,
    weight: o.Weight = None,
    model: o.Model = None,
    seed: o.Seed = 0,
    jobs: o.Jobs = 1,
    scheduler: o.Scheduler = None,
    json: o.Json = False,
    *,
    file_format: FileFormat,
) -> None:
    """Run TPOT from the recommendation, and save the best model. Ctrl-C keeps the best so far.

    Example: fspl automl customers.csv --target churn --minutes 2
    """
    deadline = _deadline(minutes)
    _check_export(export, standalone)
    from fspl_tpot import FSPLTPOTClassifier, FSPLTPOTRegressor
    from fspl_tpot.cli.searching import search_with_holdout
    from fspl_tpot.io.training_file import TrainingFile
    from fspl_tpot.runtime.cluster import on_scheduler
    from fspl_tpot.runtime.storage import check_outputs, check_room
    from fspl_tpot.tpot_plugin.compat import import_tpot

    check_outputs([out, export], table, model)
    check_room(out)
    training = TrainingFile.read(table, file_format, target, drop, group, time, task, weight)
    import_tpot()
    make_search = partial(
        FSPLTPOTRegressor if training.task == "regression" else FSPLTPOTClassifier,
        mode=mode,
        ensemble=ensemble,
        scoring=scoring,
        model=model,
        n_jobs=jobs,
        random_state=seed,
        verbose=1,
    )
    with on_scheduler(scheduler):
        result = search_with_holdout(training, make_search, deadline, seed)
    found = result.search
    _save_and_summarize(result, found.best_pipeline_, len(found.history_), out, json)
    if export:
        found._export(result.model, export, standalone, training.source.format)


@with_file_options
def search(
    table: o.Table,
    target: o.Target,
    minutes: o.Minutes = 5,
    out: o.ModelOut = Path("model.joblib"),
    ensemble: o.Ensemble = True,
    export: o.Export = None,
    standalone: o.Standalone = False,
    population: o.Population = 50,
    generations: o.Generations = 20,
    patience: o.Patience = 5,
    checkpoint: o.Checkpoint = None,
    scoring: o.Scoring = None,
    task: o.Task = "auto",
    drop: o.Drop = None,
    group: o.Group = None,
    time: o.Time = None,
    weight: o.Weight = None,
    model: o.Model = None,
    seed: o.Seed = 0,
    jobs: o.Jobs = 1,
    scheduler: o.Scheduler = None,
    json: o.Json = False,
    *,
    file_format: FileFormat,
) -> None:
    """Evolve a pipeline without TPOT, and save the best model. Ctrl-C keeps the best so far.

    Example: fspl search customers.csv --target churn --minutes 2
    """
    deadline = _deadline(minutes)
    _check_export(export, standalone)
    from fspl_tpot import FSPLSearch, FSPLSearchRegressor
    from fspl_tpot.cli.searching import search_with_holdout
    from fspl_tpot.io.training_file import TrainingFile
    from fspl_tpot.runtime.cluster import on_scheduler
    from fspl_tpot.runtime.storage import check_outputs, check_room

    check_outputs([out, export, checkpoint], table, model)
    check_room(out)
    training = TrainingFile.read(table, file_format, target, drop, group, time, task, weight)
    make_search = partial(
        FSPLSearchRegressor if training.task == "regression" else FSPLSearch,
        population_size=population,
        generations=generations,
        patience=patience,
        checkpoint=checkpoint,
        ensemble=ensemble,
        scoring=scoring,
        model=model,
        n_jobs=jobs,
        random_state=seed,
        verbose=1,
    )
    with on_scheduler(scheduler):
        result = search_with_holdout(training, make_search, deadline, seed)
    found = result.search
    _save_and_summarize(result, str(found.best_gene_), len(found.cv_results_["gene"]), out, json)
    if export:
        found._export(result.model, export, standalone, training.source.format)


def _check_export(export: Path | None, standalone: bool) -> None:
    if standalone and not export:
        raise ValueError("--standalone says how to write a script. Name its file with --export.")


def _deadline(minutes: float) -> float:
    if not 0 < minutes < float("inf"):
        raise ValueError(f"--minutes must be a number above zero, got {minutes}.")
    return monotonic() + 60 * minutes


def _save_and_summarize(
    result: "HoldoutResult", pipeline: str, tried: int, out: Path, json: bool
) -> None:
    from fspl_tpot.cli.predicting import encoder_of, save_model
    from fspl_tpot.data.encoder import set_aside
    from fspl_tpot.selection.used_features import used_features

    save_model(result.model, out)
    names, search = result.model.feature_names_in_, result.search
    kept = names[used_features(result.model)].tolist()
    ignored = set_aside(encoder_of(result.model))
    members = [] if search.ensemble_ is None else search.ensemble_.to_frame().to_dict("records")
    if json:
        show_json(
            {
                "task": result.task,
                "scoring": result.scoring,
                "score": result.score,
                "baseline": result.baseline,
                "test_rows": result.n_test_rows,
                "pipeline": pipeline,
                "ensemble": members,
                "pipelines_tried": tried,
                "interrupted": search.interrupted_,
                "columns": kept,
                "set_aside": ignored,
                "refitted": result.refitted,
                "out": out,
            }
        )
        return
    if search.interrupted_:
        print("Interrupted: this is the best so far.")
    print(f"Task: {result.task} (--task overrides it)")
    print(f"Test {result.scoring}: {result.score:.4f} on {result.n_test_rows:,} held-out rows")
    dummy = "mean" if result.task == "regression" else "most frequent class"
    print(f"Baseline: {result.baseline:.4f} by always answering the {dummy}")
    print(f"Pipeline (best of {tried:,}): {pipeline}")
    if members:
        print("The saved model, whose score is above, is an ensemble of:")
    for member in members:
        print(f"  {member['weight']:4.0%}  {member['member']}")
    print(f"Columns kept ({len(kept):,} of {len(names):,}): {list_columns(kept)}")
    if ignored:
        print(f"Set aside as identifiers or free text: {list_columns(ignored)}")
    rows = "all rows" if result.refitted else "the rows that were not held out"
    print(f"Model, fitted on {rows}, saved to {out}")


@with_file_options
def predict(
    model: Annotated[
        Path, Argument(metavar="MODEL", help="A saved model. It is a pickle: trust its source.")
    ],
    table: o.Table,
    out: Annotated[Path | None, Option(metavar="FILE", help="Write here, not to stdout.")] = None,
    proba: Annotated[bool, Option("--proba", help="Add each class's probability.")] = False,
    id: Annotated[str | None, Option(metavar="COL", help="Copy this column to the output.")] = None,
    json: o.Json = False,
    *,
    file_format: FileFormat,
) -> None:
    """Predict each row of a table with a saved model.

    Example: fspl predict model.joblib new.csv --id customer --out predictions.csv
    """
    from fspl_tpot.cli.predicting import load_model, predict_file
    from fspl_tpot.io.writing import check_table_path, write_table

    if out:
        check_table_path(out, table, model)
    result = predict_file(load_model(model), table, file_format, proba=proba, id_column=id)
    if out:
        write_table(result, out)
    if json:
        show_json({"rows": len(result), "out": out, "predictions": result.to_dict("records")})
    elif out:
        print(f"{len(result):,} predictions saved to {out}")
    else:
        write_table(result, None)
