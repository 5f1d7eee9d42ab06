"""Which of the user's features a fitted pipeline reads."""

from typing import Any

import numpy as np
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import (
    Binarizer,
    FunctionTransformer,
    MaxAbsScaler,
    MinMaxScaler,
    RobustScaler,
    StandardScaler,
)
from sklearn.utils.validation import check_is_fitted

from fspl_tpot.data.encoder import TableEncoder
from fspl_tpot.data.scaling import Standardizer
from fspl_tpot.data.table_estimator import TableEstimator
from fspl_tpot.runtime import parameters as rules
from fspl_tpot.selection.base import NATIVE, BaseSelector

COLUMNWISE = (Binarizer, MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler)


def used_features(pipeline: Pipeline, n_features: int | None = None) -> np.ndarray:
    """Mark the features that a fitted pipeline reads, such as TPOT's ``fitted_pipeline_``.

    Those are the features that get as far as the first step that mixes them.

    Parameters
    ----------
    pipeline : Pipeline
        A fitted pipeline, a single estimator, a TPOT or one of our searches.
    n_features : int, optional
        The features of its input. It is needed if the first step does not count them.

    Returns
    -------
    ndarray of bool of shape (n_features,)
        The mask.

    Examples
    --------
    >>> from fspl_tpot import PipelineSpec
    >>> X, y = [[2, 0], [2, 0], [2, 1], [2, 1]], [0, 0, 1, 1]
    >>> used_features(PipelineSpec().to_pipeline().fit(X, y)).tolist()
    [False, True]
    """
    if isinstance(pipeline, TableEstimator) and hasattr(pipeline, "support_"):
        _check_count(n_features, len(pipeline.support_))
        return pipeline.support_.copy()
    imputer = getattr(pipeline, "_fitted_imputer", None)  # TPOT 0.12 keeps it apart.
    model = getattr(pipeline, "fitted_pipeline_", pipeline)
    if not isinstance(model, Pipeline):
        estimator = pipeline if model is None else model
        check_is_fitted(estimator, msg="This %(name)s is not fitted. Fit it first.")
    counted = getattr(imputer or model, "n_features_in_", n_features)
    if counted is None:
        raise ValueError(
            "This model does not count its features. Fit it first or, if it is fitted, pass "
            "n_features=X.shape[1]."
        )
    _check_count(n_features, counted)
    if imputer is None:
        return features_read(model, counted)
    is_given = ~np.isnan(imputer.statistics_)  # An imputer drops the columns that are empty.
    is_read = np.zeros(counted, dtype=bool)
    is_read[is_given] = features_read(model, is_given.sum())
    return is_read


def _check_count(n_features: int | None, counted: int) -> None:
    if n_features is None:
        return
    rules.check("n_features", n_features, rules.integer(1))
    if n_features != counted:
        raise ValueError(f"n_features is {n_features}, but the model was fitted on {counted}.")


def features_read(model: Any, n_features: int) -> np.ndarray:
    """``used_features`` for a part of a fitted model, which need not say that it is fitted."""
    return np.isin(np.arange(n_features), _trace(model, np.arange(n_features))[0])


def is_identity(step: Any) -> bool:
    """Whether a step of a pipeline passes its input on as it is."""
    return step.func is None if type(step) is FunctionTransformer else step in (None, "passthrough")


def _trace(step: Any, source: np.ndarray) -> tuple[np.ndarray, bool]:
    """The features behind a step's outputs, and whether each output still has just one."""
    if isinstance(step, Pipeline):
        for _, inner in step.steps:
            source, separate = _trace(inner, source)
            if not separate:
                break
        return source, separate
    if isinstance(step, FeatureUnion):
        sources, separates = zip(
            *(_trace(s, source) for _, s in step.transformer_list), strict=True
        )
        return np.concatenate(sources), all(separates)
    if isinstance(step, TableEncoder):
        return source[step.source_], True
    if isinstance(step, BaseSelector) and step.encode == NATIVE:
        return source[step._kept_in_order], True
    if isinstance(step, BaseSelector) and step.encode:
        return source[step.encoder_.source_][step.support_[step.encoder_.source_]], True
    if hasattr(step, "get_support"):
        return source[step.get_support()], not hasattr(step, "predict")
    if isinstance(getattr(step, "estimator_", None), Pipeline):
        return _trace(step.estimator_, source)[0], False
    return source, isinstance(step, (*COLUMNWISE, Standardizer)) or is_identity(step)
