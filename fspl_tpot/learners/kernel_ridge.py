"""Kernel features in which the columns that predict the target count most, and no row is kept."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.metrics.pairwise import euclidean_distances, pairwise_distances, pairwise_kernels
from sklearn.utils import check_random_state

from fspl_tpot.data.containers import Matrix, to_dense
from fspl_tpot.data.target import CLASSIFICATION, REGRESSION, Target
from fspl_tpot.migrations import MigratesPickles
from fspl_tpot.runtime.randomness import draw_seed
from fspl_tpot.selection.quick_models import fit_trees

MAX_CENTRES = 600
#: Each centre is the mean of this many near rows, and the kernel reads this many columns at most.
_ROWS_PER_CENTRE, _MAX_COLUMNS = 5, 500
_TREES = 20
#: Added to the kernel's diagonal, because equal centres make it singular.
_JITTER = 1e-6
_DISTANCES = {"laplacian": "manhattan", "rbf": "sqeuclidean"}


@dataclass(eq=False, repr=False)
class KernelFeatures(MigratesPickles, TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """``Nystroem`` on weighted columns, with a Cholesky factor in place of its slower SVD.

    A column's weight is its importance in a small forest, raised to the power ``weighting``. The
    weights are scaled so that the mean distance between rows is one.
    """

    weighting: float = 1.0
    continuous: bool = False
    kernel: str = "laplacian"
    random_state: Any = None

    def fit(self, X: Matrix, y: Any, sample_weight: Any = None) -> "KernelFeatures":
        """Weigh the columns, and place the centres that rows are compared with."""
        random, power = check_random_state(self.random_state), 2 if self.kernel == "rbf" else 1
        weights = self._importances(X, y, sample_weight) ** (self.weighting / power)
        most = _MAX_COLUMNS if self.weighting else None
        self.columns_ = np.sort(np.argsort(-weights, kind="stable")[:most])
        weights = weights[self.columns_]
        rows = (
            to_dense(X[random.permutation(X.shape[0])[: 5 * MAX_CENTRES]][:, self.columns_])
            * weights
        )
        squares = euclidean_distances(rows[:MAX_CENTRES], rows, squared=True)
        near = np.argsort(squares.round(9), axis=1, kind="stable")[:, :_ROWS_PER_CENTRE]
        centres = np.unique(np.sort(near, axis=1), axis=0)
        centres = rows[centres].mean(axis=1)
        typical = pairwise_distances(rows[:50], rows[:200], _DISTANCES[self.kernel]).mean() or 1.0
        self.weights_ = weights / typical ** (1 / power)
        self.components_ = centres / typical ** (1 / power)
        identity = np.eye(len(centres))
        factor = cholesky(self._kernel(self.components_) + _JITTER * identity, lower=True)
        self.normalization_ = solve_triangular(factor, identity, lower=True)
        return self

    def transform(self, X: Matrix) -> np.ndarray:
        """Features whose inner products approximate the kernel."""
        return self._kernel(to_dense(X[:, self.columns_]) * self.weights_) @ self.normalization_.T

    def _kernel(self, rows: np.ndarray) -> np.ndarray:
        return pairwise_kernels(rows, self.components_, self.kernel, gamma=1.0)

    def _importances(self, X: Matrix, y: Any, sample_weight: Any) -> np.ndarray:
        if not self.weighting:
            return np.ones(X.shape[1])
        y = np.asarray(y)
        values = y if self.continuous else np.unique(y, return_inverse=True)[1]
        target = Target(
            values, REGRESSION if self.continuous else CLASSIFICATION, weights=sample_weight
        )
        options = {"min_samples_leaf": max(3, len(y) // 100), "splitter": "random"}
        options["max_features"] = min(1.0, 3 / X.shape[1] ** 0.5)
        forest = fit_trees(X, target, draw_seed(self.random_state), _TREES, **options)
        with np.errstate(invalid="ignore"):  # They are NaN if no split gains anything.
            return np.fmax(forest.feature_importances_, 1e-9)
