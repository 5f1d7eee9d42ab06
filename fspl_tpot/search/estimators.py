"""The genetic algorithm on a user's table, as a scikit-learn classifier or regressor."""

import warnings
from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy.stats import rankdata
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.feature_names import input_names
from fspl_tpot.display import plots
from fspl_tpot.learners.catalogue import LEARNERS, Learner, default_learners, on_sample
from fspl_tpot.learners.ensemble_selection import Candidate
from fspl_tpot.learners.gene import Gene
from fspl_tpot.learners.hyperparameters import Range
from fspl_tpot.runtime import parameters as rules
from fspl_tpot.runtime.errors import import_lightgbm
from fspl_tpot.runtime.progress import progress_bar
from fspl_tpot.runtime.storage import PathLike
from fspl_tpot.search.base import Search, SearchClassifier, SearchRegressor
from fspl_tpot.search.budget import WorkLimits, limit_work, limit_work_in_steps
from fspl_tpot.search.evaluator import Evaluator
from fspl_tpot.search.finish import FinalModel, Finisher, Outcome
from fspl_tpot.search.first_population import (
    starting_genes,
    warm_start,
    with_quick_gene_first,
    with_rows_for_boosting,
)
from fspl_tpot.search.gene_space import GeneSpace, checked_learners
from fspl_tpot.search.genetic_algorithm import GeneticAlgorithm, Record, Settings
from fspl_tpot.search.problem import Problem
from fspl_tpot.search.pruning import best_on_its_features, of_size, on_same_features
from fspl_tpot.search.recipes import gene_recipe
from fspl_tpot.search.results import CVResult, Trial
from fspl_tpot.search.small_models import (
    FRONTIER_SIZES,
    MAX_MEMBERS_OF_ROW,
    Frontier,
    frontier_table,
)
from fspl_tpot.search.table_evolution import TableEvolution
from fspl_tpot.selection.stepwise import SELECTORS_ORDER


