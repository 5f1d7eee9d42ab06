"""The realised false discovery rate and the power of ``fdr=0.1``, beside plain F-tests."""

import string
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import false_discovery_control
from sklearn.feature_selection import f_classif, f_regression

from benchmarks import corpus
from benchmarks.manual import markdown
from benchmarks.subsets import Split
from fspl_tpot import FSPLSelector

PEERS = {"F-tests"}
#: The false discovery rate that both methods are asked for.
RATE = 0.1
#: The tables of each kind.
N_SEEDS = 100
#: The features that decide a planted target.
N_SIGNALS = 5
#: Each signal's weight in a planted target, in standard deviations of normal noise.
EFFECT = 0.35

_read = cache(corpus.read)


class Table(NamedTuple):
    """The first ``n_signals`` features decide the target. No other adds anything to them."""

    X: np.ndarray | pd.DataFrame
    y: np.ndarray
    n_signals: int = 0
    times: np.ndarray | None = None
    groups: np.ndarray | None = None
    #: The names of the last features, which are kept in any case, and count as neither kind.
    always_keep: tuple[str, ...] = ()


def _planted(rng, X, effect=EFFECT, noise=None) -> Table:
    """Make a target from the ranks of the first features, and noise."""
    ranks = pd.DataFrame(X).iloc[:, :N_SIGNALS].astype(float).rank()
    standardised = (ranks - ranks.mean()) / ranks.std()
    signal = standardised.fillna(0).sum(axis=1).to_numpy()
    if noise is None:
        noise = rng.normal(size=len(X))
    return Table(X, effect * signal + noise, n_signals=N_SIGNALS if effect else 0)


def independent(rng) -> Table:
    return _planted(rng, rng.normal(size=(200, 200)))


def heavy_tails(rng) -> Table:
    X = rng.standard_t(1, (300, 100))
    return _planted(rng, X, effect=0.5, noise=rng.standard_t(2, 300))


def rare_flags(rng) -> Table:
    flags = rng.random((400, 200)) < 0.03
    return _planted(rng, flags.astype(float))


def missing(rng) -> Table:
    table = _planted(rng, rng.normal(size=(300, 100)))
    is_missing = rng.random(table.X.shape) < 0.3
    return table._replace(X=np.where(is_missing, np.nan, table.X))


def categories(rng) -> Table:
    columns = {}
    for position, n_levels in enumerate([3, 5, 20] * 10):
        levels = list(string.ascii_lowercase[:n_levels])
        columns[f"c{position}"] = rng.choice(levels, 500)
    return Table(pd.DataFrame(columns), rng.normal(size=500))


def correlated(rng) -> Table:
    shared = 3 * rng.normal(size=(200, 1))
    return _planted(rng, shared + rng.normal(size=(200, 200)), effect=0)


def repeated(rng) -> Table:
    values = rng.normal(size=(100, 51)).repeat(3, axis=0)
    return Table(values[:, 1:], values[:, 0])


def walks(rng) -> Table:
    values = rng.normal(size=(300, 31)).cumsum(axis=0)
    return Table(values[:, 1:], values[:, 0], times=np.arange(300))


def grouped(rng) -> Table:
    groups = np.arange(400) // 10
    subjects = rng.normal(size=(40, 51))
    values = subjects[groups] + 0.5 * rng.normal(size=(400, 51))
    return Table(values[:, 1:], values[:, 0], groups=groups)


def waves(rng) -> Table:
    """Each column follows a wave of its own in each subject."""
    groups = np.arange(600) // 30
    angles = np.tile(np.linspace(0, np.pi, 30), 20)[:, None]
    cosine_weights, sine_weights = rng.normal(size=(2, 20, 101))[:, groups]
    values = cosine_weights * np.cos(angles) + sine_weights * np.sin(angles)
    values += 0.5 * rng.normal(size=values.shape)
    return Table(values[:, 1:], values[:, 0], groups=groups)


def walks_in_groups(rng) -> Table:
    """Subjects of unequal sizes. The five signals are measured anew in each row."""
    sizes = rng.integers(3, 40, size=30)
    values = np.vstack([rng.normal(size=(size, 101)).cumsum(axis=0) / 3 for size in sizes])
    X = values[:, 1:]
    X[:, :N_SIGNALS] = rng.normal(size=(len(X), N_SIGNALS))
    table = _planted(rng, X, noise=values[:, 0])
    return table._replace(groups=np.repeat(np.arange(30), sizes))


