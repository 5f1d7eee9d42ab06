"""Which of the user's features a fitted pipeline reads."""

from typing import Any, NamedTuple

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

#: Transformers of scikit-learn that make each output column of one input column.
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
    features = np.arange(n_features)
    return np.isin(features, _trace(model, features).features)


def is_identity(step: Any) -> bool:
    """Whether a step of a pipeline passes its input on as it is."""
    if type(step) is FunctionTransformer:
        return step.func is None
    return step in (None, "passthrough")


class _Trace(NamedTuple):
    """What is behind the output of a step."""

    #: The feature of each output column or, if the step mixes them, of each column that it reads.
    features: np.ndarray
    #: Whether an output column can depend on several features, so that tracing ends here.
    is_mixed: bool


def _trace(step: Any, features: np.ndarray) -> _Trace:
    """Follow the features through a step. ``features`` holds that of each input column."""
    if isinstance(step, Pipeline):
        return _trace_pipeline(step, features)
    if isinstance(step, FeatureUnion):
        return _trace_union(step, features)
    if isinstance(step, TableEncoder):
        return _Trace(features[step.source_], is_mixed=False)
    if isinstance(step, BaseSelector) and step.encode == NATIVE:
        source_of_kept = step.encoder_.encoding_.native_source[step._kept_in_order]
        return _Trace(features[source_of_kept], is_mixed=False)
    if isinstance(step, BaseSelector) and step.encode:
        source = step.encoder_.source_
        source_of_kept = source[step.support_[source]]
        return _Trace(features[source_of_kept], is_mixed=False)
    if hasattr(step, "get_support"):
        return _Trace(features[step.get_support()], is_mixed=hasattr(step, "predict"))
    if isinstance(getattr(step, "estimator_", None), Pipeline):
        inner = _trace_pipeline(step.estimator_, features)
        return _Trace(inner.features, is_mixed=True)
    is_columnwise = isinstance(step, (*COLUMNWISE, Standardizer)) or is_identity(step)
    return _Trace(features, is_mixed=not is_columnwise)


def _trace_pipeline(pipeline: Pipeline, features: np.ndarray) -> _Trace:
    trace = _Trace(features, is_mixed=False)
    for _, step in pipeline.steps:
        trace = _trace(step, trace.features)
        if trace.is_mixed:
            break
    return trace


def _trace_union(union: FeatureUnion, features: np.ndarray) -> _Trace:
    traces = [_trace(branch, features) for _, branch in union.transformer_list]
    side_by_side = np.concatenate([trace.features for trace in traces])
    return _Trace(side_by_side, is_mixed=any(trace.is_mixed for trace in traces))
