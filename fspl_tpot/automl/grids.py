"""Operators with their parameter values, in the form of TPOT 0.12's ``config_dict``.

A warm search offers the same ones under both generations.
"""

from collections.abc import Sequence
from importlib import import_module
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from fspl_tpot.automl.source import defaults, describe, home, settings
from fspl_tpot.automl.steps import Steps
from fspl_tpot.selection.embedded import EMBEDDED
from fspl_tpot.tables.frames import Table
from fspl_tpot.tables.target import Labels

Config: TypeAlias = dict[str, dict[str, Any]]
_MAX_COLUMNS_TO_SQUARE = 40
#: Above these, fitting time grows faster than the table.
MAX_KERNEL_ROWS = 5000
_MAX_COLUMNS_TO_TRY_ALL = 200


def working_operators(X: Table, labels: Labels) -> Config:
    """TPOT's usual classifiers and transformers, as far as they run on this table, and ours.

    TPOT's selectors are left out: they can keep nothing or take minutes, and ours does their job.
    """
    n_rows, n_columns = X.shape
    shares = [0.05, 0.1, 0.2] + [0.35, 0.5, 0.75, 1.0] * (n_columns <= _MAX_COLUMNS_TO_TRY_ALL)
    tree = {"criterion": ["gini", "entropy"], "min_samples_leaf": [1, 2, 3, 5, 8, 13, 20]}
    forest = {**tree, "max_features": ["sqrt", *shares], "bootstrap": [True, False]}
    votes = ["extra_trees+svc", "boosting+extra_trees+linear", "boosting+random_forest"]
    config: Config = {
        "sklearn.naive_bayes.BernoulliNB": {"alpha": [0.001, 0.01, 0.1, 1.0, 10.0]},
        "sklearn.tree.DecisionTreeClassifier": {**tree, "max_depth": [2, 3, 4, 6, 8, 10]},
        "sklearn.ensemble.ExtraTreesClassifier": dict(forest),
        "sklearn.ensemble.RandomForestClassifier": dict(forest),
        "sklearn.neighbors.KNeighborsClassifier": {
            "n_neighbors": [n for n in (1, 3, 5, 7, 11, 15, 25, 40) if n <= max(n_rows // 4, 1)],
            "weights": ["uniform", "distance"],
            "p": [1, 2],
        },
        "sklearn.linear_model.LogisticRegression": {"C": [0.001, 0.01, 0.1, 1.0, 10.0, 100.0]},
        "sklearn.svm.LinearSVC": {
            "C": [0.001, 0.01, 0.1, 1.0, 10.0],
            "penalty": ["l1", "l2"],
            "dual": [False],
            "tol": [0.01],
            "max_iter": [200],
        },
        "fspl_tpot.EmbeddedClassifier": {"method": [*EMBEDDED], "strength": [0.1, 0.3, 1.0, 3.0]},
        "fspl_tpot.VotingLearner": {"learners": votes, "vote": ["soft"]},
        "sklearn.preprocessing.MaxAbsScaler": {},
        "sklearn.preprocessing.Normalizer": {"norm": ["l1", "l2", "max"]},
        "sklearn.preprocessing.Binarizer": {"threshold": [0.0, 0.25, 0.5]},
    }
    if n_rows <= MAX_KERNEL_ROWS:
        votes += ["extra_trees+kernel_svc+linear", "kernel_svc+linear"]
        config["sklearn.svm.SVC"] = {"C": [0.3, 1.0, 3.0, 10.0, 100.0], "max_iter": [100_000]}
    numbered = labels.classes.tolist() == list(range(len(labels.classes)))
    if numbered and np.bincount(labels.values).min() > 1:  # It wants 0, 1, ... in every fold.
        config["xgboost.XGBClassifier"] = {
            "n_estimators": [int(np.clip(300 // len(labels.classes), 10, 100))],
            "max_depth": [2, 3, 4, 6, 8],
            "learning_rate": [0.05, 0.1, 0.2, 0.5],
            "subsample": [0.5, 0.75, 1.0],
            "colsample_bytree": shares[1:],
            "max_bin": [64],
            "n_jobs": [1],
            "verbosity": [0],
        }
    if not sparse.issparse(X):
        config |= {
            "sklearn.naive_bayes.GaussianNB": {},
            "sklearn.neural_network.MLPClassifier": {
                "alpha": [0.0001, 0.01, 1.0],
                "learning_rate_init": [0.003, 0.01],
                "max_iter": [100],
            },
            "sklearn.preprocessing.StandardScaler": {},
            "sklearn.preprocessing.MinMaxScaler": {},
            "sklearn.preprocessing.RobustScaler": {},
            "sklearn.decomposition.PCA": {},
        }
    if n_columns <= _MAX_COLUMNS_TO_SQUARE:
        config["sklearn.preprocessing.PolynomialFeatures"] = {"include_bias": [False]}
    return config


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
    return f"{home(type(step))}.{name}"


def holding(config: Config, pipelines: Sequence[Steps]) -> Config:
    """A copy of ``config`` on whose grids every step of the pipelines lies."""
    result = {path: dict(grid or {}) for path, grid in config.items()}
    steps = [step for pipeline in pipelines for step in pipeline]
    for step in steps:
        path, usual = path_of(step, result), defaults(step.__class__)
        for name in sorted(settings(step).keys() - {"random_state"}):
            # The config's own pipelines had the default, and still may.
            known = [usual[name]] if path in config and name in usual else []
            result.setdefault(path, {}).setdefault(name, known)
        result.setdefault(path, {})
    for step in steps:
        grid, given = result[path_of(step, result)], step.get_params(deep=False)
        for name, values in grid.items():
            value = given.get(name)
            if isinstance(values, dict):  # TPOT's form for an inner estimator, which has one class.
                grid[name] = [value]
            elif position_of(value, values) is None:
                grid[name] = [*values, value]
    return result


def position_of(value: Any, values: Sequence[Any]) -> int | None:
    """Where ``value`` stands. It goes by the written form, in which 1, 1.0 and True differ."""
    written = [describe([one]) for one in values]
    return written.index(text) if (text := describe([value])) in written else None
