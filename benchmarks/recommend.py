"""What a recommendation costs, and what its shortlist, its interval and its candidates are worth.

Usage: python benchmarks/recommend.py
"""

import time

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier

from fspl_tpot import MetaDataset, MetaModel, recommend
from fspl_tpot.data.tasks import DOWNSTREAM_METRICS, TASKS
from fspl_tpot.estimators.selector import usual_candidates
from fspl_tpot.meta.explanation import regret_bound
from fspl_tpot.meta.shortlist import complementary, scenarios
from fspl_tpot.meta.training import family_folds
from fspl_tpot.meta.training_data import FEATURE_PRICE, TrainingData
from fspl_tpot.selection.spec import NO_SELECTION

LENGTHS = (1, 2, 3, 5, 8)


def cost() -> None:
    X, y = make_classification(5000, 500, n_informative=20, random_state=0)
    seconds = []
    for call in (recommend, recommend, RandomForestClassifier(random_state=0).fit):
        start = time.perf_counter()
        call(X, y)
        seconds.append(time.perf_counter() - start)
    first, later, forest = seconds
    print(f"5,000 x 500, first call, with the meta-model's refit: {first:.2f} s", end=", ")
    print(
        f"{first / forest:.2f} forest fits\nlater calls: {later:.2f} s, {later / forest:.2f} fits"
    )


def held_out(training: TrainingData, metric: str):
    """Each table's meta-features and predicted regrets, by a model that has not seen its family."""
    for train, test in family_folds(training, 5, seed=0, least=2):
        model, new = MetaModel().fit(training.take(train)), training.take(test).features
        for name, predicted in model.predict(new, scoring=metric).iterrows():
            yield model, new.loc[name], predicted


def shortlists(meta: MetaDataset, training: TrainingData, metric: str) -> None:
    """Choose among k candidates on one repeat and score on the other, against trying them all."""
    repeats = [100 * meta.score_table(metric, repeat=repeat) for repeat in (0, 1)]
    if metric in DOWNSTREAM_METRICS:
        repeats = [scores - FEATURE_PRICE * training.kept for scores in repeats]
    true, rows, covered = training.regrets(metric), [], []
    usual = [spec.name for spec in usual_candidates(MetaModel().fit(training))]
    for model, features, predicted in held_out(training, metric):
        name, offered = (
            features.name,
            predicted[usual] if metric in DOWNSTREAM_METRICS else predicted,
        )
        covered.append(true.loc[name, offered.idxmin()] <= regret_bound(offered.min()))
        ways = scenarios(model, features, offered, metric)
        average = model.experience.regrets(metric).mean()[offered.index]
        for k in LENGTHS:
            lists = {
                "the k best on average": average.nsmallest(k).index,
                "the k best by predicted regret": offered.nsmallest(k).index,
                "our shortlist": complementary(offered, *ways, k),
            }
            for way, names in lists.items():
                lost = [
                    judge.loc[name, race.loc[name, predicted.index].idxmax()]
                    - judge.loc[name, race.loc[name, names].idxmax()]
                    for race, judge in (repeats, repeats[::-1])
                ]
                rows.append((way, k, np.mean(lost)))
    frame = pd.DataFrame(rows, columns=["list", "k", "points lost"])
    print(f"\n{metric}: the interval covers {np.mean(covered):.0%} of {len(covered)} tables")
    print(frame.pivot_table("points lost", "list", "k").round(2))


def candidates(meta: MetaDataset, training: TrainingData, metric: str) -> None:
    """What each one-stage method does for the next model, on tables of 15 columns or more."""
    scores = training.scores[metric]
    figures = {
        "gain": scores.sub(scores[NO_SELECTION.name], axis=0),
        "kept": training.kept,
        "seconds": meta.score_table("seconds"),
    }
    wide = training.features["n_columns"] >= 15
    means = pd.DataFrame({name: frame[wide].mean() for name, frame in figures.items()})
    print(f"\n{wide.sum()} tables")
    print(means.filter(regex="none|@1.0", axis=0).round(2).to_string())


if __name__ == "__main__":
    cost()
    for task, metrics in TASKS.items():
        meta = MetaDataset.shipped(task)
        training = TrainingData.of(meta)
        for metric in (metrics.metrics[0], metrics.downstream_metric):
            shortlists(meta, training, metric)
        candidates(meta, training, metrics.downstream_metric)
