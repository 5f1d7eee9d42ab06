"""``fspl build``, ``fspl train`` and ``fspl evaluate``."""

import warnings
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from fspl_tpot.cli import options as o
from fspl_tpot.cli.console import show_json, show_table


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

    with on_scheduler(scheduler), progress_bar("Building", 1) as update:
        meta = MetaDataset.build(
            folder,
            target=target,
            out=out,
            manifest=manifest,
            task=task,
            keeps=[int(k) if k > 1 and k.is_integer() else k for k in keep] if keep else KEEPS,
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
    skipped = meta.tables[meta.tables["status"] != "ok"].set_index("name")["status"].to_dict()
    for name, status in skipped.items():
        warnings.warn(f"Skipped {name}: {status}", stacklevel=1)
    runs = meta.scores.drop_duplicates(["hash", "candidate", "repeat"])
    candidates, failed = runs["candidate"].nunique(), int((runs["status"] != "ok").sum())
    task = meta.protocol.task
    if json:
        summary = {"datasets": len(meta), "candidates": candidates, "evaluations": len(runs)}
        show_json({**summary, "failed": failed, "skipped": skipped, "task": task, "out": out})
    else:
        print(
            f"{len(meta)} tables for {task}, {candidates} candidates; "
            f"{failed} of {len(runs):,} runs failed."
        )
        print(f"Saved to {out}")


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
    training, portfolio = TrainingData.of(dataset), mine_portfolio(dataset, meta)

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
    found: dict[str, Any] = {
        "datasets": len(training),
        "gene": run.best.gene,
        "genes_tried": len(run.records),
        "inner_loss": -run.best.result.mean / len(training),
        "starting_inner_loss": -next(iter(run.records.values())).result.mean / len(training),
        "stop_reason": run.stop_reason,
        "loss": loss,
    }
    if json:
        show_json(found | {"portfolio": portfolio and portfolio.genes, "out": out})
        return
    print(
        "Gene (best of {genes_tried}; stopped by {stop_reason}): {gene}\n"
        "Mean {loss} loss on {datasets} tables: {inner_loss:.3f}; "
        "at the start: {starting_inner_loss:.3f}".format(**found)
    )
    print("The same folds chose the gene, so that flatters it. `fspl evaluate` does not.")
    if portfolio:
        print(f"The portfolio, from {len(portfolio.tables)} tables:", *portfolio.genes, sep="\n  ")
    print(f"Saved to {out}")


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
    from fspl_tpot.runtime.storage import check_room, check_writable
    from fspl_tpot.search.genetic_algorithm import Settings

    if out:
        check_writable(first := out / "summary.json" if out.exists() else out)
        check_room(first)
    training = TrainingData.of(MetaDataset.load(meta))
    if shipped:
        study = assess_model(MetaModel.shipped(training.task), training, scoring=scoring, seed=seed)
    else:
        with on_scheduler(scheduler), progress_bar("Evaluating", 1) as update:
            study = cross_validate(
                training,
                Settings(population_size=population, generations=generations, patience=patience),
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
    (show_json if json else _show_study)(study.summary())
    if not json:
        print(f"\nPicks, scores and figures {f'are in {out}' if out else 'are written by --out'}.")


def _show_study(summary: dict[str, Any]) -> None:
    methods = summary["methods"]
    print(
        f"{summary['datasets']} tables of {summary['families']} families. Regret is in points of "
        f"{summary['scoring']}\nbelow the best of the 24 pipelines at keep=0.5. The best ties on "
        f"{summary['tie_rate']:.0%} of the tables.\n"
    )
    show_table(
        ["method", "regret", "95% interval", "filter Top-1", "embedded Top-1"],
        [
            [
                name,
                f"{method['regret']:.2f}",
                "{:.2f} to {:.2f}".format(*method["regret_interval"]),
                f"{method['filter_top1']:.2f}",
                f"{method['embedded_top1']:.2f}",
            ]
            for name, method in methods.items()
        ],
    )
    print()
    show_table(
        ["Top-k", *map(str, range(1, 10))],
        [[name, *(f"{hits:.2f}" for hits in m["top_k"])] for name, m in methods.items()],
    )
    print("", *(f"{name}: {method['label']}" for name, method in methods.items()), "", sep="\n")
    for test in filter(None, [summary["runner_up"], summary.get("against_start")]):
        t, w = ("none" if test[p] is None else f"{test[p]:.2g}" for p in ("t_test_p", "wilcoxon_p"))
        low, high = test["gain_interval"]
        print(
            f"Gain of fspl on {test['method']}: {test['gain']:.2f} ({low:.2f} to {high:.2f}); "
            f"{test['wins']} wins, {test['ties']} ties, {test['losses']} losses;\n"
            f"  one-tailed p: paired t-test {t}, Wilcoxon {w}"
        )
    wins: dict[str, dict[str, str]] = {}
    for row in summary["wins"]:
        wins.setdefault(row["filter"], {})[row["embedded"]] = f"{row['wins']} ({row['sole_wins']})"
    print()
    show_table(
        ["wins (alone)", *next(iter(wins.values()))],
        [[name, *counts.values()] for name, counts in wins.items()],
    )
