"""TPOT with a warm start, as a scikit-learn classifier or regressor."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar

from scipy import sparse
from sklearn.pipeline import Pipeline

from fspl_tpot.data.containers import Matrix
from fspl_tpot.data.target import CLASSIFICATION
from fspl_tpot.learners.catalogue import LEARNERS, default_learners
from fspl_tpot.migrations import rename_earlier_checkpoint
from fspl_tpot.runtime import parameters as rules
from fspl_tpot.runtime.errors import OutOfTime, import_lightgbm, is_timeout
from fspl_tpot.runtime.progress import progress_bar
from fspl_tpot.runtime.randomness import global_generators_restored
from fspl_tpot.runtime.storage import PathLike
from fspl_tpot.search.base import Search, SearchClassifier, SearchRegressor
from fspl_tpot.search.budget import sample_of_rows
from fspl_tpot.search.checkpoint import fingerprint
from fspl_tpot.search.estimators import GeneSearch
from fspl_tpot.search.evaluator import Evaluator
from fspl_tpot.search.finish import Outcome
from fspl_tpot.search.first_population import WarmStart, warm_start, with_quick_gene_first
from fspl_tpot.search.problem import Problem
from fspl_tpot.search.recipes import gene_recipe
from fspl_tpot.search.results import SEED, CVResult, Trial
from fspl_tpot.tpot_plugin.arguments import (
    REMEDIES,
    TPOT_RULES,
    check_tpot_arguments,
    naming_remedies,
    variation_rates,
)
from fspl_tpot.tpot_plugin.compat import ImportsTPOT, import_tpot, installed_generation
from fspl_tpot.tpot_plugin.grids import working_operators
from fspl_tpot.tpot_plugin.named_configs import resolve_config
from fspl_tpot.tpot_plugin.recipes import Proposal
from fspl_tpot.tpot_plugin.search_setup import TPOTSetup, distinct
from fspl_tpot.tpot_plugin.seeds import (
    FILTERS_NOT_OFFERED,
    checked_steps,
    gene_seeds,
    genes_as_proposal,
    own_seeds,
    portfolio_votes,
    recommended_seeds,
)
from fspl_tpot.tpot_plugin.steps import Steps, starts_with_selection
from fspl_tpot.tpot_plugin.trials import Trials

#: Without a portfolio, this is the vote that a seed's last step can mutate into.
_COLD_VOTE = "lightgbm+linear"


@dataclass(kw_only=True, eq=False, repr=False)
class _WarmTPOT(Search):
    """The search for either task."""

    mode: str = "seed"
    ensemble: bool = False
    seeds: Sequence[Any] | None = None
    search: GeneSearch | None = None
    max_time_mins: float | None = 5
    generations: int | None = None
    population_size: int = 50
    n_jobs: int | None = 1
    verbosity: int | None = None
    early_stop: int | None = None
    warm_start: bool = False
    config_dict: Any = None
    search_space: Any = None
    template: str | None = None
    subsample: float = 1.0
    offspring_size: int | None = None
    mutation_rate: float | None = None
    crossover_rate: float | None = None
    mutate_probability: float | None = None
    crossover_probability: float | None = None
    periodic_checkpoint_folder: PathLike | None = None
    scorers: Any = None
    scorers_weights: Any = None
    memory: Any = None
    disable_update_check: bool = True
    use_dask: bool = False
    client: Any = None
    log_file: Any = None
    memory_limit: Any = None

    _parameter_rules: ClassVar = TPOT_RULES | {
        "mode": rules.one_of("seed", "constrain", "cold"),
        "population_size": rules.integer(2),
        "generations": rules.integer(0) | rules.NONE,
    }

    export = naming_remedies(Search.export)

    def __getattr__(self, name: str) -> Any:
        found = getattr(type(self), name, None)
        if isinstance(found, property):
            # The property raised an AttributeError, which Python hides. Let it raise that again.
            return found.fget(self)  # type: ignore[misc]
        message = f"{type(self).__name__!r} object has no attribute {name!r}."
        if name in REMEDIES:
            message += f" {REMEDIES[name]}"
        raise AttributeError(message)

    def __sklearn_clone__(self) -> Any:
        copy = super().__sklearn_clone__()
        copy.search = self.search  # It is input, and must stay fitted.
        return copy

    def _chosen_scoring(self) -> Any:
        given = self.scorers[0] if self.scorers else self.scoring
        if given is None and self._task == CLASSIFICATION and installed_generation() == 1:
            return "roc_auc"
        return given

    @property
    def _checkpoint_path(self) -> PathLike | None:
        return self.periodic_checkpoint_folder

    @property
    def _best_text(self) -> str:
        return self.best_pipeline_

    @property
    def _user_limits_operators(self) -> bool:
        """Whether the user says what pipelines are made of. Our seeds would break those limits."""
        return (
            self.config_dict is not None
            or self.search_space not in (None, "linear")
            or bool(self.template)
        )

    @property
    def _sorts_columns(self) -> bool:
        """Whether the order of the user's columns is hidden. A user's own steps may count on it."""
        has_own_steps = self._user_limits_operators or bool(self.seeds)
        return self.mode != "cold" and not has_own_steps and self.always_keep is None

    def _search(self, problem: Problem) -> Outcome:
        check_tpot_arguments(self)
        given_seeds = self._given_seeds()
        import_tpot()  # Before the workers are forked, so that none imports it again.
        evaluator = self._make_evaluator(problem)
        X = _encoded_table(evaluator, self._sorts_columns)
        setup = self._setup(problem, X, given_seeds)
        trials = self._evolve(problem, evaluator, setup, X)

        winner = _winner(trials, setup.fallback)
        self.best_pipeline_ = winner.text
        self.interrupted_ = problem.deadline.interrupted
        self._survivors = []
        if self.warm_start:
            self._survivors = _survivors(trials, self._task, self.population_size // 2)
        return Outcome(evaluator, list(trials.done.values()), winner)

    def _store_best(self, best: Pipeline) -> None:
        self.fitted_pipeline_ = best

    def _given_seeds(self) -> list[Proposal]:
        """The user's pipelines, a search's best genes, and the best of the last fit."""
        seeds = own_seeds(self.seeds, self._task) + gene_seeds(self.search, self._task)
        size = self.population_size
        if len(seeds) > size:
            raise ValueError(f"{len(seeds)} seeds do not fit into a population_size of {size}.")
        if self.warm_start:
            seeds += [Proposal(steps) for steps in vars(self).get("_survivors", ())]
        return list({seed.key: seed for seed in seeds}.values())[:size]

    def _make_evaluator(self, problem: Problem) -> Evaluator:
        """An evaluator on a ``subsample`` of each fold, with a checkpoint if one is asked for."""
        folds = []
        for train, test in problem.folds:
            folds.append((sample_of_rows(problem.data, train, self.subsample, problem.seed), test))
        checkpoint = None
        if self.periodic_checkpoint_folder:
            folder = Path(self.periodic_checkpoint_folder)
            folder.mkdir(parents=True, exist_ok=True)
            # Runs on other rows may share the folder, so each has a file of its own.
            digest = fingerprint(problem.data, folds, problem.seed)
            checkpoint = folder / f"scores-{digest[:12]}.json"
            rename_earlier_checkpoint(checkpoint, problem.data, folds, problem.seed)
        return replace(problem, folds=folds).make_evaluator(self.n_jobs, checkpoint, ImportsTPOT())

    def _setup(self, problem: Problem, X: Matrix, given_seeds: list[Proposal]) -> TPOTSetup:
        start = self._ask_meta_model(problem)
        votes = [_COLD_VOTE] if start is None else portfolio_votes(start.portfolio)
        operators = working_operators(X, problem.data.target, votes)
        config = "TPOT light" if self.search_space == "linear-light" else self.config_dict
        if config is not None:
            operators = resolve_config(config, operators, problem.data.target)
        setup = TPOTSetup(
            population_size=self.population_size,
            offspring_size=self.offspring_size or self.population_size,
            generations=self.generations,
            early_stop=self.early_stop,
            seed=problem.seed,
            rates=variation_rates(self),
            with_ensemble=self.ensemble,
            sort=self._sorts_columns,
            given_seeds=given_seeds,
            fallback=given_seeds[0] if given_seeds else None,
            operators=operators,
            has_own_operators=config is not None,
            cold=self.mode == "cold",
            constrained=self.mode == "constrain",
            template=self.template,
            space=None if isinstance(self.search_space, str) else self.search_space,
        )
        if start is None:
            return setup
        if problem.needs_quick_model:
            learners = default_learners(problem.data.shape, problem.data.target)
            n_features = problem.data.shape[1]
            portfolio = with_quick_gene_first(start.portfolio, learners, n_features, n_features)
            start = start._replace(portfolio=portfolio)
        return self._with_our_seeds(setup, start, votes)

    def _ask_meta_model(self, problem: Problem) -> WarmStart | None:
        self.recommendation_ = None
        if self.mode == "cold":
            return None
        import_lightgbm()  # Before the workers are forked, and so that its absence is an error.
        start = warm_start(
            problem.data,
            self.model,
            metric=problem.scorer.metric,
            learners=default_learners(problem.data.shape, problem.data.target),
            feature_share=problem.limits.feature_share,
            seed=problem.seed,
            without=FILTERS_NOT_OFFERED,
        )
        self.recommendation_ = start.recommendation
        return start

    def _with_our_seeds(self, setup: TPOTSetup, start: WarmStart, votes: list[str]) -> TPOTSetup:
        """Add the recommended selections and, as far as there is room, the seeds made of them."""
        specs = start.recommendation.pipelines
        selections = [spec.to_selector() for spec in specs]
        given_seeds = []
        for seed in setup.given_seeds:
            if starts_with_selection(seed.steps):
                selections.append(seed.steps[0])
            elif setup.constrained:
                seed = Proposal([selections[0], *seed.steps])
            given_seeds.append(seed)

        room = self._room_for_our_seeds(len(given_seeds))
        portfolio = []
        if room > 0 and not setup.constrained:
            portfolio = start.portfolio[: self.population_size // 2 + 1]
        if portfolio:
            room -= 1  # Their vote takes one place.
        shortlist_seeds = recommended_seeds(specs, votes)
        if given_seeds:
            fallback = given_seeds[0]
        elif portfolio:
            fallback = genes_as_proposal(gene_recipe(portfolio[0], LEARNERS), self._task)
        else:
            fallback = shortlist_seeds[0]
        return replace(
            setup,
            given_seeds=given_seeds,
            portfolio=portfolio,
            shortlist_seeds=shortlist_seeds[:room],
            fallback=fallback,
            selections=distinct(selections),
        )

    def _room_for_our_seeds(self, n_given: int) -> int:
        """Seeds stay a minority, except in a population so small that ours would get no place."""
        if self._user_limits_operators:
            return 0
        # The least is the recommendation and, unless the search is constrained, the vote.
        least = 1 if self.mode == "constrain" else 2
        minority = (self.population_size - 1) // 2
        wanted = max(minority - n_given, least)
        return min(wanted, self.population_size - n_given)

    def _evolve(
        self, problem: Problem, evaluator: Evaluator, setup: TPOTSetup, X: Matrix
    ) -> Trials:
        """Score the seeds, and let the installed TPOT breed from them until something ends it."""
        tpot = import_module(f"fspl_tpot.tpot_plugin.tpot{installed_generation()}")
        verbose = self.verbosity if self.verbose is None else self.verbose
        with progress_bar("TPOT", verbose) as report, evaluator.opened():
            trials = Trials(problem, evaluator, setup, report)
            with (
                global_generators_restored(),
                problem.deadline.until_interrupted(),
                suppress(OutOfTime),
            ):
                seeds = trials.score_seeds()
                tpot.evolve(setup, seeds, X, problem.data.target, trials)
        return trials


@dataclass(kw_only=True, eq=False, repr=False)
class FSPLTPOTClassifier(_WarmTPOT, SearchClassifier):
    """TPOT 0.12 or 1.1 for classes, started from the recommended selections. It takes raw frames.

    Parameters
    ----------
    mode : {"seed", "constrain", "cold"}, default="seed"
        "seed" starts from the portfolio's best vote and the shortlist, as a minority.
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
    cv : "auto", int, splitter or list of folds, default="auto"
        The folds on which every pipeline is scored. "auto" is five. On a table that is large for
        ``max_time_mins``, it is as few as two, on a sample of the rows if need be.
    scoring : str or callable, optional
        By default, that of the installed TPOT: accuracy under 0.12, and ROC AUC under 1.1.
    max_eval_time_mins : float, default=5
        The limit for one pipeline. None gets more than a quarter of ``max_time_mins``.
    always_keep : list of str or int, optional
        Features that every selection keeps, by name or position.
    categorical : list of str or int, optional
        Features that hold categories, even if they look like numbers.
    day_first : bool, optional
        Whether text such as ``01/02/2024`` is in February. By default a day above 12 must show it.
    date_format : str, optional
        A format such as ``"%d%b%y"``. Each feature whose values all match it is read as dates.
    class_weight : "balanced" or dict, optional
        Multiplies ``sample_weight``.
    model : MetaModel or path, optional
        Your own, instead of the shipped one.
    n_jobs : int, default=1
        The number of processes. It does not change the result, unless a time limit fires.
    random_state : int, RandomState or None, default=0
        Seeds the folds, the evolution and the pipelines.
    verbose, verbosity : int, optional
        By default, a long fit shows progress at a terminal or in a notebook. Zero is silent, and
        more shows it always.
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
        Predictions are saved here as they come. A later ``fit`` with the same data, ``cv``
        and integer ``random_state`` resumes from them.
    scorers, scorers_weights : list of one item, optional
        TPOT 1's form of ``scoring``.
    memory, disable_update_check : object
        Without effect. Selections are always cached, and no update check is made.
    use_dask, client, log_file, memory_limit : object
        Not supported. Setting one raises an error that says what to do instead.

    Attributes
    ----------
    estimate_ : Estimate or None
        The ``score`` to expect on new rows, with a 95% interval from ``low`` to ``high``. It is
        corrected for the choice among pipelines. None if no pipeline was scored.
    fitted_pipeline_ : Pipeline
        The best pipeline, refitted on all rows. It takes the raw table. Unless the search is cold,
        a pipeline beats the best seed only by more than two standard errors.
    best_pipeline_ : str
        The same in one line.
    best_score_ : float
        Its score on the folds that chose it, and so an overestimate.
    ensemble_ : EnsembleClassifier or None
        With ``ensemble=True``, what ``predict`` uses. It takes the raw table.
        ``ensemble_.to_frame()`` lists its members and weights.
    selected_columns_ : list of str
        The features that ``predict`` reads; ``support_`` is their mask.
    leaderboard_ : DataFrame
        One row per pipeline, best first: its ``score``, ``standard_error``, number of ``features``
        and ``seconds``, and its ``weight`` in the model that predicts.
    feature_importances_ : ndarray
        What a refitted copy of the model loses on other rows when each feature is shuffled. It is
        measured on first use, and a saved search has it only if that came before saving.
    history_ : DataFrame
        One row per pipeline: ``seconds`` since the start, ``score`` (NaN for a failure),
        ``pipeline``, ``origin`` ("seed", "random" or "offspring"), ``duration`` and ``error``.
    n_splits_ : int
        The number of folds.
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


