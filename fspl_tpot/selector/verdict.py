"""A fitted selector's result in plain words."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from fspl_tpot.runtime.errors import list_names

NO_SIGNAL = "No feature predicts the target better than chance."


class NoSignalWarning(UserWarning):
    """No feature predicts the target better than chance.

    ``FSPLSelector`` warns so where no feature beats shuffled copies of itself, no selection
    beats a dummy model in cross-validation, and all features together do not beat shuffles either.

    Examples
    --------
    >>> import warnings
    >>> import numpy as np
    >>> from fspl_tpot import FSPLSelector
    >>> X = np.random.default_rng(0).normal(size=(200, 20))
    >>> with warnings.catch_warnings(record=True) as caught:
    ...     warnings.simplefilter("always")
    ...     selector = FSPLSelector().fit(X, np.arange(200) % 2)
    >>> caught[0].category.__name__
    'NoSignalWarning'
    """


@dataclass(frozen=True)
class Findings:
    """What cross-validation showed, beyond a selector's public attributes. NaN is unknown."""

    has_signal: bool
    scoring: str
    model: str
    score: float
    score_of_all: float
    dummy_score: float
    #: A difference in score up to this size is no loss to speak of.
    margin: float

    @property
    def title(self) -> str:
        plain = self.scoring.replace("neg_", "negative ").replace("_", " ")
        plain = plain if self.scoring.isidentifier() else "the score"
        return _SCORES[self.scoring][0] if self.scoring in _SCORES else plain

    @property
    def meaning(self) -> str:
        """What the score means, as a sentence."""
        other = f"is higher for a better model, and {self.dummy_score:.3g} for guessing"
        meaning = _SCORES.get(self.scoring, ("", other))[1]
        return f"{self.title[0].upper()}{self.title[1:]} {meaning}."


def explain_selection(selector: Any) -> list[str]:
    """The verdict, the strongest features, what was dropped, cautions, and last the method."""
    columns: pd.DataFrame = selector.columns_.sort_values("rank")
    findings: Findings | None = getattr(selector, "_findings", None)
    kept, dropped = columns[columns["kept"]], columns[~columns["kept"]]
    if findings is None:  # The selector was fitted by the first release.
        return [f"{len(kept):,} of {len(columns):,} features are kept.", *explain_method(selector)]
    lines = [_verdict(findings, columns, selector.fdr)]
    if len(kept) and findings.has_signal:
        strongest = "The strongest are" if len(kept) > 1 else "It is"
        lines.append(f"{strongest} {list_names(kept.index)}.")
    reasons = dropped["reason"].where(~dropped["reason"].str.contains(" a copy of "), "")
    for reason, features in dropped.groupby(reasons.to_numpy(), sort=False):
        subject = "it" if len(features) == 1 else "each"
        lines.append(
            f"{_count(len(features))} dropped because {subject} "
            f"{reason or 'is a copy, or nearly a copy, of a kept feature'}: "
            f"{list_names(features.index, 3)}."
        )
    return [*lines, *_cautions(selector, findings, kept), *explain_method(selector)]


def _verdict(findings: Findings, columns: pd.DataFrame, fdr: float | None) -> str:
    n_kept, n_features = int(columns["kept"].sum()), len(columns)
    if not findings.has_signal:
        if n_kept > 1:
            return f"{NO_SIGNAL} {n_kept:,} features are kept in case the rows are too few to tell."
        return NO_SIGNAL + " One is kept only so that a pipeline can run." * n_kept
    subject = f"{n_kept:,} of {n_features:,} features"
    verb, score = "is" if n_kept == 1 else "are", f"{findings.title} {findings.score:.3g}"
    if fdr is not None:
        rate = f"at an estimated false discovery rate of {100 * fdr:g}%"
        count = int((columns["q_value"] <= fdr).sum())
        related = f"{count:,} of {n_features:,} features {'is' if count == 1 else 'are'} related"
        return f"{related} to the target, {rate}." + f" {n_kept:,} {verb} kept." * (count != n_kept)
    if math.isnan(findings.score):
        return f"{subject} {verb} kept."
    if n_kept == n_features > 1:
        return f"All {n_features:,} features are kept: {score} in cross-validation."
    if math.isnan(findings.score_of_all):
        against = f"against {findings.dummy_score:.3g} for guessing"
        return f"{subject} {verb} kept: {score} in cross-validation, {against}."
    lead = findings.score - findings.score_of_all
    how = (
        "as well as"
        if abs(lead) <= findings.margin
        else "better than"
        if lead > 0
        else "less well than"
    )
    return (
        f"{subject} {'does' if n_kept == 1 else 'do'} {how} all of them: {score} against "
        f"{findings.score_of_all:.3g} in cross-validation."
    )


def _cautions(selector: Any, findings: Findings, kept: pd.DataFrame) -> Iterator[str]:
    if selector.leaks_:
        yield (
            f"Be careful: the target has a copy, {list_names(selector.leaks_)}, "
            "so the scores are meaningless."
        )
    if findings.has_signal and len(unstable := kept.index[kept["frequency"] < 0.5]):
        yield (
            f"Be careful: most folds did not keep {list_names(unstable)}, so other rows could give "
            "another list."
        )
    if not math.isnan(findings.score):
        yield (
            f"{findings.meaning} The scores are those of {findings.model}. The same folds chose "
            "the size, so they are a little optimistic."
        )


def explain_method(selector: Any) -> Iterator[str]:
    """Which pipeline was used, and what chose it."""
    advice, spec, most = selector.recommendation_, selector.best_spec_, selector.support_.sum()
    is_cut = not spec.is_stepwise and (selector.columns_["stage"] == "max_features").any()
    limit = f", then keep the best {most:,}" if is_cut else ""
    yield f"The method for this {selector.task_} task: {spec.describe()}{limit}."
    findings = getattr(selector, "_findings", None)
    if spec not in advice.pipelines or selector.fdr or (findings and not findings.has_signal):
        return
    source = f"The meta-model, whose nearest known tables are {', '.join(advice.nearest)},"
    if spec != advice.pipelines[0]:
        yield f"{source} proposed another pipeline first. Cross-validation chose this one."
    elif len(advice.pipelines) > 1 and selector.race_["folds"].any():
        yield f"{source} proposed that, and cross-validation agreed."
    else:
        yield f"{source} proposed that."


def _count(count: int) -> str:
    return "1 feature is" if count == 1 else f"{count:,} features are"
