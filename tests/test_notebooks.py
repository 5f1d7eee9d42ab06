import re
import shutil
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

ROOT = Path(__file__).parents[1]
NOTEBOOKS = sorted(ROOT.glob("examples/*.ipynb"))
SMALL_BUDGET = "NOISE, TABLES = 5, 4"
#: Cold TPOT may score nothing in a few seconds, so here a count of pipelines ends each search.
COUNTED = (
    r"max_time_mins=SECONDS / 60(, population_size=\d+)?",
    "generations=0, population_size=6, max_eval_time_mins=0.2",
)


@pytest.fixture
def folder(tmp_path):
    """A stand-in for ``examples/``, beside a copy of the benchmarks' stored rows."""
    shutil.copytree(ROOT / "benchmarks" / "results", tmp_path / "benchmarks" / "results")
    (tmp_path / "examples").mkdir()
    return tmp_path / "examples"


@pytest.mark.slow
@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_is_stored_with_its_outputs_and_runs(path, folder):
    notebook = nbformat.read(path, as_version=4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    # A warning or a traceback would hold paths of the machine that ran it.
    assert not [o for cell in code for o in cell.outputs if o.get("name") == "stderr"]
    stored = [bool(cell.outputs) for cell in code]

    (budget,) = (cell for cell in code if "parameters" in cell.metadata.get("tags", ()))
    budget.source = SMALL_BUDGET
    for cell in code:
        cell.source = re.sub(*COUNTED, cell.source)
    NotebookClient(notebook, resources={"metadata": {"path": folder}}).execute()
    assert all(cell.outputs for cell, shown in zip(code, stored, strict=True) if shown)
    assert not list(folder.iterdir())  # Storing its outputs must leave no file in the checkout.


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebooks_links_lead_somewhere(path):
    cells = nbformat.read(path, as_version=4).cells
    text = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    for link in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (path.parent / link).exists(), link
