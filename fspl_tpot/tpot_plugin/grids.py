"""Operators with their parameter values, in the form of TPOT 0.12's ``config_dict``.

A warm search offers the same ones under both generations.
"""

from collections.abc import Sequence
from copy import deepcopy
from importlib import import_module
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from fspl_tpot.data.containers import Table
from fspl_tpot.data.target import CLASSIFICATION, Target
from fspl_tpot.export.source import defaults, import_path, settings
from fspl_tpot.runtime.identity import identity
from fspl_tpot.selection.embedded import EMBEDDED
from fspl_tpot.tpot_plugin.steps import Steps

Config: TypeAlias = dict[str, dict[str, Any]]
#: Above this, the products of all pairs of columns are too many.
_MAX_COLUMNS_TO_SQUARE = 40
#: Above this, a forest that tries most columns at each split is too slow.
_MAX_COLUMNS_TO_TRY_ALL = 200
#: The fewest rows in a tree's leaf.
_LEAF_ROWS = [1, 2, 3, 5, 8, 13, 20]
#: The greatest depths of a single tree.
_DEPTHS = [2, 3, 4, 6, 8, 10]
#: The grid of an embedded method as a predictor.
_EMBEDDED_GRID = {"method": list(EMBEDDED), "strength": [0.1, 0.3, 1.0, 3.0]}
#: XGBoost grows a tree for each class in each round, so many classes get fewer rounds.
_BOOSTED_TREES = 300
#: It gets this many rounds however many classes there are.
_MIN_ROUNDS = 10
#: It gets this many rounds for regression and for few classes.
_MAX_ROUNDS = 100


def working_operators(
    X: Table, target: Target, votes: list[str], *, xgboost: bool = True
) -> Config:
    """TPOT's usual predictors and transformers, as far as they run on this table, and ours.

    TPOT's selectors are left out: they can keep nothing or take minutes, and ours does their job.
    So are neighbours and kernel machines, whose fitted models hold training rows.
    """
    config = _classifiers(X, votes) if target.task == CLASSIFICATION else _regressors(X, votes)
    if xgboost:
        config |= _xgboost(X, target)
    config |= _transformers(X)
    return deepcopy(config)


def _transformers(X: Table) -> Config:
    config: Config = {
        "sklearn.preprocessing.MaxAbsScaler": {},
        "sklearn.preprocessing.Normalizer": {"norm": ["l1", "l2", "max"]},
        "sklearn.preprocessing.Binarizer": {"threshold": [0.0, 0.25, 0.5]},
    }
    if not sparse.issparse(X):
        config |= {
            "sklearn.preprocessing.StandardScaler": {},
            "sklearn.preprocessing.MinMaxScaler": {},
            "sklearn.preprocessing.RobustScaler": {},
            "sklearn.decomposition.PCA": {},
        }
    if X.shape[1] <= _MAX_COLUMNS_TO_SQUARE:
        config["sklearn.preprocessing.PolynomialFeatures"] = {"include_bias": [False]}
    return config


def _classifiers(X: Table, votes: list[str]) -> Config:
    criterion = {"criterion": ["gini", "entropy"]}
    tree = {**criterion, "min_samples_leaf": _LEAF_ROWS, "max_depth": _DEPTHS}
    config: Config = {
        "sklearn.naive_bayes.BernoulliNB": {"alpha": [0.001, 0.01, 0.1, 1.0, 10.0]},
        "sklearn.tree.DecisionTreeClassifier": tree,
        "sklearn.ensemble.ExtraTreesClassifier": criterion | _forest(X),
        "sklearn.ensemble.RandomForestClassifier": criterion | _forest(X),
        "sklearn.linear_model.LogisticRegression": {"C": [0.001, 0.01, 0.1, 1.0, 10.0, 100.0]},
        "sklearn.svm.LinearSVC": {
            "C": [0.001, 0.01, 0.1, 1.0, 10.0],
            "penalty": ["l1", "l2"],
            "dual": [False],
            "tol": [0.01],
            "max_iter": [200],
        },
        "fspl_tpot.EmbeddedClassifier": _EMBEDDED_GRID,
        "fspl_tpot.VotingLearner": {"learners": votes, "vote": ["soft"]},
    }
    if not sparse.issparse(X):
        config["sklearn.naive_bayes.GaussianNB"] = {}
        config["sklearn.neural_network.MLPClassifier"] = {
            "alpha": [0.0001, 0.01, 1.0],
            "learning_rate_init": [0.003, 0.01],
            "max_iter": [100],
        }
    return config


