"""What a warm start buys: TPOT cold, seeded, constrained, and seeded without a selector.

Usage: python benchmarks/warm_start.py CORPUS [--arms cold seed constrain control] [--tuning]

It runs the installed generation of TPOT on one core. Each run is added to
benchmarks/results/warm_start.jsonl as it ends, and a later call goes on from there.
warm_start_report.py sums the results up.
"""

import argparse
import resource
import time
import warnings
from dataclasses import replace
from importlib import metadata
from pathlib import Path

import numpy as np
from corpus import WIDE, draw_tables, model_without, outer_split, store, stored
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

from fspl_tpot import AdaptedClassifier, FSPLTPOTClassifier, TableEncoder
from fspl_tpot.automl.compat import import_tpot
from fspl_tpot.automl.plan import distinct
from fspl_tpot.automl.steps import seeded_pipeline, starts_with_selection

SECONDS = 90
TRAINING_ROWS = 400
SETTINGS = {"population_size": 20, "cv": 5}
ARMS = ("cold", "seed", "constrain", "control")
#: Cold TPOT may try to square 10,000 columns.
MEMORY = 10 * 2**30


class Recorded(FSPLTPOTClassifier):
    """Keeps its trials, so that each leader in turn can be tested afterwards."""

    def _evolve(self, plan, matrix, codes, trials):
        self.trials_ = trials
        super()._evolve(plan, matrix, codes, trials)


class Control(Recorded):
    """The same classifiers as seeds and the same operators, without any selector of ours."""

    def _plan(self, X, matrix, codes, given, metric, seed):
        start = time.monotonic()
        plan = super()._plan(X, matrix, codes, given, metric, seed)
        self.refund_ = time.monotonic() - start
        seeds = distinct(steps[starts_with_selection(steps) :] for steps in plan.seeds)
        return replace(plan, seeds=seeds, selections=[])

    def _evolve(self, plan, matrix, codes, trials):
        trials.budget.start += self.refund_  # It does not pay for the recommendation.
        super()._evolve(plan, matrix, codes, trials)


def choose_tables(corpus: Path, *, tuning: bool) -> list[dict]:
    """Twelve wide tables and eight narrower ones or, for tuning, the next four and two."""
    tables = draw_tables(corpus, "rows >= 140 and classes <= 20 and features >= 100")
    wide = tables["features"] >= WIDE
    place, count = tables.groupby(wide).cumcount(), np.where(wide, 12, 8)
    chosen = (place >= count) & (place < count + np.where(wide, 4, 2)) if tuning else place < count
    return tables[chosen].to_dict("records")


def run_arm(train, test, family: str, arm: str, seconds: float) -> dict:
    """The curve has a point for each new leader: seconds, its score on the folds, and on test."""
    kind, mode = (Control, "seed") if arm == "control" else (Recorded, arm)
    search = kind(mode=mode, max_time_mins=seconds / 60, model=model_without(family), **SETTINGS)
    start = time.monotonic()
    try:
        final = search.fit(train.X, train.y)
    except RuntimeError:  # Nothing was scored in the time.
        final = DummyClassifier().fit(train.X, train.y)
    spent = time.monotonic() - start - getattr(search, "refund_", 0)
    history = search.trials_.to_frame()
    best = history["score"].round(12).fillna(-np.inf).cummax()
    curve = []
    for trial in history[best > best.shift(fill_value=-np.inf)].itertuples():
        model = final
        if trial.pipeline != search.best_pipeline_:
            leader = AdaptedClassifier(seeded_pipeline(search.trials_.asked[trial.pipeline], 0))
            try:
                model = make_pipeline(TableEncoder(), leader).fit(train.X, train.y)
            except ValueError:  # It ran on every fold, and fails on all rows.
                continue
        scores = (100 * trial.score, 100 * model.score(test.X, test.y))
        curve.append([round(value, 2) for value in (trial.seconds, *scores)])
    forest = make_pipeline(TableEncoder(), RandomForestClassifier(random_state=0))
    return {
        "seconds": round(spent, 1),
        "accuracy": round(100 * final.score(test.X, test.y), 2),
        "pipelines": len(history),
        "failed": int(history["score"].isna().sum()),
        "winner": getattr(search, "best_pipeline_", None),
        "origin": search.trials_.best and search.trials_.best.origin,
        "curve": curve,
        **{
            name: round(100 * model.fit(train.X, train.y).score(test.X, test.y), 2)
            for name, model in (("forest", forest), ("majority", DummyClassifier()))
        },
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--arms", nargs="+", choices=ARMS, default=ARMS)
    parser.add_argument("--tuning", action="store_true", help="six other tables; not stored")
    parser.add_argument("--seconds", type=float, default=SECONDS, help="for --tuning")
    parser.add_argument("--backwards", action="store_true", help="for a second process")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    import_tpot()
    threadpool_limits(1)
    seconds = arguments.seconds if arguments.tuning else SECONDS
    tables = choose_tables(arguments.corpus, tuning=arguments.tuning)
    for table in tables[:: -1 if arguments.backwards else 1]:
        train, test = outer_split(arguments.corpus, table["name"], TRAINING_ROWS)
        for arm in arguments.arms:
            key = {"name": table["name"], "tpot": metadata.version("tpot"), "arm": arm}
            if any(key.items() <= result.items() for result in stored("warm_start")):
                continue
            result = key | {name: table[name] for name in ("source", "features")}
            result |= run_arm(train, test, table["family"], arm, seconds)
            print(result, flush=True)
            if not arguments.tuning:
                store("warm_start", result)


if __name__ == "__main__":
    main()
