"""Features as a linear model reads them: on their own scale, or as logarithms.

Normal scores keep only the ranks. That suits a selection for any later model, but it destroys the
small differences between neighbouring wavelengths that carry a spectrum's signal, and a formula
cannot compute a rank.
"""

from typing import NamedTuple

import numpy as np

from fspl_tpot.data.containers import to_dense
from fspl_tpot.data.dataset import Dataset
from fspl_tpot.selection.closed_form import RidgeFit, fit_ridge
from fspl_tpot.selection.normal_scores import normal_scores

#: A ridge on such columns chooses among these penalties. Spectra need the smallest.
PENALTIES = np.geomspace(1e-6, 30, 16)
#: A feature that is never negative is a candidate for a logarithm above this skewness.
_MIN_SKEWNESS = 1.0
#: The central values are all but this share at either end.
_TAIL_SHARE = 0.05
#: A value is wild if it lies this many times their width outside them.
_WILD_WIDTHS = 3.0
#: Only a column with a value beyond this many standard deviations is searched for wild ones.
_SUSPICIOUS_DEVIATIONS = 5.0
#: The first features, up to this many, may get a second column for a bent effect.
_MAX_CHECKED_FOR_BENDS = 100


class ScaledColumns(NamedTuple):
    """Standardised columns. A feature's first comes in its place."""

    values: np.ndarray
    #: For each column, the place of its feature among those that were asked for.
    source: np.ndarray
    #: Whether the skewed features are there as logarithms.
    has_logarithms: bool
    #: A ridge regression of the targets on all these columns.
    ridge: RidgeFit


def scaled_columns(data: Dataset, features: np.ndarray, targets: np.ndarray) -> ScaledColumns:
    """The features as they are, or with logarithms for the skewed ones if those predict better.

    One choice for the whole table is far less noisy than one for each of thousands of features.
    """
    values = to_dense(data.features.values[:, features])
    is_category = np.isin(features, list(data.features.categories))
    plain, source = _with_normal_scores(data, features, _standardise_numbers(values), is_category)
    as_they_are = ScaledColumns(plain, source, False, fit_ridge(plain, targets, PENALTIES))

    could_be_skewed = np.flatnonzero(~is_category & _leans_right(plain[:, : len(features)]))
    skewed = could_be_skewed[takes_logarithm(values[:, could_be_skewed])]
    if len(skewed) == 0:
        return as_they_are
    logged = plain.copy()
    shifted = values[:, skewed] + logarithm_shifts(values[:, skewed])
    logged[:, skewed] = _standardise_numbers(np.log(shifted))
    as_logarithms = ScaledColumns(logged, source, True, fit_ridge(logged, targets, PENALTIES))

    def error(columns: ScaledColumns) -> float:
        return float(np.square(targets - columns.ridge.left_out).sum())

    return min(as_they_are, as_logarithms, key=error)


def is_skewed(values: np.ndarray) -> np.ndarray:
    """Which columns have a long tail to the right."""
    return _leans_right(_standardise_numbers(values))


def takes_logarithm(values: np.ndarray) -> np.ndarray:
    """Which columns are never negative, and have the three values that a curve needs to show."""
    lowest = np.fmin.reduce(values)
    highest = np.fmax.reduce(values)
    has_value_between = ((values > lowest) & (values < highest)).any(axis=0)
    return (lowest >= 0) & has_value_between


def logarithm_shifts(values: np.ndarray) -> np.ndarray:
    """What to add before a logarithm: nothing, or beside zeros the smallest positive value."""
    smallest_positive = np.where(values > 0, values, np.inf).min(axis=0)
    return np.where((values == 0).any(axis=0), smallest_positive, 0.0)


def tame_range(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each column without missing values, the bounds beyond which a value is wild."""
    ascending = np.sort(values, axis=0)
    n_in_tail = round(_TAIL_SHARE * (len(values) - 1))
    low = ascending[n_in_tail]
    high = ascending[-1 - n_in_tail]
    # If nearly all values are equal, the few others are all that the column has to tell.
    reach = np.where(high > low, _WILD_WIDTHS * (high - low), np.inf)
    return low - reach, high + reach


def _leans_right(standardised: np.ndarray) -> np.ndarray:
    cubes = np.einsum("ij,ij->j", np.square(standardised), standardised)
    return cubes / len(standardised) > _MIN_SKEWNESS


def _standardise_numbers(values: np.ndarray) -> np.ndarray:
    """Single-precision columns in which missing values are at the mean and wild ones pulled in."""
    columns = _centre_and_scale(values)
    largest = np.maximum(columns.max(axis=0), -columns.min(axis=0))
    suspicious = np.flatnonzero(largest > _SUSPICIOUS_DEVIATIONS)
    if len(suspicious):
        low, high = tame_range(columns[:, suspicious])
        columns[:, suspicious] = _centre_and_scale(columns[:, suspicious].clip(low, high))
    return columns.astype(np.float32)


def _centre_and_scale(values: np.ndarray) -> np.ndarray:
    """In double precision, since the numbers may have any unit and any offset."""
    # Measured from its lowest value, a constant is exactly zero, whatever the rounding of a mean.
    centred = values - np.fmin.reduce(values)
    is_known = ~np.isnan(centred)
    if is_known.all():
        centred -= centred.mean(axis=0)
    else:
        means = centred.sum(axis=0, where=is_known) / np.maximum(is_known.sum(axis=0), 1)
        centred = np.where(is_known, centred - means, 0.0)
    deviations = np.sqrt(np.einsum("ij,ij->j", centred, centred) / len(centred))
    centred /= np.where(deviations > 0, deviations, 1)
    return centred


def _with_normal_scores(
    data: Dataset, features: np.ndarray, columns: np.ndarray, is_category: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Take from the normal scores what is no straight line: categories, bends and missing values.

    The second result has each column's place in ``features``.
    """
    is_scored = is_category.copy()
    is_scored[:_MAX_CHECKED_FOR_BENDS] = True
    places = np.flatnonzero(is_scored)
    scores = normal_scores(data, features[places])
    first_columns = scores.values[:, : len(places)]
    columns[:, is_category] = first_columns[:, is_category[places]]

    further_columns = scores.values[:, len(places) :]
    further_sources = places[scores.source[len(places) :]]
    return np.hstack([columns, further_columns]), np.r_[np.arange(len(features)), further_sources]
