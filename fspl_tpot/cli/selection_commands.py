"""``fspl recommend``, ``fspl select`` and ``fspl apply``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from fspl_tpot.cli import options as o
from fspl_tpot.cli.console import show_json, show_table
from fspl_tpot.cli.file_options import with_file_options
from fspl_tpot.io.file_format import FileFormat


@with_file_options
def recommend(
    table: o.Table,
    target: o.Target,
    k: Annotated[int, Option("--k", "-k", min=1, metavar="N", help="Pipelines to list.")] = 5,
    scoring: o.Scoring = None,
    task: o.Task = "auto",
    drop: o.Drop = None,
    group: Annotated[str | None, Option(metavar="COL", help="Left out of the columns.")] = None,
    time: Annotated[str | None, Option(metavar="COL", help="Left out of the columns.")] = None,
    model: o.Model = None,
    seed: o.Seed = 0,
    json: o.Json = False,
    *,
    file_format: FileFormat,
) -> None:
    """Say which selection to use, without a search.

    Example: fspl recommend customers.csv --target churn
    """
    from fspl_tpot import recommend
    from fspl_tpot.io.training_file import TrainingFile

    training = TrainingFile.read(table, file_format, target, drop, group, time, task)
    advice = recommend(
        training.X,
        training.y,
        k=k,
        scoring=scoring,
        task=training.task,
        model=model,
        random_state=seed,
    )
    ranked = list(zip(advice.pipelines, advice.regrets, strict=True))
    if json:
        pipelines = [{**s.to_dict(), "expected_regret": round(regret, 3)} for s, regret in ranked]
        question = {"task": advice.task, "scoring": advice.scoring}
        show_json({**question, "pipelines": pipelines, "explanation": advice.explain()})
        return
    show_table(
        ["filter", "keep", "embedded", "strength", "expected regret (points)"],
        [(s.filter, s.keep, s.embedded, s.strength, f"{regret:.1f}") for s, regret in ranked],
    )
    print(f"\n{advice.explain()}")


@with_file_options
def select(
    table: o.Table,
    target: o.Target,
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="Write the kept columns, and the target, group and time."),
    ] = None,
    report: Annotated[
        Path | None, Option(metavar="FILE", help="Check the selection, and write an HTML page.")
    ] = None,
    save: Annotated[
        Path | None, Option(metavar="FILE", help="Store the selection for `fspl apply`, as JSON.")
    ] = None,
    scoring: Annotated[
        str | None,
        Option(metavar="NAME", help="A scikit-learn scorer.  [default: roc_auc or r2]"),
    ] = None,
    max_features: Annotated[
        int | None, Option(min=1, metavar="N", help="The most columns to keep.")
    ] = None,
    tolerance: Annotated[
        float | None,
        Option(metavar="SCORE", help="Keep the smallest set within this much of the best score."),
    ] = None,
    fdr: Annotated[
        float | None,
        Option(metavar="RATE", help="Keep every relevant feature, at this false discovery rate."),
    ] = None,
    feature_groups: Annotated[
        Path | None,
        Option(metavar="FILE", help="A table with the columns feature, group and cost; or JSON."),
    ] = None,
    always_keep: Annotated[
        list[str] | None, Option(metavar="COL", help="A column that must stay. Can be repeated.")
    ] = None,
    weight: o.Weight = None,
    balanced: Annotated[bool, Option("--balanced", help="Weigh all classes the same.")] = False,
    minutes: Annotated[float | None, Option(help="Cross-validation ends after this long.")] = None,
    max_cells: Annotated[
        int,
        Option(
            min=1, metavar="N", help="A larger Parquet table is screened, and never loaded whole."
        ),
    ] = 50_000_000,
    task: o.Task = "auto",
    drop: o.Drop = None,
    group: o.Group = None,
    time: o.Time = None,
    model: o.Model = None,
    seed: o.Seed = 0,
    jobs: o.Jobs = 1,
    scheduler: o.Scheduler = None,
    json: o.Json = False,
    *,
    file_format: FileFormat,
) -> None:
    """Keep the features that a downstream model needs.

    Example: fspl select customers.csv --target churn --out reduced.csv --report report.html
    """
    from fspl_tpot import FSPLSelector
    from fspl_tpot.cli.screening import screen_file
    from fspl_tpot.cli.selection_output import selection_summary, show_selection
    from fspl_tpot.io.feature_groups import read_feature_groups
    from fspl_tpot.io.header import find_column
    from fspl_tpot.io.parquet_file import ParquetFile
    from fspl_tpot.io.reading import open_table
    from fspl_tpot.io.stored_selection import StoredSelection
    from fspl_tpot.io.training_file import Roles, TrainingFile
    from fspl_tpot.io.writing import check_table_path, copy_columns
    from fspl_tpot.report.selection_page import build_report
    from fspl_tpot.runtime.cluster import on_scheduler
    from fspl_tpot.runtime.progress import progress_bar
    from fspl_tpot.runtime.storage import check_outputs, check_room

    check_outputs([out, report, save], table, model, feature_groups)
    check_room(report, save)
    if out:
        check_table_path(out)
    source, roles = open_table(table, file_format), Roles(target, drop, group, time, weight)
    features = roles.features_of(source)
    groups, costs = read_feature_groups(feature_groups, features) if feature_groups else ({}, {})
    required = [find_column(features, name) for name in always_keep or ()]
    selector = FSPLSelector(
        scoring=scoring,
        max_features=max_features,
        tolerance=tolerance,
        fdr=fdr,
        feature_groups=groups or None,
        costs=costs or None,
        always_keep=required,
        max_time_mins=minutes,
        class_weight="balanced" if balanced else None,
        task=task,
        model=model,
        n_jobs=jobs,
        random_state=seed,
    )
    with on_scheduler(scheduler):
        screening = None
        if isinstance(source, ParquetFile) and source.n_rows * len(source.names) > max_cells:
            screening = screen_file(source, roles, selector, max_cells)
            training, selector = screening.training, screening.selector
        else:
            training = TrainingFile.load(source, roles, task)
        X, y = training.X, training.y
        by_row = {
            "groups": training.groups,
            "times": training.times,
            "sample_weight": training.weights,
        }
        selector.set_params(task=training.task)
        with progress_bar("Selecting") as update:
            if report:
                title = f"Features of {table.name} for predicting {y.name}"
                page = build_report(X, y, selector, by_row, title, update)
                if screening:
                    page.warnings.insert(0, screening.describe())
                page.save(report)
                selector = page.selector
            else:
                selector.fit(X, y, **by_row)
    kept = selector.get_feature_names_out().tolist()
    wanted = {*kept, *training.roles}
    columns = [name for name in training.source.names if name in wanted]
    subset = StoredSelection(columns, training.roles, selector.best_spec_.name)
    if out:
        with progress_bar("Writing") as update:
            copy_columns(training.source, {name: name for name in columns}, out, update)
    if save:
        subset.save(save)
    written = {"out": out, "report": report, "save": save}
    if json:
        show_json(selection_summary(selector, screening) | written)
        return
    show_selection(selector, screening)
    if report:
        print(f"Report: {page.verdict}")
    for path in filter(None, written.values()):
        print(f"Saved to {path}")


@with_file_options
def apply(
    selection: Annotated[Path, Argument(metavar="SELECTION", help="From `fspl select --save`.")],
    table: o.Table,
    out: Annotated[Path | None, Option(metavar="FILE", help="Write here, not to stdout.")] = None,
    id: Annotated[
        list[str] | None, Option(metavar="COL", help="Copy this column too. Can be repeated.")
    ] = None,
    json: o.Json = False,
    *,
    file_format: FileFormat,
) -> None:
    """Cut another table down to the columns of a stored selection.

    Example: fspl apply selection.json new.csv --out reduced.csv
    """
    from fspl_tpot.io.reading import open_table
    from fspl_tpot.io.stored_selection import StoredSelection
    from fspl_tpot.io.writing import check_table_path, copy_columns
    from fspl_tpot.runtime.progress import no_update, progress_bar

    if out:
        check_table_path(out, table, selection)
    source = open_table(table, file_format)
    names = StoredSelection.load(selection).find_in(source, id or ())
    if not out and not json:
        copy_columns(source, names, None)
        return
    if out:
        with progress_bar("Writing") as update:
            n_rows = copy_columns(source, names, out, update)
    else:
        n_rows = sum(map(len, source.batches(list(names)[:1], no_update)))
    if json:
        show_json({"rows": n_rows, "columns": list(names.values()), "out": out})
    else:
        print(f"{n_rows:,} rows of {len(names):,} columns saved to {out}")
