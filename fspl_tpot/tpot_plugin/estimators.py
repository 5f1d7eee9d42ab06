"""TPOT with a warm start, as a scikit-learn classifier or regressor."""

import math
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from sklearn.pipeline import Pipeline

from fspl_tpot.data.containers import Matrix
from fspl_tpot.data.encoder import fitted_encoder
from fspl_tpot.data.encoding import fit_encoding
from fspl_tpot.data.splits import sample_rows
from fspl_tpot.data.target import CLASSIFICATION
from fspl_tpot.data.weights import fit_weighted
from fspl_tpot.export.source import describe
from fspl_tpot.learners.adapters import AdaptedClassifier
from fspl_tpot.learners.ensemble_selection import CandidatePool
from fspl_tpot.meta.model import MetaModel, resolve_model
from fspl_tpot.meta.recommendation import portfolio_for, shortlist_for
from fspl_tpot.runtime import parameters as rules
from fspl_tpot.runtime.errors import OutOfTime
from fspl_tpot.runtime.inner_fits import inner_fits
from fspl_tpot.runtime.progress import progress_bar
from fspl_tpot.runtime.randomness import global_generators_restored
from fspl_tpot.runtime.runner import TaskRunner
from fspl_tpot.runtime.storage import PathLike
from fspl_tpot.search.base import Problem, Search, SearchClassifier, SearchRegressor
from fspl_tpot.search.checkpoint import Checkpoint
from fspl_tpot.search.estimators import GeneSearch
from fspl_tpot.tpot_plugin.arguments import TPOT_RULES, check_tpot_arguments, variation_rates
from fspl_tpot.tpot_plugin.compat import import_tpot, installed_generation
from fspl_tpot.tpot_plugin.grids import working_operators
from fspl_tpot.tpot_plugin.named_configs import resolve_config
from fspl_tpot.tpot_plugin.seeds import expressible, gene_seeds, own_seeds, recommended_seeds
from fspl_tpot.tpot_plugin.setup import TPOTSetup, distinct
from fspl_tpot.tpot_plugin.steps import Steps, seeded_pipeline, starts_with_selection
from fspl_tpot.tpot_plugin.trials import CrossValidation, Trials


