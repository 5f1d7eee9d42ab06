"""A study's files as they come: features in rows, labels in a second file, and its own codes."""

import json
import re
import runpy
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from fspl_tpot.cli.file_flags import FileFlags
from fspl_tpot.cli.options import ColumnFlags
from fspl_tpot.io.training_file import TrainingFile

N_SAMPLES = 60
#: The quickest command that reads and checks a training table.
QUICK = "select --fdr 0.05"


@pytest.fixture
def study(fspl):
    """Genes by sample, and a sample sheet. ``g0`` marks the disease, and ``007`` is not ``7``."""
    rng = np.random.default_rng(0)
    names = pd.Index(["007", "7", *(f"s{i}" for i in range(2, N_SAMPLES))], name="sample")
    genes = pd.DataFrame(rng.normal(size=(N_SAMPLES, 4)).round(3), names).add_prefix("g")
    genes["g0"] += [-3, 3] * 30
    sheet = pd.DataFrame({"disease": ["no", "yes"] * 30, "age": rng.permutation(60) + 20}, names)
    sheet["months"] = np.exp(-genes["g0"] / 3).round(3)
    sheet["died"] = [1, 1, 0] * 20
    genes.to_csv("genes.csv")
    genes.T.to_csv("matrix.tsv", sep="\t", index_label="gene")
    sheet[::-1].to_csv("sheet.csv", index_label="id")
    return genes.round(3), sheet


def load(table, columns, **file):
    source, roles, _ = ColumnFlags(**columns).open(Path(table), FileFlags(**file))
    return TrainingFile.load(source, roles)


def follow_advice(fspl, line, flag):
    """Run a refused line again with the first use of ``flag`` that its refusal offers."""
    error = fspl(line, code=1).stderr.splitlines()[-1]
    value = (
        "" if flag in ("--transpose", "--drop-missing-target") else r" ('[^']*'|\S+?\.?(?=\s|$))"
    )
    advice = re.search(f"{flag}{value}", error).group().removesuffix(".")
    return error, fspl(f"{line} {advice} --json")


@pytest.mark.parametrize("table", ["genes.csv", "genes.parquet", "matrix.tsv", "matrix.xlsx"])
def test_labels_are_joined_by_name_as_text(study, table):
    genes, sheet = study
    genes.to_parquet("genes.parquet")
    annotated = genes.T.assign(description=["a kinase", "a pump", "unknown thing", "a channel"])
    annotated.to_csv("matrix.tsv", sep="\t")
    annotated.to_excel("matrix.xlsx")
    half = pd.concat([sheet[:30], sheet[:2].rename(index="x{}".format)])
    half[::-1].to_csv("sheet.csv", sep=";", decimal=",")
    columns = {"target": ["MONTHS"], "always_keep": ["age"], "group": "died"}
    is_turned = table.startswith("matrix")
    n_left_out = "31 of 61" if is_turned else "30 of 60"
    with pytest.warns(UserWarning, match=f"30 samples are in both .* {n_left_out} .* 2 of 32"):
        training = load(table, columns, labels=Path("sheet.csv"), transpose=is_turned)
    expected = genes.join(sheet["age"])[:30].reset_index(drop=True)
    assert_frame_equal(training.X, expected, check_like=True, check_column_type=False)
    assert training.y.tolist() == sheet["months"][:30].tolist()
    assert training.groups.tolist() == ["1", "1", "0"] * 10


@pytest.mark.parametrize("table", ["genes.csv", "matrix.tsv --transpose"])
def test_select_and_apply_write_a_plain_table(fspl, study, table):
    genes, sheet = study
    sheet.assign(disease=sheet["disease"].mask(sheet.index == "s2"))[:50].to_csv("sheet.csv")
    files = f"{table} --labels sheet.csv --drop-missing-target"
    line = f"{QUICK} {files} --target disease --always-keep age --save s.json --out o.csv"
    assert "Left out 1 of 50 rows that lack 'disease'" in fspl(line).stderr
    expected = sheet[["disease", "age"]].join(genes["g0"])[:50].drop("s2").reset_index()
    assert_frame_equal(pd.read_csv("o.csv"), expected, check_dtype=False)
    assert fspl(f"apply s.json {files}").stdout == Path("o.csv").read_text()
    fspl(f"apply s.json {files} --out o.parquet")
    assert_frame_equal(pd.read_parquet("o.parquet"), expected, check_dtype=False)
    assert "it is an input" in fspl(f"apply s.json {files} --out sheet.csv", code=1).stderr


