"""What a search's model will score on new rows, though the same folds chose it among many.

The choice is repeated on bootstrap samples of the rows, from the stored predictions, so nothing is
fitted. On the rows that a sample leaves out, the model still has the luck that it was chosen for,
and the sample's own choice has not. Their difference is the optimism of the model's score.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fspl_tpot.data.estimate import Estimate, Uncertainty, estimate_score, n_informative_rows
from fspl_tpot.data.held_out import HeldOut, Score
from fspl_tpot.data.splits import Fold
from fspl_tpot.data.weights import unit_weights
from fspl_tpot.learners.ensemble import decide
from fspl_tpot.learners.ensemble_selection import Candidate, QuickBlend, choice_rows, mean_outputs

#: The choice is repeated until so many rows were left out, within the next two bounds.
_ENOUGH_LEFT_OUT_ROWS = 10_000
_MIN_RESAMPLES = 4
_MAX_RESAMPLES = 20
#: A bootstrap sample leaves out this share of the rows.
_LEFT_OUT_SHARE = 0.37


class OtherChoice(NamedTuple):
    """The rows that a bootstrap sample left out, and its own choice's outputs for them."""

    rows: np.ndarray
    outputs: np.ndarray


def choose_again(
    candidates: Sequence[Candidate], n_members: int, held_out: HeldOut
) -> list[OtherChoice]:
    """The choices of some bootstrap samples. Rows of one group are drawn together."""
    if len(candidates) < 2:
        return []
    rows = choice_rows(held_out.data.target)
    target = held_out.data.target.take(rows)
    units = held_out.units[rows]
    wanted = _ENOUGH_LEFT_OUT_ROWS / (_LEFT_OUT_SHARE * len(rows))
    rng = np.random.default_rng(0)

    choices = []
    for _ in range(int(np.clip(wanted, _MIN_RESAMPLES, _MAX_RESAMPLES))):
        times_drawn = rng.poisson(size=units.max() + 1)[units]
        left_out = np.flatnonzero(times_drawn == 0)
        if not 0 < len(left_out) < len(rows) or not target.take(left_out).varies:
            continue
        resampled = replace(target, weights=times_drawn * unit_weights(target))
        blend = QuickBlend.of(candidates, resampled, n_steps=n_members)
        outputs = mean_outputs(blend.members, blend.weights, rows[left_out])
        choices.append(OtherChoice(rows[left_out], outputs))
    return choices


def optimism(
    outputs: np.ndarray, threshold: float, choices: Sequence[OtherChoice], held_out: HeldOut
) -> float:
    """How much of the score of a model's ``outputs`` is owed to its having been chosen."""
    if not choices:
        return 0.0
    # All samples are scored as one, since a user's scorer can be slow.
    rows = np.concatenate([choice.rows for choice in choices])
    other_outputs = np.vstack([choice.outputs for choice in choices])

    def score(of_rows: np.ndarray) -> float:
        return held_out.score_of_rows(rows, of_rows, decide(of_rows, threshold))

    try:
        lead = score(outputs[rows]) - score(other_outputs)
    except ValueError:  # Some metrics need every class, and these rows lack one.
        return 0.0
    lead *= held_out.scale_to_fold(len(rows), outputs, decide(outputs, threshold))
    return lead if lead > 0 else 0.0


def corrected_estimate(
    score: Score, optimism: float, held_out: HeldOut, folds: Sequence[Fold]
) -> Estimate:
    """A score on the folds less its optimism, with the interval that a formula's would have."""
    n_test_rows = sum(len(test) for _, test in folds)
    n_training_rows = sum(len(train) for train, _ in folds)
    uncertainty = Uncertainty(
        test_to_train_ratio=n_test_rows / n_training_rows,
        n_informative_rows=n_informative_rows(held_out.data.target),
    )
    scoring = "roc_auc" if held_out.scorer is None else held_out.scorer.name
    corrected = Score(score.folds - optimism, score.jackknife)
    return estimate_score([corrected], uncertainty, scoring)
