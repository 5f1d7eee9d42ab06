"""A search's fitted pipeline, rebuilt from the classes of scikit-learn, LightGBM and XGBoost.

Nothing is fitted again: fitted parts are taken over, and the others get their fitted attributes
from ours. Each part's parameters also describe an equivalent fit, which is what a script holds.
"""

import io
import pickle
import sys
from collections.abc import Mapping, Sequence
from copy import copy, deepcopy
from functools import partial
from typing import Any

import numpy as np
from scipy.special import logit
from sklearn.base import is_classifier
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.ensemble import StackingClassifier, VotingClassifier, VotingRegressor
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import FeatureUnion, Pipeline, make_pipeline, make_union
from sklearn.preprocessing import (
    FunctionTransformer,
    LabelEncoder,
    MinMaxScaler,
    QuantileTransformer,
    StandardScaler,
)
from sklearn.svm import LinearSVC
from sklearn.utils import Bunch

from fspl_tpot.data.encoder import TableEncoder
from fspl_tpot.data.scaling import Standardizer
from fspl_tpot.export.plain_encoder import plain_encoder
from fspl_tpot.export.tempered import Tempered
from fspl_tpot.learners.adapters import AdaptedClassifier, BoostingClassifier, is_numbered
from fspl_tpot.learners.calibration import FLOOR
from fspl_tpot.learners.ensemble import EnsembleClassifier, EnsembleRegressor
from fspl_tpot.learners.kernel_ridge import KernelFeatures
from fspl_tpot.learners.linear import TunedRidgeClassifier, Wrapper
from fspl_tpot.learners.members import encoder_of
from fspl_tpot.learners.rank_scaling import HALF_WIDTH, RankScaler
from fspl_tpot.learners.voting import AveragingLearner, VotingLearner
from fspl_tpot.selection.base import NATIVE, BaseSelector
from fspl_tpot.selection.embedded import LinearModel, Rescaled
from fspl_tpot.selection.embedded_estimators import EmbeddedClassifier, EmbeddedRegressor
from fspl_tpot.selection.used_features import COLUMNWISE, is_identity, used_features

#: "_loss" is what older releases of scikit-learn call their compiled losses.
_LIBRARIES = {
    "sklearn",
    "_loss",
    "lightgbm",
    "xgboost",
    "numpy",
    "scipy",
    "pandas",
    "pyarrow",
    "pytz",
}
#: With this power, a member's probabilities become one whole vote.
_WHOLE_VOTE = 1e9


def to_plain_model(fitted: Any, *, for_script: bool = False) -> Pipeline:
    """An ensemble of members, or one member, as the steps "encode" and "model".

    A model ``for_script`` may hold the class ``Tempered``, whose source the script includes.
    """
    if isinstance(fitted, Pipeline) and len(fitted) == 1:
        fitted = fitted[0]
    members = [fitted] if isinstance(fitted, Pipeline) else fitted.estimators_
    encoder = encoder_of(members[0])
    as_numbers = np.zeros(encoder.n_features_in_, dtype=bool)
    as_they_are = np.zeros(encoder.n_features_in_, dtype=bool)
    for member in members:
        if getattr(member[0], "encode", None) == NATIVE:
            as_they_are |= used_features(member)
        else:
            as_numbers |= used_features(member)
    plain = plain_encoder(encoder, as_numbers, as_they_are, for_script=for_script)
    positions = plain.columns[encoder._columns]
    width = int(max(plain.columns.max(initial=-1), plain.features.max())) + 1
    class_weight = _class_weight_by_number(fitted) if for_script else None
    model = _Converter(for_script, plain.features, class_weight).model(fitted, positions, width)
    _CheckedPickler(io.BytesIO(), for_script).dump(model)
    return deepcopy(Pipeline([("encode", plain.transformer), ("model", model)]))


