"""A search's fitted pipeline, rebuilt from the classes of scikit-learn, LightGBM and XGBoost.

Nothing is fitted again: fitted parts are taken over, and the others get their fitted attributes
from ours. Each part's parameters also describe an equivalent fit, which is what a script holds.
"""

import io
import pickle
import sys
from collections.abc import Mapping
from copy import copy, deepcopy
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import is_classifier
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import VotingClassifier
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import FeatureUnion, Pipeline, make_union
from sklearn.preprocessing import (
    FunctionTransformer,
)

from fspl_tpot.data.encoder import TableEncoder
from fspl_tpot.data.scaling import Standardizer
from fspl_tpot.export import plain_parts as parts
from fspl_tpot.export.plain_encoder import LEFT_OUT, plain_encoder
from fspl_tpot.export.plain_formula import plain_formula
from fspl_tpot.export.tempered import Tempered
from fspl_tpot.learners.adapters import AdaptedClassifier, BoostingClassifier
from fspl_tpot.learners.ensemble import EnsembleClassifier, EnsembleRegressor
from fspl_tpot.learners.formula_learner import FormulaLearner
from fspl_tpot.learners.kernel_ridge import KernelFeatures
from fspl_tpot.learners.linear import TunedRidgeClassifier, Wrapper
from fspl_tpot.learners.members import encoder_of
from fspl_tpot.learners.rank_scaling import RankScaler
from fspl_tpot.learners.voting import AveragingLearner, VotingLearner
from fspl_tpot.selection.base import NATIVE, BaseSelector
from fspl_tpot.selection.embedded import LinearModel, Rescaled
from fspl_tpot.selection.embedded_estimators import EmbeddedClassifier, EmbeddedRegressor
from fspl_tpot.selection.used_features import COLUMNWISE, is_identity, used_features

#: The libraries whose classes a plain model may hold, besides Python's own.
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
_WHOLE_VOTE_POWER = 1e9


def to_plain_model(fitted: Any, *, for_script: bool = False) -> Pipeline:
    """An ensemble of members, or one member, as the steps "encode" and "model".

    A model ``for_script`` may hold the class ``Tempered``, whose source the script includes.
    """
    if isinstance(fitted, Pipeline) and len(fitted) == 1:
        fitted = fitted[0]
    members = [fitted] if isinstance(fitted, Pipeline) else fitted.estimators_
    encoder = encoder_of(members[0])
    encoded, native = _features_needed(members, encoder.n_features_in_)
    plain = plain_encoder(encoder, encoded, native)

    class_weight = _class_weight_by_number(fitted) if for_script else None
    converter = _Converter(members, for_script, plain.features, class_weight)
    model = converter.model(fitted, _Columns(plain.columns, plain.width))
    _CheckedPickler(io.BytesIO(), for_script).dump(model)
    return deepcopy(Pipeline([("encode", plain.transformer), ("model", model)]))


def _features_needed(members: list[Pipeline], n_features: int) -> tuple[np.ndarray, np.ndarray]:
    """Masks of the features that some member reads encoded, and that some reads as they are."""
    encoded = np.zeros(n_features, dtype=bool)
    native = np.zeros(n_features, dtype=bool)
    for member in members:
        if getattr(member[0], "encode", None) == NATIVE:
            native |= used_features(member)
        else:
            encoded |= used_features(member)
    return encoded, native


def _class_weight_by_number(ensemble: Any) -> Any:
    """An ensemble's ``class_weight`` for its members, which see the classes numbered."""
    weights = getattr(ensemble, "class_weight", None)
    if not isinstance(weights, Mapping):
        return weights
    labels = ensemble.classes_.tolist()
    return {number: weights.get(label, 1.0) for number, label in enumerate(labels)}


class _Columns(NamedTuple):
    """Where the plain model's matrix holds the columns that one of our steps is given."""

    #: The position of each column. One that no later step reads may be ``LEFT_OUT``.
    positions: np.ndarray
    #: The number of columns in that matrix.
    width: int

    @classmethod
    def in_order(cls, width: int) -> "_Columns":
        """The matrix holds exactly the step's columns."""
        return cls(np.arange(width), width)

    @classmethod
    def side_by_side(cls, is_present: np.ndarray) -> "_Columns":
        """The matrix holds exactly those of the step's columns that are under a mask."""
        positions = np.where(is_present, np.cumsum(is_present) - 1, LEFT_OUT)
        return cls(positions, int(is_present.sum()))

    @property
    def is_present(self) -> np.ndarray:
        return self.positions != LEFT_OUT

    def select(self, mask: np.ndarray) -> "_Columns":
        """Some of the columns, in the same matrix."""
        return _Columns(self.positions[mask], self.width)

    def taking_steps(self) -> list[Any]:
        """The plain steps that take the columns which are present out of the matrix."""
        return parts.take_columns(self.positions[self.is_present], self.width)