class FSPLTPOTRegressor(_WarmTPOT, SearchRegressor):
    """TPOT 0.12 or 1.1 for numbers, started from the recommended selections. It takes raw frames.

    Parameters
    ----------
    mode : {"seed", "constrain", "cold"}, default="seed"
        "seed" starts from the portfolio's best vote and the shortlist, as a minority.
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
    cv : "auto", int, splitter or list of folds, default="auto"
        The folds on which every pipeline is scored. "auto" is five. On a table that is large for
        ``max_time_mins``, it is as few as two, on a sample of the rows if need be.
    scoring : str or callable, optional
        By default, R².
    max_eval_time_mins : float, default=5
        The limit for one pipeline. None gets more than a quarter of ``max_time_mins``.
    always_keep : list of str or int, optional
        Features that every selection keeps, by name or position.
    categorical : list of str or int, optional
        Features that hold categories, even if they look like numbers.
    day_first : bool, optional
        Whether text such as ``01/02/2024`` is in February. By default a day above 12 must show it.
    date_format : str, optional
        A format such as ``"%d%b%y"``. Each feature whose values all match it is read as dates.
    model : MetaModel or path, optional
        Your own, instead of the shipped one.
    n_jobs : int, default=1
        The number of processes. It does not change the result, unless a time limit fires.
    random_state : int, RandomState or None, default=0
        Seeds the folds, the evolution and the pipelines.
    verbose, verbosity : int, optional
        By default, a long fit shows progress at a terminal or in a notebook. Zero is silent, and
        more shows it always.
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
        Predictions are saved here as they come. A later ``fit`` with the same data, ``cv``
        and integer ``random_state`` resumes from them.
    scorers, scorers_weights : list of one item, optional
        TPOT 1's form of ``scoring``.
    memory, disable_update_check : object
        Without effect. Selections are always cached, and no update check is made.
    use_dask, client, log_file, memory_limit : object
        Not supported. Setting one raises an error that says what to do instead.

    Attributes
    ----------
    estimate_ : Estimate or None
        The ``score`` to expect on new rows, with a 95% interval from ``low`` to ``high``. It is
        corrected for the choice among pipelines. None if no pipeline was scored.
    fitted_pipeline_ : Pipeline
        The best pipeline, refitted on all rows. It takes the raw table. Unless the search is cold,
        a pipeline beats the best seed only by more than two standard errors.
    best_pipeline_ : str
        The same in one line.
    best_score_ : float
        Its score on the folds that chose it, and so an overestimate.
    ensemble_ : EnsembleRegressor or None
        With ``ensemble=True``, what ``predict`` uses. It takes the raw table.
        ``ensemble_.to_frame()`` lists its members and weights.
    selected_columns_ : list of str
        The features that ``predict`` reads; ``support_`` is their mask.
    leaderboard_ : DataFrame
        One row per pipeline, best first: its ``score``, ``standard_error``, number of ``features``
        and ``seconds``, and its ``weight`` in the model that predicts.
    feature_importances_ : ndarray
        What a refitted copy of the model loses on other rows when each feature is shuffled. It is
        measured on first use, and a saved search has it only if that came before saving.
    history_ : DataFrame
        One row per pipeline: ``seconds`` since the start, ``score`` (NaN for a failure),
        ``pipeline``, ``origin`` ("seed", "random" or "offspring"), ``duration`` and ``error``.
    n_splits_ : int
        The number of folds.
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


for _kind in (FSPLTPOTClassifier, FSPLTPOTRegressor):
    _kind.__init__ = naming_remedies(_kind.__init__)  # type: ignore[method-assign]


def _encoded_table(evaluator: Evaluator, sort: bool) -> Matrix:
    """All rows as TPOT's pipelines get them."""
    cache = evaluator.all_rows
    X = cache.encoder(sort=sort)._output(cache.table)
    return sparse.csr_matrix(X) if sparse.issparse(X) else X


