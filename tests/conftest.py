import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, settings
from sklearn.base import is_regressor
from sklearn.datasets import make_classification

from fspl_tpot.tpot_plugin.compat import installed_generation

settings.register_profile(
    "quick",
    max_examples=40,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")


@pytest.fixture
def wide():
    """200 rows and 60 columns, of which the first four carry the signal."""
    X, y = make_classification(
        200,
        60,
        n_informative=4,
        n_redundant=0,
        n_clusters_per_class=1,
        class_sep=1.5,
        shuffle=False,
        random_state=0,
    )
    rows = np.random.default_rng(0).permutation(200)
    return X[rows], y[rows]


@pytest.fixture
def mixed():
    """A frame with every kind of column, an index of its own, and text labels."""
    rng = np.random.default_rng(0)
    n = 180
    plan = rng.choice(["basic", "plus", "pro"], n)
    age = rng.normal(40, 10, n).round(1)
    leaves = 3 * (plan == "basic") + (age - 40) / 5 + rng.normal(0, 0.7, n) > 1
    X = pd.DataFrame(
        {
            "customer": [f"c{i:04}" for i in range(n)],
            "plan": plan,
            "age": np.where(rng.random(n) < 0.05, np.nan, age),
            "region": pd.Categorical(rng.choice(["north", "south", "east", None], n)),
            "active": rng.random(n) < 0.5,
            "visits": pd.array(rng.choice([1, 2, 3, None], n), dtype="Int64"),
            "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 999, n), "D"),
            "noise": rng.normal(size=n).round(3),
        },
        index=np.arange(n)[::-1] + 1000,
    )
    return X, pd.Series(np.where(leaves, "leaves", "stays"), index=X.index, name="churn")


@pytest.fixture
def levels_times_x():
    """The target is a category's effect times a number, which needs the category as such."""
    rng = np.random.default_rng(0)
    level = rng.integers(25, size=600)
    X = pd.DataFrame({"shop": [f"s{i}" for i in level], "x": rng.normal(size=600)})
    return X, rng.normal(size=25)[level] * X["x"] + 0.1 * rng.normal(size=600)


@pytest.fixture(scope="session")
def write_tables():
    """Writes small, different tables with the label in ``y`` into a folder."""

    def write(folder, numbers):
        folder.mkdir(exist_ok=True)
        for number in numbers:
            X, y = make_classification(
                60 + 5 * number, 6 + number, n_informative=3, flip_y=0.1, random_state=number
            )
            frame = pd.DataFrame(X.round(3)).add_prefix("f").assign(y=y)
            frame.to_csv(folder / f"t{number}.csv", index=False)
        return folder

    return write


def pytest_itemcollected(item):
    """Mark scikit-learn's checks of a regressor as slow, since its classifier runs the same code.

    ``parametrize_with_checks`` has no way to mark some of its estimators and not others.
    """
    if not hasattr(item, "callspec"):
        return
    parameters = item.callspec.params
    is_estimator_check = "estimator" in parameters and "check" in parameters
    if is_estimator_check and is_regressor(parameters["estimator"]):
        item.add_marker("slow")


def pytest_runtest_setup(item):
    """Skip the tests that are marked for the generation of TPOT that is not installed."""
    for mark in item.iter_markers("tpot"):
        if mark.args[0] != installed_generation():
            pytest.skip("for the other generation of TPOT")
