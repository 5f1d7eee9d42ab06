"""The evidence for each feature: all tests combined, as p-values and q-values."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import false_discovery_control

from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.splits import sample_rows
from fspl_tpot.selection.normal_scores import normal_scores, target_vectors
from fspl_tpot.selection.relevance.joint import joint_tests
from fspl_tpot.selection.relevance.marginal import MarginalTests, marginal_tests
from fspl_tpot.selection.relevance.shuffling import dependent_shuffles

#: A feature passes the filter at this q-value.
PASSING_Q = 0.05
#: How a feature's chance of a false alarm is divided: alone, given others, and in a pair.
_ALONE, _CONDITIONAL, _PAIRED = np.log([0.6, 0.3, 0.1])
#: The joint tests see this many cells: all features on the most rows, or the best on the fewest.
_JOINT_CELLS, _JOINT_ROWS = 2_000_000, (3000, 20_000)


class Evidence(NamedTuple):
    """What the tests say of each feature."""

    #: Minus the log of the p-value. It goes below zero, so that weak features have an order too.
    strength: np.ndarray
    #: The estimated false discovery rate among the features that are at least as strong.
    q_values: np.ndarray
    #: The estimated share of the usable features that are unrelated to the target.
    noise_share: float
    #: How far the features that fail to pass beat chance together, in standard deviations.
    leftover: float
    #: Pairs of features whose product is clearly related to the target.
    pairs: np.ndarray
    #: The usable features, the strongest first.
    order: np.ndarray


def joint_rows(n_features: int) -> int:
    """The rows of the sample on which features are tested together."""
    return int(np.clip(_JOINT_CELLS // n_features, *_JOINT_ROWS))


def weigh_evidence(
    data: Dataset, usable: np.ndarray, seed: int, marginal: MarginalTests | None = None
) -> Evidence:
    """Test each usable feature alone on all rows, and together with others on a sample.

    If the ``marginal`` tests are given, ``data`` need only be that sample.
    """
    shuffles = dependent_shuffles(data.groups, data.times, seed)
    alone, single = marginal or marginal_tests(data.features, target_vectors(data.target), shuffles)
    n_rows = joint_rows(usable.sum())
    if n_rows < data.shape[0]:
        data = data.take(sample_rows(data.target, n_rows, seed))
        shuffles = dependent_shuffles(data.groups, data.times, seed)
    order = np.flatnonzero(usable)
    if isinstance(data.original, pd.DataFrame):  # Copies tie, and their position must not decide.
        order = order[np.argsort(list(map(str, data.names[order])), kind="stable")]
    order = order[np.argsort(-alone[order].astype(np.float32), kind="stable")]
    best = order[: _JOINT_CELLS // data.shape[0]]
    conditional, paired, pairs = joint_tests(
        normal_scores(data, best), target_vectors(data.target), shuffles, usable.sum()
    )
    strength = np.where(usable, alone + _ALONE, _PAIRED)
    strength[best] = np.max([strength[best], conditional + _CONDITIONAL, paired + _PAIRED], axis=0)
    noise_share = estimate_noise_share(single[usable])
    order = order[np.argsort(-strength[order].astype(np.float32), kind="stable")]
    q_values = q_values_of(strength, usable, noise_share)
    failed = single[usable & (q_values > PASSING_Q)]
    leftover = (failed.sum() - len(failed)) / np.sqrt(max(len(failed), 1))  # Fisher's method.
    return Evidence(strength, q_values, noise_share, leftover, best[pairs], order)


def estimate_noise_share(minus_log_p: np.ndarray) -> float:
    """Storey's estimate: half of the noise has a p-value above a half, and little else does."""
    return min((np.count_nonzero(minus_log_p < np.log(2)) + 1) * 2 / len(minus_log_p), 1.0)


def q_values_of(strength: np.ndarray, usable: np.ndarray, noise_share: float) -> np.ndarray:
    """Benjamini and Hochberg's adjusted p-values, times the share of noise."""
    q_values, p_values = np.ones(len(strength)), np.exp(-np.maximum(strength[usable], 0))
    q_values[usable] = noise_share * false_discovery_control(p_values)
    return q_values
