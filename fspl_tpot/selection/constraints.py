"""What a user demands of any selection: columns that stay, and the most that may be kept."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fspl_tpot.data.feature_names import feature_mask
from fspl_tpot.selection.filters import best_features, keep_count
from fspl_tpot.selection.spec import PipelineSpec
from fspl_tpot.selection.stages import NONE, Selection, Stages


@dataclass(frozen=True, eq=False)
class Constraints:
    """A mask of the columns that must stay, and the most columns, those included."""

    required: np.ndarray
    most: int

    @classmethod
    def of(cls, names: pd.Index, always_keep: Any, max_features: Any) -> "Constraints":
        """Check a selector's arguments against a table's columns."""
        required = feature_mask(names, always_keep, "always_keep")
        if max_features is None:
            return cls(required, len(names))
        if (most := keep_count(max_features, len(names))) < required.sum():
            raise ValueError(
                f"always_keep names {required.sum()} columns, and max_features allows {most}."
            )
        return cls(required, most)

    def apply(self, stages: Stages, spec: PipelineSpec) -> tuple[Selection, np.ndarray]:
        """What a pipeline selects, and the columns that are kept within the limits."""
        selection = stages.select(spec.filter, spec.embedded, spec.keep, spec.strength)
        free, room = selection.kept & ~self.required, self.most - int(self.required.sum())
        if free.sum() > room:
            free = best_features(merits(stages, spec, selection), free, room)
        return selection, free | self.required


def merits(stages: Stages, spec: PipelineSpec, selection: Selection) -> np.ndarray:
    """The score by which a pipeline's last stage orders the columns."""
    if spec.embedded != NONE:
        return selection.importances
    return stages.ranking("blend" if spec.filter == NONE else spec.filter)
