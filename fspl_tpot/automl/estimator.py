"""TPOT with a warm start, as a scikit-learn classifier or regressor."""

import math
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.pipeline import Pipeline
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_is_fitted

from fspl_tpot.automl.compat import import_tpot, installed_generation
from fspl_tpot.automl.grids import working_operators
from fspl_tpot.automl.plan import Plan, distinct
from fspl_tpot.automl.script import write_script
from fspl_tpot.automl.seeds import gene_seeds, own_seeds, recommended_seeds
from fspl_tpot.automl.source import describe
from fspl_tpot.automl.steps import Steps, seeded_pipeline, starts_with_selection
from fspl_tpot.automl.trials import CrossValidation, Trials
from fspl_tpot.data.containers import Matrix, Table
from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.encoder import fitted_encoder
from fspl_tpot.data.encoding import fit_encoding
from fspl_tpot.data.splits import warn_of_small_classes
from fspl_tpot.data.target import Target
from fspl_tpot.data.tasks import CLASSIFICATION
from fspl_tpot.estimators.base_search import Classifies, Regresses, Search
from fspl_tpot.estimators.search import GeneSearch
from fspl_tpot.evolution.adapters import AdaptedClassifier
from fspl_tpot.meta.model import MetaModel
from fspl_tpot.meta.recommendation import shortlist_for
from fspl_tpot.runtime.failures import OutOfTime
from fspl_tpot.runtime.inner_fits import inner_fits
from fspl_tpot.runtime.parameters import check, one_of
from fspl_tpot.runtime.progress import progress_bar
from fspl_tpot.runtime.randomness import draw_seed, global_generators_restored
from fspl_tpot.runtime.runner import TaskRunner
from fspl_tpot.runtime.storage import PathLike, atomic_path, check_writable
from fspl_tpot.scoring.scorer import Scorer, warn_of_dominant_class


