"""The predictors take one target, and scikit-learn's wrappers give them several."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import is_classifier
from sklearn.multioutput import MultiOutputClassifier, MultiOutputRegressor

from fspl_tpot import (
    LEARNERS,
    FSPLFormulaClassifier,
    FSPLFormulaRegressor,
    FSPLSearch,
    FSPLSearchRegressor,
)

SMALL = {
    "learners": {"linear": LEARNERS["linear"]},
    "population_size": 2,
    "generations": 0,
    "cv": 2,
}
MODELS = [
    FSPLSearch(**SMALL),
    FSPLSearchRegressor(**SMALL),
    FSPLFormulaClassifier(cv=None),
    FSPLFormulaRegressor(cv=None),
]


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_the_wrapper_that_the_refusal_names_works(model):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"plan": rng.choice(["a", "b", None], 120), "x": rng.normal(size=120)})
    y = pd.DataFrame({"first": 4.0 * (X["plan"] == "a") - 2, "second": 3 * X["x"]})
    y += rng.normal(size=y.shape)
    wrapper = MultiOutputRegressor
    if is_classifier(model):
        y = (y > 0).replace({True: "yes", False: "no"})
        wrapper = MultiOutputClassifier
    with pytest.raises(ValueError, match=wrapper.__name__):
        model.fit(X, y)

    wrapped = wrapper(model).fit(X[:90], y[:90])
    assert wrapped.predict(X[90:]).shape == (30, 2)
    assert wrapped.score(X[90:], y[90:].to_numpy()) > 0.6
    if is_classifier(model):
        assert [shares.shape for shares in wrapped.predict_proba(X)] == [(120, 2), (120, 2)]
