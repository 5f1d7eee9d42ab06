"""``fspl formula``, and ``fspl predict`` with its JSON."""

import sqlite3
from contextlib import closing
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

from fspl_tpot import FSPLFormulaClassifier, FSPLFormulaSurvival

STORED = Path(__file__).parents[1] / "fixtures" / "formula-1.json"


def test_a_formula_is_saved_in_every_form_and_predicts_from_its_own_columns(fspl, mixed):
    outputs = "--report f.html --sql f.sql --excel f.xlsx"
    result = fspl(f"formula t.csv --target churn --max-features 2 {outputs} --json")
    assert sorted(result["columns"]) == ["age", "plan"]
    assert 0.8 < result["estimate"]["low"] < result["estimate"]["score"]
    assert "FSPLFormulaClassifier of fspl-tpot" in Path("f.html").read_text("utf-8")
    assert list(pd.read_excel("f.xlsx", engine="openpyxl").columns[:2]) == result["columns"]

    new = mixed[0][["plan", "age"]]
    new.rename(columns=str.upper).to_csv("new.csv", index=False)
    found = pd.DataFrame(fspl("predict formula.json new.csv --proba --json")["predictions"])
    model = FSPLFormulaClassifier.from_json(Path("formula.json").read_text())
    assert_allclose(found[["proba_leaves", "proba_stays"]], model.predict_proba(new))
    assert np.mean(found["prediction"].to_numpy() == mixed[1].to_numpy()) > 0.8
    with closing(sqlite3.connect(":memory:")) as database:
        new.to_sql("new", database)
        labels = pd.read_sql(f"select {Path('f.sql').read_text()} as label from new", database)
    assert labels["label"].tolist() == found["prediction"].tolist()


def test_a_survival_formula_remembers_how_its_file_was_written(fspl):
    rng = np.random.default_rng(0)
    dose = rng.uniform(0, 3, 120).round(2)
    days = rng.exponential(100 * np.exp(-dose)).round(1) + 1
    table = pd.DataFrame({"dose": dose, "days": days.clip(max=90), "died": days < 90})
    table.to_csv("s.csv", sep=";", decimal=",", index=False)
    printed = fspl("formula s.csv --target days --event died --out s.formula").stdout
    assert "hazard ratio" in printed

    # Alone, this could be one and a half, or fifteen hundred.
    Path("new.csv").write_text("id;dose\na;1,500\n")
    (row,) = fspl("predict s.formula new.csv --survival-at 30 --id id --json")["predictions"]
    model = FSPLFormulaSurvival.from_json(Path("s.formula").read_text())
    expected = model.predict_survival(pd.DataFrame({"dose": [1.5]}), [30])
    assert_allclose(row["survival_30"], expected[0, 0])


def test_what_cannot_work_is_refused_in_one_line(fspl):
    assert "one --target" in fspl("formula t.csv --target churn --target age", 1).stderr
    assert ".xlsx" in fspl("formula t.csv --target churn --excel f.csv", 1).stderr
    assert not Path("formula.json").exists()
    assert "lacks 4 columns" in fspl(f"predict {STORED} t.csv", 1).stderr

    Path("cut.json").write_text(STORED.read_text()[:500])
    assert "damaged" in fspl("predict cut.json t.csv", 1).stderr
    joblib.dump(FSPLFormulaSurvival.from_json(STORED.read_text()), "pickle.json")
    assert "not the JSON of a formula" in fspl("predict pickle.json t.csv", 1).stderr
