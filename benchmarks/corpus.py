"""Reading the corpus, with pandas alone, so that a peer's environment needs none of our code."""

import os
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import KFold, StratifiedKFold

N_FOLDS = 3
#: A lower R² counts as this, so that one table cannot decide a mean.
LOWEST_POINTS = -100


def folder() -> Path:
    if "FSPL_CORPUS" not in os.environ:
        raise SystemExit("This benchmark reads the corpus. Name its folder with --corpus.")
    return Path(os.environ["FSPL_CORPUS"])


@cache
def manifest() -> pd.DataFrame:
    return pd.read_csv(folder() / "manifest.csv", index_col="name")


def read(name: str, max_rows: int | None = None) -> tuple[pd.DataFrame, pd.Series, str]:
    """A table's features, target and task. Classes are numbered, and survival has two columns."""
    task = manifest().loc[name, "task"]
    X = pd.read_csv(folder() / task / f"{name}.csv.gz", low_memory=False)
    if max_rows and len(X) > max_rows:
        X = X.sample(max_rows, random_state=0).reset_index(drop=True)
    if task == "survival":
        return X.iloc[:, :-2], X.iloc[:, -2:], task
    return _without_target(X, task)


def read_long(name: str) -> tuple[pd.DataFrame, pd.Series, str]:
    """The same for one of the whole tables, which have a folder and a manifest of their own."""
    tasks = pd.read_csv(folder() / "long" / "manifest.csv", index_col="name")["task"]
    X = pd.read_csv(folder() / "long" / f"{name}.csv.gz", low_memory=False)
    return _without_target(X, tasks[name])


def _without_target(X: pd.DataFrame, task: str) -> tuple[pd.DataFrame, pd.Series, str]:
    y = X.pop("target")
    if task == "classification":
        y = y.astype("category").cat.codes.astype(int)
    return X, y, task


def folds(y: pd.Series, task: str, seed: int = 0) -> list[tuple[np.ndarray, np.ndarray]]:
    """Three shuffled folds."""
    splitter = KFold if task == "regression" else StratifiedKFold
    return list(splitter(N_FOLDS, shuffle=True, random_state=seed).split(y, y))


def score(model, X, y, task: str) -> float:
    """Points of R², or of the mean one-versus-rest ROC AUC."""
    if task == "regression":
        return round(100 * r2_score(y, model.predict(X)), 2)
    is_class = np.asarray(y)[:, None] == np.asarray(model.classes_)
    is_present = is_class.any(axis=0)
    outputs = _outputs_by_class(model, X)
    return round(100 * roc_auc_score(is_class[:, is_present], outputs[:, is_present]), 2)


def _outputs_by_class(model, X) -> np.ndarray:
    """A column for each class, which is higher where the model favours that class."""
    if hasattr(model, "predict_proba"):
        return np.asarray(model.predict_proba(X))
    if hasattr(model, "decision_function"):
        decisions = model.decision_function(X)
        if decisions.ndim == 1:
            return np.column_stack([-decisions, decisions])
        return decisions
    is_predicted = model.predict(X)[:, None] == model.classes_
    return is_predicted.astype(float)


def unseen_model(name: str):
    """The shipped meta-model, without what it learnt from this table's family."""
    from fspl_tpot import MetaModel

    task, family = manifest().loc[name, ["task", "family"]]
    return MetaModel.shipped(task).without(family)
