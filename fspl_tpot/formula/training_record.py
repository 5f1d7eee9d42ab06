"""What a formula's report says of the fit, which cannot be read off the formula itself."""

import platform
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy
import sklearn

import fspl_tpot
from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.multi_column_targets import holds_durations, target_column_names
from fspl_tpot.data.target import REGRESSION, SURVIVAL

_WEIGHTED_CLASSES = (
    "The classes were weighted, so the probabilities are not the shares to expect in new rows."
)


class TrainingRecord(NamedTuple):
    """Counts and names. It holds no row."""

    n_rows: int
    #: The rows of each class or, for survival, the censored rows and the events.
    counts: tuple[int, ...]
    #: The names of the features that had to be kept.
    required: tuple[str, ...]
    #: What a reader must be warned of, such as a copy of the target, as sentences.
    concerns: tuple[str, ...]
    has_groups: bool
    has_times: bool
    has_weights: bool
    #: Whether the times of a survival target were durations, which count in seconds.
    has_durations: bool
    max_features: int
    has_feature_groups_or_costs: bool
    #: Whether ``cv`` was a number. A user's own splitter may divide the rows in any way.
    has_standard_folds: bool
    #: The versions of Python and of the libraries at the time of the fit, by name.
    versions: dict[str, str]
    #: The names of a survival target's columns.
    target_columns: tuple[str, ...] = ()


def record_training(estimator: Any, data: Dataset, y: Any, places: list[int]) -> TrainingRecord:
    """The record of a fit on these rows. ``places`` orders the classes, unless it is empty."""
    counts = (
        [] if data.task == REGRESSION else np.bincount(data.target.strata, minlength=2).tolist()
    )
    if places:
        counts = [counts[place] for place in places]
    concerns = list(data.concerns)
    if getattr(estimator, "class_weight", None) is not None:
        concerns.append(_WEIGHTED_CLASSES)
    return TrainingRecord(
        n_rows=data.shape[0],
        counts=tuple(counts),
        required=tuple(map(str, data.names[list(data.required)])),
        concerns=tuple(concerns),
        has_groups=data.groups is not None,
        has_times=data.times is not None,
        has_weights=data.target.weights is not None,
        has_durations=data.task == SURVIVAL and holds_durations(y),
        max_features=estimator.max_features,
        has_feature_groups_or_costs=bool(estimator.feature_groups or estimator.costs),
        has_standard_folds=isinstance(estimator.cv, int),
        versions={
            "fspl-tpot": fspl_tpot.__version__,
            "Python": platform.python_version(),
            "NumPy": np.__version__,
            "pandas": pd.__version__,
            "SciPy": scipy.__version__,
            "scikit-learn": sklearn.__version__,
        },
        target_columns=target_column_names(y),
    )
