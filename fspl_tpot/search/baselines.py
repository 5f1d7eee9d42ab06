"""What a search's model is compared with: guessing, and a plain linear model."""

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import Pipeline, make_pipeline

from fspl_tpot.data.encoder import TableEncoder
from fspl_tpot.data.metrics import dummy_outputs
from fspl_tpot.data.scaling import Standardizer
from fspl_tpot.data.target import Target
from fspl_tpot.learners.linear import TunedRidgeRegressor
from fspl_tpot.learners.members import MemberFitter
from fspl_tpot.runtime.inner_fits import inner_fits
from fspl_tpot.search.problem import Problem
from fspl_tpot.selection.cache import SelectionCache

#: The linear model is fitted on as many rows as make this many cells, within the two bounds.
_CELLS = 5_000_000
_MIN_ROWS = 1000
_MAX_ROWS = 5000


@inner_fits()
def fit_linear_baseline(problem: Problem) -> Pipeline:
    """A ridge or logistic regression on all features, fitted on the target's values."""
    data = problem.data
    data = data.sample(int(np.clip(_CELLS // data.shape[1], _MIN_ROWS, _MAX_ROWS)))
    if not data.target.is_regression:
        model = LogisticRegression(tol=1e-3)
    elif sparse.issparse(data.features.values):
        model = Ridge(alpha=data.shape[1])  # Tuning would need a dense matrix.
    else:
        model = TunedRidgeRegressor()
    encoder = TableEncoder(task=data.task, **problem.options.table)
    return MemberFitter(SelectionCache(data, seed=0)).fit(
        make_pipeline(encoder, Standardizer(), model)
    )


def guesses(training_guess: np.ndarray | None, target: Target) -> np.ndarray:
    """A dummy model's outputs for new rows, in which new classes follow the known ones."""
    guess = dummy_outputs(target, 1) if training_guess is None else training_guess
    n_new_classes = target.n_outputs - guess.size
    return np.pad(guess, [(0, 0), (0, n_new_classes)]).repeat(len(target), axis=0)
