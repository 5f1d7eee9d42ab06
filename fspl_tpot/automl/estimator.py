"""TPOT with a warm start, as a scikit-learn classifier."""

import warnings
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.pipeline import Pipeline
from sklearn.utils import check_scalar

from fspl_tpot.automl.compat import import_tpot
from fspl_tpot.automl.config import default_config, narrowed_config
from fspl_tpot.automl.history import History
from fspl_tpot.automl.seeds import make_seeds, selector_step
from fspl_tpot.estimators.base import SearchClassifier
from fspl_tpot.evolution.adapters import AdaptedClassifier, probabilities
from fspl_tpot.meta.model import MetaModel
from fspl_tpot.meta.recommendation import shortlist_for
from fspl_tpot.runtime.budget import Budget
from fspl_tpot.runtime.checks import check_choice, check_minutes
from fspl_tpot.runtime.progress import progress_bar
from fspl_tpot.runtime.randomness import draw_seed
from fspl_tpot.runtime.storage import PathLike
from fspl_tpot.selection.scorers import Scorer, every_class, warn_of_dominant_class
from fspl_tpot.tables.encoder import TableEncoder, check_names
from fspl_tpot.tables.folds import make_folds, warn_of_small_classes
from fspl_tpot.tables.frames import Matrix, Table
from fspl_tpot.tables.leaks import warn_of_leaks
from fspl_tpot.tables.target import Labels, encode_labels

_ENDLESS = 1_000_000


@dataclass(frozen=True)
class _TPOTScorer:
    scorer: Scorer

    def __call__(self, pipeline: Pipeline, X: Matrix, codes: np.ndarray) -> float:
        found = probabilities(pipeline, X)
        return self.scorer(
            every_class(found, pipeline.classes_, len(self.scorer.classes)), X, codes
        )


