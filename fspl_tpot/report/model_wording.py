"""The opening of a page on a model or a formula, for a reader who knows no statistics."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fspl_tpot.data.leaks import POSSIBLE_LEAK
from fspl_tpot.data.target import CLASSIFICATION, SURVIVAL, Target
from fspl_tpot.report.evidence import Lead
from fspl_tpot.report.phrases import MAY_LEAK, quoted

#: With fewer rows of a class, or fewer events, the scores say little.
_FEW_ROWS = 10
#: With two classes, these scores are about one of them.
_SCORES_OF_ONE_CLASS = ("average_precision", "f1", "jaccard", "precision", "recall")


@dataclass(frozen=True, kw_only=True)
class Standing:
    """How a model stands against guessing and a linear model. None was not measured."""

    #: "model" or "formula".
    noun: str
    #: The name of the score within a sentence, without an article.
    metric: str
    on_guessing: Lead | None
    #: The same by ROC AUC. A score of the labels can hide all that is known of a rare class.
    ranking_on_guessing: Lead | None = None
    on_linear: Lead | None = None
    ranking_on_linear: Lead | None = None

    @property
    def has_signal(self) -> bool:
        """For classes the ranking decides, and otherwise the score."""
        lead = self.ranking_on_guessing or self.on_guessing
        return lead is not None and lead.is_clear

    @property
    def ranks_better_than_linear(self) -> bool:
        return self.ranking_on_linear is not None and self.ranking_on_linear.is_clear

    @property
    def linear_will_do(self) -> bool:
        """Whether the linear model scores clearly higher, or as high without ranking worse."""
        if self.on_linear is None:
            return False
        is_as_good = self.on_linear.size <= 0 and not self.ranks_better_than_linear
        return is_as_good or self.on_linear.is_clear_loss

    @property
    def has_lead_in_score(self) -> bool:
        return self.on_guessing is not None and self.on_guessing.is_clear


def opening(standing: Standing, target: str, rows: str, concerns: list[str]) -> str:
    """What was found, and how sure that is. ``rows`` reads like "84 test rows"."""
    finding = _finding(standing, target, rows)
    if any(concern.startswith(POSSIBLE_LEAK) for concern in concerns):
        return f"{finding} {MAY_LEAK}"
    return finding


def _finding(standing: Standing, target: str, rows: str) -> str:
    the_model = f"the {standing.noun}"
    if standing.has_signal:
        claim = f"{the_model} predicts {target}"
        if not standing.has_lead_in_score:
            # Only the ranking is better. The answers may be the same for every row.
            claim = f"{the_model}'s probabilities predict {target}"
        return f"On {rows}, {claim} better than guessing, by more than luck would explain."
    lead = standing.ranking_on_guessing or standing.on_guessing
    if lead is None:
        return f"On {rows}, {the_model} was scored for {target}, but not compared with guessing."
    if lead.is_clear_loss:
        return (
            f"On {rows}, {the_model} predicts {target} worse than guessing, by more than luck "
            "would explain."
        )
    return (
        f"On {rows}, {the_model} does not predict {target} clearly better than guessing: any lead "
        "could be luck."
    )


def untrusted_opening(cause: str) -> str:
    return f"This result cannot be trusted, because {cause}."


def against_linear(standing: Standing) -> str:
    """A sentence on the linear model. Where that does as well, the concerns say so instead."""
    lead = standing.on_linear
    if lead is None or not standing.has_signal or standing.linear_will_do:
        return ""
    simpler = "a plain linear model, which is simpler"
    if lead.is_clear:
        return f"It clearly beats {simpler}."
    if standing.ranks_better_than_linear:
        return f"It ranks the rows clearly better than {simpler}."
    return f"These rows do not show that it beats {simpler}."


def in_comparison(lead: Lead) -> str:
    """The words before "than"."""
    if lead.is_clear:
        return "better"
    return "worse" if lead.is_clear_loss else "not clearly better"


def against_guessing(standing: Standing) -> str:
    """For example, "better than guessing". It says so if only the ranking is."""
    lead = standing.ranking_on_guessing or standing.on_guessing
    assert lead is not None
    text = f"{in_comparison(lead)} than guessing"
    if standing.has_signal and not standing.has_lead_in_score:
        text += " at ranking the rows"
    return text


def standing_concerns(standing: Standing) -> list[str]:
    """Where guessing or the linear model does as well."""
    noun = standing.noun
    if not standing.has_signal:
        if standing.on_guessing is None and standing.ranking_on_guessing is None:
            return []
        return [f"Do not rely on the {noun}: these rows do not show that it beats guessing."]

    found = []
    if standing.on_guessing is not None and not standing.has_lead_in_score:
        found.append(
            f"The {noun} ranks the rows better than guessing, but these rows do not show that its "
            f"{standing.metric} is better too."
        )
    if standing.on_linear is not None and standing.linear_will_do:
        how = "better" if standing.on_linear.is_clear_loss else "as well"
        found.append(f"A plain linear model does {how}, and is simpler.")
    return found


def scored_class(target: Target, name: str, scoring: Any) -> str:
    """A sentence on the class that a score is about, which need not be that of the charts."""
    if name not in _SCORES_OF_ONE_CLASS or len(target.classes) != 2:
        return ""
    label = getattr(scoring, "pos_label", target.classes[1])
    return f"It is measured for {quoted(label)}."


def few_rows_concerns(target: Target) -> list[str]:
    """Where the tested rows are too few for a score."""
    if target.task == SURVIVAL and target.n_events < _FEW_ROWS:
        return ["There are fewer than ten events, so the score says little."]
    if target.task == CLASSIFICATION:
        counts = np.bincount(target.values, minlength=len(target.classes))
        if counts.min() < _FEW_ROWS:
            return ["A class has fewer than ten test rows, so the scores say little about it."]
    return []


def caution(concerns: list[str], standing: Standing, *, has_leak_check: bool) -> str:
    """The line under the opening: the concerns or, without any, what was checked."""
    if concerns:
        return " ".join(["Be careful.", *concerns])
    sentences = []
    if standing.has_signal:
        sentences.append(f"Checked: the {standing.noun} beats guessing on these rows.")
    if has_leak_check:
        sentences.append("No single feature is a copy of what is predicted.")
    else:
        sentences.append("Whether a feature gives the answer away was not checked.")
    return " ".join(sentences)
