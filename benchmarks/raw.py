"""FSPLSearch for ten seconds on raw tables, beside skrub's three-line pipelines."""

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression, RidgeCV

from benchmarks import corpus
from benchmarks.manual import lead, markdown
from benchmarks.subsets import PENALTIES
from fspl_tpot import FSPLSearch, FSPLSearchRegressor

PEERS = {"skrub, linear", "skrub, boosting"}
#: The first half of a generated table trains.
N_ROWS = 2000
#: They have a category of over 32 levels, or over 4% of their cells are missing.
REAL = [
    *("cylinder_bands", "fars", "financial_distress"),
    *("anneal", "dresses_sales", "pokemon_legendary"),
    *("profb", "ames_house_prices", "scpf"),
    *("statlog_meta", "infarction_pulmonary_edema"),
]


def generated(name: str) -> tuple[pd.DataFrame, pd.Series]:
    """Five numbers, of which one matters, and one ordinary difficulty."""
    rng, rows = np.random.default_rng(0), np.arange(N_ROWS)
    X = pd.DataFrame(rng.normal(size=(N_ROWS, 5))).add_prefix("x")
    x, noise = rng.normal(size=(2, N_ROWS))
    codes, effects = rng.integers(100, size=N_ROWS), rng.normal(size=N_ROWS)
    common = np.minimum(rng.zipf(1.3, N_ROWS), 999)
    days = pd.Timestamp("2022-01-01") + pd.to_timedelta(rng.integers(700, size=N_ROWS), "D")
    cases = {
        "a postcode of 100 levels": ("postcode", [f"N{c}" for c in codes], effects[codes]),
        "many rare levels": ("product", [f"P{c}" for c in common], effects[common]),
        "a column that is 1 or empty": ("smoker", np.where(x > 0.5, 1, np.nan), 2.0 * (x > 0.5)),
        "missingness that tells": ("dose", np.where(codes < 30, np.nan, x), 2.0 * (codes < 30)),
        "a trend into the future": ("day", rows, rows / 100),
        "a week from 1 to 100": ("week", codes + 1, np.sin(codes / 8)),
        "an identifier": ("patient_id", rng.permutation(N_ROWS) + 1000, 0),
        "dates as text": ("joined", days.strftime("%Y-%m-%d"), (days - days.min()).days / 200),
        "a weekend effect in a date": ("sold", days.strftime("%Y-%m-%d"), 2.0 * (days.weekday > 4)),
        "amounts as text": ("price", [f"${5000 + 1000 * v:,.2f}" for v in x], x),
        "-9999 for unknown": ("height", np.where(codes < 3, -9999, x), x),
        "a log-normal target": ("size", x, x),
        "every training row twice": ("size", x, x),
    }
    column, values, effect = cases[name]
    X[column], y = values, X["x0"] / 2 + np.asarray(effect) + 0.3 * noise
    if name == "every training row twice":
        again = np.where(rows < N_ROWS // 2, rows // 2, rows)
        X, y = X.iloc[again], y.iloc[again]
    return X, np.exp(y) if name == "a log-normal target" else y


GENERATED = [
    *("a postcode of 100 levels", "many rare levels", "a column that is 1 or empty"),
    *("missingness that tells", "a trend into the future", "a week from 1 to 100", "an identifier"),
    *("dates as text", "a weekend effect in a date", "amounts as text", "-9999 for unknown"),
    *("a log-normal target", "every training row twice"),
]


def cases():
    arms = ["FSPLSearch", *sorted(PEERS)]
    return ({"arm": arm, "table": table} for arm in arms for table in GENERATED + REAL)


def measure(case: dict) -> dict:
    if is_real := case["table"] in REAL:
        X, y, task = corpus.read(case["table"], 3000)
        train, test = corpus.folds(y, task)[0]
    else:
        (X, y), task = generated(case["table"]), "regression"
        train, test = np.split(np.arange(N_ROWS), 2)
    regresses = task == "regression"
    if case["arm"] in PEERS:
        from skrub import tabular_pipeline

        linear = RidgeCV(PENALTIES) if regresses else LogisticRegression(max_iter=500)
        model = tabular_pipeline(linear if case["arm"].endswith("linear") else task)
    else:
        model = (FSPLSearchRegressor if regresses else FSPLSearch)(
            max_time_mins=1 / 6,
            scoring="r2" if regresses else "roc_auc",
            model=corpus.unseen_model(case["table"]) if is_real else None,
        )
    model.fit(X.iloc[train], y.iloc[train])
    return {"score": max(corpus.score(model, X.iloc[test], y.iloc[test], task), -100)}


def report(rows: pd.DataFrame) -> dict[str, str]:
    scores = rows.pivot(index="table", columns="arm", values="score").loc[GENERATED + REAL]
    ours, better = scores["FSPLSearch"], scores[sorted(PEERS)].max(axis=1)
    table = scores.round(1).assign(Lead=(ours - better).map("{:+.1f}".format))
    table = table.rename({name: f"`{name}`" for name in REAL}).rename_axis("Table").reset_index()
    total = (
        f"The search is over a point behind the better pipeline on {(ours < better - 1).sum()} of "
        f"{len(scores)} tables. On the real tables its mean lead is {lead(ours[REAL], better)}."
    )
    return {"raw": f"{markdown(table.to_dict('records'))}\n\n{total}"}
