"""Running a search on a file's rows, and scoring its best pipeline on held-out rows."""

import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from sklearn.base import clone
from sklearn.pipeline import Pipeline

from fspl_tpot.data.metrics import dummy_outputs
from fspl_tpot.data.scorer import Scorer
from fspl_tpot.data.target import CLASSIFICATION, encode_target
from fspl_tpot.data.weights import fit_weighted, with_weights
from fspl_tpot.io.training_file import TrainingFile
from fspl_tpot.runtime.inner_fits import inner_fits
from fspl_tpot.search.base import Search

_FOLDS = 5
#: The search gets this share of the time left. The rest is for scoring and the last refit.
_SEARCH_SHARE, _SHARE_WITH_ENSEMBLE = 0.93, 0.85


@dataclass(frozen=True)
class HoldoutResult:
    """A search's best pipeline, refitted on all rows, and its score on the held-out rows."""

    search: Any
    model: Pipeline
    refitted: bool  #: false if Ctrl-C cut the refit short, and the search's own fit stands
    task: str
    scoring: str
    score: float
    baseline: float  #: of predicting the training rows' class shares, or their mean, for every row
    n_test_rows: int


def search_with_holdout(
    training: TrainingFile, make_search: Callable[..., Search], deadline: float, seed: int
) -> HoldoutResult:
    """Hold out a fifth of the rows (the latest, if there is a time), and search on the rest."""
    train_rows, test_rows = training.folds(_FOLDS - (training.times is not None), seed)[-1]
    train, test = training.take(train_rows), training.take(test_rows)
    search = make_search(cv=train.cv(_FOLDS, seed))
    share = _SHARE_WITH_ENSEMBLE if search.ensemble else _SEARCH_SHARE
    search.set_params(max_time_mins=max(share * (deadline - time.monotonic()), 1.0) / 60)
    search.fit(train.X, train.y, sample_weight=train.weights)
    known = encode_target(train.y, len(train.y), training.task)
    y = with_weights(known.encode_like(test.y), test.weights)
    if unseen := y.classes[len(known.classes) :].tolist():
        warnings.warn(f"The classes {unseen[:10]} occur only in the held-out rows.", stacklevel=2)
    if not y.varies:
        kind = "class" if training.task == CLASSIFICATION else "value"
        message = f"The held-out rows are all of one {kind}, so their score says little."
        warnings.warn(message, stacklevel=2)
    scorer = Scorer(search.scoring, y)
    prior = dummy_outputs(with_weights(y.encode_like(train.y), train.weights), len(y))
    baseline = scorer.score(prior, y, test.X)
    score, model = search.score(test.X, test.y, test.weights), search._pipeline
    target = with_weights(
        encode_target(training.y, len(training.y), training.task), training.weights
    )
    with suppress(KeyboardInterrupt), inner_fits():
        model = fit_weighted(clone(model), training.X, target.labels, target)
    # For a new file that shows neither.
    model.decimal_, model.day_first_ = (
        training.source.format.decimal,
        training.source.format.day_first,
    )
    refitted = model is not search._pipeline
    scoring = str(scorer.scoring)
    return HoldoutResult(search, model, refitted, training.task, scoring, score, baseline, len(y))
