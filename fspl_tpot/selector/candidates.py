"""The selector's path for ``candidates`` and ``model``: the best of a few fixed pipelines."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fspl_tpot.data.dataset import Dataset
from fspl_tpot.meta.model import MetaModel, resolve_model
from fspl_tpot.meta.recommendation import Recommendation, shortlist_for
from fspl_tpot.runtime.storage import PathLike
from fspl_tpot.selection.cache import NONE, SelectionCache
from fspl_tpot.selection.spec import PipelineSpec
from fspl_tpot.selection.stepwise import FeatureOrder
from fspl_tpot.selector.constraints import Constraints
from fspl_tpot.selector.cross_validation import CrossValidation, FoldOutput
from fspl_tpot.selector.curve import Choice, Curve, Outcome, lower_bound
from fspl_tpot.selector.downstream import DownstreamModel
from fspl_tpot.selector.signal_detection import finds_signal

#: A pipeline must beat the first of the shortlist by this many standard errors.
_STANDARD_ERRORS_TO_WIN = 1.0


class _PipelineSelection(NamedTuple):
    """What one pipeline selects. Features are positions."""

    #: Within the constraints, the best first.
    kept: np.ndarray
    #: Without the constraints.
    wanted: np.ndarray
    importances: np.ndarray
    fell_back: bool


def shortlist(
    cache: SelectionCache,
    candidates: Collection[PipelineSpec] | None,
    model: MetaModel | PathLike | None,
    k: int,
    tolerance: float | None,
) -> Recommendation:
    """The meta-model's best ``k`` pipelines. With a tolerance, every candidate is listed."""
    if tolerance is not None and candidates is not None:
        k = max(len(candidates), k)
    meta_model = resolve_model(model, cache.data.task)
    return shortlist_for(
        cache.data,
        k=k,
        metric=meta_model.experience.downstream_metric,
        model=meta_model,
        candidates=candidates,
        seed=cache.seed,
    )


def choose_pipeline(
    cache: SelectionCache,
    constraints: Constraints,
    cross_validation: CrossValidation,
    specs: Sequence[PipelineSpec],
    tolerance: float | None,
) -> Outcome:
    """Cross-validate the pipelines, and select with the best of them on all rows."""
    downstream = cross_validation.downstream
    results = cross_validation.run(_PredictByPipeline(downstream, constraints, specs))
    selections = [_apply_pipeline(cache, constraints, spec) for spec in specs]
    curve = Curve(
        sets=[selection.kept for selection in selections],
        scores=results.scores,
        models=[downstream.name] * len(specs),
        dummy=results.dummy,
        scoring=downstream.scoring,
        n_distinct=int(cache.usable.sum()),
    )
    best = _best_position(curve, constraints, tolerance)
    selection = selections[best]
    choice = Choice(
        kept=selection.kept,
        wanted=selection.wanted,
        resampled=[by_pipeline[best] for by_pipeline in results.findings],
        curve_position=best,
        has_signal=finds_signal(cache, curve),
    )
    order = FeatureOrder(
        features=selection.kept,
        importances=selection.importances,
        by_subsample=[],
        n_related=len(selection.kept),
        originals=np.arange(cache.data.shape[1]),
    )
    return Outcome(specs[best], order, curve, choice, fell_back=selection.fell_back)


def _best_position(curve: Curve, constraints: Constraints, tolerance: float | None) -> int:
    """The first pipeline unless another clearly wins, or the cheapest within ``tolerance``."""
    scores = curve.scores
    if not scores:
        return 0
    if tolerance is None:
        leads = [lower_bound(score - scores[0], _STANDARD_ERRORS_TO_WIN) for score in scores]
        return int(np.argmax(leads))
    least_score = max(score.mean for score in scores) - tolerance
    within = [position for position, score in enumerate(scores) if score.mean >= least_score]
    return min(within, key=lambda position: constraints.cost(curve.sets[position]))


@dataclass(frozen=True, eq=False)
class _PredictByPipeline:
    """A fold's job: select with each pipeline, and predict from what it keeps."""

    downstream: DownstreamModel
    constraints: Constraints
    specs: Sequence[PipelineSpec]

    def __call__(self, train: Dataset, test: Dataset) -> FoldOutput:
        cache = SelectionCache(train, self.downstream.seed, self.constraints.extra_costs)
        lists = [_apply_pipeline(cache, self.constraints, spec).kept for spec in self.specs]
        predictions = [self.downstream.predict_from(train, test, kept) for kept in lists]
        return FoldOutput(predictions, lists)


def _apply_pipeline(
    cache: SelectionCache, constraints: Constraints, spec: PipelineSpec
) -> _PipelineSelection:
    selection = cache.select(spec.filter, spec.embedded, spec.keep, spec.strength)
    if spec.embedded != NONE:
        scores = selection.importances
    elif spec.filter != NONE:
        scores = cache.ranking(spec.filter)
    else:
        scores = cache.ranking("blend")
    wanted = np.flatnonzero(selection.kept)
    best_first = wanted[np.argsort(-scores[wanted], kind="stable")]
    order = constraints.arrange(best_first)
    kept = order[: constraints.largest_size(order)]
    return _PipelineSelection(kept, wanted, np.maximum(scores, 0), selection.fell_back)
