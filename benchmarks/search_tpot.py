"""The arms of search.py that run TPOT."""

import numpy as np
from search_arms import unseen_model

import fspl_tpot as fspl
from fspl_tpot.automl.compat import import_tpot

tpot = import_tpot()
POPULATION = 20


class OwnClass:
    """TPOT 0.12's own class on the encoded table, with its default config or with ours."""

    def __init__(self, seconds: float, model) -> None:
        self.seconds, self.model = seconds, model

    def fit(self, X, y) -> None:
        self.encoder = fspl.TableEncoder().set_output(transform="default").fit(X)
        X, self.classes_ = self.encoder.transform(X), np.unique(y)
        config = self.model and fspl.tpot_config(X, y, scoring="roc_auc", model=self.model)
        self.search = tpot.TPOTClassifier(
            config_dict=config,
            population_size=POPULATION,
            scoring="roc_auc_ovr" if np.bincount(y).min() >= 5 else "accuracy",
            max_time_mins=self.seconds / 60,
            max_eval_time_mins=self.seconds / 240,
            random_state=0,
            disable_update_check=True,
        ).fit(X, y)

    def predict_proba(self, X):
        X, pipeline = self.encoder.transform(X), self.search.fitted_pipeline_
        if hasattr(pipeline, "predict_proba"):
            return pipeline.predict_proba(X)
        return 1.0 * (pipeline.predict(X)[:, None] == self.classes_)


def make_model(arm: str, task: str, family: str, seconds: float):
    model = None if arm.startswith(("cold", "default")) else unseen_model(task, family)
    if arm.endswith("config"):
        return OwnClass(seconds, model)
    assert tpot.__version__.startswith(arm.split()[1]), f"{arm} needs that release of TPOT."
    return fspl.FSPLTPOTClassifier(
        mode="seed" if model else "cold",
        ensemble=bool(model),
        model=model,
        population_size=POPULATION,
        scoring="roc_auc",
        max_time_mins=seconds / 60,
    )


def outcomes(arm: str, model) -> dict:
    """By arm, a fitted model and some facts about it."""
    if isinstance(model, OwnClass):
        tried = model.search.evaluated_individuals_
        selects = sum("__selection=" in text or "FilterEmbedded" in text for text in tried)
        failed = sum(not np.isfinite(entry["internal_cv_score"]) for entry in tried.values())
        return {arm: (model, {"tried": len(tried), "failed": failed, "selecting": selects})}
    facts = {"tried": len(model.history_), "failed": int(model.history_["score"].isna().sum())}
    ensemble = {f"{arm}, ensemble": (model, {})} if model.ensemble else {}
    return {arm: (model.fitted_pipeline_, facts)} | ensemble
