"""Variants of a table with added features that a selector should not be fooled by."""

import numpy as np
import pandas as pd

#: Probes are listed twice, so that half of all variants get them.
_KINDS = ("probes", "corrupted", "probes", "products")
#: A variant gets at least this many distractors.
_MIN_DISTRACTORS = 100
#: A table with more features than this gets no variant.
_MAX_FEATURES = 1000


def draw_kind(digest: str, n_features: int, share: float) -> str | None:
    """For that share of all tables, a kind of distractor. A table's hexadecimal digest decides."""
    rng = np.random.default_rng(int(digest, 16))
    is_drawn = rng.random() < share
    if not is_drawn or n_features > _MAX_FEATURES:
        return None
    return _KINDS[rng.integers(len(_KINDS))]


def add_distractors(X: pd.DataFrame, kind: str, seed: int) -> pd.DataFrame:
    """Add as many distractors as there are features, and at least 100, then shuffle the columns.

    A probe is a feature with its rows shuffled. A corrupted copy is half a feature and half noise.
    A product is that of two features. Their names start with the kind and a colon.
    """
    rng = np.random.default_rng(seed)
    X = X.reset_index(drop=True)
    count = max(X.shape[1], _MIN_DISTRACTORS)
    if kind == "probes":
        added = _probes(X, count, rng)
    elif kind == "corrupted":
        added = _corrupted_copies(_numbers(X), count, rng)
    else:
        added = _products(_numbers(X), count, rng)
    added.columns = [f"{kind}:{number}" for number in range(count)]
    combined = pd.concat([X, added], axis=1)
    return combined.iloc[:, rng.permutation(combined.shape[1])]


def _probes(X: pd.DataFrame, count: int, rng: np.random.Generator) -> pd.DataFrame:
    columns = []
    for source in _draw_evenly(X.shape[1], count, rng):
        shuffled = X.iloc[:, source].sample(frac=1, random_state=rng)
        columns.append(shuffled.reset_index(drop=True))
    return pd.concat(columns, axis=1)


def _corrupted_copies(values: np.ndarray, count: int, rng: np.random.Generator) -> pd.DataFrame:
    originals = values[:, _draw_evenly(values.shape[1], count, rng)]
    deviations = pd.DataFrame(originals).std().to_numpy()  # pandas skips missing values.
    noise = deviations * rng.normal(size=originals.shape)
    return pd.DataFrame((originals + noise) / 2)


def _products(values: np.ndarray, count: int, rng: np.random.Generator) -> pd.DataFrame:
    first = values[:, _draw_evenly(values.shape[1], count, rng)]
    second = values[:, rng.integers(values.shape[1], size=count)]
    return pd.DataFrame(first * second)


def _draw_evenly(n_features: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """``count`` positions of features, in which none recurs before all have had their turn."""
    return np.resize(rng.permutation(n_features), count)


def _numbers(X: pd.DataFrame) -> np.ndarray:
    """The numeric features. If there are none, the others with their values numbered."""
    numbers = X.select_dtypes("number")
    if numbers.empty:
        numbers = X.apply(lambda column: pd.factorize(column, sort=True)[0])
    return numbers.to_numpy(dtype=float, na_value=np.nan)
