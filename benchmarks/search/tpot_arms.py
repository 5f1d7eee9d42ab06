"""TPOT, cold or seeded in our estimators, and its own classes with their defaults or with ours."""

from contextlib import ExitStack

from sklearn.base import clone
from sklearn.pipeline import make_pipeline

import fspl_tpot as fspl
from benchmarks import corpus
from fspl_tpot.tpot_plugin.compat import import_tpot
from fspl_tpot.tpot_plugin.estimators import _WarmTPOT
from fspl_tpot.tpot_plugin.steps import seeded_pipeline

tpot = import_tpot()
#: TPOT's default of 50 or 100 would leave no time for a second generation.
POPULATION = 20
#: The seconds at which the leading pipeline is refitted and scored on the test rows.
MARKS = (2, 5, 10, 20, 30, 60, 120, 300)


class OwnClass:
    """TPOT's own class on the encoded table. With a meta-model, it gets our config or space."""

    def __init__(self, task: str, seconds: float, model) -> None:
        self.task, self.seconds, self.model = task, seconds, model

    def fit(self, X, y) -> None:
        self.encoder = fspl.TableEncoder().set_output(transform="default").fit(X)
        X, y, regresses = self.encoder.transform(X), y.to_numpy(), self.task == "regression"
        kind = tpot.TPOTRegressor if regresses else tpot.TPOTClassifier
        scoring = "r2" if regresses else "roc_auc_ovr"
        ours = {"task": self.task, "scoring": scoring.removesuffix("_ovr"), "model": self.model}
        shared = {"population_size": POPULATION, "cv": 5, "random_state": 0}
        shared |= {"max_time_mins": self.seconds / 60, "max_eval_time_mins": self.seconds / 240}
        with ExitStack() as stack:
            if tpot.__version__.startswith("0."):
                config = self.model and fspl.tpot_config(X, y, **ours)
                search = kind(
                    config_dict=config, scoring=scoring, disable_update_check=True, **shared
                )
            else:
                space = fspl.tpot_search_space(X, y, **ours) if self.model else "linear"
                # The layer of inner predictors mostly fails, so a fair default goes without.
                shared[f"allow_inner_{'regressors' if regresses else 'classifiers'}"] = False
                client = stack.enter_context(_loopback_client())
                search = kind(search_space=space, scorers=[scoring], client=client, **shared)
            try:
                search.fit(X, y)
                self.fitted = make_pipeline(self.encoder, search.fitted_pipeline_)
            except Exception as error:  # Each generation has its own way to end without a model.
                raise RuntimeError from error

    def __getattr__(self, name: str):
        return getattr(vars(self)["fitted"], name)


def _loopback_client():
    from distributed import Client, LocalCluster

    quiet = {"dashboard_address": None, "silence_logs": 50, "host": "tcp://127.0.0.1"}
    return Client(LocalCluster(processes=False, n_workers=1, threads_per_worker=1, **quiet))


def make_model(arm: str, table: str, task: str, seconds: float):
    model = None if arm.startswith(("cold", "TPOT")) else corpus.unseen_model(table)
    if not arm.startswith(("cold", "seeded")):
        return OwnClass(task, seconds, model)
    evolve = _WarmTPOT._evolve

    def keeping_trials(search, *arguments):
        search.trials = evolve(search, *arguments)
        return search.trials

    _WarmTPOT._evolve = keeping_trials
    return (fspl.FSPLTPOTRegressor if task == "regression" else fspl.FSPLTPOTClassifier)(
        mode="seed" if model else "cold",
        model=model,
        population_size=POPULATION,
        scoring="r2" if task == "regression" else "roc_auc",
        max_time_mins=seconds / 60,
    )


def facts(model, X, y, score) -> dict:
    """Counts of pipelines, and the test score of the leader at each of the marks."""
    if isinstance(model, OwnClass):
        return {}
    history, scores = model.history_.dropna(subset="score"), {model.best_pipeline_: score(model)}
    curve = {}
    for mark in (mark for mark in MARKS if mark <= 60 * model.max_time_mins):
        if len(known := history[history["seconds"] <= mark]):
            leader = known["pipeline"][known["pipeline"].isin(model.trials.leaders)].iloc[-1]
            if leader not in scores:
                pipeline = seeded_pipeline(model.trials.asked[leader], 0)
                scores[leader] = score(
                    make_pipeline(clone(model.fitted_pipeline_[0]), pipeline).fit(X, y)
                )
            curve[mark] = scores[leader]
    tried = len(model.history_)
    return {"tried": tried, "failed": tried - len(history), "curve": curve}
