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
TOP_K = 9
_RESAMPLES = 2000


@dataclass(frozen=True, eq=False)
class Study:
    """Frames with one row per table. A random pick counts at its mean, so it has no column."""

    tables: pd.DataFrame  #: hash, family and source
    scores: pd.DataFrame  #: in points; one column per pipeline
    picks: pd.DataFrame  #: one column per method, and the fold
    scoring: str
    genes: list[str]  #: the meta-model's learner in each fold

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
        return values[np.arange(len(values)), self.scores.columns.get_indexer(self.picks[method])]

    def wins(self) -> pd.DataFrame:
        """On how many tables each pipeline is best, ties included, and best alone."""
        best = self.regrets == 0
        specs = [PipelineSpec.from_name(name) for name in best]
        return pd.DataFrame(
            {
                "filter": [spec.filter for spec in specs],
                "embedded": [spec.embedded for spec in specs],
                "wins": best.sum(),
                "sole_wins": best[best.sum(axis=1) == 1].sum(),
                "regret": self.regrets.mean().round(3),
            }
        )

    def summary(self) -> dict[str, Any]:
        """Everything, as plain data."""
        methods = {name: self._figures(name) for name in self.methods}
        baselines = [name for name in methods if not name.startswith("fspl")]
        runner_up = min(baselines, key=lambda name: methods[name]["regret"])
        result = {
            "datasets": len(self.scores),
            "families": self.tables["family"].nunique(),
            "scoring": self.scoring,
            "tie_rate": float(((self.regrets == 0).sum(axis=1) > 1).mean()),
            "methods": methods,
            "runner_up": self._compare(runner_up),
            "genes": self.genes,
            "wins": self.wins().to_dict("records"),
            "tables": [
                {
                    "name": name,
                    "family": self.tables.loc[name, "family"],
                    "fold": picks.pop("fold"),
                    "picks": picks,
                    "scores": self.scores.loc[name].to_dict(),
                }
                for name, picks in self.picks.to_dict("index").items()
            ],
        }
        if "fspl_start" in methods:
            result["against_start"] = self._compare("fspl_start")
        return result

    def _figures(self, method: str) -> dict[str, Any]:
        regrets = self.of_picks(method, self.regrets)
        # A hit at k is a score at least the k-th highest, so ties share the better place.
        places, best = self.scores.rank(axis=1, ascending=False, method="min"), self.regrets == 0

        def top1_of(part: str) -> float:
            parts = self.wins()[part].to_numpy()
            shared_with_best = best.to_numpy() @ (parts[:, None] == parts)
            return float(self.of_picks(method, shared_with_best).mean())

        return {
            "label": LABELS[method],
            "regret": float(regrets.mean()),
            "regret_interval": self._interval(regrets),
            "top_k": [float(self.of_picks(method, places <= k + 1).mean()) for k in range(TOP_K)],
            "filter_top1": top1_of("filter"),
            "embedded_top1": top1_of("embedded"),
        }

    def _compare(self, other: str) -> dict[str, Any]:
        """One-tailed paired tests of FSPL having the lower regret."""
        gains = (self.of_picks(other, self.regrets) - self.of_picks("fspl", self.regrets)).round(9)
        testable = len(gains) > 1 and gains.any()
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # About small samples, which the counts show.
            t_test = stats.ttest_1samp(gains, 0, alternative="greater").pvalue if testable else None
            wilcoxon = stats.wilcoxon(gains, alternative="greater").pvalue if testable else None
        return {
            "method": other,
            "gain": float(gains.mean()),
            "gain_interval": self._interval(gains),
            "wins": int((gains > 0).sum()),
            "ties": int((gains == 0).sum()),
            "losses": int((gains < 0).sum()),
            "t_test_p": t_test,
            "wilcoxon_p": wilcoxon,
        }

    def _interval(self, values: np.ndarray) -> list[float]:
        """The 95% bootstrap interval of a mean over tables. Families are drawn whole."""
        family = pd.factorize(self.tables["family"])[0]
        sums, sizes = np.bincount(family, values), np.bincount(family)
        draws = np.random.default_rng(0).integers(len(sums), size=(_RESAMPLES, len(sums)))
        means = sums[draws].sum(axis=1) / sizes[draws].sum(axis=1)
        return np.quantile(means, [0.025, 0.975]).tolist()