class FSPLTPOTClassifier(SearchClassifier):
    """TPOT 0.12, started from the recommended selections. It takes raw frames and any labels.

    Parameters
    ----------
    mode : {"seed", "constrain", "cold"}, default="seed"
        "seed" puts the shortlist into the first population, as a third of it at most.
        "constrain" also makes a recommended selection every pipeline's first step. "cold" is
        TPOT's own search, with the same encoding, folds and budget.
    max_time_mins : float or None, default=5
        Covers all of ``fit``, the last refit included.
    generations : int or None, default=None
        Stop after this many, if that comes first.
    population_size : int, default=50
    cv : int, splitter or list of folds, default=5
    scoring : str or callable, default="accuracy"
    max_eval_time_mins : float, default=5
        The limit for one pipeline. None gets more than a quarter of ``max_time_mins``.
    model : MetaModel or path, optional
        Your own, instead of the shipped one.
    n_jobs : int, default=1
    random_state : int, RandomState or None, default=0
    verbose : int, default=0
        Above zero, show progress on standard error.

    Attributes
    ----------
    fitted_pipeline_ : Pipeline
        The winner, refitted on all rows. It takes the raw table.
    best_pipeline_ : str
        The winner as TPOT writes it.
    best_score_ : float
        Its score on the folds that chose it, and so an overestimate.
    selected_columns_ : list of str
        The columns that it reads; ``support_`` is their mask.
    history_ : DataFrame
        A row a pipeline: ``seconds`` since the start, ``score`` (NaN for a failure),
        ``pipeline``, ``origin`` ("seed", "random" or "offspring") and ``duration``.
    recommendation_ : Recommendation or None
    interrupted_ : bool
        Whether Ctrl-C ended the search.
    """

    def __init__(
        self,
        *,
        mode: str = "seed",
        max_time_mins: float | None = 5,
        generations: int | None = None,
        population_size: int = 50,
        cv: Any = 5,
        scoring: Any = "accuracy",
        max_eval_time_mins: float = 5,
        model: MetaModel | PathLike | None = None,
        n_jobs: int | None = 1,
        random_state: Any = 0,
        verbose: int = 0,
    ):
        self.mode = mode
        self.max_time_mins = max_time_mins
        self.generations = generations
        self.population_size = population_size
        self.cv = cv
        self.scoring = scoring
        self.max_eval_time_mins = max_eval_time_mins
        self.model = model
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Table, y: Any, groups: Any = None) -> "FSPLTPOTClassifier":
        """Search, then refit the best pipeline. Ctrl-C ends the search and keeps the best so far.

        No group of ``groups`` is on both sides of a fold.
        """
        check_choice("mode", self.mode, ("seed", "constrain", "cold"))
        check_scalar(self.population_size, "population_size", Integral, min_val=2)
        seconds = check_minutes("max_time_mins", self.max_time_mins)
        if self.max_time_mins is None and self.generations is None:
            raise ValueError("Set max_time_mins or generations, or the search would never end.")
        each = check_minutes("max_eval_time_mins", self.max_eval_time_mins)
        budget = Budget(seconds, each)
        generations = _ENDLESS if self.generations is None else self.generations
        with progress_bar("TPOT", show=self.verbose > 0) as report:
            history = History(budget, self.population_size * (generations + 1), report)
            X = check_names(self, X, reset=True)
            labels = encode_labels(y, X.shape[0], for_regression="TPOTRegressor")
            warn_of_small_classes(labels, self.cv)
            warn_of_dominant_class(labels, self.scoring)
            warn_of_leaks(X, labels.codes)
            encoder = TableEncoder().set_output(transform="default")
            matrix = encoder.fit_transform(X)
            matrix = sparse.csr_matrix(matrix) if sparse.issparse(matrix) else matrix
            winner, self.best_pipeline_ = self._search(X, matrix, labels, groups, history)
        if history.best is None:
            warnings.warn(
                "No pipeline was scored; using the recommendation as it is.", stacklevel=2
            )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # As TPOT does: the user chose none of these settings.
            model = AdaptedClassifier(winner).fit(matrix, labels.classes[labels.codes])
        self.fitted_pipeline_ = self._adopt(Pipeline([("encode", encoder), ("model", model)]))
        self.best_score_ = history.best.score if history.best else np.nan
        self.history_ = history.to_frame()
        self.interrupted_ = budget.interrupted
        return self

    def _search(
        self, X: Table, matrix: Matrix, labels: Labels, groups: Any, history: History
    ) -> tuple[Pipeline, str]:
        import_tpot()
        from fspl_tpot.automl.tpot0 import Search  # It subclasses TPOT, which is optional.

        seed, scorer = draw_seed(self.random_state), Scorer(self.scoring, labels.classes)
        folds = make_folds(labels.codes, self.cv, seed=seed, groups=groups)
        history.budget.n_folds = len(folds)
        self.recommendation_, config, seeds, first_steps = None, default_config(matrix), [], []
        if self.mode != "cold":
            self.recommendation_ = shortlist_for(
                X,
                labels.codes,
                metric=scorer.metric,
                model=self.model,
                without=["missing"],
                seed=seed,
            )
            specs = self.recommendation_.pipelines
            config = narrowed_config(specs, matrix, Labels(labels.codes, np.unique(labels.codes)))
            seeds = make_seeds(
                specs,
                matrix.shape,
                is_sparse=sparse.issparse(matrix),
                unselected=self.mode == "seed",
            )[: max(self.population_size // 3, 1)]
            first_steps = [selector_step(spec) for spec in specs if self.mode == "constrain"]
        search = Search(
            generations=history.planned // self.population_size - 1,
            population_size=self.population_size,
            scoring=_TPOTScorer(scorer),
            cv=folds,
            n_jobs=self.n_jobs or 1,
            random_state=seed,
            config_dict=config,
            disable_update_check=True,
        )
        return search.run(
            matrix, labels.codes, seeds=seeds, first_steps=first_steps, history=history
        )
