"""A formula outside Python: as JSON, as SQL, as a workbook, and written out for a person."""

import json
import math
import re
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from fspl_tpot import FSPLFormulaClassifier, FSPLFormulaRegressor, FSPLFormulaSurvival

pytestmark = pytest.mark.filterwarnings("ignore:.*(training did not|far outside|percentages)")

STORED = Path(__file__).parents[1] / "fixtures" / "formula-1.json"
CRP = '=crp "mg/l"'
PLAN = "owner's plan"
TASKS = ["regression", "two classes", "three classes", "survival"]
#: Known levels, their other spellings, missing ones, and new ones that resemble known ones.
PLANS = [
    *["basic", "Pro", "pro", "007", "=1+1", "a*", "it's", "École", "m²", "two  words"],
    *["PRO", " Pro ", "7", "07", "7.0", "ÉCOLE", "école", "A*", "m2"],
    *[None, "", "NA", "n/a"],
    *["2", "abc", "*", "70", "0", "two words", "0 7", "na", "gold"],
]
#: Each holds for some of the dates in ``rows``, of which some are far or before 1970.
CALENDAR_TERMS = [
    *[("weekday", 5, 0.11), ("weekday", 2, -0.07), ("weekday", 0, 0.05)],
    *[("month", 12, 0.13), ("month", 3, -0.03), ("hour", 13, 0.17), ("hour", 0, -0.02)],
]


def stored_document():
    return json.loads(STORED.read_text())


def model_for(task):
    """The stored formula's terms, as a model of any task."""
    document = stored_document()
    joined = next(feature for feature in document["features"] if feature["name"] == "joined")
    for kind, value, coefficient in CALENDAR_TERMS:
        joined["terms"].append({"kind": kind, "value": value, "coefficients": [coefficient]})
    if task == "survival":
        return FSPLFormulaSurvival.from_json(json.dumps(document))
    if task == "regression":
        return FSPLFormulaRegressor.from_json(json.dumps(document | {"task": task}))
    document |= {"task": "classification", "classes": ["007", "it's"]}
    if task == "three classes":
        document |= {"classes": ["007", "=A1", "it's"], "intercepts": [-1.0, 1.0, 0.6]}
        for feature in document["features"]:
            for term in feature["terms"]:
                (coefficient,) = term["coefficients"]
                term["coefficients"] = [coefficient, -coefficient, 0.0]
    return FSPLFormulaClassifier.from_json(json.dumps(document))


@pytest.fixture
def rows():
    """Missing values, new levels and far values, in another order than in training."""

    def cycled(values):
        return [values[row % len(values)] for row in range(len(PLANS))]

    days = ["2020-02-29", "2021-03-01 18:30:15", None, "1969-12-31", "1901-06-01", "2100-03-01"]
    days += ["2200-01-01", "2021-12-05 13:00", "1969-11-30 23:59:59", "2022-07-02 12:59:59"]
    return pd.DataFrame(
        {
            "extra": "ignored",
            PLAN: PLANS,
            "share": cycled(["12,5%", "1.200%", None, "7%"]),
            "joined": pd.to_datetime(cycled(days), format="mixed"),
            "smoker": pd.array(cycled([True, False, None]), dtype="boolean"),
            CRP: cycled([0.0, 2.5, np.nan, -40.0, 1e12]),
            "age": cycled([35, 72.5, np.nan, 3, 1e6, 60]),
        }
    )


def in_sqlite(expression, frame):
    with closing(sqlite3.connect(":memory:")) as database:
        frame.to_sql("people", database, index=False)
        return [value for (value,) in database.execute(f"select {expression} from people")]


def in_duckdb(expression, frame):
    with duckdb.connect() as database:
        database.register("people", frame)
        found = database.execute(f"select {expression} from people").fetchall()
        return [value for (value,) in found]


def assert_same(found, expected):
    if np.asarray(expected).dtype.kind == "f":
        assert_allclose(np.array(found, dtype=float), expected, rtol=1e-9, atol=1e-12)
    else:
        assert list(found) == list(expected)


