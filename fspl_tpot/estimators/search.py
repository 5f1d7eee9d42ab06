"""The genetic algorithm on a user's table, as a scikit-learn classifier or regressor."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

import numpy as np
from scipy.stats import rankdata

from fspl_tpot.data.containers import Table
from fspl_tpot.data.splits import warn_of_small_classes
from fspl_tpot.data.tasks import CLASSIFICATION, REGRESSION
from fspl_tpot.estimators.base_search import Classifies, Regresses, Search
from fspl_tpot.evolution.adapters import AdaptedClassifier
from fspl_tpot.evolution.fitness import Evaluator
from fspl_tpot.evolution.gene import Gene, Part
from fspl_tpot.evolution.learners import LEARNERS, MAX_KERNEL_ROWS, Learner
from fspl_tpot.evolution.loop import Evolution, Record, Settings
from fspl_tpot.evolution.space import GeneSpace
from fspl_tpot.meta.model import MetaModel
from fspl_tpot.meta.recommendation import shortlist_for
from fspl_tpot.runtime.inner_fits import inner_fits
from fspl_tpot.runtime.progress import progress_bar
from fspl_tpot.runtime.randomness import draw_seed
from fspl_tpot.runtime.storage import PathLike
from fspl_tpot.scoring.scorer import Scorer, warn_of_dominant_class
from fspl_tpot.selection.spec import PipelineSpec

#: Rows squared times columns. Past it, kernel fits would use up most of a search's time.
_MAX_KERNEL_WORK = 2e10
_ALL_ROUNDERS = {
    CLASSIFICATION: ("extra_trees", "kernel_svc", "linear"),
    REGRESSION: ("boosting", "extra_trees", "kernel_svc"),
}


class GeneSearch(Search):
    """The genetic algorithm for either task."""

    def __init__(
        self,
        *,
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

    def fit(self, X: Table, y: Any, groups: Any = None) -> Any:
        """Search, then refit the best gene. Ctrl-C ends the search and keeps the best so far.

        No group of ``groups`` is on both sides of a fold.
        """
        deadline = self._start_clock()
        settings = Settings(**{f.name: getattr(self, f.name) for f in fields(Settings)})
        data = self._validate_input(X, y, groups=groups)
        X, target, classes = data.raw, data.target, data.target.classes
        scorer, seed = Scorer(self.scoring, target), draw_seed(self.random_state)
        folds = data.split(self.cv, seed)
        warn_of_small_classes(target, self.cv)
        warn_of_dominant_class(target, self.scoring)
        space = GeneSpace(self._learners(*data.shape))

        def score(outputs: np.ndarray, rows: np.ndarray) -> float:
            test = data.take(rows).raw if callable(self.scoring) else None
            return scorer.score(outputs, target.take(rows), test)

        evaluator = Evaluator(
            data,
            folds,
            score,
            learners=space.learners,
            seed=seed,
            deadline=deadline,
            n_jobs=self.n_jobs,
            checkpoint=self.checkpoint,
        )
        self.recommendation_, seeds = None, []
        if self.use_recommendation:
            self.recommendation_ = shortlist_for(
                data, metric=scorer.metric, model=self.model, seed=seed
            )
            seeds = starting_genes(self.recommendation_.pipelines, space, X.shape[1])
        with progress_bar("Searching", show=self.verbose > 0) as report:
            run = Evolution(evaluator, space, settings, report).run(
                seeds[: settings.population_size // 2]
            )
        if run.best is None:
            warnings.warn("No gene was scored in the time allowed; using the first.", stacklevel=2)
        self.best_gene_ = run.best.gene if run.best else [*seeds, space.draw(run.rng)][0]
        pipeline = self.best_gene_.to_pipeline(
            outputs=int(self._task == REGRESSION), learners=space.learners, random_state=seed
        )
        if classes.dtype == object and not isinstance(classes[0], str):  # Such as intervals.
            pipeline.set_params(model=AdaptedClassifier(pipeline["model"]))
        with inner_fits():
            self.best_estimator_ = self._adopt(pipeline.fit(X, target.labels))
        self._describe(run, len(folds))
        return self

    @property
    def interrupted_(self) -> bool:
        """Whether Ctrl-C ended the search."""
        return self.stop_reason_ == "interrupted"

    def _learners(self, n_rows: int, n_columns: int) -> Mapping[str, Learner]:
        learners = LEARNERS if self.learners is None else self.learners
        fits_in_memory = self._task == CLASSIFICATION or n_rows <= MAX_KERNEL_ROWS
        if n_rows**2 * n_columns <= _MAX_KERNEL_WORK and fits_in_memory:
            return learners
        quick = {name: one for name, one in learners.items() if one is not LEARNERS["kernel_svc"]}
        return quick or learners

    def _describe(self, run: Evolution, n_folds: int) -> None:
        records = list(run.records.values())
        self.best_score_ = run.best.outcome.mean if run.best else np.nan
        self.best_index_ = records.index(run.best) if run.best else None
        self.cv_results_ = _cv_results(records, n_folds)
        self.hall_of_fame_ = [self.best_gene_]
        self.hall_of_fame_ += [one.gene for one in run.hall_of_fame if one.gene != self.best_gene_]
        self.logbook_ = run.logbook
        self.n_failed_ = sum(bool(record.outcome.error) for record in records)
        self.stop_reason_ = run.stop_reason


class FSPLSearch(Classifies, GeneSearch):
    """Evolve a pipeline of filters and classifiers for one table. It needs no TPOT.

    Parameters
    ----------
    population_size : int, default=50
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
    use_recommendation : bool, default=True
        Start half of the first population, at most, from the meta-model's shortlist and from a
        plain forest. With False every gene starts at random, as in the paper.
    selection : {"tournament", "proportional"}, default="tournament"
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
        It does not change the result, unless a time limit fires.
    random_state : int, RandomState or None, default=0
    verbose : int, default=0
        Above zero, show progress on standard error.

    Attributes
    ----------
    best_gene_ : Gene
    best_estimator_ : Pipeline
        That gene, refitted on all rows. It takes the raw table.
    best_score_ : float
        Its score on the folds that chose it, and so an overestimate.
    selected_columns_ : list of str
        The columns that pass its filters; ``support_`` is their mask.
    cv_results_ : dict of arrays
        An entry for each gene that did something new, ready for ``DataFrame``.
    best_index_ : int
    hall_of_fame_ : list of Gene
        The ten best, best first.
    logbook_ : deap.tools.Logbook
        A line a generation.
    n_failed_ : int
        Genes that failed or ran too long; ``cv_results_["error"]`` says why.
    stop_reason_ : {"generations", "patience", "time", "interrupted"}
    recommendation_ : Recommendation or None

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> search = FSPLSearch(population_size=4, generations=1, cv=2).fit(X[::2], y[::2])
    >>> search.score(X[1::2], y[1::2]) > 0.85
    True
    """

    _regressor = "FSPLSearchRegressor"


class FSPLSearchRegressor(Regresses, GeneSearch):
    """``FSPLSearch`` for a target of numbers, with its parameters and attributes.

    The default ``scoring`` is R², and a gene's vote is a mean.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> search = FSPLSearchRegressor(population_size=4, generations=1, cv=2).fit(X[::2], y[::2])
    >>> search.score(X[1::2], y[1::2]) > 0.3
    True
    """


def starting_genes(specs: Sequence[PipelineSpec], space: GeneSpace, n_columns: int) -> list[Gene]:
    """The shortlist as genes. A plain forest and votes of all-rounders follow its first."""

    def learner(spec: PipelineSpec, name: str) -> Part:
        usual = space.default_learner(name).values
        own = {"strength": spec.strength} if name == spec.embedded else {}
        own |= {"features": 0.3} if task == REGRESSION else {}
        declared = space.choices["learners"][name]
        return Part.of(name, **usual | {k: v for k, v in own.items() if v in declared.get(k, ())})

    def gene(spec: PipelineSpec, names: Sequence[str]) -> Gene | None:
        learners = tuple(learner(spec, name) for name in names if name in space.learners)
        share = spec.keep if isinstance(spec.keep, float) else spec.keep / n_columns
        simple = Gene.simple(
            spec.filter if spec.filter != "none" else "fisher", min(share, 1.0), ""
        )
        vote = Part.of("soft", size=len(learners))
        return replace(simple, learners=learners, vote=vote) if learners else None

    task, everything = specs[0].task, PipelineSpec("fisher", keep=1.0)
    first, *others = (gene(spec, [spec.embedded]) for spec in specs)
    genes = [
        first,
        gene(everything, ["random_forest"]),
        gene(specs[0], _ALL_ROUNDERS[task]),
        gene(everything, _ALL_ROUNDERS[task]),
        *others,
    ]
    return list(dict.fromkeys(filter(None, genes)))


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
