"""TPOT, cold or seeded in our estimators, and its own classes with their defaults or with ours."""

from contextlib import ExitStack

from sklearn.pipeline import make_pipeline

import fspl_tpot as fspl
from benchmarks import corpus
from fspl_tpot.search.finish import Refitter
from fspl_tpot.tpot_plugin.compat import import_tpot
from fspl_tpot.tpot_plugin.estimators import _WarmTPOT

tpot = import_tpot()
#: TPOT's default of 50 or 100 would leave no time for a second generation.
POPULATION = 20
#: The seconds at which the leading pipeline is refitted and scored on the test rows.
CURVE_SECONDS = (2, 5, 10, 20, 30, 60, 120, 300)
_OUR_SCORING = {"classification": "roc_auc", "regression": "r2"}
_TPOT_SCORING = {"classification": "roc_auc_ovr", "regression": "r2"}


class OwnClass:
    """TPOT's own class on the encoded table. With a meta-model, it gets our config or space."""

    def __init__(self, task: str, seconds: float, model) -> None:
        self.task = task
        self.seconds = seconds
        self.model = model

    def fit(self, X, y) -> None:
        encoder = fspl.TableEncoder().set_output(transform="default").fit(X)
        X = encoder.transform(X)
        y = y.to_numpy()
        with ExitStack() as stack:
            if tpot.__version__.startswith("0."):
                search = self._tpot0(X, y)
            else:
                search = self._tpot1(X, y, stack)
            try:
                search.fit(X, y)
                self.fitted = make_pipeline(encoder, search.fitted_pipeline_)
            except Exception as error:  # Each generation has its own way to end without a model.
                raise RuntimeError from error

    def _tpot0(self, X, y):
        config = None
        if self.model is not None:
            config = fspl.tpot_config(X, y, **self._our_options())
        return self._make(
            config_dict=config, scoring=_TPOT_SCORING[self.task], disable_update_check=True
        )

    def _tpot1(self, X, y, stack: ExitStack):
        space = "linear"
        if self.model is not None:
            space = fspl.tpot_search_space(X, y, **self._our_options())
        options = {"search_space": space, "scorers": [_TPOT_SCORING[self.task]]}
        # The layer of inner predictors mostly fails, so a fair default goes without.
        if self.task == "regression":
            options["allow_inner_regressors"] = False
        else:
            options["allow_inner_classifiers"] = False
        return self._make(client=stack.enter_context(_loopback_client()), **options)

    def _our_options(self) -> dict:
        return {"task": self.task, "scoring": _OUR_SCORING[self.task], "model": self.model}

    def _make(self, **options):
        kind = tpot.TPOTRegressor if self.task == "regression" else tpot.TPOTClassifier
        minutes = self.seconds / 60
        return kind(
            population_size=POPULATION,
            cv=5,
            max_time_mins=minutes,
            max_eval_time_mins=minutes / 4,
            random_state=0,
            **options,
        )

    def __getattr__(self, name: str):
        return getattr(vars(self)["fitted"], name)


def _loopback_client():
    from distributed import Client, LocalCluster

    quiet = {"dashboard_address": None, "silence_logs": 50, "host": "tcp://127.0.0.1"}
    return Client(LocalCluster(processes=False, n_workers=1, threads_per_worker=1, **quiet))


def make_model(arm: str, table: str, task: str, seconds: float):
    if arm.startswith("TPOT's default"):
        return OwnClass(task, seconds, model=None)
    if arm.startswith(("our config", "our space")):
        return OwnClass(task, seconds, model=corpus.unseen_model(table))
    _keep_trials()
    kind = fspl.FSPLTPOTRegressor if task == "regression" else fspl.FSPLTPOTClassifier
    options = {
        "population_size": POPULATION,
        "scoring": _OUR_SCORING[task],
        "max_time_mins": seconds / 60,
    }
    if arm.startswith("cold"):
        return kind(mode="cold", **options)
    return kind(mode="seed", model=corpus.unseen_model(table), **options)


def _keep_trials() -> None:
    """Make a search keep its pipelines, for its curve. The patch ends with this row's process."""
    evolve = _WarmTPOT._evolve

    def keeping_trials(search, *arguments):
        search.trials = evolve(search, *arguments)
        return search.trials

    _WarmTPOT._evolve = keeping_trials


def facts(model, X, y, score) -> dict:
    """Counts of pipelines, and the test score of the leader as the time went by."""
    if isinstance(model, OwnClass):
        return {}
    return {
        "tried": len(model.history_),
        "failed": int(model.history_["score"].isna().sum()),
        "curve": _curve(model, score),
        **_against_first_seed(model, score),
    }


def _against_first_seed(model, score) -> dict:
    """Where the winner came from, and what the first pipeline that was scored would have given."""
    trials = [trial for trial in model.trials.done.values() if trial.result.scores]
    if model.mode == "cold" or not trials:
        return {}
    first = trials[0]
    winner = next((trial for trial in trials if trial.text == model.best_pipeline_), first)
    if winner is first:
        return {"winner": "first seed", "first_seed_score": score(model)}
    refitter = Refitter(model.trials.evaluator.all_rows, model._build_options, None)
    return {"winner": winner.origin, "first_seed_score": score(refitter.fit(first.model))}


def _curve(model, score) -> dict[int, float]:
    leaders = [model.trials.done[key] for key in model.trials.leaders]
    test_scores = {model.best_pipeline_: score(model)}
    curve = {}
    for seconds in CURVE_SECONDS:
        if seconds > 60 * model.max_time_mins:
            break
        leaders_so_far = [leader for leader in leaders if leader.elapsed <= seconds]
        if not leaders_so_far:
            continue
        leader = leaders_so_far[-1]
        if leader.text not in test_scores:
            refitter = Refitter(model.trials.evaluator.all_rows, model._build_options, None)
            test_scores[leader.text] = score(refitter.fit(leader.model))
        curve[seconds] = test_scores[leader.text]
    return curve
