"""Asking the meta-model about one table."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from fspl_tpot.data.containers import Table
from fspl_tpot.data.dataset import Dataset, validate_input
from fspl_tpot.data.scorer import warn_of_dominant_class
from fspl_tpot.data.target import REGRESSION
from fspl_tpot.display.notebook import Text, summary_html
from fspl_tpot.meta.explanation import (
    Explanation,
    compare_with_known_tables,
    explain_choice,
    regret_bound,
)
from fspl_tpot.meta.features import describe_table
from fspl_tpot.meta.model import MetaModel, resolve_model
from fspl_tpot.meta.portfolio import PORTFOLIO_INPUTS
from fspl_tpot.migrations import MigratesPickles
from fspl_tpot.runtime.parameters import check, integer
from fspl_tpot.runtime.randomness import draw_seed
from fspl_tpot.runtime.storage import PathLike
from fspl_tpot.selection.rankers import RANKERS
from fspl_tpot.selection.spec import PipelineSpec

#: The meta-features that this module reads itself, whatever the meta-model needs.
_ALWAYS_NEEDED = ("n_rows", "n_columns", "n_classes", "gap_columns_share")
_SCORE_NAMES = {
    "next_model_auc": "downstream ROC AUC",
    "next_model_r2": "downstream R²",
    "roc_auc": "ROC AUC",
    "r2": "R²",
}
#: A known table's weight as a scenario falls by a factor of e over this many places in nearness.
_DECAY_PLACES = 30


@dataclass(frozen=True, eq=False)
class Recommendation(MigratesPickles):
    """A shortlist of pipelines for one table, as ``recommend`` makes it.

    The parameters are also its attributes.

    Parameters
    ----------
    pipelines : list of PipelineSpec
        Best first. The later ones were chosen to do well where the first does not.
    regrets : list of float
        For each, the points by which it is expected to trail the best of all candidates.
    scoring : str
        The score that the regrets are in.
    task : {"classification", "regression"}
        The task that was given or inferred.
    meta_features : Series
        Those that the answer rests on.
    _explanation : Explanation
        Private: the facts behind ``explain``.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> advice = recommend(*load_wine(return_X_y=True), k=3)
    >>> len(advice.pipelines), advice.scoring
    (3, 'accuracy')
    """

    pipelines: list[PipelineSpec]
    regrets: list[float]
    scoring: str
    task: str
    meta_features: pd.Series = field(repr=False)
    _explanation: Explanation = field(repr=False)

    @property
    def nearest(self) -> list[str]:
        """The known tables that are most like this one."""
        return list(self._explanation.winners)

    @property
    def interval(self) -> tuple[float, float]:
        """Where the first pipeline's regret lies, on about nine of ten tables."""
        return 0.0, regret_bound(self.regrets[0])

    def to_frame(self) -> pd.DataFrame:
        """Give the shortlist as a table.

        Returns
        -------
        DataFrame
            One row per pipeline: its ``filter``, ``embedded``, ``keep``, ``strength`` and
            ``expected_regret``.
        """
        frame = pd.DataFrame([spec.to_dict() for spec in self.pipelines])
        frame.index = pd.RangeIndex(1, len(frame) + 1, name="rank")
        return frame.assign(expected_regret=self.regrets)

    def explain(self) -> str:
        """Say what is recommended, and why.

        Returns
        -------
        str
            One sentence per line. The traits of the table that drove the choice are named only
            by a result of ``recommend``, not by an estimator's ``recommendation_``.
        """
        score = _SCORE_NAMES.get(self.scoring, self.scoring)
        _, highest_regret = self.interval
        pick = (
            f"First pick for this table ({self._describe_table()}): {self.pipelines[0].describe()}."
        )
        expectation = (
            f"Its {score} is expected to be {self.regrets[0] / 100:.3f} below that of the best "
            "pipeline that an exhaustive search would find "
            f"(90% interval: 0 to {highest_regret / 100:.3f})."
        )
        return Text("\n".join([pick, expectation, *self._explanation.sentences()]))

    def _describe_table(self) -> str:
        n_rows = int(self.meta_features["n_rows"])
        n_features = int(self.meta_features["n_columns"])
        description = f"{n_rows:,} rows, {n_features:,} features, {self.task}"
        if self.task != REGRESSION:
            n_classes = int(self.meta_features["n_classes"])
            description += f" into {n_classes} classes"
        return description

    def _repr_html_(self) -> str:
        return summary_html(self.explain().splitlines()[:2], self.to_frame())


def recommend(
    X: Table,
    y: Any,
    *,
    k: int = 5,
    keep: float | None = None,
    candidates: Collection[PipelineSpec] | None = None,
    scoring: str | None = None,
    task: str = "auto",
    model: MetaModel | PathLike | None = None,
    random_state: Any = 0,
    **options: Any,
) -> Recommendation:
    """The meta-model's shortlist of selection pipelines for a table, without a search.

    Parameters
    ----------
    X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
        The features.
    y : array-like of shape (n_samples,)
        Class labels, or numbers.
    k : int, default=5
        The most pipelines to return.
    keep : float, optional
        Choose only among the pipelines with this ``keep``; 0.5 gives the paper's 24.
    candidates : collection of PipelineSpec, optional
        Choose only among these, such as ``PAPER_PIPELINES``.
    scoring : str, optional
        The embedded model's "accuracy" (the default), "balanced_accuracy", "f1", "precision",
        "recall" or "roc_auc"; or "next_model_auc", that of downstream models on the kept
        features. For regression: "r2" (the default), "d2_absolute_error_score" or "next_model_r2".
    task : {"auto", "classification", "regression"}, default="auto"
        "auto" infers it from ``y``.
    model : MetaModel or path, optional
        Your own, instead of the shipped one.
    random_state : int, RandomState or None, default=0
        Seeds the sample that the meta-features are taken from.
    **options : dict
        How to read the table, as in ``FSPLSelector``: ``always_keep``, ``categorical``,
        ``day_first``, ``date_format``, ``class_weight`` and ``sample_weight``.

    Returns
    -------
    Recommendation
        The pipelines, best first.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> pipeline = recommend(X, y).pipelines[0].to_pipeline()
    >>> bool(pipeline.fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.85)
    True
    """
    data = validate_input(X, y, task=task, **options)
    warn_of_dominant_class(data.target, scoring)
    seed = draw_seed(random_state)
    return shortlist_for(
        data,
        metric=scoring,
        model=model,
        k=k,
        keep=keep,
        candidates=candidates,
        seed=seed,
        in_full=True,
    )


