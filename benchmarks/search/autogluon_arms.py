"""AutoGluon with bagging, on one core: on all features, or on LightGBM's best ten."""

import tempfile
import time

import numpy as np
from autogluon.tabular import TabularPredictor
from lightgbm import LGBMClassifier, LGBMRegressor

_BAGGING = {"presets": "best_quality", "dynamic_stacking": False, "num_stack_levels": 0}


class AutoGluon:
    def __init__(self, task: str, seconds: float, size: int | None) -> None:
        self.task, self.seconds, self.size = task, seconds, size
        self.folder = tempfile.TemporaryDirectory()

    def fit(self, X, y) -> None:
        start, self.classes_ = time.monotonic(), np.unique(y)
        if self.size:
            kind = LGBMRegressor if self.task == "regression" else LGBMClassifier
            typed = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
            gain = kind(importance_type="gain", n_jobs=1, verbose=-1)
            gain.fit(typed.set_axis(range(X.shape[1]), axis=1), y)
            X = X.iloc[:, np.argsort(-gain.feature_importances_, kind="stable")[: self.size]]
        # The metrics of the AutoML Benchmark. ROC AUC would fail on a fold without some class.
        kind, metric = ("binary", "roc_auc") if y.nunique() == 2 else ("multiclass", "log_loss")
        kind, metric = ("regression", "r2") if self.task == "regression" else (kind, metric)
        self.model = TabularPredictor("target", kind, metric, self.folder.name, verbosity=0)
        left = max(self.seconds - (time.monotonic() - start), self.seconds / 2)
        self.model.fit(X.assign(target=y), time_limit=left, num_cpus=1, **_BAGGING)

    def predict(self, X):
        return self.model.predict(X)

    def predict_proba(self, X):
        return self.model.predict_proba(X).reindex(columns=self.classes_, fill_value=0).to_numpy()


def make_model(arm: str, table: str, task: str, seconds: float) -> AutoGluon:
    return AutoGluon(task, seconds, None if arm == "AutoGluon" else 10)


def facts(model, X, y, score) -> dict:
    return {"tried": len(model.model.model_names())}