def acting_together(rng) -> Table:
    """The target, and all markers but the five signals, follow age times sex."""
    age = rng.uniform(20, 80, 400)
    sex = rng.choice([-1, 1], 400)
    effect = sex * (age - 50) / age.std()
    markers = rng.normal(size=(400, 50))
    markers[:, N_SIGNALS:] += effect[:, None]
    X = pd.DataFrame(markers).add_prefix("marker").assign(age=age, sex=sex)
    table = _planted(rng, X, noise=effect + rng.normal(size=400))
    return table._replace(always_keep=("age", "sex"))


def real(name, effect, rng) -> Table:
    """Real columns. All but the first five have their rows shuffled together."""
    X, _, _ = _read(name, max_rows=300)
    varying = X.loc[:, X.nunique() > 1]
    X = varying.sample(frac=1, axis=1, random_state=rng).iloc[:, :200]
    signals = X.select_dtypes("number").iloc[:, :N_SIGNALS]
    others = X.drop(columns=signals.columns)
    shuffled = others.sample(frac=1, random_state=rng).set_axis(X.index)
    return _planted(rng, signals.join(shuffled), effect)


KINDS = {
    "independent numbers": independent,
    "heavy tails": heavy_tails,
    "rare flags": rare_flags,
    "30% missing": missing,
    "random categories": categories,
    "features correlated at 0.9": correlated,
    "every row three times": repeated,
    "random walks, with `times`": walks,
    "ten rows a subject, with `groups`": grouped,
    "20 subjects with a wave each, with `groups`": waves,
    "30 unequal subjects with a random walk each, with `groups`": walks_in_groups,
    "markers of age times sex, with `always_keep`": acting_together,
    "`forage_type_nir`, random target": partial(real, "forage_type_nir", 0),
    "`ames_house_prices`, random target": partial(real, "ames_house_prices", 0),
    "`microarray_gravier`, planted target": partial(real, "microarray_gravier", EFFECT),
    "`cnae_9`, planted target": partial(real, "cnae_9", EFFECT),
}


def cases():
    return [{"arm": arm, "kind": kind} for arm in ("FSPLSelector", *PEERS) for kind in KINDS]


def _kept_by_f_tests(table: Table, task: str) -> np.ndarray:
    """A category is kept if the test of any of its levels passes."""
    all_rows = slice(None)
    no_rows = slice(0)
    split = Split(pd.DataFrame(table.X), pd.Series(table.y), task, all_rows, no_rows)
    f_test = f_regression if task == "regression" else f_classif
    _, p_values = f_test(split.X, table.y)
    q_values = false_discovery_control(np.nan_to_num(p_values, nan=1))
    return split.by_feature(q_values <= RATE) > 0


def _kept_by_selector(table: Table) -> np.ndarray:
    selector = FSPLSelector(fdr=RATE, k=1, always_keep=list(table.always_keep) or None)
    return selector.fit(table.X, table.y, times=table.times, groups=table.groups).support_


def measure(case: dict) -> dict:
    """Even seeds have a numeric target, and odd ones a class of 30% of the rows."""
    make_table = KINDS[case["kind"]]
    rates = []
    powers = []
    for seed in range(N_SEEDS):
        table = make_table(np.random.default_rng(seed))
        task = "regression" if seed % 2 == 0 else "classification"
        if task == "classification":
            table = table._replace(y=table.y > np.quantile(table.y, 0.7))
        kept = _kept_by_f_tests(table, task) if case["arm"] in PEERS else _kept_by_selector(table)
        kept = kept[: len(kept) - len(table.always_keep)]
        n_true = kept[: table.n_signals].sum()
        n_false = kept[table.n_signals :].sum()
        rates.append(n_false / max(kept.sum(), 1))
        powers.append(n_true / max(table.n_signals, 1))
    return {
        "rate": round(np.mean(rates), 3),
        "error": round(pd.Series(rates).sem(), 3),
        "power": round(np.mean(powers), 3),
        "signals": table.n_signals,
    }


def report(rows: pd.DataFrame) -> dict[str, str]:
    lines = {kind: {"Kind of table": kind} for kind in KINDS}
    for row in rows.sort_values("arm", ascending=False).itertuples():
        line = lines[row.kind]
        line[f"{row.arm}: rate"] = f"{row.rate:.1%} ({100 * row.error:.1f})"
        line[f"{row.arm}: power"] = f"{row.power:.0%}" if row.signals else ""
    return {"fdr": markdown(list(lines.values()))}