class _WarmTPOT(Search):
    """The search for either task."""

    def __init__(
        self,
        *,
        mode: str = "seed",
        seeds: Sequence[Any] | None = None,
        search: GeneSearch | None = None,
        max_time_mins: float | None = 5,
        generations: int | None = None,
        population_size: int = 50,
        cv: Any = 5,
        scoring: Any = None,
        max_eval_time_mins: float = 5,
        model: MetaModel | PathLike | None = None,
        n_jobs: int | None = 1,
        random_state: Any = 0,
        verbose: int = 0,
    ):
        self.mode = mode
        self.seeds = seeds
        self.search = search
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

    def fit(self, X: Table, y: Any, groups: Any = None) -> Any:
        """Search, then refit the best pipeline. Ctrl-C ends the search and keeps the best so far.

        No group of ``groups`` is on both sides of a fold.
        """
        check("mode", self.mode, one_of("seed", "constrain", "cold"))
        check_scalar(self.population_size, "population_size", Integral, min_val=2)
        if self.generations is not None:
            check_scalar(self.generations, "generations", Integral, min_val=0)
        elif self.max_time_mins is None:
            raise ValueError("Set max_time_mins or generations, or the search would never end.")
        deadline = self._start_clock()
        given = own_seeds(self.seeds, self._task) + gene_seeds(self.search, self._task)
        data = self._validate_input(X, y, groups=groups)
        target = data.target
        warn_of_small_classes(target, self.cv)
        warn_of_dominant_class(target, self.scoring)
        seed, scorer = draw_seed(self.random_state), Scorer(self.scoring, target)
        folds = data.split(self.cv, seed)
        deadline.reserve_refit(len(folds))
        table = fit_encoding(data.features)
        encoder = fitted_encoder(table.encoding, data.raw).set_output(transform="default")
        matrix = table.filled
        matrix = sparse.csr_matrix(matrix) if sparse.issparse(matrix) else matrix
        planned = self.population_size * (1 + (self.generations or 0))
        with (
            progress_bar("TPOT", show=self.verbose > 0) as report,
            TaskRunner(
                CrossValidation(matrix, data, folds, scorer, seed), self.n_jobs, deadline
            ) as runner,
        ):
            import_tpot()  # Before the workers are forked, so that none imports it again.
            plan = self._plan(data, matrix, given, scorer.metric, seed)
            trials = Trials(
                runner, len(folds), math.inf if self.generations is None else planned, report
            )
            self._evolve(plan, matrix, target, trials)
        winner = _winner(plan, trials)
        with inner_fits():
            model = seeded_pipeline(winner, seed)
            model = AdaptedClassifier(model) if self._task == CLASSIFICATION else model
            model.fit(matrix, target.labels)
        self.fitted_pipeline_ = self._adopt(Pipeline([("encode", encoder), ("model", model)]))
        self.best_pipeline_ = describe(winner)
        self.best_score_ = trials.best.score if trials.best else np.nan
        self.history_ = trials.to_frame()
        self.interrupted_ = deadline.interrupted
        return self

    def export(self, path: PathLike | None = None) -> str:
        """The winner as a Python script, which is also written to ``path`` if one is given.

        The script defines ``pipeline``, unfitted. ``python script.py TABLE TARGET``
        cross-validates it on a CSV file.
        """
        check_is_fitted(self)
        script = write_script(self.fitted_pipeline_, self.best_score_)
        if path is not None:
            check_writable(path)
            with atomic_path(path) as scratch:
                scratch.write_text(script, encoding="utf-8")
        return script

    def __sklearn_clone__(self) -> Any:
        copy = super().__sklearn_clone__()
        copy.search = self.search  # It is input, and must stay fitted.
        return copy

    def _plan(
        self,
        data: Dataset,
        matrix: Matrix,
        given: list[Steps],
        metric: str,
        seed: int,
    ) -> Plan:
        if len(given) > self.population_size:
            raise ValueError(
                f"{len(given)} seeds do not fit into a population_size of {self.population_size}."
            )
        constrained, selections, seeds = self.mode == "constrain", [], given
        self.recommendation_ = None
        if self.mode != "cold":
            self.recommendation_ = shortlist_for(
                data, metric=metric, model=self.model, without=["missing"], seed=seed
            )
            specs = self.recommendation_.pipelines
            selections = [spec.to_selector() for spec in specs]
            if constrained:
                given = [s if starts_with_selection(s) else [selections[0], *s] for s in given]
            selections += [steps[0] for steps in given if starts_with_selection(steps)]
            room = max((self.population_size - 1) // 2 - len(given), 2 - constrained)
            ours = recommended_seeds(specs, matrix.shape, constrained=constrained)[:room]
            seeds = distinct(given + ours)[: self.population_size]
        return Plan(
            self.population_size,
            self.generations,
            seed,
            working_operators(matrix, replace(data.target, classes=np.unique(data.target.values))),
            cold=self.mode == "cold",
            seeds=seeds,
            selections=[step for [step] in distinct([step] for step in selections)],
            constrained=constrained,
        )

    def _evolve(self, plan: Plan, matrix: Matrix, target: Target, trials: Trials) -> None:
        generation = import_module(f"fspl_tpot.automl.tpot{installed_generation()}")
        with global_generators_restored(), trials.deadline.until_interrupted(), suppress(OutOfTime):
            trials.score(plan.seeds, "seed")
            generation.evolve(plan, matrix, target, trials)


class FSPLTPOTClassifier(Classifies, _WarmTPOT):
    """TPOT 0.12 or 1.1, started from the recommended selections. It takes raw frames.

    Parameters
    ----------
    mode : {"seed", "constrain", "cold"}, default="seed"
        "seed" puts the shortlist into the first population, as a minority of it.
        "constrain" also makes a recommended selection every pipeline's first step. "cold" is
        TPOT's own search, with the same encoding, folds and budget.
    seeds : list of scikit-learn pipelines or classifiers, optional
        Your own, scored before ours. They get the encoded table and the search's seed. Under
        "constrain", one that starts with no selector of ours gets the first recommended one.
    search : FSPLSearch, optional
        A fitted search, whose three best genes become seeds. ``clone`` leaves it fitted, so it
        must not have seen the rows that you score on.
    max_time_mins : float or None, default=5
        Covers all of ``fit``, the last refit included.
    generations : int or None, default=None
        Stop after this many, if that comes first.
    population_size : int, default=50
    cv : int, splitter or list of folds, default=5
    scoring : str or callable, optional
        By default, accuracy.
    max_eval_time_mins : float, default=5
        The limit for one pipeline. None gets more than a quarter of ``max_time_mins``.
    model : MetaModel or path, optional
        Your own, instead of the shipped one.
    n_jobs : int, default=1
        It does not change the result, unless a time limit fires.
    random_state : int, RandomState or None, default=0
    verbose : int, default=0
        Above zero, show progress on standard error.

    Attributes
    ----------
    fitted_pipeline_ : Pipeline
        The winner, refitted on all rows. It takes the raw table.
    best_pipeline_ : str
        The winner in one line.
    best_score_ : float
        Its score on the folds that chose it, and so an overestimate.
    selected_columns_ : list of str
        The columns that it reads; ``support_`` is their mask.
    history_ : DataFrame
        A row a pipeline: ``seconds`` since the start, ``score`` (NaN for a failure),
        ``pipeline``, ``origin`` ("seed", "random" or "offspring"), ``duration`` and ``error``.
    recommendation_ : Recommendation or None
    interrupted_ : bool
        Whether Ctrl-C ended the search.
    """

    _regressor = "FSPLTPOTRegressor"


class FSPLTPOTRegressor(Regresses, _WarmTPOT):
    """``FSPLTPOTClassifier`` for a target of numbers, with its parameters and attributes.

    The default ``scoring`` is R², and ``search`` takes an ``FSPLSearchRegressor``.
    """


def _winner(plan: Plan, trials: Trials) -> Steps:
    failed = [trial for trial in trials.done.values() if trial.error]
    for trial in failed:
        if trial.origin == "seed" and not trial.error.startswith("timeout"):
            warnings.warn(f"The seed {trial.pipeline} failed; {trial.error}", stacklevel=3)
    if trials.best:
        return trials.asked[trials.best.pipeline]
    if trials.deadline.interrupted:
        raise KeyboardInterrupt
    errors = [trial.error for trial in failed if not trial.error.startswith("timeout")]
    if plan.seeds and not errors:
        warnings.warn("No pipeline was scored in the time; using the first seed.", stacklevel=3)
        return plan.seeds[0]
    cause = f"The first failed with {errors[0]}" if errors else "Allow more time."
    raise RuntimeError(f"None of {len(trials.done)} pipelines could be scored. {cause}")
