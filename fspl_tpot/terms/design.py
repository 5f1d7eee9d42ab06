"""Which terms the chosen features get, and the columns that a model is fitted on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np
from scipy.special import chdtri

from fspl_tpot.data.containers import Matrix, to_dense
from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.feature_types import Number
from fspl_tpot.terms.candidates import Candidates, candidate_terms
from fspl_tpot.terms.kinds import Bend, Indicator, Missing, NumberFeature, Term
from fspl_tpot.terms.models import model_for

#: A feature changes to or from a logarithm if that lowers the deviance as much as a term that has
#: this p-value.
_SCALE_P_VALUE = 0.05
#: A bend needs this p-value. It is low because each feature tries three.
_BEND_P_VALUE = 0.005
#: Missing values get a term at this p-value.
_MISSING_P_VALUE = 0.05
#: The weekday, the month or the hour of a date enters at this p-value.
_PART_P_VALUE = 0.005
#: Each of its values then gets a term at this one.
_PART_VALUE_P_VALUE = 0.01
#: Indicators are all scaled as an even split would be, so that a rare level is shrunk more.
_INDICATOR_SCALE = 0.5

#: The terms of one feature.
Shape = tuple[Term, ...]


@dataclass(frozen=True, eq=False)
class Design:
    """Terms, and the means and scales under which one penalty suits them all."""

    terms: tuple[Term, ...]
    means: np.ndarray
    scales: np.ndarray

    def columns(self, data: Dataset) -> np.ndarray:
        """The centred and scaled terms of any rows of the same table."""
        return self.columns_of(data.features.values)

    def columns_of(self, parsed: Matrix) -> np.ndarray:
        """The same from the parsed values of those rows."""
        return (_term_values(self.terms, parsed) - self.means) / self.scales

    def take(self, places: list[int]) -> "Design":
        """The terms at these places."""
        terms = tuple(self.terms[place] for place in places)
        return Design(terms, self.means[places], self.scales[places])

    def of_features(self, features: np.ndarray) -> "Design":
        """The terms of only these features."""
        positions = [term.feature.position for term in self.terms]
        return self.take(np.flatnonzero(np.isin(positions, features)).tolist())


def choose_terms(
    data: Dataset, features: np.ndarray, names: Sequence, has_logarithms: bool
) -> Design:
    """Start from each feature's usual terms, and change them one feature at a time."""
    parsed = to_dense(data.features.values[:, features])
    candidates = []
    for position, column in zip(features.tolist(), parsed.T, strict=True):
        kind = data.features.types.get(position, Number())
        candidates.append(candidate_terms(names[position], position, kind, column, has_logarithms))

    pool = _Pool(data, candidates)
    shapes = [pool.places(of_feature.usual) for of_feature in candidates]
    for index, of_feature in enumerate(candidates):
        others = _joined(shapes[:index] + shapes[index + 1 :])
        shapes[index] = _best_shape(of_feature, others, pool)
    return pool.design.take(_joined(shapes))


class _Pool:
    """Every term that could enter, and the approximate deviance of a fit on any of them."""

    def __init__(self, data: Dataset, candidates: Sequence[Candidates]) -> None:
        terms = [term for of_feature in candidates for term in _all_terms(of_feature)]
        self._place_of = {term: place for place, term in enumerate(terms)}
        values = _term_values(terms, data.features.values)
        self.design = _standardising(terms, values)
        columns = (values - self.design.means) / self.design.scales

        usual = _joined([self.places(of_feature.usual) for of_feature in candidates])
        responses, weights, penalty = model_for(data.target).approximate(columns[:, usual])
        self.n_scores = responses.shape[1]

        # Each score has a least-squares problem of its own. These sums are all that any needs.
        grams = []
        products = []
        for response, weight in zip(responses.T, weights.T, strict=True):
            centred = columns - weight @ columns / weight.sum()
            weighted = centred.T * weight
            grams.append(weighted @ centred + penalty * np.eye(len(terms)))
            products.append(weighted @ response)
        self._grams = np.array(grams)
        self._products = np.array(products)

    def places(self, shape: Shape) -> list[int]:
        """The places of some terms in ``design``."""
        return [self._place_of[term] for term in shape]

    def gain(self, places: list[int]) -> float:
        """How far these terms lower the deviance of a model that has none."""
        if not places:
            return 0.0
        grams = self._grams[:, places][:, :, places]
        products = self._products[:, places, None]
        return float((np.linalg.solve(grams, products) * products).sum())

    def gain_by_chance(self, p_value: float, n_terms: int = 1) -> float:
        """The gain that so many useless terms reach with this probability."""
        return float(chdtri(n_terms * self.n_scores, p_value))


