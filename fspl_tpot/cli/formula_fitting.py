"""Fitting a formula on a file's rows, and writing it out."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from fspl_tpot.cli.options import ColumnFlags, FileFlags
from fspl_tpot.data.multi_column_targets import encode_any_target
from fspl_tpot.data.target import CLASSIFICATION, REGRESSION, SURVIVAL, Target
from fspl_tpot.formula.estimators import (
    FSPLFormulaClassifier,
    FSPLFormulaRegressor,
    FSPLFormulaSurvival,
)
from fspl_tpot.formula.excel import check_calculator_path
from fspl_tpot.formula.formula import FileSpelling
from fspl_tpot.io.feature_groups import read_feature_groups
from fspl_tpot.io.target_column import with_stored_order
from fspl_tpot.io.training_file import TrainingFile
from fspl_tpot.report.model_page import model_report
from fspl_tpot.runtime.storage import atomic_path, check_outputs, check_room

#: The estimator of each task.
ESTIMATORS: dict[str, Any] = {
    CLASSIFICATION: FSPLFormulaClassifier,
    REGRESSION: FSPLFormulaRegressor,
    SURVIVAL: FSPLFormulaSurvival,
}


def check_formula_outputs(outputs: Any, *inputs: Path | None) -> None:
    """Refuse, before any work is done, the files that cannot be written."""
    paths = list(vars(outputs).values())
    check_outputs(paths, *inputs)
    check_room(*paths)
    if outputs.excel:
        check_calculator_path(outputs.excel)


def fit_formula(
    table: Path,
    columns: ColumnFlags,
    file: FileFlags,
    scoring: str | None,
    feature_groups: Path | None,
    **parameters: Any,
) -> tuple[Any, Target]:
    """The fitted estimator of the file's task, and its target.

    No rows are held out, since it scores itself.
    """
    if len(set(columns.target)) > 1:
        raise ValueError("A formula predicts one --target. For survival, name the --event too.")
    source, roles, options = columns.open(table, file)
    if feature_groups:
        groups, costs = read_feature_groups(feature_groups, roles.features_of(source))
        options |= {"feature_groups": groups or None, "costs": costs or None}
    training = TrainingFile.load(source, roles, columns.task)
    if columns.balanced and training.task != CLASSIFICATION:
        raise ValueError(f"--balanced is for classes, and the task is {training.task}.")

    kind = ESTIMATORS[training.task]
    estimator = kind(scoring=columns.scorer(scoring, training.y), **options, **parameters)
    y = training.y
    if training.task == CLASSIFICATION:
        y = with_stored_order(y, source)
    estimator.fit(training.X, y, **training.by_row)
    spelling = FileSpelling(
        decimal=source.format.decimal,
        day_first=source.format.day_first,
        date_format=source.format.date_format,
        na=tuple(source.format.na),
    )
    estimator._store(replace(estimator._formula, file_spelling=spelling))
    return estimator, encode_any_target(training.y, len(training.y), training.task)


def save_formula(estimator: Any, outputs: Any, title: str, positive: str | None) -> None:
    """Write each file that was asked for. The JSON comes first, so that no failure loses it."""
    _write_text(outputs.out, estimator.to_json())
    if outputs.sql:
        _write_text(outputs.sql, f"{estimator.to_sql()}\n")
    if outputs.excel:
        estimator.to_excel(outputs.excel)
    if outputs.report:
        if estimator.estimate_ is None:
            raise ValueError(
                f"The formula is saved to {outputs.out}, but no fold was scored, so there is no "
                "report. Allow more --minutes."
            )
        model_report(estimator, positive=positive, title=title).save(outputs.report)


def formula_summary(estimator: Any) -> dict[str, Any]:
    """What ``--json`` prints."""
    return {
        "task": estimator._formula.task,
        "estimate": None if estimator.estimate_ is None else estimator.estimate_._asdict(),
        "gain": None if estimator.gain_ is None else estimator.gain_._asdict(),
        "columns": list(estimator.selected_columns_),
        "terms": estimator.formula_.to_dict("records"),
        "features": estimator.columns_.reset_index().to_dict("records"),
        "explanation": str(estimator.explain()),
    }


def _write_text(path: Path, text: str) -> None:
    with atomic_path(path) as scratch:
        scratch.write_text(text, encoding="utf-8")