@dataclass(kw_only=True, eq=False, repr=False)
class GeneSearch(Settings, Search):
    """The genetic algorithm for either task."""

    max_features: int | None = None
    use_recommendation: bool = True
    learners: Mapping[str, Learner] | None = None
    checkpoint: PathLike | None = None

    _parameter_rules: ClassVar = {
        "max_features": rules.integer(1) | rules.NONE,
        "use_recommendation": rules.FLAG,
        "learners": rules.instance(Mapping, "a dict of names and Learner objects") | rules.NONE,
        "checkpoint": rules.PATH | rules.NONE,
    }

    def with_max_features(self, max_features: int) -> Any:
        """Give the model of the last row of ``frontier_`` that reads no more features.

        Parameters
        ----------
        max_features : int
            The most features that it may read.

        Returns
        -------
        FSPLSearch or FSPLSearchRegressor
            A fitted copy of this search that predicts by that model, and explains and exports it.
            Its attributes that start with ``best_`` still describe the whole search.
        """
        check_is_fitted(self)
        rules.check("max_features", max_features, rules.integer(1))
        n_rows = int((self.frontier_["size"] <= max_features).sum())
        if n_rows == 0:
            raise ValueError(
                f"The smallest model that this search found reads {self.frontier_['size'].min()} "
                "features. For fewer, search again with max_features."
            )
        smaller = copy(self).set_params(max_features=max_features)
        smaller._frontier = self._frontier[:n_rows]
        smaller.frontier_ = self.frontier_[:n_rows]
        model = self._frontier[n_rows - 1]
        if model is not self._final:
            smaller._use(model, model.member_weights(), is_ensemble=self.ensemble_ is not None)
        return smaller

    def plot_frontier(self, ax: Any = None) -> Any:
        """Plot the score of the best model for each number of features.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            Where to draw. By default, on a new figure.

        Returns
        -------
        matplotlib Axes
            What was drawn on.
        """
        check_is_fitted(self)
        return plots.plot_sizes(self.frontier_, self.support_.sum(), self._score_name, ax)

    @property
    def interrupted_(self) -> bool:
        """Whether Ctrl-C ended the search."""
        return self.stop_reason_ == "interrupted"

    @property
    def _checkpoint_path(self) -> PathLike | None:
        return self.checkpoint

    @property
    def _best_text(self) -> str:
        return str(self.best_gene_)

    def _limit_work(self, data: Dataset, seconds: float) -> WorkLimits:
        if not isinstance(self.cv, str):
            return limit_work(data, seconds)
        limits = limit_work_in_steps(data, seconds)
        if self.checkpoint:  # Its folds must not depend on how the work is limited.
            return limits._replace(row_share=1.0, test_share=1.0)
        return limits

    def _max_size(self, data: Dataset) -> int:
        """The most features that the model may read."""
        max_size = min(self.max_features or data.shape[1], data.shape[1])
        n_required = len(data.required)
        if n_required > max_size:
            raise ValueError(
                f"always_keep names {n_required} columns, and max_features allows {max_size}."
            )
        return max_size

    def _learners(self, problem: Problem) -> Mapping[str, Learner]:
        """The learners that evolve."""
        if self.learners is not None:
            return self.learners
        n_rows, n_features = problem.data.shape
        shape = (problem.limits.first_rows or n_rows, n_features)
        return default_learners(shape, problem.data.target)

    def _plan_frontier(self, problem: Problem) -> Frontier:
        data = problem.data
        can_be_read = data.features.usable.copy()
        can_be_read[list(data.required)] = True
        largest = min(self._max_size(data), can_be_read.sum())
        sizes = [size for size in FRONTIER_SIZES if len(data.required) <= size <= largest]
        return Frontier(problem, sizes, self.learners or LEARNERS)

    def _search(self, problem: Problem) -> Outcome:
        max_size = self._max_size(problem.data)
        space = self._gene_space(problem, max_size)
        seeds = self._seeds(problem, space, max_size)
        evaluator = problem.make_evaluator(self.n_jobs, self.checkpoint)
        with progress_bar("Searching", self.verbose) as report:
            run = TableEvolution(
                evaluator,
                space,
                settings=self,
                report=report,
                max_features=max_size,
                with_ensemble=self.ensemble,
                frontier=self._plan_frontier(problem),
            )
            run.run(seeds)
        best = run.best or _unscored_record(seeds, space)
        self._store_run(run, best)
        return Outcome(evaluator, [record.trial for record in run.records.values()], best.trial)

    def _gene_space(self, problem: Problem, max_size: int) -> GeneSpace:
        n_features = problem.data.shape[1]
        learners = checked_learners(self._learners(problem))
        if "lightgbm" in learners:
            import_lightgbm()  # Before the workers are forked, and so that its absence is an error.
        max_share = round(max_size / n_features, 12)
        min_share = min(1 / n_features, max_share / 2)
        keep = Range(min_share, max_share, default=max_share, scale="log")
        return GeneSpace(on_sample(learners, problem.limits.first_rows), keep)

    def _seeds(self, problem: Problem, space: GeneSpace, max_size: int) -> list[Gene]:
        self.recommendation_ = None
        if not self.use_recommendation:
            return []
        start = warm_start(
            problem.data,
            self.model,
            metric=problem.scorer.metric,
            learners=space.learners,
            feature_share=problem.limits.feature_share,
            seed=problem.seed,
        )
        self.recommendation_ = start.recommendation
        n_features = problem.data.shape[1]
        genes = starting_genes(start, space.learners, max_size, n_features)
        genes = with_rows_for_boosting(genes, problem.limits.boosting_rows)
        if problem.needs_quick_model:
            return with_quick_gene_first(genes, space.learners, max_size, n_features)
        return genes

    def _store_run(self, run: GeneticAlgorithm, best: Record) -> None:
        """Set the fitted attributes that tell how the evolution went."""
        records = list(run.records.values())
        others = [one.gene for one in run.hall_of_fame if one.gene != best.gene]
        self.best_gene_ = best.gene
        self.best_index_ = None if run.best is None else records.index(best)
        self.hall_of_fame_ = [best.gene, *others]
        self.cv_results_ = _cv_results(records)
        self.logbook_ = run.logbook
        self.stop_reason_ = run.stop_reason
        self.n_failed_ = len([record for record in records if record.result.error])

    def _ensemble_candidates(self, problem: Problem, evaluator: Evaluator) -> list[Candidate]:
        max_size = self._max_size(problem.data)
        if max_size == problem.data.shape[1]:
            return super()._ensemble_candidates(problem, evaluator)
        # Different selections would add up to more features, so all members share one.
        anchor = best_on_its_features(of_size(evaluator, 1, max_size), evaluator)
        return on_same_features(anchor, evaluator)

    def _fit_frontier(self, finisher: Finisher, final: FinalModel) -> list[FinalModel]:
        max_members = MAX_MEMBERS_OF_ROW if self.ensemble else 1
        #: The model of each row of ``frontier_``.
        self._frontier = self._plan_frontier(finisher.problem).fit(finisher, final, max_members)
        self.frontier_ = frontier_table(self._frontier, input_names(self))
        return self._frontier

    def _store_best(self, best: Pipeline) -> None:
        self.best_estimator_ = best


