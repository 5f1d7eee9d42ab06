"""Real features with a planted target that needs two of them together. Are both kept?"""

import numpy as np
import pandas as pd

from benchmarks import corpus
from benchmarks.manual import lead, markdown
from benchmarks.selector.methods import METHODS as SELECTORS
from benchmarks.subsets import OURS, Split

METHODS = {name: SELECTORS[name] for name in (OURS, "LightGBM gain", "Lasso")}
PEERS = METHODS.keys() - {OURS}
#: Tables of the selector's benchmark with several continuous features.
TABLES = [
    "spambase",
    "polish_bankruptcy",
    "qsar_biodegradation",
    "steel_plates_faults",
    "ozone_eighthr",
    "vehicle",
    "wdbc",
    "defect_pc4",
    "oil_spill",
    "emotions",
    "first_order_theorem",
    "abalone",
    "cpu_act",
    "ames_house_prices",
    "housing",
    "life_expectancy",
    "residential_building",
    "scene",
    "atp1d",
    "oes10",
]
MAX_ROWS = 900
#: A continuous feature has at least this many different values.
MIN_VALUES = 20
#: The column that is added. No other can stand in for it, so the target does need it.
PARTNER = "planted partner"
#: How far a partner strays from its feature, in standard deviations or as a share.
GAP = 0.1
#: The noise's standard deviation. That of the planted effect and of the plain one is 1.
NOISE = 0.5


def standardised(values: pd.Series) -> pd.Series:
    """With its wildest values pulled in, so that a few rows do not make the whole effect."""
    values = values.clip(*values.quantile([0.02, 0.98]))
    return (values - values.mean()) / values.std()


def difference(X: pd.DataFrame, name: str, random) -> pd.Series:
    """As the day of discharge is to that of admission, the partner is the feature and a little."""
    X[PARTNER] = X[name] + GAP * X[name].std() * random.normal(size=len(X))
    return X[PARTNER] - X[name]


def ratio(X: pd.DataFrame, name: str, random) -> pd.Series:
    """The partner is the feature times a factor near one."""
    X[name] = X[name] - X[name].min() + X[name].std() / 10
    X[PARTNER] = X[name] * random.lognormal(sigma=GAP, size=len(X))
    return X[PARTNER] / X[name]


def interaction(X: pd.DataFrame, name: str, random) -> pd.Series:
    """The partner is a category, and by its level the feature's slope is +1, 0 or -1."""
    X[PARTNER] = random.choice(["a", "b", "c"], len(X))
    slopes = X[PARTNER].map({"a": 1, "b": 0, "c": -1}).astype(float)
    return standardised(X[name]) * slopes


EFFECTS = {"difference": difference, "ratio": ratio, "interaction with a category": interaction}


def cases():
    for arm in METHODS:
        for effect in EFFECTS:
            for table in TABLES:
                yield {"arm": arm, "effect": effect, "table": table}


def planted_split(table: str, effect: str, task: str, seed: int) -> tuple[Split, list[str]]:
    """The table with a new target: the effect, one other feature and noise."""
    X, _, _ = corpus.read(table, MAX_ROWS)
    random = np.random.default_rng(seed)
    numbers = X.select_dtypes("number").dropna(axis=1)
    varies = (numbers.nunique() >= MIN_VALUES) & (numbers.quantile(0.25) < numbers.quantile(0.75))
    numbers = numbers.loc[:, varies]
    name, plain_name = random.choice(numbers.columns, 2, replace=False)
    planted = EFFECTS[effect](X, name, random)
    plain = X[plain_name]
    y = standardised(planted) + standardised(plain) + NOISE * random.normal(size=len(X))
    if task == "classification":
        y = (y > y.median()).astype(int)
    rows = np.arange(len(X))
    return Split(X, y, task, rows, rows[:1]), [name, PARTNER]


def measure(case: dict) -> dict:
    seed = TABLES.index(case["table"])
    task = "regression" if seed % 2 else "classification"
    split, pair = planted_split(case["table"], case["effect"], task, seed)
    kept = split.raw.columns[METHODS[case["arm"]](split).kept]
    return {
        "has pair": float(set(pair) <= set(kept)),
        "share": round(len(kept) / split.n_features, 3),
    }


def report(rows: pd.DataFrame) -> dict[str, str]:
    lines = []
    for effect in EFFECTS:
        by_arm = rows[rows["effect"] == effect].set_index(["arm", "table"]).sort_index()
        ours = by_arm.loc[OURS, "has pair"]
        for arm in METHODS:
            has_pair = by_arm.loc[arm, "has pair"]
            shares = by_arm.loc[arm, "share"]
            line = {
                "The target needs": effect,
                "Method": arm,
                "Both kept": f"{has_pair.sum():.0f} of {len(has_pair)}",
                "Our lead, %": "" if arm == OURS else lead(100 * ours, 100 * has_pair, 0),
                "By chance": f"{(shares**2).sum():.0f}",
                "Kept, median": f"{shares.median():.0%}",
            }
            lines.append(line)
    return {"planted": markdown(lines)}
