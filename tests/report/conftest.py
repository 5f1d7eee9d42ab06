"""Small tables and fitted searches, which the tests of the pages share."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from fspl_tpot import LEARNERS, FSPLSearch, FSPLSearchRegressor

N_TRAINING_ROWS = 160
N_TEST_ROWS = 84
NAMES = ["amount", "area", "a_name_that_is_far_too_long_for_one_line_of_a_phone", "hum", "noise"]


class Split(NamedTuple):
    X_train: pd.DataFrame
    y_train: pd.Series
    X_test: pd.DataFrame
    y_test: pd.Series


def features_and_noise():
    rng = np.random.default_rng(0)
    n_rows = N_TRAINING_ROWS + N_TEST_ROWS
    return pd.DataFrame(rng.normal(size=(n_rows, 5)), columns=NAMES), rng.normal(size=n_rows)


def split(X, y):
    return Split(X[:N_TRAINING_ROWS], y[:N_TRAINING_ROWS], X[N_TRAINING_ROWS:], y[N_TRAINING_ROWS:])


def quick(kind, table):
    learners = {"linear": LEARNERS["linear"]}
    search = kind(learners=learners, population_size=6, generations=0, cv=2)
    return search.fit(table.X_train, table.y_train)


@pytest.fixture(scope="session")
def claims():
    """The rare class is the first, and is easier to rank than to pick out."""
    X, noise = features_and_noise()
    is_fraud = X["amount"] + 0.6 * noise > 1.2
    return split(X, pd.Series(np.where(is_fraud, "fraud", "honest"), name="claim"))


@pytest.fixture(scope="session")
def claims_search(claims):
    return quick(FSPLSearch, claims)


@pytest.fixture(scope="session")
def prices():
    """Three features matter."""
    X, noise = features_and_noise()
    price = 1000 + X.iloc[:, :3] @ [100, 200, 60] + 50 * noise
    return split(X, price.rename("price"))


@pytest.fixture(scope="session")
def prices_search(prices):
    return quick(FSPLSearchRegressor, prices)
