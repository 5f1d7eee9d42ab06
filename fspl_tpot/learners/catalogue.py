"""The learners that a gene can name. Each has a classifier form and a regressor form."""

import math
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    GradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Lasso, LogisticRegression, Ridge
from sklearn.multioutput import MultiOutputRegressor
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVR
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils import get_tags

from fspl_tpot.data.target import Target
from fspl_tpot.learners.adapters import AdaptedClassifier, BoostingClassifier
from fspl_tpot.learners.boosting import LightGBMClassifier, LightGBMRegressor
from fspl_tpot.learners.formula_learner import FormulaClassifier, FormulaRegressor
from fspl_tpot.learners.hyperparameters import Choice, Parameters, Range
from fspl_tpot.learners.kernel_ridge import MAX_CENTRES, KernelFeatures
from fspl_tpot.learners.linear import LogLinearRegressor, TunedRidgeClassifier, TunedRidgeRegressor
from fspl_tpot.learners.rank_scaling import RankScaler
from fspl_tpot.learners.sampled import SampledClassifier, SampledRegressor
from fspl_tpot.runtime.identity import identity
from fspl_tpot.runtime.parameters import set_everywhere
from fspl_tpot.selection.embedded_estimators import EmbeddedClassifier, EmbeddedRegressor

#: Any learner takes this beside its hyperparameters: the most rows that it is fitted on.
SAMPLE_ROWS = "sample_rows"
#: The learner that fits the model of a formula.
FORMULA = "formula"


@dataclass(frozen=True, repr=False)
class Learner:
    """One choice for a gene's third slot.

    Parameters
    ----------
    classifier, regressor : callable
        An estimator class, or any function from the hyperparameters to an unfitted estimator.
        It is fitted on standardised features. A form that is None cannot be used for its task.
    parameters : dict of str to Range or Choice
        The hyperparameters that evolve.
    takes_categories : bool, default=False
        Fit it on the features themselves instead: missing values stay, and a table with categories
        comes as a frame in which they have that dtype.

    Examples
    --------
    >>> from sklearn.naive_bayes import GaussianNB
    >>> smoothing = Range(1e-9, 1.0, default=1e-9, scale="log")
    >>> learner = Learner(GaussianNB, parameters={"var_smoothing": smoothing})
    >>> list(learner.parameters)
    ['var_smoothing']
    """

    classifier: Callable[..., BaseEstimator] | None
    regressor: Callable[..., BaseEstimator] | None = None
    parameters: Parameters = field(default_factory=dict, kw_only=True)
    takes_categories: bool = field(default=False, kw_only=True)

    def __repr__(self) -> str:
        return f"<Learner with the parameters {list(self.parameters)}>"

    def build(self, values: dict[str, Any], *, outputs: int, seed: int) -> BaseEstimator:
        """Make an unfitted estimator.

        Parameters
        ----------
        values : dict
            A value for each hyperparameter and, to fit on only so many rows, ``sample_rows``.
        outputs : int
            Zero for a classifier; for a regressor, the number of targets.
        seed : int
            Given to every ``random_state`` in the estimator.

        Returns
        -------
        estimator
            A classifier with ``predict_proba``, or a regressor.
        """
        hyperparameters = dict(values)
        n_rows = hyperparameters.pop(SAMPLE_ROWS, None)
        estimator = self._build(hyperparameters, outputs, seed)
        if n_rows is None:
            return estimator
        sampled = SampledClassifier if outputs == 0 else SampledRegressor
        return sampled(estimator, n_rows, seed)

    def _build(self, values: dict[str, Any], outputs: int, seed: int) -> BaseEstimator:
        is_classification = outputs == 0
        make = self.classifier if is_classification else self.regressor
        if make is None:
            form = "classifier" if is_classification else "regressor"
            raise ValueError(f"The learner {self.classifier or self.regressor} has no {form} form.")
        estimator = set_everywhere(make(**values), "random_state", seed)
        if is_classification and not hasattr(estimator, "predict_proba"):
            return AdaptedClassifier(estimator)
        if outputs > 1 and not get_tags(estimator).target_tags.multi_output:
            return MultiOutputRegressor(estimator)
        return estimator


@dataclass(frozen=True, repr=False)
class _EmbeddedLearner(Learner):
    """For one target it is the embedded method itself, and ``regressor`` is for many at once."""

    method: str = field(default="svc", kw_only=True)

    def _build(self, values: dict[str, Any], outputs: int, seed: int) -> BaseEstimator:
        if outputs == 1:
            return EmbeddedRegressor(self.method, random_state=seed, **values)
        return super()._build(values, outputs, seed)