def test_a_formula_predicts_from_the_same_files(fspl, study):
    genes, sheet = study
    files = "matrix.tsv --transpose --labels sheet.csv --event-value 1"
    line = f"formula {files} --target months --event died --always-keep age --max-features 2"
    assert "in 40 of 60 rows" in fspl(line).stdout
    turned = fspl(f"predict formula.json {files} --json")["predictions"]
    genes.join(sheet).to_csv("plain.csv")
    plain = fspl("predict formula.json plain.csv --id sample --json")["predictions"]
    assert_frame_equal(pd.DataFrame(turned), pd.DataFrame(plain))
    assert "use --transpose" in fspl("predict formula.json matrix.tsv", code=1).stderr
    assert "--labels" in fspl("predict formula.json genes.csv", code=1).stderr
    with_id = fspl(f"predict formula.json {files} --id died").stdout
    assert with_id.startswith("sample,died,prediction\n007,1,")


def test_a_formula_remembers_na_and_spares_the_identifiers(fspl, study):
    genes, sheet = study
    genes[["g0"]].join(sheet["months"]).to_csv("t.csv", index=False)
    fspl("formula t.csv --target months --na 99 --na unknown")
    Path("new.csv").write_text("id,g0\n98,\n99,99\n100,unknown\n101,3\n")
    pd.read_csv("new.csv").to_parquet("new.parquet")
    pd.read_csv("new.csv").to_excel("new.xlsx", index=False)
    for name in ("new.csv", "new.parquet", "new.xlsx"):
        rows = pd.DataFrame(fspl(f"predict formula.json {name} --id id --json")["predictions"])
        assert rows["id"].astype(str).tolist() == ["98", "99", "100", "101"]
        assert rows["prediction"].duplicated().tolist() == [False, True, True, False]


@pytest.mark.parametrize("files", ["t.parquet", "g.csv --labels t.feather"])
def test_a_formula_keeps_the_stored_order_of_the_classes(fspl, study, files):
    table = study[0][["g0"]].copy()
    table.to_csv("g.csv")
    table["grade"] = pd.qcut(table["g0"], 3, ["low", "mid", "high"])
    table.loc["s4", "grade"] = np.nan
    table.to_parquet("t.parquet", index=False)
    table[["grade"]][::-1].reset_index().to_feather("t.feather")
    fspl(f"formula {files} --target grade --drop-missing-target")
    assert json.loads(Path("formula.json").read_text())["classes"] == ["low", "mid", "high"]


@pytest.mark.parametrize(("above", "below"), [("", ""), ("# From biom\n", ""), ("", "#types\n")])
def test_comment_does_not_take_the_header_away(fspl, study, above, below):
    header, rows = study[0].T.to_csv(sep="\t", index_label="#OTU ID").split("\n", 1)
    Path("otu.tsv").write_text(f"{above}{header}\n{below}{rows}")
    selection = {"format": "fspl-tpot selection", "version": 1, "method": "", "optional": []}
    Path("s.json").write_text(json.dumps(selection | {"columns": ["g1"]}))
    line = "apply s.json otu.tsv --transpose --comment '#'"
    advice = re.search("use (.*);", fspl(line, code=1).stderr).group(1)
    assert fspl(f"{line} {advice}").stdout == study[0]["g1"].to_csv(lineterminator="\n")


def test_comment_does_not_take_a_workbooks_header_away(fspl, study):
    study[1].to_excel("map.xlsx", index_label="#SampleID")
    error = fspl("select genes.csv --labels map.xlsx --target disease --comment '#'", code=1).stderr
    assert re.search("Line 1 of map.xlsx looks like the header.*--labels-flags", error)


def test_the_labels_own_na_adds_to_that_of_both_files(study):
    study[1].assign(age=[-9, -8, *range(58)]).to_csv("sheet.csv")
    columns = {"target": ["disease"], "always_keep": ["age"]}
    training = load("genes.csv", columns, labels="sheet.csv", na=["-9"], labels_flags="--na -8")
    assert training.X["age"].isna().sum() == 2


