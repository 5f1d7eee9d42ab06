"""FSPLSearch, its controls and a plain forest."""

import time

from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.pipeline import Pipeline, make_pipeline

from benchmarks import corpus
from benchmarks.search import DESIGNS
from fspl_tpot import FSPLSearch, FSPLSearchRegressor, FSPLSelector, TableEncoder


class SelectThenSearch(Pipeline):
    """The search gets the time that the selector leaves."""

    def fit(self, X, y):
        start, (selector, search) = time.monotonic(), self
        kept = selector.set_output(transform="pandas").fit_transform(X, y)
        search.max_time_mins = max(search.max_time_mins - (time.monotonic() - start) / 60, 0.1)
        search.fit(kept, y)
        return self


def make_model(arm: str, table: str, task: str, seconds: float):
    regresses = task == "regression"
    if arm == "forest":
        forest = RandomForestRegressor(300, max_features=0.33, random_state=0)
        forest = forest if regresses else RandomForestClassifier(300, random_state=0)
        return make_pipeline(TableEncoder(), forest)
    search = (FSPLSearchRegressor if regresses else FSPLSearch)(
        max_time_mins=seconds / 60,
        scoring="r2" if regresses else "roc_auc",
        model=corpus.unseen_model(table),
        max_features=10 if arm.startswith("ten features") else None,
        **DESIGNS.get(arm.removeprefix("ten features, "), {}),
    )
    if arm.endswith("random genes"):  # Each row has a process of its own, so this reaches no other.
        from fspl_tpot.search.genetic_algorithm import GeneticAlgorithm

        GeneticAlgorithm._breed = lambda run, population: [run.toolbox.gene() for _ in population]
    if arm.startswith("the selector"):
        selector = FSPLSelector(max_features=10, task=task)
        return SelectThenSearch([("select", selector), ("search", search)])
    return search


def facts(model, X, y, score) -> dict:
    if not hasattr(model, "cv_results_"):
        return {}
    found = {"tried": len(model.cv_results_["gene"]), "failed": model.n_failed_}
    return found | {"generations": len(model.logbook_) - 1, "read": model.support_.sum()}
