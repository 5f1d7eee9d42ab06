"""The corpus tables on which the searches are tuned and scored, and their outer splits."""

from pathlib import Path

import numpy as np
import pandas as pd
from corpus import draw_tables, read_problem

#: For each kind of table, the places in a shuffled list that are for scoring.
_SCORING = {
    "narrow": [*range(8), *range(22, 32)],
    "wide": [*range(8), *range(19, 23)],
    "regression": [*range(8), *range(20, 27)],
}


def search_tables(corpus: Path, use: str) -> pd.DataFrame:
    """The tables for "scoring" the searches, or those of all other families for "mining".

    The three kinds take turns, so that the first few tables are a fair sample.
    """
    usable = "rows >= 150 and 8 <= features <= 2000 and not classes > 10"
    drawn = pd.concat(draw_tables(corpus, usable, t) for t in ("classification", "regression"))
    drawn = drawn.drop_duplicates("family")
    kind = drawn["features"].ge(100).map({True: "wide", False: "narrow"})
    kind = kind.mask(drawn["task"] == "regression", "regression")
    places = kind.groupby(kind).cumcount()
    scores = np.array([place in _SCORING[one] for one, place in zip(kind, places, strict=True)])
    chosen = scores == (use == "scoring")
    return drawn[chosen].iloc[kind[chosen].groupby(kind).cumcount().argsort(kind="stable")]


def split_table(corpus: Path, name: str, task: str) -> tuple:
    """``X``, ``y``, the positions of two thirds of the rows, and those of the rest."""
    problem = read_problem(corpus, name, task)
    return problem.X, problem.y, *problem.folds(3, seed=0)[0]