def test_a_feature_without_a_name_is_named_in_a_warning(study):
    study[0].rename(columns={"g1": ""}).T.to_csv("m.csv")
    with pytest.warns(UserWarning, match="missing for 1 of 4 features.*'Unnamed: 2'"):
        load("m.csv", {"target": ["disease"]}, labels="sheet.csv", transpose=True)


def test_the_manuals_example_goes_from_files_to_a_formula(fspl):
    page = (Path(__file__).parents[2] / "docs" / "examples.md").read_text("utf-8")
    section = page[page.index("## From a study's files") :]
    python, commands, shown = re.findall(r"```\w+\n(.*?)```", section, re.DOTALL)[:3]
    exec(python, {})
    fit, predict = commands.replace("\\\n", "").splitlines()
    result = fspl(fit.removeprefix("fspl"))
    assert result.stderr.splitlines() == re.findall("Warning: .*", shown)
    assert set(re.findall(r"\* ([A-Z]\w+)", result.stdout)) == {"AGE", "GENE1", "GENE2"}
    fspl(predict.removeprefix("fspl"))
    assert pd.read_csv("risk.csv").columns.tolist() == ["sample", "prediction", "survival_24"]


def test_labels_as_pandas_writes_a_series(study):
    study[1]["disease"].rename_axis(None).to_csv("sheet.csv")
    training = load("genes.csv", {"target": ["disease"]}, labels="sheet.csv")
    assert training.y.tolist() == study[1]["disease"].tolist()


def test_a_large_parquet_table_with_labels_is_screened(fspl, study):
    study[0].to_parquet("genes.parquet")
    study[1][10:].to_csv("sheet.csv")
    line = f"{QUICK} genes.parquet --labels sheet.csv --target disease --always-keep age --json"
    screened = fspl(f"{line} --max-cells 100")
    assert (screened["screening"]["rows"], screened["columns"]) == (50, ["age", "g0"])


def test_a_name_in_both_files_is_the_labels_target_and_the_tables_feature(study):
    genes, sheet = study
    sheet.rename(columns={"disease": "g0", "age": "g1"}).to_csv("sheet.csv")
    with pytest.warns(UserWarning, match="Both files have"):
        training = load("genes.csv", {"target": ["g0"], "always_keep": ["g1"]}, labels="sheet.csv")
    assert training.y.tolist() == sheet["disease"].tolist()
    assert training.X.to_dict("list") == genes.drop(columns="g0").to_dict("list")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("genes.csv --labels twice.csv", "twice.csv repeats '007'"),
        ("twice.csv --labels sheet.csv", "twice.csv repeats '007'"),
        (
            "genes.csv --labels other.csv",
            "has '007', '7', 's2' and 57 more, and other.csv has 'x007'",
        ),
        ("genes.csv --labels sheet.csv --transpose", "leave out --transpose"),
        ("genes.csv --labels sheet.csv --categorical age", "name it with --always-keep"),
        ("genes.csv --labels sheet.csv --group agee", "nearest names are 'age'"),
        ("genes.csv --labels sheet.csv --event-value 1", "--event"),
        ("genes.csv", "name that with --labels"),
    ],
)
def test_what_cannot_be_joined_is_refused(fspl, study, arguments, message):
    pd.concat([study[1], study[1][:1]]).to_csv("twice.csv")
    study[1].rename(index="x{}".format).to_csv("other.csv")
    assert message in fspl(f"select {arguments} --target disease", code=1).stderr


@pytest.mark.parametrize("arguments", ["first.csv", "last.csv", "matrix.tsv --labels sheet.csv"])
def test_a_refusal_names_transpose(fspl, study, arguments):
    genes, sheet = study
    sheet[["disease"]].join(genes).T.to_csv("first.csv")
    genes.join(sheet["disease"]).T.to_csv("last.csv")
    error, result = follow_advice(fspl, f"{QUICK} {arguments} --target disease", "--transpose")
    assert "--header-rows" not in error
    assert (result["columns"], result["dropped"]) == (["g0"], ["g1", "g2", "g3"])


