"""Scoring a subset of the features by plain models, with none of our code."""

from itertools import combinations

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import RidgeClassifierCV, RidgeCV

from benchmarks import corpus
from benchmarks.manual import lead, markdown

SIZES = (5, 10, 20)
PENALTIES = np.geomspace(1e-2, 1e5, 15)
_LEVELS = 30


class Split:
    """Training and test rows as standardised numbers. ``source`` is each column's feature."""

    def __init__(self, X: pd.DataFrame, y, task: str, train: np.ndarray, test: np.ndarray) -> None:
        self.task, self.n_features, self.raw = task, X.shape[1], X.iloc[train]
        self.y, self.y_test = y.iloc[train], y.iloc[test]
        is_number = X.columns.isin(X.select_dtypes(["number", "bool"]).columns)
        parts, source = [X.loc[:, is_number].to_numpy(float)], [np.flatnonzero(is_number)]
        for position in np.flatnonzero(~is_number):
            levels = self.raw.iloc[:, position].value_counts().index[:_LEVELS]
            parts.append(levels.get_indexer(X.iloc[:, position])[:, None] == np.arange(len(levels)))
            source.append(np.full(len(levels), position))
        values, self.source = np.hstack(parts), np.concatenate(source)
        values = np.nan_to_num(values - np.nanmean(values[train], axis=0))
        values /= np.where((spread := values[train].std(axis=0)) > 1e-12, spread, 1)
        self.X, self.X_test = values[train], values[test].clip(-10, 10)

    def by_feature(self, importances: np.ndarray) -> np.ndarray:
        return np.bincount(self.source, importances, self.n_features)

    def columns(self, kept: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The training and test columns of some features. No feature gives a constant."""
        mask = np.isin(self.source, kept)
        return tuple(X[:, mask] if mask.any() else 0 * X[:, :1] for X in (self.X, self.X_test))

    def scores(self, kept: np.ndarray) -> list[float]:
        """The test scores of a tuned linear model and of a forest."""
        train, test = self.columns(kept)
        linear = (RidgeCV if self.task == "regression" else RidgeClassifierCV)(PENALTIES)
        fitted = (model.fit(train, self.y) for model in (linear, forest(self.task, train.shape[1])))
        return [max(corpus.score(model, test, self.y_test, self.task), -100) for model in fitted]


def forest(task: str, n_columns: int, n_trees: int = 60, **options):
    """In regression, a split tries a third of the columns, or of many three times their root."""
    if task == "regression":
        options |= {"max_features": min(1 / 3, 3 / n_columns**0.5), "min_samples_leaf": 2}
    kind = RandomForestRegressor if task == "regression" else RandomForestClassifier
    return kind(n_trees, random_state=0, **options)


def best_first(importances: np.ndarray) -> np.ndarray:
    return np.argsort(-importances, kind="stable")


def stability(lists: list[np.ndarray], n_features: int) -> float:
    """The mean correlation of two lists' masks: 1 if they are equal, and 0 for random lists."""
    masks = [np.isin(np.arange(n_features), kept) for kept in lists]
    pairs = [
        1.0 if (a == b).all() else np.nan_to_num(np.corrcoef(a, b)[0, 1])
        for a, b in combinations(masks, 2)
    ]
    return round(float(np.mean(pairs)), 3)


def summary(lists: list[np.ndarray], scores: list, n_features: int) -> dict:
    """What is stored of one way to select, over the splits of one table."""
    return {
        "scores": np.mean(scores, axis=0).round(2),
        "share": round(np.mean([len(kept) for kept in lists]) / n_features, 5),
        "stability": stability(lists, n_features) if lists[1:] else None,
    }


def score_method(method, splits: list[Split], score) -> dict:
    """The summaries of a method's default, and of the first features of its order."""
    lists, orders = zip(*map(method, splits), strict=True)
    subsets = {"default": lists}
    if orders[0] is not None:
        subsets |= {str(size): [order[:size] for order in orders] for size in SIZES}
    return {
        name: summary(each, list(map(score, splits, each)), splits[0].n_features)
        for name, each in subsets.items()
    }


def unpack(rows: pd.DataFrame, size: str) -> pd.DataFrame:
    """One row per arm and table, from the summaries under ``size``."""
    rows = rows.dropna(subset=size)
    found = pd.DataFrame(rows[size].tolist(), pd.MultiIndex.from_frame(rows[["arm", "table"]]))
    return found.assign(score=found["scores"].map(np.mean))


def at_sizes(rows: pd.DataFrame) -> pd.DataFrame:
    """The same, as means over ``SIZES``, and with each size's score."""
    each = {size: unpack(rows, str(size))[["score", "stability"]] for size in SIZES}
    return (sum(each.values()) / len(each)).assign(**{str(n): each[n]["score"] for n in each})


def compare(rows: pd.DataFrame) -> str:
    """A table of each arm's default and of its first 5, 10 and 20 features."""
    default, sized, table = unpack(rows, "default"), at_sizes(rows), []
    for arm in rows["arm"].unique():
        row = {"Method": arm, "Default": f"{default.loc[arm, 'score'].mean():.1f}"}
        if is_peer := arm != "FSPLSelector":
            row["Our lead"] = lead(default.loc["FSPLSelector", "score"], default.loc[arm, "score"])
        row["Kept, median"] = f"{default.loc[arm, 'share'].median():.0%}"
        if arm in sized.index:
            row |= {size: f"{sized.loc[arm, str(size)].mean():.1f}" for size in SIZES}
            gain = lead(sized.loc["FSPLSelector", "score"], sized.loc[arm, "score"])
            row["Our lead at those sizes"] = gain * is_peer
            row["Stability at those sizes"] = f"{sized.loc[arm, 'stability'].mean():.2f}"
        table.append(row)
    return markdown(table)
