"""What ``fspl select`` prints."""

import json
from typing import Any

import pandas as pd

from fspl_tpot.cli.console import show_table
from fspl_tpot.selector.estimator import FSPLSelector
from fspl_tpot.selector.screening import Screening

#: The table shows this many of the kept features.
_MAX_SHOWN_FEATURES = 20
#: It names this many substitutes for each.
_MAX_SHOWN_SUBSTITUTES = 3


def show_selection(selector: FSPLSelector, screening: Screening | None = None) -> None:
    """The verdict, a table of the best kept features, and the rest of the explanation."""
    headline, caution, *details = selector.explain().splitlines()
    kept = selector.columns_.query("kept").sort_values("rank")
    if screening:
        print(describe_screening(screening))
    print(headline)
    print(caution)
    if len(kept):
        rows = [_table_row(feature) for feature in kept[:_MAX_SHOWN_FEATURES].itertuples()]
        show_table(["feature", "importance", "q-value", "frequency", "substitutes"], rows)
    if len(kept) > _MAX_SHOWN_FEATURES:
        print(f"... and {len(kept) - _MAX_SHOWN_FEATURES:,} more, which --json lists.")
    for line in details:
        print(line)
    print(f"Task: {selector.task_} (--task overrides it)")


def _table_row(feature: Any) -> list[str]:
    """The cells for one row of ``columns_``."""
    q_value = "" if pd.isna(feature.q_value) else f"{feature.q_value:.1g}"
    frequency = "" if pd.isna(feature.frequency) else f"{feature.frequency:.0%}"
    substitutes = [str(name) for name in feature.substitutes[:_MAX_SHOWN_SUBSTITUTES]]
    if len(feature.substitutes) > _MAX_SHOWN_SUBSTITUTES:
        substitutes.append("...")
    importance = f"{feature.importance:.0%}"
    return [str(feature.Index), importance, q_value, frequency, ", ".join(substitutes)]


def describe_screening(screening: Screening) -> str:
    """What the selector's own explanation leaves out."""
    n_sampled_rows, n_sampled_features = screening.training.X.shape
    n_features = len(screening.features)
    text = (
        f"{len(screening.passed):,} of {n_features:,} features passed the tests on all "
        f"{screening.n_rows:,} rows. The scores are from {n_sampled_features:,} features on "
        f"{n_sampled_rows:,} rows."
    )
    if n_sampled_features < n_features:
        text += " They can be optimistic, since those tests saw the held-out rows too."
        text += " The other features were dropped by the tests alone."
    if screening.strays:
        text += f" {screening.strays}"
    return text


def selection_summary(selector: FSPLSelector, screening: Screening | None = None) -> dict[str, Any]:
    """What ``--json`` prints: the selection, with every feature and the curve."""
    columns = selector.columns_
    summary = {
        "task": selector.task_,
        "pipeline": selector.best_spec_.to_dict(),
        "columns": columns.index[columns["kept"]].tolist(),
        "dropped": columns.index[~columns["kept"]].tolist(),
        "set_aside": selector.set_aside_,
        "explanation": selector.explain(),
        "features": _records(columns.sort_values("rank").reset_index(names="feature")),
        "curve": _records(selector.curve_),
    }
    if screening:
        summary["dropped"] = screening.features.drop(summary["columns"]).tolist()
        summary["set_aside"] = screening.set_aside
        summary["explanation"] = f"{describe_screening(screening)}\n{summary['explanation']}"
        summary["screening"] = {"rows": screening.n_rows, "q_values": screening.passed.to_dict()}
    return summary


def _records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    """The rows as plain Python values."""
    return json.loads(frame.to_json(orient="records", double_precision=15))