def _class_weight_by_number(ensemble: Any) -> Any:
    """An ensemble's ``class_weight`` for its members, which see the classes numbered."""
    weights = getattr(ensemble, "class_weight", None)
    if not isinstance(weights, Mapping):
        return weights
    labels = ensemble.classes_.tolist()
    return {number: weights.get(label, 1.0) for number, label in enumerate(labels)}


class _Converter:
    """Converts a step whose input columns stand at ``positions`` of a matrix of some ``width``.

    A selector only changes the positions. A column that no later step reads may be at -1.
    """

    def __init__(self, for_script: bool, native: np.ndarray, class_weight: Any) -> None:
        self.for_script = for_script
        self.native = native
        self.class_weight = class_weight

    def model(self, step: Any, positions: np.ndarray, width: int) -> Any:
        if isinstance(step, Pipeline):
            steps, positions, width = self._transformers(step[:-1], positions, width)
            return _chain(*steps, self.model(step[-1], positions, width))
        if isinstance(step, EnsembleClassifier | EnsembleRegressor):
            members = [self.model(member, positions, width) for member in step.estimators_]
            if isinstance(step, EnsembleClassifier):
                return self._calibrated(step, members)
            return _vote([_clipped(member, *step.bounds_) for member in members], step.weights)
        if isinstance(step, AdaptedClassifier | BoostingClassifier):
            model = self._tempered(self.model(step.estimator_, positions, width), 1.0)
            return _labelled(model, step.classes_)
        return _chain(*_take(positions, width), self._learner(step, len(positions)))

    def _learner(self, step: Any, width: int) -> Any:
        def inner(model: Any) -> Any:
            return self.model(model, np.arange(width), width)

        if isinstance(step, VotingLearner | AveragingLearner):
            return inner(step.model_)
        if isinstance(step, TunedRidgeClassifier):
            return self._tempered(self._tempered(self._weighted(step.estimator_), 1.0), step.power_)
        if isinstance(step, Wrapper):
            return inner(step.estimator_)
        if isinstance(step, EmbeddedClassifier | EmbeddedRegressor):
            model = _chain(_scaler(step.scaler_), self._embedded(step.model_, step.strength))
            return _labelled(model, step.classes_) if is_classifier(step) else model
        if isinstance(step, VotingClassifier) and step.voting == "soft":
            return _vote(list(map(inner, step.estimators_)), step.weights, step.classes_)
        return self._weighted(step)

    def _weighted(self, learner: Any) -> Any:
        """A learner that a script fits with the class weights, if there are any."""
        if self.class_weight is None:
            return learner
        return _with(Tempered(learner, class_weight=self.class_weight), classes_=learner.classes_)

    def _embedded(self, model: Any, strength: float) -> Any:
        if isinstance(model, Rescaled):
            scaler = StandardScaler().fit([[model.mean - model.scale], [model.mean + model.scale]])
            result = TransformedTargetRegressor(model.model, transformer=StandardScaler())
            return _with(result, regressor_=model.model, transformer_=scaler, _training_dim=1)
        if isinstance(model, LinearModel):
            first = int(len(model.classes_) == 2)
            linear = _with(
                LinearSVC(penalty="l1", dual=False, C=0.1 / strength, tol=1e-2, random_state=0),
                coef_=model.weights.T[first:],
                intercept_=model.intercepts[first:],
                classes_=model.classes_,
                n_features_in_=len(model.weights),
            )
            return self._tempered(self._weighted(linear), 1.0)
        return self._weighted(model)

    def _calibrated(self, ensemble: EnsembleClassifier, members: list[Any]) -> Any:
        powers = [1.0] * len(members) if ensemble.member_powers is None else ensemble.member_powers
        members, weights = list(map(self._tempered, members, powers)), ensemble.weights
        if ensemble.vote == "hard":
            weights = [1.0] * len(members) + [0.5 / len(members)] * len(members)
            members = [self._tempered(member, _WHOLE_VOTE) for member in members] + members
        model = self._tempered(_vote(members, weights, ensemble.classes_), ensemble.power)
        if ensemble.threshold == 0.5:
            return model
        result = FixedThresholdClassifier(model, threshold=ensemble.threshold)
        return _with(result, estimator_=model)

    def _tempered(self, model: Any, power: float) -> Any:
        """``sharpen`` and the softmax of margins, each as a logistic regression on a model."""
        has_probabilities = isinstance(model, Tempered) or hasattr(model, "predict_proba")
        if has_probabilities and power == 1:
            return model
        if self.for_script:
            return _with(Tempered(model, power), classes_=model.classes_)
        n_classes = len(model.classes_)
        size = 1 if n_classes == 2 else n_classes
        slope = power if has_probabilities else 2.0 if n_classes == 2 else 1.0
        last = _with(
            LogisticRegression(),
            coef_=slope * np.eye(size),
            intercept_=np.zeros(size),
            classes_=np.arange(n_classes),
            n_features_in_=size,
        )
        if has_probabilities:
            add_floor = partial(np.polyval, np.array([1, FLOOR]) / (1 + n_classes * FLOOR))
            log = FunctionTransformer(logit if n_classes == 2 else np.log)
            last = make_pipeline(FunctionTransformer(add_floor), log, last)
        method = "predict_proba" if has_probabilities else "decision_function"
        stack = _with(
            StackingClassifier([("model", model)], last, stack_method=method),
            estimators_=[model],
            named_estimators_=Bunch(model=model),
            final_estimator_=last,
            stack_method_=[method],
            classes_=model.classes_,
            _label_encoder=_with(LabelEncoder(), classes_=model.classes_),
        )
        return stack if has_probabilities else self._tempered(stack, power)

    def _transformers(
        self, step: Any, positions: np.ndarray, width: int
    ) -> tuple[list[Any], np.ndarray, int]:
        """Plain steps, and the positions and width of what they return."""
        if isinstance(step, Pipeline):
            steps = []
            for _, inner in step.steps:
                new, positions, width = self._transformers(inner, positions, width)
                steps += new
            return steps, positions, width
        if is_identity(step) or isinstance(step, TableEncoder):
            return [], positions, width
        if isinstance(step, BaseSelector) and step.encode == NATIVE:
            return [], self.native[step._kept_in_order], width
        if isinstance(step, BaseSelector):
            return [], positions[step.support_[step.encoder_.source_]], width
        if hasattr(step, "get_support"):
            return [], positions[step.get_support()], width
        if isinstance(step, FeatureUnion) and not step.transformer_weights:
            branches = [self._transformers(s, positions, width) for _, s in step.transformer_list]
            steps = [_chain(*s, *_take(p[p >= 0], w)) for s, p, w in branches if p.max() >= 0]
            return [make_union(*steps)], *_packed(np.concatenate([p for _, p, _ in branches]))
        taken = _take(positions[positions >= 0], width)
        if isinstance(step, COLUMNWISE):
            return [*taken, _on_columns(step, positions >= 0)], *_packed(positions)
        n_outputs = step.transform(np.ones((2, len(positions)))).shape[1]
        return [*taken, self._transformer(step, len(positions))], np.arange(n_outputs), n_outputs

    def _transformer(self, step: Any, width: int) -> Any:
        if isinstance(step, Standardizer):
            return _scaler(step)
        if isinstance(step, RankScaler):
            count = len(step.quantiles_)
            ranks = _with(
                QuantileTransformer(n_quantiles=count, subsample=None),
                quantiles_=step.quantiles_,
                references_=np.linspace(0, 1, count),
                n_quantiles_=count,
                n_features_in_=width,
            )
            centring = MinMaxScaler((-HALF_WIDTH, HALF_WIDTH)).fit([[0] * width, [1] * width])
            return make_pipeline(ranks, centring)
        if isinstance(step, KernelFeatures):
            size = len(step.components_)
            kernel = _with(
                Nystroem(step.kernel, gamma=1.0, n_components=size, random_state=step.random_state),
                components_=step.components_,
                normalization_=step.normalization_,
                n_features_in_=len(step.weights_),
                _n_features_out=size,
            )
            weigh = FunctionTransformer(partial(np.multiply, step.weights_))
            return make_pipeline(*_take(step.columns_, width), weigh, kernel)
        if type(step).__name__ == "StackingEstimator":  # TPOT's: predictions, then the input.
            model = self.model(step.estimator, np.arange(width), width)
            votes = [_vote([model], None, getattr(model, "classes_", None))]
            if is_classifier(model):
                hard = copy(votes[0]).set_params(voting="hard")
                votes = [hard, *votes] if hasattr(model, "predict_proba") else [hard]
            return make_union(*votes, _chain())
        return step


