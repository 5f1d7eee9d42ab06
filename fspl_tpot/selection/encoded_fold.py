"""One fold of a table, with everything that is learned taken from its training rows alone."""

from dataclasses import replace
from functools import cached_property

from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.encoding import EncodedTable
from fspl_tpot.data.splits import Fold
from fspl_tpot.selection.cache import SelectionCache


class EncodedFold:
    """A fold's training rows and test rows, both encoded by the training rows alone.

    With ``own_levels``, a category's levels are also numbered as they appear in the training rows,
    so that a model is exactly the one that a fit on those rows of the user's table would give.

    Attributes
    ----------
    cache : SelectionCache
        The training rows, with the encoding, rankings and selections computed from them.
    test : Dataset
        The test rows, as they are in the data.
    """

    def __init__(self, data: Dataset, fold: Fold, seed: int, *, own_levels: bool = False) -> None:
        train_rows, test_rows = fold
        train = data.take(train_rows)
        if own_levels:
            train = replace(train, features=train.features.with_own_levels())
        self.cache = SelectionCache(train, seed)
        self.test = data.take(test_rows)

    @cached_property
    def test_table(self) -> EncodedTable:
        """The test rows under the encoding of the training rows."""
        return self.cache.table.encoding.apply(self.test.features)
