"""The arms of search.py that need only this package: FSPLSearch, its controls and plain models."""

import numpy as np
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.pipeline import make_pipeline

import fspl_tpot as fspl


def unseen_model(task: str, family: str):
    """The shipped gene has seen every family, so the starting gene takes its place."""
    return fspl.MetaModel().fit(fspl.MetaModel.shipped(task).experience).without(family)


def switch_off_selection() -> None:
    """Every filter passes every feature, in the folds and in the refit."""
    from fspl_tpot.evolution import fitness
    from fspl_tpot.selection import merged_selector

    fitness.merge_filters = merged_selector.merge_filters = lambda scores, usable, *_: usable


def switch_off_breeding() -> None:
    """Every generation after the first is drawn at random."""
    from fspl_tpot.evolution.loop import Evolution

    Evolution._breed = lambda run, population: [run.toolbox.gene() for _ in population]


def make_model(arm: str, task: str, family: str, seconds: float):
    regresses = task == "regression"
    if arm == "forest":
        forest = RandomForestRegressor if regresses else RandomForestClassifier
        return make_pipeline(fspl.TableEncoder(), forest(300, random_state=0))
    if arm == "lightgbm":
        booster = LGBMRegressor if regresses else LGBMClassifier
        return make_pipeline(fspl.TableEncoder(), booster(n_jobs=1, verbose=-1))
    if arm.startswith("no selection"):
        switch_off_selection()
    if arm == "random genes":
        switch_off_breeding()
    return (fspl.FSPLSearchRegressor if regresses else fspl.FSPLSearch)(
        max_time_mins=seconds / 60,
        scoring="r2" if regresses else "roc_auc",
        model=unseen_model(task, family),
        **({"patience": None, "generations": 1000, "cv": 3} if arm.endswith("genes") else {}),
    )


def outcomes(arm: str, model) -> dict:
    """By arm, a fitted model and some facts about it."""
    if not hasattr(model, "cv_results_"):
        return {arm: (model, {})}
    facts = {"tried": len(model.cv_results_["gene"]), "failed": model.n_failed_}
    facts |= {"generations": len(model.logbook_) - 1, "read": round(np.mean(model.support_), 2)}
    best = {"best gene": (model.best_estimator_, {})} if arm == "search" else {}
    return {arm: (model, facts)} | best
