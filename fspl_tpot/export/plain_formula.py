"""A fitted formula learner, rebuilt from scikit-learn's classes and NumPy's functions."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.compose import ColumnTransformer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from fspl_tpot.export.plain_parts import as_fitted, chain
from fspl_tpot.learners.formula_learner import FormulaLearner
from fspl_tpot.terms.kinds import Bend, Level, Linear, Logarithm, Missing


def plain_formula(learner: FormulaLearner) -> tuple[Pipeline, Any]:
    """The steps that compute its terms and scale them, and its linear model."""
    terms = learner.design_.terms
    branches = []
    order: list[int] = []
    for kind, make_step in _STEP_BY_KIND.items():
        places = [place for place, term in enumerate(terms) if type(term) is kind]
        if places:
            of_kind = [terms[place] for place in places]
            positions = [term.feature.position for term in of_kind]
            to_units = FunctionTransformer(partial(np.multiply, 1 / learner.units_[positions]))
            steps = chain(to_units, make_step(of_kind))
            branches.append((kind.__name__.lower(), steps, learner.features_[positions].tolist()))
            order += places

    means = learner.design_.means[order]
    scales = learner.design_.scales[order]
    slopes = learner.coefficients_[1:][order]
    if not terms:
        # scikit-learn's models need a column, so they get one that has no effect.
        branches = [("nothing", FunctionTransformer(np.zeros_like), [0])]
        means = np.zeros(1)
        scales = np.ones(1)
        slopes = np.zeros((1, learner.coefficients_.shape[1]))

    make_terms = ColumnTransformer(branches).fit(np.ones((1, learner.n_features_in_)))
    scaler = as_fitted(StandardScaler(), mean_=means, scale_=scales, n_features_in_=len(means))
    return make_pipeline(make_terms, scaler), _linear_model(learner, slopes)


def _linear_model(learner: FormulaLearner, slopes: np.ndarray) -> Any:
    intercepts = learner.coefficients_[0]
    if is_classifier(learner):
        model = LogisticRegression(C=1 / learner.penalty_, max_iter=1000)
        as_fitted(model, coef_=slopes.T, intercept_=intercepts, classes_=learner.classes_)
    else:
        model = as_fitted(Ridge(learner.penalty_), coef_=slopes[:, 0], intercept_=intercepts[0])
    return as_fitted(model, n_features_in_=len(slopes))


def _lines(terms: Sequence[Any]) -> Pipeline:
    """Numbers with their missing values filled and their far values clipped."""
    fills = np.array([term.feature.fill for term in terms])
    lows = np.array([term.feature.low for term in terms])
    highs = np.array([term.feature.high for term in terms])
    return make_pipeline(
        FunctionTransformer(np.nan_to_num, kw_args={"nan": fills}),
        FunctionTransformer(np.clip, kw_args={"a_min": lows, "a_max": highs}),
    )


def _logarithms(terms: Sequence[Logarithm]) -> Pipeline:
    shifts = np.array([term.shift for term in terms])
    shift = FunctionTransformer(partial(np.add, shifts))
    return make_pipeline(_lines(terms), shift, FunctionTransformer(np.log))


def _bends(terms: Sequence[Bend]) -> Pipeline:
    knots = np.array([term.knot for term in terms])
    from_knot = FunctionTransformer(partial(np.add, -knots))
    return make_pipeline(_lines(terms), from_knot, FunctionTransformer(partial(np.maximum, 0.0)))


def _missing_values(terms: Sequence[Missing]) -> FunctionTransformer:
    return FunctionTransformer(np.isnan)


def _levels(terms: Sequence[Level]) -> FunctionTransformer:
    """The learner names each level by its code, and gives each term one level."""
    codes = np.array([float(term.levels[0]) for term in terms])
    return FunctionTransformer(partial(np.equal, codes))


_STEP_BY_KIND: dict[type, Callable[[Any], Any]] = {
    Linear: _lines,
    Logarithm: _logarithms,
    Bend: _bends,
    Missing: _missing_values,
    Level: _levels,
}