def _best_shape(candidates: Candidates, others: list[int], pool: _Pool) -> list[int]:
    """The places of a feature's usual terms, unless others fit clearly better."""

    def gain(shape: Shape) -> float:
        return pool.gain(others + pool.places(shape))

    # The parts of a date come first, or a bend would be chosen to imitate a season.
    of_parts: list[int] = []
    for part in candidates.parts:
        present = others + pool.places(candidates.usual) + of_parts
        of_parts += _best_of_part(pool.places(part), present, pool)
    others = others + of_parts

    best = candidates.usual
    shapes = candidates.shapes
    # Missing values come first, or a bend would be chosen to imitate their effect.
    if candidates.has_missing:
        gain_of_missing = gain(_with_missing(best)) - gain(best)
        if gain_of_missing > pool.gain_by_chance(_MISSING_P_VALUE):
            best = _with_missing(best)
            shapes = tuple(_with_missing(shape) for shape in shapes)

    best_gain = gain(best)
    for shape in shapes:
        has_bend = any(isinstance(term, Bend) for term in shape)
        handicap = pool.gain_by_chance(_BEND_P_VALUE if has_bend else _SCALE_P_VALUE)
        net_gain = gain(shape) - handicap
        if net_gain > best_gain:
            best = shape
            best_gain = net_gain
    return pool.places(best) + of_parts


def _best_of_part(indicators: list[int], present: list[int], pool: _Pool) -> list[int]:
    """The places of the weekdays, months or hours that differ clearly from the rest."""
    gain_so_far = pool.gain(present)
    # One value is the reference.
    gain_of_all = pool.gain(present + indicators[1:]) - gain_so_far
    if gain_of_all <= pool.gain_by_chance(_PART_P_VALUE, len(indicators) - 1):
        return []
    chosen: list[int] = []
    while len(chosen) < len(indicators) - 1:
        left = [place for place in indicators if place not in chosen]
        gains = [pool.gain([*present, *chosen, place]) for place in left]
        if max(gains) - gain_so_far <= pool.gain_by_chance(_PART_VALUE_P_VALUE):
            break
        chosen.append(left[int(np.argmax(gains))])
        gain_so_far = max(gains)
    return sorted(chosen)


def _all_terms(candidates: Candidates) -> list[Term]:
    """Each term that the feature could get, once."""
    shapes = [candidates.usual, *candidates.shapes]
    if candidates.has_missing:
        shapes = [_with_missing(shape) for shape in shapes]
    shapes += candidates.parts
    return list(dict.fromkeys(term for shape in shapes for term in shape))


def _with_missing(shape: Shape) -> Shape:
    """The terms of a number, and one more for its missing values."""
    return (*shape, Missing(cast(NumberFeature, shape[0].feature)))


def _term_values(terms: Sequence[Term], table: Matrix) -> np.ndarray:
    positions = [term.feature.position for term in terms]
    parsed = to_dense(table[:, positions])
    values = np.empty(parsed.shape)
    for place, term in enumerate(terms):
        values[:, place] = term.values(parsed[:, place])
    return values


def _standardising(terms: Sequence[Term], values: np.ndarray) -> Design:
    """The design of these training values. It makes zeros of a term that is constant."""
    deviations = values.std(axis=0)
    varies = (np.ptp(values, axis=0) > 0) & (deviations > 0)
    scales = np.where(varies, deviations, np.inf)
    for place, term in enumerate(terms):
        if isinstance(term, Indicator):
            scales[place] = _INDICATOR_SCALE
    return Design(tuple(terms), values.mean(axis=0), scales)


def _joined(shapes: Sequence[list[int]]) -> list[int]:
    return [place for shape in shapes for place in shape]
