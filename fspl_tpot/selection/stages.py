"""The two stages of a selection, on one set of training rows, with their work shared."""

from functools import cached_property
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from fspl_tpot.selection.embedded import EMBEDDED, fit_embedded
from fspl_tpot.selection.filters import apply_filter, best_columns, score_table, usable_columns
from fspl_tpot.tables.encoder import EncodedTable
from fspl_tpot.tables.frames import Matrix
from fspl_tpot.tables.scaling import Standardizer, compact

#: As a filter or an embedded method: skip that stage.
NONE = "none"


class Selection(NamedTuple):
    """What the two stages made of the user's columns."""

    passed: np.ndarray  #: the mask after the filter
    kept: np.ndarray  #: the mask after the embedded method
    importances: np.ndarray
    fell_back: bool  #: the embedded method kept nothing, so the filter's best column stands


class Stages:
    """Runs any number of selections on one table. Filters are scored and masks fitted once."""

    def __init__(self, table: EncodedTable, codes: np.ndarray, seed: int) -> None:
        self.table, self.codes, self.seed = table, codes, seed
        self.usable = usable_columns(table)
        self._models: dict[tuple[str, bytes], Any] = {}

    @cached_property
    def scores(self) -> dict[str, np.ndarray]:
        """Each filter's score of each column."""
        return score_table(self.table, self.codes)

    @cached_property
    def scaler(self) -> Standardizer:
        return Standardizer().set_output(transform="default").fit(self.table.filled)

    @cached_property
    def scaled(self) -> Matrix:
        return compact(self.scaler.transform(self.table.filled))

    def features(self, mask: np.ndarray) -> Matrix:
        """The standardised features of the columns under ``mask``."""
        return self.scaled if mask.all() else self.scaled[:, mask[self.table.source]]

    def model(self, embedded: str, mask: np.ndarray) -> Any:
        """The embedded method, fitted on the columns under ``mask``."""
        key = (embedded, mask.tobytes())
        if key not in self._models:
            self._models[key] = fit_embedded(embedded, self.features(mask), self.codes, self.seed)
        return self._models[key]

    def passed(self, filter: str, keep: float) -> np.ndarray:
        """The columns that pass a filter."""
        if filter == NONE:
            return self.usable
        return apply_filter(self.scores[filter], self.usable, keep)

    def select(self, filter: str, embedded: str, keep: float) -> Selection:
        """Filter, then keep the columns that the embedded method uses."""
        kept = passed = self.passed(filter, keep)
        importances = np.zeros(len(passed))
        if embedded != NONE:
            per_feature = np.zeros(len(self.table.source))
            per_feature[passed[self.table.source]] = self.model(
                embedded, passed
            ).feature_importances_
            importances = self.table.column_sums(per_feature)
            kept = importances > EMBEDDED[embedded].floor * importances[passed].mean()
        if fell_back := not kept.any():
            informative = filter != NONE and np.ptp(self.scores[filter][self.usable]) > 0
            kept = best_columns(self.scores[filter if informative else "fisher"], passed, 1)
        if isinstance(keep, Integral):
            kept = best_columns(importances, kept, int(keep))
        return Selection(passed, kept, importances, fell_back)
