"""The tables, folds and score on which selectors are compared."""

import tempfile
from pathlib import Path
from typing import NamedTuple

import joblib
import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fspl_tpot import TableEncoder

ROWS, MAX_TEST_ROWS = 600, 1000
N_TABLES = {"classification": 40, "regression": 20}
CONDITION = "not synthetic and rows >= 100 and 15 <= features <= 3000 and not classes > 20"
VARIANTS = ("clean", "probes", "corrupted", "products")
CACHE = Path(tempfile.gettempdir()) / "fspl-tpot-folds"


def reported_tables(corpus: Path) -> pd.DataFrame:
    """One table per family, in an order fixed by a seed. No constant is tuned on their families."""
    tables = pd.read_csv(corpus / "manifest.csv").query(CONDITION)
    return pd.concat(
        tables[tables["task"] == task].sample(frac=1, random_state=0).drop_duplicates("family")[:n]
        for task, n in N_TABLES.items()
    )


def load_folds(corpus: Path, name: str, task: str, variant: str) -> list[tuple]:
    """Three folds of 600 rows; with distractors the first, tested on up to 1,000 other rows.

    They are cached, so that an older release can be run on the very same rows.
    """
    path = CACHE / f"{task}-{name}-{variant}.joblib"
    if not path.exists():
        from corpus import read_problem

        from fspl_tpot.data.splits import make_folds, sample_rows
        from fspl_tpot.data.target import encode_target
        from fspl_tpot.meta.distractors import add_distractors

        problem = read_problem(corpus, name, task)
        X, target = problem.X, encode_target(problem.y, len(problem.y), task)
        rows = sample_rows(target, ROWS, seed=0)
        folds = [(rows[a], rows[b]) for a, b in make_folds(target.take(rows), 3, seed=0)]
        y = target.values
        if variant != "clean":
            train, others = folds[0][0], np.delete(np.arange(len(y)), folds[0][0])
            used = np.r_[train, others[sample_rows(target.take(others), MAX_TEST_ROWS, seed=0)]]
            X, y = add_distractors(X.iloc[used], variant, seed=0), y[used]
            folds = [np.split(np.arange(len(used)), [len(train)])]
        CACHE.mkdir(exist_ok=True)
        joblib.dump([(X.iloc[a], y[a], X.iloc[b], y[b]) for a, b in folds], path, compress=1)
    return joblib.load(path)


def forest(task: str, **options):
    if task == "regression":
        return RandomForestRegressor(max_features=1 / 3, random_state=0, **options)
    return RandomForestClassifier(random_state=0, **options)


def auc_or_r2(model, X, y) -> float:
    """The mean one-versus-rest ROC AUC of the classes present, or R² no lower than -1."""
    if not hasattr(model, "predict_proba"):
        return max(r2_score(y, model.predict(X)), -1)
    outputs = pd.DataFrame(model.predict_proba(X), columns=model.classes_)
    outputs = outputs.reindex(columns=np.unique(y), fill_value=0)
    return np.mean([roc_auc_score(y == c, outputs[c]) for c in outputs]) if np.ptp(y) else 0.5


class Fold(NamedTuple):
    """Training rows as they came and encoded. ``source`` is each encoded column's feature."""

    task: str
    frame: pd.DataFrame
    X: np.ndarray
    y: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray
    source: np.ndarray

    @classmethod
    def encode(cls, task, frame, y, test_frame, y_test):
        encoder = TableEncoder()
        X, X_test = encoder.fit_transform(frame), encoder.transform(test_frame)
        return cls(task, frame, X, y, X_test, y_test, encoder.source_)

    def by_feature(self, per_column: np.ndarray, pool=np.maximum) -> np.ndarray:
        pooled = np.zeros(self.frame.shape[1])
        pool.at(pooled, self.source, per_column)
        return pooled

    def score(self, columns: np.ndarray) -> float:
        """The mean test score of a linear model and a 100-tree forest, in points."""
        regression = self.task == "regression"
        if not columns.any():
            return 0.0 if regression else 50.0
        linear = RidgeCV(np.logspace(-1, 3, 5)) if regression else LogisticRegression()
        models = (make_pipeline(StandardScaler(), linear), forest(self.task))
        X, X_test = self.X[:, columns], self.X_test[:, columns]
        return 100 * np.mean([auc_or_r2(m.fit(X, self.y), X_test, self.y_test) for m in models])