def _with(estimator: Any, **attributes: Any) -> Any:
    vars(estimator).update(attributes)
    return estimator


def _chain(*steps: Any) -> Any:
    flat = [s for step in steps for s in (step if isinstance(step, Pipeline) else [step])]
    return make_pipeline(*flat) if flat[1:] else flat[0] if flat else FunctionTransformer()


def _take(positions: np.ndarray, width: int) -> list[ColumnTransformer]:
    if np.array_equal(positions, np.arange(width)):
        return []
    selected = ColumnTransformer([("selected", "passthrough", positions.tolist())])
    return [selected.fit(np.zeros((1, width)))]


def _packed(positions: np.ndarray) -> tuple[np.ndarray, int]:
    present = positions >= 0
    return np.where(present, np.cumsum(present) - 1, -1), int(present.sum())


def _on_columns(scaler: Any, mask: np.ndarray) -> Any:
    sliced = {
        n: v[mask] for n, v in vars(scaler).items() if np.shape(v) == mask.shape and n[-1] == "_"
    }
    return _with(copy(scaler), **sliced, n_features_in_=int(mask.sum()))


def _scaler(ours: Standardizer) -> StandardScaler:
    fitted = StandardScaler().fit(np.zeros((1, len(ours.scale_))))
    return _with(fitted, mean_=ours.offset_, scale_=ours.scale_, var_=ours.scale_**2)


