"""What TPOT's own classes take: a ``config_dict`` for 0.12, and a search space for TPOT 1."""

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
from fspl_tpot.tpot_plugin.grids import Config, extend_grids, working_operators
from fspl_tpot.tpot_plugin.search_setup import distinct
from fspl_tpot.tpot_plugin.seeds import (
    FILTERS_NOT_OFFERED,
    gene_seeds,
    portfolio_votes,
    quick_votes,
)

#: TPOT's time limits are not known here, so most pipelines suit a search as short as this.
_SECONDS = 7


class _Advice(NamedTuple):
    """What is offered for one table."""

    X: Table
    target: Target
    specs: list[PipelineSpec]
    selections: list[PipelineSpec]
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
    X, target, specs, selections, votes = _advice(X, y, k, scoring, task, model)
    genes = [seed.steps for seed in gene_seeds(search, target.task)]
    ours: Config = {
        "fspl_tpot.FilterEmbeddedSelector": {
            name: list(dict.fromkeys(getattr(spec, name) for spec in specs))
            for name in ("filter", "embedded", "keep", "strength", "task")
        },
        "fspl_tpot.MergedFilterSelector": _merged_grid(specs),
    }
    ours["fspl_tpot.FilterEmbeddedSelector"]["filter"].append(PERMUTATION)
    ours["fspl_tpot.FilterEmbeddedSelector"]["embedded"].extend(STEPWISE)
    if base is None:
        vote = "AveragingLearner" if target.is_regression else "VotingLearner"
        ours[f"fspl_tpot.{vote}"] = {"selection": [spec.name for spec in selections]}
    config = extend_grids(_operators(X, target, votes) if base is None else base, [])
    for path, grid in ours.items():
        for name, values in grid.items():
            known = config.setdefault(path, {}).get(name, [])
            config[path][name] = [*known, *(value for value in values if value not in known)]
    return extend_grids(config, genes)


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
    X, target, specs, selections, votes = _advice(X, y, k, scoring, task, model)
    genes = [seed.steps for seed in gene_seeds(search, target.task)]
    # TPOT 1 passes missing values on, so the first step fills them, from each fold's training rows.
    has_missing = bool(np.asarray(pd.isna(X.data if sparse.issparse(X) else X)).any())
    selectors = [[spec.to_selector()] for spec in selections] + [steps[:1] for steps in genes]
    first = [
        spaces.fixed_node(step.set_params(encode=has_missing)) for [step] in distinct(selectors)
    ]
    if not fixed:
        grid = {**_merged_grid(specs), "encode": [has_missing]}
        first.append(spaces.grid_node(MergedFilterSelector, grid, None))
        grid = {
            "filter": [PERMUTATION],
            "embedded": [*STEPWISE],
            "keep": [4, 8, 16, 32, 64, 128, 256],
        }
        grid |= {"task": [target.task], "encode": [has_missing]}
        first.append(spaces.grid_node(FilterEmbeddedSelector, grid, None))
        first.append(spaces.fixed_node(SimpleImputer()) if has_missing else spaces.no_step())
    if base is not None:
        last = [spaces.fixed_node(steps[-1]) for steps in genes]
        return spaces.sequence(spaces.choice(first), spaces.choice([base, *last]) if last else base)
    # TPOT 1's default score needs probabilities.
    config = _operators(X, target, votes)
    config = {path: grid for path, grid in config.items() if not path.startswith("sklearn.svm.")}
    return spaces.LinearSpace(first, extend_grids(config, genes), random_state).space


def _advice(
    X: Table, y: Any, k: int, scoring: Any, task: str, model: MetaModel | PathLike | None
) -> _Advice:
    X = as_table(X)
    dtypes = X.dtypes if isinstance(X, pd.DataFrame) else [X.dtype] * min(X.shape[1], 5)
    positions = [i for i, dtype in enumerate(dtypes) if dtype.kind not in "biuf"]
    if positions:
        raise ValueError(
            "TPOT cannot take text, categories or dates, such as the columns "
            f"{column_names(X)[positions[:5]].tolist()}. FSPLTPOTClassifier and FSPLTPOTRegressor "
            "encode them for you."
        )
    data = validate_input(X, y, task=task)
    target = data.target
    warn_of_dominant_class(target, scoring)
    metric = Scorer(scoring, target).metric
    learners = default_learners(data.shape, target)
    found, portfolio = warm_start(
        data, model, metric=metric, learners=learners, k=k, without=FILTERS_NOT_OFFERED
    )
    limits = limit_work(data, _SECONDS)
    votes = quick_votes(portfolio)
    if limits.n_folds > 2:
        votes += portfolio_votes(portfolio)
    selections = _selections(found.pipelines, limits.feature_share, data.shape[1])
    return _Advice(X, target, found.pipelines, selections, list(dict.fromkeys(votes)))


def _selections(shortlist: list[PipelineSpec], share: float, n_features: int) -> list[PipelineSpec]:
    """The recommendation, the shortlist within a ``share`` of the features, and filters alone."""
    best, most = shortlist[0], keep_count(share, n_features)
    cut = [
        s if keep_count(s.keep, n_features) <= most else replace(s, keep=most) for s in shortlist
    ]
    # The shortlist suits the embedded models. A vote often does better with more features.
    shares = {"su": share, "ig": share, "spearman": float(f"{share**0.5:.2g}"), "fisher": 1.0}
    filters = [PipelineSpec(name, NONE, keep, task=best.task) for name, keep in shares.items()]
    return list(dict.fromkeys([best, *cut, *filters]))


def _operators(X: Table, target: Target, votes: list[str]) -> Config:
    """TPOT's time limit raises an exception at any point, and in XGBoost that corrupts memory."""
    return working_operators(X, target, votes, xgboost=False)


def _merged_grid(specs: list[PipelineSpec]) -> dict[str, list[Any]]:
    """The shortlist's first two filters together, and its first three."""
    named = [spec.filter for spec in specs if spec.filter != NONE]
    filters = list(dict.fromkeys([*named, "su", "fisher", "spearman"]))
    return {
        "filters": ["+".join(filters[:2]), "+".join(filters[:3])],
        "keep": list(dict.fromkeys(spec.keep for spec in specs if spec.keep != 1.0)) or [0.5],
        "merge": list(MERGES),
        "continuous": [specs[0].task == REGRESSION],
    }
