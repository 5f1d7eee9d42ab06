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
#: Correlations between columns are taken among at most this many, drawn at random.
_MAX_CORRELATED_COLUMNS = 100
#: The bound on a column's mean divided by its deviation, and on the inverse of that ratio.
_MAX_RATIO = 1e3


def describe_sample(
    table: EncodedTable, sampled: Target, whole_y: np.ndarray, n_columns: int
) -> dict[str, float]:
    """Sizes are the whole table's; statistics are those of the sample's features that vary.

    In regression, the target's distinct values stand for the classes.
    """
    target = TargetVectors(sampled)
    summary = summarize(table, target)
    described: dict[str, Any] = dict.fromkeys(DESCRIPTORS, 0.0)
    described |= _sizes(table, whole_y, n_columns)
    described["gap_columns_share"] = np.mean(summary.present < 1)

    values = to_dense(table.filled)
    values = values[:, np.ptp(values, axis=0) > 0]
    if not values.size:
        return described
    described |= _mean_and_sd("entropy", summary.entropy[table.varies])
    described |= _mean_and_sd("target_correlation", summary.linear[table.varies])

    # No statistic depends on a column's scale, and at this scale none overflows.
    values = values / np.abs(values).max(axis=0)
    mean = values.mean(axis=0)
    deviation = np.maximum(values.std(axis=0), 1e-150)
    standardized = (values - mean) / deviation
    skewness = 3 * (mean - np.median(values, axis=0)) / deviation
    described["skewness_mean"] = skewness.mean()
    described["kurtosis_mean"] = np.square(standardized * standardized).mean() - 3
    described |= _ratios(mean, deviation)
    described |= _correlations(standardized, target)
    return described


def _sizes(table: EncodedTable, whole_y: np.ndarray, n_columns: int) -> dict[str, Any]:
    """The whole table's counts. That of categorical features is scaled up from the sample."""
    n_rows = len(whole_y)
    _, class_sizes = np.unique(whole_y, return_counts=True)
    n_classes = len(class_sizes)
    n_categorical = n_columns * np.mean(table.kinds == "category")
    return {
        "n_rows": n_rows,
        "n_columns": n_columns,
        "n_classes": n_classes,
        "rows_per_class": n_rows / n_classes,
        "columns_per_class": n_columns / n_classes,
        "rows_per_column": n_rows / n_columns,
        "n_numerical": n_columns - n_categorical,
        "n_categorical": n_categorical,
        "majority_share": class_sizes.max() / n_rows,
    }


def _mean_and_sd(name: str, values: np.ndarray) -> dict[str, float]:
    return {f"{name}_mean": values.mean(), f"{name}_sd": values.std()}


def _ratios(mean: np.ndarray, deviation: np.ndarray) -> dict[str, float]:
    """The paper's "anomaly" is a column's mean over its deviation; "variation" is the inverse."""
    anomaly = np.clip(mean / deviation, -_MAX_RATIO, _MAX_RATIO)
    least = 1 / _MAX_RATIO
    variation = 1 / np.where(np.abs(anomaly) > least, anomaly, least)
    return _mean_and_sd("anomaly", anomaly) | _mean_and_sd("variation", variation)


def _correlations(standardized: np.ndarray, target: TargetVectors) -> dict[str, float]:
    """How closely the columns follow each other, and how closely they together fit the target."""
    n_rows, n_columns = standardized.shape
    drawn = np.random.default_rng(0).permutation(n_columns)[:_MAX_CORRELATED_COLUMNS]
    columns = standardized[:, drawn]
    matrix = np.abs(columns.T @ columns / n_rows)
    of_pairs = matrix[np.triu_indices(len(drawn), 1)]
    # With as many columns as rows, the canonical correlation would always be one.
    few_columns = columns[:, : max(n_rows // 4, 1)]
    return {
        "column_correlation_mean": of_pairs.mean() if len(of_pairs) else 0.0,
        "canonical_correlation": _canonical_correlation(few_columns, target.linear),
    }


def _canonical_correlation(left: np.ndarray, right: np.ndarray) -> float:
    """The highest correlation between a mix of the left columns and a mix of the right ones."""
    overlap = orth(left, 1e-8).T @ orth(right, 1e-8)
    largest_singular_value = float(np.linalg.norm(overlap, ord=2))
    return min(largest_singular_value, 1.0)
