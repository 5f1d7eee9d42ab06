"""The whole procedure that makes a formula of some rows. Each fold of the estimate repeats it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from fspl_tpot.data.containers import to_dense
from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.target import CLASSIFICATION
from fspl_tpot.formula.formula import Baseline, Formula
from fspl_tpot.formula.tuning import (
    Trial,
    further_features_stay,
    sequential_p_values,
    tune_penalty,
    tuning_folds,
)
from fspl_tpot.selection.evidence import JOINT_ROWS, PASSING_Q, Evidence, weigh_evidence
from fspl_tpot.selection.stepwise import n_candidates_for_formula, order_for_linear_model
from fspl_tpot.selector.constraints import Constraints
from fspl_tpot.terms.design import Design, choose_terms
from fspl_tpot.terms.models import CoxModel, model_for, scores_of

#: A feature adds to those before it if its p-value for that is this low.
_ADDING_P_VALUE = 0.002
#: The features after the clear ones are no mere noise if more than this share passed the filter.
_RELATED_SHARE = 1 / 3


class Fitted(NamedTuple):
    """A formula, and what the tests said of every feature on the way."""

    formula: Formula
    evidence: Evidence


class _Choice(NamedTuple):
    """As many features as are allowed, from the first pick on, and their terms."""

    features: np.ndarray
    design: Design


@dataclass(frozen=True, eq=False)
class Procedure:
    """What is the same for all rows of a table."""

    constraints: Constraints
    #: The name of each feature.
    names: list
    target_name: str | None = None

    def fit(self, data: Dataset) -> Fitted:
        """Make a formula of these rows, and of no others."""
        # 1. Test each feature against the target.
        evidence = weigh_evidence(data, self._testable(data))
        candidates = evidence.order[: n_candidates_for_formula(data)]

        # 2. Pick the features one at a time, and give each its terms.
        sample = data.sample(JOINT_ROWS)
        choice = self._choose(sample, candidates)

        # 3. Repeat that in folds, to see how many features to keep and how much to shrink them.
        size, penalty = self._tune(sample, candidates, choice, evidence)

        # 4. Fit the coefficients on all rows.
        design = choice.design.of_features(choice.features[:size])
        return Fitted(self._in_users_units(data, design, penalty), evidence)

    def _testable(self, data: Dataset) -> np.ndarray:
        """The mask of the features to choose among. The required ones may leave no room."""
        has_room = self.constraints.max_features > len(data.required)
        is_text = np.isin(np.arange(data.shape[1]), list(data.features.texts))
        return data.features.usable & ~is_text & has_room

    def _choose(self, data: Dataset, candidates: np.ndarray) -> _Choice:
        constraints = self.constraints
        found = order_for_linear_model(
            data, candidates, constraints.extra_costs, constraints.max_features
        )
        order = constraints.arrange(found.features)
        features = order[: constraints.largest_size(order)]
        return _Choice(features, choose_terms(data, features, self.names, found.has_logarithms))

    def _n_clear(self, data: Dataset, choice: _Choice, evidence: Evidence) -> int:
        """The number of features up to the last that is required, or is surely more than noise.

        Such a feature has passed the filter and adds to those before it. In one of those two tests
        it does better than the best of all the table's features would by chance. If there is none,
        any signal is spread thinly, and all the features stay.
        """
        features = choice.features
        added_p_values = sequential_p_values(data, features, choice.design)
        filter_p_values = np.exp(-evidence.strength[features])
        adds = added_p_values <= _ADDING_P_VALUE
        has_passed = evidence.q_values[features] <= PASSING_Q
        best_by_chance = PASSING_Q / max(len(evidence.order), 1)
        beats_chance = np.minimum(added_p_values, filter_p_values) <= best_by_chance
        is_clear = (adds & has_passed & beats_chance) | self.constraints.required[features]
        if not is_clear.any():
            return len(features)
        return self.constraints.cut(features, int(np.flatnonzero(is_clear)[-1]) + 1)

    def _tune(
        self, data: Dataset, candidates: np.ndarray, choice: _Choice, evidence: Evidence
    ) -> tuple[int, float]:
        """The number of features, which is that of the clear ones or all, and its penalty."""
        n_clear = self._n_clear(data, choice, evidence)
        n_allowed = len(choice.features)
        model = model_for(data.target)
        with_clear = []
        with_allowed = []
        for train_rows, test_rows in tuning_folds(data):
            train = data.take(train_rows)
            test = data.take(test_rows)
            features, design = self._choose(train, candidates)
            first_features = features[: self.constraints.cut(features, n_clear)]
            with_clear.append(Trial(design.of_features(first_features), train, test))
            with_allowed.append(Trial(design, train, test))
        if not with_allowed:
            return n_clear, model.default_penalty

        larger = tune_penalty(with_allowed, model.penalties())
        if n_clear == n_allowed:
            return n_allowed, larger.penalty
        smaller = tune_penalty(with_clear, model.penalties())
        further_q_values = evidence.q_values[choice.features[n_clear:]]
        are_related = bool(np.mean(further_q_values <= PASSING_Q) > _RELATED_SHARE)
        if further_features_stay(larger, smaller, are_related):
            return n_allowed, larger.penalty
        return n_clear, smaller.penalty

    def _in_users_units(self, data: Dataset, design: Design, penalty: float) -> Formula:
        """Fit the model, and take the centring and the scaling into its coefficients."""
        model = model_for(data.target)
        columns = design.columns(data)
        standardised = model.fit(columns, penalty)
        coefficients = standardised[1:] / design.scales[:, None]
        intercepts = standardised[0] - design.means @ coefficients

        baseline = None
        if isinstance(model, CoxModel):
            times, hazards = model.baseline(scores_of(columns, standardised))
            baseline = Baseline(tuple(times.tolist()), tuple(hazards.tolist()))
        return Formula(
            task=data.task,
            terms=design.terms,
            coefficients=tuple(map(tuple, coefficients.T.tolist())),
            intercepts=tuple(intercepts.tolist()),
            classes=tuple(data.target.classes.tolist()),
            baseline=baseline,
            target=self.target_name,
            n_columns=data.shape[1],
            has_names=isinstance(data.original, pd.DataFrame),
        )


def outputs_of(formula: Formula, data: Dataset) -> np.ndarray:
    """The probabilities, numbers or log risks for rows of the table that the formula came from."""
    positions = [feature.position for feature in formula.features]
    scores = formula.scores(to_dense(data.features.values[:, positions]))
    return formula.probabilities(scores) if data.task == CLASSIFICATION else scores
