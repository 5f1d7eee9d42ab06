"""FSPLSearch, its controls and a plain forest."""

import time

from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.pipeline import Pipeline, make_pipeline

from benchmarks import corpus
from benchmarks.search import DESIGNS
from fspl_tpot import FSPLSearch, FSPLSearchRegressor, FSPLSelector, TableEncoder

#: However long the selector takes, the search after it gets this time.
LEAST_SEARCH_MINUTES = 0.1


class SelectThenSearch(Pipeline):
    """The search gets the time that the selector leaves."""

    def fit(self, X, y):
        start = time.monotonic()
        selector = self["select"]
        search = self["search"]
        kept = selector.set_output(transform="pandas").fit_transform(X, y)
        minutes_used = (time.monotonic() - start) / 60
        search.max_time_mins = max(search.max_time_mins - minutes_used, LEAST_SEARCH_MINUTES)
        search.fit(kept, y)
        return self


def make_model(arm: str, table: str, task: str, seconds: float):
    if arm == "forest":
        return make_pipeline(TableEncoder(), _forest(task))
    search = _search(arm, table, task, seconds)
    if arm.endswith("random genes"):
        _breed_at_random()
    if arm.startswith("the selector"):
        selector = FSPLSelector(max_features=10, task=task)
        return SelectThenSearch([("select", selector), ("search", search)])
    return search


def _forest(task: str):
    if task == "regression":
        return RandomForestRegressor(300, max_features=0.33, random_state=0)
    return RandomForestClassifier(300, random_state=0)


def _search(arm: str, table: str, task: str, seconds: float):
    options = {"max_time_mins": seconds / 60, "model": corpus.unseen_model(table)}
    if arm.startswith("ten features"):
        design = arm.removeprefix("ten features, ")
        options["max_features"] = 10
        options |= DESIGNS.get(design, {})
    return search_for(task, **options)


def search_for(task: str, **options):
    """The search of a task, under the score that the benchmarks judge it by."""
    if task == "regression":
        return FSPLSearchRegressor(scoring="r2", **options)
    return FSPLSearch(scoring="roc_auc", **options)


def _breed_at_random() -> None:
    """Replace offspring by random genes. The patch ends with the process of this one row."""
    from fspl_tpot.search.genetic_algorithm import GeneticAlgorithm

    def random_genes(run, population):
        return [run.toolbox.gene() for _ in population]

    GeneticAlgorithm._breed = random_genes


def facts(model, X, y, score) -> dict:
    if not hasattr(model, "cv_results_"):
        return {}
    return {
        "tried": len(model.cv_results_["gene"]),
        "failed": model.n_failed_,
        "generations": len(model.logbook_) - 1,
        "read": model.support_.sum(),
        "stop": model.stop_reason_,
        "unscored_sizes": int(model.frontier_["score"].isna().sum()),
    }
