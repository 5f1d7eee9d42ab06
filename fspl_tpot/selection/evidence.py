"""The permutation filter: whether each feature is related to the target, as a q-value.

A feature is tested alone, against what the clearest features leave of the target, and in pairs.
Each test's p-value is valid for a feature that is independent of the target and of the related
features. A Bonferroni correction joins the three, and Benjamini and Hochberg's gives the q-values.
"""

from dataclasses import replace
from itertools import repeat
from typing import NamedTuple

import numpy as np
from scipy.stats import false_discovery_control

from fspl_tpot.data.dataset import Dataset
from fspl_tpot.selection.forward import forward_paths
from fspl_tpot.selection.marginal_tests import marginal_tests, minus_log_p
from fspl_tpot.selection.normal_scores import normal_scores, standardise, target_vectors
from fspl_tpot.selection.whitening import whiten

#: A feature passes the filter at this q-value. It is also the chance of any false alarm among the
#: features and pairs that are called clear.
PASSING_Q = 0.05
#: How a feature's chance of a false alarm is divided: alone, given others, and in a pair.
_ALONE, _CONDITIONAL, _PAIRED = np.log([0.6, 0.3, 0.1])
#: The later tests see a sample of this many rows, and of the best features this many cells.
JOINT_ROWS, _JOINT_CELLS = 20_000, 2_000_000
#: The most clear features to take out of the target, and the most pairs to hand on.
_MAX_CLEAR = 30
#: The multiplications for each row that the search for pairs may take.
_PAIR_WORK = 300_000


class Evidence(NamedTuple):
    """What the tests say of each feature."""

    #: Minus the log of the p-value. It goes below zero, so that weak features have an order too.
    strength: np.ndarray
    #: The false discovery rate among the features that are at least as strong.
    q_values: np.ndarray
    #: The usable features that are not required, the strongest first.
    order: np.ndarray
    #: Pairs of features whose product is clearly related to the target. A square is a pair too.
    pairs: np.ndarray
    #: For several targets, the q-values of each by itself, in one row each.
    by_target: np.ndarray | None = None

    def of_features(self, features: np.ndarray) -> "Evidence":
        """For a table of only the features at these ascending positions."""
        order = self.order[np.isin(self.order, features)]
        pairs = self.pairs[np.isin(self.pairs, features).all(axis=1)]
        return Evidence(
            self.strength[features],
            self.q_values[features],
            np.searchsorted(features, order),
            np.searchsorted(features, pairs),
            None if self.by_target is None else self.by_target[:, features],
        )


def weigh_evidence(data: Dataset, usable: np.ndarray, alone: np.ndarray | None = None) -> Evidence:
    """Test each usable feature alone on all rows, and together with others on a sample.

    If the results of the first test are given, a row for each target, ``data`` need only be that
    sample.
    """
    if data.target.has_several:
        parts = zip(data.target.parts, repeat(None) if alone is None else alone, strict=False)
        each = [weigh_evidence(replace(data, target=part), usable, own) for part, own in parts]
        strength = np.max([one.strength for one in each], axis=0) - np.log(len(each))
        found = _adjusted(strength, each[0].order, np.vstack([one.pairs for one in each]))
        return found._replace(by_target=np.array([one.q_values for one in each]))
    order = data.features.by_content
    order = order[usable[order] & ~np.isin(order, data.required)]
    strength, pairs = np.full(len(usable), _PAIRED), np.empty((0, 2), dtype=np.intp)
    if len(order):
        if alone is None:
            alone = marginal_tests(data.features, whiten(data))
        strength[order] = np.ravel(alone)[order] + _ALONE
        pairs = _test_jointly(data.sample(JOINT_ROWS), _by_strength(order, strength), strength)
    return _adjusted(strength, order, pairs)


def _adjusted(strength: np.ndarray, order: np.ndarray, pairs: np.ndarray) -> Evidence:
    q_values = np.ones(len(strength))
    q_values[order] = false_discovery_control(np.exp(-np.maximum(strength[order], 0)))
    return Evidence(strength, q_values, _by_strength(order, strength), pairs)


def _by_strength(features: np.ndarray, strength: np.ndarray) -> np.ndarray:
    return features[np.argsort(-strength[features].round(4), kind="stable")]


