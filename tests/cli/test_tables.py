"""The verbs that take a user's table."""

import json
import os
import runpy
import select
import signal
import subprocess
import sys
from pathlib import Path

import joblib
import pandas as pd
import pytest

from fspl_tpot.cli import app

SEARCHES = ["automl", "search"]
#: The flags that end each search early.
BRIEF = {"automl": "--minutes 0.03", "search": "--population 3 --generations 0"}


@pytest.mark.parametrize("verb", [command.callback.__name__ for command in app.registered_commands])
def test_help_has_an_example(fspl, verb):
    text = fspl(f"{verb} --help").stdout
    assert f"Example: fspl {verb}" in text
    assert "--json" in text


def test_help_imports_no_numerical_library():
    command = [sys.executable, "-X", "importtime", "-m", "fspl_tpot", "select", "--help"]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in run.stderr.splitlines()}
    assert "--skip-rows" in run.stdout
    assert imported & {"typer", "sklearn", "pandas", "numpy"} == {"typer"}


def test_recommend(fspl):
    pipelines = fspl("recommend t.csv --target churn -k 3 --json")["pipelines"]
    assert len(pipelines) == 3
    assert pipelines[0]["filter"] in fspl("recommend t.csv --target churn").stdout


def test_select_writes_the_users_values(fspl):
    result = fspl("select t.csv --target churn --drop noise --time joined --out r.csv --json")
    assert {"plan", "age"} <= set(result["columns"])
    assert result["set_aside"] == ["customer"]
    before, after = (pd.read_csv(name, dtype=str) for name in ("t.csv", "r.csv"))
    assert set(after) == {*result["columns"], "joined", "Churn "}
    assert after.equals(before[after.columns])


@pytest.mark.parametrize("verb", SEARCHES)
def test_search_then_predict(fspl, verb, mixed):
    result = fspl(f"{verb} t.csv --target churn {BRIEF[verb]} --json")
    assert result["score"] > 0.8 > result["baseline"]
    assert result["test_rows"] == 36
    table = pd.read_csv("t.csv")
    expected = joblib.load("model.joblib").predict(table.drop(columns="Churn "))
    new = table[["customer", *result["columns"]]].iloc[:, ::-1].rename(columns=str.upper)
    new.to_csv("new.csv", sep=";", index=False)
    fspl("predict model.joblib new.csv --proba --id customer --out p.csv")
    predictions = pd.read_csv("p.csv")
    assert predictions.columns.tolist() == ["CUSTOMER", "prediction", "proba_leaves", "proba_stays"]
    assert predictions["prediction"].tolist() == expected.tolist()
    assert (expected == mixed[1]).mean() > 0.8
    new.drop(columns="PLAN").to_csv("new.csv", index=False)
    assert "['plan']" in fspl("predict model.joblib new.csv", code=1).stderr


@pytest.mark.parametrize("verb", SEARCHES)
def test_weights_an_ensemble_and_a_standalone_script(fspl, verb, monkeypatch, capsys):
    pd.read_csv("t.csv").assign(w=[1, 2, 3] * 60).to_csv("w.csv", sep=";", index=False)
    command = f"{verb} w.csv --target churn --weight w --minutes 0.03 --ensemble --standalone"
    assert "--export" in fspl(command, code=1).stderr
    result = fspl(f"{command} --export best.py --scoring roc_auc --json")
    assert "w" not in result["columns"]
    assert result["score"] > 0.8
    assert "fspl_tpot" not in Path("best.py").read_text()
    monkeypatch.setattr("sys.argv", ["best.py", "w.csv", "Churn "])
    runpy.run_path("best.py", run_name="__main__")
    name, score = capsys.readouterr().out.split()[-2:]
    assert (name, float(score) > 0.8) == ("roc_auc:", True)


