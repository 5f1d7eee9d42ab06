"""The genetic algorithm on a user's table, as a scikit-learn classifier or regressor."""

import warnings
from collections.abc import Mapping
from dataclasses import fields
from itertools import chain
from random import Random
from typing import Any, ClassVar

import numpy as np
from scipy.stats import rankdata
from sklearn.pipeline import Pipeline

from fspl_tpot.data.target import REGRESSION
from fspl_tpot.data.weights import fit_weighted
from fspl_tpot.export.source import Code, describe, gene_source
from fspl_tpot.learners.adapters import AdaptedClassifier
from fspl_tpot.learners.catalogue import LEARNERS, Learner, suitable_learners
from fspl_tpot.learners.ensemble_selection import CandidatePool
from fspl_tpot.learners.gene import Gene
from fspl_tpot.meta.model import MetaModel, resolve_model
from fspl_tpot.meta.recommendation import portfolio_for, shortlist_for
from fspl_tpot.runtime import parameters as rules
from fspl_tpot.runtime.inner_fits import inner_fits
from fspl_tpot.runtime.progress import progress_bar
from fspl_tpot.runtime.storage import PathLike
from fspl_tpot.search.base import Problem, Search, SearchClassifier, SearchRegressor
from fspl_tpot.search.evaluator import Evaluator
from fspl_tpot.search.feature_limit import FeatureLimit
from fspl_tpot.search.first_population import starting_genes
from fspl_tpot.search.gene_space import GeneSpace
from fspl_tpot.search.genetic_algorithm import GeneticAlgorithm, Record, Settings
from fspl_tpot.selection.filters import FILTERS
from fspl_tpot.selection.merged_selector import MAX_SLOW_VOTER_CELLS, SLOW_VOTERS

_MAX_DRAWS = 100
#: The slow voters run in the calling process, where no time limit can stop them.
_SLOW_VOTER_CELLS_A_SECOND = 75_000