def test_annotations_are_no_sample(fspl, study):
    genes, sheet = study
    turned = genes.join(sheet["disease"]).T
    turned.assign(note=["a", "b", "c", "d", "class"]).to_csv("m.csv")
    line = f"{QUICK} m.csv --transpose --target disease"
    assert re.search("'note' holds text .* --labels", fspl(line, code=1).stderr)
    sheet[[]].to_csv("names.csv")
    assert fspl(f"{line} --labels names.csv --json")["columns"] == ["g0"]


def test_repeated_features_stay_distinct(fspl, study):
    genes, sheet = study
    genes.set_axis(["A", "A", "A.1", "A"], axis=1).to_csv("genes.csv")
    with pytest.warns(UserWarning, match="repeats 'A'"):
        X = load("genes.csv", {"target": ["disease"]}, labels="sheet.csv").X
    assert X.columns.tolist() == ["A", "A.2", "A.1", "A.3"]
    genes.set_axis(["B", "A", "A", "A"], axis=1).join(sheet["disease"]).to_csv("t.csv")
    line = f"{QUICK} t.csv --target disease"
    assert "--repeated-names" in fspl(line, code=1).stderr
    assert fspl(f"{line} --repeated-names --json")["columns"] == ["B"]


def test_a_clinical_export_is_read_by_following_each_refusal(fspl, study):
    _, sheet = study
    status = np.where(sheet["died"], "1:DECEASED", "0:LIVING")
    clinical = sheet.assign(status=status, size=sheet["age"] * 2, stage=[1, 2, 3] * 20).astype(str)
    clinical.loc["s5", ["age", "size", "stage", "months"]] = "[Not Available]"
    comments = "".join(
        "#" + "\t".join([word] * 8) + "\n" for word in ("Name", "Text", "STRING", "1")
    )
    Path("c.txt").write_text(comments + clinical.to_csv(sep="\t"))
    line = f"{QUICK} genes.csv --labels c.txt --target months --event status"
    line += " --always-keep age --always-keep size --always-keep stage"
    steps = {
        "--comment '#'": "Line 1 of c.txt",
        "--na '[Not Available]'": "4 columns: 'months', 'age', 'size' and 'stage'",
        "--drop-missing-target": "The target 'months' is missing in 1 of 60 rows",
        "--event-value 1:DECEASED": "holds '0:LIVING' and '1:DECEASED'",
    }
    for advice, problem in steps.items():
        error = fspl(line, code=1).stderr
        assert advice in error
        assert problem in error
        line += f" {advice}"
    assert "happened in 40 of 59 rows" in fspl(line).stdout


def test_advice_on_the_labels_says_where_its_flag_goes(fspl, study):
    with pd.ExcelWriter("book.xlsx") as book:
        study[0].T.to_excel(book, sheet_name="genes")
        study[1].to_excel(book, sheet_name="sample sheet")
    line = f"{QUICK} book.xlsx --sheet genes --transpose --labels book.xlsx --target disease"
    assert re.search("--sheet.*--labels-flags", fspl(line, code=1).stderr)
    flags = shlex.quote("--sheet 'sample sheet'")
    assert fspl(f"{line} --labels-flags={flags} --json")["columns"] == ["g0"]
    assert "No such option" in fspl(f"{line} --labels-flags=--shet", code=2).stderr


@pytest.mark.parametrize(
    ("name", "codes", "value"),
    [("status", [2, 2, 1], "2"), ("CNSR", [0, 0, 1], "0"), ("alive", [False, False, True], "0")],
)
def test_an_event_value_says_what_happened(fspl, study, name, codes, value):
    study[0].join(study[1]["months"]).assign(**{name: codes * 20}).to_csv("s.csv", index=False)
    line = f"{QUICK} s.csv --target months --event {name}"
    assert f"--event-value {value}" in fspl(line, code=1).stderr
    assert "is never 'dead'" in fspl(f"{line} --event-value dead", code=1).stderr
    assert "happened in 40 of 60 rows" in fspl(f"{line} --event-value {value} --out o.csv").stdout
    assert pd.read_csv("o.csv")[name].tolist() == codes * 20


def test_several_censored_values_are_named(study):
    study[1].assign(cause=[0, 1, 2, 3] * 15).to_csv("sheet.csv")
    columns = {"target": ["months"], "event": "cause"}
    with pytest.warns(UserWarning, match="each of 0 and 3 counts as censored"):
        training = load("sheet.csv", columns, event_value=["1", "2.0"])
    assert training.y["cause"].tolist() == [False, True, True, False] * 15


