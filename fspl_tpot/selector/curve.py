"""Sets of features with their cross-validated scores, and the set that was chosen."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from fspl_tpot.data.held_out import Score
from fspl_tpot.selection.spec import PipelineSpec
from fspl_tpot.selection.stepwise import FeatureOrder
from fspl_tpot.selector.constraints import Constraints


@dataclass(frozen=True, eq=False)
class Curve:
    """The sets of features that were cross-validated. Features are positions, the best first."""

    sets: list[np.ndarray]
    #: One for each set, or none at all if no fold could be scored.
    scores: list[Score]
    #: For each set, the name of the model whose score it has.
    models: list[str]
    #: The score of a model without features. None if there are no scores.
    dummy: Score | None
    #: The name of the score.
    scoring: str
    #: The number of features that stands for all, since constants and copies do not count.
    n_distinct: int

    @property
    def scores_by_size(self) -> dict[int, Score]:
        """Of several sets of one size, the last counts."""
        pairs = zip(self.sets, self.scores, strict=False)
        return {len(features): score for features, score in pairs}

    def position_of_size(self, size: int) -> int | None:
        """Where the set of this size stands among the ``sets``, if there is one."""
        for position, features in enumerate(self.sets):
            if len(features) == size:
                return position
        return None


@dataclass(frozen=True, eq=False)
class Choice:
    """The features to keep, as positions."""

    kept: np.ndarray
    #: What would be kept without ``max_features``.
    wanted: np.ndarray
    #: What each resample of the rows kept.
    resampled: list[np.ndarray]
    #: The position of the curve's set that stands for the kept features, if one does.
    curve_position: int | None
    has_signal: bool
    #: Whether a demand of the user's, or a fixed pipeline, may have cut the list short.
    is_limited: bool = True
    #: Whether the references have compared the wanted features with all.
    is_checked: bool = False
    #: For each feature that only a reference asked for, the title of that reference.
    brought_in: Mapping[int, str] = field(default_factory=dict)
    #: What the default would keep, and the user's tolerance lets go.
    spared_by_tolerance: Sequence[int] = ()


class Outcome(NamedTuple):
    """All that a selection found, from which the selector describes it."""

    #: The fixed pipeline that made it, or that stands for it.
    spec: PipelineSpec
    order: FeatureOrder
    curve: Curve
    choice: Choice
    #: Whether the embedded method kept nothing, so that the best-ranked feature was kept.
    fell_back: bool = False


def lower_bound(difference: Score, standard_errors: float) -> float:
    """A difference of two scores, less so many of its standard errors."""
    return difference.mean - standard_errors * difference.standard_error


def curve_table(curve: Curve, choice: Choice, constraints: Constraints) -> pd.DataFrame:
    """The selector's ``curve_``. Of several sets of one size, it has the selected or the best."""
    rows = []
    for position, score in enumerate(curve.scores):
        is_selected = position == choice.curve_position
        features = choice.kept if is_selected else curve.sets[position]
        cost = constraints.cost(features)
        model = curve.models[position]
        rows.append((len(features), cost, score.mean, score.standard_error, is_selected, model))
    columns = ["size", "cost", "score", "standard_error", "selected", "model"]
    table = pd.DataFrame(rows, columns=columns)
    table = table.sort_values(["size", "selected", "score"])
    return table.drop_duplicates("size", keep="last", ignore_index=True)