class GeneSearch(Search):
    """The genetic algorithm for either task."""

    _parameter_rules: ClassVar = (
        Search._parameter_rules
        | Settings._parameter_rules
        | {
            "max_features": rules.integer(1) | rules.NONE,
            "use_recommendation": rules.FLAG,
            "learners": rules.instance(Mapping, "a dict of names and Learner objects") | rules.NONE,
            "checkpoint": rules.PATH | rules.NONE,
        }
    )

    def __init__(
        self,
        *,
        ensemble: bool = True,
        max_features: int | None = None,
        population_size: int = 50,
        generations: int = 20,
        patience: int | None = 5,
        max_time_mins: float | None = None,
        max_eval_time_mins: float | None = 5,
        scoring: Any = None,
        cv: Any = 5,
        use_recommendation: bool = True,
        selection: str = "tournament",
        elite_share: float = 0.1,
        crossover_rate: float = 0.5,
        mutation_rate: float = 0.5,
        learners: Mapping[str, Learner] | None = None,
        checkpoint: PathLike | None = None,
        model: MetaModel | PathLike | None = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
        verbose: int = 0,
    ):
        self.ensemble = ensemble
        self.max_features = max_features
        self.population_size = population_size
        self.generations = generations
        self.patience = patience
        self.max_time_mins = max_time_mins
        self.max_eval_time_mins = max_eval_time_mins
        self.scoring = scoring
        self.cv = cv
        self.use_recommendation = use_recommendation
        self.selection = selection
        self.elite_share = elite_share
        self.crossover_rate = crossover_rate
        self.mutation_rate = mutation_rate
        self.learners = learners
        self.checkpoint = checkpoint
        self.model = model
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    @property
    def interrupted_(self) -> bool:
        """Whether Ctrl-C ended the search."""
        return self.stop_reason_ == "interrupted"

    def _search(self, problem: Problem) -> Pipeline:
        data, self._seed = problem.data, problem.seed
        limit = FeatureLimit(data, self.max_features)
        affordable = _SLOW_VOTER_CELLS_A_SECOND * problem.deadline.seconds / len(problem.folds)
        is_small = np.prod(data.shape) <= min(affordable, MAX_SLOW_VOTER_CELLS)
        slow = SLOW_VOTERS if is_small else ()
        learners = LEARNERS if self.learners is None else self.learners
        learners = suitable_learners(learners, data.shape, self._task)
        space = GeneSpace(learners, limit.share, (*FILTERS, *slow))
        pool = CandidatePool(data, problem.folds, problem.seed)
        self.recommendation_, seeds = None, []
        if self.use_recommendation:
            model = resolve_model(self.model, self._task)
            self.recommendation_ = shortlist_for(
                data, metric=problem.scorer.metric, model=model, seed=problem.seed
            )
            portfolio = portfolio_for(data, model, problem.seed)
            seeds = starting_genes(self.recommendation_.pipelines, portfolio, space, data.shape)
        run = self._evolve(problem, space, pool, limit, seeds[: self.population_size // 2])
        if run.best is None:
            warnings.warn("No gene was scored in the time allowed; using the first.", stacklevel=3)
        self.best_gene_ = run.best.gene if run.best else _first_gene(seeds, space, limit, run.rng)
        self._describe(run, len(problem.folds))

        X, target, best = data.raw, data.target, self._build(self.best_gene_)
        if target.classes.dtype == object and not isinstance(target.classes[0], str):
            best.set_params(model=AdaptedClassifier(best["model"]))  # Labels such as intervals.
        self.ensemble_ = None
        self._member_genes: list[Gene] = []
        with inner_fits():
            self.best_estimator_ = fit_weighted(best, X, target.labels, target)
            if not (self.ensemble and pool):
                return self.best_estimator_
            self._member_genes, ensemble = pool.select(
                lambda gene: (str(gene), self._build(gene)),
                problem.scorer,
                problem.deadline.refittable(),
                limit.allows,
            )
            self.ensemble_ = ensemble.fit(X, target.labels, target.weights)
        return Pipeline([("ensemble", self.ensemble_)])

    def _evolve(
        self,
        problem: Problem,
        space: GeneSpace,
        pool: CandidatePool,
        limit: FeatureLimit,
        seeds: list[Gene],
    ) -> GeneticAlgorithm:
        evaluator = Evaluator(
            problem.data,
            problem.folds,
            problem.score,
            learners=space.learners,
            seed=problem.seed,
            deadline=problem.deadline,
            n_jobs=self.n_jobs,
            checkpoint=self.checkpoint,
            pool=pool,
            allows=limit.allows,
            drops_poor=not callable(self.scoring),  # Its idea of good may not be the loss's.
        )
        settings = Settings(**{f.name: getattr(self, f.name) for f in fields(Settings)})
        with progress_bar("Searching", show=self.verbose > 0) as report:
            evolution = GeneticAlgorithm(
                evaluator, space, settings, report, reserves_ensemble=self.ensemble
            )
            return evolution.run(seeds)

    def _build(self, gene: Gene) -> Pipeline:
        learners = LEARNERS if self.learners is None else self.learners
        outputs = int(self._task == REGRESSION)
        return gene.to_pipeline(outputs=outputs, learners=learners, random_state=self._seed)

    def _as_code(self) -> Any:
        genes = self._member_genes or [self.best_gene_]
        if own := self._own_learners() & {part.name for gene in genes for part in gene.members}:
            raise ValueError(f"The learners {sorted(own)} are your own. Use standalone=True.")
        options = "outputs=1, " * (self._task == REGRESSION) + f"random_state={self._seed}"
        codes = [
            Code(f"{gene_source(gene)}.to_pipeline({options})", {"Gene": Gene}) for gene in genes
        ]
        if not self._member_genes:
            return codes[0]
        members = [(f"member{i + 1}", code) for i, code in enumerate(codes)]
        return type(ensemble := self._pipeline[-1])(**ensemble.get_params() | {"members": members})

    def _own_learners(self) -> set[str]:
        """It goes by their source, because clone and pickle copy the built-in learners too."""

        def source(learner: Learner) -> str:
            usual = {name: kind.default for name, kind in learner.parameters.items()}
            return describe([learner.build(usual, outputs=int(self._task == REGRESSION), seed=0)])

        given = (self.learners or {}).items()
        return {n for n, one in given if n not in LEARNERS or source(one) != source(LEARNERS[n])}

    def _describe(self, run: GeneticAlgorithm, n_folds: int) -> None:
        records = list(run.records.values())
        self.best_score_ = run.best.outcome.mean if run.best else np.nan
        self.best_index_ = records.index(run.best) if run.best else None
        self.cv_results_ = _cv_results(records, n_folds)
        self.hall_of_fame_ = [self.best_gene_]
        self.hall_of_fame_ += [one.gene for one in run.hall_of_fame if one.gene != self.best_gene_]
        self.logbook_ = run.logbook
        self.n_failed_ = sum(record.outcome.has_failed for record in records)
        self.stop_reason_ = run.stop_reason


class FSPLSearch(SearchClassifier, GeneSearch):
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
        Stop when the mean fitness has not improved for this many generations.
    max_time_mins : float, optional
        Covers all of ``fit``, the last refit included.
    max_eval_time_mins : float or None, default=5
        The limit for one learner on all folds. A gene with a slower one scores worst.
    scoring : str or callable, optional
        By default, accuracy. A callable gets a stand-in that holds the gene's predictions.
    cv : int, splitter or list of folds, default=5
        The folds on which every gene is scored.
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
        Replaces ``LEARNERS``. To add one: ``{**LEARNERS, "name": Learner(...)}``.
    checkpoint : path, optional
        Scores are saved here as they come. A later ``fit`` with the same data, ``cv``,
        ``scoring`` and integer ``random_state`` resumes from them, to the same result.
    model : MetaModel or path, optional
        Your own, instead of the shipped one.
    n_jobs : int, optional
        The number of processes. It does not change the result, unless a time limit fires.
    random_state : int, RandomState or None, default=0
        Seeds the folds, the evolution and the learners.
    verbose : int, default=0
        Above zero, show progress on standard error.

    Attributes
    ----------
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
    stop_reason_ : {"generations", "patience", "time", "interrupted"}
        Why the search ended.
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


class FSPLSearchRegressor(SearchRegressor, GeneSearch):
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
        Stop when the mean fitness has not improved for this many generations.
    max_time_mins : float, optional
        Covers all of ``fit``, the last refit included.
    max_eval_time_mins : float or None, default=5
        The limit for one learner on all folds. A gene with a slower one scores worst.
    scoring : str or callable, optional
        By default, R². A callable gets a stand-in that holds the gene's predictions.
    cv : int, splitter or list of folds, default=5
        The folds on which every gene is scored.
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
        Replaces ``LEARNERS``. To add one: ``{**LEARNERS, "name": Learner(...)}``.
    checkpoint : path, optional
        Scores are saved here as they come. A later ``fit`` with the same data, ``cv``,
        ``scoring`` and integer ``random_state`` resumes from them, to the same result.
    model : MetaModel or path, optional
        Your own, instead of the shipped one.
    n_jobs : int, optional
        The number of processes. It does not change the result, unless a time limit fires.
    random_state : int, RandomState or None, default=0
        Seeds the folds, the evolution and the learners.
    verbose : int, default=0
        Above zero, show progress on standard error.

    Attributes
    ----------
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
    stop_reason_ : {"generations", "patience", "time", "interrupted"}
        Why the search ended.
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


def _first_gene(seeds: list[Gene], space: GeneSpace, limit: FeatureLimit, rng: Random) -> Gene:
    drawn = (space.draw(rng) for _ in range(_MAX_DRAWS))
    if gene := next(filter(limit.allows, chain(seeds, drawn)), None):
        return gene
    raise ValueError("No filter can tell the features apart, so max_features cannot be met.")


def _cv_results(records: list[Record], n_folds: int) -> dict[str, Any]:
    scores = np.array([r.outcome.scores or [np.nan] * n_folds for r in records]).reshape(
        -1, n_folds
    )
    means = np.array([record.outcome.mean for record in records])
    return {
        "gene": [record.gene for record in records],
        "params": [record.gene.to_dict() for record in records],
        "generation": np.array([record.generation for record in records]),
        **{f"split{i}_test_score": scores[:, i] for i in range(n_folds)},
        "mean_test_score": np.where(np.isfinite(means), means, np.nan),
        "std_test_score": scores.std(axis=1),
        "rank_test_score": rankdata(-means, method="min").astype(int),
        "mean_fit_time": np.array([record.outcome.seconds / n_folds for record in records]),
        "error": [record.outcome.error for record in records],
    }
