"""A shortlist whose entries make up for each other."""

import numpy as np
import pandas as pd

from fspl_tpot.meta.model import MetaModel

_NEIGHBOURS = 30
#: Scales the scenarios' deviations to those of the meta-model's errors.
_SPREAD = 0.9


def scenarios(
    model: MetaModel, features: pd.Series, predicted: pd.Series, metric: str
) -> tuple[pd.DataFrame, np.ndarray]:
    """How the regrets could turn out, in one row per scenario, and the weight of each.

    Each is halfway between the prediction and what happened on one known table. Nearer tables
    weigh more.
    """
    ranks = model.distances(features, scoring=metric).rank(method="first").to_numpy()
    weights = np.exp(-ranks / _NEIGHBOURS)
    known = model.experience.regrets(metric)[predicted.index]
    return (known + predicted) / 2, weights / weights.sum()


def covariance_of(outcomes: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
    """How the pipelines' regrets vary together, apart from the level that they share."""
    deviations = outcomes.to_numpy() - weights @ outcomes.to_numpy()
    deviations -= deviations[:, :1]
    return _SPREAD**2 * (weights * deviations.T) @ deviations


def complementary(
    predicted: pd.Series, outcomes: pd.DataFrame, weights: np.ndarray, k: int
) -> list[str]:
    """The best by prediction, then whichever most lowers the regret of the list's best entry.

    The next best by prediction would mostly be near-copies of the first, and fail with it.
    """
    regrets, prior = outcomes.to_numpy(), predicted.to_numpy()
    chosen = [int(prior.argmin())]
    while len(chosen) < min(k, len(prior)):
        so_far = regrets[:, chosen].min(axis=1, keepdims=True)
        expected = weights @ np.minimum(so_far, regrets) + 1e-6 * prior
        expected[chosen] = np.inf
        chosen.append(int(expected.argmin()))
    return [*predicted.index[chosen[:1]], *predicted.iloc[chosen[1:]].sort_values().index]
