"""Dates and free text as features: in the encoder, the selector, a search and its exports."""

import pickle
import runpy

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

from fspl_tpot import LEARNERS, FSPLSearchRegressor, FSPLSelector, Gene, TableEncoder
from fspl_tpot.data.dataset import validate_input
from fspl_tpot.data.date_parts import DATE_PARTS
from fspl_tpot.data.feature_types import Date
from fspl_tpot.export.plain_model import to_plain_model
from fspl_tpot.search.gene_space import GeneSpace
from fspl_tpot.selection.evidence import weigh_evidence

WORDS = [first + second for first in "bdfgklmn" for second in ("at", "el", "im", "on", "us", "ay")]
RARE = "zanzibar"
N_ROWS = 300


def sentences(rng, n_rows):
    return np.array([" ".join(words) for words in rng.choice(WORDS, (n_rows, 5))], dtype=object)


def moments(rng, n_rows):
    return pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(800 * 24, size=n_rows), "h")


@pytest.fixture(scope="module")
def tickets():
    """The target rises at weekends and with one word. Four rows share another word."""
    rng = np.random.default_rng(0)
    is_urgent = rng.random(N_ROWS) < 0.2
    notes = sentences(rng, N_ROWS)
    notes[is_urgent] += ", Urgent!"
    notes[:4] += f" {RARE}"
    notes[4:10] = None
    opened = pd.Series(moments(rng, N_ROWS)).mask(rng.random(N_ROWS) < 0.02)
    X = pd.DataFrame(
        {
            "note": notes,
            "x": rng.normal(size=N_ROWS),
            "opened": opened.dt.strftime("%Y-%m-%d %H:%M"),
            "remark": sentences(rng, N_ROWS),
            "born": moments(rng, N_ROWS).normalize(),
        }
    )
    y = 2.0 * is_urgent + 2.0 * (opened.dt.day_of_week > 4) + 0.3 * rng.normal(size=N_ROWS)
    return X, y


def test_the_parts_are_those_of_pandas():
    hours = pd.Series(pd.date_range("1899-12-25", "2101-01-01", freq="997h"))
    times = pd.concat([hours, hours - pd.Timedelta("1ms"), pd.Series([pd.NaT])])
    days = Date().parse(times)
    for part in DATE_PARTS.values():
        assert_array_equal(part.of(days), getattr(times.dt, part.attribute))


def test_a_date_gives_the_parts_that_vary():
    X = pd.DataFrame({"day": ["2024-01-06", "2024-01-07"], "at": ["2024-01-06 09:00"] * 2})
    X.loc[1, "at"] = "2024-01-13 17:30"
    encoder = TableEncoder().fit(X)
    assert encoder.get_feature_names_out().tolist() == [
        *("day", "day: weekday=Saturday", "day: weekday=Sunday", "at", "at: hour=9", "at: hour=17")
    ]
    assert encoder.transform(X)[:, [1, 2, 4, 5]].tolist() == [[1, 0, 1, 0], [0, 1, 0, 1]]


def test_the_months_of_one_year_do_not_take_over_a_trend():
    X = pd.DataFrame({"day": pd.date_range("2023-01-01", periods=400)})
    y = np.arange(400.0) + np.random.default_rng(0).normal(0, 20, 400)
    model = make_pipeline(TableEncoder(), Ridge()).fit(X[:360], y[:360])
    assert not any("month" in name for name in model[0].get_feature_names_out())
    assert_allclose(model.predict(X[360:]), np.arange(360, 400), atol=5)


def test_text_is_told_from_identifiers_and_categories():
    rng = np.random.default_rng(0)
    notes = sentences(rng, 100)
    X = pd.DataFrame(
        {
            "note": notes,
            "half_are_the_same": np.where(np.arange(100) % 2, notes, "nothing to report"),
            "few": np.tile(notes[:10], 10),
            "email": [f"{WORDS[i % 48]}.{WORDS[i // 48]}@example.com" for i in range(100)],
            "invoice": [f"Invoice {i}" for i in range(100)],
            "patientName": notes,
        }
    )
    with pytest.warns(UserWarning, match="identifier.*'email', 'invoice' and 'patientName'"):
        kinds = TableEncoder().fit(X).kinds_.tolist()
    assert kinds == ["text", "text", "category", "set aside", "set aside", "set aside"]
    assert TableEncoder(always_keep=["note"]).fit(X[["note"]]).kinds_ == ["text"]
    assert TableEncoder(categorical=["note"]).fit(X[["note"]]).kinds_ == ["category"]


