"""The selector's ``columns_``: what became of each feature, and why."""

import numpy as np
import pandas as pd

from fspl_tpot.selection.evidence import PASSING_Q
from fspl_tpot.selection.spec import PipelineSpec
from fspl_tpot.selection.two_stages import PERMUTATION, Selection, SharedSelections
from fspl_tpot.selector.constraints import Constraints, merits
from fspl_tpot.selector.substitutes import find_substitutes

#: Why a feature is dropped. Each reason continues a sentence that starts with its name.
SET_ASIDE = "looks like an identifier or free text"
CONSTANT = "has the same value in every row"
NO_EVIDENCE = "does no better than shuffled copies of itself"
LOW_SCORE = "scores too low in the filter"
REDUNDANT = "adds too little to the kept features"
NO_ROOM = "does not fit within max_features"


def describe_features(
    stages: SharedSelections,
    spec: PipelineSpec,
    constraints: Constraints,
    selection: Selection,
    kept: np.ndarray,
    frequency: np.ndarray,
) -> pd.DataFrame:
    """One row per feature."""
    names, evidence = stages.data.names, stages.evidence
    is_significant = evidence.q_values <= PASSING_Q
    is_limited = (
        spec.is_stepwise and kept.sum() >= constraints.most and constraints.most < len(kept)
    )
    outcomes = [
        (constraints.required, "always_keep", "is required by always_keep"),
        (kept & ~selection.kept, "kept", "is in a group with a selected feature"),
        (kept & is_significant, "kept", "beats shuffled copies of itself, and is among the best"),
        (kept, "kept", "is among the best, though its own evidence is weak"),
        (stages.table.kinds == "set aside", "set aside", SET_ASIDE),
        (~stages.usable, "constant", CONSTANT),
        (~selection.passed, "filter", NO_EVIDENCE if spec.filter == PERMUTATION else LOW_SCORE),
        (~selection.kept & (not is_limited), "embedded", REDUNDANT),
        (True, "max_features", NO_ROOM),
    ]
    conditions, stage, reason = (list(part) for part in zip(*outcomes, strict=True))
    outcome = np.select(conditions, list(range(len(outcomes))))
    reasons = np.array(reason, dtype=object)[outcome]

    substitutes: list[list] = [[] for _ in kept]
    for feature, original, correlation in find_substitutes(stages, kept).itertuples():
        substitutes[original].append(names[feature])
        copy = "is a copy of" if correlation > 0.999 else "is nearly a copy of"
        reasons[feature] = f"{copy} {names[original]!r} (correlation {correlation:.2f})"

    scores = merits(stages, spec, selection)
    order = np.lexsort([-evidence.strength, -scores, ~stages.usable, ~kept])
    importance = selection.importances if spec.is_stepwise else np.maximum(scores, 0)
    return pd.DataFrame(
        {
            "kept": kept,
            "stage": np.array(stage, dtype=object)[outcome],
            "rank": np.argsort(order) + 1,
            "importance": importance / (importance.sum() or 1),
            "q_value": evidence.q_values,
            "frequency": frequency,
            "substitutes": np.fromiter(substitutes, dtype=object),
            "reason": reasons,
        },
        index=names,
    )
