"""Variants of a table with added features that a selector should not be fooled by."""

import numpy as np
import pandas as pd

_KINDS = ("probes", "corrupted", "probes", "products")
_MIN_ADDED, _MAX_FEATURES = 100, 1000


def draw_kind(digest: str, n_features: int, share: float) -> str | None:
    """For that share of all tables, a kind of distractor. A table's hexadecimal digest decides."""
    rng = np.random.default_rng(int(digest, 16))
    is_drawn = rng.random() < share and n_features <= _MAX_FEATURES
    return _KINDS[rng.integers(len(_KINDS))] if is_drawn else None


def add_distractors(X: pd.DataFrame, kind: str, seed: int) -> pd.DataFrame:
    """Add as many distractors as there are features, and at least 100, then shuffle the columns.

    A probe is a feature with its rows shuffled. A corrupted copy is half a feature and half noise.
    A product is that of two features. Their names start with the kind and a colon.
    """
    rng, X = np.random.default_rng(seed), X.reset_index(drop=True)
    count = max(X.shape[1], _MIN_ADDED)
    if kind == "probes":
        sources = np.resize(rng.permutation(X.shape[1]), count)
        columns = (X.iloc[:, source].sample(frac=1, random_state=rng) for source in sources)
        added = pd.concat([column.reset_index(drop=True) for column in columns], axis=1)
    else:
        numbers = X.select_dtypes("number")
        if numbers.empty:
            numbers = X.apply(lambda column: pd.factorize(column, sort=True)[0])
        values = numbers.to_numpy(dtype=float, na_value=np.nan)
        first = values[:, np.resize(rng.permutation(values.shape[1]), count)]
        if kind == "corrupted":
            noise = pd.DataFrame(first).std().to_numpy() * rng.normal(size=first.shape)
            added = pd.DataFrame((first + noise) / 2)
        else:
            added = pd.DataFrame(first * values[:, rng.integers(values.shape[1], size=count)])
    added.columns = [f"{kind}:{number}" for number in range(count)]
    return pd.concat([X, added], axis=1).iloc[:, rng.permutation(X.shape[1] + count)]
