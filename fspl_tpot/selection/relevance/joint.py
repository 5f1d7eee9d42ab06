"""Tests that see features together: given the clearest ones, and in pairs."""

from typing import NamedTuple

import numpy as np

from fspl_tpot.selection.forward import forward_paths
from fspl_tpot.selection.normal_scores import standardise
from fspl_tpot.selection.relevance.marginal import inflation_of, minus_log_p

#: The chance that a feature or a pair of a table of noise counts as clear.
_SIGNIFICANCE = 0.05
_MAX_STEPS, _MAX_PAIRS = 40, 20
#: Multiplications in the product that screens the pairs: so many for each row, and in all.
_PAIR_WORK_PER_ROW, _PAIR_WORK = 500_000, 1e10


class JointTests(NamedTuple):
    """Scores are minus the log of a p-value, for each column."""

    conditional: np.ndarray
    paired: np.ndarray
    #: Pairs of columns whose product clearly adds to a linear model. A square is a pair too.
    pairs: np.ndarray


def joint_tests(
    scores: np.ndarray, vectors: np.ndarray, shuffles: np.ndarray, n_features: int
) -> JointTests:
    """Test normal scores, the most promising first, out of ``n_features`` in the table."""
    inflation = _inflation(scores, vectors, shuffles)
    clear = _clear_columns(scores, vectors, inflation, n_features)
    basis, triangle = np.linalg.qr(scores[:, clear])
    residuals = vectors - basis @ (basis.T @ vectors)
    partial = scores - basis @ (basis.T @ scores)
    partial[:, np.einsum("ij,ij->j", partial, partial) < 1e-4 * len(scores)] = 0
    residuals = _whiten(residuals)
    if len(clear):
        inflation = _inflation(scores, residuals, shuffles)
    statistic = _statistic(partial, residuals) * (1 - len(clear) / len(scores))
    # A clear column is tested given the other clear ones.
    alone = basis @ np.linalg.pinv(triangle).T
    for position, column in zip(clear, standardise(alone).T, strict=True):
        unexplained = vectors - basis @ (basis.T @ vectors)
        unexplained += np.outer(column, column @ vectors / len(column))
        statistic[position] = _statistic(column[:, None], _whiten(unexplained))[0]
    conditional = minus_log_p(statistic / inflation, residuals.shape[1])
    return JointTests(conditional, *_pair_tests(scores, residuals, inflation))


def _inflation(scores: np.ndarray, vectors: np.ndarray, shuffles: np.ndarray) -> np.ndarray:
    """How far the dependence of the rows inflates each column's statistic."""
    if not len(shuffles):
        return np.ones(scores.shape[1])
    shuffled = np.hstack([vectors[each] for each in shuffles])
    return inflation_of(np.square(scores.T @ shuffled).mean(axis=1) / len(scores))


def _clear_columns(
    scores: np.ndarray, vectors: np.ndarray, inflation: np.ndarray, n_features: int
) -> np.ndarray:
    """Forward selection, for as long as each step is significant."""
    n_rows, width = vectors.shape
    steps = min(_MAX_STEPS, n_rows // 5)
    (picks,), (gains,) = forward_paths(
        scores, vectors, np.ones((1, n_rows)), steps, 1e-3, 1 / inflation
    )
    left = np.maximum(1 - np.cumsum(gains), 1e-6)
    statistic = (n_rows - 2 - np.arange(len(gains))) * width * np.log1p(gains / left)
    significant = minus_log_p(statistic / inflation[picks], width) > np.log(
        n_features / _SIGNIFICANCE
    )
    return picks[np.cumprod(significant) > 0]


def _whiten(residuals: np.ndarray) -> np.ndarray:
    """Uncorrelated columns of variance one, the largest first, that span the same."""
    variances, directions = np.linalg.eigh((residuals.T @ residuals).astype(float) / len(residuals))
    kept = np.flatnonzero(variances >= 1e-3 * variances[-1])[::-1]
    scale = np.sqrt(np.maximum(variances[kept], 1e-8))
    return residuals @ (directions[:, kept] / scale).astype(np.float32)


def _statistic(columns: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """Each column's likelihood-ratio statistics, summed over the residuals.

    Where the products vary more than those of normal variables would, the correlation is shrunk,
    so that a few rare rows prove nothing.
    """
    squares, n_rows = np.square(columns), len(columns)
    totals = np.maximum(squares.sum(axis=0), 1e-12)[:, None]
    explained = np.square(columns.T @ residuals) / (totals * n_rows)
    excess = squares.T @ np.square(residuals) / (totals * (1 + 2 * explained))
    explained = np.minimum(explained / np.maximum(excess, 1), 0.999)
    return -(n_rows - 2) * np.log1p(-explained).sum(axis=1)


def _pair_tests(
    scores: np.ndarray, residuals: np.ndarray, inflation: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each column's best pair, corrected for the number of its partners; and the clear pairs."""
    residuals = residuals[:, :3]
    work = min(_PAIR_WORK_PER_ROW, _PAIR_WORK / len(scores)) * max(len(scores) / 1000, 1)
    count = min(int(np.sqrt(work / residuals.shape[1])), scores.shape[1])
    columns = standardise(np.clip(scores[:, :count], -1, 1))
    squares = np.square(columns)
    plain = squares.T @ squares
    statistic = np.zeros((count, count), dtype=np.float32)
    for residual in residuals.T[:, :, None]:
        weighted = squares * np.abs(residual)
        variances = np.maximum(weighted.T @ weighted, plain) + 1e-6
        statistic += np.square((columns * residual).T @ columns) / variances
    statistic /= np.minimum.outer(inflation[:count], inflation[:count])
    partners, paired = statistic.argmax(axis=1), np.zeros(scores.shape[1])
    paired[:count] = minus_log_p(statistic.max(axis=1), residuals.shape[1]) - np.log(count)
    best = np.argsort(-paired[:count], kind="stable")[: 2 * _MAX_PAIRS]
    best = best[paired[best] > np.log(count / 2 / _SIGNIFICANCE)]
    return paired, np.unique(np.sort(np.column_stack([best, partners[best]])), axis=0)
