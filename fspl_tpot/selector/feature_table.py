"""The selector's ``columns_``: what became of each feature, and why."""

import numpy as np
import pandas as pd

from fspl_tpot.selection.cache import SelectionCache
from fspl_tpot.selection.evidence import PASSING_Q, Evidence
from fspl_tpot.selection.stepwise import FeatureOrder
from fspl_tpot.selector.substitutes import find_originals

#: Why a feature is dropped. Each reason continues a sentence that starts with its name.
SET_ASIDE = "looks like an identifier or free text"
CONSTANT = "has the same value in every row"
NO_EVIDENCE = "does no better than shuffled copies of itself"
REDUNDANT = "adds too little to the kept features"
NO_ROOM = "does not fit within max_features"


def describe_features(
    shared: SelectionCache,
    evidence: Evidence,
    found: FeatureOrder,
    kept: np.ndarray,
    wanted: np.ndarray,
    frequency: np.ndarray,
    group_of: np.ndarray,
) -> pd.DataFrame:
    """One row per feature. ``wanted`` is the mask that would be kept without ``max_features``."""
    names, q_values = shared.data.names, evidence.q_values
    order = pd.unique(np.r_[found.features, evidence.order, np.arange(len(kept))])
    order = order[np.argsort(~kept[order], kind="stable")]
    required, has_passed = shared.mask(shared.data.required), q_values <= PASSING_Q
    # No feature is dropped for its evidence while one with less is kept.
    is_weak = ~has_passed & (q_values >= q_values[kept & ~required].max(initial=0))
    outcomes = [
        (required, "always_keep", "is required by always_keep"),
        (kept & has_passed, "kept", "is related to the target, and is among the best"),
        (kept & (np.bincount(group_of)[group_of] > 1), "kept", "is in a group that is kept"),
        (
            kept,
            "kept",
            "is among the best together with the others, though its own evidence is weak",
        ),
        (shared.table.kinds == "set aside", "set aside", SET_ASIDE),
        (~shared.usable, "constant", CONSTANT),
        (wanted, "max_features", NO_ROOM),
        (is_weak, "filter", NO_EVIDENCE + ", given the required features" * bool(required.any())),
        (True, "embedded", REDUNDANT),
    ]
    conditions, stage, reason = (list(part) for part in zip(*outcomes, strict=True))
    outcome = np.select(conditions, list(range(len(outcomes))))
    reasons = np.array(reason, dtype=object)[outcome]

    originals, correlations = find_originals(
        shared.data, order[shared.usable[order]], kept, found.originals
    )
    substitutes: list[list] = [[] for _ in kept]
    for feature in order[~np.isnan(correlations[order]) & ~kept[order]]:
        original, correlation = originals[feature], correlations[feature]
        original = original if kept[original] else originals[original]
        if kept[original]:
            substitutes[original].append(names[feature])
            copy = "is a copy of" if correlation > 0.999 else "is nearly a copy of"
            reasons[feature] = f"{copy} {names[original]!r} (correlation {correlation:.2f})"
    columns = {
        "kept": kept,
        "stage": np.array(stage, dtype=object)[outcome],
        "rank": np.argsort(order) + 1,
        "importance": found.importances / (found.importances.sum() or 1),
        "q_value": np.where(required, np.nan, q_values),
        "frequency": np.where(kept, frequency[found.originals], frequency),
        "substitutes": np.fromiter(substitutes, dtype=object),
        "reason": reasons,
        "duplicates": pd.Series(
            np.where(np.isnan(correlations), None, np.fromiter(names, object)[originals]),
            names,
            object,
        ),
        "correlation": correlations,
    }
    if evidence.by_target is not None:
        targets = np.fromiter((name for name, *_ in shared.target.descriptions), dtype=object)
        related = (targets[each <= PASSING_Q].tolist() for each in evidence.by_target.T)
        columns["targets"] = np.fromiter(related, dtype=object)
    return pd.DataFrame(columns, index=names)