@dataclass(kw_only=True, eq=False, repr=False)
class FSPLSearch(GeneSearch, SearchClassifier):
    """Evolve pipelines of filters and classifiers, and ensemble them. It needs no TPOT.

    Parameters
    ----------
    ensemble : bool, default=True
        Predict by a weighted ensemble of the learners that were scored. With False, predict by
        the best gene alone, which is smaller and usually reads fewer features.
    max_features : int, optional
        The most features that ``predict`` may read, through all members together.
    population_size : int, default=50
        The genes in a generation.
    generations : int, default=20
        Generations after the first population.
    patience : int or None, default=5
        Stop when the mean fitness or, under a time limit, the ensemble has not improved for this
        many generations.
    max_time_mins : float, optional
        Covers all of ``fit``, the last refit included.
    max_eval_time_mins : float or None, default=5
        The limit for one learner on all folds. A gene with a slower one scores worst.
    scoring : str or callable, optional
        By default, accuracy. A callable gets a stand-in that holds the gene's predictions.
    cv : "auto", int, splitter or list of folds, default="auto"
        The folds on which every gene is scored. "auto" is five. On a table that is large for
        ``max_time_mins``, it is as few as two, on a sample of the rows if need be. On a long
        table, learners then start on a sample, and the best get more rows in steps.
    use_recommendation : bool, default=True
        Start half of the first population, at most, from the meta-model's shortlist and from a
        portfolio of complementary genes. With False every gene starts at random, as in the paper.
    selection : {"tournament", "proportional"}, default="tournament"
        How parents are drawn.
    elite_share : float, default=0.1
        The share of a generation that passes on unchanged.
    crossover_rate, mutation_rate : float, default=0.5
        A child that would repeat an earlier gene is mutated in any case, unless the rate is 0.
    learners : dict of str to Learner, optional
        By default, those of ``LEARNERS`` that suit the table and whose models hold no rows.
        All that you give are tried, so ``LEARNERS`` itself brings those that do hold rows.
    checkpoint : path, optional
        Predictions are saved here as they come. A later ``fit`` with the same data, ``cv``
        and integer ``random_state`` resumes from them; without a time limit, to the same result.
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
    n_jobs : int, optional
        The number of processes. It does not change the result, unless a time limit fires.
    random_state : int, RandomState or None, default=0
        Seeds the folds, the evolution and the learners.
    verbose : int, optional
        By default, a long fit shows progress at a terminal or in a notebook. Zero is silent, and
        more shows it always.

    Attributes
    ----------
    estimate_ : Estimate or None
        The ``score`` to expect on new rows, with a 95% interval from ``low`` to ``high``. It is
        corrected for the choice among pipelines. None if no gene was scored.
    ensemble_ : EnsembleClassifier or None
        What ``predict`` uses; ``ensemble_.to_frame()`` lists its members and weights. None with
        ``ensemble=False``, or if no gene was scored.
    best_gene_ : Gene
        The gene with the highest score.
    best_estimator_ : Pipeline
        That gene, refitted on all rows. It takes the raw table.
    best_score_ : float
        Its score on the folds that chose it, and so an overestimate.
    selected_columns_ : list of str
        The features that ``predict`` reads; ``support_`` is their mask.
    leaderboard_ : DataFrame
        One row per pipeline, best first: its ``score``, ``standard_error``, number of ``features``
        and ``seconds``, and its ``weight`` in the model that predicts.
    feature_importances_ : ndarray
        What a refitted copy of the model loses on other rows when each feature is shuffled. It is
        measured on first use, and a saved search has it only if that came before saving.
    frontier_ : DataFrame
        One row for each number of features from 1 to 10, for 20, 50 and 100, and for the model
        that predicts: its ``size``, ``score``, ``standard_error`` and ``features``.
        ``with_max_features`` gives a row's model.
    history_ : DataFrame
        One row per gene, with its ``score``, its ``origin`` and the ``seconds`` since the start.
    cv_results_ : dict of arrays
        An entry for each gene that did something new, ready for ``DataFrame``.
    best_index_ : int
        The best gene's position in ``cv_results_``.
    hall_of_fame_ : list of Gene
        The ten best, best first.
    logbook_ : deap.tools.Logbook
        One line per generation.
    n_failed_ : int
        Genes that failed or ran too long; ``cv_results_["error"]`` says why.
    stop_reason_ : {"generations", "patience", "converged", "time", "interrupted"}
        Why the search ended.
    n_splits_ : int
        The number of folds.
    recommendation_ : Recommendation or None
        The meta-model's shortlist.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> search = FSPLSearch(population_size=4, generations=1, cv=2).fit(X[::2], y[::2])
    >>> search.score(X[1::2], y[1::2]) > 0.85
    True
    """

    _regressor = "FSPLSearchRegressor"