@pytest.mark.parametrize("verb", SEARCHES)
def test_a_group_does_not_leak_into_the_score(fspl, verb, wide):
    people = pd.DataFrame(wide[0][::2, 10:20]).add_prefix("f").assign(y=wide[1][::2])
    people.rename_axis("person").loc[[*range(100)] * 4].to_csv("visits.csv")
    result = fspl(f"{verb} visits.csv --target y --group person --minutes 0.03 --json")
    assert result["score"] < 0.8  # The columns are noise, but a person's four rows are alike.
    assert "person" not in result["columns"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGINT")
@pytest.mark.parametrize("verb", SEARCHES)
@pytest.mark.usefixtures("fspl")
def test_ctrl_c_keeps_the_best_so_far(verb):
    with subprocess.Popen(
        [
            sys.executable,
            "-m",
            "fspl_tpot",
            verb,
            "t.csv",
            "--target",
            "churn",
            "--minutes=0.5",
            "--json",
        ],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        next(line for line in process.stderr if "best" in line)
        process.send_signal(signal.SIGINT)
        output, _ = process.communicate(timeout=120)
    assert process.returncode == 0
    assert json.loads(output)["interrupted"]
    assert joblib.load("model.joblib").classes_.tolist() == ["leaves", "stays"]


@pytest.mark.parametrize("verb", ["select", *SEARCHES])
@pytest.mark.parametrize(
    ("text", "arguments", "message"),
    [
        (None, "bad.csv --target y --out kept", "There is no file bad.csv"),
        ("", "bad.csv --target y --out kept", "is empty"),
        ("a,y\n", "bad.csv --target y --out kept", "no rows"),
        ("a,y\n1,x\n2,x\n", "bad.csv --target y --out kept", "only one class"),
        ("a,y\n1,x\n2,\n3,z\n", "bad.csv --target y --out kept", "in 1 of 3 rows"),
        (None, "t.csv --target churn --task regression --out kept", "a target of numbers"),
        (None, "t.csv --target chrun --out kept", "nearest names are 'Churn '"),
        (None, "t.csv --target churn --out t.csv", "it is an input"),
        (None, "t.csv --target churn --out no/where", "does not exist"),
        (None, "t.csv --target churn --drop customer --scoring best --out kept", "'best'"),
    ],
)
def test_bad_input_gets_one_line(fspl, verb, text, arguments, message):
    if text is not None:
        Path("bad.csv").write_text(text)
    Path("kept").write_text("old")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = fspl(f"{verb} {arguments}", code=1)
    (line,) = result.stderr.splitlines()
    assert message in line
    assert result.stdout == ""
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_model_reads_new_files_as_it_read_the_first(fspl):
    pd.read_csv("t.csv").to_csv("comma.csv", sep=";", decimal=",", index=False)
    fspl("search comma.csv --target churn --population 2 --generations 0")
    plain, comma = (
        fspl(f"predict model.joblib {name}.csv --proba --json") for name in ("t", "comma")
    )
    assert plain == comma
    results = []
    for age in ("1.100", "1100", "1,1"):
        new = pd.read_csv("t.csv")[:2].assign(age=age, plan=["basic", "gold"], noise=0, visits=1)
        new.to_csv("new.csv", sep=";", index=False)
        results.append(fspl("predict model.joblib new.csv --proba"))
    assert results[0].stdout == results[1].stdout != results[2].stdout
    assert "'plan' has values that training did not: ['gold']" in results[0].stderr


def test_predict_refuses_what_is_no_model(fspl):
    assert "not a model" in fspl("predict t.csv t.csv", code=1).stderr


def test_a_saved_selection_is_applied_to_another_file(fspl):
    line = "select t.csv --target churn --max-features 3 --always-keep NOISE --balanced"
    result = fspl(f"{line} --out r.csv --save s.json --report r.html --json")
    assert result["columns"] == ["plan", "age", "noise"]
    assert "3 of 8 features" in Path("r.html").read_text("utf-8")
    assert fspl("apply s.json t.csv").stdout == Path("r.csv").read_text()
    new = pd.read_csv("t.csv", dtype=str).drop(columns="Churn ").assign(age="007")
    new.iloc[:, ::-1].rename(columns=str.upper).to_csv("new.csv", sep=";", index=False)
    fspl("apply s.json new.csv --id customer --out n.csv")
    assert Path("n.csv").read_text().startswith("CUSTOMER;plan;age;noise\nc0000;pro;007;")
    new.drop(columns="age").to_csv("new.csv", index=False)
    assert "['age']" in fspl("apply s.json new.csv", code=1).stderr
    assert "is not a selection" in fspl("apply t.csv new.csv", code=1).stderr
    assert "two outputs" in fspl(f"{line} --out x.csv --save x.csv", code=1).stderr


@pytest.mark.usefixtures("fspl")
def test_standard_output_is_utf_8_whatever_the_console_has():
    Path("new.csv").write_bytes('age,plan\n1,café 東京\n2,"a\r=1+1"\n'.encode())
    selection = Path(__file__).parents[1] / "fixtures" / "selection-1.json"
    command = [sys.executable, "-m", "fspl_tpot", "apply", selection, "new.csv"]
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert subprocess.check_output(command, env=environment) == Path("new.csv").read_bytes()


def test_a_model_remembers_the_order_of_day_and_month(fspl):
    days = [f"{1 + i % 12:02}/{1 + i % 5:02}/2024" for i in range(60)]
    pd.DataFrame({"day": days, "y": [i % 5 > 2 for i in range(60)]}).to_csv("d.csv", index=False)
    line = "search d.csv --target y --population 2 --generations 0"
    assert "Pass --day-first or --month-first" in fspl(line, code=1).stderr
    assert fspl(f"{line} --day-first --json")["score"] == 1
    rows = fspl("predict model.joblib d.csv --json")["predictions"]
    assert [row["prediction"] for row in rows] == [str(i % 5 > 2) for i in range(60)]


def test_a_weight_is_no_feature(fspl):
    pd.read_csv("t.csv").assign(w=[1, 2] * 90).to_csv("w.csv", index=False)
    result = fspl("select w.csv --target churn --weight w --json")
    assert "w" not in result["columns"] + result["dropped"]
    assert "must be a number" in fspl("select w.csv --target churn --weight plan", code=1).stderr


@pytest.mark.parametrize("verb", ["recommend", "select"])
def test_the_task_is_stated_and_can_be_overridden(fspl, verb, wide):
    frame = pd.DataFrame(wide[0][:, :6]).add_prefix("f")
    frame.assign(grade=(frame["f0"] + frame["f1"]).round().clip(-2, 2)).to_csv("g.csv", index=False)
    assert "classification" in fspl(f"{verb} g.csv --target grade").stdout
    assert fspl(f"{verb} g.csv --target grade --task regression --json")["task"] == "regression"


@pytest.mark.parametrize("verb", SEARCHES)
def test_regression_then_predict(fspl, verb):
    table = pd.read_csv("t.csv")
    table.assign(bill=30 * (table["plan"] == "pro") + table["noise"]).to_csv("b.csv", index=False)
    result = fspl(f"{verb} b.csv --target bill {BRIEF[verb]} --json")
    assert (result["task"], result["scoring"]) == ("regression", "r2")
    assert result["score"] > 0.9 > 0 >= result["baseline"]
    rows = fspl("predict model.joblib t.csv --json")["predictions"]
    assert [row["prediction"] > 15 for row in rows] == (table["plan"] == "pro").tolist()
    assert "no probabilities" in fspl("predict model.joblib t.csv --proba", code=1).stderr


def test_out_reads_the_file_as_the_selection_did(fspl):
    rows = [f'{i % 7}, "Paris, {i % 2}", {i % 5}, {i // 3 % 2}' for i in range(40)]
    Path("spaced.csv").write_text("\n".join(['-log p, "city", "b", "y"', *rows]))
    fspl(
        "select spaced.csv --target y --always-keep city --always-keep b --out o.csv --save s.json"
    )
    assert pd.read_csv("o.csv").iloc[1, -3:].tolist() == ["Paris, 1", 1, 0]
    assert fspl("apply s.json o.csv").stdout == Path("o.csv").read_text()


SLOW_STEP = """
from fspl_tpot.runtime import progress

with progress.progress_bar("Quick"):
    pass
progress._SECONDS_BEFORE_SHOWING = 0.1
with progress.progress_bar("Reading") as update:
    update(1, 4)
    input()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_only_a_slow_step_shows_progress_at_a_terminal():
    screen, terminal = os.openpty()
    command, environment = [sys.executable, "-c", SLOW_STEP], os.environ | {"TERM": "xterm"}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=terminal, env=environment) as step:
        shown = b""
        while b"25%" not in shown and select.select([screen], [], [], 60)[0]:
            shown += os.read(screen, 4096)
        step.communicate(b"\n")
    assert b"Reading" in shown
    assert b"Quick" not in shown


def test_a_search_writes_a_report_within_max_features_for_a_positive_class(fspl):
    line = "search t.csv --target churn --population 8 --generations 0 --max-features 2"
    result = fspl(f"{line} --scoring f1 --positive LEAVES --report r.html --json")
    assert result["columns"] == ["plan", "age"]
    page = Path("r.html").read_text("utf-8")
    assert f"F1 {result['score']:.3f} on 36 test rows" in page
    assert "The saved model was then fitted again" in page
    assert "must name one of two classes" in fspl(f"{line} --positive gone", code=1).stderr


def test_select_takes_an_event_and_several_targets(fspl):
    table = pd.read_csv("t.csv")[["plan", "age", "noise", "active"]].dropna()
    table.assign(days=100 - table["age"] + 3 * table["noise"]).to_csv("s.csv", index=False)
    survival = fspl("select s.csv --target days --event active --max-features 1 --json")
    assert (survival["task"], survival["columns"]) == ("survival", ["age"])
    several = fspl("select s.csv --target days --target plan --json")
    assert several["features"][0]["targets"] == ["days"]
    assert "fspl select" in fspl("search s.csv --target days --event active", code=1).stderr
