"""One arm of search.py: it reads pickled splits from standard input, and writes their scores.

It uses only what the first release has too.
"""

import os
import pickle
import sys
import time
import warnings
from contextlib import redirect_stdout, suppress

import numpy as np
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.pipeline import make_pipeline

import fspl_tpot as fspl
from fspl_tpot.automl.compat import import_tpot


def make_model(arm: str, task: str, family: str, seconds: float):
    regresses = task == "regression"
    if arm == "forest":
        forest = RandomForestRegressor if regresses else RandomForestClassifier
        return make_pipeline(fspl.TableEncoder(), forest(300, random_state=0))
    if arm == "lightgbm":
        booster = LGBMRegressor if regresses else LGBMClassifier
        return make_pipeline(fspl.TableEncoder(), booster(n_jobs=1, verbose=-1))
    options = {"max_time_mins": seconds / 60, "scoring": "r2" if regresses else "roc_auc"}
    if arm != "cold":  # The meta-model must not have seen the table's family.
        training = fspl.MetaModel.shipped(task).experience
        options["model"] = fspl.MetaModel().fit(training).without(family)
    if arm in ("search", "released"):
        return (fspl.FSPLSearchRegressor if regresses else fspl.FSPLSearch)(**options)
    import_tpot()
    mode = "cold" if arm == "cold" else "seed"
    return fspl.FSPLTPOTClassifier(mode=mode, ensemble=arm != "cold", population_size=20, **options)


def scores(model, task: str, X, y) -> dict:
    if task == "regression":
        return {"score": round(100 * r2_score(y, model.predict(X)), 2)}
    found, is_class = model.predict_proba(X), np.asarray(y)[:, None] == model.classes_
    present = is_class.any(axis=0)
    loss = -np.log(np.maximum((found * is_class).sum(axis=1), 1e-15)).mean()
    auc = roc_auc_score(is_class[:, present], found[:, present])
    return {"score": round(100 * auc, 2), "log_loss": round(float(loss), 4)}


def slowdown() -> float:
    """Seconds on the clock per second of a core: one, unless other work shares the machine."""
    start, cpu = time.monotonic(), time.process_time()
    while time.process_time() < cpu + 0.2:
        pass
    return (time.monotonic() - start) / 0.2


def run(arm: str, seconds: float, task: str, family: str, X, y, X_test, y_test) -> dict:
    limit = seconds * slowdown()
    model = make_model(arm, task, family, limit)
    start, cpu = time.monotonic(), sum(os.times()[:4])
    try:
        model.fit(X, y)
    except RuntimeError:  # TPOT scored nothing in the time.
        model = DummyClassifier().fit(X, y)
    facts = {
        "share_of_limit": (time.monotonic() - start) / limit,
        "cpu_seconds": sum(os.times()[:4]) - cpu,
    }
    facts["read"] = np.mean(getattr(model, "support_", 1.0))
    if hasattr(model, "history_"):
        facts |= {"tried": len(model.history_), "failed": model.history_["score"].isna().sum()}
    elif hasattr(model, "cv_results_"):
        facts |= {"tried": len(model.cv_results_["gene"]), "failed": model.n_failed_}
    facts = {name: round(float(value), 2) for name, value in facts.items()}
    models = {arm: model}
    if arm == "search":
        models["best gene"] = model.best_estimator_
    if arm == "seeded":
        models = {"seeded": model.fitted_pipeline_, "seeded ensemble": model}
    return {name: scores(one, task, X_test, y_test) | facts for name, one in models.items()}


def main() -> None:
    warnings.simplefilter("ignore")
    answers = sys.stdout.buffer
    with suppress(EOFError), redirect_stdout(sys.stderr):
        while True:
            split = pickle.load(sys.stdin.buffer)
            pickle.dump(run(sys.argv[1], float(sys.argv[2]), *split), answers)
            answers.flush()


if __name__ == "__main__":
    main()
