"""What TPOT's own classes take: a ``config_dict`` for 0.12, and a search space for TPOT 1."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.impute import SimpleImputer

from fspl_tpot.data.containers import Table, as_table, column_names
from fspl_tpot.data.dataset import validate_input
from fspl_tpot.data.scorer import Scorer, warn_of_dominant_class
from fspl_tpot.data.target import REGRESSION, Target
from fspl_tpot.learners.catalogue import default_learners
from fspl_tpot.meta.model import MetaModel
from fspl_tpot.runtime.storage import PathLike
from fspl_tpot.search.budget import limit_work
from fspl_tpot.search.estimators import GeneSearch
from fspl_tpot.search.first_population import warm_start
from fspl_tpot.selection.cache import NONE, PERMUTATION
from fspl_tpot.selection.filters import keep_count
from fspl_tpot.selection.fixed_selector import FilterEmbeddedSelector
from fspl_tpot.selection.merged_selector import MERGES, MergedFilterSelector
from fspl_tpot.selection.spec import PipelineSpec
from fspl_tpot.selection.stepwise import STEPWISE
from fspl_tpot.tpot_plugin.compat import require_generation
from fspl_tpot.tpot_plugin.grids import Config, copy_config, extend_grids, working_operators
from fspl_tpot.tpot_plugin.search_setup import distinct
from fspl_tpot.tpot_plugin.seeds import (
    FILTERS_NOT_OFFERED,
    gene_seeds,
    portfolio_votes,
    quick_votes,
)
from fspl_tpot.tpot_plugin.steps import Steps

#: TPOT's time limits are not known here, so most pipelines suit a search as short as this.
_ASSUMED_SECONDS = 7
#: The numbers of features that a stepwise method may keep in a search space.
_STEPWISE_SIZES = (4, 8, 16, 32, 64, 128, 256)
#: An error message names this many columns at most.
_MAX_NAMED_COLUMNS = 5


class _Advice(NamedTuple):
    """What is offered for one table."""

    X: Table
    target: Target
    #: The recommended selections, the best first.
    shortlist: list[PipelineSpec]
    #: The selections that a pipeline may start with.
    selections: list[PipelineSpec]
    #: Values for the parameter ``learners`` of a ``VotingLearner`` or an ``AveragingLearner``.
    votes: list[str]


def tpot_config(
    X: Table,
    y: Any,
    *,
    k: int = 5,
    scoring: Any = None,
    task: str = "auto",
    base: Config | None = None,
    search: GeneSearch | None = None,
    model: MetaModel | PathLike | None = None,
) -> Config:
    """A ``config_dict`` for TPOT 0.12: the recommended selections, and operators that work.

    Most pipelines that TPOT draws from it end in a vote that selects features first. The
    call patches TPOT 0.12 for current scikit-learn, so make it in the process that runs TPOT.

    Parameters
    ----------
    X : DataFrame, array or sparse matrix
        The training rows. TPOT takes numbers only; for the rest see ``FSPLTPOTClassifier``.
    y : array-like of shape (n_samples,)
        Class labels, or numbers.
    k : int, default=5
        The length of the shortlist whose filters, embedded methods and amounts are offered.
    scoring : str, optional
        The metric that TPOT will be given; by default, accuracy or R².
    task : {"auto", "classification", "regression"}, default="auto"
        "auto" infers it from ``y``.
    base : dict, optional
        Your own config, to add the selectors to. It is not changed.
    search : FSPLSearch or FSPLSearchRegressor, optional
        A fitted search, whose three best genes are added.
    model : MetaModel or path, optional
        Your own, instead of the shipped one.

    Returns
    -------
    dict
        The import path of each operator, and the values of its parameters.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> config = tpot_config(*load_wine(return_X_y=True))  # doctest: +SKIP
    >>> sorted(config["fspl_tpot.VotingLearner"])  # doctest: +SKIP
    ['learners', 'selection', 'vote']
    """
    require_generation(0)
    if base is not None and not isinstance(base, dict):
        raise TypeError(
            f"base must be a config dict, such as tpot.config.classifier_config_dict_light; "
            f"got {base!r}."
        )
    advice = _advice(X, y, k, scoring, task, model)
    genes = [seed.steps for seed in gene_seeds(search, advice.target.task)]

    config = copy_config(_operators_without_xgboost(advice) if base is None else base)
    _add_values(config, "fspl_tpot.FilterEmbeddedSelector", _two_stage_grid(advice.shortlist))
    _add_values(config, "fspl_tpot.MergedFilterSelector", _merged_filter_grid(advice.shortlist))
    if base is None:
        vote = "AveragingLearner" if advice.target.is_regression else "VotingLearner"
        names = [spec.name for spec in advice.selections]
        _add_values(config, f"fspl_tpot.{vote}", {"selection": names})
    return extend_grids(config, genes)


def _add_values(config: Config, path: str, additions: dict[str, list[Any]]) -> None:
    """Add values to an operator's grid, after those that it has."""
    grid = config.setdefault(path, {})
    for name, values in additions.items():
        known = grid.get(name, [])
        new = [value for value in values if value not in known]
        grid[name] = [*known, *new]