@pytest.mark.parametrize("common", ["", "good day to you"])
def test_a_required_text_with_nothing_to_learn_gives_one_constant(common):
    notes = [f"{common} {word}x {word}y" for word in WORDS]
    X = pd.DataFrame({"note": notes})
    encoded = TableEncoder(always_keep=["note"]).fit_transform(X)
    assert encoded.shape[1] <= 4
    assert not np.ptp(encoded, axis=0).any()


def test_a_text_is_encoded_by_the_training_rows_in_any_order(tickets):
    X, y = tickets
    encoder = TableEncoder().fit(X, y)
    assert "note: has urgent" in encoder.get_feature_names_out()
    encoded = encoder.transform(X)
    assert_allclose(encoder.transform(X[20:21]), encoded[20:21])
    assert_allclose(TableEncoder().fit(X[::-1], y[::-1]).transform(X), encoded, atol=1e-8)


def test_the_selector_keeps_a_weekday_and_a_word_and_returns_them_whole(tickets):
    X, y = tickets
    selector = FSPLSelector().set_output(transform="pandas").fit(X, y)
    pd.testing.assert_frame_equal(selector.transform(X), X[["note", "opened"]])
    assert selector.columns_.loc[["note", "opened"], "q_value"].max() < 1e-6
    assert RARE.encode() not in pickle.dumps(selector)


def test_what_a_required_date_or_text_explains_is_not_discovered_again(tickets):
    X, y = tickets
    X = X.assign(
        weekend=pd.to_datetime(X["opened"]).dt.day_of_week > 4,
        urgent=X["note"].str.contains("Urgent", na=False),
    )
    data = validate_input(X, y, always_keep=["note", "opened"])
    assert weigh_evidence(data, data.features.usable).q_values.min() > 0.05


@pytest.mark.parametrize("target", ["skewed numbers", "a rare class"])
def test_noise_dates_and_texts_have_valid_p_values(target):
    rng = np.random.default_rng(0)
    columns = {f"date{i}": moments(rng, 150) for i in range(40)}
    columns |= {f"text{i}": sentences(rng, 150) for i in range(40)}
    y = rng.lognormal(size=150) if target == "skewed numbers" else rng.random(150) < 0.1
    data = validate_input(pd.DataFrame(columns), y)
    evidence = weigh_evidence(data, data.features.usable)
    assert np.count_nonzero(np.exp(-evidence.strength) < 0.1) <= 8
    assert evidence.q_values.min() > 0.05


@pytest.mark.parametrize("learner", ["linear", "lightgbm"])
@pytest.mark.parametrize("has_names", [True, False])
def test_learners_use_both_and_convert_exactly(tickets, learner, has_names):
    X, y = tickets
    new = X[240:].copy()
    new.iloc[0, [0, 2]] = ["ÜRGENT unheard", "2121-05-07 23:59"]
    if not has_names:
        X = X.to_numpy()
        new = new.to_numpy()
    gene = Gene.simple("fisher", 1.0, learner, **GeneSpace().default_learner(learner).values)
    ours = gene.to_pipeline(outputs=1).fit(X[:240], y[:240])
    assert ours.score(new[1:], y[241:]) > 0.7
    with pytest.warns(UserWarning, match="far outside"):
        assert_allclose(to_plain_model(ours).predict(new), ours.predict(new), atol=1e-6)


def test_a_search_and_its_exports_agree_and_hold_no_rare_word(tickets, tmp_path):
    X, y = tickets
    learners = {"linear": LEARNERS["linear"]}
    search = FSPLSearchRegressor(learners=learners, population_size=4, generations=0, cv=2)
    predicted = search.fit(X, y).predict(X)
    assert search.best_score_ > 0.8
    assert_allclose(search.to_sklearn().predict(X), predicted, atol=1e-6)
    search.export(tmp_path / "best.py", standalone=True)
    refitted = runpy.run_path(tmp_path / "best.py")["pipeline"].fit(X, y)
    assert_allclose(refitted.predict(X), predicted, atol=1e-3)

    script = (tmp_path / "best.py").read_bytes()
    for saved in (pickle.dumps(search), pickle.dumps(search.to_sklearn()), script):
        assert b"urgent" in saved
        assert RARE.encode() not in saved
