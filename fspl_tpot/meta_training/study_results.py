"""The figures of a study, all computed from each table's scores and each method's picks."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from fspl_tpot.selection.spec import PipelineSpec

LABELS = {
    "fspl": "FSPL",
    "fspl_start": "FSPL's starting gene, without the search",
    "paper": "The paper's framing",
    "random": "A random pick",
    "single_best": "The best constant answer",
    "nearest": "Nearest datasets (our re-implementation of auto-sklearn's way)",
    "ranking": "A learnt ranking (our re-implementation of AutoBagging's way)",
}
#: The share of picks that are among the k best pipelines is given for each k up to this.
TOP_K = 9
#: A bootstrap interval comes from this many samples of the families.
_RESAMPLES = 2000


@dataclass(frozen=True, eq=False)
class Study:
    """Frames with one row per table. A random pick counts at its mean, so it has no column."""

    #: Each table's hash, family and source.
    tables: pd.DataFrame
    #: The scores in points, with one column per pipeline.
    scores: pd.DataFrame
    #: The name of the pipeline that each method picked, and the table's fold.
    picks: pd.DataFrame
    scoring: str
    #: The meta-model's learner in each fold.
    genes: list[str]

    @property
    def methods(self) -> list[str]:
        return [name for name in LABELS if name in self.picks or name == "random"]

    @property
    def regrets(self) -> pd.DataFrame:
        """Each pipeline's points below the table's best."""
        return self.scores.rsub(self.scores.max(axis=1), axis=0)

    def of_picks(self, method: str, values: Any) -> np.ndarray:
        """For each table, the value that belongs to the method's pick."""
        values = np.asarray(values, dtype=float)
        if method == "random":
            return values.mean(axis=1)
        picked = self.scores.columns.get_indexer(self.picks[method])
        return values[np.arange(len(values)), picked]

    def wins(self) -> pd.DataFrame:
        """On how many tables each pipeline is best, ties included, and best alone."""
        is_best = self.regrets == 0
        has_one_winner = is_best.sum(axis=1) == 1
        specs = [PipelineSpec.from_name(name) for name in self.scores]
        return pd.DataFrame(
            {
                "filter": [spec.filter for spec in specs],
                "embedded": [spec.embedded for spec in specs],
                "wins": is_best.sum(),
                "sole_wins": is_best[has_one_winner].sum(),
                "regret": self.regrets.mean().round(3),
            }
        )

    def summary(self) -> dict[str, Any]:
        """Everything, as plain data."""
        methods = {name: self._figures(name) for name in self.methods}
        baselines = [name for name in methods if not name.startswith("fspl")]
        runner_up = min(baselines, key=lambda name: methods[name]["regret"])
        n_winners = (self.regrets == 0).sum(axis=1)
        result = {
            "datasets": len(self.scores),
            "families": self.tables["family"].nunique(),
            "scoring": self.scoring,
            "tie_rate": float((n_winners > 1).mean()),
            "methods": methods,
            "runner_up": self._compare(runner_up),
            "genes": self.genes,
            "wins": self.wins().to_dict("records"),
            "tables": self._table_records(),
        }
        if "fspl_start" in methods:
            result["against_start"] = self._compare("fspl_start")
        return result

    def _table_records(self) -> list[dict[str, Any]]:
        records = []
        for name, picks in self.picks.to_dict("index").items():
            fold = picks.pop("fold")
            records.append(
                {
                    "name": name,
                    "family": self.tables.loc[name, "family"],
                    "fold": fold,
                    "picks": picks,
                    "scores": self.scores.loc[name].to_dict(),
                }
            )
        return records

    def _figures(self, method: str) -> dict[str, Any]:
        regrets = self.of_picks(method, self.regrets)
        # A hit at k is a score at least the k-th highest, so ties share the better place.
        places = self.scores.rank(axis=1, ascending=False, method="min")
        top_k = [float(self.of_picks(method, places <= k).mean()) for k in range(1, TOP_K + 1)]
        return {
            "label": LABELS[method],
            "regret": float(regrets.mean()),
            "regret_interval": self._interval(regrets),
            "top_k": top_k,
            "filter_top1": self._share_with_best_stage(method, "filter"),
            "embedded_top1": self._share_with_best_stage(method, "embedded"),
        }

    def _share_with_best_stage(self, method: str, stage: str) -> float:
        """How often the pick has the same "filter", or "embedded" method, as a best pipeline."""
        names = self.wins()[stage].to_numpy()
        have_same_stage = names[:, None] == names
        is_best = (self.regrets == 0).to_numpy()
        has_stage_of_a_best = is_best @ have_same_stage
        return float(self.of_picks(method, has_stage_of_a_best).mean())

    def _compare(self, other: str) -> dict[str, Any]:
        """One-tailed paired tests of FSPL having the lower regret."""
        gains = self.of_picks(other, self.regrets) - self.of_picks("fspl", self.regrets)
        gains = gains.round(9)  # A floating-point error must not turn a tie into a win.
        t_test_p = None
        wilcoxon_p = None
        if len(gains) > 1 and gains.any():
            with warnings.catch_warnings():
                # They warn of small samples, which the counts show anyway.
                warnings.simplefilter("ignore")
                t_test_p = stats.ttest_1samp(gains, 0, alternative="greater").pvalue
                wilcoxon_p = stats.wilcoxon(gains, alternative="greater").pvalue
        return {
            "method": other,
            "gain": float(gains.mean()),
            "gain_interval": self._interval(gains),
            "wins": int((gains > 0).sum()),
            "ties": int((gains == 0).sum()),
            "losses": int((gains < 0).sum()),
            "t_test_p": t_test_p,
            "wilcoxon_p": wilcoxon_p,
        }

    def _interval(self, values: np.ndarray) -> list[float]:
        """The 95% bootstrap interval of a mean over tables. Families are drawn whole."""
        family_of_table, families = pd.factorize(self.tables["family"])
        sums = np.bincount(family_of_table, values)
        sizes = np.bincount(family_of_table)
        rng = np.random.default_rng(0)
        draws = rng.integers(len(families), size=(_RESAMPLES, len(families)))
        means = sums[draws].sum(axis=1) / sizes[draws].sum(axis=1)
        return np.quantile(means, [0.025, 0.975]).tolist()
