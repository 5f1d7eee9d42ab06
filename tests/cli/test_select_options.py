"""The selector's options, on the command line."""

from pathlib import Path

import pytest

SELECT = "select t.csv --target churn"


def test_the_verdict_comes_first_and_names_follow(fspl):
    verdict, *rest = fspl(SELECT).stdout.splitlines()
    assert "all of them: ROC AUC" in verdict
    assert any(line.split()[:1] == ["plan"] for line in rest)


def test_tolerance_and_fdr(fspl):
    loose = fspl(f"{SELECT} --tolerance 0.5 --json")
    assert len(loose["columns"]) == 1
    assert [point["size"] for point in loose["curve"] if point["selected"]] == [1]
    relevant = fspl(f"{SELECT} --fdr 0.01 --json")
    assert {row["feature"] for row in relevant["features"] if row["q_value"] <= 0.01} == set(
        relevant["columns"]
    )
    assert "tolerance cannot" in fspl(f"{SELECT} --fdr 0.1 --tolerance 0.1", code=1).stderr


def test_fdr_refuses_a_meta_model(fspl):
    refused = fspl(f"{SELECT} --fdr 0.1 --model missing.json", code=1)
    assert "model cannot be set too" in refused.stderr


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("g.csv", "Feature;Group;Cost\nPlan;paid;2,5\nnoise;paid;\n\nage;;1\n"),
        ("g.json", '{"paid": {"features": ["plan", "noise"], "cost": 2.5}, "free": ["age"]}'),
    ],
)
def test_feature_groups(fspl, name, text):
    Path(name).write_text(text)
    result = fspl(f"{SELECT} --feature-groups {name} --json")
    assert {"plan", "noise"} <= set(result["columns"])
    (point,) = [point for point in result["curve"] if point["selected"]]
    assert point["cost"] == point["size"] + 0.5


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("g.csv", "name,group\nplan,a\n", "needs the column feature"),
        ("g.csv", "feature,group,cost\nplan,a,1\nage,a,2\n", "'a' has more than one cost"),
        ("g.csv", "feature,cost\nplan,high\n", "must be a number"),
        ("g.csv", "feature,group\nplann,a\n", "'plann'"),
        ("g.json", '{"a": "plan"}', "must have the form"),
    ],
)
def test_a_bad_file_of_groups_is_refused(fspl, name, text, cause):
    Path(name).write_text(text)
    assert cause in fspl(f"{SELECT} --feature-groups {name}", code=1).stderr
