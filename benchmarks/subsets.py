"""Scoring a subset of the features by plain models, with none of our code."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import RidgeClassifierCV, RidgeCV

from benchmarks import corpus
from benchmarks.manual import lead, markdown

#: The numbers of features at which the methods' orders are compared.
SIZES = (5, 10, 20)
#: The penalties among which a ridge model chooses.
PENALTIES = np.geomspace(1e-2, 1e5, 15)
#: A category gets a column for each of its most frequent levels, up to this many.
_MAX_LEVELS = 30
#: Test values are clipped at this many standard deviations of the training rows.
_MAX_DEVIATIONS = 10
OURS = "FSPLSelector"


class Selection(NamedTuple):
    """What a method makes of a split, as positions of features."""

    #: The features that it keeps by default.
    kept: np.ndarray
    #: All features, best first, if the method has an order.
    order: np.ndarray | None = None
    #: If it claims to do as well as all features or better, the margin of that claim in points.
    margin: float | None = None


class Split:
    """Training and test rows as standardised numbers. ``source`` is each column's feature."""

    def __init__(self, X: pd.DataFrame, y, task: str, train: np.ndarray, test: np.ndarray) -> None:
        self.task = task
        self.n_features = X.shape[1]
        self.raw = X.iloc[train]
        self.y = y.iloc[train]
        self.y_test = y.iloc[test]
        values, self.source = _as_numbers(X, self.raw)
        values = _standardised(values, train)
        self.X = values[train]
        self.X_test = values[test].clip(-_MAX_DEVIATIONS, _MAX_DEVIATIONS)
        self._scores: dict[frozenset, list[float]] = {}

    def by_feature(self, importances: np.ndarray) -> np.ndarray:
        """Sum the importances of each feature's columns."""
        return np.bincount(self.source, weights=importances, minlength=self.n_features)

    def columns(self, kept: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The training and test columns of some features. No feature gives a constant."""
        mask = np.isin(self.source, kept)
        if not mask.any():
            return np.zeros((len(self.X), 1)), np.zeros((len(self.X_test), 1))
        return self.X[:, mask], self.X_test[:, mask]

    def scores(self, kept: np.ndarray) -> list[float]:
        """The test scores of a tuned linear model and of a forest."""
        key = frozenset(kept)
        if key not in self._scores:
            ridge = RidgeCV if self.task == "regression" else RidgeClassifierCV
            n_columns = max(np.isin(self.source, kept).sum(), 1)
            models = (ridge(PENALTIES), forest(self.task, n_columns))
            self._scores[key] = [self.score(model, kept) for model in models]
        return self._scores[key]

    def score(self, model, kept: np.ndarray) -> float:
        """The test score of one model on some features."""
        train, test = self.columns(kept)
        model.fit(train, self.y)
        return max(corpus.score(model, test, self.y_test, self.task), corpus.LOWEST_POINTS)


def _as_numbers(X: pd.DataFrame, training_rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The table with its categories one-hot encoded, and the feature that each column is of."""
    is_number = X.columns.isin(X.select_dtypes(["number", "bool"]).columns)
    blocks = [X.loc[:, is_number].to_numpy(float)]
    sources = [np.flatnonzero(is_number)]
    for position in np.flatnonzero(~is_number):
        levels = training_rows.iloc[:, position].value_counts().index[:_MAX_LEVELS]
        codes = levels.get_indexer(X.iloc[:, position])
        blocks.append(codes[:, None] == np.arange(len(levels)))
        sources.append(np.full(len(levels), position))
    return np.hstack(blocks), np.concatenate(sources)


def _standardised(values: np.ndarray, train: np.ndarray) -> np.ndarray:
    """Centre and scale by the training rows. A missing value becomes the mean."""
    centred = np.nan_to_num(values - np.nanmean(values[train], axis=0))
    spread = centred[train].std(axis=0)
    centred /= np.where(spread > 1e-12, spread, 1)
    return centred


def forest(task: str, n_columns: int, n_trees: int = 60, **options):
    """In regression, a split tries a third of the columns, or of many three times their root."""
    if task != "regression":
        return RandomForestClassifier(n_trees, random_state=0, **options)
    share = min(1 / 3, 3 / n_columns**0.5)
    return RandomForestRegressor(
        n_trees, max_features=share, min_samples_leaf=2, random_state=0, **options
    )


def all_features(split: Split) -> Selection:
    return Selection(np.arange(split.n_features))


def best_first(importances: np.ndarray) -> np.ndarray:
    return np.argsort(-importances, kind="stable")


def path_by_feature(split: Split, weights: np.ndarray) -> np.ndarray:
    """Turn a lasso's path from columns by penalties into penalties by features."""
    return np.array([split.by_feature(step) for step in weights.T])


def order_of_entry(path: np.ndarray, tie_breaker: np.ndarray) -> np.ndarray:
    """Order features as they enter a path, and those that enter together by ``tie_breaker``."""
    has_entered = np.maximum.accumulate(path > 0)
    steps_since_entry = has_entered.sum(axis=0)
    return np.lexsort([-tie_breaker, -steps_since_entry])


def stability(lists: list[np.ndarray], n_features: int) -> float:
    """The mean correlation of two lists' masks: 1 if they are equal, and 0 for random lists."""
    masks = [np.isin(np.arange(n_features), kept) for kept in lists]
    correlations = []
    for first, second in combinations(masks, 2):
        if np.array_equal(first, second):
            correlations.append(1.0)
        else:
            correlations.append(np.nan_to_num(np.corrcoef(first, second)[0, 1]))
    return round(float(np.mean(correlations)), 3)


def summary(lists: list[np.ndarray], splits: list[Split], score) -> dict:
    """What is stored of one way to select, from its list on each split of one table."""
    n_features = splits[0].n_features
    scores = [score(split, kept) for split, kept in zip(splits, lists, strict=True)]
    mean_size = np.mean([len(kept) for kept in lists])
    return {
        "scores": np.mean(scores, axis=0).round(2),
        "share": round(mean_size / n_features, 5),
        "stability": stability(lists, n_features) if len(lists) > 1 else None,
    }


def score_method(method, splits: list[Split], score, sizes=SIZES) -> dict:
    """The summaries of a method's default, and of the first features of its order."""
    selections = [method(split) for split in splits]
    defaults = [selection.kept for selection in selections]
    summaries = {"default": summary(defaults, splits, score)}
    if selections[0].order is not None:
        for size in sizes:
            lists = [selection.order[:size] for selection in selections]
            summaries[str(size)] = summary(lists, splits, score)
    return summaries


def unpack(rows: pd.DataFrame, size: str) -> pd.DataFrame:
    """One row per arm and table, from the summaries under ``size``."""
    rows = rows.dropna(subset=size)
    index = pd.MultiIndex.from_frame(rows[["arm", "table"]])
    summaries = pd.DataFrame(rows[size].tolist(), index=index)
    return summaries.assign(score=summaries["scores"].map(np.mean))


def at_sizes(rows: pd.DataFrame) -> pd.DataFrame:
    """The same, as means over ``SIZES``, and with each size's score."""
    by_size = {size: unpack(rows, str(size))[["score", "stability"]] for size in SIZES}
    means = sum(by_size.values()) / len(SIZES)
    for size in SIZES:
        means[str(size)] = by_size[size]["score"]
    return means


def our_lead(summaries: pd.DataFrame, arm: str) -> str:
    """The selector's lead over an arm. Its own cell is empty."""
    if arm == OURS:
        return ""
    return lead(summaries.loc[OURS, "score"], summaries.loc[arm, "score"])


def compare(rows: pd.DataFrame) -> str:
    """A table of each arm's default and of its first 5, 10 and 20 features."""
    default = unpack(rows, "default")
    sized = at_sizes(rows)
    lines = []
    for arm in rows["arm"].unique():
        line = {
            "Method": arm,
            "Default": f"{default.loc[arm, 'score'].mean():.1f}",
            "Our lead": our_lead(default, arm),
            "Kept, median": f"{default.loc[arm, 'share'].median():.0%}",
        }
        if arm in sized.index:
            for size in SIZES:
                line[size] = f"{sized.loc[arm, str(size)].mean():.1f}"
            line["Our lead at those sizes"] = our_lead(sized, arm)
            line["Stability at those sizes"] = f"{sized.loc[arm, 'stability'].mean():.2f}"
        lines.append(line)
    return markdown(lines)