def _embedded(method: str, for_many_targets: Callable[..., BaseEstimator]) -> Learner:
    strength = {"strength": Range(0.1, 10.0, default=1.0, scale="log")}
    classifier = partial(EmbeddedClassifier, method)
    return _EmbeddedLearner(classifier, for_many_targets, parameters=strength, method=method)


# A pickled learner names the functions below, so they keep their names and their parameters.


def _tree_regressor(strength: float) -> BaseEstimator:
    return DecisionTreeRegressor(min_samples_leaf=max(round(2 * strength), 1))


def _lasso_regressor(strength: float) -> BaseEstimator:
    return Lasso(alpha=0.03 * strength, precompute=True, tol=1e-3)


def _svc_regressor(strength: float) -> BaseEstimator:
    return LinearSVR(C=0.1 / strength, loss="squared_epsilon_insensitive", dual=False)


def _kernel_regressor(C: float) -> BaseEstimator:
    """A least-squares support vector machine, which solves for all outputs at once."""
    centring = StandardScaler(with_std=False)
    return TransformedTargetRegressor(KernelRidge(1 / C, kernel="rbf"), transformer=centring)


def _ridge(C: float) -> BaseEstimator:
    return Ridge(alpha=1 / C)


def _forest(kind: Any, features: Any, leaf: int) -> BaseEstimator:
    return kind(max_features=features, min_samples_leaf=leaf)


def _boosted_regressor(learning_rate: float, depth: int) -> BaseEstimator:
    return GradientBoostingRegressor(
        n_estimators=50, learning_rate=learning_rate, max_depth=depth, max_features="sqrt"
    )


def _on_ranks(make: Callable[..., BaseEstimator], **values: Any) -> BaseEstimator:
    return make_pipeline(RankScaler(), make(**values))


def _kernel_ridge(kind: Any, weighting: float, kernel: str = "laplacian") -> BaseEstimator:
    features = KernelFeatures(weighting, continuous=kind is TunedRidgeRegressor, kernel=kernel)
    return make_pipeline(features, kind())


def _network(kind: Any, alpha: float, width: int, iterations: int = 60) -> BaseEstimator:
    network = kind(hidden_layer_sizes=(width,), alpha=alpha, solver="lbfgs", max_iter=iterations)
    if kind is MLPRegressor:
        return TransformedTargetRegressor(network, transformer=StandardScaler())
    return network


def _ranked(learner: Learner) -> Learner:
    """The same learner, fitted on the ranks of the features."""
    assert learner.classifier is not None
    assert learner.regressor is not None
    return Learner(
        partial(_on_ranks, learner.classifier),
        partial(_on_ranks, learner.regressor),
        parameters=learner.parameters,
    )


_FOREST: Parameters = {
    "features": Choice(("sqrt", "log2", 0.3)),
    "leaf": Range(1, 10, default=1, scale="log", type=int),
}

