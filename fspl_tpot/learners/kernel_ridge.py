"""Kernel features in which the columns that predict the target count most, and no row is kept."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.metrics.pairwise import euclidean_distances, pairwise_distances, pairwise_kernels
from sklearn.utils import check_random_state

from fspl_tpot.data.containers import Matrix, to_dense
from fspl_tpot.data.target import CLASSIFICATION, REGRESSION, Target
from fspl_tpot.migrations import MigratesPickles
from fspl_tpot.runtime.randomness import draw_seed
from fspl_tpot.selection.quick_models import fit_trees

#: The most centres that rows are compared with, and so the most columns in the output.
MAX_CENTRES = 600
#: Each centre is the mean of this many near rows.
_ROWS_PER_CENTRE = 5
#: The centres are made of a sample of this many rows.
_SAMPLE_ROWS = _ROWS_PER_CENTRE * MAX_CENTRES
#: A kernel that weighs its columns reads this many at most.
_MAX_COLUMNS = 500
#: The size of the forest that weighs the columns.
_N_TREES = 20
#: On this many rows, scikit-learn's checks take longer than the distances themselves.
_FEW_ROWS = 10
#: Added to the kernel's diagonal, because equal centres make it singular.
_JITTER = 1e-6
#: The distance of which each kernel is a function.
_DISTANCES = {"laplacian": "cityblock", "rbf": "sqeuclidean"}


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
        random = check_random_state(self.random_state)
        # The Gaussian kernel squares each difference, so a column is multiplied by a square root.
        power = 2 if self.kernel == "rbf" else 1
        weights = self._importances(X, y, sample_weight) ** (self.weighting / power)
        self.columns_ = self._heaviest_columns(weights)
        weights = weights[self.columns_]

        sample = random.permutation(X.shape[0])[:_SAMPLE_ROWS]
        rows = to_dense(X[sample][:, self.columns_]) * weights
        unit = self._mean_distance(rows) ** (1 / power)
        self.weights_ = weights / unit
        self.components_ = _centres(rows) / unit
        self.normalization_ = self._inverse_cholesky_factor()
        return self

    def transform(self, X: Matrix) -> np.ndarray:
        """Features whose inner products approximate the kernel."""
        rows = to_dense(X[:, self.columns_]) * self.weights_
        return self._kernel(rows) @ self.normalization_.T

    def _kernel(self, rows: np.ndarray) -> np.ndarray:
        if len(rows) > _FEW_ROWS:
            return pairwise_kernels(rows, self.components_, self.kernel, gamma=1.0)
        return np.exp(-cdist(rows, self.components_, _DISTANCES[self.kernel]))

    def _heaviest_columns(self, weights: np.ndarray) -> np.ndarray:
        """The positions of the columns that the kernel reads, ascending."""
        if not self.weighting:
            return np.arange(len(weights))
        heaviest_first = np.argsort(-weights, kind="stable")
        return np.sort(heaviest_first[:_MAX_COLUMNS])

    def _mean_distance(self, rows: np.ndarray) -> float:
        """An estimate from the first of the shuffled rows. It is one if they are all equal."""
        distances = pairwise_distances(rows[:50], rows[:200], _DISTANCES[self.kernel])
        return distances.mean() or 1.0

    def _inverse_cholesky_factor(self) -> np.ndarray:
        """The inverse of the Cholesky factor of the kernel among the centres."""
        identity = np.eye(len(self.components_))
        factor = cholesky(self._kernel(self.components_) + _JITTER * identity, lower=True)
        return solve_triangular(factor, identity, lower=True)

    def _importances(self, X: Matrix, y: Any, sample_weight: Any) -> np.ndarray:
        """Each column's importance in a small forest; always above zero."""
        if not self.weighting:
            return np.ones(X.shape[1])
        n_rows, n_columns = X.shape
        forest = fit_trees(
            X,
            self._as_target(y, sample_weight),
            draw_seed(self.random_state),
            _N_TREES,
            min_samples_leaf=max(3, n_rows // 100),
            splitter="random",
            max_features=min(1.0, 3 / n_columns**0.5),
        )
        with np.errstate(invalid="ignore"):  # They are NaN if no split gains anything.
            return np.fmax(forest.feature_importances_, 1e-9)

    def _as_target(self, y: Any, sample_weight: Any) -> Target:
        y = np.asarray(y)
        if self.continuous:
            return Target(y, REGRESSION, weights=sample_weight)
        _, codes = np.unique(y, return_inverse=True)
        return Target(codes, CLASSIFICATION, weights=sample_weight)


def _centres(rows: np.ndarray) -> np.ndarray:
    """For each of the first rows, the mean of the rows nearest to it. Each group counts once."""
    squared_distances = euclidean_distances(rows[:MAX_CENTRES], rows, squared=True)
    # Rounding lets equal distances tie, whatever the errors of the arithmetic.
    nearest_first = np.argsort(squared_distances.round(9), axis=1, kind="stable")
    groups = np.sort(nearest_first[:, :_ROWS_PER_CENTRE], axis=1)
    distinct_groups = np.unique(groups, axis=0)
    return rows[distinct_groups].mean(axis=1)
