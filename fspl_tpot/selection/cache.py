"""Selections on one set of training rows. What they have in common is computed once."""

from functools import cached_property
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.stats import rankdata

from fspl_tpot.data.containers import Matrix
from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.encoder import TableEncoder
from fspl_tpot.data.encoding import EncodedTable, fit_encoding
from fspl_tpot.data.scaling import Standardizer, compact
from fspl_tpot.data.splits import sample_rows
from fspl_tpot.data.target import Target
from fspl_tpot.selection.embedded import EMBEDDED, fit_embedded
from fspl_tpot.selection.evidence import JOINT_ROWS, PASSING_Q, Evidence, weigh_evidence
from fspl_tpot.selection.filters import apply_filter, best_features, keep_count, score_table
from fspl_tpot.selection.rankers import RANKERS, Ranker
from fspl_tpot.selection.stepwise import (
    STEPWISE,
    FeatureOrder,
    n_candidates_for_formula,
    order_features,
    order_for_linear_model,
)

#: As a filter or an embedded method: skip that stage.
NONE = "none"
#: The filter that passes the features that beat shuffled copies of themselves.
PERMUTATION = "permutation"
#: The filter that ranks the features in the order in which a formula picks them.
FORMULAS_ORDER = "formula"
#: A formula picks at most this many. The others follow in the order of the permutation filter.
_MAX_PICKED_FOR_FORMULA = 100
#: Of a large table, a ranker gets the rows that make this many cells.
_RANKED_CELLS = 2_000_000
#: It gets this many rows however wide the table is.
_MIN_RANKED_ROWS = 5000
#: It gets no more rows than this however narrow the table is.
_MAX_RANKED_ROWS = 20_000


class Selection(NamedTuple):
    """What the two stages made of the features."""

    #: The mask after the filter.
    passed: np.ndarray
    #: The mask after the embedded method.
    kept: np.ndarray
    #: Each feature's importance to the embedded method.
    importances: np.ndarray
    #: Whether a stage kept nothing, so that the filter's best feature is kept instead.
    fell_back: bool