def tpot_search_space(
    X: Table,
    y: Any,
    *,
    k: int = 5,
    scoring: Any = None,
    task: str = "auto",
    fixed: bool = True,
    base: Any = None,
    search: GeneSearch | None = None,
    model: MetaModel | PathLike | None = None,
    random_state: int | None = 0,
) -> Any:
    """A ``search_space`` for TPOT 1: a recommended selection, and then whatever TPOT finds.

    Parameters
    ----------
    X : DataFrame, array or sparse matrix
        The training rows. TPOT takes numbers only; for the rest see ``FSPLTPOTClassifier``.
    y : array-like of shape (n_samples,)
        Class labels, or numbers.
    k : int, default=5
        The length of the shortlist.
    scoring : str, optional
        The metric that TPOT will be given; by default, accuracy or R². TPOT's own default for
        classes is "roc_auc".
    task : {"auto", "classification", "regression"}, default="auto"
        "auto" infers it from ``y``.
    fixed : bool, default=True
        Every pipeline starts with a shortlisted selection or a filter alone. With False, TPOT may
        also merge the shortlist's filters, or use a stepwise method.
    base : SearchSpace, optional
        Your own space for all that follows the selection. By default, up to two transformers
        and a predictor, from operators that work on this table.
    search : FSPLSearch or FSPLSearchRegressor, optional
        A fitted search. The selectors and the votes of its three best genes are added.
    model : MetaModel or path, optional
        Your own, instead of the shipped one.
    random_state : int or None, default=0
        Seeds the default operators, because TPOT's own ``random_state`` does not reach them.

    Returns
    -------
    SearchSpace
        A ``SequentialPipeline`` of TPOT 1.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> type(tpot_search_space(*load_wine(return_X_y=True))).__name__  # doctest: +SKIP
    'SequentialPipeline'
    """
    require_generation(1)
    from fspl_tpot.tpot_plugin import spaces  # It imports TPOT, which is optional.

    if base is not None and not hasattr(base, "generate"):
        raise TypeError(
            f"base must be a SearchSpace, such as tpot.config.get_search_space('classifiers'); "
            f"got {base!r}."
        )
    advice = _advice(X, y, k, scoring, task, model)
    genes = [seed.steps for seed in gene_seeds(search, advice.target.task)]

    # TPOT 1 passes missing values on, so the first step fills them, from each fold's training rows.
    has_missing = _has_missing_values(advice.X)
    selectors = _fixed_selectors(advice, genes, encode=has_missing)
    first = [spaces.fixed_node(selector) for selector in selectors]
    if not fixed:
        merged = _merged_filter_grid(advice.shortlist) | {"encode": [has_missing]}
        stepwise = _stepwise_grid(advice.target) | {"encode": [has_missing]}
        no_selection = spaces.fixed_node(SimpleImputer()) if has_missing else spaces.no_step()
        first += [
            spaces.grid_node(MergedFilterSelector, merged, seed=None),
            spaces.grid_node(FilterEmbeddedSelector, stepwise, seed=None),
            no_selection,
        ]

    if base is None:
        config = _with_probabilities_only(_operators_without_xgboost(advice))
        return spaces.LinearSpace(first, extend_grids(config, genes), random_state).space
    rest = base
    if genes:
        predictors = [spaces.fixed_node(steps[-1]) for steps in genes]
        rest = spaces.choice([base, *predictors])
    return spaces.sequence(spaces.choice(first), rest)


def _has_missing_values(X: Table) -> bool:
    values = X.data if sparse.issparse(X) else X
    return bool(np.asarray(pd.isna(values)).any())


def _fixed_selectors(advice: _Advice, genes: list[Steps], *, encode: bool) -> list[Any]:
    """The selectors of the advice and of the genes, each once."""
    pipelines = [[spec.to_selector()] for spec in advice.selections]
    pipelines += [steps[:1] for steps in genes]
    return [steps[0].set_params(encode=encode) for steps in distinct(pipelines)]


