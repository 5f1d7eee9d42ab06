"""``fspl build``, ``fspl train`` and ``fspl evaluate``."""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from fspl_tpot.cli import options as o
from fspl_tpot.cli.console import show_json
from fspl_tpot.cli.study_output import show_study

if TYPE_CHECKING:
    from fspl_tpot import MetaDataset
    from fspl_tpot.search.genetic_algorithm import GeneticAlgorithm


def build(
    folder: Annotated[Path, Argument(metavar="FOLDER", help="A folder of tables.")],
    target: Annotated[str, Option(metavar="COL", help="The column to predict.")],
    out: Annotated[Path, Option(metavar="META", help="The folder to store the result in.")],
    manifest: Annotated[
        Path | None, Option(metavar="FILE", help="A CSV file with the columns name and family.")
    ] = None,
    keep: Annotated[
        list[float] | None,
        Option(metavar="SHARE", help="Can be repeated.  [default: 0.1, 0.25, 0.5 and 0.75]"),
    ] = None,
    protocol: Annotated[
        str, Option(metavar="NAME", help="cv, or paper for one 80/20 split of the complete rows.")
    ] = "cv",
    repeats: Annotated[int | None, Option(metavar="N", help="[default: 2; paper: 1]")] = None,
    folds: Annotated[int, Option(metavar="N", help="Folds in a repeat.")] = 3,
    max_rows: Annotated[int, Option(metavar="N", help="Larger tables are sampled.")] = 1000,
    time_limit: Annotated[float, Option(help="Seconds for one candidate on one fold.")] = 60,
    distractors: Annotated[
        float, Option(metavar="SHARE", help="Of the tables; each gets a variant with distractors.")
    ] = 0.0,
    portfolio: Annotated[
        bool, Option("--portfolio", help="Also score whole genes, for train to mine a portfolio.")
    ] = False,
    task: o.Task = "auto",
    drop: Annotated[
        list[str] | None, Option(metavar="COL", help="A column to leave out. Can be repeated.")
    ] = None,
    seed: o.Seed = 0,
    jobs: o.Jobs = -1,
    scheduler: o.Scheduler = None,
    json: o.Json = False,
) -> None:
    """Score every pipeline on every table of a folder. Run it again to resume or to add.

    Example: fspl build tables/ --target label --out meta/
    """
    from fspl_tpot import MetaDataset
    from fspl_tpot.runtime.cluster import on_scheduler
    from fspl_tpot.runtime.progress import progress_bar
    from fspl_tpot.selection.spec import KEEPS

    keeps = [_share_or_count(value) for value in keep] if keep else KEEPS
    with on_scheduler(scheduler), progress_bar("Building", 1) as update:
        meta = MetaDataset.build(
            folder,
            target=target,
            out=out,
            manifest=manifest,
            task=task,
            keeps=keeps,
            protocol=protocol,
            repeats=repeats,
            folds=folds,
            max_rows=max_rows,
            drop=drop or (),
            time_limit=time_limit,
            distractors=distractors,
            portfolio=portfolio,
            n_jobs=jobs,
            random_state=seed,
            progress=update,
        )

    summary = _summarise_build(meta)
    for name, status in summary["skipped"].items():
        warnings.warn(f"Skipped {name}: {status}", stacklevel=1)
    if json:
        show_json({**summary, "out": out})
        return
    print(
        f"{summary['datasets']} tables for {summary['task']}, {summary['candidates']} candidates; "
        f"{summary['failed']} of {summary['evaluations']:,} runs failed."
    )
    print(f"Saved to {out}")


def _share_or_count(keep: float) -> int | float:
    """Typer reads every ``--keep`` as a float, and a whole number above 1 counts columns."""
    if keep > 1 and keep.is_integer():
        return int(keep)
    return keep


def _summarise_build(meta: "MetaDataset") -> dict[str, Any]:
    skipped = meta.tables[meta.tables["status"] != "ok"]
    runs = meta.scores.drop_duplicates(["hash", "candidate", "repeat"])
    has_failed = runs["status"] != "ok"
    return {
        "datasets": len(meta),
        "candidates": runs["candidate"].nunique(),
        "evaluations": len(runs),
        "failed": int(has_failed.sum()),
        "skipped": skipped.set_index("name")["status"].to_dict(),
        "task": meta.protocol.task,
    }


