"""The selector that chooses its own method."""

from typing import Any

import numpy as np

from fspl_tpot.estimators.race import race
from fspl_tpot.meta.model import MetaModel
from fspl_tpot.meta.recommendation import shortlist_for
from fspl_tpot.runtime.randomness import draw_seed
from fspl_tpot.runtime.storage import PathLike
from fspl_tpot.selection.base import ColumnSelector
from fspl_tpot.selection.metrics import NEXT_MODEL
from fspl_tpot.selection.scorers import warn_of_dominant_class
from fspl_tpot.selection.stages import Stages
from fspl_tpot.tables.encoder import TableEncoder, check_names, settle_kinds
from fspl_tpot.tables.folds import make_folds, warn_of_small_classes
from fspl_tpot.tables.frames import Table
from fspl_tpot.tables.leaks import warn_of_leaks
from fspl_tpot.tables.target import encode_labels


class FSPLSelector(ColumnSelector):
    """Ask the meta-model for a shortlist, race it on the rows, and keep the winner's columns.

    Parameters
    ----------
    k : int, default=5
        The length of the shortlist. With 1 there is no race.
    scoring : str, default="next_model_auc"
        What to select for. The default is the mean ROC AUC of a logistic regression and a random
        forest on the kept columns; :func:`recommend` lists the others.
    cv : int, splitter or list of folds, default=3
        The folds of the race. Each side of a fold is sampled down to 2,000 rows.
    encode : bool, default=False
        Return floats without gaps, ready for any model, instead of the columns as they came.
    model : MetaModel or path, optional
        Your own, instead of the shipped one.
    n_jobs : int, optional
        Folds to run at once.
    random_state : int, RandomState or None, default=0

    Attributes
    ----------
    support_ : ndarray of bool
        The columns kept.
    best_spec_ : PipelineSpec
        The winner.
    recommendation_ : Recommendation
    race_ : DataFrame
        A row a pipeline: its ``expected_regret``, its ``score`` and ``share_kept`` on the folds,
        the ``weight`` that the folds were given, and the ``regret`` that decided. The scores chose
        the winner, so they overestimate it.
    fallback_ : bool
        Whether the embedded method kept nothing, so that the best-ranked column was kept.
    set_aside_ : list of str
        Identifiers and free text, which are never kept.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> X, y = make_classification(300, 100, n_clusters_per_class=1, random_state=0)
    >>> FSPLSelector().fit_transform(X, y).shape[1] < 50
    True
    """

    def __init__(
        self,
        *,
        k: int = 5,
        scoring: str = NEXT_MODEL,
        cv: Any = 3,
        encode: bool = False,
        model: MetaModel | PathLike | None = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ):
        self.k = k
        self.scoring = scoring
        self.cv = cv
        self.encode = encode
        self.model = model
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Table, y: Any, groups: Any = None) -> "FSPLSelector":
        """Choose the columns. In the race, no group of ``groups`` is on both sides of a fold."""
        X = check_names(self, X, reset=True)
        codes, _ = labels = encode_labels(y, X.shape[0])
        seed, encoder = draw_seed(self.random_state), TableEncoder()
        stages = Stages(encoder.fit_encode(X), codes, seed)
        warn_of_small_classes(labels, self.cv)
        warn_of_dominant_class(labels, self.scoring)
        warn_of_leaks(X, codes)
        X = settle_kinds(X)
        self.recommendation_ = shortlist_for(
            X, codes, k=self.k, metric=self.scoring, model=self.model, seed=seed
        )
        can_split = np.bincount(codes).max() > 1
        folds = make_folds(codes, self.cv, seed=seed, groups=groups) if can_split else []
        self.race_ = race(X, codes, self.recommendation_, folds, seed, self.n_jobs)
        self.best_spec_ = best = self.recommendation_.pipelines[self.race_["regret"].argmin()]
        selection = stages.select(best.filter, best.embedded, best.keep)
        self.fallback_ = selection.fell_back
        self._keep(selection.kept, encoder)
        return self
