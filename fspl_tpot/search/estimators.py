"""The genetic algorithm on a user's table, as a scikit-learn classifier or regressor."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy.stats import rankdata
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from fspl_tpot.data.target import REGRESSION
from fspl_tpot.display import plots
from fspl_tpot.export.source import Code, Source, describe, gene_source
from fspl_tpot.learners.catalogue import LEARNERS, Learner, default_learners
from fspl_tpot.learners.ensemble_selection import MAX_MEMBERS
from fspl_tpot.learners.gene import Gene
from fspl_tpot.learners.hyperparameters import Range
from fspl_tpot.meta.model import resolve_model
from fspl_tpot.meta.recommendation import shortlist_for
from fspl_tpot.runtime import parameters as rules
from fspl_tpot.runtime.errors import import_lightgbm
from fspl_tpot.runtime.inner_fits import inner_fits
from fspl_tpot.runtime.progress import progress_bar
from fspl_tpot.runtime.storage import PathLike
from fspl_tpot.search.base import Problem, Search, SearchClassifier, SearchRegressor, leaderboard
from fspl_tpot.search.evaluator import Trial
from fspl_tpot.search.first_population import FRONTIER_SIZES, portfolio_genes, starting_genes
from fspl_tpot.search.frontier import FrontierModel, Refitter, fit_frontier
from fspl_tpot.search.gene_space import GeneSpace
from fspl_tpot.search.genetic_algorithm import GeneticAlgorithm, Record, Settings
from fspl_tpot.selection.stepwise import SELECTORS_ORDER
from fspl_tpot.selection.used_features import used_features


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
        if not (count := int((self.frontier_["size"] <= max_features).sum())):
            raise ValueError(
                f"The smallest model that this search found reads {self.frontier_['size'].min()} "
                "features. For fewer, search again with max_features."
            )
        smaller: Any = object.__new__(type(self))
        vars(smaller).update(vars(self), max_features=max_features)
        if count < len(self.frontier_):
            smaller.frontier_, smaller._frontier = (
                self.frontier_[:count],
                self._frontier[: count - 1],
            )
            smaller._use(smaller._adopt(self._frontier[count - 1]))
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
    def _checkpoint(self) -> PathLike | None:
        return self.checkpoint

    @property
    def _best_text(self) -> str:
        return str(self.best_gene_)

    def _search(self, problem: Problem) -> Pipeline:
        data, n_features = problem.data, problem.data.shape[1]
        most = min(self.max_features or n_features, n_features)
        if (n_required := len(data.required)) > most:
            raise ValueError(
                f"always_keep names {n_required} columns, and max_features allows {most}."
            )
        sizes = [*(size for size in FRONTIER_SIZES if n_required <= size < 0.8 * most), most]
        learners = (
            default_learners(data.shape, data.target) if self.learners is None else self.learners
        )
        if "lightgbm" in learners:
            import_lightgbm()  # Before the workers are forked, and so that its absence is an error.
        share = round(most / n_features, 12)
        space = GeneSpace(
            learners, Range(min(1 / n_features, share / 2), share, default=share, scale="log")
        )
        self.recommendation_, seeds = None, []
        if self.use_recommendation:
            model = resolve_model(self.model, self._task)
            self.recommendation_ = advice = shortlist_for(
                data, metric=problem.scorer.metric, model=model, seed=problem.seed
            )
            portfolio = portfolio_genes(data, model, advice, learners, problem.affordable)
            seeds = starting_genes(advice.pipelines, portfolio, learners, sizes, n_features)

        evaluator = problem.evaluator(self.n_jobs, self.checkpoint)
        with progress_bar("Searching", self.verbose) as report:
            # A scoring function's idea of good may not be the loss's.
            options = {"drops": not callable(self.scoring), "ensembles": self.ensemble}
            run = GeneticAlgorithm(evaluator, space, self, report, sizes=sizes, **options).run(
                seeds
            )
            if run.best is None:
                message = "No gene was scored in the time; using the first. Raise max_time_mins."
                warnings.warn(message, stacklevel=4)
            name = next(iter(learners))
            first = [
                *seeds,
                Gene.simple(SELECTORS_ORDER, share, name, **space.default_learner(name).values),
            ][0]
            self._describe(run, run.best.gene if run.best else first, seeds)
            with inner_fits():
                return self._refit(problem, run, sizes)

    def _refit(self, problem: Problem, run: GeneticAlgorithm, sizes: list[int]) -> Pipeline:
        """Fit the best gene and the frontier, and return the model for the last of the sizes."""
        refitter = Refitter(run.evaluator.whole, self._build)
        self.best_estimator_ = pipeline = refitter.pipeline(self.best_gene_)
        most = MAX_MEMBERS if self.ensemble else 1
        models = fit_frontier(problem, run.evaluator, refitter, sizes, most) if run.best else []
        scored = [(str(r.gene), r.result, r.size) for r in run.records.values()]
        for gene in dict.fromkeys(gene for model in models for gene in model.genes):
            scored.append((str(gene), run.evaluator.result(run.vote(gene)), run.size(gene)))
        self.leaderboard_ = leaderboard(scored, {str(self.best_gene_): 1.0})
        self.ensemble_ = None
        self._member_genes: list[Gene] = []
        self._cv_score = np.nan, np.nan
        if self.ensemble and models:
            pipeline = self._adopt(models[-1])
        elif run.best:
            self._cv_score = problem.estimate(run.evaluator.outputs(run.vote(self.best_gene_)))

        # A row has more features than the one before it, and a higher score.
        names, self._frontier = np.array(problem.data.names, dtype=object), []
        rows: list[tuple[Any, ...]] = []
        n_read = (support := used_features(pipeline)).sum()
        for model in models[:-1]:
            size = (mask := model.ensemble.get_support()).sum()
            if size < n_read and (
                not rows or (size > rows[-1][0] and model.score[0] > rows[-1][1])
            ):
                rows.append((size, *model.score, names[mask].tolist()))
                self._frontier.append(model)
        rows.append((n_read, *self._cv_score, names[support].tolist()))
        self.frontier_ = pd.DataFrame(rows, columns=["size", "score", "standard_error", "features"])
        return pipeline

    def _adopt(self, model: FrontierModel) -> Pipeline:
        self.ensemble_, self._member_genes, self._cv_score = model
        weights = dict(zip(map(str, model.genes), model.ensemble.weights, strict=True))
        self.leaderboard_ = self.leaderboard_.assign(
            weight=[weights.get(text, 0.0) for text in self.leaderboard_["pipeline"]]
        )
        return Pipeline([("ensemble", model.ensemble)])

    def _describe(self, run: GeneticAlgorithm, best: Gene, seeds: list[Gene]) -> None:
        records, seeded = list(run.records.values()), set(map(str, seeds))
        self.best_gene_, self.best_score_ = best, run.best.result.mean if run.best else np.nan
        self.best_index_ = records.index(run.best) if run.best else None
        self.cv_results_ = _cv_results(records)
        self.hall_of_fame_ = [best, *(one.gene for one in run.hall_of_fame if one.gene != best)]
        self.logbook_, self.stop_reason_ = run.logbook, run.stop_reason
        self.n_failed_ = sum(record.result.has_failed for record in records)
        origins = (
            "seed" if str(r.gene) in seeded else "offspring" if r.generation else "random"
            for r in records
        )
        trials = [
            Trial.of(str(r.gene), r.result, origin, r.seconds)
            for r, origin in zip(records, origins, strict=True)
        ]
        self.history_ = pd.DataFrame(trials, columns=Trial._fields)

    @property
    def _given_options(self) -> dict[str, Any]:
        return {name: value for name, value in self._table_options.items() if value is not None}

    def _build(self, gene: Gene) -> Pipeline:
        learners = LEARNERS if self.learners is None else self.learners
        outputs = int(self._task == REGRESSION)
        return gene.to_pipeline(
            outputs=outputs, learners=learners, random_state=self._seed, **self._given_options
        )

    def _as_code(self) -> Any:
        genes = self._member_genes or [self.best_gene_]
        if own := self._own_learners() & {part.name for gene in genes for part in gene.members}:
            raise ValueError(f"The learners {sorted(own)} are your own. Use standalone=True.")
        options = "outputs=1, " * (self._task == REGRESSION) + f"random_state={self._seed}"
        options += "".join(
            f", {n}={Source().write(list(v) if isinstance(v, pd.Index) else v)}"
            for n, v in self._given_options.items()
        )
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
        Stop when the mean fitness has not improved for this many generations.
    max_time_mins : float, optional
        Covers all of ``fit``, the last refit included.
    max_eval_time_mins : float or None, default=5
        The limit for one learner on all folds. A gene with a slower one scores worst.
    scoring : str or callable, optional
        By default, accuracy. A callable gets a stand-in that holds the gene's predictions.
    cv : "auto", int, splitter or list of folds, default="auto"
        The folds on which every gene is scored. "auto" is five. On a table that is large for
        ``max_time_mins``, it is as few as two, on a sample of the rows if need be.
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
        What a refitted copy of the model loses on other rows when each feature is shuffled. Only
        the 50 most promising features are measured, and the others get zero.
    frontier_ : DataFrame
        One row per number of features: its ``size``, ``score``, ``standard_error`` and
        ``features``. ``with_max_features`` gives a row's model.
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
    stop_reason_ : {"generations", "patience", "time", "interrupted"}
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
        Stop when the mean fitness has not improved for this many generations.
    max_time_mins : float, optional
        Covers all of ``fit``, the last refit included.
    max_eval_time_mins : float or None, default=5
        The limit for one learner on all folds. A gene with a slower one scores worst.
    scoring : str or callable, optional
        By default, R². A callable gets a stand-in that holds the gene's predictions.
    cv : "auto", int, splitter or list of folds, default="auto"
        The folds on which every gene is scored. "auto" is five. On a table that is large for
        ``max_time_mins``, it is as few as two, on a sample of the rows if need be.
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
        What a refitted copy of the model loses on other rows when each feature is shuffled. Only
        the 50 most promising features are measured, and the others get zero.
    frontier_ : DataFrame
        One row per number of features: its ``size``, ``score``, ``standard_error`` and
        ``features``. ``with_max_features`` gives a row's model.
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
    stop_reason_ : {"generations", "patience", "time", "interrupted"}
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


def _cv_results(records: list[Record]) -> dict[str, Any]:
    n_folds = max((len(record.result.scores) for record in records), default=0) or 1
    scores = np.array([r.result.scores or [np.nan] * n_folds for r in records]).reshape(-1, n_folds)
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
