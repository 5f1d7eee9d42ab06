"""TPOT with a warm start, as a scikit-learn classifier or regressor."""

import math
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.pipeline import Pipeline

from fspl_tpot.data.containers import Matrix
from fspl_tpot.data.encoder import TableEncoder, fitted_encoder
from fspl_tpot.data.encoding import fit_encoding
from fspl_tpot.data.target import CLASSIFICATION
from fspl_tpot.data.weights import fit_weighted
from fspl_tpot.export.source import describe
from fspl_tpot.learners.adapters import AdaptedClassifier
from fspl_tpot.learners.catalogue import default_learners
from fspl_tpot.learners.ensemble_selection import blend_candidates
from fspl_tpot.learners.gene import Gene
from fspl_tpot.meta.model import resolve_model
from fspl_tpot.meta.recommendation import shortlist_for
from fspl_tpot.runtime import parameters as rules
from fspl_tpot.runtime.errors import OutOfTime, import_lightgbm, is_timeout
from fspl_tpot.runtime.inner_fits import inner_fits
from fspl_tpot.runtime.progress import progress_bar
from fspl_tpot.runtime.randomness import global_generators_restored
from fspl_tpot.runtime.storage import PathLike
from fspl_tpot.search.base import Problem, Search, SearchClassifier, SearchRegressor, leaderboard
from fspl_tpot.search.budget import share_of
from fspl_tpot.search.checkpoint import fingerprint
from fspl_tpot.search.estimators import GeneSearch
from fspl_tpot.search.evaluator import Trial
from fspl_tpot.search.first_population import portfolio_genes
from fspl_tpot.search.frontier import for_target
from fspl_tpot.tpot_plugin.arguments import (
    REMEDIES,
    TPOT_RULES,
    check_tpot_arguments,
    naming_remedies,
    variation_rates,
)
from fspl_tpot.tpot_plugin.compat import import_tpot, installed_generation
from fspl_tpot.tpot_plugin.grids import working_operators
from fspl_tpot.tpot_plugin.named_configs import resolve_config
from fspl_tpot.tpot_plugin.search_setup import TPOTSetup, distinct
from fspl_tpot.tpot_plugin.seeds import (
    expressible,
    gene_seeds,
    own_seeds,
    portfolio_votes,
    recommended_seeds,
    vote_of,
)
from fspl_tpot.tpot_plugin.steps import Steps, seeded_pipeline, starts_with_selection
from fspl_tpot.tpot_plugin.trials import Trials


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
        if isinstance(found := getattr(type(self), name, None), property):
            return found.fget(self)  # type: ignore[misc]  # It raised, and says why.
        remedy = f" {REMEDIES[name]}" if name in REMEDIES else ""
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}.{remedy}")

    def __sklearn_clone__(self) -> Any:
        copy = super().__sklearn_clone__()
        copy.search = self.search  # It is input, and must stay fitted.
        return copy

    def _chosen_scoring(self) -> Any:
        given = self.scorers[0] if self.scorers else self.scoring
        is_tpot1_default = given is None and self._task == CLASSIFICATION and installed_generation()
        return "roc_auc" if is_tpot1_default else given

    @property
    def _checkpoint(self) -> PathLike | None:
        return self.periodic_checkpoint_folder

    @property
    def _best_text(self) -> str:
        return self.best_pipeline_

    @property
    def _has_own_limits(self) -> bool:
        """Whether the user says what pipelines are made of. Our seeds would break those limits."""
        return (
            self.config_dict is not None
            or self.search_space not in (None, "linear")
            or bool(self.template)
        )

    def _search(self, problem: Problem) -> Pipeline:
        check_tpot_arguments(self)
        given = own_seeds(self.seeds, self._task) + gene_seeds(self.search, self._task)
        if len(given) > (size := self.population_size):
            raise ValueError(f"{len(given)} seeds do not fit into a population_size of {size}.")
        import_tpot()  # Before the workers are forked, so that none imports it again.
        data, target = problem.data, problem.data.target
        # A user's own steps may count on the order of the columns.
        sort = self.mode != "cold" and not self._has_own_limits and not self.seeds
        table = fit_encoding(data.features, target)
        encoder = fitted_encoder(
            table.encoding, data, task=self._task, sort=sort, **self._table_options
        )
        matrix = encoder._output(table)
        matrix = sparse.csr_matrix(matrix) if sparse.issparse(matrix) else matrix
        survivors = vars(self).get("_survivors", ()) if self.warm_start else ()
        setup = self._setup(problem, matrix, distinct([*given, *survivors])[:size])
        folds = [(share_of(data, a, self.subsample, problem.seed), b) for a, b in problem.folds]
        trials = self._evolve(setup, matrix, replace(problem, folds=folds), sort)

        winner, best = (
            _winner(setup, trials),
            trials.results[trials.leaders[-1]] if trials.leaders else None,
        )
        self.best_pipeline_, self.best_score_ = describe(winner), best.mean if best else np.nan
        self.history_ = pd.DataFrame(trials.done.values(), columns=Trial._fields)
        self.interrupted_ = problem.deadline.interrupted
        self._survivors = _survivors(trials, self._task, size // 2) if self.warm_start else []
        with inner_fits():
            return self._refit(problem, trials, winner, encoder, matrix)

    def _refit(
        self, problem: Problem, trials: Trials, winner: Steps, encoder: TableEncoder, matrix: Matrix
    ) -> Pipeline:
        """Fit the winner and the ensemble on all rows, and return the one that predicts."""
        data, target, weights = problem.data, problem.data.target, {describe(winner): 1.0}
        required = np.flatnonzero(np.isin(encoder.source_, data.required)).tolist()
        model = seeded_pipeline(winner, problem.seed, required)
        model = for_target(model, target) if target.is_regression else AdaptedClassifier(model)
        fit_weighted(model, matrix, target.labels, target)
        self.fitted_pipeline_ = pipeline = Pipeline([("encode", encoder), ("model", model)])
        self.ensemble_, self._cv_score, asked = None, (np.nan, np.nan), dict(trials.asked)
        if self.ensemble and trials.leaders:
            seconds = problem.deadline.refittable()
            blend = blend_candidates(
                trials.evaluator.candidates.values(), problem.held_out.data, problem.scorer, seconds
            )
            members = [
                [vote_of([one], self._task)] if isinstance(one, Gene) else one
                for one in blend.recipes
            ]
            asked |= {describe(steps): steps for steps in members}
            weights = dict(zip(map(describe, members), blend.parameters["weights"], strict=True))
            ensemble = blend.build(
                [(text, seeded_pipeline(asked[text], problem.seed, required)) for text in weights]
            )
            self.ensemble_ = ensemble.fit(matrix, target.labels, target.weights)
            self._cv_score = problem.estimate(blend.outputs, blend.threshold)
            pipeline = Pipeline([("encode", encoder), ("model", self.ensemble_)])
        elif trials.leaders:
            self._cv_score = problem.estimate(trials.outputs(winner))
        results = {
            t: trials.evaluator.result(trials.vote(asked[t])) for t in weights if trials.leaders
        } | trials.results
        rows = (
            (text, result, trials.size(asked[text]))
            for text, result in results.items()
            if result.scores
        )
        self.leaderboard_ = leaderboard(rows, weights)
        return pipeline

    def _setup(self, problem: Problem, matrix: Matrix, given: list[Steps]) -> TPOTSetup:
        size, data, constrained = self.population_size, problem.data, self.mode == "constrain"
        selections, ours, portfolio, votes = [], [], [], ["lightgbm+linear"]
        self.recommendation_ = None
        if self.mode != "cold":
            import_lightgbm()
            model = resolve_model(self.model, self._task)
            self.recommendation_ = advice = shortlist_for(
                data,
                metric=problem.scorer.metric,
                model=model,
                without=["missing"],
                seed=problem.seed,
            )
            learners = default_learners(data.shape, data.target)
            portfolio = portfolio_genes(data, model, advice, learners, problem.affordable)
            votes = portfolio_votes(portfolio, self._task)
            selections = [spec.to_selector() for spec in advice.pipelines]
            if constrained:
                given = [s if starts_with_selection(s) else [selections[0], *s] for s in given]
            selections += [steps[0] for steps in given if starts_with_selection(steps)]
            ours = recommended_seeds(advice.pipelines, votes)

        # Our seeds are a minority. Unless the search is constrained, one is the portfolio's.
        room = (
            0
            if self._has_own_limits
            else min(max((size - 1) // 2 - len(given), 2 - constrained), size - len(given))
        )
        portfolio = portfolio[: size // 2 + 1] if room and not constrained else []
        firsts = [[vote_of([gene], self._task)] for gene in portfolio[:1]]
        operators = working_operators(matrix, data.target, votes)
        config = "TPOT light" if self.search_space == "linear-light" else self.config_dict
        return TPOTSetup(
            size,
            self.generations,
            problem.seed,
            operators if config is None else resolve_config(config, operators, data.target),
            cold=self.mode == "cold",
            seeds=distinct(given + ours[: room - bool(portfolio)]),
            n_given=len(given),
            portfolio=portfolio,
            fallback=[*given, *firsts, *ours][:1],
            selections=[step for [step] in distinct([step] for step in selections)],
            constrained=constrained,
            has_own_operators=config is not None,
            template=self.template,
            space=None if isinstance(self.search_space, str) else self.search_space,
            offspring_size=self.offspring_size,
            rates=variation_rates(self),
        )

    def _evolve(self, setup: TPOTSetup, matrix: Matrix, problem: Problem, sort: bool) -> Trials:
        generation = import_module(f"fspl_tpot.tpot_plugin.tpot{installed_generation()}")
        checkpoint = None
        if folder := self.periodic_checkpoint_folder:  # Runs on other rows may share the folder.
            Path(folder).mkdir(parents=True, exist_ok=True)
            checkpoint = Path(
                folder, f"scores-{fingerprint(problem.data, problem.folds, problem.seed)[:12]}.json"
            )
        evaluator = problem.evaluator(self.n_jobs, checkpoint)
        generations = math.inf if setup.generations is None else setup.generations
        planned = setup.population_size + generations * (
            setup.offspring_size or setup.population_size
        )
        verbose = self.verbosity if self.verbose is None else self.verbose
        with progress_bar("TPOT", verbose) as report, evaluator.opened():
            trials = Trials(
                problem,
                evaluator,
                planned,
                report,
                "numbers" if sort else "unsorted",
                self.early_stop,
                self.ensemble,
            )
            with (
                global_generators_restored(),
                trials.deadline.until_interrupted(),
                suppress(OutOfTime),
            ):
                given, ours = setup.seeds[: setup.n_given], setup.seeds[setup.n_given :]
                trials.score(given, "seed")
                voted = trials.score_portfolio(setup.portfolio)
                trials.is_cautious = bool(voted)
                trials.score(ours, "seed")
                trials.is_cautious = not setup.cold
                seeds = distinct([*given, *voted, *ours])
                generation.evolve(replace(setup, seeds=seeds), matrix, problem.data.target, trials)
        return trials

    def _as_code(self) -> Any:
        return self._pipeline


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
    fitted_pipeline_ : Pipeline
        The best pipeline, refitted on all rows. It takes the raw table. Unless the search is cold,
        a later pipeline counts as better only by more than two standard errors.
    best_pipeline_ : str
        The same in one line.
    best_score_ : float
        Its score on the folds that chose it, and so an overestimate.
    ensemble_ : EnsembleClassifier or None
        With ``ensemble=True``, what ``predict`` applies to the encoded table.
        ``ensemble_.to_frame()`` lists its members and weights.
    selected_columns_ : list of str
        The features that ``predict`` reads; ``support_`` is their mask.
    leaderboard_ : DataFrame
        One row per pipeline, best first: its ``score``, ``standard_error``, number of ``features``
        and ``seconds``, and its ``weight`` in the model that predicts.
    feature_importances_ : ndarray
        What a refitted copy of the model loses on other rows when each feature is shuffled. Only
        the 50 most promising features are measured, and the others get zero.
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
    fitted_pipeline_ : Pipeline
        The best pipeline, refitted on all rows. It takes the raw table. Unless the search is cold,
        a later pipeline counts as better only by more than two standard errors.
    best_pipeline_ : str
        The same in one line.
    best_score_ : float
        Its score on the folds that chose it, and so an overestimate.
    ensemble_ : EnsembleRegressor or None
        With ``ensemble=True``, what ``predict`` applies to the encoded table.
        ``ensemble_.to_frame()`` lists its members and weights.
    selected_columns_ : list of str
        The features that ``predict`` reads; ``support_`` is their mask.
    leaderboard_ : DataFrame
        One row per pipeline, best first: its ``score``, ``standard_error``, number of ``features``
        and ``seconds``, and its ``weight`` in the model that predicts.
    feature_importances_ : ndarray
        What a refitted copy of the model loses on other rows when each feature is shuffled. Only
        the 50 most promising features are measured, and the others get zero.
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


def _survivors(trials: Trials, task: str, count: int) -> list[Steps]:
    """The best pipelines, as far as they can be seeds."""
    found: list[Steps] = []
    for text in [*dict.fromkeys(trials.leaders[-1:] + trials.ranked())][:count]:
        with suppress(ValueError):
            found.append(expressible(trials.asked[text], task))
    return found


def _winner(setup: TPOTSetup, trials: Trials) -> Steps:
    failed = [one for one in trials.done.values() if one.error and not is_timeout(one.error)]
    for trial in failed:
        if trial.origin == "seed":
            warnings.warn(f"The seed {trial.pipeline} failed; {trial.error}", stacklevel=5)
    if trials.leaders:
        return trials.asked[trials.leaders[-1]]
    if trials.deadline.interrupted:
        raise KeyboardInterrupt
    if setup.fallback and not failed:
        message = "No pipeline was scored in the time; using the first seed. Raise max_time_mins."
        warnings.warn(message, stacklevel=5)
        return setup.fallback[0]
    cause = f"The first failed with {failed[0].error}" if failed else "Allow more time."
    raise RuntimeError(f"None of {len(trials.done)} pipelines could be scored. {cause}")
