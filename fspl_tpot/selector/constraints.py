"""What a user demands of any selection: features that stay, a limit, groups and costs."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fspl_tpot.data.feature_names import feature_mask
from fspl_tpot.runtime import parameters as rules
from fspl_tpot.selection.filters import keep_count
from fspl_tpot.selection.spec import PipelineSpec
from fspl_tpot.selection.two_stages import NONE, Selection, SharedSelections

_COST = rules.number(lambda value: 0 <= value < np.inf, "a number of at least zero")


@dataclass(frozen=True, eq=False)
class Constraints:
    """Arrays have one entry per feature. A feature in no group is a group of its own."""

    required: np.ndarray
    #: The most features to keep, the required ones included.
    most: int
    group_of: np.ndarray
    #: What the feature's whole group costs.
    costs: np.ndarray

    @classmethod
    def of(
        cls,
        names: pd.Index,
        always_keep: Any = None,
        max_features: Any = None,
        feature_groups: Mapping[Any, Any] | None = None,
        costs: Mapping[Any, float] | None = None,
    ) -> "Constraints":
        """Check a selector's arguments against a table's features."""
        members = {
            name: feature_mask(names, features, f"The feature group {name!r}")
            for name, features in (feature_groups or {}).items()
        }
        group_of = np.arange(len(names))
        if members and (shared := np.sum(list(members.values()), axis=0) > 1).any():
            raise ValueError(f"{names[shared][0]!r} is in more than one of feature_groups.")
        for mask in members.values():
            group_of[mask] = mask.argmax()
        sizes = np.bincount(group_of)[group_of]
        prices = sizes.astype(float)
        for name, cost in (costs or {}).items():
            rules.check(f"The cost of {name!r}", cost, _COST)
            mask = members[name] if name in members else feature_mask(names, [name], "costs")
            if name not in members and (sizes[mask] > 1).any():
                raise ValueError(f"costs has {name!r}, which is in a group. Name the group.")
            prices[mask] = cost
        required = np.isin(group_of, group_of[feature_mask(names, always_keep, "always_keep")])
        most = len(names) if max_features is None else keep_count(max_features, len(names))
        if most < required.sum():
            raise ValueError(
                f"always_keep names {required.sum()} columns, and max_features allows {most}."
            )
        if most < sizes.min():
            raise ValueError(f"Every feature group is larger than max_features, which is {most}.")
        return cls(required, most, group_of, prices)

    @property
    def extra_costs(self) -> np.ndarray:
        """A required feature is there anyway, so it is preferred to its copies."""
        return np.where(self.required, 0, self.costs)

    def cost(self, kept: np.ndarray) -> float:
        """What the kept features cost, with each group paid for once."""
        return float(self.costs[np.unique(self.group_of[kept])].sum())

    def apply(self, stages: SharedSelections, spec: PipelineSpec) -> tuple[Selection, np.ndarray]:
        """What a pipeline selects, and the features that are kept within the constraints."""
        selection = stages.select(spec.filter, spec.embedded, spec.keep, spec.strength)
        kept = np.isin(self.group_of, self.group_of[selection.kept | self.required])
        if kept.sum() <= self.most:
            return selection, kept
        groups, sizes = set(self.group_of[self.required]), np.bincount(self.group_of)
        room = self.most - self.required.sum()
        for feature in np.lexsort([-merits(stages, spec, selection), ~selection.kept]):
            if not room or (groups and not selection.kept[feature]):
                break
            if (group := self.group_of[feature]) not in groups and sizes[group] <= room:
                groups.add(group)
                room -= sizes[group]
        return selection, np.isin(self.group_of, list(groups))


def merits(stages: SharedSelections, spec: PipelineSpec, selection: Selection) -> np.ndarray:
    """The score by which a pipeline's last stage orders the features."""
    if spec.is_stepwise:
        return stages.ordering(spec.filter, spec.keep).scores(spec.embedded)
    if spec.embedded != NONE:
        return selection.importances
    return stages.ranking("blend" if spec.filter == NONE else spec.filter)
