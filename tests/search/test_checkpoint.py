"""A checkpoint serves the data and the learners that it was written for, and no others."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import Ridge

from fspl_tpot import FSPLSearchRegressor, Learner
from fspl_tpot.data.dataset import validate_input
from fspl_tpot.search.checkpoint import fingerprint

RNG = np.random.default_rng(0)
ROWS = np.arange(60)
X = pd.DataFrame({"code": ROWS % 3, "x": RNG.normal(size=60), "z": RNG.normal(size=60)})
Y = X["x"].to_numpy() + 0.1 * RNG.normal(size=60)
WITH_GAPS = X.assign(z=X["z"].mask(ROWS % 7 == 0))


def digest(X=X, y=Y, folds=((ROWS[:30], ROWS[30:]),), seed=0, **options):
    return fingerprint(validate_input(X, y, **options), folds, seed)


def sparse_table(columns):
    """The same three numbers in the same rows. Only the columns that hold them differ."""
    return sparse.csc_array(([1.0, 2.0, 3.0], ([0, 1, 2], columns)), shape=(60, 2))


CHANGES = {
    "gaps filled with zero": ({"X": WITH_GAPS}, {"X": WITH_GAPS.fillna(0)}),
    "numbers as categories": ({}, {"categorical": ["code"]}),
    "a level as gaps": (
        {"X": X.assign(code=np.array(["a", "b", "c"])[ROWS % 3])},
        {"X": X.assign(code=np.array([None, "b", "c"])[ROWS % 3])},
    ),
    "sparse columns": ({"X": sparse_table([0, 0, 1])}, {"X": sparse_table([0, 1, 1])}),
    "a large target": ({"y": 1.7e9 + Y}, {"y": 1.7e9 - Y}),
    "a large feature": ({"X": X + 1.7e9}, {"X": 1.7e9 - X}),
    "the task": (
        {"y": ROWS % 2, "task": "classification"},
        {"y": ROWS % 2, "task": "regression"},
    ),
    "the border within a fold": ({}, {"folds": [(ROWS[:40], ROWS[40:])]}),
    "groups": ({"groups": ROWS // 2}, {"groups": ROWS // 3}),
    "times": ({"times": ROWS}, {"times": ROWS[::-1]}),
    "weights": ({}, {"sample_weight": 1 + ROWS % 2}),
    "required features": ({}, {"always_keep": ["z"]}),
    "the seed": ({}, {"seed": 1}),
}


@pytest.mark.parametrize("change", CHANGES)
def test_the_fingerprint_changes_with(change):
    before, after = CHANGES[change]
    assert digest(**before) == digest(**before) != digest(**after)


def test_the_fingerprint_does_not_depend_on_how_equal_numbers_are_stored():
    values = WITH_GAPS.to_numpy()
    other_bits = np.where(np.isnan(values) | (values == 0), -values, values)
    assert digest(np.ascontiguousarray(values)) == digest(np.asfortranarray(other_bits))


def search(path, **makers):
    learners = {name: Learner(None, make) for name, make in makers.items()}
    return FSPLSearchRegressor(
        learners=learners,
        checkpoint=path,
        population_size=6,
        generations=0,
        cv=2,
        use_recommendation=False,
        max_eval_time_mins=None,
    )


def test_a_checkpoint_of_other_data_is_refused_and_left_as_it_is(tmp_path):
    path = tmp_path / "c.json"
    search(path, own=Ridge).fit(WITH_GAPS, Y)
    written = path.read_bytes()
    with pytest.raises(ValueError, match="other rows"):
        search(path, own=Ridge).fit(WITH_GAPS.fillna(0), Y)
    assert path.read_bytes() == written


@pytest.mark.parametrize("name", ["own", "ridge"])
def test_a_learner_is_fitted_again_only_if_it_has_changed(name, tmp_path):
    def fitted(alpha):
        return search(tmp_path / "c.json", **{name: lambda: Ridge(alpha)}).fit(X, Y)

    first = fitted(1.0)
    assert first.best_score_ > 0.9
    assert fitted(1e9).best_score_ < 0.1
    assert fitted(1.0).history_["duration"].equals(first.history_["duration"])


def test_a_learner_that_cannot_be_built_fails_alone(tmp_path):
    fitted = search(tmp_path / "c.json", own=Ridge, broken=lambda: Ridge(typo=1)).fit(X, Y)
    assert fitted.history_["error"].str.contains("typo").any()
    assert fitted.best_score_ > 0.9