def train(
    meta: o.Meta,
    out: Annotated[Path, Option(metavar="MODEL", help="The JSON file to store the model in.")],
    loss: o.Loss = "regret",
    scoring: o.Scoring = None,
    population: o.Population = 16,
    generations: o.Generations = 8,
    patience: o.Patience = 4,
    checkpoint: o.Checkpoint = None,
    seed: o.Seed = 0,
    jobs: o.Jobs = -1,
    scheduler: o.Scheduler = None,
    json: o.Json = False,
) -> None:
    """Find a meta-model with the genetic algorithm. Ctrl-C keeps the best so far.

    Example: fspl train meta/ --out meta-model.json
    """
    from fspl_tpot import MetaDataset, MetaModel
    from fspl_tpot.meta.training_data import TrainingData
    from fspl_tpot.meta_training.portfolio_mining import mine_portfolio
    from fspl_tpot.meta_training.training import find_gene
    from fspl_tpot.runtime.cluster import on_scheduler
    from fspl_tpot.runtime.progress import progress_bar
    from fspl_tpot.runtime.storage import check_outputs, check_room
    from fspl_tpot.search.genetic_algorithm import Settings

    check_outputs([out, checkpoint], *meta.glob("*.csv*"), meta / "meta.json")
    check_room(out)
    dataset = MetaDataset.load(meta)
    training = TrainingData.of(dataset)
    portfolio = mine_portfolio(dataset, meta)

    settings = Settings(population_size=population, generations=generations, patience=patience)
    with on_scheduler(scheduler), progress_bar("Training", 1) as update:
        run = find_gene(
            training,
            settings,
            loss=loss,
            scoring=scoring,
            seed=seed,
            n_jobs=jobs,
            checkpoint=checkpoint,
            report=update,
        )
    assert run.best is not None  # Without a time limit, a run scores a gene or raises.
    model = MetaModel(
        run.best.gene, found_for=training.metric(scoring), portfolio=portfolio, random_state=seed
    )
    model.fit(training).save(out)

    summary = _summarise_training(run, len(training), loss)
    if json:
        genes = portfolio.genes if portfolio else None
        show_json({**summary, "portfolio": genes, "out": out})
        return
    _show_training(summary)
    if portfolio:
        print(f"The portfolio, from {len(portfolio.tables)} tables:")
        for gene in portfolio.genes:
            print(f"  {gene}")
    print(f"Saved to {out}")


def _summarise_training(run: "GeneticAlgorithm", n_tables: int, loss: str) -> dict[str, Any]:
    assert run.best is not None
    start = next(iter(run.records.values()))
    # A gene's score is minus its loss, summed over the tables.
    return {
        "datasets": n_tables,
        "gene": run.best.gene,
        "genes_tried": len(run.records),
        "inner_loss": -run.best.result.mean / n_tables,
        "starting_inner_loss": -start.result.mean / n_tables,
        "stop_reason": run.stop_reason,
        "loss": loss,
    }


def _show_training(summary: dict[str, Any]) -> None:
    print(
        f"Gene (best of {summary['genes_tried']}; stopped by {summary['stop_reason']}): "
        f"{summary['gene']}"
    )
    print(
        f"Mean {summary['loss']} loss on {summary['datasets']} tables: "
        f"{summary['inner_loss']:.3f}; at the start: {summary['starting_inner_loss']:.3f}"
    )
    print("The same folds chose the gene, so that flatters it. `fspl evaluate` does not.")


def evaluate(
    meta: o.Meta,
    shipped: Annotated[
        bool, Option("--shipped", help="Test the shipped model, instead of cross-validating.")
    ] = False,
    out: Annotated[
        Path | None,
        Option(metavar="FOLDER", help="Write each table's picks and scores, and the figures."),
    ] = None,
    folds: Annotated[int, Option(min=2, metavar="N", help="Outer folds.")] = 5,
    loss: o.Loss = "regret",
    scoring: o.Scoring = None,
    population: o.Population = 16,
    generations: o.Generations = 8,
    patience: o.Patience = 4,
    checkpoint: Annotated[
        Path | None, Option(metavar="FOLDER", help="Save scores here, and resume from them.")
    ] = None,
    seed: o.Seed = 0,
    jobs: o.Jobs = -1,
    scheduler: o.Scheduler = None,
    json: o.Json = False,
) -> None:
    """Repeat the paper's study, nested and grouped by family, beside simpler ways to pick.

    Example: fspl evaluate meta/ --out study/
    """
    from fspl_tpot import MetaDataset, MetaModel
    from fspl_tpot.meta.training_data import TrainingData
    from fspl_tpot.meta_training.study import assess_model, cross_validate
    from fspl_tpot.meta_training.study_files import write_study
    from fspl_tpot.runtime.cluster import on_scheduler
    from fspl_tpot.runtime.progress import progress_bar
    from fspl_tpot.search.genetic_algorithm import Settings

    if out:
        _check_study_folder(out)
    training = TrainingData.of(MetaDataset.load(meta))
    if shipped:
        study = assess_model(MetaModel.shipped(training.task), training, scoring=scoring, seed=seed)
    else:
        settings = Settings(population_size=population, generations=generations, patience=patience)
        with on_scheduler(scheduler), progress_bar("Evaluating", 1) as update:
            study = cross_validate(
                training,
                settings,
                folds=folds,
                loss=loss,
                scoring=scoring,
                seed=seed,
                n_jobs=jobs,
                checkpoints=checkpoint,
                report=update,
            )
    if out:
        write_study(study, out)

    if json:
        show_json(study.summary())
        return
    show_study(study.summary())
    if out:
        print(f"\nPicks, scores and figures are in {out}.")
    else:
        print("\nPicks, scores and figures are written by --out.")


def _check_study_folder(folder: Path) -> None:
    """Refuse, before the long work, a folder that cannot be made or written to."""
    from fspl_tpot.runtime.storage import check_room, check_writable

    first_written = folder / "summary.json" if folder.exists() else folder
    check_writable(first_written)
    check_room(first_written)
