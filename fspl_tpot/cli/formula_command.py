"""``fspl formula``."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Option

from fspl_tpot.cli import options as o


@dataclass(frozen=True, kw_only=True)
class FormulaOutputs:
    """The files that a formula is written to."""

    out: Annotated[
        Path, Option(metavar="FILE", help="Where to save the formula, as JSON for `fspl predict`.")
    ] = Path("formula.json")
    report: Annotated[
        Path | None, Option(metavar="FILE", help="Write an HTML page, with a methods paragraph.")
    ] = None
    sql: Annotated[
        Path | None, Option(metavar="FILE", help="Write the prediction as one SQL expression.")
    ] = None
    excel: Annotated[
        Path | None, Option(metavar="FILE", help="Write a calculator, as an .xlsx workbook.")
    ] = None


def formula(
    table: o.Table,
    *,
    columns: o.ColumnFlags,
    outputs: FormulaOutputs,
    max_features: Annotated[int, Option(min=1, metavar="N", help="The most columns to use.")] = 10,
    scoring: Annotated[
        str | None,
        Option(
            metavar="NAME", help="A scikit-learn scorer.  [default: roc_auc, r2 or concordance]"
        ),
    ] = None,
    feature_groups: Annotated[
        Path | None,
        Option(metavar="FILE", help="A table with the columns feature, group and cost; or JSON."),
    ] = None,
    minutes: Annotated[float | None, Option(help="Cross-validation ends after this long.")] = None,
    seed: o.Seed = 0,
    jobs: o.Jobs = 1,
    json: o.Json = False,
    file: o.FileFlags,
) -> None:
    """Fit a readable formula of a few columns, and say what it will score on new rows.

    Example: fspl formula patients.csv --target relapse --max-features 5 --report formula.html
    """
    from fspl_tpot.cli.console import show_json
    from fspl_tpot.cli.formula_fitting import (
        check_formula_outputs,
        fit_formula,
        formula_summary,
        save_formula,
    )

    check_formula_outputs(outputs, table, file.labels, feature_groups)
    estimator, target = fit_formula(
        table,
        columns,
        file,
        scoring,
        feature_groups,
        max_features=max_features,
        max_time_mins=minutes,
        random_state=seed,
        n_jobs=jobs,
    )
    title = f"A formula for {columns.target[0]} in {table.name}"
    save_formula(estimator, outputs, title, columns.positive)
    if json:
        show_json(formula_summary(estimator) | {"target": target.describe()} | vars(outputs))
        return
    print(estimator.explain(), end="\n\n")
    print(target.describe())
    for path in vars(outputs).values():
        if path:
            print(f"Saved to {path}")
