"""Columns that span what the required features do to the target, alone and together."""

from collections import Counter
from collections.abc import Iterator
from itertools import combinations_with_replacement

import numpy as np
import pandas as pd
from scipy.linalg import cholesky, solve_triangular
from scipy.special import eval_legendre, ndtr
from sklearn.preprocessing import SplineTransformer
from sklearn.tree import DecisionTreeRegressor

from fspl_tpot.data.containers import range_scaled, to_dense
from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.derived_columns import fit_date_columns, fit_text_columns
from fspl_tpot.selection.normal_scores import normal_scores, standardise, target_vectors

#: A required number with no more distinct values than this is treated as a category.
_MAX_LEVELS_OF_NUMBER = 5
#: The most knots of a required number's spline.
_MAX_KNOTS = 20
#: Each knot of a spline, and each leaf of the tree, needs this many cases.
_CASES_PER_CURVE = 10

#: The most leaves of the tree that finds steps.
_MAX_LEAVES = 32
#: A leaf has at least this many rows.
_MIN_LEAF_ROWS = 5
#: A split stays if it explains this many times what a random column would, times log(cases).
_SPLIT_COST = 2.0
#: The tree is grown on an evenly spaced sample of at most this many rows.
_TREE_ROWS = 20_000

#: The highest degree of a product, which is the sum of its factors' degrees.
_MAX_DEGREE = 24
#: The most columns of products.
_MAX_PRODUCTS = 300
#: The products of a very long table fill no more cells than this.
_MAX_PRODUCT_CELLS = 30_000_000
#: Each product that is tried needs this many cases.
_CASES_PER_TRIED_PRODUCT = 3
#: One product for so many cases stays in any event, since that costs the tests hardly any power.
_CASES_PER_FREE_PRODUCT = 30
#: More products stay as long as they explain this many times what random columns would.
_PRODUCT_COST = 1.5
#: This ridge penalty lets redundant columns, which have a variance of one, explain nothing.
_REDUNDANCY_PENALTY = 1e-6


class _RequiredFeature:
    """The ways in which one required feature enters the columns."""

    def __init__(self, data: Dataset, position: int) -> None:
        self._values = to_dense(data.features.values[:, [position]])
        is_category = position in data.features.categories
        self._has_levels = is_category or len(np.unique(self._values)) <= _MAX_LEVELS_OF_NUMBER
        self._is_text = position in data.features.texts
        self._date_parts = _date_parts(data, position)
        if self._is_text:
            self.max_degree = 1
            text = data.features.texts[position]
            columns = fit_text_columns(text, self._values[:, 0], data.target)
            #: The feature as a tree takes it.
            self.plain = columns.derive(data.features, position)
        elif self._has_levels:
            self.max_degree = 1
            self.plain = _level_indicators(self._values)
        else:
            self.max_degree = _MAX_DEGREE
            self.plain = normal_scores(data, np.array([position])).values[:, :1]
            is_missing = np.isnan(self._values)
            if is_missing.any():
                self.plain = np.hstack([self.plain, is_missing])

    def alone(self, n_knots: int) -> np.ndarray:
        """Levels; or a spline of the ranks, the normal score, being missing, and the number.

        A text has its encoded columns, and a date has those of its parts too.
        """
        if self._has_levels or self._is_text:
            return self.plain
        # A cubic spline of the ranks follows any smooth effect, and a step closely enough.
        ranks = ndtr(self.plain[:, :1])
        spline = SplineTransformer(n_knots, include_bias=False).fit_transform(ranks)
        return np.hstack([spline, self.plain, range_scaled(self._values), *self._date_parts])

    def factors(self, degree: int) -> np.ndarray:
        """The columns that a product takes from this feature, for one degree."""
        if self._is_text:
            return self.plain
        if self._has_levels:
            # Where every row has a level, the first indicator follows from the others.
            is_complete = self.plain.any(axis=1).all()
            return self.plain[:, 1:] if is_complete else self.plain
        if degree == 1:
            return self.plain
        ranks = ndtr(self.plain[:, :1].astype(float))
        return eval_legendre(degree - 1, 2 * ranks - 1)


def _date_parts(data: Dataset, position: int) -> list[np.ndarray]:
    """The encoded parts of a date, as one block. Any other feature has no block."""
    if position not in data.features.dates:
        return []
    columns = fit_date_columns(data.features.values[:, position], data.target)
    if not columns.parts:
        return []
    return [np.nan_to_num(columns.encode(columns.derive(data.features, position)))]


def confounders(data: Dataset) -> np.ndarray:
    """Columns that span the effects of the required features.

    Each feature has its levels or a curve. Several features also have the leaves of a tree, for
    steps, and their products, for smooth joint effects. The target decides how many of those.
    """
    if not data.required:
        return np.empty((data.shape[0], 0))
    required = np.array(data.required)
    by_content = required[data.features.take_features(required).by_content]
    features = [_RequiredFeature(data, position) for position in by_content]

    # More cases allow more knots, and the required features share what the cases can afford.
    n_cases = _count_cases(data)
    affordable_knots = n_cases / _CASES_PER_CURVE / len(features)
    n_knots = round(np.clip(min(n_cases**0.4, affordable_knots), 2, _MAX_KNOTS))
    basis = np.hstack([feature.alone(n_knots) for feature in features]).astype(float)
    if len(features) == 1 or basis.size == 0:
        return basis

    vectors = target_vectors(data.target)
    basis = np.hstack([basis, _leaves(features, vectors, n_cases)])
    return np.hstack([basis, _useful_products(features, basis, vectors, n_cases)])