def shortlist_for(
    data: Dataset,
    *,
    metric: str | None,
    model: MetaModel | PathLike | None,
    k: int = 5,
    keep: float | None = None,
    candidates: Collection[PipelineSpec] | None = None,
    without: Collection[str] = (),
    seed: int = 0,
    in_full: bool = False,
) -> Recommendation:
    """``recommend`` for input that has been checked, leaving out the filters ``without``.

    With ``in_full``, the explanation also says what drove the choice, and whether selection would
    help at all. Both take further predictions, which a search has no use for.
    """
    check("k", k, integer(1))
    model = resolve_model(model, data.task)
    training = model.experience
    metric = training.metric(metric)
    specs = [PipelineSpec.from_name(name) for name in training.regrets(metric).columns]
    if candidates is not None:
        specs = _among_candidates(specs, candidates)
    if keep is not None:
        specs = _with_keep(specs, keep)

    needed = [*_ALWAYS_NEEDED, *training.inputs(metric), *PORTFOLIO_INPUTS]
    if in_full:
        needed.extend(training.inputs(training.downstream_metric))
    features = describe_table(data, dict.fromkeys(needed), seed=seed)
    if keep is None and candidates is None:
        specs = _without_arbitrary_cuts(specs, features["gap_columns_share"])
    names = [spec.name for spec in specs if spec.filter not in without]

    predicted = model.predict(features.to_frame().T, scoring=metric).iloc[0][names]
    outcomes, weights = scenarios(model, features, predicted, metric)
    chosen = complementary(predicted, outcomes, weights, k)
    if in_full:
        explanation = explain_choice(model, features, metric, chosen[0], names)
    else:
        explanation = compare_with_known_tables(model, features, metric, names)
    return Recommendation(
        pipelines=[PipelineSpec.from_name(name, task=data.task) for name in chosen],
        regrets=predicted[chosen].tolist(),
        scoring=metric,
        task=data.task,
        meta_features=features,
        _explanation=explanation,
    )


def _among_candidates(
    specs: list[PipelineSpec], candidates: Collection[PipelineSpec]
) -> list[PipelineSpec]:
    unknown = [spec for spec in candidates if spec not in specs]
    if unknown or not candidates:
        raise ValueError(
            "candidates must be pipelines that the meta-model knows for this scoring, such as "
            f"PAPER_PIPELINES; got {unknown[:3]}."
        )
    return [spec for spec in specs if spec in candidates]


def _with_keep(specs: list[PipelineSpec], keep: float) -> list[PipelineSpec]:
    """The pipelines with this ``keep``. Rankers are left out, so that 0.5 gives the paper's 24."""
    specs = [spec for spec in specs if spec.filter not in RANKERS]
    keeps = [spec.keep for spec in specs]
    if keep not in keeps:
        raise ValueError(
            f"keep must be one of {sorted(set(keeps))}, which the meta-model knows; got {keep!r}."
        )
    return [spec for spec in specs if spec.keep == keep]


def _without_arbitrary_cuts(
    specs: list[PipelineSpec], incomplete_share: float
) -> list[PipelineSpec]:
    """Leave out the filter "missing" where it would have to drop complete features.

    It could choose among those only by their position. If nothing else is on offer, it stays.
    """
    remaining = []
    for spec in specs:
        dropped_share = 1 - spec.keep
        if spec.filter != "missing" or dropped_share <= incomplete_share:
            remaining.append(spec)
    return remaining or specs


def scenarios(
    model: MetaModel, features: pd.Series, predicted: pd.Series, metric: str
) -> tuple[pd.DataFrame, np.ndarray]:
    """How the regrets could turn out, in one row per scenario, and the weight of each.

    Each is halfway between the prediction and what happened on one known table. Nearer tables
    weigh more.
    """
    ranks = model.distances(features, scoring=metric).rank(method="first").to_numpy()
    weights = np.exp(-ranks / _DECAY_PLACES)
    known = model.experience.regrets(metric)[predicted.index]
    return (known + predicted) / 2, weights / weights.sum()


def complementary(
    predicted: pd.Series, outcomes: pd.DataFrame, weights: np.ndarray, k: int
) -> list[str]:
    """The best by prediction, then whichever most lowers the regret of the list's best entry.

    The next best by prediction would mostly be near-copies of the first, and fail with it.
    """
    regrets = outcomes.to_numpy()
    predicted_regrets = predicted.to_numpy()
    tie_breaks = 1e-6 * predicted_regrets
    chosen = [int(predicted_regrets.argmin())]
    while len(chosen) < min(k, len(predicted)):
        best_so_far = regrets[:, chosen].min(axis=1, keepdims=True)
        expected_if_added = weights @ np.minimum(best_so_far, regrets) + tie_breaks
        expected_if_added[chosen] = np.inf
        chosen.append(int(expected_if_added.argmin()))
    first, *others = chosen
    others_best_first = predicted.iloc[others].sort_values().index
    return [predicted.index[first], *others_best_first]
