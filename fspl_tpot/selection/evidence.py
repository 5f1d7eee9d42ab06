"""The filter named "permutation": whether each feature is related to the target, as a q-value.

Despite its name, the filter draws no shuffles. It computes from formulas what shuffling the rows
would give, so it is fast and has no random error. Only ``joint_p_value``, which is no part of the
filter, really shuffles.

A feature takes three tests:

1. alone, on all rows (``marginal_tests.py``);
2. against what the clearest features leave of the target, which finds a weak feature behind a
   strong one;
3. in a product with each other feature (``pair_tests.py``).

Where the rows of a group depend on each other, the group is the unit of all three
(``group_tests.py``).

Each test's p-value is valid for a feature that is independent of the target and of the related
features. A Bonferroni correction joins the three: each p-value is divided by that test's share of
the false alarms, and the smallest counts. Benjamini and Hochberg's method then gives the q-values.

A p-value is handled as its *strength*, which is minus its log. So dividing a p-value by a share is
adding the share's log, and multiplying it by a number of tests is subtracting that number's log.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.stats import false_discovery_control

from fspl_tpot.data.dataset import Dataset
from fspl_tpot.selection.forward import forward_paths
from fspl_tpot.selection.group_tests import needs_group_tests, with_flipped_groups
from fspl_tpot.selection.marginal_tests import marginal_tests
from fspl_tpot.selection.normal_scores import NormalScores, normal_scores, target_vectors
from fspl_tpot.selection.pair_tests import MAX_PAIR_VECTORS, best_partners
from fspl_tpot.selection.whitening import WhiteTarget, whiten

#: A feature passes the filter at this q-value. It is also the chance of any false alarm among the
#: features and pairs that are called clear.
PASSING_Q = 0.05
#: The log of the share of a feature's false alarms that its test alone may raise.
_LOG_SHARE_ALONE = np.log(0.6)
#: The same for its test given the clear features.
_LOG_SHARE_CONDITIONAL = np.log(0.3)
#: The same for its test in pairs.
_LOG_SHARE_PAIRED = np.log(0.1)
#: The strength of a feature that takes no test. It is below that of any tested one.
_UNTESTED_STRENGTH = np.log(0.1)

#: The second and third tests see a sample of this many rows.
JOINT_ROWS = 20_000
#: Clear features and pairs are sought among as many of the best features as fill this many cells.
_MAX_SCORED_CELLS = 2_000_000
#: However few the rows are, they are sought among no more features than this.
_MAX_SCORED_FEATURES = 1000
#: The second test and ``joint_p_value`` take as many features as fill this many cells.
_MAX_TESTED_CELLS = 4_000_000

#: The most columns of clear features to take out of the target.
_MAX_CLEAR_COLUMNS = 30
#: Each column that is taken out needs this many rows.
_ROWS_PER_CLEAR_COLUMN = 5
#: The ridge penalty while those columns are picked.
_CLEAR_PENALTY = 0.01

#: The most pairs to hand on.
_MAX_PAIRS = 30
#: The multiplications for each row that the search for pairs may take.
_PAIR_PRODUCTS_PER_ROW = 300_000

#: ``joint_p_value`` sees a sample of this many rows.
_SHUFFLED_ROWS = 1000
#: It compares the target with this many shuffles.
_N_SHUFFLES = 199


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
            strength=self.strength[features],
            q_values=self.q_values[features],
            order=np.searchsorted(features, order),
            pairs=np.searchsorted(features, pairs),
            by_target=None if self.by_target is None else self.by_target[:, features],
        )


def weigh_evidence(data: Dataset, usable: np.ndarray, alone: np.ndarray | None = None) -> Evidence:
    """Test each usable feature alone on all rows, and together with others on a sample.

    If the results of the first test are given as ``alone``, a row for each target, ``data`` need
    only be that sample.
    """
    if data.target.has_several:
        return _weigh_for_several_targets(data, usable, alone)

    # Ties are broken by the features' content, so that the order of the columns changes nothing.
    features = data.features.by_content
    features = features[usable[features] & ~np.isin(features, data.required)]
    strength = np.full(len(usable), _UNTESTED_STRENGTH)
    if len(features) == 0:
        return _with_q_values(strength, features, _no_pairs())

    if alone is None:
        alone = marginal_tests(data.features, whiten(data))
    strength[features] = np.ravel(alone)[features] + _LOG_SHARE_ALONE

    order = _strongest_first(features, strength)
    strength, pairs = _test_with_others(data.sample(JOINT_ROWS), order, strength)
    return _with_q_values(strength, features, pairs)


def _weigh_for_several_targets(
    data: Dataset, usable: np.ndarray, alone: np.ndarray | None
) -> Evidence:
    """Test against each target. A feature's best p-value is multiplied by their number."""
    by_target = []
    for index, target in enumerate(data.target.parts):
        alone_for_target = None if alone is None else alone[index]
        by_target.append(weigh_evidence(replace(data, target=target), usable, alone_for_target))

    best_strength = np.max([evidence.strength for evidence in by_target], axis=0)
    strength = best_strength - np.log(len(by_target))
    pairs = np.vstack([evidence.pairs for evidence in by_target])
    joined = _with_q_values(strength, by_target[0].order, pairs)
    return joined._replace(by_target=np.array([evidence.q_values for evidence in by_target]))


