"""One order of all features, from which a stepwise method keeps the first few."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.splits import sample_rows
from fspl_tpot.selection.normal_scores import normal_scores, target_vectors
from fspl_tpot.selection.relevance.marginal import minus_log_p
from fspl_tpot.selection.stepwise import STEPWISE, Survivors

#: The embedded method sees this many of the features that passed, and of those that did not.
_MAX_PASSED, _MAX_OTHERS = 1500, 200
_MAX_CELLS, _MIN_ROWS = 4_000_000, 3000
#: From the first correlation with an earlier feature, importance fades. The second marks a copy.
_SIMILAR, _COPY = 0.95, 0.9995
_MAX_SPREAD = 300


class Ordering:
    """The features that passed a filter, by importance; then the others; and last, the copies.

    ``ranked`` holds the usable features, the best by the filter first. ``n_passed`` of them passed.
    """

    def __init__(
        self,
        data: Dataset,
        ranked: np.ndarray,
        n_passed: int,
        pairs: np.ndarray,
        costs: np.ndarray,
        seed: int,
    ) -> None:
        self.data, self.ranked, self.n_passed = data, ranked, n_passed
        self.pairs, self.costs, self.seed = pairs, costs, seed
        self._pools: dict[int, Survivors] = {}
        self._orders: dict[tuple[str, int], tuple[np.ndarray, np.ndarray]] = {}
        self._first_pool = min(n_passed, _MAX_PASSED)

    def first(self, method: str, count: int) -> np.ndarray:
        """The first ``count`` features, or all but the copies if those are fewer."""
        found = np.empty(0, dtype=np.intp)
        for part in self._parts(method):
            if len(found := np.r_[found, part]) >= count:
                break
        return found[:count]

    def scores(self, method: str) -> np.ndarray:
        """The whole order as a score per feature. Copies and unusable features get zero."""
        order, scores = self.first(method, len(self.ranked)), np.zeros(self.data.shape[1])
        scores[order] = np.arange(len(order), 0, -1)
        return scores

    def passed(self, method: str) -> np.ndarray:
        """The features that passed the filter and are no copies, in order."""
        return next(self._parts(method))

    def importances(self, method: str) -> np.ndarray:
        """Each feature's share of the importance. If any passed the filter, only those have one."""
        size = self._first_pool or self._second_pool
        columns, values = self._order(method, size)
        importances = np.zeros(self.data.shape[1])
        importances[self.ranked[columns]] = values / (values.sum() or 1)
        return importances

    def linear_gains(self, method: str, count: int) -> np.ndarray:
        """What each of the first features adds to the R² of a linear fit on those before it."""
        size = self._first_pool or self._second_pool
        survivors = self.survivors(size)
        X, vectors = survivors.scores, target_vectors(survivors.target)
        X = X[:, self._order(method, size)[0][: max(min(count, len(X) // 3), 1)]]
        # One Cholesky factor holds all the nested fits.
        factor = np.linalg.cholesky((X.T @ X).astype(float) / len(X) + 1e-3 * np.eye(X.shape[1]))
        return np.square(np.linalg.solve(factor, X.T @ vectors / len(X))).mean(axis=1)

    def n_needed(self, method: str) -> int:
        """How many features it takes to have each one that surely adds much to a linear fit.

        This sees weak features in a long table, which cross-validation on a sample would miss.
        """
        if not self.n_passed:
            return 0
        gains = self.linear_gains(method, 50)
        n_rows, width = self.survivors(self._first_pool).targets.shape
        left = np.maximum(1 - np.cumsum(gains), 1e-3)
        statistic = (n_rows - 2 - np.arange(len(gains))) * width * np.log1p(gains / left)
        is_sure = minus_log_p(statistic, width) > np.log(len(self.ranked) / 0.05)
        return int(np.flatnonzero(is_sure & (gains > 0.02 * gains.sum())).max(initial=-1)) + 1

    def survivors(self, size: int) -> Survivors:
        """The best ``size`` features by the filter, on as many rows as is affordable."""
        if size not in self._pools:
            features, data = self.ranked[:size], self.data
            if (n_rows := max(_MAX_CELLS // size, _MIN_ROWS)) < data.shape[0]:
                data = data.take(sample_rows(data.target, n_rows, self.seed))
            column_of = np.full(data.shape[1], -1)
            column_of[features] = np.arange(size)
            pairs = column_of[self.pairs][(column_of[self.pairs] >= 0).all(axis=1)]
            costs = np.sqrt(np.maximum(self.costs[features], unit_cost(self.costs) / 2))
            scores = normal_scores(data, features)
            self._pools[size] = Survivors(
                scores, data.target, np.maximum(costs.min() / costs, 0.02), pairs, self.seed
            )
        return self._pools[size]

    @cached_property
    def _second_pool(self) -> int:
        if self.n_passed > _MAX_PASSED:
            return self._first_pool
        return min(self.n_passed + _MAX_OTHERS, len(self.ranked))

    def _parts(self, method: str) -> Iterator[np.ndarray]:
        """The order in pieces, so that the later ones are computed only if they are asked for."""
        columns = self._order(method, self._first_pool)[0] if self.n_passed else np.empty(0, int)
        yield np.r_[self.ranked[columns], self.ranked[self._first_pool : self.n_passed]]
        if self._second_pool > self.n_passed:
            columns = self._order(method, self._second_pool)[0]
            yield self.ranked[columns[columns >= self.n_passed]]
        yield self.ranked[max(self._second_pool, self.n_passed) :]

    def _order(self, method: str, size: int) -> tuple[np.ndarray, np.ndarray]:
        if (method, size) not in self._orders:
            survivors = self.survivors(size)
            self._orders[method, size] = spread(survivors, STEPWISE[method].importances(survivors))
        return self._orders[method, size]


def unit_cost(costs: np.ndarray) -> float:
    """The lowest cost above zero, or one if all features are free."""
    return float(costs[costs > 0].min(initial=costs.max() or 1))


def spread(survivors: Survivors, importances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The columns by importance, without copies, and each one's importance.

    Subsamples and trees divide their credit among near-copies. So a column's importance fades as
    its correlation with an earlier one nears one, and a copy hands its credit to its original.
    """
    X = survivors.scores
    lengths = np.maximum(np.linalg.norm(X, axis=0), 1e-6)
    similarity = np.abs(X.T @ X) / np.outer(lengths, lengths)
    np.fill_diagonal(similarity, 1)
    by_cost = np.argsort(-survivors.preference, kind="stable")
    originals = by_cost[(similarity[by_cost] >= _COPY).argmax(axis=0)]
    importances = np.bincount(originals, importances, len(originals))
    columns = np.unique(originals)
    values = importances[columns] + 1e-9 * (importances.max() or 1) / (1 + columns)
    fading = np.minimum((1 - similarity[np.ix_(columns, columns)]) / (1 - _SIMILAR), 1)
    share, order = np.ones(len(columns)), []
    for _ in range(min(len(columns), _MAX_SPREAD)):
        order.append(best := (values * share).argmax())
        values[best] *= share[best]
        share = np.minimum(share, np.maximum(fading[best], 1e-3))
        share[best] = -1
    left = np.flatnonzero(share > 0)
    values[left] *= share[left]
    order.extend(left[np.argsort(-values[left], kind="stable")])
    return columns[order], values[order]
