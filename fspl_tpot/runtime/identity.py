"""Telling whether two unfitted estimators, or two values of a parameter, do the same."""

import inspect
from collections.abc import Hashable
from functools import partial
from typing import Any

import numpy as np
from sklearn.pipeline import FeatureUnion, Pipeline


def identity(value: Any) -> Hashable:
    """A key that is equal for equal classes with equal parameters, and the same in every process.

    Seeds and the names of steps do not count. The values 1, 1.0 and True all differ, because
    scikit-learn reads them differently.
    """
    if isinstance(value, np.generic | np.ndarray):
        return identity(value.tolist())
    if isinstance(value, list | tuple):
        return tuple(identity(item) for item in value)
    if isinstance(value, dict):
        return tuple((repr(key), identity(value[key])) for key in sorted(value, key=repr))
    if isinstance(value, partial):
        return identity([value.func, value.args, value.keywords])
    if inspect.isclass(value) or inspect.isfunction(value):
        return f"{value.__module__}.{value.__qualname__}"
    if hasattr(value, "get_params"):
        return identity([type(value), _parameters(value)])
    return repr(value)


def _parameters(estimator: Any) -> dict[str, Any]:
    parameters = estimator.get_params(deep=False)
    parameters.pop("random_state", None)
    if isinstance(estimator, Pipeline):
        parameters["steps"] = [step for _, step in estimator.steps]
    if isinstance(estimator, FeatureUnion):
        parameters["transformer_list"] = [step for _, step in estimator.transformer_list]
    return parameters
