"""From the cross-validated shortlist to one selection, and all that the selector says of it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from fspl_tpot.meta.recommendation import Recommendation
from fspl_tpot.selection.spec import PipelineSpec
from fspl_tpot.selection.two_stages import SharedSelections
from fspl_tpot.selector.constraints import Constraints
from fspl_tpot.selector.cross_validation import FoldResults, effective_rows
from fspl_tpot.selector.downstream import DownstreamModel
from fspl_tpot.selector.verdict import Findings

#: The chance of a false alarm that each of two tests for any signal is allowed.
_SIGNIFICANCE = 0.02
_FEW_ROWS, _VERY_FEW_ROWS = 250, 100


@dataclass(frozen=True, eq=False)
class Outcome:
    """The pipelines that were tried, with the stages on all rows and the results on the folds."""

    specs: list[PipelineSpec]
    stages: SharedSelections
    constraints: Constraints
    downstream: DownstreamModel
    results: FoldResults

    def has_signal(self) -> bool:
        """Whether a feature beats shuffles, a selection a dummy model, or all features shuffles."""
        return (
            self.stages.evidence.q_values.min() <= _SIGNIFICANCE
            or self.results.lead_over_chance(self.downstream.scoring) > 1
            or overall_p_value(self.stages.data, self.stages.seed) <= _SIGNIFICANCE
        )

    def is_inconclusive(self) -> bool:
        """Whether the rows are too few to exclude a signal, or to confirm one that is hinted at."""
        hint = self.results.lead_over_chance(self.downstream.scoring) > 1 / 3
        return effective_rows(self.stages.target) < (_FEW_ROWS if hint else _VERY_FEW_ROWS)

    @cached_property
    def _table(self) -> pd.DataFrame:
        """One row per pipeline: its size and cost on all rows, and its score on the folds."""
        masks = [self.constraints.apply(self.stages, spec)[1] for spec in self.specs]
        scores = pd.DataFrame(self.results.scores)
        return pd.DataFrame(
            {
                "size": [mask.sum() for mask in masks],
                "cost": [self.constraints.cost(mask) for mask in masks],
                "score": scores.mean(),
                "standard_error": scores.sem(),
            }
        )

    def cheapest_within(self, tolerance: float) -> int:
        """The position of the cheapest pipeline whose score is that close to the best."""
        scores = self._table["score"]
        good = self._table[scores >= scores.max() - tolerance]
        return int(good.sort_values(["cost", "size", "score"], ascending=[1, 1, 0]).index[0])

    def curve(self, winner: PipelineSpec) -> pd.DataFrame:
        """The selector's ``curve_``."""
        curve = self._table.assign(selected=[spec == winner for spec in self.specs])
        curve = curve.dropna(subset="score").sort_values(["size", "selected", "score"])
        return curve.drop_duplicates("size", keep="last", ignore_index=True)

    def frequency(self, winner: PipelineSpec) -> np.ndarray:
        """The share of the folds in which a pipeline kept each feature; NaN if it was not run."""
        n_features, folds = self.stages.data.shape[1], self.results.kept
        if not folds or winner not in self.specs:
            return np.full(n_features, np.nan)
        kept = np.concatenate([fold[self.specs.index(winner)] for fold in folds])
        return np.bincount(kept, minlength=n_features) / len(folds)

    def findings(self, winner: PipelineSpec, has_signal: bool) -> Findings:
        """What the verdict rests on."""
        n_distinct = np.count_nonzero(self.stages.ordering().scores("guided"))
        scores = pd.DataFrame(self.results.scores)
        selected = scores.loc[:, [spec == winner for spec in self.specs]].mean(axis=1)
        whole = scores.loc[:, self._table["size"] >= n_distinct].mean(axis=1)
        return Findings(
            has_signal,
            self.downstream.scoring,
            self.downstream.title,
            score=selected.mean(),
            score_of_all=whole.mean(),
            dummy_score=pd.Series(self.results.dummy_scores).mean(),
            margin=np.fmax((selected - whole).sem(), pd.Series(self.results.points).mean()),
        )


def keep_best(
    advice: Recommendation, table: pd.DataFrame, winner: int, k: int
) -> tuple[Recommendation, pd.DataFrame]:
    """Cut both to ``k`` pipelines: the first pick, the winner, and the best of the rest."""
    best = list(dict.fromkeys([winner, 0, *table["regret"].to_numpy().argsort()]))
    rows = sorted(best[:k])
    shorter = replace(
        advice,
        pipelines=[advice.pipelines[row] for row in rows],
        regrets=[advice.regrets[row] for row in rows],
        _covariance=advice._covariance[np.ix_(rows, rows)],
    )
    return shorter, table.iloc[rows].set_axis(table.index[: len(rows)])
