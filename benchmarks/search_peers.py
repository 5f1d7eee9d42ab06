"""AutoGluon and FLAML as estimators on one core. They need an environment of their own:

pip install "autogluon.tabular[lightgbm,catboost,xgboost]" flaml
"""

import tempfile

import numpy as np
from autogluon.tabular import TabularPredictor
from flaml import AutoML

_BAGGING = {"presets": "best_quality", "dynamic_stacking": False, "num_stack_levels": 0}


def metric(task: str, y) -> str:
    """The metrics of the AutoML Benchmark. ROC AUC would fail on a holdout without some class."""
    return "r2" if task == "regression" else "roc_auc" if y.nunique() == 2 else "log_loss"


class AutoGluon:
    def __init__(self, task: str, seconds: float, options: dict) -> None:
        self.task, self.seconds, self.options = task, seconds, options
        self.folder = tempfile.TemporaryDirectory()

    def fit(self, X, y) -> None:
        name, self.classes_ = metric(self.task, y), np.unique(y)
        kind = {"r2": "regression", "roc_auc": "binary", "log_loss": "multiclass"}[name]
        self.model = TabularPredictor("target", kind, name, self.folder.name, verbosity=0)
        self.model.fit(X.assign(target=y), time_limit=self.seconds, num_cpus=1, **self.options)

    def predict(self, X):
        return self.model.predict(X)

    def predict_proba(self, X):
        return self.model.predict_proba(X).reindex(columns=self.classes_, fill_value=0).to_numpy()


class Flaml(AutoML):
    def fit(self, X, y) -> None:
        """On these tables, FLAML lets CatBoost take ten times the budget, so it goes without."""
        task = self._settings["task"]
        is_slow = task == "classification" and (y.nunique() > 5 or X.size > 1e6)
        learners = ["lgbm", "rf", "xgboost", "extra_tree", "xgb_limitdepth", "sgd", "lrl1"]
        super().fit(X, y, metric=metric(task, y), estimator_list=learners if is_slow else "auto")


def make_model(arm: str, task: str, family: str, seconds: float):
    if arm == "flaml":
        return Flaml(task=task, time_budget=seconds, n_jobs=1, seed=0, verbose=0)
    return AutoGluon(task, seconds, _BAGGING if arm == "autogluon bagging" else {})