def _count_cases(data: Dataset) -> int:
    """The rows, where those of one group that agree in the required features count as one."""
    if data.groups is None:
        return data.shape[0]
    frame = pd.DataFrame(to_dense(data.features.values[:, list(data.required)]))
    return int(np.count_nonzero(~frame.assign(group=data.groups).duplicated()))


def _level_indicators(values: np.ndarray) -> np.ndarray:
    """A column for each value that occurs more than once."""
    _, codes = np.unique(values, return_inverse=True)
    codes = codes.ravel()
    repeated = np.flatnonzero(np.bincount(codes) > 1)
    return codes[:, None] == repeated


def _leaves(features: list[_RequiredFeature], vectors: np.ndarray, n_cases: int) -> np.ndarray:
    """A column for each leaf of a pruned tree that predicts the target."""
    X = np.hstack([feature.plain for feature in features])
    step = 1 + len(X) // _TREE_ROWS
    n_cases = min(n_cases, len(X) // step)
    tree = DecisionTreeRegressor(
        max_leaf_nodes=int(np.clip(n_cases // _CASES_PER_CURVE, 2, _MAX_LEAVES)),
        min_samples_leaf=_MIN_LEAF_ROWS,
        random_state=0,
    )
    # The whole tree shows how much noise there is, which decides how far it is pruned.
    tree.fit(X[::step], vectors[::step])
    errors = vectors - tree.predict(X).reshape(vectors.shape)
    noise = np.mean(np.square(errors))
    tree.set_params(ccp_alpha=_SPLIT_COST * np.log(n_cases) * noise / n_cases)
    tree.fit(X[::step], vectors[::step])
    return _level_indicators(tree.apply(X))


def _useful_products(
    features: list[_RequiredFeature], basis: np.ndarray, vectors: np.ndarray, n_cases: int
) -> np.ndarray:
    """The products from the lowest degree up, as far as they add to what ``basis`` explains."""
    n_rows = len(basis)
    limit = min(n_cases // _CASES_PER_TRIED_PRODUCT, _MAX_PRODUCTS, _MAX_PRODUCT_CELLS // n_rows)
    blocks = [np.empty((n_rows, 0)), *_product_blocks(features, limit)]
    products = np.hstack(blocks)

    gains = _gains_in_turn(np.hstack([basis, products]), vectors)[basis.shape[1] :]
    gains *= n_cases / n_rows
    profits = np.r_[0, np.cumsum(gains - _PRODUCT_COST)]
    # A block stays or goes whole, so that the order of a category's levels changes nothing.
    ends = np.cumsum([block.shape[1] for block in blocks])
    most_profitable = ends[np.argmax(profits[ends])]
    free = ends[ends <= n_cases / _CASES_PER_FREE_PRODUCT].max()
    return products[:, : max(most_profitable, free)]


def _product_blocks(features: list[_RequiredFeature], limit: int) -> Iterator[np.ndarray]:
    """For each choice of degrees, all products of the factors; up to ``limit`` columns in all."""
    for n_tried, degrees in enumerate(_degrees(features)):
        if limit <= 0 or n_tried > _MAX_PRODUCTS:
            return
        factors = [features[place].factors(degree) for place, degree in degrees.items()]
        if np.prod([factor.shape[1] for factor in factors]) > limit:
            continue
        block = factors[0].astype(np.float32)
        for factor in factors[1:]:
            block = (block[:, :, None] * factor[:, None, :]).reshape(len(block), -1)
        limit -= block.shape[1]
        yield block


def _degrees(features: list[_RequiredFeature]) -> Iterator[Counter[int]]:
    """The degrees of two or more features, by their places, from the lowest sum up."""
    highest = min(sum(feature.max_degree for feature in features), _MAX_DEGREE)
    for total in range(2, highest + 1):
        for places in combinations_with_replacement(range(len(features)), total):
            degrees = Counter(places)
            is_possible = all(degrees[place] <= features[place].max_degree for place in degrees)
            if len(degrees) > 1 and is_possible:
                yield degrees


def _gains_in_turn(columns: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """What each column explains beyond those before it, in units of what a random one would."""
    n_rows, n_columns = columns.shape
    columns = standardise(columns).astype(float)
    correlations = columns.T @ columns / n_rows + _REDUNDANCY_PENALTY * np.eye(n_columns)
    # Cholesky's factor makes each column orthogonal to those before it.
    factor = cholesky(correlations, lower=True)
    loadings = solve_triangular(factor, columns.T @ vectors / n_rows, lower=True)
    explained = np.square(loadings).mean(axis=1)
    unexplained = max(1 - explained.sum(), _REDUNDANCY_PENALTY)
    return explained * max(n_rows - n_columns, 1) / unexplained
