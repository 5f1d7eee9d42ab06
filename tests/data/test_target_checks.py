"""The checks of the target that all entry points share."""

import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import train_test_split

from fspl_tpot import FSPLSearch, model_report
from fspl_tpot.data.dataset import validate_input

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def noise(n_rows):
    return pd.DataFrame(np.random.default_rng(0).normal(size=(n_rows, 3)), columns=list("abc"))


@pytest.mark.parametrize("n_rows", [60, 300, 2000, 20_000])
def test_an_age_is_a_quantity_however_many_rows_there_are(n_rows):
    age = np.random.default_rng(0).integers(18, 66, n_rows)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        assert validate_input(noise(n_rows), age).task == "regression"


@pytest.mark.parametrize(
    ("n_values", "taken", "other"),
    [(15, "classification", "regression"), (26, "regression", "classification")],
)
def test_whole_numbers_that_could_be_either_get_a_warning(n_values, taken, other):
    y = np.arange(520) % n_values
    with pytest.warns(UserWarning, match=f'taken to be {taken}.*task="{other}"'):
        assert validate_input(noise(520), y).task == taken
    assert validate_input(noise(520), y, task=other).task == other


def test_a_few_whole_numbers_and_a_classifiers_codes_are_classes():
    assert validate_input(noise(520), np.arange(520) % 10).task == "classification"
    codes = np.arange(520) % 26
    data = validate_input(noise(520), codes, task="classification", regressor="a regressor")
    assert len(data.target.classes) == 26


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_spaces_around_a_label_make_no_class(dtype):
    y = pd.Series(["case", "case ", "control"] * 10, dtype=dtype)
    with pytest.warns(UserWarning, match="spaces around the labels"):
        target = validate_input(noise(30), y).target
    assert target.labels.tolist() == ["case", "case", "control"] * 10
    assert target.encode_like([" control", "case\t", "new", "new "]).values.tolist() == [1, 0, 2, 2]


def test_a_label_with_one_spelling_keeps_its_spaces():
    target = validate_input(noise(30), np.array([" no", " yes"] * 15)).target
    assert target.classes.tolist() == [" no", " yes"]
    assert target.encode_like(["yes", " no"]).values.tolist() == [1, 0]


def test_labels_in_another_letter_case_get_a_warning():
    with pytest.warns(UserWarning, match="'Case', 'case'. count as different classes"):
        validate_input(noise(30), ["case", "Case", "control"] * 10)


@pytest.mark.parametrize("argument", ["y", "groups", "times", "sample_weight"])
def test_the_same_samples_in_another_order_are_refused(argument):
    X = noise(30).rename(index="s{}".format)
    values = pd.Series(np.arange(30) % 2 + 1, X.index)
    with pytest.raises(ValueError, match=rf"another order.*{argument}\.loc\[X\.index\]"):
        validate_input(X, **{"y": values, argument: values[::-1]})


def test_a_plain_index_gets_a_warning_only_if_the_other_is_its_shuffle():
    X = noise(40)
    y = pd.Series(np.arange(40) % 2)
    with pytest.warns(UserWarning, match="may be in different orders"):
        validate_input(X, y.sample(frac=1, random_state=0))
    X_train, _, y_train, _ = train_test_split(X, y, random_state=0)
    for table in (X_train, X_train.reset_index(drop=True), X_train.to_numpy()):
        assert validate_input(table, y_train).target.labels.tolist() == y_train.tolist()


def test_score_and_the_report_check_the_order_and_ignore_spaces():
    X = noise(90).rename(index="s{}".format)
    y = (X["a"] + X["b"] > 0).map({True: "case", False: "control"})
    search = FSPLSearch(population_size=4, generations=0, verbose=0).fit(X, y)
    assert search.score(X, y + " ") == search.score(X, y) > 0.8
    with pytest.raises(ValueError, match="another order"):
        search.score(X, y[::-1])
    with pytest.raises(ValueError, match="another order"):
        model_report(search, X, y[::-1])


@pytest.mark.parametrize(
    ("written", "options"),
    [
        ("%Y-%m-%d", {}),
        ("%Y-%m-%dT%H:%M:%SZ", {}),
        ("%d-%b-%Y", {}),
        ("%d/%m/%Y", {"day_first": True}),
        ("%d%b%y", {"date_format": "%d%b%y"}),
    ],
)
def test_times_as_text_are_read_as_a_feature_would_be(written, options):
    dates = pd.date_range("2020-01-01", periods=30, freq="MS")[::-1]
    data = validate_input(noise(30), [0, 1] * 15, times=list(dates.strftime(written)), **options)
    assert data.times.tolist() == (dates - pd.Timestamp(0)).days.tolist()


def test_times_that_are_words_are_refused():
    with pytest.raises(ValueError, match="neither numbers nor dates"):
        validate_input(noise(30), [0, 1] * 15, times=["early", "late"] * 15)


def outcome(event="event"):
    return pd.DataFrame({"time": np.arange(30) + 5.0, event: np.arange(30) % 3 // 2})


@pytest.mark.parametrize("task", ["auto", "survival"])
@pytest.mark.parametrize("name", ["CNSR", "OS_CNSR", "PFSCNSR", "isCensored", "censor", "cens1"])
def test_an_event_named_censored_is_refused(name, task):
    with pytest.raises(ValueError, match=f"'{name}' says that 1 means censored"):
        validate_input(noise(30), outcome(name), task=task, any_target=True)


@pytest.mark.parametrize("name", ["died", "uncensored", "not_censored", "census", "licensed"])
def test_other_events_are_counted(name):
    y = outcome(name).rename(columns={"time": "days_to_death_or_censoring"})
    target = validate_input(noise(30), y, task="survival", any_target=True).target
    assert "happened in 10 of 30 rows" in target.describe()


def test_scikit_survivals_own_name_for_the_event_gets_a_warning():
    y = outcome("cens").astype({"cens": bool})[["cens", "time"]].to_records(index=False)
    with pytest.warns(UserWarning, match="True in 'cens' is an event"):
        assert validate_input(noise(30), y, any_target=True).target.n_events == 10


@pytest.mark.parametrize("task", ["auto", "survival"])
@pytest.mark.parametrize(
    "names", ["entry time event", "start stop event", "tstart tstop status", "AgeEntry AgeExit cvd"]
)
def test_delayed_entry_is_refused(names, task):
    y = outcome()
    y.insert(0, "entry", np.arange(30) % 4)
    with pytest.raises(ValueError, match="Delayed entry is not supported"):
        validate_input(noise(30), y.set_axis(names.split(), axis=1), task=task, any_target=True)
