"""The realised false discovery rate and the power of ``fdr=0.1``, beside plain F-tests."""

from functools import cache, partial

import numpy as np
import pandas as pd
from scipy.stats import false_discovery_control
from sklearn.feature_selection import f_classif, f_regression

from benchmarks import corpus
from benchmarks.manual import markdown
from benchmarks.subsets import Split
from fspl_tpot import FSPLSelector

PEERS = {"F-tests"}
RATE, SEEDS, SIGNALS = 0.1, 100, 5


def _planted(rng, X, effect=0.35, noise=None, **by_row):
    """The first features decide the target. All others are independent of them."""
    signal = pd.DataFrame(X).iloc[:, :SIGNALS].astype(float).rank()
    signal = ((signal - signal.mean()) / signal.std()).fillna(0).sum(axis=1).to_numpy()
    noise = rng.normal(size=len(X)) if noise is None else noise
    return X, effect * signal + noise, SIGNALS * bool(effect), by_row


def categories(rng):
    levels = {
        f"c{i}": rng.choice(list("abcdefghijklmnopqrst"[: (3, 5, 20)[i % 3]]), 500)
        for i in range(30)
    }
    return pd.DataFrame(levels), rng.normal(size=500), 0, {}


def correlated(rng):
    return _planted(rng, 3 * rng.normal(size=(200, 1)) + rng.normal(size=(200, 200)), effect=0)


def repeated(rng):
    values = rng.normal(size=(100, 51)).repeat(3, axis=0)
    return values[:, 1:], values[:, 0], 0, {}


def walks(rng):
    values = rng.normal(size=(300, 31)).cumsum(axis=0)
    return values[:, 1:], values[:, 0], 0, {"times": np.arange(300)}


def grouped(rng):
    groups = np.arange(400) // 10
    values = rng.normal(size=(40, 51))[groups] + 0.5 * rng.normal(size=(400, 51))
    return values[:, 1:], values[:, 0], 0, {"groups": groups}


def missing(rng):
    X = rng.normal(size=(300, 100))
    X, y, *rest = _planted(rng, X)
    return np.where(rng.random(X.shape) < 0.3, np.nan, X), y, *rest


_read = cache(corpus.read)


def real(name, effect, rng):
    """Real columns. All but the first five have their rows shuffled together."""
    X = _read(name, 300)[0]
    X = X.loc[:, X.nunique() > 1].sample(frac=1, axis=1, random_state=rng).iloc[:, :200]
    signals = X.select_dtypes("number").iloc[:, :SIGNALS]
    others = X.drop(columns=signals.columns).sample(frac=1, random_state=rng).set_axis(X.index)
    return _planted(rng, signals.join(others), effect)


KINDS = {
    "independent numbers": lambda rng: _planted(rng, rng.normal(size=(200, 200))),
    "heavy tails": lambda rng: _planted(
        rng, rng.standard_t(1, (300, 100)), 0.5, rng.standard_t(2, 300)
    ),
    "rare flags": lambda rng: _planted(rng, 1.0 * (rng.random((400, 200)) < 0.03)),
    "30% missing": missing,
    "random categories": categories,
    "features correlated at 0.9": correlated,
    "every row three times": repeated,
    "random walks, with `times`": walks,
    "ten rows a subject, with `groups`": grouped,
    "`forage_type_nir`, random target": partial(real, "forage_type_nir", 0),
    "`ames_house_prices`, random target": partial(real, "ames_house_prices", 0),
    "`microarray_gravier`, planted target": partial(real, "microarray_gravier", 0.35),
    "`cnae_9`, planted target": partial(real, "cnae_9", 0.35),
}


def cases():
    return ({"arm": arm, "kind": kind} for arm in ("FSPLSelector", *PEERS) for kind in KINDS)


def measure(case: dict) -> dict:
    """Even seeds have a numeric target, and odd ones a class of 30% of the rows."""
    rates, powers = [], []
    for seed in range(SEEDS):
        X, y, n_signals, by_row = KINDS[case["kind"]](np.random.default_rng(seed))
        y = y > np.quantile(y, 0.7) if seed % 2 else y
        if case["arm"] in PEERS:
            split = Split(pd.DataFrame(X), pd.Series(y), "", slice(None), slice(0))
            p_values = np.nan_to_num(
                (f_classif if seed % 2 else f_regression)(split.X, y)[1], nan=1
            )
            kept = split.by_feature(false_discovery_control(p_values) <= RATE) > 0
        else:
            kept = FSPLSelector(fdr=RATE, k=1).fit(X, y, **by_row).support_
        rates.append(kept[n_signals:].sum() / max(kept.sum(), 1))
        powers.append(kept[:n_signals].sum() / max(n_signals, 1))
    found = {"rate": np.mean(rates), "error": pd.Series(rates).sem(), "power": np.mean(powers)}
    return {name: round(value, 3) for name, value in found.items()} | {"signals": n_signals}


def report(rows: pd.DataFrame) -> dict[str, str]:
    table = {kind: {"Kind of table": kind} for kind in KINDS}
    for row in rows.sort_values("arm", ascending=False).itertuples():
        table[row.kind][f"{row.arm}: rate"] = f"{row.rate:.1%} ({100 * row.error:.1f})"
        table[row.kind][f"{row.arm}: power"] = f"{row.power:.0%}" * bool(row.signals)
    return {"fdr": markdown(list(table.values()))}