def _with_probabilities_only(config: Config) -> Config:
    """TPOT 1's default score needs probabilities, which support vector machines lack."""
    return {path: grid for path, grid in config.items() if not path.startswith("sklearn.svm.")}


def _advice(
    X: Table, y: Any, k: int, scoring: Any, task: str, model: MetaModel | PathLike | None
) -> _Advice:
    """Check the table, and ask the meta-model which selections and votes suit it."""
    X = as_table(X)
    _require_numbers(X)
    data = validate_input(X, y, task=task)
    target = data.target
    warn_of_dominant_class(target, scoring)
    metric = Scorer(scoring, target).metric
    learners = default_learners(data.shape, target)
    found, portfolio = warm_start(
        data, model, metric=metric, learners=learners, k=k, without=FILTERS_NOT_OFFERED
    )
    limits = limit_work(data, _ASSUMED_SECONDS)
    votes = quick_votes(portfolio)
    is_small_table = limits.n_folds > 2  # Only then is there time for the slower learners.
    if is_small_table:
        votes += portfolio_votes(portfolio)
    selections = _selections(found.pipelines, limits.feature_share, data.shape[1])
    return _Advice(X, target, found.pipelines, selections, _without_repeats(votes))


def _require_numbers(X: Table) -> None:
    dtypes = X.dtypes if isinstance(X, pd.DataFrame) else [X.dtype] * X.shape[1]
    positions = [position for position, dtype in enumerate(dtypes) if dtype.kind not in "biuf"]
    if positions:
        names = column_names(X)[positions[:_MAX_NAMED_COLUMNS]].tolist()
        raise ValueError(
            f"TPOT cannot take text, categories or dates, such as the columns {names}. "
            "FSPLTPOTClassifier and FSPLTPOTRegressor encode them for you."
        )


def _selections(shortlist: list[PipelineSpec], share: float, n_features: int) -> list[PipelineSpec]:
    """The recommendation, the shortlist within a ``share`` of the features, and filters alone."""
    best = shortlist[0]
    selections = [best]
    max_count = keep_count(share, n_features)
    for spec in shortlist:
        if keep_count(spec.keep, n_features) > max_count:
            spec = replace(spec, keep=max_count)
        selections.append(spec)

    # The shortlist suits the embedded models. A vote often does better with more features.
    larger_share = float(f"{share**0.5:.2g}")
    share_by_filter = {"su": share, "ig": share, "spearman": larger_share, "fisher": 1.0}
    for name, keep in share_by_filter.items():
        selections.append(PipelineSpec(name, NONE, keep, task=best.task))
    return _without_repeats(selections)


def _operators_without_xgboost(advice: _Advice) -> Config:
    # TPOT's time limit raises an exception at any point, and in XGBoost that corrupts memory.
    return working_operators(advice.X, advice.target, advice.votes, xgboost=False)


def _two_stage_grid(shortlist: list[PipelineSpec]) -> dict[str, list[Any]]:
    """The values that the shortlist uses, the permutation filter and the stepwise methods."""
    grid = {}
    for name in ("filter", "embedded", "keep", "strength", "task"):
        grid[name] = _without_repeats(getattr(spec, name) for spec in shortlist)
    grid["filter"].append(PERMUTATION)
    grid["embedded"].extend(STEPWISE)
    return grid


def _stepwise_grid(target: Target) -> dict[str, list[Any]]:
    return {
        "filter": [PERMUTATION],
        "embedded": list(STEPWISE),
        "keep": list(_STEPWISE_SIZES),
        "task": [target.task],
    }


def _merged_filter_grid(shortlist: list[PipelineSpec]) -> dict[str, list[Any]]:
    """The grid of ``MergedFilterSelector``: the shortlist's first two or three filters."""
    named = [spec.filter for spec in shortlist if spec.filter != NONE]
    # Three more follow, in case the shortlist names too few.
    filters = _without_repeats([*named, "su", "fisher", "spearman"])
    amounts = _without_repeats(spec.keep for spec in shortlist if spec.keep != 1.0)
    return {
        "filters": ["+".join(filters[:2]), "+".join(filters[:3])],
        "keep": amounts or [0.5],
        "merge": list(MERGES),
        "continuous": [shortlist[0].task == REGRESSION],
    }


def _without_repeats(values: Iterable[Any]) -> list[Any]:
    return list(dict.fromkeys(values))
