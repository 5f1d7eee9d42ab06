"""Run one arm of search.py on saved splits, and add each result to a file as it ends.

Usage: python search_worker.py MODULE ARM SECONDS RESULTS FOLDER ...

MODULE makes the models. This file imports nothing of the package, so any environment can run it.
"""

import json
import sys
import time
import warnings
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.metrics import r2_score, roc_auc_score


def scores(model, task: str, X, y) -> dict:
    if task == "regression":
        return {"score": round(100 * r2_score(y, model.predict(X)), 2)}
    found, is_class = model.predict_proba(X), np.asarray(y)[:, None] == np.asarray(model.classes_)
    present = is_class.any(axis=0)
    loss = -np.log(np.maximum((found * is_class).sum(axis=1), 1e-15)).mean()
    auc = roc_auc_score(is_class[:, present], found[:, present])
    return {"score": round(100 * auc, 2), "log_loss": round(float(loss), 4)}


def run(module, arm: str, seconds: float, folder: Path) -> list[dict]:
    about = json.loads((folder / "about.json").read_text())
    X, X_test = (pd.read_parquet(folder / f"{part}.parquet") for part in ("train", "test"))
    y, y_test, task = X.pop("target"), X_test.pop("target"), about["task"]
    model = module.make_model(arm, task, about.pop("family"), seconds)
    start, error = time.monotonic(), None
    try:
        model.fit(X, y)
    except RuntimeError as failure:  # It fitted nothing in the time.
        error = {"error": type(failure).__name__}
    about |= {"limit": seconds, "seconds": round(time.monotonic() - start, 1)}
    if error:
        dummy = DummyRegressor() if task == "regression" else DummyClassifier()
        models = {arm: (dummy.fit(X, y), error)}
    else:
        models = getattr(module, "outcomes", lambda *_: {arm: (model, {})})(arm, model)
    return [
        about | {"arm": name} | scores(one, task, X_test, y_test) | facts
        for name, (one, facts) in models.items()
    ]


def main() -> None:
    name, arm, seconds, results, *folders = sys.argv[1:]
    module = import_module(name)
    warnings.simplefilter("ignore")
    for folder in folders:
        for result in run(module, arm, float(seconds), Path(folder)):
            print(*list(result.values())[4:], result["name"], flush=True)
            with Path(results).open("a") as file:
                file.write(json.dumps(result) + "\n")


if __name__ == "__main__":
    main()
