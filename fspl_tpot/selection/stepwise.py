"""The embedded methods that order the features by what each adds to those before it.

``order_features`` shows the steps. It works on *columns*: a feature has one or more columns of
normal scores, and a clear pair of features has one for its product. The arithmetic is in
``redundancy.py``, ``relevance.py`` and ``stepwise_importances.py``.

``order_for_linear_model`` is the method ``guided`` for a short formula, on the columns of
``own_scale.py``.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from fspl_tpot.data.containers import range_scaled
from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.target import Target
from fspl_tpot.data.weights import unit_weights
from fspl_tpot.selection.closed_form import fit_ridge
from fspl_tpot.selection.evidence import JOINT_ROWS, PASSING_Q, Evidence
from fspl_tpot.selection.forward import forward_paths
from fspl_tpot.selection.marginal_tests import is_very_sparse
from fspl_tpot.selection.normal_scores import normal_scores, standardise, target_columns
from fspl_tpot.selection.own_scale import PENALTIES, ScaledColumns, scaled_columns
from fspl_tpot.selection.redundancy import discount_near_copies, find_originals
from fspl_tpot.selection.relevance import (
    mix_with_fits,
    mix_with_reference,
    moves_with_signal,
    scaled_by_relevance,
    squared_covariances,
)
from fspl_tpot.selection.stepwise_importances import boosting_importances, forward_importances
from fspl_tpot.selection.whitening import confounders, residuals

#: Forward selection runs on this many subsamples of the rows, and each run is called a path.
N_PATHS = 32
#: Beyond this many features, only the filter ranks them.
MAX_SCORED = 6000
#: The same limit for a very sparse table.
_MAX_SCORED_IF_VERY_SPARSE = 1000
#: Only this many columns, the most promising ones, compete in the method itself.
_MAX_COMPETING_COLUMNS = 1000
#: The methods see as many rows as make this many cells.
_MAX_CELLS = 3_000_000
#: They see this many rows, however wide the table is.
_MIN_SAMPLED_ROWS = 1200
#: With more rows than this, a reference model would only repeat the labels.
_MAX_REFERENCE_ROWS = 1200
#: A feature that failed the filter has to gain this many times as much to be picked.
_HANDICAP_FACTOR = 4.0
#: However much a feature costs, this share of its gain counts.
_MIN_COST_FACTOR = 0.02
#: For a formula, a table with few rows has as many candidates as fill this many cells.
_CANDIDATE_CELLS = 4_000_000
#: A table with many rows has as many as fill those, and at least this many.
_MIN_CANDIDATES = 1000
#: For a linear model, the penalty while picking is that of the reference for this many columns.
_PENALISED_COLUMNS = 30
#: That penalty is at least this, which single precision can still resolve.
_MIN_PICKING_PENALTY = 1e-5
#: It is at most this.
_MAX_PICKING_PENALTY = 0.7
#: A feature may have several columns, so there are this many steps for each that is wanted.
_STEPS_PER_FEATURE = 3

#: The order has three tiers. The features that passed the filter come first, ...
_TIER_PASSED = 0
#: ... then those that move with the signal, ...
_TIER_MOVES_WITH_SIGNAL = 1
#: ... and then those that show no relation to the target.
_TIER_UNRELATED = 2


class Stepwise(NamedTuple):
    """A row of ``STEPWISE``. Raise ``version`` when results change, and builds redo them."""

    title: str
    version: int = 2


#: The method behind ``FSPLSelector``.
SELECTORS_ORDER = "guided"
STEPWISE = {
    "forward": Stepwise("forward selection"),
    "boosting": Stepwise("gradient boosting", version=3),
    "guided": Stepwise("forward selection against a reference model"),
}


class FeatureOrder(NamedTuple):
    """The required features, then the others from the best down. Copies are left out."""

    features: np.ndarray
    #: For every feature of the table; they add up to one.
    importances: np.ndarray
    #: The first features of each subsample of the rows, in its own order.
    by_subsample: list[np.ndarray]
    #: How many, from the first on, are required, passed the filter, or move with the signal.
    n_related: int
    #: For every feature, the earlier one that it is a copy of, or itself.
    originals: np.ndarray


class LinearOrder(NamedTuple):
    """The first features for a linear model, without the required ones and without copies."""

    features: np.ndarray
    #: Whether the table predicts better with logarithms of its skewed features.
    has_logarithms: bool


class _Columns(NamedTuple):
    """The columns that the methods choose among."""

    values: np.ndarray
    #: For each column, the two features of its product, or its one feature twice.
    features: np.ndarray


class _Ranking(NamedTuple):
    """What a method makes of the columns, in terms of their features."""

    #: From the best down. A feature is named again for each of its columns.
    features: np.ndarray
    #: The same for the picks of each subsample of the rows.
    by_subsample: list[np.ndarray]
    #: For every feature of the table; they add up to one.
    importances: np.ndarray


def order_features(
    data: Dataset, evidence: Evidence, method: str, costs: np.ndarray, n_paths: int = N_PATHS
) -> FeatureOrder:
    """Order the features of ``evidence``. Of two that tell the same, the cheaper comes first."""
    n_rows, n_features = data.shape
    required = np.array(data.required, dtype=np.intp)
    scored = evidence.order[: n_scored(data)]
    unscored = evidence.order[len(scored) :]
    if len(scored) == 0:
        return _only_required(required, originals=np.arange(n_features))

    sample = data.sample(_sample_size(len(scored)))
    columns, originals = _columns_without_copies(sample, required, scored, costs)
    columns = _with_products(columns, evidence.pairs)
    if columns.values.size == 0:
        return _only_required(required, originals)

    targets = robust_targets(sample.target)
    weights = unit_weights(sample.target)
    if len(required):
        columns, targets = _without_required_effects(sample, columns, targets)

    tiers = _tiers(columns, targets, weights, evidence)
    if method == "guided" and len(targets) <= _MAX_REFERENCE_ROWS:
        targets = mix_with_reference(columns.values, targets, weights)

    preference = _preference_by_filter(columns, evidence, sampled_share=len(targets) / n_rows)
    preference *= _preference_by_cost(columns, costs)
    ranking = _rank(columns, targets, weights, preference, method, n_paths, n_features)
    return _assemble_order(required, ranking, unscored, tiers, originals)


def order_for_linear_model(
    data: Dataset, candidates: np.ndarray, costs: np.ndarray, n_wanted: int
) -> LinearOrder:
    """The first ``n_wanted`` or more of the ``candidates``, of which the likeliest come first.

    There is one path of forward selection and no vote among subsamples, because a vote would split
    up features that work only together, such as two neighbouring wavelengths.
    """
    if len(candidates) == 0:
        return LinearOrder(candidates, has_logarithms=False)
    sample = data.sample(_sample_size(len(candidates)))
    targets = robust_targets(sample.target)
    if data.required:
        targets = residuals(targets, confounders(sample))
    weights = unit_weights(sample.target)

    scaled = scaled_columns(sample, candidates, targets)
    favouring = fit_ridge(scaled_by_relevance(scaled.values, targets, weights), targets, PENALTIES)
    targets = mix_with_fits([scaled.ridge, favouring], targets)

    feature_of_column = candidates[scaled.source]
    columns = _Columns(scaled.values, np.column_stack([feature_of_column, feature_of_column]))
    preference = _preference_by_cost(columns, costs)
    n_steps = _STEPS_PER_FEATURE * n_wanted
    n_competing = max(_MAX_COMPETING_COLUMNS, n_steps)
    if data.required:
        columns, targets = _without_required_effects(sample, columns, targets)
    competing = _promising_originals(columns.values, targets, weights, preference, n_competing)
    if len(competing) == 0:
        return LinearOrder(competing, scaled.has_logarithms)

    X = columns.values[:, competing]
    penalty = _picking_penalty(scaled)
    picks, _ = forward_paths(X, targets, weights[None], n_steps, penalty, preference[competing])
    features = pd.unique(feature_of_column[competing[picks[0]]])
    return LinearOrder(features, scaled.has_logarithms)


def n_candidates_for_formula(data: Dataset) -> int:
    """How many of the features that the tests like best a formula may pick."""
    if n_scored(data) < MAX_SCORED:
        # The table is very sparse, and its candidates are made dense.
        return n_scored(data)
    return max(_CANDIDATE_CELLS // data.shape[0], _MIN_CANDIDATES)


def n_scored(data: Dataset) -> int:
    """How many features get normal scores. Those are dense, so a very sparse table gets fewer."""
    values = data.features.values
    if sparse.issparse(values) and is_very_sparse(values):
        return _MAX_SCORED_IF_VERY_SPARSE
    return MAX_SCORED


def robust_targets(target: Target) -> np.ndarray:
    """Standardised indicators of the classes, or the numbers with wild ones pulled in.

    Each of several targets counts the same, however many columns it has.
    """
    if target.has_several:
        parts = [robust_targets(part) for part in target.parts]
        return np.hstack([part / np.sqrt(part.shape[1]) for part in parts])
    if not target.is_regression:
        return standardise(target_columns(target))
    y = target.values.reshape(len(target), -1)
    low, high = robust_range(y)
    return standardise(range_scaled(y.clip(low, high)))


def robust_range(y: np.ndarray) -> np.ndarray:
    """The central nine tenths of the values, and as much again on either side.

    If those are all equal, it is the whole range.
    """
    low, high = np.quantile(y, [0.05, 0.95], axis=0)
    widened = [2 * low - high, 2 * high - low]
    whole = [y.min(axis=0), y.max(axis=0)]
    return np.where(high > low, widened, whole)


def _only_required(required: np.ndarray, originals: np.ndarray) -> FeatureOrder:
    """The order where there is no other feature to choose."""
    return FeatureOrder(
        features=required,
        importances=np.zeros(len(originals)),
        by_subsample=[required],
        n_related=len(required),
        originals=originals,
    )


def _sample_size(n_features: int) -> int:
    affordable_rows = min(_MAX_CELLS // n_features, JOINT_ROWS)
    return max(affordable_rows, _MIN_SAMPLED_ROWS)


def _columns_without_copies(
    data: Dataset, required: np.ndarray, scored: np.ndarray, costs: np.ndarray
) -> tuple[_Columns, np.ndarray]:
    """The columns of the scored features that are no copies; and every feature's original."""
    # Of several copies the first is the original, so required and cheap features go first.
    cheapest_first = scored[np.argsort(costs[scored], kind="stable")]
    features = np.r_[required, cheapest_first]
    scores = normal_scores(data, features)

    originals = np.arange(data.shape[1])
    first_columns = scores.values[:, : len(features)]
    originals[features] = features[find_originals(first_columns)]

    feature_of_column = features[scores.source]
    is_original = originals[feature_of_column] == feature_of_column
    is_required = scores.source < len(required)
    is_used = is_original & ~is_required
    used = feature_of_column[is_used]
    return _Columns(scores.values[:, is_used], np.column_stack([used, used])), originals


