"""A fitted formula as plain data in the user's units, and its evaluation on a table."""

import warnings
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from fspl_tpot.data.containers import Table, as_table, take_columns, to_dense
from fspl_tpot.data.feature_types import FeatureType, Number
from fspl_tpot.data.parsed_table import parse
from fspl_tpot.runtime.errors import list_names
from fspl_tpot.terms.kinds import Feature, NumberFeature, Term

#: A value this many times a feature's range outside it is more likely a wrong unit than a fact.
_SUSPICIOUS_DISTANCE_IN_RANGES = 10


@dataclass(frozen=True)
class Baseline:
    """The cumulative hazard of a row whose score is zero. It rises in steps."""

    #: The times of the steps, ascending.
    times: tuple[float, ...]
    #: The cumulative hazard from each of those times on.
    hazards: tuple[float, ...]

    def at(self, times: Any) -> np.ndarray:
        """The cumulative hazard at any times. It is zero before the first step."""
        n_passed = np.searchsorted(self.times, times, side="right")
        return np.array([0.0, *self.hazards])[n_passed]


@dataclass(frozen=True, kw_only=True)
class FileSpelling:
    """How the training file was written. ``fspl predict`` assumes what a new file does not show."""

    decimal: str | None = None
    day_first: bool | None = None
    date_format: str | None = None
    #: Its own words for a missing value.
    na: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Formula:
    """One or more scores, each an intercept plus the terms times their coefficients.

    A regression's score is its prediction. With two classes the score is the log odds of the
    second. With more, each class has a score, and their softmax gives the probabilities. For
    survival the score is the logarithm of a row's hazard over the baseline's.
    """

    #: "classification", "regression" or "survival".
    task: str
    terms: tuple[Term, ...]
    #: For each score, one coefficient for each term.
    coefficients: tuple[tuple[float, ...], ...]
    #: One for each score.
    intercepts: tuple[float, ...]
    #: The labels as Python's own strings, numbers or booleans, in the order of the scores. They are
    #: sorted, unless the target had an order of its own.
    classes: tuple[Any, ...] = ()
    baseline: Baseline | None = None
    #: The name of what is predicted, if it had one.
    target: str | None = None
    #: The width of the training table, which a table without names must have too.
    n_columns: int
    #: Whether the training table had names. If not, the features are called ``x0``, ``x1``, ...
    has_names: bool = True
    #: The standard deviation of a regression's target, and one for scores that are logarithms.
    #: It decides how many digits of the coefficients are written out.
    score_scale: float = 1.0
    file_spelling: FileSpelling = FileSpelling()

    @property
    def features(self) -> tuple[Feature, ...]:
        """The features, in the order in which the terms first use them."""
        by_position = {term.feature.position: term.feature for term in self.terms}
        return tuple(by_position.values())

    @property
    def names(self) -> list[Hashable]:
        """The names of the features."""
        return [feature.name for feature in self.features]

    @cached_property
    def sorted_places(self) -> list[int]:
        """The places of the classes in sorted order, which scikit-learn's metrics assume."""

        def key(place: int) -> tuple[bool, Any]:
            label = self.classes[place]
            return isinstance(label, str), label

        return sorted(range(len(self.classes)), key=key)

    def with_class_order(self, places: Sequence[int]) -> "Formula":
        """The same model, written for the classes at these places, in this order."""
        classes = tuple(self.classes[place] for place in places)
        coefficients = np.array(self.coefficients, dtype=float)
        intercepts = np.array(self.intercepts)
        if len(classes) > 2:
            coefficients = coefficients[list(places)]
            intercepts = intercepts[list(places)]
        elif classes != self.classes:
            coefficients = -coefficients
            intercepts = -intercepts
        return replace(
            self,
            classes=classes,
            coefficients=tuple(map(tuple, coefficients.tolist())),
            intercepts=tuple(intercepts.tolist()),
        )

    def terms_of(self, feature: Feature) -> dict[int, Term]:
        """A feature's terms, by their places among all."""
        numbered = enumerate(self.terms)
        return {i: term for i, term in numbered if term.feature.position == feature.position}

    def read(self, X: Table) -> np.ndarray:
        """Parse the formula's own columns of a raw table, in the order of ``features``."""
        own_columns = self.own_columns(X)
        if not self.terms:
            return np.empty(own_columns.shape)
        types: dict[int, FeatureType] = {}
        for place, feature in enumerate(self.features):
            # Plain numbers are read faster without a type.
            if feature.type != Number():
                types[place] = feature.type
        parsed = to_dense(parse(own_columns, types).values)
        self._warn_of_far_values(parsed)
        return parsed

    def scores(self, parsed: np.ndarray) -> np.ndarray:
        """One column for each score, from what ``read`` returns."""
        values = term_values(self.terms, self.features, parsed)
        coefficients = np.array(self.coefficients, dtype=float)
        return values @ coefficients.T + np.array(self.intercepts)

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        """One column for each class, in sorted order."""
        return self.own_probabilities(scores)[:, self.sorted_places]

    def own_probabilities(self, scores: np.ndarray) -> np.ndarray:
        """One column for each of ``classes``."""
        if scores.shape[1] == 1:
            return np.column_stack([expit(-scores), expit(scores)])
        return softmax(scores, axis=1)

    def survival(self, scores: np.ndarray, times: Any) -> np.ndarray:
        """For each row and each of ``times``, the probability of no event until then."""
        if self.baseline is None:
            raise ValueError(f"A formula for {self.task} gives no probability of survival.")
        # The sum of logarithms stays right where a hazard of zero meets a huge score.
        with np.errstate(divide="ignore", over="ignore"):
            log_hazards = np.log(self.baseline.at(times)) + scores
            return np.exp(-np.exp(log_hazards))

    def own_columns(self, X: Table) -> pd.DataFrame:
        """The formula's raw columns. A frame's go by name, and any other table's by position."""
        table = as_table(X)
        if isinstance(table, pd.DataFrame):
            absent = [name for name in self.names if name not in table.columns]
            if not absent and (self.terms or self.has_names):
                return table.iloc[:, [table.columns.get_loc(name) for name in self.names]]
            if self.has_names:
                raise ValueError(f"The formula needs {list_names(absent)}, which the table lacks.")
        if table.shape[1] != self.n_columns:
            raise ValueError(
                f"X has {table.shape[1]} features, but the formula is expecting {self.n_columns} "
                "features as input. A DataFrame needs only the formula's own columns, by name."
            )
        positions = np.array([feature.position for feature in self.features], dtype=np.intp)
        taken = take_columns(table, positions)
        if not isinstance(taken, pd.DataFrame):
            taken = pd.DataFrame(to_dense(taken)).infer_objects()
        return taken.set_axis(self.names, axis="columns")

    def _warn_of_far_values(self, parsed: np.ndarray) -> None:
        names = []
        for feature, column in zip(self.features, parsed.T, strict=True):
            if isinstance(feature, NumberFeature) and _has_far_value(feature, column):
                names.append(feature.name)
        if names:
            warnings.warn(
                f"A value of {list_names(names)} lies far outside the range of the training rows, "
                "and counts as the nearest end of the formula's range.",
                stacklevel=4,
            )


def term_values(
    terms: Sequence[Term], features: Sequence[Feature], parsed: np.ndarray
) -> np.ndarray:
    """One column for each term. ``parsed`` has one column for each of ``features``."""
    place_of = {feature.position: place for place, feature in enumerate(features)}
    values = np.empty((len(parsed), len(terms)))
    for index, term in enumerate(terms):
        column = parsed[:, place_of[term.feature.position]]
        values[:, index] = term.values(column)
    return values


def _has_far_value(feature: NumberFeature, column: np.ndarray) -> bool:
    reach = _SUSPICIOUS_DISTANCE_IN_RANGES * (feature.high - feature.low)
    is_far = (column < feature.low - reach) | (column > feature.high + reach)
    return bool(reach > 0 and is_far.any())
