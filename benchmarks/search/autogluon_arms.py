"""AutoGluon with bagging, on one core: on all features, or on LightGBM's best ten."""

import tempfile
import time

import numpy as np
from autogluon.tabular import TabularPredictor
from lightgbm import LGBMClassifier, LGBMRegressor

_BAGGING = {"presets": "best_quality", "dynamic_stacking": False, "num_stack_levels": 0}


class AutoGluon:
    def __init__(self, task: str, seconds: float, size: int | None) -> None:
        self.task = task
        self.seconds = seconds
        self.size = size
        self.folder = tempfile.TemporaryDirectory()

    def fit(self, X, y) -> None:
        start = time.monotonic()
        self.classes_ = np.unique(y)
        if self.size:
            X = X.iloc[:, self._order_by_gain(X, y)[: self.size]]
        problem_type, metric = self._problem_type_and_metric(y)
        self.model = TabularPredictor("target", problem_type, metric, self.folder.name, verbosity=0)
        # However long the selection took, AutoGluon gets half of the time.
        seconds_used = time.monotonic() - start
        seconds_left = max(self.seconds - seconds_used, self.seconds / 2)
        self.model.fit(X.assign(target=y), time_limit=seconds_left, num_cpus=1, **_BAGGING)

    def _order_by_gain(self, X, y) -> np.ndarray:
        kind = LGBMRegressor if self.task == "regression" else LGBMClassifier
        typed = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
        # LightGBM refuses some characters in the names of columns.
        numbered = typed.set_axis(range(X.shape[1]), axis=1)
        model = kind(importance_type="gain", n_jobs=1, verbose=-1).fit(numbered, y)
        return np.argsort(-model.feature_importances_, kind="stable")

    def _problem_type_and_metric(self, y) -> tuple[str, str]:
        """The metrics of the AutoML Benchmark. ROC AUC would fail on a fold without some class."""
        if self.task == "regression":
            return "regression", "r2"
        if y.nunique() == 2:
            return "binary", "roc_auc"
        return "multiclass", "log_loss"

    def predict(self, X):
        return self.model.predict(X)

    def predict_proba(self, X):
        return self.model.predict_proba(X).reindex(columns=self.classes_, fill_value=0).to_numpy()


def make_model(arm: str, table: str, task: str, seconds: float) -> AutoGluon:
    size = None if arm == "AutoGluon" else 10
    return AutoGluon(task, seconds, size)


def facts(model, X, y, score) -> dict:
    return {"tried": len(model.model.model_names())}