def test_a_formula_of_the_first_format_gives_what_its_fields_say():
    model = FSPLFormulaSurvival.from_json(STORED.read_text())
    row = {"age": 70, CRP: 9, PLAN: "7", "smoker": True, "joined": "1970-04-11", "share": "2,5%"}
    score = -1 + 0.04 * 70 - 0.03 * 10 + 0.3 * math.log(10) + 0.7 + 0.6 - 0.01 + 0.0025
    X = pd.DataFrame([row])
    assert_allclose(model.predict(X), [score])
    survival = np.exp(-np.array([0, 0.1, 0.25, 0.6]) * math.exp(score))
    assert_allclose(model.predict_survival(X, [5, 10, 89, 1000]), [survival])
    assert list(model.selected_columns_) == list(row)
    assert json.loads(model.to_json()) == stored_document()


def test_an_absent_column_is_named_and_a_far_value_is_warned_of(rows):
    model = model_for("regression")
    with pytest.raises(ValueError, match="needs 'age'"):
        model.predict(rows.drop(columns="age"))
    with pytest.warns(UserWarning, match="'age' lies far outside"):
        model.predict(rows.head(1).assign(age=5000))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format"', '"format', "not the JSON of a formula"),
        ("fspl-tpot formula", "fspl-tpot selection", "not a formula"),
        ('"version": 1', '"version": 2', "format 2.*Upgrade"),
        ('"version": 1', '"version": "1"', "version must be a whole number"),
        ('"task": "survival"', '"task": "regression"', "FSPLFormulaRegressor.from_json"),
        ('"fill": 50.0,', "", r"features\[0\].fill is absent"),
        ('"fill": 50.0', '"fill": NaN', "fill must be a finite number"),
        ('"fill": 50.0', '"fill": 5', "fill must be between low and high"),
        ("[0.04]", "[0.04, 1]", r"terms\[0\].coefficients must be a list of length 1"),
        ('"shift": 1.0', '"shift": 0', "shift must be large enough"),
        ('"kind": "bend"', '"kind": "level"', "kind must be one of"),
        ('["Pro", "007"]', '["Pro", "008"]', "one or more of the feature's levels"),
        ('["Pro", "007"]', '["Pro", "a*"]', "more than once"),
        ('"name": "smoker"', '"name": "age"', "the name 'age' more than once"),
        ('"n_columns": 8', '"n_columns": 7', "position must be below n_columns"),
        ("[0.1, 0.25, 0.6]", "[0.1, 0.05, 0.6]", "hazards must be ascending"),
    ],
)
def test_damaged_json_is_refused_with_the_field_at_fault(old, new, message):
    text = json.dumps(stored_document())
    assert old in text
    with pytest.raises(ValueError, match=message):
        FSPLFormulaSurvival.from_json(text.replace(old, new))


@pytest.mark.parametrize("run", [in_sqlite, in_duckdb])
@pytest.mark.parametrize("task", TASKS)
def test_sql_gives_the_predictions(task, run, rows):
    model = model_for(task)
    assert_same(run(model.to_sql(), rows), model.predict(rows))
    if task == "survival":
        for time in (5, 30):
            expected = model.predict_survival(rows, [time])[:, 0]
            assert_same(run(model.to_sql(survival_at=time), rows), expected)
    elif task != "regression":
        assert set(model.predict(rows)) == set(model.classes_)
        expression = model.to_sql(probability_of="it's", table="people")
        assert_same(run(expression, rows), model.predict_proba(rows)[:, -1])


@pytest.mark.parametrize("run", [in_sqlite, in_duckdb])
def test_sql_reads_a_table_of_text_and_makes_nothing_up(run, rows):
    model = model_for("regression")
    as_text = rows.astype("string").fillna("")
    assert_same(run(model.to_sql(), as_text), model.predict(rows))
    as_numbers = rows.assign(share=12.5, **{PLAN: 7.0})
    assert_same(run(model.to_sql(), as_numbers), model.predict(as_numbers))

    unreadable = as_text.head(3).assign(
        age=["old", "40", "40"], joined=["2020-01-31", "31/01/2020", "2020-01-31 10:00+05:00"]
    )
    assert run(model.to_sql(), unreadable) == [None] * 3
    assert run(model_for("three classes").to_sql(), unreadable) == [None] * 3


