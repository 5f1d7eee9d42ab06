"""Selections on one set of training rows. What they have in common is computed once."""

from functools import cached_property
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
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
from fspl_tpot.selection.evidence import PASSING_Q, Evidence, weigh_evidence
from fspl_tpot.selection.filters import apply_filter, best_features, keep_count, score_table
from fspl_tpot.selection.rankers import RANKERS, Ranker
from fspl_tpot.selection.stepwise import STEPWISE, FeatureOrder, order_features

#: As a filter or an embedded method: skip that stage.
NONE = "none"
#: The filter that passes the features that beat shuffled copies of themselves.
PERMUTATION = "permutation"
#: A ranker gets the rows that make this many cells, within these bounds.
_RANKED_CELLS, _RANKED_ROWS = 2_000_000, (5000, 20_000)


class Selection(NamedTuple):
    """What the two stages made of the features."""

    passed: np.ndarray  #: the mask after the filter
    kept: np.ndarray  #: the mask after the embedded method
    importances: np.ndarray
    fell_back: bool  #: the embedded method kept nothing, so the filter's best feature stands


class SelectionCache:
    """Runs any number of selections on one table. Filters are scored and masks fitted once.

    Stepwise methods prefer features of low ``costs``.
    """

    def __init__(self, data: Dataset, seed: int, costs: np.ndarray | None = None) -> None:
        self.data = data
        self.target = data.target
        self.seed = seed
        self._encoders: dict[bool, TableEncoder] = {}
        self.costs = np.ones(data.shape[1]) if costs is None else costs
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
        return self.scaled if mask.all() else self.scaled[:, mask[self.table.source]]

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
            scores, order = np.zeros(len(self.usable)), self.order(filter).features
            scores[order] = np.arange(len(order), 0, -1)
            return scores
        if filter in RANKERS and filter not in self._rankings:
            ranker = RANKERS[filter]
            X, target = self._sample(self.screened(ranker))
            self._rankings[filter] = self.pool(ranker, ranker.score(X, target, self.seed))
        return self._rankings[filter] if filter in RANKERS else self.scores[filter]

    def _sample(self, mask: np.ndarray) -> tuple[Matrix, Target]:
        """Standardised columns and their target. Of a large table, only these are copied."""
        filled, columns = self.table.filled, np.flatnonzero(mask[self.table.source])
        least, most = _RANKED_ROWS
        if len(self.target) <= least and filled.size <= _RANKED_CELLS:
            return self.columns(mask), self.target
        rows = sample_rows(
            self.target, np.clip(_RANKED_CELLS // len(columns), least, most), self.seed
        )
        X = filled[:, columns][rows] if sparse.issparse(filled) else filled[np.ix_(rows, columns)]
        scaler = Standardizer()
        return compact(scaler.fit_transform(X)), self.target.take(rows)

    def screened(self, ranker: Ranker) -> np.ndarray:
        """The features that a ranker gets to see."""
        return best_features(self.scores["fisher"], self.usable, ranker.max_features)

    def pool(self, ranker: Ranker, per_column: np.ndarray) -> np.ndarray:
        """A ranker's scores by feature. Ties, and features that it did not see, go by Fisher's."""
        seen = self.screened(ranker)
        source = self.table.source[seen[self.table.source]]
        scores = np.full(len(seen), min(per_column.min(), 0.0))
        (np.hypot if ranker.adds_up else np.maximum).at(scores, source, per_column)
        return scores.round(9) + 1e-9 * rankdata(self.scores["fisher"]) / (len(seen) + 1)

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
        return int(np.count_nonzero(self.evidence.q_values <= PASSING_Q / strength * (1 + 1e-12)))

    def mask(self, features: Any) -> np.ndarray:
        """The mask of the features at some positions."""
        return np.bincount(np.array(features, dtype=np.intp), minlength=len(self.usable)) > 0

    def order(
        self, method: str = "guided", filter: str = PERMUTATION, keep: float = 1.0
    ) -> FeatureOrder:
        """What a stepwise method makes of a filter's result."""
        if (key := (method, filter, keep)) not in self._orders:
            if filter == PERMUTATION:
                evidence = self.evidence
            else:
                scores = self.ranking("fisher" if filter == NONE else filter)
                passed = np.flatnonzero(self.passed(filter, keep) & ~self.mask(self.data.required))
                ranked = passed[np.argsort(-scores[passed], kind="stable")]
                evidence = Evidence(
                    scores, np.zeros(len(scores)), ranked, np.empty((0, 2), np.intp)
                )
            self._orders[key] = order_features(self.data, evidence, method, self.costs)
        return self._orders[key]

    def select(self, filter: str, embedded: str, keep: float, strength: float = 1.0) -> Selection:
        """Filter, then keep the features that the embedded method uses."""
        if embedded in STEPWISE:
            order = self.order(embedded, filter, 1.0 if filter == PERMUTATION else keep)
            kept = self.mask(order.features[: keep_count(keep, len(self.usable))])
            return Selection(kept | self.passed(filter, keep), kept, order.importances, False)
        kept = passed = self.passed(filter, keep, strength if embedded == NONE else 1.0)
        if not passed.any():
            best = self.mask(self.evidence.order[:1])
            return Selection(passed, best, np.zeros(len(passed)), True)
        importances = np.zeros(len(passed))
        if embedded != NONE:
            per_column = np.zeros(len(self.table.source))
            model = self.model(embedded, passed, strength)
            per_column[passed[self.table.source]] = model.feature_importances_
            importances = self.table.sum_by_feature(per_column)
            kept = importances > EMBEDDED[embedded].floor * importances[passed].mean()
        if fell_back := not kept.any():
            informative = filter != NONE and np.ptp(self.ranking(filter)[self.usable]) > 0
            kept = best_features(self.ranking(filter if informative else "fisher"), passed, 1)
        if isinstance(keep, Integral):
            kept = best_features(importances, kept, int(keep))
        return Selection(passed, kept, importances, fell_back)