def _with_products(columns: _Columns, pairs: np.ndarray) -> _Columns:
    """Add a column for the product of each pair whose features both have a column."""
    feature_of_column = columns.features[:, 0]
    pairs = pairs[np.isin(pairs, feature_of_column).all(axis=1)]
    if len(pairs) == 0:
        return columns
    first_columns = (feature_of_column == pairs[:, :, None]).argmax(axis=2)
    # The factors are clipped, as they were in the test that found the pair.
    factors = np.clip(columns.values[:, first_columns], -1, 1)
    products = standardise(factors.prod(axis=2))
    return _Columns(np.hstack([columns.values, products]), np.vstack([columns.features, pairs]))


def _without_required_effects(
    data: Dataset, columns: _Columns, targets: np.ndarray
) -> tuple[_Columns, np.ndarray]:
    """What the required features leave of the columns and of the targets."""
    basis = confounders(data)
    values = residuals(columns.values, basis).astype(np.float32)
    return columns._replace(values=values), residuals(targets, basis)


def _tiers(
    columns: _Columns, targets: np.ndarray, weights: np.ndarray, evidence: Evidence
) -> np.ndarray:
    """The tier of every feature of the table."""
    tiers = np.full(len(evidence.q_values), _TIER_UNRELATED)
    is_moving = moves_with_signal(columns.values, targets, weights)
    tiers[columns.features[is_moving]] = _TIER_MOVES_WITH_SIGNAL
    tiers[evidence.q_values <= PASSING_Q] = _TIER_PASSED
    return tiers


