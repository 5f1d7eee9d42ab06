"""The corpus tables on which the searches are tuned and scored, and their outer splits."""

from pathlib import Path

import numpy as np
import pandas as pd
from corpus import draw_tables, read_problem

from fspl_tpot.data.splits import sample_rows
from fspl_tpot.data.target import encode_target

#: How many tables of each kind are for scoring, and how many for mining the portfolio.
_COUNTS = pd.DataFrame(
    {"narrow": (8, 14), "wide": (8, 11), "regression": (8, 12)}, index=["scoring", "mining"]
)


def search_tables(corpus: Path, use: str) -> pd.DataFrame:
    """The tables for "scoring" the searches, or those of other families for "mining"."""
    usable = "rows >= 150 and 8 <= features <= 2000 and not classes > 10"
    drawn = pd.concat(draw_tables(corpus, usable, t) for t in ("classification", "regression"))
    drawn = drawn.drop_duplicates("family")
    kind = drawn["features"].ge(100).map({True: "wide", False: "narrow"})
    kind = kind.mask(drawn["task"] == "regression", "regression")
    place = kind.groupby(kind).cumcount() - (use == "mining") * kind.map(_COUNTS.loc["scoring"])
    chosen = place.between(0, kind.map(_COUNTS.loc[use]) - 1)
    return drawn[chosen].iloc[place[chosen].argsort(kind="stable")]


def split_table(corpus: Path, name: str, task: str, training_rows: int) -> tuple:
    """``X``, ``y``, the positions of two thirds of the rows or ``training_rows``, and the rest."""
    problem = read_problem(corpus, name, task)
    rows = problem.folds(3, seed=0)[0][0]
    target = encode_target(problem.y, len(problem.y), task)
    rows = rows[sample_rows(target.take(rows), training_rows, seed=0)]
    return problem.X, problem.y, rows, np.delete(np.arange(len(target)), rows)
