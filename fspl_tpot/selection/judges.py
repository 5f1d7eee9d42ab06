"""The two models that stand for whatever a user trains on the kept columns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from fspl_tpot.tables.frames import Matrix

LOGISTIC: dict[str, Any] = {"tol": 1e-3, "max_iter": 100}
FOREST_TREES = 20


def fit_logistic(X: Matrix, y: np.ndarray, seed: int) -> LogisticRegression:
    """A logistic regression with scikit-learn's default penalty."""
    return LogisticRegression(**LOGISTIC).fit(X, y)


@dataclass(frozen=True, eq=False)
class SmallForest:
    """Bagged scikit-learn trees, without the set-up that is most of a small forest's time."""

    classes_: np.ndarray
    trees: list[DecisionTreeClassifier]

    def predict_proba(self, X: Matrix) -> np.ndarray:
        X = _single_precision(X, "csr")
        return np.mean([tree.predict_proba(X, check_input=False) for tree in self.trees], axis=0)


def fit_forest(X: Matrix, y: np.ndarray, seed: int) -> SmallForest:
    """A random forest of 20 trees with scikit-learn's defaults."""
    X, random = _single_precision(X, "csc"), np.random.RandomState(seed)
    trees = []
    for _ in range(FOREST_TREES):
        drawn = np.bincount(random.randint(len(y), size=len(y)), minlength=len(y))
        tree = DecisionTreeClassifier(max_features="sqrt", random_state=random)
        trees.append(tree.fit(X, y, sample_weight=drawn.astype(float), check_input=False))
    return SmallForest(np.unique(y), trees)


def _single_precision(X: Matrix, layout: str) -> Matrix:
    X = X.astype(np.float32)
    return X.asformat(layout).sorted_indices() if sparse.issparse(X) else X


JUDGES = {"logistic_auc": fit_logistic, "forest_auc": fit_forest}