class _WarmTPOT(Search):
    """The search for either task."""

    _parameter_rules: ClassVar = (
        Search._parameter_rules
        | TPOT_RULES
        | {
            "mode": rules.one_of("seed", "constrain", "cold"),
            "population_size": rules.integer(2),
            "generations": rules.integer(0) | rules.NONE,
        }
    )
    #: With ``warm_start``, the best pipelines of the last fit.
    _survivors: Sequence[Steps] = ()

    def __init__(
        self,
        *,
        mode: str = "seed",
        ensemble: bool = False,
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
        verbosity: int | None = None,
        early_stop: int | None = None,
        warm_start: bool = False,
        config_dict: Any = None,
        search_space: Any = None,
        template: str | None = None,
        subsample: float = 1.0,
        offspring_size: int | None = None,
        mutation_rate: float | None = None,
        crossover_rate: float | None = None,
        mutate_probability: float | None = None,
        crossover_probability: float | None = None,
        periodic_checkpoint_folder: PathLike | None = None,
        scorers: Any = None,
        scorers_weights: Any = None,
        memory: Any = None,
        disable_update_check: bool = True,
        use_dask: bool = False,
        client: Any = None,
        log_file: Any = None,
        memory_limit: Any = None,
    ):
        self.mode = mode
        self.ensemble = ensemble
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
        self.verbosity = verbosity
        self.early_stop = early_stop
        self.warm_start = warm_start
        self.config_dict = config_dict
        self.search_space = search_space
        self.template = template
        self.subsample = subsample
        self.offspring_size = offspring_size
        self.mutation_rate = mutation_rate
        self.crossover_rate = crossover_rate
        self.mutate_probability = mutate_probability
        self.crossover_probability = crossover_probability
        self.periodic_checkpoint_folder = periodic_checkpoint_folder
        self.scorers = scorers
        self.scorers_weights = scorers_weights
        self.memory = memory
        self.disable_update_check = disable_update_check
        self.use_dask = use_dask
        self.client = client
        self.log_file = log_file
        self.memory_limit = memory_limit

    def __sklearn_clone__(self) -> Any:
        copy = super().__sklearn_clone__()
        copy.search = self.search  # It is input, and must stay fitted.
        return copy

    @property
    def _scoring(self) -> Any:
        return self.scorers[0] if self.scorers else self.scoring

    def _search(self, problem: Problem) -> Pipeline:
        check_tpot_arguments(self)
        given = own_seeds(self.seeds, self._task) + gene_seeds(self.search, self._task)
        import_tpot()  # Before the workers are forked, so that none imports it again.
        data, target, seed = problem.data, problem.data.target, problem.seed
        table = fit_encoding(data.features)
        encoder = fitted_encoder(table.encoding, data.raw).set_output(transform="default")
        matrix = sparse.csr_matrix(table.filled) if sparse.issparse(table.filled) else table.filled
        setup = self._setup(problem, matrix, given)
        trials = self._evolve(setup, matrix, _subsampled(problem, self.subsample))
        winner = _winner(setup, trials)
        self.best_pipeline_ = describe(winner)
        self.best_score_ = trials.best.score if trials.best else np.nan
        self.history_ = trials.to_frame()
        self.interrupted_ = problem.deadline.interrupted
        self._survivors = _survivors(trials, self._task, setup) if self.warm_start else ()

        model, self.ensemble_ = seeded_pipeline(winner, seed), None
        with inner_fits():
            model = AdaptedClassifier(model) if self._task == CLASSIFICATION else model
            fit_weighted(model, matrix, target.labels, target)
            self.fitted_pipeline_ = Pipeline([("encode", encoder), ("model", model)])
            if not trials.pool:
                return self.fitted_pipeline_
            _, ensemble = trials.pool.select(
                lambda steps: (describe(steps), seeded_pipeline(steps, seed)),
                problem.scorer,
                problem.deadline.refittable() * self.subsample,
            )
            self.ensemble_ = ensemble.fit(matrix, target.labels, target.weights)
        return Pipeline([("encode", encoder), ("model", self.ensemble_)])

    def _setup(self, problem: Problem, matrix: Matrix, given: list[Steps]) -> TPOTSetup:
        size, target = self.population_size, problem.data.target
        if len(given) > size:
            raise ValueError(f"{len(given)} seeds do not fit into a population_size of {size}.")
        given = distinct([*given, *(self._survivors if self.warm_start else ())])[:size]
        operators = working_operators(matrix, replace(target, classes=np.unique(target.values)))
        config = "TPOT light" if self.search_space == "linear-light" else self.config_dict
        space = None if isinstance(self.search_space, str) else self.search_space
        constrained, selections, seeds = self.mode == "constrain", [], given
        self.recommendation_ = None
        if self.mode != "cold":
            model = resolve_model(self.model, self._task)
            self.recommendation_ = shortlist_for(
                problem.data,
                metric=problem.scorer.metric,
                model=model,
                without=["missing"],
                seed=problem.seed,
            )
            specs = self.recommendation_.pipelines
            selections = [spec.to_selector() for spec in specs]
            if constrained:
                given = [s if starts_with_selection(s) else [selections[0], *s] for s in given]
            selections += [steps[0] for steps in given if starts_with_selection(steps)]
            room = max((size - 1) // 2 - len(given), 2 - constrained)
            if config is not None or space is not None or self.template:
                room = 0  # Our seeds would break the user's limits.
            portfolio = [] if constrained else portfolio_for(problem.data, model, problem.seed)
            ours = recommended_seeds(specs, portfolio, matrix.shape)[:room]
            seeds = distinct(given + ours)[:size]
        return TPOTSetup(
            size,
            self.generations,
            problem.seed,
            operators if config is None else resolve_config(config, operators, target),
            cold=self.mode == "cold",
            seeds=seeds,
            selections=[step for [step] in distinct([step] for step in selections)],
            constrained=constrained,
            has_own_operators=config is not None,
            template=self.template,
            space=space,
            offspring_size=self.offspring_size,
            rates=variation_rates(self),
        )

    def _evolve(self, setup: TPOTSetup, matrix: Matrix, problem: Problem) -> Trials:
        generation = import_module(f"fspl_tpot.tpot_plugin.tpot{installed_generation()}")
        validation, checkpoint = (
            CrossValidation(matrix, problem, self.ensemble),
            Checkpoint(None, ""),
        )
        if folder := self.periodic_checkpoint_folder:
            Path(folder).mkdir(parents=True, exist_ok=True)
            fingerprint = validation.fingerprint()  # Runs on other rows may share the folder.
            checkpoint = Checkpoint(Path(folder, f"scores-{fingerprint[:12]}.json"), fingerprint)
        offspring = setup.offspring_size or setup.population_size
        generations = math.inf if setup.generations is None else setup.generations
        with (
            progress_bar("TPOT", show=bool(self.verbose or self.verbosity)) as report,
            TaskRunner(validation, self.n_jobs, problem.deadline) as runner,
            checkpoint.opened(),
        ):
            pool = CandidatePool(problem.data, problem.folds, setup.seed) if self.ensemble else None
            trials = Trials(
                runner,
                len(problem.folds),
                setup.population_size + generations * offspring,
                report,
                checkpoint=checkpoint,
                pool=pool,
                patience=self.early_stop,
            )
            with (
                global_generators_restored(),
                trials.deadline.until_interrupted(),
                suppress(OutOfTime),
            ):
                trials.score(setup.seeds, "seed")
                generation.evolve(setup, matrix, problem.data.target, trials)
        return trials

    def _as_code(self) -> Any:
        return self._pipeline


class FSPLTPOTClassifier(SearchClassifier, _WarmTPOT):
    """TPOT 0.12 or 1.1 for classes, started from the recommended selections. It takes raw frames.

    Parameters
    ----------
    mode : {"seed", "constrain", "cold"}, default="seed"
        "seed" puts the shortlist into the first population, as a minority of it.
        "constrain" also makes a recommended selection every pipeline's first step. "cold" is
        TPOT's own search, with the same encoding, folds and budget.
    ensemble : bool, default=False
        Predict by a weighted ensemble of the pipelines that were scored, instead of by the best.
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
        The pipelines that a generation keeps.
    cv : int, splitter or list of folds, default=5
        The folds on which every pipeline is scored.
    scoring : str or callable, optional
        By default, accuracy.
    max_eval_time_mins : float, default=5
        The limit for one pipeline. None gets more than a quarter of ``max_time_mins``.
    model : MetaModel or path, optional
        Your own, instead of the shipped one.
    n_jobs : int, default=1
        The number of processes. It does not change the result, unless a time limit fires.
    random_state : int, RandomState or None, default=0
        Seeds the folds, the evolution and the pipelines.
    verbose, verbosity : int, optional
        If either is above zero, show progress on standard error.
    early_stop : int, optional
        Stop after this many generations without a better score.
    warm_start : bool, default=False
        The best pipelines of the last ``fit`` fill up to half of the next first population.
    config_dict : dict, "TPOT light" or "TPOT sparse", optional
        The operators, in TPOT 0.12's form, under either generation. Random pipelines still start
        with a recommended selection, but our seeds are left out.
    search_space : "linear", "linear-light" or SearchSpace, optional
        "linear" is the default, and "linear-light" is "TPOT light". A ``SearchSpace`` needs
        TPOT 1, and is what follows the selection.
    template : str, optional
        The steps of every pipeline, such as "Selector-Transformer-Classifier".
    subsample : float, default=1.0
        The share of each fold's training rows that is used. The last fit uses all rows.
    offspring_size : int, optional
        The children in a generation; by default, ``population_size``.
    mutation_rate, crossover_rate, mutate_probability, crossover_probability : float, optional
        How children are made, under the names of either generation. The defaults are TPOT's.
    periodic_checkpoint_folder : path, optional
        Scores are saved here as they come. A later ``fit`` with the same data, ``cv``,
        ``scoring`` and integer ``random_state`` resumes from them.
    scorers, scorers_weights : list of one item, optional
        TPOT 1's form of ``scoring``.
    memory, disable_update_check : object
        Without effect. Selections are always cached, and no update check is made.
    use_dask, client, log_file, memory_limit : object
        Not supported. Setting one raises an error that says what to do instead.

    Attributes
    ----------
    fitted_pipeline_ : Pipeline
        The best pipeline, refitted on all rows. It takes the raw table.
    best_pipeline_ : str
        The same in one line.
    best_score_ : float
        Its score on the folds that chose it, and so an overestimate.
    ensemble_ : EnsembleClassifier or None
        With ``ensemble=True``, what ``predict`` applies to the encoded table.
        ``ensemble_.to_frame()`` lists its members and weights.
    selected_columns_ : list of str
        The features that ``predict`` reads; ``support_`` is their mask.
    history_ : DataFrame
        One row per pipeline: ``seconds`` since the start, ``score`` (NaN for a failure),
        ``pipeline``, ``origin`` ("seed", "random" or "offspring"), ``duration`` and ``error``.
    recommendation_ : Recommendation or None
        The meta-model's shortlist.
    interrupted_ : bool
        Whether Ctrl-C ended the search.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> search = FSPLTPOTClassifier(generations=0, population_size=3, cv=2)
    >>> search.fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.85  # doctest: +SKIP
    True
    """

    _regressor = "FSPLTPOTRegressor"


class FSPLTPOTRegressor(SearchRegressor, _WarmTPOT):
    """TPOT 0.12 or 1.1 for numbers, started from the recommended selections. It takes raw frames.

    Parameters
    ----------
    mode : {"seed", "constrain", "cold"}, default="seed"
        "seed" puts the shortlist into the first population, as a minority of it.
        "constrain" also makes a recommended selection every pipeline's first step. "cold" is
        TPOT's own search, with the same encoding, folds and budget.
    ensemble : bool, default=False
        Predict by a weighted ensemble of the pipelines that were scored, instead of by the best.
    seeds : list of scikit-learn pipelines or regressors, optional
        Your own, scored before ours. They get the encoded table and the search's seed. Under
        "constrain", one that starts with no selector of ours gets the first recommended one.
    search : FSPLSearchRegressor, optional
        A fitted search, whose three best genes become seeds. ``clone`` leaves it fitted, so it
        must not have seen the rows that you score on.
    max_time_mins : float or None, default=5
        Covers all of ``fit``, the last refit included.
    generations : int or None, default=None
        Stop after this many, if that comes first.
    population_size : int, default=50
        The pipelines that a generation keeps.
    cv : int, splitter or list of folds, default=5
        The folds on which every pipeline is scored.
    scoring : str or callable, optional
        By default, R².
    max_eval_time_mins : float, default=5
        The limit for one pipeline. None gets more than a quarter of ``max_time_mins``.
    model : MetaModel or path, optional
        Your own, instead of the shipped one.
    n_jobs : int, default=1
        The number of processes. It does not change the result, unless a time limit fires.
    random_state : int, RandomState or None, default=0
        Seeds the folds, the evolution and the pipelines.
    verbose, verbosity : int, optional
        If either is above zero, show progress on standard error.
    early_stop : int, optional
        Stop after this many generations without a better score.
    warm_start : bool, default=False
        The best pipelines of the last ``fit`` fill up to half of the next first population.
    config_dict : dict, "TPOT light" or "TPOT sparse", optional
        The operators, in TPOT 0.12's form, under either generation. Random pipelines still start
        with a recommended selection, but our seeds are left out.
    search_space : "linear", "linear-light" or SearchSpace, optional
        "linear" is the default, and "linear-light" is "TPOT light". A ``SearchSpace`` needs
        TPOT 1, and is what follows the selection.
    template : str, optional
        The steps of every pipeline, such as "Selector-Transformer-Regressor".
    subsample : float, default=1.0
        The share of each fold's training rows that is used. The last fit uses all rows.
    offspring_size : int, optional
        The children in a generation; by default, ``population_size``.
    mutation_rate, crossover_rate, mutate_probability, crossover_probability : float, optional
        How children are made, under the names of either generation. The defaults are TPOT's.
    periodic_checkpoint_folder : path, optional
        Scores are saved here as they come. A later ``fit`` with the same data, ``cv``,
        ``scoring`` and integer ``random_state`` resumes from them.
    scorers, scorers_weights : list of one item, optional
        TPOT 1's form of ``scoring``.
    memory, disable_update_check : object
        Without effect. Selections are always cached, and no update check is made.
    use_dask, client, log_file, memory_limit : object
        Not supported. Setting one raises an error that says what to do instead.

    Attributes
    ----------
    fitted_pipeline_ : Pipeline
        The best pipeline, refitted on all rows. It takes the raw table.
    best_pipeline_ : str
        The same in one line.
    best_score_ : float
        Its score on the folds that chose it, and so an overestimate.
    ensemble_ : EnsembleRegressor or None
        With ``ensemble=True``, what ``predict`` applies to the encoded table.
        ``ensemble_.to_frame()`` lists its members and weights.
    selected_columns_ : list of str
        The features that ``predict`` reads; ``support_`` is their mask.
    history_ : DataFrame
        One row per pipeline: ``seconds`` since the start, ``score`` (NaN for a failure),
        ``pipeline``, ``origin`` ("seed", "random" or "offspring"), ``duration`` and ``error``.
    recommendation_ : Recommendation or None
        The meta-model's shortlist.
    interrupted_ : bool
        Whether Ctrl-C ended the search.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> search = FSPLTPOTRegressor(generations=0, population_size=3, cv=2)
    >>> search.fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.3  # doctest: +SKIP
    True
    """


def _subsampled(problem: Problem, share: float) -> Problem:
    target, folds = problem.data.target, []
    for train, test in problem.folds:
        size = max(round(share * len(train)), 2)
        folds.append((train[sample_rows(target.take(train), size, problem.seed)], test))
    return replace(problem, folds=folds)


def _survivors(trials: Trials, task: str, setup: TPOTSetup) -> list[Steps]:
    """The best pipelines, as far as they can be seeds."""
    found: list[Steps] = []
    for trial in trials.ranked()[: setup.population_size // 2]:
        with suppress(ValueError):
            found.append(expressible(trials.asked[trial.pipeline], task))
    return found


def _winner(setup: TPOTSetup, trials: Trials) -> Steps:
    failed = [trial for trial in trials.done.values() if trial.error]
    for trial in failed:
        if trial.origin == "seed" and not trial.error.startswith("timeout"):
            warnings.warn(f"The seed {trial.pipeline} failed; {trial.error}", stacklevel=4)
    if trials.best:
        return trials.asked[trials.best.pipeline]
    if trials.deadline.interrupted:
        raise KeyboardInterrupt
    errors = [trial.error for trial in failed if not trial.error.startswith("timeout")]
    if setup.seeds and not errors:
        warnings.warn("No pipeline was scored in the time; using the first seed.", stacklevel=4)
        return setup.seeds[0]
    cause = f"The first failed with {errors[0]}" if errors else "Allow more time."
    raise RuntimeError(f"None of {len(trials.done)} pipelines could be scored. {cause}")