class FSPLSearchRegressor(GeneSearch, SearchRegressor):
    """Evolve pipelines of filters and regressors, and ensemble them. It needs no TPOT.

    Parameters
    ----------
    ensemble : bool, default=True
        Predict by a weighted ensemble of the learners that were scored. With False, predict by
        the best gene alone, which is smaller and usually reads fewer features.
    max_features : int, optional
        The most features that ``predict`` may read, through all members together.
    population_size : int, default=50
        The genes in a generation.
    generations : int, default=20
        Generations after the first population.
    patience : int or None, default=5
        Stop when the mean fitness or, under a time limit, the ensemble has not improved for this
        many generations.
    max_time_mins : float, optional
        Covers all of ``fit``, the last refit included.
    max_eval_time_mins : float or None, default=5
        The limit for one learner on all folds. A gene with a slower one scores worst.
    scoring : str or callable, optional
        By default, R². A callable gets a stand-in that holds the gene's predictions.
    cv : "auto", int, splitter or list of folds, default="auto"
        The folds on which every gene is scored. "auto" is five. On a table that is large for
        ``max_time_mins``, it is as few as two, on a sample of the rows if need be. On a long
        table, learners then start on a sample, and the best get more rows in steps.
    use_recommendation : bool, default=True
        Start half of the first population, at most, from the meta-model's shortlist and from a
        portfolio of complementary genes. With False every gene starts at random, as in the paper.
    selection : {"tournament", "proportional"}, default="tournament"
        How parents are drawn.
    elite_share : float, default=0.1
        The share of a generation that passes on unchanged.
    crossover_rate, mutation_rate : float, default=0.5
        A child that would repeat an earlier gene is mutated in any case, unless the rate is 0.
    learners : dict of str to Learner, optional
        By default, those of ``LEARNERS`` that suit the table and whose models hold no rows.
        All that you give are tried, so ``LEARNERS`` itself brings those that do hold rows.
    checkpoint : path, optional
        Predictions are saved here as they come. A later ``fit`` with the same data, ``cv``
        and integer ``random_state`` resumes from them; without a time limit, to the same result.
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
    n_jobs : int, optional
        The number of processes. It does not change the result, unless a time limit fires.
    random_state : int, RandomState or None, default=0
        Seeds the folds, the evolution and the learners.
    verbose : int, optional
        By default, a long fit shows progress at a terminal or in a notebook. Zero is silent, and
        more shows it always.

    Attributes
    ----------
    estimate_ : Estimate or None
        The ``score`` to expect on new rows, with a 95% interval from ``low`` to ``high``. It is
        corrected for the choice among pipelines. None if no gene was scored.
    ensemble_ : EnsembleRegressor or None
        What ``predict`` uses; ``ensemble_.to_frame()`` lists its members and weights. None with
        ``ensemble=False``, or if no gene was scored.
    best_gene_ : Gene
        The gene with the highest score.
    best_estimator_ : Pipeline
        That gene, refitted on all rows. It takes the raw table.
    best_score_ : float
        Its score on the folds that chose it, and so an overestimate.
    selected_columns_ : list of str
        The features that ``predict`` reads; ``support_`` is their mask.
    leaderboard_ : DataFrame
        One row per pipeline, best first: its ``score``, ``standard_error``, number of ``features``
        and ``seconds``, and its ``weight`` in the model that predicts.
    feature_importances_ : ndarray
        What a refitted copy of the model loses on other rows when each feature is shuffled. It is
        measured on first use, and a saved search has it only if that came before saving.
    frontier_ : DataFrame
        One row for each number of features from 1 to 10, for 20, 50 and 100, and for the model
        that predicts: its ``size``, ``score``, ``standard_error`` and ``features``.
        ``with_max_features`` gives a row's model.
    history_ : DataFrame
        One row per gene, with its ``score``, its ``origin`` and the ``seconds`` since the start.
    cv_results_ : dict of arrays
        An entry for each gene that did something new, ready for ``DataFrame``.
    best_index_ : int
        The best gene's position in ``cv_results_``.
    hall_of_fame_ : list of Gene
        The ten best, best first.
    logbook_ : deap.tools.Logbook
        One line per generation.
    n_failed_ : int
        Genes that failed or ran too long; ``cv_results_["error"]`` says why.
    stop_reason_ : {"generations", "patience", "converged", "time", "interrupted"}
        Why the search ended.
    n_splits_ : int
        The number of folds.
    recommendation_ : Recommendation or None
        The meta-model's shortlist.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> search = FSPLSearchRegressor(population_size=4, generations=1, cv=2).fit(X[::2], y[::2])
    >>> search.score(X[1::2], y[1::2]) > 0.3
    True
    """


