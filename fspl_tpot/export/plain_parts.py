"""Estimators of scikit-learn that are given their fitted attributes instead of being fitted."""

from collections.abc import Sequence
from copy import copy
from functools import partial
from typing import Any

import numpy as np
from scipy.special import logit
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.ensemble import StackingClassifier, VotingClassifier, VotingRegressor
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    LabelEncoder,
    MinMaxScaler,
    QuantileTransformer,
    StandardScaler,
)
from sklearn.svm import LinearSVC
from sklearn.utils import Bunch

from fspl_tpot.data.scaling import Standardizer
from fspl_tpot.learners.adapters import is_numbered
from fspl_tpot.learners.calibration import FLOOR
from fspl_tpot.learners.kernel_ridge import KernelFeatures
from fspl_tpot.learners.rank_scaling import HALF_WIDTH, RankScaler
from fspl_tpot.selection.embedded import LinearModel, Rescaled


def as_fitted(estimator: Any, **attributes: Any) -> Any:
    """The estimator, with the attributes that a fit would have left in it."""
    vars(estimator).update(attributes)
    return estimator


def chain(*steps: Any) -> Any:
    """The steps as one estimator, without a pipeline inside a pipeline."""
    flat: list[Any] = []
    for step in steps:
        if isinstance(step, Pipeline):
            flat.extend(inner for _, inner in step.steps)
        else:
            flat.append(step)
    if not flat:
        return FunctionTransformer()
    if len(flat) == 1:
        return flat[0]
    return make_pipeline(*flat)


def take_columns(positions: np.ndarray, width: int) -> list[ColumnTransformer]:
    """A step that takes some of ``width`` columns, or no step if it would take all in order."""
    if np.array_equal(positions, np.arange(width)):
        return []
    selected = ColumnTransformer([("selected", "passthrough", positions.tolist())])
    return [selected.fit(np.zeros((1, width)))]


def scaler_of_columns(scaler: Any, mask: np.ndarray) -> Any:
    """A copy of a fitted scaler of scikit-learn, for only the columns under ``mask``."""
    per_column = {
        name: value[mask]
        for name, value in vars(scaler).items()
        if name.endswith("_") and np.shape(value) == mask.shape
    }
    return as_fitted(copy(scaler), **per_column, n_features_in_=int(mask.sum()))


def standard_scaler(ours: Standardizer) -> StandardScaler:
    """What a ``Standardizer`` does."""
    scaler = StandardScaler().fit(np.zeros((1, len(ours.scale_))))
    return as_fitted(scaler, mean_=ours.offset_, scale_=ours.scale_, var_=ours.scale_**2)


def rank_scaler(ours: RankScaler, width: int) -> Pipeline:
    """What a ``RankScaler`` does to ``width`` columns."""
    n_quantiles = len(ours.quantiles_)
    ranks = as_fitted(
        QuantileTransformer(n_quantiles=n_quantiles, subsample=None),
        quantiles_=ours.quantiles_,
        references_=np.linspace(0, 1, n_quantiles),
        n_quantiles_=n_quantiles,
        n_features_in_=width,
    )
    lowest_and_highest = [[0] * width, [1] * width]
    centring = MinMaxScaler((-HALF_WIDTH, HALF_WIDTH)).fit(lowest_and_highest)
    return make_pipeline(ranks, centring)


def kernel_features(ours: KernelFeatures, width: int) -> Pipeline:
    """What ``KernelFeatures`` does to ``width`` columns."""
    n_centres = len(ours.components_)
    kernel = as_fitted(
        Nystroem(ours.kernel, gamma=1.0, n_components=n_centres, random_state=ours.random_state),
        components_=ours.components_,
        normalization_=ours.normalization_,
        n_features_in_=len(ours.weights_),
        _n_features_out=n_centres,
    )
    weigh = FunctionTransformer(partial(np.multiply, ours.weights_))
    return make_pipeline(*take_columns(ours.columns_, width), weigh, kernel)


