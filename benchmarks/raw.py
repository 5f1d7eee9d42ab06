"""FSPLSearch for ten seconds on raw tables, beside skrub's three-line pipelines."""

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression, RidgeCV

from benchmarks import corpus
from benchmarks.manual import lead, markdown
from benchmarks.subsets import PENALTIES
from fspl_tpot import FSPLSearch, FSPLSearchRegressor

PEERS = {"skrub, linear", "skrub, boosting"}
SEARCH_SECONDS = 10
#: The first half of a generated table trains.
N_ROWS = 2000
#: They have a category of over 32 levels, or over 4% of their cells are missing.
REAL = [
    "cylinder_bands",
    "fars",
    "financial_distress",
    "anneal",
    "dresses_sales",
    "pokemon_legendary",
    "profb",
    "ames_house_prices",
    "scpf",
    "statlog_meta",
    "infarction_pulmonary_edema",
]
GENERATED = [
    "a postcode of 100 levels",
    "many rare levels",
    "a column that is 1 or empty",
    "missingness that tells",
    "a trend into the future",
    "a week from 1 to 100",
    "an identifier",
    "dates as text",
    "a weekend effect in a date",
    "amounts as text",
    "-9999 for unknown",
    "a log-normal target",
    "every training row twice",
    "an effect of each weekday",
    "a daily cycle in a time stamp",
    "a trend and a season in a date",
    "a telling word in a note",
    "many weak words in a review",
    "a note that tells nothing",
]
#: The generated texts draw on this many made-up words.
N_WORDS = 400


def generated(name: str) -> tuple[pd.DataFrame, pd.Series]:
    """Five numbers, of which one matters, and one ordinary difficulty."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(N_ROWS, 5))).add_prefix("x")
    x, noise = rng.normal(size=(2, N_ROWS))
    difficulties = _difficult_columns(rng, x) | _time_stamps(rng) | _texts(rng)
    column, values, effect = difficulties[name]
    X[column] = values
    y = X["x0"] / 2 + np.asarray(effect) + 0.3 * noise
    if name == "a log-normal target":
        return X, np.exp(y)
    if name == "every training row twice":
        rows = np.arange(N_ROWS)
        doubled = np.where(rows < N_ROWS // 2, rows // 2, rows)
        return X.iloc[doubled], y.iloc[doubled]
    return X, y


def _difficult_columns(rng, x: np.ndarray) -> dict[str, tuple]:
    """For each generated table, its last column's name, values and effect on the target."""
    rows = np.arange(N_ROWS)
    codes = rng.integers(100, size=N_ROWS)
    effects = rng.normal(size=N_ROWS)
    skewed_codes = np.minimum(rng.zipf(1.3, N_ROWS), 999)
    days = pd.Timestamp("2022-01-01") + pd.to_timedelta(rng.integers(700, size=N_ROWS), "D")
    identifiers = rng.permutation(N_ROWS) + 1000

    postcodes = [f"N{code}" for code in codes]
    products = [f"P{code}" for code in skewed_codes]
    prices = [f"${5000 + 1000 * value:,.2f}" for value in x]
    dates = days.strftime("%Y-%m-%d")
    smokes = x > 0.5
    lacks_dose = codes < 30
    is_weekend = days.weekday > 4

    def step(condition: np.ndarray) -> np.ndarray:
        return np.where(condition, 2.0, 0.0)

    return {
        "a postcode of 100 levels": ("postcode", postcodes, effects[codes]),
        "many rare levels": ("product", products, effects[skewed_codes]),
        "a column that is 1 or empty": ("smoker", np.where(smokes, 1, np.nan), step(smokes)),
        "missingness that tells": ("dose", np.where(lacks_dose, np.nan, x), step(lacks_dose)),
        "a trend into the future": ("day", rows, rows / 100),
        "a week from 1 to 100": ("week", codes + 1, np.sin(codes / 8)),
        "an identifier": ("patient_id", identifiers, 0),
        "dates as text": ("joined", dates, (days - days.min()).days / 200),
        "a weekend effect in a date": ("sold", dates, step(is_weekend)),
        "amounts as text": ("price", prices, x),
        "-9999 for unknown": ("height", np.where(codes < 3, -9999, x), x),
        "a log-normal target": ("size", x, x),
        "every training row twice": ("size", x, x),
    }