class _Converter:
    """Converts fitted steps, and keeps track of where their input columns are.

    The ``members`` start from the table's encoding, whose columns each may take in its own order.
    ``native_positions`` says where the encoder's output holds each feature as it is.
    """

    def __init__(
        self,
        members: list[Pipeline],
        for_script: bool,
        native_positions: np.ndarray,
        class_weight: Any,
    ) -> None:
        self.members = members
        self.for_script = for_script
        self.native_positions = native_positions
        self.class_weight = class_weight

    def model(self, step: Any, columns: _Columns) -> Any:
        """The plain form of anything that predicts."""
        if any(step is member for member in self.members):
            columns = columns.select(encoder_of(step)._columns)
        if isinstance(step, Pipeline):
            transformers, columns = self._transformers(step[:-1], columns)
            return parts.chain(*transformers, self.model(step[-1], columns))
        if isinstance(step, EnsembleClassifier):
            return self._classifier_ensemble(step, columns)
        if isinstance(step, EnsembleRegressor):
            return self._regressor_ensemble(step, columns)
        if isinstance(step, AdaptedClassifier | BoostingClassifier):
            classifier = self._with_probabilities(self.model(step.estimator_, columns))
            return parts.labelled(classifier, step.classes_)
        taking_steps = parts.take_columns(columns.positions, columns.width)
        return parts.chain(*taking_steps, self._learner(step, len(columns.positions)))

    def _regressor_ensemble(self, ensemble: EnsembleRegressor, columns: _Columns) -> Any:
        low, high = ensemble.bounds_
        members = [self.model(member, columns) for member in ensemble.estimators_]
        members = [parts.clipped(member, low, high) for member in members]
        return parts.mean_of_members(members, ensemble.weights)

    def _classifier_ensemble(self, ensemble: EnsembleClassifier, columns: _Columns) -> Any:
        powers = ensemble.member_powers
        if powers is None:
            powers = [1.0] * len(ensemble.estimators_)
        members = [
            self._tempered(self.model(member, columns), power)
            for member, power in zip(ensemble.estimators_, powers, strict=True)
        ]
        if ensemble.vote == "hard":
            mean = self._majority(members, ensemble.classes_)
        else:
            mean = parts.mean_of_members(members, ensemble.weights, ensemble.classes_)
        model = self._tempered(mean, ensemble.power)
        if ensemble.threshold == 0.5:
            return model
        thresholded = FixedThresholdClassifier(model, threshold=ensemble.threshold)
        return parts.as_fitted(thresholded, estimator_=model)

    def _majority(self, members: list[Any], classes: np.ndarray) -> Any:
        """One whole vote for each member. Their mean probabilities add half a vote, for ties."""
        whole_votes = [self._tempered(member, _WHOLE_VOTE_POWER) for member in members]
        vote_weights = [1.0] * len(members)
        tie_weights = [0.5 / len(members)] * len(members)
        return parts.mean_of_members(whole_votes + members, vote_weights + tie_weights, classes)

    def _learner(self, step: Any, width: int) -> Any:
        """The plain form of a learner that is given exactly its own ``width`` columns."""
        columns = _Columns.in_order(width)
        if isinstance(step, VotingLearner | AveragingLearner):
            return self.model(step.model_, columns)
        if isinstance(step, TunedRidgeClassifier):
            classifier = self._with_probabilities(self._weighted(step.estimator_))
            return self._tempered(classifier, step.power_)
        if isinstance(step, FormulaLearner):
            terms_and_scaler, linear = plain_formula(step)
            return parts.chain(terms_and_scaler, self._weighted(linear))
        if isinstance(step, Wrapper):
            return self.model(step.estimator_, columns)
        if isinstance(step, TransformedTargetRegressor):
            regressor = self.model(step.regressor_, columns)
            return parts.as_fitted(copy(step), regressor=regressor, regressor_=regressor)
        if isinstance(step, EmbeddedClassifier):
            return parts.labelled(self._embedded(step), step.classes_)
        if isinstance(step, EmbeddedRegressor):
            return self._embedded(step)
        if isinstance(step, VotingClassifier) and step.voting == "soft":
            members = [self.model(member, columns) for member in step.estimators_]
            return parts.mean_of_members(members, step.weights, step.classes_)
        return self._weighted(step)

    def _embedded(self, step: EmbeddedClassifier | EmbeddedRegressor) -> Any:
        if isinstance(step.model_, Rescaled):
            model = parts.rescaled_regressor(step.model_)
        elif isinstance(step.model_, LinearModel):
            linear = parts.linear_svc(step.model_, step.strength)
            model = self._with_probabilities(self._weighted(linear))
        else:
            model = self._weighted(step.model_)
        return parts.chain(parts.standard_scaler(step.scaler_), model)

    def _weighted(self, learner: Any) -> Any:
        """A learner that a script fits with the class weights, if there are any."""
        if self.class_weight is None:
            return learner
        weighted = Tempered(learner, class_weight=self.class_weight)
        return parts.as_fitted(weighted, classes_=learner.classes_)

    def _with_probabilities(self, classifier: Any) -> Any:
        """A classifier that has only margins gets their softmax as its probabilities."""
        return self._tempered(classifier, 1.0)

    def _tempered(self, classifier: Any, power: float) -> Any:
        """A classifier that has probabilities, and raises them to a power."""
        has_probabilities = isinstance(classifier, Tempered) or hasattr(classifier, "predict_proba")
        if has_probabilities and power == 1:
            return classifier
        if self.for_script:
            return parts.as_fitted(Tempered(classifier, power), classes_=classifier.classes_)
        if not has_probabilities:
            classifier = parts.with_softmax(classifier)
        if power == 1:
            return classifier
        return parts.sharpened(classifier, power)

    def _transformers(self, step: Any, columns: _Columns) -> tuple[list[Any], _Columns]:
        """The plain steps for anything that transforms, and where its output columns are."""
        if isinstance(step, Pipeline):
            steps = []
            for _, inner in step.steps:
                inner_steps, columns = self._transformers(inner, columns)
                steps += inner_steps
            return steps, columns
        if is_identity(step) or isinstance(step, TableEncoder):
            return [], columns
        if hasattr(step, "get_support"):
            return [], self._selected(step, columns)
        if isinstance(step, FeatureUnion) and not step.transformer_weights:
            return self._union(step, columns)

        if isinstance(step, COLUMNWISE):
            transformer = parts.scaler_of_columns(step, columns.is_present)
            output = _Columns.side_by_side(columns.is_present)
        else:
            n_inputs = len(columns.positions)
            n_outputs = step.transform(np.ones((2, n_inputs))).shape[1]
            transformer = self._transformer(step, n_inputs)
            output = _Columns.in_order(n_outputs)
        return [*columns.taking_steps(), transformer], output

    def _selected(self, selector: Any, columns: _Columns) -> _Columns:
        """A selector needs no plain step. It only changes which columns the next step takes."""
        if not isinstance(selector, BaseSelector):
            return columns.select(selector.get_support())
        if selector.encode == NATIVE:
            return _Columns(self.native_positions[selector._kept_in_order], columns.width)
        return columns.select(selector.support_[selector.encoder_.source_])

    def _union(self, union: FeatureUnion, columns: _Columns) -> tuple[list[Any], _Columns]:
        """A union of those branches that have any column which is present."""
        branches = []
        masks = []
        for _, branch in union.transformer_list:
            steps, output = self._transformers(branch, columns)
            masks.append(output.is_present)
            if output.is_present.any():
                branches.append(parts.chain(*steps, *output.taking_steps()))
        return [make_union(*branches)], _Columns.side_by_side(np.concatenate(masks))

    def _transformer(self, step: Any, width: int) -> Any:
        """The plain form of a transformer that is given exactly its own ``width`` columns."""
        if isinstance(step, Standardizer):
            return parts.standard_scaler(step)
        if isinstance(step, RankScaler):
            return parts.rank_scaler(step, width)
        if isinstance(step, KernelFeatures):
            return parts.kernel_features(step, width)
        if type(step).__name__ == "StackingEstimator":
            return self._stacking_estimator(step, width)
        return step

    def _stacking_estimator(self, step: Any, width: int) -> FeatureUnion:
        """TPOT's step that returns a model's predictions, its probabilities, and then the input."""
        model = self.model(step.estimator, _Columns.in_order(width))
        the_input = FunctionTransformer()
        # A mean of one member is a transformer, whose output is that member's.
        outputs = parts.mean_of_members([model], classes=getattr(model, "classes_", None))
        if not is_classifier(model):
            return make_union(outputs, the_input)
        predicted_class = copy(outputs).set_params(voting="hard")
        if hasattr(model, "predict_proba"):
            return make_union(predicted_class, outputs, the_input)
        return make_union(predicted_class, the_input)


class _CheckedPickler(pickle.Pickler):
    """Visits every part of a model, and refuses one that the libraries do not define."""

    def __init__(self, file: io.BytesIO, for_script: bool) -> None:
        super().__init__(file)
        self._class_in_script = Tempered if for_script else None

    def reducer_override(self, part: Any) -> Any:
        named = part if hasattr(part, "__qualname__") else type(part)
        module = getattr(named, "__module__", None) or "builtins"
        library = module.partition(".")[0]
        is_known = library in _LIBRARIES or library in sys.stdlib_module_names
        if not is_known and named is not self._class_in_script:
            raise ValueError(
                f"{named.__qualname__} from {library} cannot be converted to the classes of "
                "scikit-learn, LightGBM or XGBoost. Save the model with joblib instead."
            )
        return NotImplemented
