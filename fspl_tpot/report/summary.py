"""What a nested evaluation means, in sentences: the verdict, and what to be careful of."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from fspl_tpot.display.wording import show_score
from fspl_tpot.report.nested_evaluation import NestedEvaluation
from fspl_tpot.runtime.errors import list_names
from fspl_tpot.selector.estimator import FSPLSelector
from fspl_tpot.selector.verdict import Findings

#: A list of features is in doubt if the folds' lists hold less than this share of it.
LEAST_AGREEMENT = 0.6
_NEARLY_PERFECT = 0.99


@dataclass(frozen=True, eq=False)
class Summary:
    """Reads the outer folds of one fitted selector."""

    selector: FSPLSelector
    found: NestedEvaluation

    @property
    def n_kept(self) -> int:
        return int(self.found.columns["kept"].sum())

    @property
    def findings(self) -> Findings:
        """The held-out scores, with the name and the meaning of the metric."""
        means, downstream = self.found.scores.mean(), self.found.downstream
        own = getattr(self.selector, "_findings", None)  # The first release has none.
        return Findings(
            has_signal=own is None or own.has_signal,
            scoring=downstream.scoring,
            model=downstream.title,
            score=means["selected"],
            score_of_all=means["all"],
            dummy_score=means["trivial"],
            margin=self.found.margins["all"],
        )

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% interval of the selection's score."""
        findings, margin = self.findings, self.found.margins["selected"]
        best = 0 if findings.scoring.startswith("neg_") else 1
        is_bounded = isinstance(self.selector.scoring, str | None)
        high = min(findings.score + margin, best) if is_bounded else findings.score + margin
        worst = 0 if findings.scoring == "roc_auc" else -math.inf
        return float(max(findings.score - margin, worst)), float(high)

    @property
    def suspects(self) -> list[str]:
        """The best feature, if it is no copy of the target and yet predicts it almost perfectly."""
        is_skill = self.found.downstream.scoring in ("roc_auc", "r2")
        if is_skill and self.found.best_alone >= _NEARLY_PERFECT and not self.selector.leaks_:
            return [str(self.found.columns["rank"].idxmin())]
        return []

    @property
    def is_usable(self) -> bool:
        """Whether the selection clearly beats guessing, without a leak."""
        findings = self.findings
        is_better = findings.score - findings.dummy_score > self.found.margins["dummy"]
        return bool(is_better and findings.has_signal and self.n_kept and not self.selector.leaks_)

    def score(self, value: float, sign: str = "") -> str:
        return show_score(value, self.found.point, sign)

    def verdict(self) -> str:
        """The result in one sentence."""
        findings, n_kept, n_features = self.findings, self.n_kept, len(self.found.columns)
        score = f"{findings.title} {self.score(findings.score)}"
        of_all, fdr = self.score(findings.score_of_all), self.selector.fdr
        rate = f"at an estimated false discovery rate of {100 * (fdr or 0):g}%"
        if leaks := self.selector.leaks_:
            return f"The scores are meaningless: the target has a copy, {list_names(leaks)}."
        if not n_kept:
            return f"None of the {n_features:,} features is related to the target, {rate}."
        if not self.is_usable:
            lead = findings.score - findings.dummy_score
            is_ahead = findings.has_signal and lead > self.found.margins["dummy"] / 2
            return (
                f"The selection is {'not clearly' if is_ahead else 'no'} better than guessing: "
                f"{score} against {self.score(findings.dummy_score)} on held-out rows."
            )
        if n_kept == n_features:
            return f"Every feature is kept: {score} on held-out rows."
        subject = f"{n_kept:,} of {n_features:,} features"
        if fdr is not None:
            return (
                f"{subject} {'is' if n_kept == 1 else 'are'} related to the target, {rate}: "
                f"{score} on held-out rows, against {of_all} with all features."
            )
        lead, do = findings.score - findings.score_of_all, "does" if n_kept == 1 else "do"
        if abs(lead) > max(findings.margin, self.found.point):
            how = f"{do} {'better' if lead > 0 else 'less well'} than"
        else:
            how = f"{do} as well as" if lead >= -self.found.point else "may do less well than"
        return f"{subject} {how} all of them: {score} against {of_all} on held-out rows."

    def warnings(self) -> Iterator[str]:
        """What the selector could not warn of itself."""
        found, findings, columns = self.found, self.findings, self.found.columns
        if self.suspects:
            yield (
                f"Possible leak: {list_names(self.suspects)} alone predicts the target almost "
                "perfectly. Unless it is known at the time of prediction, the scores are "
                "meaningless."
            )
        if (agreement := found.lists["agreement"].get(self.n_kept, 1)) < LEAST_AGREEMENT:
            yield (
                f"The final ranking disagrees with the folds': on average they had {agreement:.0%} "
                "of the kept features among their best. Other rows could give another list."
            )
        lead = findings.score_of_all - max(findings.score, findings.dummy_score)
        is_clear = findings.has_signal and lead > max(found.margins["all"], found.margins["dummy"])
        if is_clear and not self.is_usable:
            yield (
                f"All features together score {self.score(findings.score_of_all)}, so the "
                "selection misses something."
            )
        if len(found.scores) < found.n_folds:
            yield (
                "A fold's test rows all have one label, so the predictions of all folds are scored "
                "together. That can understate a weak model."
            )
        if len(aside := columns.index[columns["stage"] == "set aside"]):
            yield f"Set aside as identifiers or free text: {list_names(aside)}."
