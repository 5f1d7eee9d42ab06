import json
import shlex

import pytest
from typer.testing import CliRunner

from fspl_tpot.cli import app


@pytest.fixture
def fspl(tmp_path, monkeypatch, mixed):
    """Runs a command line in a folder that holds ``t.csv``; with --json, returns the data."""
    monkeypatch.chdir(tmp_path)
    mixed[0].assign(**{"Churn ": mixed[1]}).to_csv("t.csv", index=False)

    def run(line, code=0):
        result = CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)
        assert result.exit_code == code, result.stderr
        return json.loads(result.stdout) if "--json" in line and not code else result

    return run
