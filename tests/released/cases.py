"""The tables that the stored pickles were fitted on, and what counts as a model's answers."""

from importlib.metadata import version

import numpy as np
import pandas as pd
from scipy import sparse

import fspl_tpot as ft

TASKS = ("classification", "regression")
KINDS = ("numeric", "mixed", "sparse", "coded", "dated")
N_TRAIN, N_ROWS = 60, 72


def versions():
    return {name: version(name) for name in ("scikit-learn", "numpy", "pandas", "scipy")}


def table(kind, task):
    """Training features and target, then test features and target."""
    rng = np.random.RandomState(KINDS.index(kind))  # Its stream is the same in every NumPy.
    X, signal = [_numeric, _mixed, _sparse, _coded, _dated][KINDS.index(kind)](rng)
    y = (signal + 0.4 * rng.normal(size=N_ROWS)).round(3)
    if task == "classification" and kind == "numeric":
        y = np.digitize(y, np.quantile(y, [1 / 3, 2 / 3]))
    elif task == "classification":
        y = np.where(y > np.median(y), "leaves", "stays")
    return X[:N_TRAIN], y[:N_TRAIN], X[N_TRAIN:], y[N_TRAIN:]


def _numeric(rng):
    X = (rng.normal(size=(N_ROWS, 10)) * np.linspace(1, 3, 10)).round(3)
    X[:, 8] = 1.0
    return X, 2 * X[:, 0] - X[:, 3] + 0.5 * X[:, 6]


def _sparse(rng):
    X = rng.exponential(size=(N_ROWS, 14)).round(3) * (rng.rand(N_ROWS, 14) < 0.35)
    return sparse.csr_matrix(X), 3 * X[:, 1] - 2 * X[:, 5] + X[:, 9]


def _mixed(rng):
    n = N_ROWS
    plan, age = rng.choice(["basic", "plus", "pro"], n), rng.normal(40, 10, n).round(1)
    spend, days = rng.uniform(500, 3000, n), rng.randint(0, 999, (2, n))
    dates = [pd.Timestamp("2020-01-01") + pd.to_timedelta(each, "D") for each in days]
    X = pd.DataFrame(
        {
            "customer": [f"c{i:04}" for i in range(n)],
            "plan": plan,
            "age": np.where(rng.rand(n) < 0.1, np.nan, age),
            "region": pd.Categorical(rng.choice(["north", "south", "east", None], n)),
            "active": rng.rand(n) < 0.5,
            "visits": pd.array(rng.choice([1, 2, 3, None], n), dtype="Int64"),
            "spend": [f"{value:,.2f}" for value in spend],
            "joined": dates[0],
            "renewed": dates[1].strftime("%d/%m/%Y"),
            "wait": pd.to_timedelta(rng.randint(0, 600, n), "s"),
            "noise": rng.normal(size=n).round(3),
        }
    )
    return X, 2 * (plan == "basic") + (age - 40) / 8 + spend / 900 + days[0] / 600


def _coded(rng):
    """Categories of many levels, levels in several spellings, and missingness that matters."""
    n = N_ROWS
    shop, size, is_ill = rng.randint(45, size=n), rng.randint(6, size=n), rng.rand(n) < 0.4
    X = pd.DataFrame(
        {
            "shop": [f"s{i}" for i in shop],
            "size": np.array(["XS", "S", "M", "L", "XL", "XXL"])[size],
            "code": pd.Categorical(rng.choice(["01", "1", "2", "003"], n)),
            "dose": np.where(is_ill, np.nan, rng.normal(size=n).round(2)),
            "noise": rng.normal(size=n).round(3),
        }
    )
    X.loc[N_TRAIN:, "size"] = X["size"].str.lower()
    return X, 3 * is_ill + size % 2 + shop / 30


def _dated(rng):
    """A time stamp whose weekday matters, and free text with a telling word."""
    stamps = pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.randint(9000, size=N_ROWS), "h")
    vocabulary = ["the", "a", "parcel", "came", "late", "early", "broken", "well", "packed", "box"]
    words = rng.choice(vocabulary, (N_ROWS, 6))
    X = pd.DataFrame(
        {
            "ordered": stamps,
            "review": [" ".join(row) for row in words],
            "price": rng.lognormal(size=N_ROWS).round(2),
        }
    )
    return X, 3 * (stamps.weekday > 4) + 2 * (words == "broken").any(axis=1) + np.log(
        X["price"]
    ).to_numpy()


