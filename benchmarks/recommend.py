"""What a recommendation costs, and what its shortlist is worth.

Usage: python benchmarks/recommend.py
"""

import time

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier

from fspl_tpot import MetaDataset, MetaModel, recommend
from fspl_tpot.meta.experience import Experience
from fspl_tpot.meta.shortlist import complementary, scenarios
from fspl_tpot.meta.training import family_folds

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


def shortlists() -> None:
    """Race k candidates on one repeat and score the winner on the other, against racing all."""
    meta = MetaDataset.shipped()
    experience = Experience.of(meta)
    repeats = [100 * meta.score_table(repeat=repeat) for repeat in (0, 1)]
    rows = []
    for train, test in family_folds(experience, 5, seed=0, least=2):
        model, new = MetaModel().fit(experience.take(train)), experience.take(test).features
        for name, predicted in model.predict(new).iterrows():
            ways = scenarios(model, new.loc[name], predicted, "accuracy")
            for k in LENGTHS:
                lists = {
                    "the k best on average": model.experience.regrets("accuracy")
                    .mean()
                    .nsmallest(k)
                    .index,
                    "the k best by predicted regret": predicted.nsmallest(k).index,
                    "our shortlist": complementary(predicted, *ways, k),
                }
                for way, names in lists.items():
                    lost = [
                        judge.loc[name, race.loc[name, predicted.index].idxmax()]
                        - judge.loc[name, race.loc[name, names].idxmax()]
                        for race, judge in (repeats, repeats[::-1])
                    ]
                    rows.append((way, k, np.mean(lost)))
    frame = pd.DataFrame(rows, columns=["list", "k", "points lost"])
    print(frame.pivot_table("points lost", "list", "k").round(2))


if __name__ == "__main__":
    cost()
    shortlists()
