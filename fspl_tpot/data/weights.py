"""Sample weights: checking them, and passing them to a fit."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import TargetEncoder
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.validation import has_fit_parameter

from fspl_tpot.data.containers import Table, take_rows
from fspl_tpot.data.target import CLASSIFICATION, Target

#: Repeating rows by their weights makes a table at most this many times as long.
_MAX_GROWTH_FACTOR = 4


def check_weights(sample_weight: Any, n_rows: int) -> np.ndarray | None:
    """The weights as floats."""
    if sample_weight is None:
        return None
    weights = np.array(sample_weight, dtype=float)
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has the shape {weights.shape} for {n_rows} rows.")
    if not np.isfinite(weights).all() or weights.min() < 0:
        raise ValueError("sample_weight and class_weight must be finite and not negative.")
    if not weights.any():
        raise ValueError("The weights must contain at least one non-zero number.")
    return weights


def with_weights(target: Target, sample_weight: Any, class_weight: Any = None) -> Target:
    """The target with its weights multiplied by both kinds. Equal weights are as good as none."""
    factors = [
        target.weights,
        check_weights(sample_weight, len(target)),
        _weights_by_class(target, class_weight),
    ]
    given = [factor for factor in factors if factor is not None]
    weights = np.prod(given, axis=0)
    if not given or np.ptp(weights) == 0:
        return replace(target, weights=None)
    return replace(target, weights=weights)


def _weights_by_class(target: Target, class_weight: Any) -> np.ndarray | None:
    """Each row's weight under scikit-learn's ``class_weight``."""
    if class_weight is None:
        return None
    if target.task != CLASSIFICATION:
        raise ValueError("class_weight is for one target of classes. Use sample_weight.")
    # A dictionary names the user's labels. For "balanced", the codes will do.
    y = target.values if isinstance(class_weight, str) else target.labels
    return check_weights(compute_sample_weight(class_weight, y), len(target))


def unit_weights(target: Target) -> np.ndarray:
    """The weights scaled to a mean of one, so that their unit does not change a penalty."""
    if target.weights is None:
        return np.ones(len(target))
    return target.weights / (target.weights.mean() or 1)


def repeat_rows(X: Table, target: Target) -> tuple[Table, Target]:
    """Rows repeated in proportion to their weights, for one fit of a method that takes none."""
    if target.weights is None:
        return X, target
    rows = repeated_positions(target)
    return take_rows(X, rows), replace(target.take(rows), weights=None)


def repeated_positions(target: Target) -> np.ndarray:
    """Each row's position, as often as its weight says; four times the rows at most.

    Integer weights repeat rows. Otherwise the median weight counts once, and fractions are
    resolved by systematic sampling in the order of the target, so that each class gets its share.
    """
    weights = np.ones(len(target)) if target.weights is None else target.weights
    ideal_counts = _ideal_counts(weights)
    order = np.argsort(target.values, kind="stable")
    # Rounding the running total carries each row's remainder over to the next row.
    rounded_totals = np.floor(0.5 + np.cumsum(ideal_counts[order]))
    counts = np.empty(len(weights), dtype=np.intp)
    counts[order] = np.diff(rounded_totals, prepend=0)
    return np.repeat(np.arange(len(counts)), counts)


def _ideal_counts(weights: np.ndarray) -> np.ndarray:
    """How often each row should appear, which may be a fraction."""
    max_rows = _MAX_GROWTH_FACTOR * len(weights)
    are_whole = (weights % 1 == 0).all()
    if are_whole and weights.sum() <= max_rows:
        return weights / np.gcd.reduce(weights.astype(int))
    counts = weights / np.median(weights[weights > 0])
    shrinkage = min(1, max_rows / counts.sum())
    return counts * shrinkage


def fit_weighted(model: Any, X: Table, y: np.ndarray, target: Target) -> Any:
    """Fit any estimator on ``y``, which is the target's codes or labels, with its weights.

    In a pipeline, each step that takes weights gets them.
    """
    if target.weights is None:
        return model.fit(X, y)
    if isinstance(model, Pipeline):
        for _, step in model.steps[:-1]:
            if step not in (None, "passthrough"):
                X = fit_transform_weighted(step, X, y, target)
        fit_weighted(model[-1], X, y, target)
        return model
    inner = model.regressor if isinstance(model, TransformedTargetRegressor) else model
    if has_fit_parameter(inner, "sample_weight"):
        return model.fit(X, y, sample_weight=target.weights)
    rows = repeated_positions(target)
    return model.fit(take_rows(X, rows), y[rows])


def fit_transform_weighted(step: Any, X: Table, y: np.ndarray, target: Target) -> Table:
    """The same for a transformer. ``fit_transform`` lets an encoder of the target cross-fit."""
    if target.weights is None:
        return step.fit_transform(X, y)
    if has_fit_parameter(step, "sample_weight"):
        return step.fit_transform(X, y, sample_weight=target.weights)
    if isinstance(step, FeatureUnion | TargetEncoder):
        # These may have to cross-fit, which a fit on repeated rows and a transform would not do.
        return step.fit_transform(X, y)
    return fit_weighted(step, X, y, target).transform(X)
