"""``fspl recommend`` and ``fspl select``."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Option

from fspl_tpot.cli import options as o
from fspl_tpot.cli.console import list_names, show_json, show_table


def recommend(
    table: o.Table,
    target: o.Target,
    k: Annotated[int, Option("--k", "-k", min=1, metavar="N", help="Pipelines to list.")] = 5,
    scoring: o.Scoring = "accuracy",
    drop: o.Drop = None,
    group: Annotated[str | None, Option(metavar="COL", help="Left out of the columns.")] = None,
    time: Annotated[str | None, Option(metavar="COL", help="Left out of the columns.")] = None,
    model: o.Model = None,
    seed: o.Seed = 0,
    sep: o.Sep = None,
    decimal: o.Decimal = None,
    encoding: o.Encoding = "utf-8-sig",
    skip_rows: o.SkipRows = None,
    json: o.Json = False,
) -> None:
    """Say which selection to use, without a search.

    Example: fspl recommend customers.csv --target churn
    """
    from fspl_tpot import recommend
    from fspl_tpot.tables.files import FileFormat
    from fspl_tpot.tables.problem import Problem

    form = FileFormat(sep, decimal, encoding, skip_rows)
    problem = Problem.read(table, form, target, drop, group, time)
    advice = recommend(problem.X, problem.y, k=k, scoring=scoring, model=model, random_state=seed)
    ranked = list(zip(advice.pipelines, advice.regrets, strict=True))
    if json:
        pipelines = [{**asdict(s), "expected_regret": round(regret, 3)} for s, regret in ranked]
        show_json({"scoring": scoring, "pipelines": pipelines, "explanation": advice.explain()})
        return
    show_table(
        ["filter", "keep", "embedded", "expected regret (points)"],
        [(spec.filter, spec.keep, spec.embedded, f"{regret:.1f}") for spec, regret in ranked],
    )
    print(f"\n{advice.explain()}")


def select(
    table: o.Table,
    target: o.Target,
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="Write the kept columns, and the target, group and time."),
    ] = None,
    scoring: Annotated[
        str, Option(metavar="NAME", help="next_model_auc, or a metric of `fspl recommend`.")
    ] = "next_model_auc",
    drop: o.Drop = None,
    group: o.Group = None,
    time: o.Time = None,
    model: o.Model = None,
    seed: o.Seed = 0,
    jobs: o.Jobs = 1,
    sep: o.Sep = None,
    decimal: o.Decimal = None,
    encoding: o.Encoding = "utf-8-sig",
    skip_rows: o.SkipRows = None,
    json: o.Json = False,
) -> None:
    """Race the recommended selections, and keep the winner's columns.

    Example: fspl select customers.csv --target churn --out reduced.csv
    """
    from fspl_tpot import FSPLSelector
    from fspl_tpot.tables.files import FileFormat, read_table
    from fspl_tpot.tables.output import check_table_path, write_table
    from fspl_tpot.tables.problem import Problem

    if out:
        check_table_path(out, table, model)
    form = FileFormat(sep, decimal, encoding, skip_rows)
    problem = Problem.read(table, form, target, drop, group, time)
    selector = FSPLSelector(
        scoring=scoring, cv=problem.cv(3, seed), model=model, n_jobs=jobs, random_state=seed
    ).fit(problem.X, problem.y)
    kept = selector.get_feature_names_out().tolist()
    if out:
        roles = [
            part.name for part in (problem.y, problem.groups, problem.times) if part is not None
        ]
        as_written = read_table(table, form, as_text=True)
        reduced = as_written.loc[problem.X.index, as_written.columns.isin([*kept, *roles])]
        write_table(reduced, out, problem.form.sep)
    if json:
        show_json(
            {
                "pipeline": asdict(selector.best_spec_),
                "columns": kept,
                "dropped": problem.X.columns[~selector.support_].tolist(),
                "set_aside": selector.set_aside_,
                "out": out,
            }
        )
        return
    print(f"Method: {selector.best_spec_.describe()}")
    print(f"Kept {len(kept):,} of {problem.X.shape[1]:,} columns: {list_names(kept)}")
    if selector.set_aside_:
        print(f"Set aside as identifiers or free text: {list_names(selector.set_aside_)}")
    if out:
        print(f"Saved to {out}")
