"""Permutation importances: what a model's score loses when a feature is shuffled."""

import heapq
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.metrics import auc_or_r2
from fspl_tpot.data.parsed_table import ParsedTable
from fspl_tpot.data.scorer import Scorer
from fspl_tpot.learners.members import member_outputs
from fspl_tpot.runtime.inner_fits import inner_fits

#: The most rows that importances are measured on.
MAX_ROWS = 500
#: Each shuffle costs a prediction, so the features are divided into at most this many blocks.
_MAX_BLOCKS = 128
#: A model that reads more features starts from this many blocks, and halves those that matter.
_FIRST_BLOCKS = 16


def judges_labels_only(scorer: Scorer) -> bool:
    """Whether a scorer is for classes, and is not known to judge their probabilities.

    Such a score, like accuracy, may not move at all with the signal of a rare class. So ROC AUC
    tells in its place whether there is a signal, and which features it rests on.
    """
    return scorer.metric not in ("roc_auc", "r2", "d2_absolute_error_score")


@inner_fits()
def shuffling_losses(
    ensemble: Any, test: Dataset, features: ParsedTable, scorer: Scorer
) -> np.ndarray:
    """For each feature, what a fitted ensemble loses on the ``test`` rows when it is shuffled.

    ``features`` are those rows, parsed by the ensemble's types. Features that move the predictions
    least are shuffled together, and share that loss equally.
    """
    shuffler = _Shuffler(ensemble, test, features, scorer)
    read = np.flatnonzero(ensemble.get_support())
    n_blocks = len(read) if len(read) <= _MAX_BLOCKS else _FIRST_BLOCKS
    importances = np.zeros(test.shape[1])
    # A heap of the blocks that can be halved. On top is the one that moves the predictions most
    # for its size. The priorities are negated, because heapq gives the smallest first.
    divisible: list[tuple[float, list[int]]] = []

    def measure(block: np.ndarray) -> None:
        loss, movement = shuffler.effect_of(block)
        importances[block] = loss / len(block)
        if len(block) > 1 and movement > 0:
            priority = movement / np.sqrt(len(block))
            heapq.heappush(divisible, (-priority, block.tolist()))

    for block in np.array_split(read, n_blocks):
        measure(block)
    while divisible and n_blocks < _MAX_BLOCKS:
        _, most_moving = heapq.heappop(divisible)
        for half in np.array_split(np.array(most_moving), 2):
            measure(half)
        n_blocks += 1
    return importances


class _Shuffler:
    """Asks an ensemble about test rows in which some features hold the values of other rows."""

    def __init__(self, ensemble: Any, test: Dataset, features: ParsedTable, scorer: Scorer) -> None:
        self._ensemble = ensemble
        self._test = test
        self._features = features
        self._scorer = scorer
        self._supports = ensemble._member_supports()
        self._other_rows = np.random.default_rng(0).permutation(test.shape[0])
        table = ensemble.encoder_.encoding_.apply(features)
        self._by_member = [
            member_outputs(member, table, ensemble._target) for member in ensemble.estimators_
        ]
        self._outputs = ensemble._mean(self._by_member)
        self._score = self._score_of(self._outputs)

    def effect_of(self, block: np.ndarray) -> tuple[float, float]:
        """The loss of score, and the mean squared change of the predictions."""
        ensemble = self._ensemble
        table = ensemble.encoder_.encoding_.apply(self._shuffled(block))
        by_member = list(self._by_member)
        for place, member in enumerate(ensemble.estimators_):
            if self._supports[place][block].any():
                by_member[place] = member_outputs(member, table, ensemble._target)
        outputs = ensemble._mean(by_member)
        movement = float(np.mean(np.square(outputs - self._outputs)))
        return self._score - self._score_of(outputs), movement

    def _shuffled(self, block: np.ndarray) -> ParsedTable:
        values = self._features.values
        if not sparse.issparse(values):
            values = values.copy()
            values[:, block] = values[np.ix_(self._other_rows, block)]
            return replace(self._features, values=values)
        # Writing into a sparse matrix is slow. So the shuffled columns are appended, and then
        # picked in place of the originals.
        n_features = values.shape[1]
        both = sparse.hstack([values, values[:, block][self._other_rows]], format="csc")
        columns = np.arange(n_features)
        columns[block] = n_features + np.arange(len(block))
        return replace(self._features, values=sparse.csc_array(both[:, columns]))

    def _score_of(self, outputs: np.ndarray) -> float:
        n_new_classes = self._test.target.n_outputs - outputs.shape[1]
        outputs = np.pad(outputs, [(0, 0), (0, n_new_classes)])
        if judges_labels_only(self._scorer):
            return auc_or_r2(self._test.target, outputs)
        return self._scorer(outputs, self._test)