def _with_q_values(strength: np.ndarray, tested: np.ndarray, pairs: np.ndarray) -> Evidence:
    """Correct for the number of tested features. The others get a q-value of one."""
    p_values = np.exp(-np.maximum(strength[tested], 0))
    q_values = np.ones(len(strength))
    q_values[tested] = false_discovery_control(p_values)
    return Evidence(strength, q_values, _strongest_first(tested, strength), pairs)


def _strongest_first(features: np.ndarray, strength: np.ndarray) -> np.ndarray:
    # Rounding lets equal features tie, whatever the errors of floating point.
    rounded = strength[features].round(4)
    return features[np.argsort(-rounded, kind="stable")]


def _no_pairs() -> np.ndarray:
    return np.empty((0, 2), dtype=np.intp)


def _clear_strength(n_tests: int) -> float:
    """The strength that chance gives to any of so many tests only once in twenty tables."""
    return np.log(n_tests / PASSING_Q)


def _test_with_others(
    data: Dataset, order: np.ndarray, strength: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The strengths, raised where the second or third test finds more; and the clear pairs.

    ``order`` has the tested features, from the strongest down.
    """
    strength = strength.copy()
    n_rows = data.shape[0]
    vectors = target_vectors(data.target)
    best = order[: min(_MAX_SCORED_CELLS // n_rows, _MAX_SCORED_FEATURES)]
    scores = normal_scores(data, best)

    is_clear = strength[best] > _clear_strength(len(order))
    if is_clear.any():
        target = whiten(data, known=_pick_clear_columns(scores, is_clear, vectors))
        retested = order[: _MAX_TESTED_CELLS // n_rows]
        conditional = marginal_tests(data.features.take_features(retested), target)
        strength[retested] = np.maximum(strength[retested], conditional + _LOG_SHARE_CONDITIONAL)
    else:
        target = whiten(data)

    places = _places_to_pair(data, best, target)
    if len(places) == 0:
        return strength, _no_pairs()
    features = best[places]
    paired, partners = best_partners(scores.values[:, places], target)
    strength[features] = np.maximum(strength[features], paired + _LOG_SHARE_PAIRED)
    return strength, features[_clear_pairs(paired, partners)]


def _pick_clear_columns(
    scores: NormalScores, is_clear: np.ndarray, vectors: np.ndarray
) -> np.ndarray:
    """The columns of the clear features that forward selection picks to explain the target."""
    columns = scores.values[:, is_clear[scores.source]]
    n_rows = len(columns)
    steps = min(_MAX_CLEAR_COLUMNS, n_rows // _ROWS_PER_CLEAR_COLUMN)
    one_path = np.ones((1, n_rows))
    picks, _ = forward_paths(columns, vectors, one_path, steps, _CLEAR_PENALTY)
    return columns[:, picks[0]]


def _places_to_pair(data: Dataset, best: np.ndarray, target: WhiteTarget) -> np.ndarray:
    """The places in ``best`` of the features whose products are tested."""
    if target.depends_on_past:
        # The products would have to go through the target's filter in time, and they do not.
        return np.empty(0, dtype=np.intp)
    n_vectors = min(target.vectors.shape[1], MAX_PAIR_VECTORS)
    max_features = int(np.sqrt(_PAIR_PRODUCTS_PER_ROW / n_vectors))
    return np.flatnonzero(_is_number_or_binary(data, best))[:max_features]


def _is_number_or_binary(data: Dataset, features: np.ndarray) -> np.ndarray:
    """Which features have normal scores that owe nothing to the target.

    A text, and a category of more levels, is scored by the target, so no test may use those scores.
    """
    categories = data.features.categories
    answers = [i not in categories or len(categories[i].levels) == 2 for i in features]
    return np.array(answers, dtype=bool) & ~np.isin(features, list(data.features.texts))


def _clear_pairs(strength: np.ndarray, partners: np.ndarray) -> np.ndarray:
    """The strongest clear pairs, one a row. Two columns that chose each other make one pair."""
    strongest = np.argsort(-strength, kind="stable")[:_MAX_PAIRS]
    clear = strongest[strength[strongest] > _clear_strength(len(strength))]
    pairs = np.column_stack([clear, partners[clear]])
    return np.unique(np.sort(pairs, axis=1), axis=0)


def joint_p_value(data: Dataset, features: np.ndarray) -> float:
    """One test of many features together, for a signal too thinly spread to show in any one.

    The statistic is the sum of their squared correlations with the target, and it is compared with
    that of 199 shuffles. Unlike the filter, this test does draw them. Where the group is the unit,
    random signs for whole groups take their place.
    """
    data = data.sample(_SHUFFLED_ROWS)
    n_rows = data.shape[0]
    features = np.asarray(features)
    features = features[_is_number_or_binary(data, features)]
    if len(features) == 0:
        return 1.0

    # Of too many features, a random sample is tested: the best ones would beat any shuffle.
    features = np.random.default_rng(0).permutation(np.sort(features))
    features = features[: _MAX_TESTED_CELLS // n_rows]
    scores = normal_scores(data, features).values[:, : len(features)]
    target = whiten(data)
    if target.groups is not None and needs_group_tests(target):
        targets = with_flipped_groups(target.vectors, target.groups, _N_SHUFFLES)
    else:
        targets = _with_shuffles(target.vectors)

    # For a target y, the sum of the squared products with the columns of S is y' (S S') y.
    kernel = scores @ scores.T
    products = (kernel @ targets.reshape(n_rows, -1)).reshape(targets.shape)
    statistics = (products * targets).sum(axis=(0, 2))
    # A shuffle that ties with the real target, but for rounding, counts against it.
    threshold = statistics[0] * (1 - 1e-5)
    return float(np.mean(statistics >= threshold))


def _with_shuffles(vectors: np.ndarray) -> np.ndarray:
    """The target and then its shuffles, in an array of rows by versions by vectors."""
    rows = np.tile(np.arange(len(vectors)), (1 + _N_SHUFFLES, 1))
    rows[1:] = np.random.default_rng(0).permuted(rows[1:], axis=1)
    # Whitening promises only a variance of at most one, so the shuffles are scaled up to that.
    deviation = min(vectors.std() + 1e-9, 1)
    versions = vectors[rows.T] / deviation
    versions[:, 0] = vectors
    return versions