def _test_jointly(data: Dataset, order: np.ndarray, strength: np.ndarray) -> np.ndarray:
    """Raise ``strength`` where the later tests find more, and return the clear pairs."""
    vectors, n_rows = target_vectors(data.target), data.shape[0]
    best = order[: min(_JOINT_CELLS // n_rows, 1000)]
    scores, source = normal_scores(data, best)
    is_clear = (strength[best] > np.log(len(order) / PASSING_Q))[source]
    if is_clear.any():
        clear, steps = scores[:, is_clear], min(_MAX_CLEAR, n_rows // 5)
        (picks,), _ = forward_paths(clear, vectors, np.ones((1, n_rows)), steps, 0.01)
    target = whiten(data, clear[:, picks] if is_clear.any() else None)
    if is_clear.any():
        tested = order[: 2 * _JOINT_CELLS // n_rows]
        given = marginal_tests(data.features.take_features(tested), target) + _CONDITIONAL
        strength[tested] = np.maximum(strength[tested], given)

    numbers = np.flatnonzero(
        [
            i not in data.features.categories or len(data.features.categories[i].levels) == 2
            for i in best
        ]
    )
    numbers = numbers[: int(np.sqrt(_PAIR_WORK / min(vectors.shape[1], 3)))]
    if len(numbers) == 0 or (target.filter is not None and target.filter.nnz > n_rows):
        return np.empty((0, 2), dtype=np.intp)
    paired, partners = _test_pairs(scores[:, numbers], target.vectors[:, :3])
    features = best[numbers]
    strength[features] = np.maximum(strength[features], paired + _PAIRED)
    found = np.argsort(-paired, kind="stable")[:_MAX_CLEAR]
    found = found[paired[found] > np.log(len(numbers) / PASSING_Q)]
    return features[np.unique(np.sort(np.column_stack([found, partners[found]])), axis=0)]


def _test_pairs(scores: np.ndarray, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's best product with any, corrected for their number; and that partner.

    A sum is divided by the root of its own squares if that is larger than what a shuffle gives, so
    that a few rare rows prove nothing.
    """
    columns = standardise(np.clip(scores, -1, 1))
    squares, mean_products = np.square(columns), columns.T @ columns / len(columns)
    plain = squares.T @ squares - len(columns) * mean_products**2
    statistic = np.zeros_like(plain)
    for vector in (vectors - vectors.mean(axis=0)).T[:, :, None]:
        weighted = squares * np.abs(vector)
        variances = np.maximum(weighted.T @ weighted, plain) + 1e-3
        statistic = np.maximum(statistic, np.square((columns * vector).T @ columns) / variances)
    tests = np.log(columns.shape[1] * vectors.shape[1])
    return minus_log_p(statistic.max(axis=1), 1) - tests, statistic.argmax(axis=1)


def joint_p_value(data: Dataset, features: np.ndarray) -> float:
    """One test of many features together, for a signal too thinly spread to show in any one.

    The statistic is the sum of their squared correlations with the target, and it is compared with
    that of 199 shuffles.
    """
    data = data.sample(1000)
    categories, n_rows = data.features.categories, data.shape[0]
    numbers = np.array(
        [i for i in features if i not in categories or len(categories[i].levels) == 2]
    )
    if not len(numbers):
        return 1.0
    numbers = np.random.default_rng(0).permutation(np.sort(numbers))[: 2 * _JOINT_CELLS // n_rows]
    scores = normal_scores(data, numbers).values[:, : len(numbers)]
    vectors = whiten(data).vectors
    rows = np.tile(np.arange(n_rows), (200, 1))
    rows[1:] = np.random.default_rng(0).permuted(rows[1:], axis=1)
    shuffled = vectors[rows.T] / min(vectors.std() + 1e-9, 1)  # As if their variance were one.
    shuffled[:, 0] = vectors
    products = (scores @ scores.T @ shuffled.reshape(n_rows, -1)).reshape(shuffled.shape)
    statistics = (products * shuffled).sum(axis=(0, 2))
    return float(np.mean(statistics >= statistics[0] * (1 - 1e-5)))
