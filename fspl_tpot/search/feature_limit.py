"""Keeping a search within ``max_features``."""

import numpy as np

from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.encoding import fit_encoding
from fspl_tpot.learners.gene import Gene
from fspl_tpot.selection.merged_selector import VoterScores, merge_filters


class FeatureLimit:
    """Tells whether genes, once fitted on all rows, would together read few enough features."""

    def __init__(self, data: Dataset, max_features: int | None) -> None:
        n_features = data.shape[1]
        self._count = min(max_features or n_features, n_features)
        #: The largest ``keep`` that one filter may have.
        self.share = self._count / n_features
        if self.share < 1:
            table = fit_encoding(data.features)
            self._scores, self._usable = VoterScores(data, table), table.usable

    def allows(self, *genes: Gene) -> bool:
        if self.share == 1:
            return True
        masks = [merge_filters(self._scores, self._usable, g.voters, g.merge.name) for g in genes]
        return np.any(masks, axis=0).sum() <= self._count