def _regressors(X: Table, votes: list[str]) -> Config:
    return {
        "sklearn.tree.DecisionTreeRegressor": {
            "min_samples_leaf": _LEAF_ROWS,
            "max_depth": _DEPTHS,
        },
        "sklearn.ensemble.ExtraTreesRegressor": _forest(X),
        "sklearn.ensemble.RandomForestRegressor": _forest(X),
        "sklearn.linear_model.Ridge": {"alpha": [0.001, 0.1, 1.0, 10.0, 100.0, 1000.0]},
        "fspl_tpot.EmbeddedRegressor": _EMBEDDED_GRID,
        "fspl_tpot.AveragingLearner": {"learners": votes},
    }


def _column_shares(X: Table) -> list[float]:
    """The shares of the columns that a tree may try."""
    shares = [0.05, 0.1, 0.2]
    if X.shape[1] <= _MAX_COLUMNS_TO_TRY_ALL:
        shares += [0.35, 0.5, 0.75, 1.0]
    return shares


def _forest(X: Table) -> dict[str, Any]:
    features = ["sqrt", *_column_shares(X)]
    return {"min_samples_leaf": _LEAF_ROWS, "max_features": features, "bootstrap": [True, False]}


def _xgboost(X: Table, target: Target) -> Config:
    if target.is_regression:
        return {"xgboost.XGBRegressor": _boosting(X, _MAX_ROUNDS)}
    if np.bincount(target.values).min() < 2:  # XGBoost wants every class in every fold.
        return {}
    rounds = int(np.clip(_BOOSTED_TREES // len(target.classes), _MIN_ROUNDS, _MAX_ROUNDS))
    return {"xgboost.XGBClassifier": _boosting(X, rounds)}


def _boosting(X: Table, rounds: int) -> dict[str, Any]:
    return {
        "n_estimators": [rounds],
        "max_depth": [2, 3, 4, 6, 8],
        "learning_rate": [0.05, 0.1, 0.2, 0.5],
        "subsample": [0.5, 0.75, 1.0],
        "colsample_bytree": _column_shares(X)[1:],
        "max_bin": [64],
        "n_jobs": [1],
        "verbosity": [0],
    }


def operator_class(path: str) -> type:
    """The class that a config's key names."""
    module, _, name = path.rpartition(".")
    return getattr(import_module(module), name)


def path_of(step: Any, config: Config) -> str:
    """The key of a step's class: the one that ``config`` has, or a new one."""
    name = type(step).__name__
    for path in config:
        if path.endswith(f".{name}"):
            if operator_class(path) is not type(step):
                raise ValueError(f"TPOT knows operators by name, and {name} is taken by {path}.")
            return path
    return f"{import_path(type(step))}.{name}"


def copy_config(config: Config) -> Config:
    """A copy whose grids can be changed. TPOT allows None for an empty grid; here it is a dict."""
    return {path: dict(grid or {}) for path, grid in config.items()}


def extend_grids(config: Config, pipelines: Sequence[Steps]) -> Config:
    """A copy of ``config`` from which TPOT could draw every step of the pipelines."""
    result = copy_config(config)
    steps = [step for pipeline in pipelines for step in pipeline]
    # A parameter that one step adds needs the value of every step, so all are added first.
    for step in steps:
        path = path_of(step, result)
        grid = result.setdefault(path, {})
        _add_parameters(grid, step, with_defaults=path in config)
    for step in steps:
        _add_values(result[path_of(step, result)], step)
    return result


def _add_parameters(grid: dict[str, Any], step: Any, *, with_defaults: bool) -> None:
    """Add the parameters that a step sets and the grid lacks.

    An operator that was in the config has used their defaults so far, and keeps them as a choice.
    """
    usual = defaults(step.__class__)
    for name in sorted(settings(step)):
        if name in grid or name == "random_state":
            continue
        grid[name] = []
        if with_defaults and name in usual:
            grid[name].append(usual[name])


def _add_values(grid: dict[str, Any], step: Any) -> None:
    """Add a step's value of each of the grid's parameters."""
    given = step.get_params(deep=False)
    for name, values in grid.items():
        value = given.get(name)
        if isinstance(values, dict):  # TPOT's form for an inner estimator, which has one class.
            grid[name] = [value]
        elif position_of(value, values) is None:
            grid[name] = [*values, value]


def position_of(value: Any, values: Sequence[Any]) -> int | None:
    """Where ``value`` stands, if it does. The values 1, 1.0 and True all differ."""
    keys = [identity(one) for one in values]
    key = identity(value)
    return keys.index(key) if key in keys else None