def linear_svc(ours: LinearModel, strength: float) -> LinearSVC:
    """A classifier with the margins of a ``LinearModel``."""
    coefficients = ours.weights.T
    intercepts = ours.intercepts
    if len(ours.classes_) == 2:
        # For two classes, scikit-learn holds the second one's margin only.
        coefficients = coefficients[1:]
        intercepts = intercepts[1:]
    return as_fitted(
        LinearSVC(penalty="l1", dual=False, C=0.1 / strength, tol=1e-2, random_state=0),
        coef_=coefficients,
        intercept_=intercepts,
        classes_=ours.classes_,
        n_features_in_=len(ours.weights),
    )


def rescaled_regressor(ours: Rescaled) -> TransformedTargetRegressor:
    """A regressor that was fitted on a standardised target, and predicts in the target's unit."""
    # These two values have the target's mean and standard deviation.
    scaler = StandardScaler().fit([[ours.mean - ours.scale], [ours.mean + ours.scale]])
    result = TransformedTargetRegressor(ours.model, transformer=StandardScaler())
    return as_fitted(result, regressor_=ours.model, transformer_=scaler, _training_dim=1)


def clipped(regressor: Any, low: float, high: float) -> Any:
    """A regressor whose predictions stay within the bounds."""
    if np.isinf(high):
        return regressor
    bounds = {"a_min": low, "a_max": high}
    clip = FunctionTransformer(inverse_func=np.clip, inv_kw_args=bounds, check_inverse=False)
    result = TransformedTargetRegressor(regressor, transformer=clip)
    return as_fitted(result, regressor_=regressor, transformer_=clip, _training_dim=1)


def mean_of_members(
    members: list[Any], weights: Sequence[float] | None = None, classes: Any = None
) -> Any:
    """The mean of fitted members. For classifiers it also turns class numbers into labels."""
    named = [(f"member{number}", member) for number, member in enumerate(members, start=1)]
    fitted = {"estimators_": members, "named_estimators_": Bunch(**dict(named))}
    if classes is None:
        return as_fitted(VotingRegressor(named, weights=weights), **fitted)
    mean = VotingClassifier(named, voting="soft", weights=weights)
    return as_fitted(mean, **fitted, classes_=classes, le_=_label_encoder(classes))


def labelled(classifier: Any, classes: np.ndarray) -> Any:
    """A classifier that predicts the labels ``classes``, from one that predicts their numbers."""
    if is_numbered(classes):
        return classifier
    return mean_of_members([classifier], classes=classes)


def with_softmax(classifier: Any) -> StackingClassifier:
    """A classifier whose probabilities are the softmax of another's margins."""
    n_classes = len(classifier.classes_)
    # Two classes share one margin m, and the softmax of -m and m is the sigmoid of 2m.
    slope = 2.0 if n_classes == 2 else 1.0
    return _stacked(classifier, "decision_function", _softmax(n_classes, slope))


def sharpened(classifier: Any, power: float) -> StackingClassifier:
    """What ``sharpen`` does: the softmax of ``power`` times the log of the probabilities."""
    n_classes = len(classifier.classes_)
    slope_and_offset = np.array([1, FLOOR]) / (1 + n_classes * FLOOR)
    add_floor = FunctionTransformer(partial(np.polyval, slope_and_offset))
    # For two classes, a stack passes on the second one's probability only.
    log = FunctionTransformer(logit if n_classes == 2 else np.log)
    final = make_pipeline(add_floor, log, _softmax(n_classes, power))
    return _stacked(classifier, "predict_proba", final)


def _softmax(n_classes: int, slope: float) -> LogisticRegression:
    """A logistic regression that only multiplies its inputs by ``slope``."""
    n_inputs = 1 if n_classes == 2 else n_classes
    return as_fitted(
        LogisticRegression(),
        coef_=slope * np.eye(n_inputs),
        intercept_=np.zeros(n_inputs),
        classes_=np.arange(n_classes),
        n_features_in_=n_inputs,
    )


def _stacked(classifier: Any, method: str, final: Any) -> StackingClassifier:
    """A classifier that hands the output of another's ``method`` to ``final``."""
    return as_fitted(
        StackingClassifier([("model", classifier)], final, stack_method=method),
        estimators_=[classifier],
        named_estimators_=Bunch(model=classifier),
        final_estimator_=final,
        stack_method_=[method],
        classes_=classifier.classes_,
        _label_encoder=_label_encoder(classifier.classes_),
    )


def _label_encoder(classes: np.ndarray) -> LabelEncoder:
    return as_fitted(LabelEncoder(), classes_=classes)
