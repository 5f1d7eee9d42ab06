"""The penalty and the number of features, from folds that each choose their features afresh.

Chosen features look better than they are on the rows that chose them. A penalty that was tuned on
those rows would be too small, and the formula too sure of itself.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.estimate import n_informative_rows
from fspl_tpot.data.splits import Fold
from fspl_tpot.selection.stepwise import robust_targets
from fspl_tpot.selection.whitening import residuals
from fspl_tpot.terms.design import Design
from fspl_tpot.terms.models import model_for, scores_of

#: The rows are divided into this many folds.
_N_FOLDS = 5
#: No more of those are run than it takes to test this many informative rows.
_ENOUGH_TEST_ROWS = 400
#: The search for a penalty ends once the loss has risen this many times since the best one.
_PATIENCE_STEPS = 3
#: Features that look like noise stay only if they lower the loss by this many standard errors.
_STANDARD_ERRORS_TO_KEEP_UNRELATED = 0.5
#: Features that are related to the target go only if they raise it by this many.
_STANDARD_ERRORS_TO_DROP_RELATED = 1.5
#: With all rows the choice of features is less noisy than in a fold, so it needs less shrinking.
_SHARE_OF_FOLDS_PENALTY = 0.7
#: A standardised target with this sum of squares left is explained but for rounding.
_NEGLIGIBLE_SQUARES = 1e-6


class Trial(NamedTuple):
    """One fold, with the terms that its training rows chose."""

    design: Design
    train: Dataset
    test: Dataset


class Tuned(NamedTuple):
    """The penalty for all rows, and the loss of each test row under the best one of the folds."""

    penalty: float
    losses: np.ndarray


def tuning_folds(data: Dataset) -> list[Fold]:
    """There are none if the rows cannot be split. A large table needs only one."""
    try:
        folds = data.split(_N_FOLDS, seed=0)
    except ValueError:
        return []
    enough = []
    n_tested = 0
    # In time order, the last folds have the most training rows.
    for train, test in reversed(folds):
        enough.append((train, test))
        n_tested += n_informative_rows(data.target.take(test))
        if n_tested >= _ENOUGH_TEST_ROWS:
            break
    return enough


def tune_penalty(trials: Sequence[Trial], penalties: np.ndarray) -> Tuned:
    """Try the penalties from the largest down, until the loss on the test rows has turned."""
    paths = [_Path(trial) for trial in trials]
    best = Tuned(float(penalties[0]), losses=np.array([np.inf]))
    n_worse = 0
    for penalty in penalties.tolist():
        losses = np.concatenate([path.test_losses(penalty) for path in paths])
        if losses.sum() < best.losses.sum():
            best = Tuned(penalty, losses)
            n_worse = 0
        else:
            n_worse += 1
        if n_worse == _PATIENCE_STEPS:
            break
    return best._replace(penalty=_SHARE_OF_FOLDS_PENALTY * best.penalty)


def sequential_p_values(data: Dataset, features: np.ndarray, design: Design) -> np.ndarray:
    """For each feature, the p-value of what it adds to those before it, by least squares.

    It takes no account of the selection, so it serves only to tell very clear features from the
    others. The model's own tests would fail where the features nearly separate the classes.
    """
    columns = design.columns(data)
    feature_of_column = np.array([term.feature.position for term in design.terms])
    targets = robust_targets(data.target).astype(float)
    n_rows, n_targets = targets.shape

    p_values = np.ones(len(features))
    unexplained_before = np.square(targets).sum(axis=0) + _NEGLIGIBLE_SQUARES
    for index, feature in enumerate(features):
        basis = columns[:, np.isin(feature_of_column, features[: index + 1])]
        unexplained = np.square(residuals(targets, basis)).sum(axis=0) + _NEGLIGIBLE_SQUARES
        n_free_rows = max(n_rows - basis.shape[1] - 1, 0)
        statistic = n_free_rows * np.log(unexplained_before / unexplained).sum()
        n_terms = np.count_nonzero(feature_of_column == feature)
        if n_terms > 0 and statistic > 0:
            p_values[index] = chdtrc(n_terms * n_targets, statistic)
        unexplained_before = unexplained
    return p_values


def further_features_stay(larger: Tuned, smaller: Tuned, are_related: bool) -> bool:
    """The tests propose whether the larger formula's further features stay, and folds overrule."""
    gains = smaller.losses - larger.losses
    standard_error = gains.std() / np.sqrt(len(gains))
    if are_related:
        return bool(gains.mean() > -_STANDARD_ERRORS_TO_DROP_RELATED * standard_error)
    return bool(gains.mean() > _STANDARD_ERRORS_TO_KEEP_UNRELATED * standard_error)


class _Path:
    """One fold's fits under falling penalties, each of which starts from the one before."""

    def __init__(self, trial: Trial) -> None:
        self._train_columns = trial.design.columns(trial.train)
        self._test_columns = trial.design.columns(trial.test)
        self._train_model = model_for(trial.train.target)
        self._test_model = model_for(trial.test.target)
        self._coefficients: np.ndarray | None = None

    def test_losses(self, penalty: float) -> np.ndarray:
        self._coefficients = self._train_model.fit(self._train_columns, penalty, self._coefficients)
        return self._test_model.losses(scores_of(self._test_columns, self._coefficients))
