import re
import shlex
from pathlib import Path

import pytest
from typer.main import get_command
from typer.testing import CliRunner

import fspl_tpot
from fspl_tpot.cli import app
from fspl_tpot.tpot_plugin.compat import installed_generation

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def commands(page):
    return re.findall(r"^fspl .+", page.read_text("utf-8").replace("\\\n", ""), re.MULTILINE)


def pages_with_examples():
    for page in PAGES:
        text = page.read_text("utf-8")
        if "```python" in text:
            marks = [pytest.mark.slow] if "from distributed import" in text else []
            yield pytest.param(page, marks=marks, id=page.name)


@pytest.mark.parametrize("page", list(pages_with_examples()))
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    other = ("# TPOT 1", "# TPOT 0.12")[installed_generation()]
    blocks = re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    exec("\n".join(block for block in blocks if not block.startswith(other)), names)
    assert len(names["X"]) == len(names["y"])
    if page.name == "index.md":  # Its commands go on from the file that its Python wrote.
        for line in commands(page):
            assert CliRunner().invoke(app, shlex.split(line, comments=True)[1:]).exit_code == 0, (
                line
            )
        assert len(Path("predictions.csv").read_text().splitlines()) == len(names["y"]) + 1


def test_every_command_on_a_page_parses():
    verbs = get_command(app).commands
    for line in (line for page in PAGES for line in commands(page)):
        _, verb, *arguments = shlex.split(line, comments=True)
        assert verbs[verb].make_context(verb, arguments).params, line


def test_the_api_page_has_every_public_name():
    listed = re.findall(r"::: fspl_tpot\.(\w+)", (ROOT / "docs" / "api.md").read_text("utf-8"))
    assert sorted(listed) == sorted(fspl_tpot.__all__)


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_a_page_has_text_and_its_links_lead_somewhere(page):
    text = page.read_text("utf-8")
    assert text.startswith("# ")
    assert len(text.split()) > 50
    for link, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / link if link else page
        assert target.exists(), link
        if anchor and target.name != "api.md":  # Its headings are generated.
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_version_is_printed_and_has_an_entry_in_the_changelog():
    printed = CliRunner().invoke(app, ["--version"]).stdout
    assert printed == f"fspl-tpot {fspl_tpot.__version__}\n"
    assert f"\n## {fspl_tpot.__version__}\n" in (ROOT / "CHANGELOG.md").read_text("utf-8")
