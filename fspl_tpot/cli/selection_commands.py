"""``fspl recommend``, ``fspl select`` and ``fspl apply``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from fspl_tpot.cli import options as o
from fspl_tpot.cli.console import show_json, show_table


def recommend(
    table: o.Table,
    *,
    columns: o.ColumnFlags,
    k: Annotated[int, Option("--k", "-k", min=1, metavar="N", help="Pipelines to list.")] = 5,
    scoring: o.Scoring = None,
    model: o.Model = None,
    seed: o.Seed = 0,
    json: o.Json = False,
    file: o.FileFlags,
) -> None:
    """Say which selection to use, without a search.

    Example: fspl recommend customers.csv --target churn
    """
    from fspl_tpot import recommend
    from fspl_tpot.io.training_file import TrainingFile

    source, roles, options = columns.open(table, file)
    training = TrainingFile.load(source, roles, columns.task)
    advice = recommend(
        training.X,
        training.y,
        k=k,
        scoring=scoring,
        task=training.task,
        model=model,
        random_state=seed,
        sample_weight=training.weights,
        **options,
    )
    ranked = list(zip(advice.pipelines, advice.regrets, strict=True))
    if json:
        pipelines = [
            {**spec.to_dict(), "expected_regret": round(regret, 3)} for spec, regret in ranked
        ]
        summary = {
            "task": advice.task,
            "scoring": advice.scoring,
            "pipelines": pipelines,
            "explanation": advice.explain(),
        }
        show_json(summary)
        return
    rows = [
        (spec.filter, spec.keep, spec.embedded, spec.strength, f"{regret:.1f}")
        for spec, regret in ranked
    ]
    show_table(["filter", "keep", "embedded", "strength", "expected regret (points)"], rows)
    print(f"\n{advice.explain()}")


def select(
    table: o.Table,
    *,
    columns: o.ColumnFlags,
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="Write the kept columns, and the target, group and time."),
    ] = None,
    report: o.Report = None,
    save: Annotated[
        Path | None, Option(metavar="FILE", help="Store the selection for `fspl apply`, as JSON.")
    ] = None,
    scoring: Annotated[
        str | None,
        Option(metavar="NAME", help="A scikit-learn scorer.  [default: roc_auc or r2]"),
    ] = None,
    max_features: o.MaxFeatures = None,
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
    minutes: Annotated[float | None, Option(help="Cross-validation ends after this long.")] = None,
    max_cells: Annotated[
        int,
        Option(
            min=1, metavar="N", help="A larger Parquet table is screened, and never loaded whole."
        ),
    ] = 50_000_000,
    model: o.Model = None,
    seed: o.Seed = 0,
    jobs: o.Jobs = 1,
    scheduler: o.Scheduler = None,
    json: o.Json = False,
    file: o.FileFlags,
) -> None:
    """Keep the features that a downstream model needs.

    Example: fspl select customers.csv --target churn --out reduced.csv --report report.html
    """
    from fspl_tpot import FSPLSelector
    from fspl_tpot.cli.selection_output import describe_screening, selection_summary, show_selection
    from fspl_tpot.io.feature_groups import read_feature_groups
    from fspl_tpot.io.stored_selection import StoredSelection
    from fspl_tpot.io.training_file import TrainingFile
    from fspl_tpot.io.writing import check_table_path, copy_columns
    from fspl_tpot.report.selection_page import build_report
    from fspl_tpot.runtime.cluster import on_scheduler
    from fspl_tpot.runtime.progress import progress_bar
    from fspl_tpot.runtime.storage import check_outputs, check_room
    from fspl_tpot.selector.screening import screen_file

    check_outputs([out, report, save], table, file.labels, model, feature_groups)
    check_room(report, save)
    if out:
        check_table_path(out)

    source, roles, options = columns.open(table, file)
    features = roles.features_of(source)
    groups, costs = read_feature_groups(feature_groups, features) if feature_groups else ({}, {})
    selector = FSPLSelector(
        max_features=max_features,
        tolerance=tolerance,
        fdr=fdr,
        feature_groups=groups or None,
        costs=costs or None,
        max_time_mins=minutes,
        task=columns.task,
        model=model,
        n_jobs=jobs,
        random_state=seed,
        **options,
    )

    with on_scheduler(scheduler):
        if source.reads_parts and source.n_rows * len(source.names) > max_cells:
            screening = screen_file(source, roles, selector, max_cells)
            training = screening.training
            selector = screening.selector
            evidence = screening.evidence
        else:
            screening = None
            training = TrainingFile.load(source, roles, columns.task)
            evidence = None
        selector.set_params(task=training.task, scoring=columns.scorer(scoring, training.y))
        if report:
            title = f"Features of {table.name} for predicting {', '.join(roles.targets)}"
            page = build_report(training.X, training.y, selector, training.by_row, title, evidence)
            selector = page.selector
        else:
            selector._fit(training.X, training.y, evidence, **training.by_row)
    if screening:
        selector = screening.restate(selector)

    if report:
        if screening:
            page.selector = selector
            page.warnings.insert(0, describe_screening(screening))
        page.save(report)
    wanted = {*selector.get_feature_names_out(), *roles.written, source.sample_column}
    names = [name for name in source.names if name in wanted]
    if out:
        with progress_bar("Writing") as update:
            copy_columns(training.source, {name: name for name in names}, out, update)
    if save:
        stored = [name for name in names if name in features or name in roles.written]
        targets = list(filter(None, [*roles.targets, roles.event]))
        StoredSelection(stored, roles.written, selector.best_spec_.name, targets).save(save)
    written = {"out": out, "report": report, "save": save}
    if json:
        show_json(selection_summary(selector, screening) | written)
        return
    show_selection(selector, screening)
    for path in written.values():
        if path:
            print(f"Saved to {path}")


def apply(
    selection: Annotated[Path, Argument(metavar="SELECTION", help="From `fspl select --save`.")],
    table: o.Table,
    out: Annotated[Path | None, Option(metavar="FILE", help="Write here, not to stdout.")] = None,
    id: Annotated[
        list[str] | None, Option(metavar="COL", help="Copy this column too. Can be repeated.")
    ] = None,
    json: o.Json = False,
    *,
    file: o.FileFlags,
) -> None:
    """Cut another table down to the columns of a stored selection.

    Example: fspl apply selection.json new.csv --out reduced.csv
    """
    from fspl_tpot.cli.opening import open_study
    from fspl_tpot.io.column_checks import refuse_annotations
    from fspl_tpot.io.stored_selection import StoredSelection
    from fspl_tpot.io.training_file import Roles, without_missing_targets
    from fspl_tpot.io.writing import check_table_path, copy_columns
    from fspl_tpot.runtime.progress import no_update, progress_bar

    if out:
        check_table_path(out, table, file.labels, selection)
    stored = StoredSelection.load(selection)
    features = [*stored.features, *(id or ())]
    source = open_study(table, file, stored.optional, features, keep_empty_rows=True)
    if file.drop_missing_target:
        source = without_missing_targets(source, Roles(stored.targets).found_in(source))
    refuse_annotations(source)
    names = stored.find_in(source, id or ())
    if not out and not json:
        copy_columns(source, names, None)
        return
    if out:
        with progress_bar("Writing") as update:
            n_rows = copy_columns(source, names, out, update)
    else:
        first_column = list(names)[:1]
        n_rows = sum(len(batch) for batch in source.batches(first_column, no_update))
    if json:
        show_json({"rows": n_rows, "columns": list(names.values()), "out": out})
    else:
        print(f"{n_rows:,} rows of {len(names):,} columns saved to {out}")