def _preference_by_filter(
    columns: _Columns, evidence: Evidence, sampled_share: float
) -> np.ndarray:
    """A factor for each column's gain, which holds back the features that failed the filter.

    The smaller the sample is, the more it holds them back, since the filter saw all rows.
    """
    has_passed = evidence.q_values[columns.features].max(axis=1) <= PASSING_Q
    return np.where(has_passed, 1, sampled_share / _HANDICAP_FACTOR)


def _preference_by_cost(columns: _Columns, costs: np.ndarray) -> np.ndarray:
    """A factor for each column's gain: a column of four times the cost must gain twice as much."""
    # A free feature counts as half as dear as the cheapest other, so that nothing divides by zero.
    positive_costs = costs[costs > 0]
    cheapest = positive_costs.min() if len(positive_costs) else 1.0
    column_costs = np.maximum(costs[columns.features].mean(axis=1), cheapest / 2)
    return np.maximum(np.sqrt(column_costs.min() / column_costs), _MIN_COST_FACTOR)


def _rank(
    columns: _Columns,
    targets: np.ndarray,
    weights: np.ndarray,
    preference: np.ndarray,
    method: str,
    n_paths: int,
    n_features: int,
) -> _Ranking:
    """Let the most promising columns compete in the method. The others follow by their promise."""
    promise = squared_covariances(columns.values, targets, weights) * preference
    by_promise = np.argsort(-promise.astype(np.float32), kind="stable")
    competing = by_promise[:_MAX_COMPETING_COLUMNS]
    others = by_promise[_MAX_COMPETING_COLUMNS:]
    X = columns.values[:, competing]
    features = columns.features[competing]

    if method == "boosting":
        by_column = boosting_importances(X, targets, weights, preference[competing])
        # Boosting sees all rows at once. One path without picks stands for the common order.
        picks = np.empty((1, 0), dtype=np.intp)
    else:
        by_column, picks = forward_importances(X, targets, weights, preference[competing], n_paths)
    places, by_column = discount_near_copies(X, by_column)

    # The two features of a product each get half as much as a feature would for its own column.
    importances = np.zeros(n_features)
    np.add.at(importances, features, by_column[:, None])
    return _Ranking(
        features=np.vstack([features[places], columns.features[others]]).ravel(),
        by_subsample=[features[path].ravel() for path in picks],
        importances=importances / (importances.sum() or 1),
    )


