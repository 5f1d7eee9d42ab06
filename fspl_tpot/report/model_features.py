"""What a search's model relies on, and what fewer features would cost. Test rows measure both."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fspl_tpot.data.containers import take_rows, with_rows_of_column
from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.feature_names import input_names
from fspl_tpot.data.parsed_table import parse
from fspl_tpot.data.scorer import Scorer
from fspl_tpot.data.splits import sample_rows
from fspl_tpot.display.wording import score_decimals, show_score
from fspl_tpot.report.evidence import Lead
from fspl_tpot.report.feature_plots import MAX_PICTURES, Picture, can_be_drawn, draw_picture
from fspl_tpot.report.phrases import counted, quoted, show_difference
from fspl_tpot.report.subject import Subject
from fspl_tpot.search.base import Search
from fspl_tpot.search.importances import MAX_ROWS, shuffling_losses

#: A picture shows the mean prediction over this many rows.
_DEPENDENCE_ROWS = 200
#: A feature gets no picture if its bars differ by less than this share of a full bar.
_MIN_SPREAD = 0.05
_MAX_IMPORTANCES = 15
#: A bar of an importance is full at no fewer points than this, so that a small one looks small.
_FULL_BAR_POINTS = 5
#: The sentence on the smaller models is about the largest with up to this many features.
_SHORT_LIST_SIZE = 10


class Importance(NamedTuple):
    """A bar of the chart of importances."""

    feature: str
    loss: str
    #: From 0 to 1.
    length: float
    #: Whether the loss is less than a point.
    is_slight: bool = False


class SizeRow(NamedTuple):
    """A model of some number of features, on the test rows."""

    features: list[str]
    score: float
    #: Its lead on the search's own model. That model itself has none.
    lead: Lead | None
    #: Only where the score judges labels.
    roc_auc: float | None


def measure_importances(search: Search, data: Dataset, point: float) -> pd.Series:
    """What the model itself loses on the test rows when each feature is shuffled."""
    ensemble = search._final.ensemble
    test = data.sample(MAX_ROWS)
    features = parse(test.raw, ensemble.encoder_.encoding_.types, search.support_)
    losses = shuffling_losses(ensemble, test, features, Scorer(search._scoring, test.target))
    # They are rounded as they are shown, so that the words agree with the numbers.
    losses = losses.round(score_decimals(point))
    return pd.Series(losses, input_names(search)).rename(str)


def importance_bars(losses: pd.Series, point: float) -> list[Importance]:
    """The largest losses, as far as they can be told from zero."""
    largest = losses[losses > 0].nlargest(_MAX_IMPORTANCES)
    full_length = max(losses.max(), _FULL_BAR_POINTS * point)
    return [
        Importance(name, show_score(loss, point), loss / full_length, loss < point)
        for name, loss in largest.items()
    ]


def importance_finding(losses: pd.Series, metric: str, point: float) -> str:
    """A sentence that names a feature only if its loss is worth speaking of."""
    one_point = show_score(point, point)
    n_notable = int((losses >= point).sum())
    if not n_notable:
        return (
            f"No single feature matters much: scrambling any one lowers {metric} by less than "
            f"{one_point}."
        )
    text = (
        f"The model relies most on {quoted(losses.idxmax())}: scrambling it lowers {metric} by "
        f"{show_score(losses.max(), point)}."
    )
    if n_notable > 1:
        text += f" In all, {n_notable:,} features cost {one_point} or more."
    return text


def dependence_pictures(
    search: Search,
    data: Dataset,
    losses: pd.Series,
    point: float,
    subject: Subject,
    positive: int | None,
) -> list[Picture]:
    """The partial dependence on the most important features, where the prediction moves."""
    types = search._final.ensemble.encoder_.encoding_.types
    # Where features stand in for each other, all the losses can be slight.
    matters = losses >= point if losses.max() >= point else losses > 0
    pictures = []
    for position in np.argsort(-losses.to_numpy(), kind="stable")[:MAX_PICTURES].tolist():
        # In a few test rows, free text can pass for a category. The model knows better.
        if not matters.iloc[position] or not can_be_drawn(types.get(position)):
            continue
        predict = partial(_mean_outputs, search, data, position)
        picture = draw_picture(data, position, subject, positive, predict)
        if picture is not None and np.ptp([bar.reach for bar in picture.bars]) >= _MIN_SPREAD:
            pictures.append(picture)
    return pictures


def _mean_outputs(search: Search, data: Dataset, position: int, donors: np.ndarray) -> np.ndarray:
    """What the model predicts on average if the rows take a feature's values from the donors."""
    rows = sample_rows(data.target, _DEPENDENCE_ROWS, 0)
    n_rows = len(rows)
    donor_of_row = np.resize(np.random.default_rng(0).permutation(donors), n_rows)
    # The donors follow the rows in one table, and their values are copied to both halves.
    both = data.take(np.r_[rows, donor_of_row]).raw
    second_half = np.arange(n_rows, 2 * n_rows)
    changed = with_rows_of_column(both, position, np.tile(second_half, 2))
    outputs = search._outputs(take_rows(changed, np.arange(n_rows)))
    means = np.average(outputs, axis=0, weights=data.target.take(rows).weights)
    # A class that only the test rows have is never predicted.
    return np.pad(means, (0, data.target.n_outputs - len(means)))


def smaller_models(search: Any) -> list[Search]:
    """The models of the frontier that read fewer features. A TPOT estimator has none."""
    if not hasattr(search, "frontier_"):
        return []
    sizes = search.frontier_["size"]
    return [search.with_max_features(int(size)) for size in sizes[sizes < search.support_.sum()]]


def size_finding(rows: list[SizeRow], metric: str, point: float) -> str:
    """What about ten features cost. The last of the ``rows`` is the search's own model."""
    *smaller, own = rows
    short = [row for row in smaller if len(row.features) <= _SHORT_LIST_SIZE]
    row = short[-1] if short else smaller[0]
    assert row.lead is not None
    text = (
        f"With {counted(len(row.features), 'feature')} in place of {len(own.features):,}, "
        f"{metric} is {show_score(row.score, point)} in place of {show_score(own.score, point)}."
    )
    if row.lead.size == row.lead.margin == 0:
        return text
    return f"{text} On other rows it would likely be {show_difference(*row.lead, point)}."
