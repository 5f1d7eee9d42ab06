"""The paper's 20 meta-features, and two of ours about missing values and class balance."""

from typing import Any

import numpy as np
from scipy.linalg import orth

from fspl_tpot.data.containers import to_dense
from fspl_tpot.data.encoding import EncodedTable
from fspl_tpot.data.target import Target
from fspl_tpot.selection.filter_statistics import TargetVectors, summarize

PAPER_FEATURES = (
    "n_rows",
    "n_columns",
    "n_classes",
    "rows_per_class",
    "columns_per_class",
    "rows_per_column",
    "n_numerical",
    "n_categorical",
    "canonical_correlation",
    "kurtosis_mean",
    "entropy_mean",
    "entropy_sd",
    "skewness_mean",
    "target_correlation_mean",
    "target_correlation_sd",
    "column_correlation_mean",
    "variation_mean",
    "variation_sd",
    "anomaly_mean",
    "anomaly_sd",
)
DESCRIPTORS = (*PAPER_FEATURES, "gap_columns_share", "majority_share")
_MAX_PAIRED = 100
_MAX_RATIO = 1e3


def describe_sample(
    table: EncodedTable, sampled: Target, whole_y: np.ndarray, n_columns: int
) -> dict[str, float]:
    """Sizes are the whole table's; statistics are those of the sample's features that vary.

    In regression, the target's distinct values stand for the classes.
    """
    n_rows, counts = len(whole_y), np.unique(whole_y, return_counts=True)[1]
    target = TargetVectors(sampled)
    summary = summarize(table, target)
    categorical = n_columns * np.mean(table.kinds == "category")
    values = to_dense(table.filled)
    values = values[:, np.ptp(values, axis=0) > 0]
    described: dict[str, Any] = dict.fromkeys(DESCRIPTORS, 0.0) | {
        "n_rows": n_rows,
        "n_columns": n_columns,
        "n_classes": len(counts),
        "rows_per_class": n_rows / len(counts),
        "columns_per_class": n_columns / len(counts),
        "rows_per_column": n_rows / n_columns,
        "n_numerical": n_columns - categorical,
        "n_categorical": categorical,
        "gap_columns_share": np.mean(summary.present < 1),
        "majority_share": counts.max() / n_rows,
    }
    if not values.size:
        return described
    values = values / np.abs(values).max(axis=0)  # No statistic depends on it, and none overflows.
    mean, deviation = values.mean(axis=0), np.maximum(values.std(axis=0), 1e-150)
    standard = (values - mean) / deviation
    anomaly = np.clip(mean / deviation, -_MAX_RATIO, _MAX_RATIO)
    variation = 1 / np.where(np.abs(anomaly) > 1 / _MAX_RATIO, anomaly, 1 / _MAX_RATIO)
    for name, spread in {
        "entropy": summary.entropy[table.varies],
        "target_correlation": summary.linear[table.varies],
        "variation": variation,
        "anomaly": anomaly,
    }.items():
        described |= {f"{name}_mean": spread.mean(), f"{name}_sd": spread.std()}
    paired = standard[:, np.random.default_rng(0).permutation(standard.shape[1])[:_MAX_PAIRED]]
    correlations = np.abs(paired.T @ paired / len(paired))[np.triu_indices(paired.shape[1], 1)]
    return described | {
        "kurtosis_mean": np.square(standard * standard).mean() - 3,
        "skewness_mean": (3 * (mean - np.median(values, axis=0)) / deviation).mean(),
        "column_correlation_mean": correlations.mean() if len(correlations) else 0.0,
        # With as many features as rows it would always be one.
        "canonical_correlation": _canonical(paired[:, : max(len(paired) // 4, 1)], target.linear),
    }


def _canonical(left: np.ndarray, right: np.ndarray) -> float:
    return min(float(np.linalg.norm(orth(left, 1e-8).T @ orth(right, 1e-8), ord=2)), 1.0)
