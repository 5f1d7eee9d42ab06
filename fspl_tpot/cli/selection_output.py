"""What ``fspl select`` prints."""

import json
from typing import Any

import pandas as pd

from fspl_tpot.cli.console import show_table
from fspl_tpot.cli.screening import Screening
from fspl_tpot.selector.estimator import FSPLSelector

_SHOWN = 20


def show_selection(selector: FSPLSelector, screening: Screening | None = None) -> None:
    """The verdict, a table of the best kept features, and the rest of the explanation."""
    verdict, caution, *rest = selector.explain().splitlines()
    kept = selector.columns_.query("kept").sort_values("rank")
    if screening:
        print(screening.describe())
    print(verdict, caution, sep="\n")
    if len(kept):
        show_table(
            ["feature", "importance", "q-value", "frequency", "substitutes"],
            [
                (
                    str(row.Index),
                    f"{row.importance:.0%}",
                    "" if pd.isna(row.q_value) else f"{row.q_value:.1g}",
                    "" if pd.isna(row.frequency) else f"{row.frequency:.0%}",
                    ", ".join(
                        [*map(str, row.substitutes[:3]), *["..."] * (len(row.substitutes) > 3)]
                    ),
                )
                for row in kept[:_SHOWN].itertuples()
            ],
        )
    if len(kept) > _SHOWN:
        print(f"... and {len(kept) - _SHOWN:,} more, which --json lists.")
    print(*rest, f"Task: {selector.task_} (--task overrides it)", sep="\n")


def selection_summary(selector: FSPLSelector, screening: Screening | None = None) -> dict[str, Any]:
    """The same for ``--json``, with every feature and the curve."""
    columns = selector.columns_

    def records(frame: pd.DataFrame) -> list[dict[str, Any]]:
        return json.loads(frame.to_json(orient="records", double_precision=15))

    summary = {
        "task": selector.task_,
        "pipeline": selector.best_spec_.to_dict(),
        "columns": columns.index[columns["kept"]].tolist(),
        "dropped": columns.index[~columns["kept"]].tolist(),
        "set_aside": selector.set_aside_,
        "explanation": selector.explain(),
        "features": records(columns.sort_values("rank").reset_index(names="feature")),
        "curve": records(selector.curve_),
    }
    if screening:
        summary["dropped"] = screening.features.drop(summary["columns"]).tolist()
        summary["set_aside"] = screening.set_aside
        summary["explanation"] = f"{screening.describe()}\n{summary['explanation']}"
        summary["screening"] = {"rows": screening.n_rows, "q_values": screening.passed.to_dict()}
    return summary
