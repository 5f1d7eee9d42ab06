"""The embedded methods that see redundancy. Each credits a feature with what it adds to others."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fspl_tpot.data.target import Target
from fspl_tpot.data.weights import unit_weights
from fspl_tpot.selection.forward import forward_paths
from fspl_tpot.selection.normal_scores import standardise, target_columns

_PATHS, _PATH_ROWS, _STEPS, _RIDGE = 24, 0.7, 32, 0.1
#: A long table needs fewer subsamples: all paths together see about this many rows.
_ALL_PATH_ROWS = 100_000
_ROUNDS, _BOOSTED_COLUMNS, _BOOSTED_ROWS = 60, 200, 10_000


@dataclass(frozen=True, eq=False)
class Survivors:
    """The features that a filter hands on, as normal scores. The methods share their work here."""

    scores: np.ndarray
    target: Target
    #: Multiplies what each column gains, so that a cheap feature beats a costly equal.
    preference: np.ndarray
    #: Pairs of columns whose product counts as one more column.
    pairs: np.ndarray
    seed: int

    @cached_property
    def targets(self) -> np.ndarray:
        """Standardised indicators of the classes, or the numbers with wild ones pulled in."""
        if not self.target.is_regression:
            return standardise(target_columns(self.target))
        y = self.target.values
        low, high = np.quantile(y, [0.05, 0.95])
        y = np.clip(y, 2 * low - high, 2 * high - low) if high > low else y
        return standardise(y[:, None] / (np.ptp(y) or 1))

    @cached_property
    def votes(self) -> np.ndarray:
        """How early forward selection picks each column, on average over subsamples of the rows."""
        return self._vote(self.preference)

    @cached_property
    def gains(self) -> np.ndarray:
        """Each column's gain in gradient-boosted trees."""
        gains = np.zeros(self.scores.shape[1])
        boosted = np.argsort(-self.votes, kind="stable")[:_BOOSTED_COLUMNS]
        gains[boosted] = self._boost(boosted)
        return gains

    @cached_property
    def guided_votes(self) -> np.ndarray:
        """The votes of a forward selection that prefers the columns that boosting finds useful."""
        gains = self.gains / (self.gains.max() or 1)
        return self._vote(self.preference * np.sqrt(gains + 0.02)) + 0.1 * gains

    def _vote(self, preference: np.ndarray) -> np.ndarray:
        X, (n_rows, n_columns) = self.scores, self.scores.shape
        members = np.vstack([np.repeat(np.arange(n_columns)[:, None], 2, axis=1), self.pairs])
        if len(self.pairs):
            X = np.hstack([X, standardise(np.clip(X[:, self.pairs], -1, 1).prod(axis=2))])
            preference = np.r_[preference, preference[self.pairs].mean(axis=1) / 2]
        n_paths = np.clip(_ALL_PATH_ROWS // n_rows, 1, _PATHS)
        drawn = np.random.default_rng(self.seed).random((n_paths, n_rows)) < _PATH_ROWS
        drawn[0] = True
        weights = unit_weights(self.target) * (drawn + 1e-6)
        steps = np.clip(n_rows // 4, 1, _STEPS)
        picks = forward_paths(X, self.targets, weights, steps, _RIDGE, preference).picks
        points = 1 / (2 + np.arange(picks.shape[1]))
        votes = np.zeros((n_paths, n_columns))
        paths = np.arange(n_paths)[:, None, None]
        np.maximum.at(votes, (paths, members[picks]), points[:, None])
        return votes.mean(axis=0)

    def _boost(self, columns: np.ndarray) -> np.ndarray:
        import lightgbm

        rows = np.random.default_rng(self.seed).permutation(len(self.target))[:_BOOSTED_ROWS]
        target, rounds = self.target.take(rows), _ROUNDS
        if target.is_regression:
            y, options = self.targets[rows, 0], {"objective": "l2", "extra_trees": True}
        else:
            indicators = target_columns(target)
            y = (indicators * np.arange(1, indicators.shape[1] + 1)).sum(axis=1)
            options = {"objective": "binary"}
            if indicators.shape[1] > 1:  # A round grows one tree for each class.
                y = np.unique(y, return_inverse=True)[1]
                options = {"objective": "multiclass", "num_class": int(y.max()) + 1}
                rounds = max(2 * _ROUNDS // indicators.shape[1], 6)
        options |= {
            "learning_rate": min(6 / rounds, 0.4),
            "num_leaves": 12,
            "min_data_in_leaf": int(np.clip(len(rows) // 15, 1, 20)),
            "feature_fraction": 0.8 if target.is_regression else 0.5,
            "feature_contri": self.preference[columns].tolist(),
            "lambda_l2": 1,
            "max_bin": 31,
            "enable_bundle": False,
            "force_col_wise": True,
            "feature_pre_filter": False,
            "num_threads": 1,
            "seed": self.seed % 2**31,
            "verbose": -1,
        }
        X = self.scores[np.ix_(rows, columns)]
        data = lightgbm.Dataset(X, y, weight=unit_weights(target))
        booster = lightgbm.train(options, data, rounds, keep_training_booster=True)
        return booster.feature_importance("gain")


class Stepwise(NamedTuple):
    """A row of ``STEPWISE``. Raise ``version`` when results change, and builds redo them."""

    importances: Callable[[Survivors], np.ndarray]
    title: str
    version: int = 1


STEPWISE = {
    "forward": Stepwise(lambda survivors: survivors.votes, "forward selection"),
    "boosting": Stepwise(lambda survivors: survivors.gains, "gradient boosting"),
    "guided": Stepwise(
        lambda survivors: survivors.guided_votes, "forward selection guided by gradient boosting"
    ),
}