@pytest.mark.parametrize(("column", "cell"), [("died", ""), ("months", "-")])
def test_rows_without_a_time_or_an_event_can_be_left_out(fspl, study, column, cell):
    table = study[0].join(study[1][["months", "died"]]).astype(str)
    table.loc["s3", column] = cell
    table.to_csv("s.csv", index=False)
    line = f"{QUICK} s.csv --target months --event died"
    error, result = follow_advice(fspl, line, "--drop-missing-target")
    role = "event" if column == "died" else "target"
    assert f"The {role} {column!r} is missing in 1 of 60 rows, first in data row 4" in error
    assert "in 39 of 59 rows" in result["explanation"]


@pytest.mark.parametrize("form", ["%m/%d/%y", "%d.%m.%y %H:%M", "%d-%b-%y"])
def test_the_advised_date_format_fits(fspl, study, form):
    days = pd.date_range("2014-04-26", periods=N_SAMPLES).strftime(form).str.lstrip("0")
    study[0].join(study[1]["disease"]).assign(seen=days, left=days[::-1]).to_csv("d.csv")
    error, result = follow_advice(fspl, f"{QUICK} d.csv --target disease", "--date-format")
    assert re.search("'seen' holds dates.* The same goes for 'left'", error)
    assert shlex.quote(form) in error
    assert result["set_aside"] == ["sample"]


def test_predictions_line_up_with_the_rows_and_a_model_remembers_na(fspl, study):
    table = study[0].join(study[1]["disease"])
    table.to_csv("t.csv", index=False)
    script = "--export model.py --standalone"
    fspl(f"search t.csv --target disease --population 2 --generations 0 --na -999 {script}")
    exported = runpy.run_path("model.py")
    new = study[0][:5].copy()
    new.iloc[[0, 3]] = np.nan
    new.to_csv("new.csv", index=False)
    new.to_excel("new.xlsx", index=False)
    new.reset_index(drop=True).to_parquet("new.parquet")
    new.fillna(-999).to_csv("coded.csv", index=False)
    assert exported["read_table"]("coded.csv", **exported["FILE_OPTIONS"])["g0"].isna().sum() == 2
    assert "does not transpose" in exported["__doc__"]
    outputs = [
        fspl(f"predict model.joblib {name} --proba")
        for name in ("new.csv", "new.xlsx", "new.parquet", "coded.csv")
    ]
    assert len({output.stdout for output in outputs}) == 1
    labels = [line.split(",")[0] for line in outputs[0].stdout.splitlines()[1:]]
    assert (len(labels), labels[1], labels[2], labels[4]) == (5, "yes", "no", "no")
    assert "missing in 2 of 5 rows" in outputs[0].stderr

    new.astype(object).fillna("not done").to_csv("words.csv", index=False)
    _, result = follow_advice(fspl, "predict model.joblib words.csv", "--na")
    assert [row["prediction"] for row in result["predictions"]] == labels


def test_free_text_that_looks_like_numbers_is_still_text(fspl):
    rng = np.random.default_rng(0)
    words = ["pain", "fever", "cough", "mild", "acute", "left", "right", "chest", "arm"]
    codes = ["007", "410"] * 30
    notes = [" ".join([*rng.choice(words, 5), code]) for code in codes]
    pd.DataFrame({"note": notes, "ill": ["yes", "no"] * 30}).to_csv("t.csv", index=False)
    fspl("search t.csv --target ill --population 2 --generations 0")
    Path("new.csv").write_text("note\n007\n410\npain\n")
    rows = fspl("predict model.joblib new.csv --json")["predictions"]
    assert [row["prediction"] for row in rows[:2]] == ["yes", "no"]


def test_apply_keeps_a_missing_value_of_a_single_column(fspl):
    selection = {"format": "fspl-tpot selection", "version": 1, "method": "", "optional": []}
    Path("s.json").write_text(json.dumps(selection | {"columns": ["x"]}))
    Path("new.csv").write_text('x\n1\n\n2\n""\n\n')
    assert fspl("apply s.json new.csv").stdout == 'x\n1\n""\n2\n""\n'
