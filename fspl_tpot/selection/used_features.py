"""Which of the user's features a fitted pipeline reads."""

from typing import Any

import numpy as np
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import (
    Binarizer,
    MaxAbsScaler,
    MinMaxScaler,
    RobustScaler,
    StandardScaler,
)

from fspl_tpot.data.encoder import TableEncoder
from fspl_tpot.selection.base import BaseSelector

COLUMNWISE = (Binarizer, MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler)


def used_features(pipeline: Pipeline, n_features: int | None = None) -> np.ndarray:
    """A mask of the features that get as far as the first step that mixes them.

    Some of TPOT's steps do not count their input, and a pipeline that starts with one needs
    ``n_features``.
    """
    positions = np.arange(n_features or pipeline.n_features_in_)
    return np.isin(positions, _trace(pipeline, positions)[0])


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
    if isinstance(step, BaseSelector) and step.encode:
        return source[step.encoder_.source_][step.support_[step.encoder_.source_]], True
    if hasattr(step, "get_support"):
        return source[step.get_support()], True
    if isinstance(getattr(step, "estimator_", None), Pipeline):
        return _trace(step.estimator_, source)[0], False
    return source, isinstance(step, COLUMNWISE)
