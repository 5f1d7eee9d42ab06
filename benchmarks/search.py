"""FSPLSearch against random search, cold TPOT 0.12 and a default forest, on an outer split.

Usage: python benchmarks/search.py CORPUS [--jobs 2]

CORPUS holds manifest.csv and classification/. Each table's result is added to
benchmarks/results/search.jsonl as it ends, and a later run goes on from there.
Without CORPUS, the stored results are summed up.
"""

import argparse
import time
import warnings
from pathlib import Path

import pandas as pd
from corpus import WIDE, draw_tables, model_without, outer_split, store, stored
from joblib import Parallel, delayed
from scipy import stats
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline

from fspl_tpot import FSPLSearch, FSPLTPOTClassifier
from fspl_tpot.automl.compat import import_tpot
from fspl_tpot.data.encoder import TableEncoder

TRAINING_ROWS = 400
SMALL_SEARCH = {"population_size": 16, "generations": 4, "cv": 3}


def choose_tables(corpus: Path) -> pd.DataFrame:
    """Ten wide and ten narrower real tables of different families, drawn with a fixed seed."""
    tables = draw_tables(corpus, "rows >= 150 and classes <= 10 and 15 <= features <= 5000")
    return tables.groupby(tables["features"] >= WIDE).head(10)


def run_table(corpus: Path, table: dict) -> dict:
    warnings.simplefilter("ignore")
    import_tpot()
    train, test = outer_split(corpus, table["name"], TRAINING_ROWS)
    model = model_without(table["family"])
    arms: dict[str, dict] = {}

    def run(name: str, estimator) -> None:
        start = time.perf_counter()
        try:
            estimator.fit(train.X, train.y)
        except RuntimeError:  # TPOT scored nothing in the time.
            estimator = DummyClassifier().fit(train.X, train.y)
        arms[name] = {"seconds": round(time.perf_counter() - start, 2), "scored": 0}
        arms[name]["accuracy"] = round(100 * estimator.score(test.X, test.y), 3)
        if isinstance(estimator, FSPLSearch):
            arms[name]["scored"] = len(estimator.cv_results_["gene"]) - estimator.n_failed_
        elif isinstance(estimator, FSPLTPOTClassifier):
            arms[name]["scored"] = int(estimator.history_["score"].notna().sum())
        if arms[name]["scored"]:
            arms[name]["inner"] = round(100 * estimator.best_score_, 3)

    run("fspl", FSPLSearch(model=model, **SMALL_SEARCH))
    genes, minutes = arms["fspl"]["scored"], arms["fspl"]["seconds"] / 60
    run("unseeded", FSPLSearch(use_recommendation=False, **SMALL_SEARCH))
    run("random", FSPLSearch(use_recommendation=False, population_size=genes, generations=0, cv=3))
    run("tpot", FSPLTPOTClassifier(mode="cold", max_time_mins=minutes, population_size=16, cv=3))
    run("forest", make_pipeline(TableEncoder(), RandomForestClassifier(random_state=0)))
    run("majority", DummyClassifier())
    return {**{key: table[key] for key in ("name", "source", "features")}, "arms": arms}


def summarize() -> None:
    results = stored("search")
    arms = pd.concat({result["name"]: pd.DataFrame(result["arms"]).T for result in results})
    accuracy, rate = arms["accuracy"].unstack(), (60 * arms["scored"] / arms["seconds"]).unstack()
    print(f"{len(results)} tables\n", arms.groupby(level=1, sort=False).mean().round(2), sep="")
    for ours, other in [("fspl", arm) for arm in accuracy if arm != "fspl"] + [
        ("unseeded", "random")
    ]:
        gain = accuracy[ours] - accuracy[other]
        print(
            f"{ours} - {other}: {gain.mean():+.2f} (standard error {gain.sem():.2f}), "
            f"{(gain > 0).sum()} wins, {(gain == 0).sum()} ties, {(gain < 0).sum()} losses, "
            f"one-tailed Wilcoxon p = {stats.wilcoxon(gain, alternative='greater').pvalue:.2g}"
        )
    wide = rate.loc[[result["name"] for result in results if result["features"] >= WIDE]]
    ratios = (wide["fspl"] / wide["tpot"]).round(1)
    print(f"Pipelines a minute against TPOT's, wide tables: median {ratios.median()}")
    print(ratios.sort_values().to_dict())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, nargs="?")
    parser.add_argument("--jobs", type=int, default=2)
    arguments = parser.parse_args()
    if arguments.corpus:
        done = {result["name"] for result in stored("search")}
        tables = [
            t for t in choose_tables(arguments.corpus).to_dict("records") if t["name"] not in done
        ]
        run = Parallel(arguments.jobs, return_as="generator_unordered", batch_size=1)
        for result in run(delayed(run_table)(arguments.corpus, table) for table in tables):
            store("search", result)
    summarize()


if __name__ == "__main__":
    main()