def _promising_originals(
    X: np.ndarray, targets: np.ndarray, weights: np.ndarray, preference: np.ndarray, count: int
) -> np.ndarray:
    """Those of the ``count`` most promising columns that vary, and are no copy of a better one."""
    promise = squared_covariances(X, targets, weights) * preference
    # Rounding lets copies tie, so that the order of the columns decides between them.
    promising = np.argsort(-promise.round(6), kind="stable")[:count]
    is_original = find_originals(X[:, promising]) == np.arange(len(promising))
    return promising[is_original & X[:, promising].any(axis=0)]


def _picking_penalty(scaled: ScaledColumns) -> float:
    """Noisy tables get a large penalty, which favours strong features, and spectra a tiny one."""
    penalty_per_cell = scaled.ridge.penalty / scaled.values.size
    penalty = _PENALISED_COLUMNS * penalty_per_cell
    return float(np.clip(penalty, _MIN_PICKING_PENALTY, _MAX_PICKING_PENALTY))


def _assemble_order(
    required: np.ndarray,
    ranking: _Ranking,
    unscored: np.ndarray,
    tiers: np.ndarray,
    originals: np.ndarray,
) -> FeatureOrder:
    """Put the required features first, and the others by tier and then by their rank."""
    ranked = _by_tier(np.r_[ranking.features, unscored], tiers)
    # A subsample's order starts with its own picks, and goes on as the common order does.
    by_subsample = [
        np.r_[required, _by_tier(np.r_[picks, ranked[:MAX_SCORED]], tiers)]
        for picks in ranking.by_subsample
    ]
    n_ranked_related = int(np.count_nonzero(tiers[ranked] != _TIER_UNRELATED))
    return FeatureOrder(
        features=np.r_[required, ranked],
        importances=ranking.importances,
        by_subsample=by_subsample,
        n_related=len(required) + n_ranked_related,
        originals=originals,
    )


def _by_tier(features: np.ndarray, tiers: np.ndarray) -> np.ndarray:
    """Each feature once, tier by tier. Within a tier, the first mention decides the order."""
    distinct = pd.unique(features)
    return distinct[np.argsort(tiers[distinct], kind="stable")]
