"""The fixed methods give the outputs that they gave in the release.

New fits of ``FSPLSelector``, ``recommend`` and the searches may improve, so they are not here.
"""

import json
from pathlib import Path

import pytest
import sklearn

FOLDER = Path(__file__).parents[1] / "fixtures" / "released-c15c959"
RELEASED = json.loads((FOLDER / "outputs.json").read_text())
SKLEARN = RELEASED["versions"]["scikit-learn"]


@pytest.mark.parametrize("name", RELEASED["outputs"])
def test_the_output_is_the_released_one(name, cases):
    then = RELEASED["outputs"][name]
    if then["needs_same_sklearn"] and sklearn.__version__ != SKLEARN:
        pytest.skip(f"This output was recorded under scikit-learn {SKLEARN}.")
    assert list(cases.differences(cases.output(*name.split("-")), then["output"])) == []