class SelectionCache:
    """Runs any number of selections on one table. Filters are scored and masks fitted once.

    Stepwise methods prefer features of low ``costs``.
    """

    def __init__(self, data: Dataset, seed: int, costs: np.ndarray | None = None) -> None:
        self.data = data
        self.target = data.target
        self.seed = seed
        self.costs = np.ones(data.shape[1]) if costs is None else costs
        self._encoders: dict[bool, TableEncoder] = {}
        self._models: dict[tuple[str, float, bytes], Any] = {}
        self._rankings: dict[str, np.ndarray] = {}
        self._orders: dict[tuple[str, str, float], FeatureOrder] = {}

    @cached_property
    def table(self) -> EncodedTable:
        return fit_encoding(self.data.features, self.target)

    def encoder(self, *, sort: bool) -> TableEncoder:
        """The encoder that applies the encoding of ``table`` to new rows."""
        if sort not in self._encoders:
            encoder = TableEncoder(sort=sort).set_output(transform="default")
            self._encoders[sort] = encoder._store(self.table.encoding, self.data)
        return self._encoders[sort]

    @cached_property
    def usable(self) -> np.ndarray:
        return self.data.features.usable

    @cached_property
    def evidence(self) -> Evidence:
        """What the permutation filter finds."""
        return weigh_evidence(self.data, self.usable)

    @cached_property
    def scores(self) -> dict[str, np.ndarray]:
        """Each of the eight filters' score of each feature."""
        return score_table(self.table, self.target)

    @cached_property
    def scaler(self) -> Standardizer:
        return Standardizer().fit(self.table.filled)

    @cached_property
    def scaled(self) -> Matrix:
        return compact(self.scaler.transform(self.table.filled))

    def columns(self, mask: np.ndarray) -> Matrix:
        """The standardised columns of the features under ``mask``."""
        if mask.all():
            return self.scaled
        return self.scaled[:, mask[self.table.source]]

    def model(self, embedded: str, mask: np.ndarray, strength: float = 1.0) -> Any:
        """The embedded method, fitted on the features under ``mask``."""
        key = (embedded, strength, mask.tobytes())
        if key not in self._models:
            X = self.columns(mask)
            self._models[key] = fit_embedded(embedded, X, self.target, self.seed, strength)
        return self._models[key]

    def ranking(self, filter: str) -> np.ndarray:
        """The score of each feature by a filter, or by a stepwise method's order."""
        if filter == PERMUTATION:
            return self.evidence.strength
        if filter in STEPWISE:
            return self._scores_of_order(self.order(filter).features)
        if filter == FORMULAS_ORDER:
            return self._scores_of_order(self._formulas_order)
        if filter in RANKERS:
            return self._ranker_scores(filter)
        return self.scores[filter]

    def _scores_of_order(self, best_first: np.ndarray) -> np.ndarray:
        scores = np.zeros(len(self.usable))
        scores[best_first] = np.arange(len(best_first), 0, -1)
        return scores

    @cached_property
    def _formulas_order(self) -> np.ndarray:
        by_evidence = self.evidence.order
        is_text = np.isin(by_evidence, list(self.data.features.texts))
        candidates = by_evidence[~is_text][: n_candidates_for_formula(self.data)]
        sample = self.data.sample(JOINT_ROWS)
        picked = order_for_linear_model(sample, candidates, self.costs, _MAX_PICKED_FOR_FORMULA)
        return pd.unique(np.concatenate([picked.features, by_evidence]))

    def _ranker_scores(self, name: str) -> np.ndarray:
        if name not in self._rankings:
            ranker = RANKERS[name]
            X, target = self._sample(self.screened(ranker))
            per_column = ranker.score(X, target, self.seed)
            self._rankings[name] = self.pool(ranker, per_column)
        return self._rankings[name]

    def _sample(self, mask: np.ndarray) -> tuple[Matrix, Target]:
        """The standardised columns under ``mask``, and their target.

        Of a large table, only a sample of the rows is copied and standardised.
        """
        filled = self.table.filled
        if len(self.target) <= _MIN_RANKED_ROWS and filled.size <= _RANKED_CELLS:
            return self.columns(mask), self.target
        columns = np.flatnonzero(mask[self.table.source])
        n_rows = np.clip(_RANKED_CELLS // len(columns), _MIN_RANKED_ROWS, _MAX_RANKED_ROWS)
        rows = sample_rows(self.target, n_rows, self.seed)
        X = filled[:, columns][rows] if sparse.issparse(filled) else filled[np.ix_(rows, columns)]
        scaled = Standardizer().fit_transform(X)
        return compact(scaled), self.target.take(rows)

    def screened(self, ranker: Ranker) -> np.ndarray:
        """The features that a ranker gets to see."""
        return best_features(self.scores["fisher"], self.usable, ranker.max_features)

    def pool(self, ranker: Ranker, per_column: np.ndarray) -> np.ndarray:
        """A ranker's scores by feature. Ties, and features that it did not see, go by Fisher's."""
        seen = self.screened(ranker)
        source = self.table.source[seen[self.table.source]]
        scores = np.full(len(seen), min(per_column.min(), 0.0))
        combine = np.hypot if ranker.adds_up else np.maximum
        combine.at(scores, source, per_column)
        # This is less than the last digit that is kept, so it only breaks ties.
        tie_breaker = 1e-9 * rankdata(self.scores["fisher"]) / (len(seen) + 1)
        return scores.round(9) + tie_breaker

    def passed(self, filter: str, keep: float, strength: float = 1.0) -> np.ndarray:
        """The features that pass a filter."""
        if filter == NONE:
            return self.usable
        if filter == PERMUTATION:
            count = min(keep_count(keep, len(self.usable)), self.n_significant(strength))
            return self.mask(self.evidence.order[:count])
        return apply_filter(self.ranking(filter), self.usable, keep)

    def n_significant(self, strength: float = 1.0) -> int:
        """How many features beat their shuffled copies. ``strength`` divides the q-value."""
        # The last factor lets a q-value pass that is above the limit by a rounding error only.
        limit = PASSING_Q / strength * (1 + 1e-12)
        return int(np.count_nonzero(self.evidence.q_values <= limit))

    def mask(self, features: Any) -> np.ndarray:
        """The mask of the features at some positions."""
        mask = np.zeros(len(self.usable), dtype=bool)
        mask[np.array(features, dtype=np.intp)] = True
        return mask

    def order(
        self, method: str = "guided", filter: str = PERMUTATION, keep: float = 1.0
    ) -> FeatureOrder:
        """What a stepwise method makes of a filter's result."""
        key = (method, filter, keep)
        if key not in self._orders:
            evidence = self._evidence_of(filter, keep)
            self._orders[key] = order_features(self.data, evidence, method, self.costs)
        return self._orders[key]

    def _evidence_of(self, filter: str, keep: float) -> Evidence:
        """Any filter's result, in the form that a stepwise method takes."""
        if filter == PERMUTATION:
            return self.evidence
        scores = self.ranking("fisher" if filter == NONE else filter)
        is_required = self.mask(self.data.required)
        candidates = np.flatnonzero(self.passed(filter, keep) & ~is_required)
        best_first = candidates[np.argsort(-scores[candidates], kind="stable")]
        return Evidence(
            strength=scores,
            q_values=np.zeros(len(scores)),
            order=best_first,
            pairs=np.empty((0, 2), np.intp),
        )

    def select(self, filter: str, embedded: str, keep: float, strength: float = 1.0) -> Selection:
        """Filter, then keep the features that the embedded method uses."""
        if embedded in STEPWISE:
            return self._select_stepwise(filter, embedded, keep)

        # The strength is the embedded method's. Without one, it is the filter's.
        filter_strength = strength if embedded == NONE else 1.0
        passed = self.passed(filter, keep, filter_strength)
        if not passed.any():
            strongest = self.mask(self.evidence.order[:1])
            return Selection(passed, strongest, np.zeros(len(passed)), fell_back=True)

        if embedded == NONE:
            importances = np.zeros(len(passed))
            kept = passed
        else:
            importances = self._importances(embedded, passed, strength)
            kept = importances > EMBEDDED[embedded].floor * importances[passed].mean()
        fell_back = not kept.any()
        if fell_back:
            kept = self._best_feature(filter, passed)
        if isinstance(keep, Integral):
            kept = best_features(importances, kept, int(keep))
        return Selection(passed, kept, importances, fell_back)

    def _select_stepwise(self, filter: str, method: str, keep: float) -> Selection:
        """The first features in a stepwise method's order."""
        # After the permutation filter, the order does not depend on keep, so one serves for all.
        filter_keep = 1.0 if filter == PERMUTATION else keep
        order = self.order(method, filter, filter_keep)
        count = keep_count(keep, len(self.usable))
        kept = self.mask(order.features[:count])
        passed = kept | self.passed(filter, keep)
        return Selection(passed, kept, order.importances, fell_back=False)

    def _importances(self, embedded: str, passed: np.ndarray, strength: float) -> np.ndarray:
        """Each feature's importance to an embedded method that sees the features that passed."""
        model = self.model(embedded, passed, strength)
        per_column = np.zeros(len(self.table.source))
        per_column[passed[self.table.source]] = model.feature_importances_
        return self.table.sum_by_feature(per_column)

    def _best_feature(self, filter: str, passed: np.ndarray) -> np.ndarray:
        """The mask of the filter's best feature, or of Fisher's if the filter has no favourite."""
        has_favourite = filter != NONE and np.ptp(self.ranking(filter)[self.usable]) > 0
        scores = self.ranking(filter if has_favourite else "fisher")
        return best_features(scores, passed, 1)
