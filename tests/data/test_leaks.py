import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_diabetes, load_iris, load_wine

from fspl_tpot import FSPLSearch, LeakWarning, model_report
from fspl_tpot.data.dataset import validate_input

pytestmark = pytest.mark.filterwarnings("error::fspl_tpot.LeakWarning")

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(300, 60))).add_prefix("x")
NUMBER = np.exp(X["x0"] + RNG.normal(size=300)).rename("y")
LABEL = (NUMBER > 1).astype(int)
RARE = (NUMBER.rank() > 285).astype(int)
GRADE = pd.qcut(NUMBER, 4, labels=False)
IS_TYPO = X.index < 2
IS_FILLED = RNG.random(300) < 0.7
EVENT = pd.Series(RNG.integers(2, size=300))
SURVIVAL = pd.DataFrame({"time": NUMBER, "event": EVENT})
NEAR_COPIES = {
    "label": (LABEL, LABEL ^ IS_TYPO),
    "rare label": (RARE, RARE ^ IS_TYPO),
    "text": (GRADE, GRADE.mask(IS_TYPO, 3 - GRADE).map(dict(enumerate("dbca")))),
    "text with gaps": (LABEL, LABEL.map({0: "no", 1: "yes"}).where(IS_FILLED)),
    "noisy label": (LABEL, LABEL + RNG.normal(0, 0.2, 300)),
    "filled for one class": (LABEL, X["x1"].where(LABEL == 1)),
    "number": (NUMBER, NUMBER.mask(X.index < 15, 999)),
    "noisy number": (NUMBER, np.log(NUMBER) + RNG.normal(0, 0.1, 300)),
    "number with gaps": (NUMBER, NUMBER.where(IS_FILLED)),
    "number with zeros": (NUMBER, NUMBER.where(IS_FILLED, 0)),
    "number in bands": (NUMBER, pd.qcut(NUMBER, 8).astype(str)),
    "time with gaps": (SURVIVAL, NUMBER.where(IS_FILLED)),
    "time of the event": (SURVIVAL, NUMBER.where(EVENT == 1)),
    "event with gaps": (SURVIVAL, EVENT.where(IS_FILLED)),
}


@pytest.mark.parametrize("kind", NEAR_COPIES)
def test_a_near_copy_is_named(kind):
    y, column = NEAR_COPIES[kind]
    with pytest.warns(LeakWarning, match="Possible leak: 'near' alone"):
        assert validate_input(X.assign(near=column), y, any_target=True).suspects == ("near",)


def test_two_near_copies_in_a_sparse_matrix_are_named():
    matrix = sparse.csr_array(np.column_stack([X, LABEL ^ IS_TYPO, LABEL ^ IS_TYPO[::-1]]))
    with pytest.warns(LeakWarning):
        assert validate_input(matrix, LABEL).suspects == ("x60", "x61")


@pytest.mark.parametrize("load", [load_iris, load_wine, load_breast_cancer, load_diabetes])
def test_a_good_measurement_is_not_named(load):
    features, y = load(return_X_y=True)
    assert validate_input(features, y).suspects == ()
    assert validate_input(features[:100], y[:100]).suspects == ()


def test_the_luckiest_of_many_features_is_not_named():
    features = np.random.default_rng(0).normal(size=(22, 50_000))
    assert validate_input(features, np.arange(22) % 2).suspects == ()


def test_a_search_and_its_report_name_a_near_copy():
    table = X.iloc[:, :4].assign(near=LABEL ^ IS_TYPO)
    with pytest.warns(LeakWarning):
        search = FSPLSearch(population_size=4, generations=0).fit(table[:240], LABEL[:240])
    assert "Possible leak: 'near'" in search.explain()
    report = model_report(search, table[240:], LABEL[240:])
    assert any("Possible leak: 'near'" in warning for warning in report.warnings)