def _time_stamps(rng) -> dict[str, tuple]:
    """The same for the tables whose target follows the calendar or the clock."""
    minutes = rng.integers(1000 * 24 * 60, size=N_ROWS)
    times = pd.Timestamp("2021-01-01") + pd.to_timedelta(minutes, "min")
    stamps = times.strftime("%Y-%m-%d %H:%M")
    by_weekday = rng.normal(size=7)[times.day_of_week]
    by_hour = np.sin(2 * np.pi * times.hour / 24)
    by_season = np.cos(2 * np.pi * times.day_of_year / 365) + 2 * minutes / minutes.max()
    return {
        "an effect of each weekday": ("sold", times.normalize(), by_weekday),
        "a daily cycle in a time stamp": ("seen", stamps, by_hour),
        "a trend and a season in a date": ("sold", times.normalize(), by_season),
    }


def _texts(rng) -> dict[str, tuple]:
    """The same for texts of eight words, of which a few are frequent and most are rare."""
    letters = rng.choice(list("abcdefghiklmnoprstu"), (N_WORDS, 6))
    words = np.array(["".join(word) for word in letters])
    frequencies = 1 / np.arange(1, N_WORDS + 1)
    drawn = rng.choice(N_WORDS, (N_ROWS, 8), p=frequencies / frequencies.sum())
    notes = [" ".join(row) for row in words[drawn]]

    is_urgent = rng.random(N_ROWS) < 0.1
    urgent_notes = np.where(is_urgent, [f"{note} urgent" for note in notes], notes)
    sentiment = rng.normal(0, 0.4, N_WORDS)[drawn].sum(axis=1)
    return {
        "a telling word in a note": ("note", urgent_notes, np.where(is_urgent, 3.0, 0.0)),
        "many weak words in a review": ("review", notes, sentiment),
        "a note that tells nothing": ("note", notes, 0),
    }


def cases():
    arms = ["FSPLSearch", *sorted(PEERS)]
    return [{"arm": arm, "table": table} for arm in arms for table in GENERATED + REAL]


def _skrub_pipeline(arm: str, task: str):
    from skrub import tabular_pipeline

    if arm == "skrub, boosting":
        return tabular_pipeline(task)
    if task == "regression":
        return tabular_pipeline(RidgeCV(PENALTIES))
    return tabular_pipeline(LogisticRegression(max_iter=500))


def _search(table: str, task: str):
    meta_model = corpus.unseen_model(table) if table in REAL else None
    options = {"max_time_mins": SEARCH_SECONDS / 60, "model": meta_model}
    if task == "regression":
        return FSPLSearchRegressor(scoring="r2", **options)
    return FSPLSearch(scoring="roc_auc", **options)


def measure(case: dict) -> dict:
    arm = case["arm"]
    table = case["table"]
    if table in REAL:
        X, y, task = corpus.read(table, max_rows=3000)
        train, test = corpus.folds(y, task)[0]
    else:
        X, y = generated(table)
        task = "regression"
        train, test = np.split(np.arange(N_ROWS), 2)
    model = _skrub_pipeline(arm, task) if arm in PEERS else _search(table, task)
    model.fit(X.iloc[train], y.iloc[train])
    score = corpus.score(model, X.iloc[test], y.iloc[test], task)
    return {"score": max(score, corpus.LOWEST_POINTS)}


def report(rows: pd.DataFrame) -> dict[str, str]:
    scores = rows.pivot(index="table", columns="arm", values="score").loc[GENERATED + REAL]
    ours = scores["FSPLSearch"]
    better_peer = scores[sorted(PEERS)].max(axis=1)

    table = scores.round(1)
    table["Lead"] = (ours - better_peer).map("{:+.1f}".format)
    table = table.rename({name: f"`{name}`" for name in REAL})
    table = table.rename_axis("Table").reset_index()

    n_behind = (ours < better_peer - 1).sum()
    total = (
        f"The search is over a point behind the better pipeline on {n_behind} of {len(scores)} "
        f"tables. On the real tables its mean lead is {lead(ours[REAL], better_peer)}."
    )
    return {"raw": f"{markdown(table.to_dict('records'))}\n\n{total}"}
