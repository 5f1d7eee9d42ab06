"""What a user demands of any selection: features that stay, a limit, groups and costs."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fspl_tpot.data.feature_names import feature_mask
from fspl_tpot.runtime import parameters as rules
from fspl_tpot.selection.cache import NONE, Selection, SelectionCache
from fspl_tpot.selection.filters import keep_count
from fspl_tpot.selection.spec import PipelineSpec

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

    @cached_property
    def largest_group(self) -> int:
        return int(np.bincount(self.group_of).max())

    @property
    def extra_costs(self) -> np.ndarray:
        """A required feature is there anyway, so it is preferred to its copies."""
        return np.where(self.required, 0, self.costs)

    def cost(self, kept: np.ndarray) -> float:
        """What the kept features cost, with each group paid for once."""
        return float(self.costs[np.unique(self.group_of[kept])].sum())

    def arrange(self, order: np.ndarray, then: np.ndarray | None = None) -> np.ndarray:
        """The order, and ``then`` a mask's features. A group stands whole at its best place.

        A group that does not fit within the limit makes way for smaller ones.
        """
        order = pd.unique(
            np.r_[
                np.flatnonzero(self.required), order, [] if then is None else np.flatnonzero(then)
            ].astype(np.intp)
        )
        if self.largest_group == 1:
            return order
        sizes, groups = np.bincount(self.group_of), pd.unique(self.group_of[order])
        place, room = np.full(len(self.group_of), np.inf), self.most
        for number, group in enumerate(groups):
            place[group] = number + len(groups) * (sizes[group] > room)
            room -= sizes[group] * (sizes[group] <= room)
        place = place[self.group_of]
        return np.argsort(place, kind="stable")[: np.isfinite(place).sum()]

    def cut(self, order: np.ndarray, size: int) -> int:
        """The length nearest to ``size`` at which an arranged order ends with a whole group."""
        order = order[: int(size) + self.largest_group + self.required.sum()]
        ends = np.r_[np.flatnonzero(np.diff(self.group_of[order])) + 1, len(order)]
        ends = ends[(ends >= self.required.sum()) & ((ends <= self.most) | (size > self.most))]
        return (
            int(ends[min(np.searchsorted(ends, size), len(ends) - 1)]) if len(ends) and size else 0
        )

    def apply(self, shared: SelectionCache, spec: PipelineSpec) -> tuple[Selection, np.ndarray]:
        """What a fixed pipeline selects, and the features that are kept within the constraints."""
        selection = shared.select(spec.filter, spec.embedded, spec.keep, spec.strength)
        scores = (
            selection.importances
            if spec.embedded != NONE
            else shared.ranking("blend" if spec.filter == NONE else spec.filter)
        )
        order = self.arrange(
            np.argsort(-np.where(selection.kept, scores, -np.inf), kind="stable")[
                : selection.kept.sum()
            ]
        )
        return selection._replace(importances=np.maximum(scores, 0)), order[
            : self.cut(order, min(len(order), self.most))
        ]