def test_sql_takes_the_times_that_predict_survival_takes():
    model = model_for("survival")
    in_seconds = model.to_sql(survival_at=120)
    assert model.to_sql(survival_at=pd.Timedelta(minutes=2)) == in_seconds
    assert model.to_sql(survival_at=np.timedelta64(2, "m")) == in_seconds
    with pytest.raises(ValueError, match="at least zero"):
        model.to_sql(survival_at=-1)


def test_sql_refuses_what_the_formula_cannot_give():
    with pytest.raises(ValueError, match="must be one of"):
        model_for("two classes").to_sql(probability_of=7)
    with pytest.raises(ValueError, match="survival_at is for survival"):
        model_for("regression").to_sql(survival_at=5)
    alike = FSPLFormulaSurvival.from_json(STORED.read_text().replace('"smoker"', '"Age"'))
    with pytest.raises(ValueError, match="cannot tell the columns"):
        alike.to_sql()


def test_a_workbook_holds_text_as_text_and_the_results_of_its_rows(rows, tmp_path):
    model = model_for("three classes")
    model.to_excel(tmp_path / "calculator.xlsx", rows)
    book = openpyxl.load_workbook(tmp_path / "calculator.xlsx")
    cells = [cell for sheet in book for row in sheet.iter_rows() for cell in row]
    texts = {cell.value for cell in cells if cell.data_type == "s"}
    assert {CRP, "=1+1", "007", "=A1", "gold"} <= texts

    shown = pd.read_excel(tmp_path / "calculator.xlsx", engine="openpyxl", dtype=object)
    assert_same(shown["prediction"][: len(rows)], model.predict(rows))
    assert_same(shown["probability of 007"][: len(rows)], model.predict_proba(rows)[:, 0])
    with pytest.raises(ValueError, match=r"must end in \.xlsx"):
        model.to_excel(tmp_path / "calculator.csv")


def type_into(path, frame):
    """Fill the calculator as a user would. Saving it drops every result that was stored."""
    book = openpyxl.load_workbook(path)
    sheet = book["Calculator"]
    for title in sheet[1]:
        for row, value in enumerate(frame.get(title.value, []), start=2):
            cell = sheet.cell(row, title.column)
            cell.value = None if pd.isna(value) else value
            if isinstance(cell.value, str):
                cell.data_type = "s"
    book.save(path)


@pytest.mark.slow
def test_libreoffice_computes_the_predictions(rows, tmp_path):
    typed = rows.assign(share=np.resize([12.5, 1200, np.nan, 7], len(rows))).astype(object)
    typed.loc[0, ["age", PLAN, "smoker"]] = ["N/A", 7, "TRUE"]
    times = np.resize([5, 10, 89.5, 1000], len(rows))
    with_a_word = pd.concat([typed.assign(**{"until time": times}), typed[:1].assign(age="old")])
    for task in TASKS:
        model_for(task).to_excel(tmp_path / f"{task}.xlsx")
        type_into(tmp_path / f"{task}.xlsx", with_a_word)
    model_for("regression").to_excel(tmp_path / "untouched.xlsx", rows)

    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", "computed"]
    subprocess.run([*command, *tmp_path.glob("*.xlsx")], cwd=tmp_path, check=True, timeout=300)

    def computed(name, sheet="Calculator"):
        book = openpyxl.load_workbook(tmp_path / "computed" / f"{name}.xlsx", data_only=True)
        titles, *values = book[sheet].values
        return pd.DataFrame(values, columns=titles)

    for task in TASKS:
        model = model_for(task)
        found = computed(task)
        results = found["risk score" if task == "survival" else "prediction"]
        assert_same(results[: len(rows)], model.predict(typed))
        assert results[len(rows)] in ("#N/A", "#VALUE!")
        assert not results[len(rows) + 1 :].fillna("").any()
        if task == "survival":
            expected = model.predict_survival(typed, times).diagonal()
            assert_same(found.iloc[: len(rows), -1], expected)
        elif task != "regression":
            shares = found.filter(like="probability of")[: len(rows)]
            assert_same(shares, model.predict_proba(typed))
    scores = computed("untouched", "Steps")["days"][: len(rows)]
    assert_same(scores, model_for("regression").predict(rows))


