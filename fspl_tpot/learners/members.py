"""Fitting the members of a model, and asking them.

A *member* is a pipeline of one learner whose first step reads the user's table: a selector that
encodes, or a ``TableEncoder``. The members of one model share one encoding, so the table is read
and encoded once for all of them. ``MemberFitter.fit`` is the only code that fits a member, on a
fold, in a search's last refit and in an exported script.
"""

import math
from typing import Any

import cloudpickle
import numpy as np
from scipy import sparse
from sklearn.pipeline import Pipeline

from fspl_tpot.data.containers import Table
from fspl_tpot.data.encoder import TableEncoder
from fspl_tpot.data.encoding import EncodedTable
from fspl_tpot.data.metrics import predict_outputs
from fspl_tpot.data.target import Target
from fspl_tpot.data.weights import fit_transform_weighted, fit_weighted
from fspl_tpot.learners.centring import centred, is_far_from_zero
from fspl_tpot.selection.base import NATIVE
from fspl_tpot.selection.cache import SelectionCache
from fspl_tpot.selection.merged_selector import MergedFilterSelector

#: The most memory that the outputs of shared steps may take.
MAX_SHARED_BYTES = 300e6
_BYTES_PER_CELL = 8
#: A member predicts this many rows at a time, since a kernel makes hundreds of columns for each.
_BATCH_ROWS = 30_000


def starts_with_encoding(model: Pipeline) -> bool:
    """Whether the first step is a ``TableEncoder``, or a selector that encodes the user's table."""
    first = model.steps[0][1]
    if isinstance(first, MergedFilterSelector):
        return bool(first.encode)
    return isinstance(first, TableEncoder)


def encoder_of(model: Pipeline) -> TableEncoder:
    """The encoder that a fitted pipeline starts with, alone or inside a selector or an ensemble."""
    first = model.steps[0][1]
    return getattr(first, "encoder_", first)


def member_outputs(member: Pipeline, table: EncodedTable, target: Target) -> np.ndarray:
    """A fitted member's probabilities or numbers, for rows that its encoding was applied to."""
    n_rows = table.parsed.shape[0]
    if n_rows > _BATCH_ROWS:
        batches = np.array_split(np.arange(n_rows), math.ceil(n_rows / _BATCH_ROWS))
        return np.vstack([member_outputs(member, table.take(rows), target) for rows in batches])

    learner = member.steps[-1][1]
    gets_categories = getattr(member.steps[0][1], "encode", None) == NATIVE
    if gets_categories and getattr(learner, "predicts_from_codes", False):
        # Making a frame of one row would take longer than the prediction.
        X = table.parsed.values[:, member[0]._kept_in_order]
    else:
        X = _first_output(member, table)
    for _, step in member.steps[1:-1]:
        if step != "passthrough":
            X = step.transform(X)
    return predict_outputs(learner, X, target)


def _first_output(member: Pipeline, table: EncodedTable) -> Table:
    """What a member's first step hands on, taken from rows that are encoded already."""
    first = member.steps[0][1]
    X = first._output(table)
    if isinstance(first, TableEncoder) and sparse.issparse(X):
        return sparse.csr_matrix(X)  # Some of TPOT's operators take no other sparse type.
    return X


class MemberFitter:
    """Fits members on one set of training rows. Steps that they start with are fitted once."""

    def __init__(self, cache: SelectionCache, max_bytes: float = MAX_SHARED_BYTES) -> None:
        self.cache = cache
        self._max_bytes = max_bytes
        #: Each fitted step and its output, by its lineage: the features that the member starts
        #: from, and each step up to this one. The most recently used comes last.
        self._shared: dict[tuple[bytes, ...], tuple[Any, Table]] = {}

    def fit(self, member: Pipeline, features: np.ndarray | None = None) -> Pipeline:
        """Fit a member in place, on the codes of the classes or on the numbers.

        ``features`` is the mask that its selector keeps on these rows, if that is known already.
        """
        first = member.steps[0][1]
        lineage: tuple[bytes, ...]
        if isinstance(first, TableEncoder):
            lineage = (f"every column {first.sort}".encode(),)
            first._store(self.cache.table.encoding, self.cache.data)
        else:
            if features is None:
                features = first._select(self.cache)
            first._store_selection(features, self.cache)
            lineage = (f"{first.encode} {first.sort}".encode(), features.tobytes())
        X = _first_output(member, self.cache.table)
        self._fit_steps(member, 1, X, lineage)
        return member

    def _fit_steps(
        self, pipeline: Pipeline, start: int, X: Table, lineage: tuple[bytes, ...]
    ) -> None:
        """Fit the steps from ``start`` on. ``lineage`` identifies ``X``."""
        for place in range(start, len(pipeline.steps) - 1):
            name, step = pipeline.steps[place]
            if step != "passthrough":
                lineage += (cloudpickle.dumps(step),)
                fitted, X = self._fit_transform(step, X, lineage)
                pipeline.steps[place] = (name, fitted)
        name, last = pipeline.steps[-1]
        if type(last) is Pipeline:
            self._fit_steps(last, 0, X, lineage)
        else:
            target = self.cache.target
            if target.is_regression and is_far_from_zero(target.values):
                last = centred(last)
                pipeline.steps[-1] = (name, last)
            fit_weighted(last, X.copy(), target.values, target)

    def _fit_transform(self, step: Any, X: Table, lineage: tuple[bytes, ...]) -> tuple[Any, Table]:
        """The fitted step and its output. The least recently used are forgotten to save memory."""
        found = self._shared.pop(lineage, None)
        if found is None:
            target = self.cache.target
            # A user's step may write to its input, which other members read too.
            found = (step, fit_transform_weighted(step, X.copy(), target.values, target))
        self._shared[lineage] = found
        while self._shared_bytes() > self._max_bytes:
            oldest = next(iter(self._shared))
            del self._shared[oldest]
        return found

    def _shared_bytes(self) -> int:
        return _BYTES_PER_CELL * sum(output.size for _, output in self._shared.values())