def _labelled(classifier: Any, classes: np.ndarray) -> Any:
    return classifier if is_numbered(classes) else _vote([classifier], None, classes)


def _clipped(regressor: Any, low: float, high: float) -> Any:
    if np.isinf(high):
        return regressor
    bounds = {"a_min": low, "a_max": high}
    clip = FunctionTransformer(inverse_func=np.clip, inv_kw_args=bounds, check_inverse=False)
    result = TransformedTargetRegressor(regressor, transformer=clip)
    return _with(result, regressor_=regressor, transformer_=clip, _training_dim=1)


def _vote(members: list[Any], weights: Sequence[float] | None, classes: Any = None) -> Any:
    """The mean of fitted members. For classifiers it also turns class numbers into labels."""
    named = [(f"member{i + 1}", member) for i, member in enumerate(members)]
    fitted = {"estimators_": members, "named_estimators_": Bunch(**dict(named))}
    if classes is None:
        return _with(VotingRegressor(named, weights=weights), **fitted)
    vote = VotingClassifier(named, voting="soft", weights=weights)
    return _with(vote, **fitted, classes_=classes, le_=_with(LabelEncoder(), classes_=classes))


class _CheckedPickler(pickle.Pickler):
    """Visits every part of a model, and refuses one that the libraries do not define."""

    def __init__(self, file: io.BytesIO, for_script: bool) -> None:
        super().__init__(file)
        self._own = Tempered if for_script else None

    def reducer_override(self, part: Any) -> Any:
        named = part if hasattr(part, "__qualname__") else type(part)
        library = (getattr(named, "__module__", None) or "builtins").partition(".")[0]
        is_known = library in _LIBRARIES or library in sys.stdlib_module_names
        if not is_known and named is not self._own:
            raise ValueError(
                f"{named.__qualname__} from {library} cannot be converted to the classes of "
                "scikit-learn, LightGBM or XGBoost. Save the model with joblib instead."
            )
        return NotImplemented