def test_a_feature_named_score_is_told_from_the_formulas_score():
    model = FSPLFormulaSurvival.from_json(STORED.read_text().replace('"smoker"', '"score"'))
    assert ' * "score"\n' in model.explain()


def test_each_effect_is_for_a_step_that_suits_its_feature():
    effects = model_for("survival").formula_.set_index("term")["effect"]
    assert effects["age"] == f"hazard ratio {math.exp(0.4):.3g} for each 10 more, up to 60"
    above = f"hazard ratio {math.exp(0.1):.3g} for each 10 more, from 60 on"
    assert effects["max(age - 60, 0)"] == above
    assert effects["[age is missing]"] == "hazard ratio 1.65 compared with a value of 50"
    assert effects.iloc[4].startswith(f"hazard ratio {2**0.3:.3g} for each doubling of")
    assert effects.iloc[5] == "hazard ratio 2.01 compared with 'basic' or 'pro'"
    assert effects["smoker"] == "hazard ratio 1.82 for 1 (true) compared with 0 (false)"
    assert effects["joined"] == "hazard ratio 0.98 for each 200 days later"

    differences = model_for("regression").formula_.set_index("term")["effect"]
    assert differences["joined"] == "0.02 lower for each 200 days later"


def test_the_odds_ratio_of_one_of_several_classes_is_that_of_its_probabilities(rows):
    model = model_for("three classes")
    shares = model.predict_proba(rows.iloc[[0, 0]].assign(age=[30, 40]))
    odds = shares[:, 1] / shares[:, 0]
    effect = model.formula_.set_index(["class", "term"])["effect"]["=A1", "age"]
    assert effect.startswith(f"odds ratio {odds[1] / odds[0]:.3g} (class '=A1' to '007') for")


def test_the_written_formula_computes_even_where_large_coefficients_cancel():
    document = stored_document() | {"task": "regression", "intercepts": [-1234.56789]}
    band = document["features"][0] | {"fill": 3.0, "low": 2.0, "high": 4.0, "spread": 0.5}
    document["features"] = [
        band | {"name": name, "position": place, "terms": [{"kind": "linear", "coefficients": [c]}]}
        for place, (name, c) in enumerate({"nm900": 98765.4321987, "nm902": -98354.98761}.items())
    ]
    model = FSPLFormulaRegressor.from_json(json.dumps(document))
    row = {"nm900": 3.0123, "nm902": 3.0119}
    written = re.search(r"days = (.*)\nwhere", model.explain(), re.DOTALL).group(1)
    by_hand = eval(f"({written})", dict(row))
    assert by_hand == pytest.approx(model.predict(pd.DataFrame([row]))[0], abs=0.001)
    assert "98765.4321987" not in written


def test_a_formula_without_features_is_a_constant_in_every_form(rows, tmp_path):
    document = stored_document() | {"task": "regression", "features": []}
    model = FSPLFormulaRegressor.from_json(json.dumps(document))
    assert_same(model.predict(rows), [-1.0] * len(rows))
    assert_same(in_sqlite(model.to_sql(), rows), model.predict(rows))
    assert model.explain().endswith("days = -1")
    model.to_excel(tmp_path / "constant.xlsx")
    assert (
        openpyxl.load_workbook(tmp_path / "constant.xlsx", data_only=True).active["A2"].value == -1
    )


def test_a_fitted_formula_travels_with_the_spellings_of_its_levels():
    rng = np.random.default_rng(0)
    # Python reads the raised digit and the no-break space as plain ones, and SQL does not.
    X = pd.DataFrame({"unit": rng.choice(["m²", "m\u00a0s", "kg"], 90, p=[0.25, 0.25, 0.5])})
    y = X["unit"].map({"m²": 2, "m\u00a0s": -2, "kg": 0}) + rng.normal(size=90)
    fitted = FSPLFormulaRegressor(cv=None).fit(X, y)
    loaded = FSPLFormulaRegressor.from_json(fitted.to_json())
    assert len(set(fitted.predict(X))) == 3
    assert_same(loaded.predict(X), fitted.predict(X))
    assert_same(in_sqlite(loaded.to_sql(), X), fitted.predict(X))
    assert loaded.explain() == fitted.explain()


