"""What a user demands of any selection: columns that stay, and the most that may be kept."""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from fspl_tpot.selection.filters import best_columns, keep_count
from fspl_tpot.selection.spec import PipelineSpec
from fspl_tpot.selection.stages import NONE, Selection, Stages


@dataclass(frozen=True, eq=False)
class Limits:
    """A mask of the columns that must stay, and the most columns, those included."""

    required: np.ndarray
    most: int

    @classmethod
    def of(cls, names: pd.Index, always_keep: Any, max_features: Any) -> "Limits":
        """Check a selector's arguments against a table's columns."""
        required = np.zeros(len(names), dtype=bool)
        required[_positions(names, () if always_keep is None else always_keep)] = True
        if max_features is None:
            return cls(required, len(names))
        is_count = isinstance(max_features, Integral) and int(max_features) >= 1
        if not is_count and not (isinstance(max_features, Real) and 0 < float(max_features) <= 1):
            raise ValueError(
                f"max_features must be a count of at least 1 or a share in (0, 1], got "
                f"{max_features!r}."
            )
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
            free = best_columns(merits(stages, spec, selection), free, room)
        return selection, free | self.required


def merits(stages: Stages, spec: PipelineSpec, selection: Selection) -> np.ndarray:
    """The score by which a pipeline's last stage orders the columns."""
    if spec.embedded != NONE:
        return selection.importances
    return stages.ranking("blend" if spec.filter == NONE else spec.filter)


def _positions(names: pd.Index, wanted: Any) -> list[int]:
    wanted = (
        list(wanted) if isinstance(wanted, Iterable) and not isinstance(wanted, str) else [wanted]
    )
    if wanted and all(isinstance(item, bool | np.bool_) for item in wanted):
        if len(wanted) != len(names):
            raise ValueError(f"always_keep is a mask of {len(wanted)} for {len(names)} columns.")
        return np.flatnonzero(wanted).tolist()
    positions = []
    for item in wanted:
        if item in names:
            positions.append(names.get_loc(item))
        elif isinstance(item, Integral) and -len(names) <= int(item) < len(names):
            positions.append(int(item))
        else:
            raise ValueError(f"always_keep has {item!r}, which is no column's name or position.")
    return positions