def _unscored_record(seeds: list[Gene], space: GeneSpace) -> Record:
    """What is fitted if no gene was scored in time: the first seed, or else the first learner."""
    message = "No gene was scored in the time; using the first. Raise max_time_mins."
    warnings.warn(message, stacklevel=5)
    if seeds:
        gene = seeds[0]
    else:
        learner = space.default_learner(next(iter(space.learners)))
        gene = Gene.simple(SELECTORS_ORDER, space.keep.high, learner.name, **learner.values)
    model = gene_recipe(gene, space.learners)
    return Record(gene, 0, Trial(str(gene), model, CVResult((), 0.0), n_features=0))


def _cv_results(records: list[Record]) -> dict[str, Any]:
    n_folds = max([1, *(len(record.result.scores) for record in records)])
    failed = [np.nan] * n_folds
    scores = np.array([record.result.scores or failed for record in records]).reshape(-1, n_folds)
    means = np.array([record.result.mean for record in records])
    return {
        "gene": [record.gene for record in records],
        "params": [record.gene.to_dict() for record in records],
        "generation": np.array([record.generation for record in records]),
        **{f"split{i}_test_score": scores[:, i] for i in range(n_folds)},
        "mean_test_score": np.where(np.isfinite(means), means, np.nan),
        "std_test_score": scores.std(axis=1),
        "rank_test_score": rankdata(-means, method="min").astype(int),
        "mean_fit_time": np.array([record.result.seconds / n_folds for record in records]),
        "error": [record.result.error for record in records],
    }