def test_a_formula_takes_the_parts_of_a_date_that_matter_and_leaves_text_out():
    rng = np.random.default_rng(0)
    sold = pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(20_000, size=300), "h")
    notes = [" ".join(words) for words in rng.choice(["red", "old", "big", "new"], (300, 8))]
    X = pd.DataFrame({"note": notes, "sold": sold})
    y = 2.0 * (sold.day_of_week > 4) + 3.0 * (sold.month == 12) + rng.normal(0, 0.5, 300)
    with pytest.warns(UserWarning, match="A formula leaves free text out: 'note'"):
        fitted = FSPLFormulaRegressor(cv=None).fit(X, y)
    assert fitted.formula_["term"].tolist() == [
        *("intercept", "sold", "[weekday of sold is Saturday]", "[weekday of sold is Sunday]"),
        "[month of sold is December]",
    ]
    assert fitted.score(X, y) > 0.8
    assert "A formula leaves free text out: 'note'." in fitted.explain()
    assert_same(FSPLFormulaRegressor.from_json(fitted.to_json()).predict(X), fitted.predict(X))
    with pytest.raises(ValueError, match=r"leaves free text out.*always_keep"):
        FSPLFormulaRegressor(cv=None, always_keep=["note"]).fit(X, y)


def test_a_date_is_written_as_a_date():
    document = stored_document()
    joined = document["features"][4] | {"fill": 18262.5, "low": 17897.0, "high": 18628.0}
    joined["terms"] = [{"kind": "bend", "knot": 18293.0, "coefficients": [1.0]}]
    written = FSPLFormulaSurvival.from_json(json.dumps(document | {"features": [joined]})).explain()
    assert "max(days from 2020-02-01 to joined, 0)" in written
    assert "between 2019-01-01 and 2021-01-01, and counts as 2020-01-01 12:00:00 if" in written


@pytest.mark.parametrize("order", [["low", "high"], ["low", "medium", "high"]])
def test_an_ordered_target_keeps_its_order_and_predicts_the_same(order):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"dose": rng.normal(size=90)})
    y = pd.qcut(X["dose"] + rng.normal(size=90), len(order), labels=order)
    fitted = FSPLFormulaClassifier(cv=None).fit(X, y)
    unordered = FSPLFormulaClassifier(cv=None).fit(X, y.astype(object))
    assert json.loads(fitted.to_json())["classes"] == order
    assert ("odds of 'high'" if len(order) == 2 else "against 'low'") in fitted.explain()
    assert fitted.formula_["coefficient"].iloc[-1] > 0

    for model in (fitted, FSPLFormulaClassifier.from_json(fitted.to_json())):
        assert list(model.classes_) == sorted(order)
        assert_same(model.predict(X), unordered.predict(X))
        assert_same(model.predict_proba(X), unordered.predict_proba(X))
        assert_same(model.decision_function(X), unordered.decision_function(X))
    assert_same(in_sqlite(fitted.to_sql(), X), fitted.predict(X))
    of_high = in_sqlite(fitted.to_sql(probability_of="high"), X)
    assert_same(of_high, fitted.predict_proba(X)[:, 0])


def test_a_duration_is_seconds_in_sql_and_a_time_in_a_workbook(tmp_path):
    rng = np.random.default_rng(0)
    seconds = rng.integers(60, 7200, 60)
    X = pd.DataFrame({"wait": pd.to_timedelta(seconds, "s")})
    fitted = FSPLFormulaRegressor(cv=None).fit(X, seconds / 600 + rng.normal(size=60))
    model = FSPLFormulaRegressor.from_json(fitted.to_json())
    with pytest.warns(UserWarning, match="must hold a number of seconds"):
        expression = model.to_sql()
    assert_same(in_sqlite(expression, pd.DataFrame({"wait": seconds})), fitted.predict(X))
    model.to_excel(tmp_path / "calculator.xlsx", X)
    assert openpyxl.load_workbook(tmp_path / "calculator.xlsx").active["A2"].value == X["wait"][0]
