"""Asking the meta-model which stepwise method suits a table, and how many features to keep."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from fspl_tpot.meta.evidence_profile import evidence_profile
from fspl_tpot.meta.explanation import explain_choice
from fspl_tpot.meta.model import MetaModel
from fspl_tpot.meta.recommendation import Recommendation, complementary, scenarios
from fspl_tpot.meta.training_data import DOUBLING_PRICE
from fspl_tpot.selection.spec import PipelineSpec
from fspl_tpot.selection.two_stages import PERMUTATION, SharedSelections

#: 1, 2, 3, 4, 6, 8, 11, 16 and so on.
_SIZES = np.unique(np.rint(2 ** np.arange(0, 10.5, 0.5))).astype(int)
#: All features are cross-validated too, if they make no more cells than this in a fold.
_AFFORDABLE_CELLS, _FOLD_ROWS = 2_000_000, 2000


def shortlist_sizes(
    stages: SharedSelections,
    model: MetaModel,
    *,
    k: int | None,
    most: int,
    keep_needed: bool,
    price: Callable[[PipelineSpec], float],
) -> Recommendation:
    """``k`` sizes for the method that is expected to do best, or all sizes if ``k`` is None.

    ``price`` gives the points that a pipeline's features cost. With ``keep_needed``, no size is
    too small to hold the features that surely add to a linear fit.
    """
    metric, (n_rows, n_features) = model.experience.downstream_metric, stages.data.shape
    n_classes = len(np.unique(stages.target.values))
    shape = {"n_rows": n_rows, "n_columns": n_features, "n_classes": n_classes}
    features = pd.Series(shape | evidence_profile(stages), dtype=float)
    predicted = model.predict(features.to_frame().T, scoring=metric).iloc[0]
    known = pd.DataFrame([PipelineSpec.from_name(name).to_dict() for name in predicted.index])
    known = known.set_axis(predicted.index).sort_values("keep")
    allowed = known.index[known["keep"] <= max(1.5 * most, known["keep"].min())]
    method = known.loc[predicted[allowed].idxmin(), "embedded"]
    grid = known.loc[known["embedded"] == method, "keep"]

    ordering = stages.ordering()
    available = len(ordering.first(method, n_features))
    grid = grid[: np.searchsorted(grid, available) + 1]  # Larger sizes would all be the same.
    largest = min(available, most)
    if largest * min(n_rows, _FOLD_ROWS) > _AFFORDABLE_CELLS:
        largest = _SIZES[largest >= _SIZES][-1]
    least = min(ordering.n_needed(method) if keep_needed else 0, largest)
    sizes = np.unique([*_SIZES, len(ordering.passed(method)), least, largest])
    sizes = sizes[(sizes >= max(least, 1)) & (sizes <= largest)]
    specs = [PipelineSpec(PERMUTATION, method, size, task=stages.data.task) for size in sizes]

    # The known regrets hold a price for each doubling. It is replaced by this table's own.
    outcomes, weights = scenarios(model, features, predicted[grid.index], metric)
    doublings = np.log2(np.minimum(grid.to_numpy(dtype=float), available))
    between = np.array([np.interp(np.log2(sizes), doublings, row) for row in np.eye(len(grid))])
    shift = np.array(list(map(price, specs))) - DOUBLING_PRICE * doublings @ between
    names = [spec.name for spec in specs]
    prior = pd.Series(predicted[grid.index].to_numpy() @ between + shift, index=names)
    outcomes = pd.DataFrame(outcomes.to_numpy() @ between + shift, columns=names)

    chosen = complementary(prior, outcomes, weights, k or len(names))
    if len(chosen) > 2 and names[-1] not in chosen:
        chosen = [*complementary(prior, outcomes, weights, len(chosen) - 1), names[-1]]
    nearest = grid.index[between[:, names.index(chosen[0])].argmax()]
    return Recommendation(
        [specs[names.index(name)] for name in chosen],
        (prior[chosen] - prior.min()).tolist(),
        metric,
        stages.data.task,
        features,
        covariance_of(outcomes[chosen], weights),
        explain_choice(model, features, metric, nearest, list(predicted.index)),
    )