def _survivors(trials: Trials, task: str, count: int) -> list[Steps]:
    """The winner and the next best pipelines, as far as they can be seeds."""
    # The winner need not have the highest score, so it is put first.
    keys = list(dict.fromkeys(trials.leaders[-1:] + trials.ranked()))
    survivors = []
    for key in keys[:count]:
        with suppress(ValueError):
            survivors.append(checked_steps(trials.proposals[key].steps, task))
    return survivors


def _winner(trials: Trials, fallback: Proposal | None) -> Trial:
    """The leader or, if the time was too short for any score, the fallback."""
    failed = [
        trial
        for trial in trials.done.values()
        if trial.result.error and not is_timeout(trial.result.error)
    ]
    for trial in failed:
        if trial.origin == SEED:
            warnings.warn(f"The seed {trial.text} failed; {trial.result.error}", stacklevel=5)
    if trials.leader is not None:
        return trials.leader
    if trials.deadline.interrupted:
        raise KeyboardInterrupt
    if fallback is not None and not failed:
        message = "No pipeline was scored in the time; using the first seed. Raise max_time_mins."
        warnings.warn(message, stacklevel=5)
        return trials.trial_of(fallback, CVResult((), 0.0))
    cause = f"The first failed with {failed[0].result.error}" if failed else "Allow more time."
    raise RuntimeError(f"None of {len(trials.done)} pipelines could be scored. {cause}")