def plain(value):
    """A result as JSON data. A frame becomes a dict of its columns."""
    if isinstance(value, pd.DataFrame):
        return {str(name): plain(value[name]) for name in value}
    if isinstance(value, dict):
        return {str(key): plain(each) for key, each in value.items()}
    if sparse.issparse(value):
        return {"sparse": plain(value.toarray())}
    if isinstance(value, np.ndarray | np.generic | pd.Series | pd.Index):
        return plain(value.tolist())
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    if pd.isna(value):
        return None
    if isinstance(value, pd.Timedelta):
        return value.total_seconds()
    if isinstance(value, float):
        return float(f"{value:.10g}")
    return value if isinstance(value, int | str) else str(value)


def differences(now, then, where=""):
    """Where ``now`` departs from the record. A dict may have gained keys."""
    if isinstance(then, dict) and isinstance(now, dict):
        for key in then:
            if key in now:
                yield from differences(now[key], then[key], f"{where}/{key}")
            else:
                yield f"{where}/{key} is gone"
    elif isinstance(then, list) and isinstance(now, list) and len(now) == len(then):
        for i, pair in enumerate(zip(now, then, strict=True)):
            yield from differences(*pair, f"{where}[{i}]")
    elif isinstance(then, float) and isinstance(now, float | int):
        if not abs(now - then) <= 1e-6 + 1e-6 * abs(then):
            yield f"{where} was {then} and is {now}"
    elif now != then:
        yield f"{where} was {then!r} and is {now!r}"


def behaviour(model, X, y):
    """What a fitted object answers for rows that it has not seen."""
    if isinstance(model, ft.Recommendation):
        names = [spec.name for spec in model.pipelines]
        return plain({"names": names, "frame": model.to_frame(), "nearest": model.nearest})
    if isinstance(model, ft.MetaModel):
        features = pd.DataFrame(1.0, index=[0], columns=model.feature_names)
        return plain({"task": model.task, "predict": model.predict(features)})
    if isinstance(model, ft.MetaDataset):
        return plain({"length": len(model), "values": model.scores["value"]})
    if isinstance(model, ft.SelectionReport):
        return plain({"scores": model.scores, "is_page": "<html" in model.to_html()})
    if isinstance(model, ft.ModelReport):
        is_page = "<html" in model.to_html()
        return plain({"scores": model.scores, "verdict": model.verdict, "is_page": is_page})
    found = {}
    for name in ("transform", "predict", "predict_proba"):
        if hasattr(model, name):
            found[name] = getattr(model, name)(X)
    if getattr(model, "estimate_", None):
        found["estimate_"] = model.estimate_
        if hasattr(model, "predict_interval"):
            found["interval"] = model.predict_interval(X)
    if hasattr(model, "to_sql"):
        found["formula_"] = model.formula_[["term", "coefficient"]]
    if hasattr(model, "predict_survival"):
        found["survival"] = model.predict_survival(X, [1, 5])
    elif "predict" in found:
        found["score"] = model.score(X, y)
    if "transform" in found:
        found["names"] = model.get_feature_names_out()
    for name in ("support_", "classes_", "kinds_", "source_", "set_aside_", "selected_columns_"):
        if hasattr(model, name):
            found[name] = getattr(model, name)
    if isinstance(model, ft.FSPLSelector):
        found["columns_"] = model.columns_[["kept", "stage", "rank"]]
    if hasattr(model, "frontier_"):
        found["frontier_"] = model.frontier_
        found["smaller"] = [model.with_max_features(n).predict(X) for n in model.frontier_["size"]]
    if hasattr(model, "leaderboard_") and hasattr(model, "feature_importances_"):
        found["importances"] = model.feature_importances_
    for name in ("best_estimator_", "fitted_pipeline_"):
        if hasattr(model, name):
            found[name] = getattr(model, name).predict(X)
    return plain(found)
