"""Today's interface holds all of the released one. It may have gained more."""

import json
from functools import reduce
from importlib.util import find_spec
from pathlib import Path

import pytest

import fspl_tpot

FOLDER = Path(__file__).parents[1] / "fixtures" / "released-c15c959"
RELEASED = json.loads((FOLDER / "interface.json").read_text())


def test_every_name_is_still_exported():
    assert set(RELEASED["names"]) <= set(fspl_tpot.__all__)
    assert [name for name in RELEASED["names"] if not hasattr(fspl_tpot, name)] == []
    assert issubclass(fspl_tpot.LeakWarning, UserWarning)


@pytest.mark.parametrize("name", RELEASED["signatures"])
def test_a_released_call_means_the_same(name, cases):
    found = (
        RELEASED["signatures"][name],
        cases.parameters(reduce(getattr, name.split("."), fspl_tpot)),
    )
    then, now = ({n: facts for n, facts in each.items() if n[0] != "_"} for each in found)
    for parameter, facts in then.items():
        assert parameter in now
        assert facts.items() <= now[parameter].items(), parameter
    for parameter in now.keys() - then.keys():
        is_optional = "default" in now[parameter] or now[parameter]["kind"].startswith("VAR_")
        assert is_optional, f"The new parameter {parameter} needs a default."


@pytest.mark.parametrize("name", RELEASED["instances"])
def test_a_new_instance_has_the_released_attributes_and_columns(name, cases):
    if "TPOT" in name and not find_spec("tpot"):
        pytest.skip("TPOT is not installed.")
    then, fitted = RELEASED["instances"][name], cases.instance(name)
    assert [each for each in then["attributes"] if not hasattr(fitted, each)] == []
    for frame, columns in then["frames"].items():
        assert set(columns) <= set(cases.labels(fitted, frame)), frame


def test_every_learner_and_its_hyperparameters_remain():
    for name, hyperparameters in RELEASED["learners"].items():
        assert set(hyperparameters) <= set(fspl_tpot.LEARNERS[name].parameters), name


@pytest.mark.parametrize("task", RELEASED["meta_features"])
def test_every_meta_feature_remains(task, cases):
    now = cases.output("meta_features", "numeric", task)
    assert set(RELEASED["meta_features"][task]) <= set(now)


@pytest.mark.parametrize("verb", RELEASED["verbs"])
def test_a_released_command_means_the_same(verb, cases):
    then, now = RELEASED["verbs"][verb], cases.verbs()[verb]
    for name, facts in then.items():
        assert name in now
        kept = {key: value for key, value in facts.items() if key != "required"}
        assert kept.items() <= now[name].items(), name
    required = [{name for name in each if each[name]["required"]} for each in (now, then)]
    assert required[0] <= required[1]