LEARNERS = {
    "tree": _embedded("tree", _tree_regressor),
    "lasso": _embedded("lasso", _lasso_regressor),
    "svc": _embedded("svc", _svc_regressor),
    "random_forest": Learner(
        partial(_forest, RandomForestClassifier),
        partial(_forest, RandomForestRegressor),
        parameters=_FOREST,
    ),
    "extra_trees": Learner(
        partial(_forest, ExtraTreesClassifier),
        partial(_forest, ExtraTreesRegressor),
        parameters=_FOREST,
    ),
    "boosting": Learner(
        BoostingClassifier,
        _boosted_regressor,
        parameters={
            "learning_rate": Range(0.03, 0.5, default=0.2, scale="log"),
            "depth": Range(2, 6, default=3, type=int),
        },
    ),
    "linear": Learner(
        partial(LogisticRegression, tol=1e-3, max_iter=200),
        _ridge,
        parameters={"C": Range(0.001, 100.0, default=1.0, scale="log")},
    ),
    "kernel_svc": Learner(
        partial(SVC, max_iter=100_000),
        _kernel_regressor,
        parameters={"C": Range(0.1, 100.0, default=3.0, scale="log")},
    ),
    "neighbors": Learner(
        KNeighborsClassifier,
        KNeighborsRegressor,
        parameters={
            "n_neighbors": Range(1, 25, default=5, scale="log", type=int),
            "weights": Choice(("distance", "uniform")),
        },
    ),
    "lightgbm": Learner(
        LightGBMClassifier,
        LightGBMRegressor,
        parameters={
            "learning_rate": Range(0.03, 0.3, default=0.1, scale="log"),
            "leaves": Range(2, 256, default=16, scale="log", type=int),
            "features": Range(0.1, 1.0, default=0.5),
            "extra_trees": Choice((False, True)),
        },
        takes_categories=True,
    ),
    FORMULA: Learner(
        FormulaClassifier,
        FormulaRegressor,
        parameters={"shrinkage": Range(0.0, 4.0, default=0.0)},
        takes_categories=True,
    ),
    "ridge": Learner(TunedRidgeClassifier, TunedRidgeRegressor),
    "pls": Learner(
        TunedRidgeClassifier,
        TunedRidgeRegressor,
        parameters={"components": Range(1, 30, default=8, scale="log", type=int)},
    ),
    "gaussian": Learner(
        partial(_kernel_ridge, TunedRidgeClassifier, kernel="rbf"),
        partial(_kernel_ridge, TunedRidgeRegressor, kernel="rbf"),
        parameters={"weighting": Range(0.0, 1.5, default=0.7)},
    ),
    "laplacian": Learner(
        partial(_kernel_ridge, TunedRidgeClassifier),
        partial(_kernel_ridge, TunedRidgeRegressor),
        parameters={"weighting": Range(0.0, 1.5, default=0.7)},
    ),
    "network": Learner(
        partial(_network, MLPClassifier),
        partial(_network, MLPRegressor),
        parameters={
            "alpha": Range(0.01, 30.0, default=3.0, scale="log"),
            "width": Range(8, 128, default=32, scale="log", type=int),
        },
    ),
}
LEARNERS |= {
    "rank_linear": _ranked(LEARNERS["linear"]),
    "rank_kernel_svc": _ranked(LEARNERS["kernel_svc"]),
    "rank_ridge": _ranked(LEARNERS["ridge"]),
    "rank_gaussian": _ranked(LEARNERS["gaussian"]),
    "rank_laplacian": _ranked(LEARNERS["laplacian"]),
    "log_linear": replace(LEARNERS["linear"], regressor=LogLinearRegressor),
    "log_lightgbm": replace(LEARNERS["lightgbm"], regressor=partial(LightGBMRegressor, log=True)),
}
#: A fitted model of these holds training rows, so a search tries them only if it is given them.
STORE_ROWS = ("kernel_svc", "rank_kernel_svc", "neighbors")
#: These model the log of the mean, so they are tried only on a target that has bounds.
_LOG_LEARNERS = ("log_linear", "log_lightgbm")
#: The largest dense matrix that a learner may make, of the table or of its kernel features.
_MAX_DENSE_CELLS = 2e7
#: These make a dense matrix of the table.
_DENSE = ("ridge", "pls", "network", "rank_linear", "rank_ridge", FORMULA)
#: These make a dense matrix of kernel features too.
_KERNELS = ("gaussian", "laplacian", "rank_gaussian", "rank_laplacian")
#: The models of these grow with their training rows.
_GROWING = ("random_forest", "extra_trees", *STORE_ROWS)
#: A search takes them up to this many rows. A forest is then some hundreds of megabytes.
_MAX_ROWS_OF_GROWING = 30_000


def is_built_in(name: str, learner: Learner) -> bool:
    """Whether a learner builds what ours of that name does. ``clone`` and pickle make copies."""
    if name not in LEARNERS:
        return False
    return _forms(learner) == _forms(LEARNERS[name])


def _forms(learner: Learner) -> Hashable:
    return identity([learner.classifier, learner.regressor])


def max_training_rows(name: str, n_columns: int) -> float:
    """The most rows that a search gives a learner on a long table, to bound the memory."""
    if name in _GROWING:
        return _MAX_ROWS_OF_GROWING
    if name in _KERNELS:
        return _MAX_DENSE_CELLS / max(n_columns, MAX_CENTRES)
    if name in _DENSE:
        return _MAX_DENSE_CELLS / n_columns
    return math.inf


def default_learners(shape: tuple[int, int], target: Target) -> dict[str, Learner]:
    """The built-in learners that evolve on a table, and whose models hold none of its rows.

    Ranks, kernels and networks need a dense matrix, and are left out where that is too large.
    """
    n_rows, n_columns = shape
    left_out = [*STORE_ROWS, FORMULA]
    for name in (*_DENSE, *_KERNELS):
        if n_rows > max_training_rows(name, n_columns):
            left_out.append(name)
    if target.bounds is None:
        left_out += _LOG_LEARNERS
    return {name: learner for name, learner in LEARNERS.items() if name not in left_out}


def on_sample(learners: Mapping[str, Learner], n_rows: int | None) -> Mapping[str, Learner]:
    """The learners, so that every gene of them is fitted on at most ``n_rows`` rows."""
    if n_rows is None:
        return learners
    limit = {SAMPLE_ROWS: Choice((n_rows,))}
    return {
        name: replace(learner, parameters={**learner.parameters, **limit})
        for name, learner in learners.items()
    }
