import subprocess
import sys

import pytest
from sklearn.datasets import make_classification

from fspl_tpot import FSPLSearch


@pytest.fixture
def python(tmp_path):
    """Runs a fresh interpreter in an empty folder, and returns what it printed."""

    def run(*arguments):
        done = subprocess.run(
            [sys.executable, *arguments], cwd=tmp_path, capture_output=True, text=True, timeout=300
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.fixture(scope="session")
def fitted_search():
    X, y = make_classification(80, 60, random_state=0)
    return FSPLSearch(population_size=4, generations=0, cv=2, use_recommendation=False).fit(X, y)
