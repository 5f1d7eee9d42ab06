"""What a user demands of any selection: features that stay, a limit, groups and costs."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fspl_tpot.data.feature_names import feature_mask
from fspl_tpot.runtime import parameters as rules
from fspl_tpot.selection.filters import keep_count

_COST = rules.number(lambda value: 0 <= value < np.inf, "a number of at least zero")


@dataclass(frozen=True, eq=False)
class Constraints:
    """Arrays have one entry per feature. A feature in no group is a group of its own."""

    required: np.ndarray
    #: The most features to keep, the required ones included.
    max_features: int
    #: The position of the first feature of the feature's group.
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
        group_masks = _group_masks(names, feature_groups or {})
        group_of = np.arange(len(names))
        for mask in group_masks.values():
            group_of[mask] = mask.argmax()
        group_sizes = np.bincount(group_of)[group_of]
        group_costs = _group_costs(names, costs or {}, group_masks, group_sizes)

        named = feature_mask(names, always_keep, "always_keep")
        required = np.isin(group_of, group_of[named])
        limit = len(names) if max_features is None else keep_count(max_features, len(names))
        if limit < required.sum():
            raise ValueError(
                f"always_keep names {required.sum()} columns, and max_features allows {limit}."
            )
        if limit < group_sizes.min():
            raise ValueError(f"Every feature group is larger than max_features, which is {limit}.")
        return cls(required, limit, group_of, group_costs)

    @cached_property
    def largest_group(self) -> int:
        return int(np.bincount(self.group_of).max())

    @property
    def extra_costs(self) -> np.ndarray:
        """A required feature is there anyway, so it is preferred to its copies."""
        return np.where(self.required, 0, self.costs)

    def cost(self, kept: np.ndarray) -> float:
        """What the kept features cost, with each group paid for once."""
        groups = np.unique(self.group_of[kept])
        return float(self.costs[groups].sum())

    def arrange(self, order: np.ndarray, then: np.ndarray | None = None) -> np.ndarray:
        """The required features, the order, and ``then`` the features of a mask.

        A group stands whole at the place of its best feature. A group that does not fit within
        the limit makes way for smaller ones.
        """
        parts = [np.flatnonzero(self.required), order]
        if then is not None:
            parts.append(np.flatnonzero(then))
        order = pd.unique(np.concatenate(parts).astype(np.intp))
        if self.largest_group == 1:
            return order

        groups = self._fitting_groups_first(pd.unique(self.group_of[order]))
        place_of_group = np.full(len(self.group_of), np.inf)
        place_of_group[groups] = np.arange(len(groups))
        places = place_of_group[self.group_of]
        n_placed = np.isfinite(places).sum()
        return np.argsort(places, kind="stable")[:n_placed]

    def _fitting_groups_first(self, groups: np.ndarray) -> list[int]:
        group_sizes = np.bincount(self.group_of).tolist()
        room = self.max_features
        fitting = []
        too_large = []
        for group in groups.tolist():
            if group_sizes[group] <= room:
                fitting.append(group)
                room -= group_sizes[group]
            else:
                too_large.append(group)
        return fitting + too_large

    def cut(self, order: np.ndarray, size: int) -> int:
        """The length nearest to ``size`` at which an arranged order ends with a whole group.

        It rounds up, unless that would take a size within the limit beyond it.
        """
        if size == 0:
            return 0
        n_required = self.required.sum()
        # No later feature can matter, and the order of a wide table is long.
        order = order[: int(size) + self.largest_group + n_required]
        group_starts = np.flatnonzero(np.diff(self.group_of[order])) + 1
        lengths = np.r_[group_starts, len(order)]
        lengths = lengths[lengths >= n_required]
        if size <= self.max_features:
            lengths = lengths[lengths <= self.max_features]
        if not len(lengths):
            return 0
        long_enough = lengths[lengths >= size]
        return int(long_enough[0] if len(long_enough) else lengths[-1])

    def largest_size(self, order: np.ndarray) -> int:
        """How many features of an arranged order fit within the limit."""
        return self.cut(order, min(self.max_features, len(order)))


def _group_masks(names: pd.Index, feature_groups: Mapping[Any, Any]) -> dict[Any, np.ndarray]:
    """The mask of each group, by its name."""
    masks = {}
    n_groups_of_feature = np.zeros(len(names), dtype=int)
    for name, features in feature_groups.items():
        masks[name] = feature_mask(names, features, f"The feature group {name!r}")
        n_groups_of_feature[masks[name]] += 1
    in_several = names[n_groups_of_feature > 1]
    if len(in_several):
        raise ValueError(f"{in_several[0]!r} is in more than one of feature_groups.")
    return masks


def _group_costs(
    names: pd.Index,
    costs: Mapping[Any, float],
    group_masks: dict[Any, np.ndarray],
    group_sizes: np.ndarray,
) -> np.ndarray:
    """For each feature, what its group costs. By default that is 1 for each member."""
    group_costs = group_sizes.astype(float)
    for name, cost in costs.items():
        rules.check(f"The cost of {name!r}", cost, _COST)
        if name in group_masks:
            mask = group_masks[name]
        else:
            mask = feature_mask(names, [name], "costs")
            if (group_sizes[mask] > 1).any():
                raise ValueError(f"costs has {name!r}, which is in a group. Name the group.")
        group_costs[mask] = cost
    return group_costs
