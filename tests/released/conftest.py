"""Makes ``cases.py`` available, which ``--import-mode=importlib`` does not let a test import."""

import importlib.util
from pathlib import Path

import pytest

# These hold no doctests, and the generator imports only as a script.
collect_ignore = ["cases.py", "make_fixtures.py"]


@pytest.fixture(scope="session")
def cases():
    spec = importlib.util.spec_from_file_location(
        "released_cases", Path(__file__).with_name("cases.py")
    )
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
