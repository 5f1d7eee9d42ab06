"""The selector's ``columns_``: what became of each feature, and why."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fspl_tpot.selection.cache import SelectionCache
from fspl_tpot.selection.evidence import PASSING_Q
from fspl_tpot.selection.stepwise import FeatureOrder
from fspl_tpot.selector.curve import Choice
from fspl_tpot.selector.substitutes import find_originals

# Each reason continues a sentence that starts with the feature's name.
_REQUIRED = "is required by always_keep"
_RELATED = "is related to the target, and is among the best"
_IN_KEPT_GROUP = "is in a group that is kept"
_WEAK_BUT_KEPT = "has no clear evidence of its own, but the rows cannot show that it is useless"
_BROUGHT_IN = "failed the tests, but is among the features relied on by {}"
_SET_ASIDE = "looks like an identifier"
_CONSTANT = "has the same value in every row"
_NO_ROOM = "does not fit within max_features"
_NO_EVIDENCE = "does no better than shuffled copies of itself"
_WITHIN_TOLERANCE = "can go at a loss that is within the tolerance"
_REDUNDANT = "adds too little to the kept features"

#: Above this correlation a feature is called a copy, and not nearly a copy.
_COPY_CORRELATION = 0.999


class _Outcome(NamedTuple):
    applies_to: np.ndarray
    stage: str
    reason: str


def describe_features(
    cache: SelectionCache, found: FeatureOrder, choice: Choice, group_of: np.ndarray
) -> pd.DataFrame:
    """One row per feature, in the order of the table."""
    names = cache.data.names
    evidence = cache.evidence
    kept = cache.mask(choice.kept)
    required = cache.mask(cache.data.required)
    order = pd.unique(np.r_[found.features, evidence.order, np.arange(len(names))])
    order = order[np.argsort(~kept[order], kind="stable")]
    stages, reasons = _stages_and_reasons(cache, kept, cache.mask(choice.wanted), group_of)
    reasons[list(choice.spared_by_tolerance)] = _WITHIN_TOLERANCE
    for feature, reference in choice.brought_in.items():
        if kept[feature] and evidence.q_values[feature] > PASSING_Q:
            stages[feature] = "reference"
            reasons[feature] = _BROUGHT_IN.format(reference)

    usable_order = order[cache.usable[order]]
    originals, correlations = find_originals(cache.data, usable_order, kept, found.originals)
    is_copy = ~np.isnan(correlations)
    substitutes: list[list[Any]] = [[] for _ in names]
    for feature in order[is_copy[order] & ~kept[order]]:
        original = originals[feature]
        if not kept[original]:
            original = originals[original]  # It may be an exact copy of a near copy.
        if kept[original]:
            substitutes[original].append(names[feature])
            if stages[feature] != "max_features":
                reasons[feature] = _copy_reason(names[original], correlations[feature])
    duplicates = np.where(is_copy, np.fromiter(names, dtype=object)[originals], None)

    frequency = _frequency(choice.resampled, len(names))
    columns = {
        "kept": kept,
        "stage": stages,
        "rank": np.argsort(order) + 1,
        "importance": found.importances / (found.importances.sum() or 1),
        "q_value": np.where(required, np.nan, evidence.q_values),
        # Resamples leave out exact copies, so a kept copy gets the frequency of its original.
        "frequency": np.where(kept, frequency[found.originals], frequency),
        "substitutes": np.fromiter(substitutes, dtype=object),
        "reason": reasons,
        "duplicates": pd.Series(duplicates, index=names, dtype=object),
        "correlation": correlations,
    }
    if evidence.by_target is not None:
        columns["targets"] = _related_targets(cache.target.part_names, evidence.by_target)
    return pd.DataFrame(columns, index=names)


def _stages_and_reasons(
    cache: SelectionCache, kept: np.ndarray, wanted: np.ndarray, group_of: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each feature, the stage that decided on it and the reason, as two arrays of text."""
    q_values = cache.evidence.q_values
    required = cache.mask(cache.data.required)
    has_passed = q_values <= PASSING_Q
    is_grouped = np.bincount(group_of)[group_of] > 1
    # No feature is dropped for its evidence while one with less is kept.
    worst_kept_q_value = q_values[kept & ~required].max(initial=0)
    is_weak = ~has_passed & (q_values >= worst_kept_q_value)
    no_evidence = _NO_EVIDENCE
    if required.any():
        no_evidence += ", given the required features"

    # The first outcome that applies to a feature counts.
    outcomes = [
        _Outcome(required, "always_keep", _REQUIRED),
        _Outcome(kept & has_passed, "kept", _RELATED),
        _Outcome(kept & is_grouped, "kept", _IN_KEPT_GROUP),
        _Outcome(kept, "kept", _WEAK_BUT_KEPT),
        _Outcome(cache.table.kinds == "set aside", "set aside", _SET_ASIDE),
        _Outcome(~cache.usable, "constant", _CONSTANT),
        _Outcome(wanted, "max_features", _NO_ROOM),
        _Outcome(is_weak, "filter", no_evidence),
        _Outcome(~kept, "embedded", _REDUNDANT),
    ]
    first = np.argmax([outcome.applies_to for outcome in outcomes], axis=0)
    stages = np.array([outcome.stage for outcome in outcomes], dtype=object)
    reasons = np.array([outcome.reason for outcome in outcomes], dtype=object)
    return stages[first], reasons[first]


def _copy_reason(original: Any, correlation: float) -> str:
    likeness = "is a copy of" if correlation > _COPY_CORRELATION else "is nearly a copy of"
    return f"{likeness} {original!r} (correlation {correlation:.2f})"


def _frequency(resampled: list[np.ndarray], n_features: int) -> np.ndarray:
    """The share of the resamples that kept each feature. It is NaN if there were none."""
    if not resampled:
        return np.full(n_features, np.nan)
    counts = np.bincount(np.concatenate(resampled).astype(np.intp), minlength=n_features)
    return counts / len(resampled)


def _related_targets(target_names: list[Any], q_values_by_target: np.ndarray) -> np.ndarray:
    """For each feature, a list of the targets that it is related to."""
    targets = np.fromiter(target_names, dtype=object)
    related = (targets[q_values <= PASSING_Q].tolist() for q_values in q_values_by_target.T)
    return np.fromiter(related, dtype=object)
