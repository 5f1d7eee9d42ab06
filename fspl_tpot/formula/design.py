"""Which terms the chosen features get, and the columns that a model is fitted on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, cast

import numpy as np
from scipy.special import chdtrc, chdtri

from fspl_tpot.data.containers import to_dense
from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.feature_types import Number
from fspl_tpot.formula.candidate_terms import Candidates, candidate_terms
from fspl_tpot.formula.models import Approximation, model_for
from fspl_tpot.formula.terms import Bend, Level, Missing, NumberFeature, Term

#: A feature changes to or from a logarithm if that lowers the deviance as much as a term that has
#: this p-value.
_SCALE_P_VALUE = 0.05
#: A bend needs this p-value. It is low because each feature tries three.
_BEND_P_VALUE = 0.005
#: Missing values get a term at this p-value.
_MISSING_P_VALUE = 0.05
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
        positions = [term.feature.position for term in self.terms]
        parsed = to_dense(data.features.values[:, positions])
        values = np.empty(parsed.shape)
        for index, term in enumerate(self.terms):
            values[:, index] = term.values(parsed[:, index])
        return (values - self.means) / self.scales

    def of_features(self, features: np.ndarray) -> "Design":
        """The terms of only these features."""
        positions = [term.feature.position for term in self.terms]
        kept = np.flatnonzero(np.isin(positions, features))
        return Design(
            tuple(self.terms[index] for index in kept), self.means[kept], self.scales[kept]
        )


class ChosenTerms(NamedTuple):
    """The terms of some features, and how much each feature adds."""

    design: Design
    #: For each feature, the p-value of what it adds to those before it. It takes no account of the
    #: selection, so it serves only to tell very clear features from the others.
    p_values: np.ndarray


class _Block(NamedTuple):
    """The terms of one feature, with their standardised training columns."""

    design: Design
    columns: np.ndarray


def choose_terms(
    data: Dataset, features: np.ndarray, names: Sequence, has_logarithms: bool
) -> ChosenTerms:
    """Start from each feature's usual terms, and change them one feature at a time."""
    parsed = to_dense(data.features.values[:, features])
    candidates = []
    blocks = []
    for position, column in zip(features.tolist(), parsed.T, strict=True):
        kind = data.features.types.get(position, Number())
        candidates.append(candidate_terms(names[position], position, kind, column, has_logarithms))
        blocks.append(_block(candidates[-1].usual, column))

    n_rows = len(parsed)
    approximation = model_for(data.target).approximate(_join_columns(blocks, n_rows))
    for place, column in enumerate(parsed.T):
        others = _join_columns(blocks[:place] + blocks[place + 1 :], n_rows)
        blocks[place] = _best_block(candidates[place], column, _Comparison(approximation, others))
    return ChosenTerms(_join_designs(blocks), _sequential_p_values(blocks, approximation))


class _Comparison:
    """The deviance, by an approximation, of any columns that are added to some fixed ones."""

    def __init__(self, approximation: Approximation, fixed: np.ndarray) -> None:
        self._approximation = approximation
        self._fixed = np.column_stack([np.ones(len(fixed)), fixed])
        self.n_scores = approximation.responses.shape[1]

    def deviance(self, added: np.ndarray) -> float:
        responses, weights, penalty = self._approximation
        X = np.hstack([self._fixed, added])
        # Each score has a least-squares problem of its own, and they are solved as one stack.
        weighted = X.T * weights.T[:, None]
        penalties = np.diag(np.r_[0.0, np.full(X.shape[1] - 1, penalty)])
        products = weighted @ responses.T[:, :, None]
        coefficients = np.linalg.solve(weighted @ X + penalties, products)
        return float((weights * responses**2).sum() - (coefficients * products).sum())

    def needed_gain(self, p_value: float) -> float:
        """The fall in the deviance that one useless term reaches with this probability."""
        return float(chdtri(self.n_scores, p_value))


def _best_block(candidates: Candidates, column: np.ndarray, comparison: _Comparison) -> _Block:
    """The usual terms, unless others fit clearly better."""
    best = _block(candidates.usual, column)
    if not candidates.shapes and not candidates.has_missing:
        return best
    best_deviance = comparison.deviance(best.columns)

    # Missing values come first, or a bend would be chosen to imitate their effect.
    shapes = candidates.shapes
    if candidates.has_missing:
        block = _block(_with_missing(candidates.usual), column)
        deviance = comparison.deviance(block.columns)
        if best_deviance - deviance > comparison.needed_gain(_MISSING_P_VALUE):
            best = block
            best_deviance = deviance
            shapes = tuple(_with_missing(shape) for shape in shapes)

    for shape in shapes:
        block = _block(shape, column)
        has_bend = any(isinstance(term, Bend) for term in shape)
        handicap = comparison.needed_gain(_BEND_P_VALUE if has_bend else _SCALE_P_VALUE)
        deviance = comparison.deviance(block.columns) + handicap
        if deviance < best_deviance:
            best = block
            best_deviance = deviance
    return best


def _with_missing(shape: Shape) -> Shape:
    """The terms of a number, and one more for its missing values."""
    return (*shape, Missing(cast(NumberFeature, shape[0].feature)))


def _block(terms: Shape, column: np.ndarray) -> _Block:
    values = np.empty((len(column), len(terms)))
    for index, term in enumerate(terms):
        values[:, index] = term.values(column)
    means = values.mean(axis=0)
    deviations = values.std(axis=0)
    scales = np.where(np.ptp(values, axis=0) > 0, deviations, np.inf)
    for index, term in enumerate(terms):
        if isinstance(term, Level | Missing):
            scales[index] = _INDICATOR_SCALE
    return _Block(Design(terms, means, scales), (values - means) / scales)


def _join_columns(blocks: Sequence[_Block], n_rows: int) -> np.ndarray:
    return np.hstack([np.empty((n_rows, 0)), *(block.columns for block in blocks)])


def _join_designs(blocks: Sequence[_Block]) -> Design:
    designs = [block.design for block in blocks]
    return Design(
        terms=tuple(term for design in designs for term in design.terms),
        means=np.concatenate([np.empty(0), *(design.means for design in designs)]),
        scales=np.concatenate([np.empty(0), *(design.scales for design in designs)]),
    )


def _sequential_p_values(blocks: Sequence[_Block], approximation: Approximation) -> np.ndarray:
    n_rows = len(approximation.responses)
    comparison = _Comparison(approximation, np.empty((n_rows, 0)))
    deviances = [
        comparison.deviance(_join_columns(blocks[:count], n_rows))
        for count in range(len(blocks) + 1)
    ]
    gains = np.maximum(-np.diff(deviances), 0)
    n_terms = np.array([max(len(block.design.terms), 1) for block in blocks])
    return chdtrc(n_terms * comparison.n_scores, gains)
