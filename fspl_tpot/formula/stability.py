"""How sure the choice of features is: how often other rows make it, and what could stand in."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fspl_tpot.data.dataset import Dataset
from fspl_tpot.formula.fitting import Fitted
from fspl_tpot.selector.substitutes import find_originals

#: A feature lists at most this many substitutes.
_MAX_SUBSTITUTES = 10


def describe_choice(
    data: Dataset, fitted: Fitted, chosen_by_fold: Sequence[Sequence[int]]
) -> pd.DataFrame:
    """One row for each feature of the formula. Without folds, the frequencies are unknown."""
    positions = [feature.position for feature in fitted.formula.features]
    substitutes = _substitutes(data, positions, fitted.evidence.order)
    names = data.names.to_flat_index()
    table = {
        "frequency": [_share_with_any([position], chosen_by_fold) for position in positions],
        "substitutes": [tuple(names[found[:_MAX_SUBSTITUTES]]) for found in substitutes],
        "frequency_with_substitutes": [
            _share_with_any([position, *found], chosen_by_fold)
            for position, found in zip(positions, substitutes, strict=True)
        ],
    }
    return pd.DataFrame(table, index=names[positions].rename("feature"))


def _substitutes(data: Dataset, positions: list[int], by_evidence: np.ndarray) -> list[np.ndarray]:
    """For each chosen feature, its near copies among the others, from the most alike down."""
    n_features = data.shape[1]
    is_chosen = np.isin(np.arange(n_features), positions)
    ranked = pd.unique(np.r_[positions, by_evidence].astype(np.intp))
    originals, correlations = find_originals(data, ranked, is_chosen, np.arange(n_features))
    substitutes = []
    for position in positions:
        found = np.flatnonzero((originals == position) & ~is_chosen)
        substitutes.append(found[np.argsort(-correlations[found], kind="stable")])
    return substitutes


def _share_with_any(wanted: Sequence[int], chosen_by_fold: Sequence[Sequence[int]]) -> float:
    if not chosen_by_fold:
        return np.nan
    return float(np.mean([not set(wanted).isdisjoint(chosen) for chosen in chosen_by_fold]))
