"""The tests, in an environment for each generation of TPOT, since the two cannot share one."""

import tempfile
from pathlib import Path

import nox

nox.options.default_venv_backend = "uv|virtualenv"
nox.options.reuse_venv = "yes"
ROOT = Path(__file__).parent


@nox.session
def tpot0(session):
    """Every test, with TPOT 0.12."""
    session.install("-e", ".[tpot,test]")
    session.run("pytest", "-n", "2", *session.posargs)


@nox.session
def tpot1(session):
    """The tests that run TPOT, with TPOT 1.1."""
    session.install("-e", ".[tpot1,test]")
    chosen = ["tests/automl", "tests/cli", "tests/test_docs.py", "tests/test_regression.py"]
    chosen += ["-k", "automl or tpot"]
    session.run("pytest", "-n", "2", *(session.posargs or chosen))


@nox.session(default=False)
def lint(session):
    """ruff on all code, and mypy on the source."""
    session.install("-e", ".[lint]")
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")
    session.run("mypy")


@nox.session(default=False)
def wheel(session):
    """Build the wheel, check its size, and run the main job from it outside the checkout."""
    session.install("build")
    with tempfile.TemporaryDirectory() as folder, session.chdir(folder):
        session.run("python", "-m", "build", "--wheel", "--outdir", ".", ROOT, silent=True)
        (built,) = Path(folder).glob("*.whl")
        if built.stat().st_size >= 5_000_000:
            session.error(f"The wheel has {built.stat().st_size:,} bytes; the limit is 5 MB.")
        session.install("--force-reinstall", f"{built}[tpot]")
        session.run("python", ROOT / "examples" / "breast_cancer.py")
        if not Path("model.joblib").is_file():
            session.error("The example saved no model.")


@nox.session(default=False)
def notebooks(session):
    """Run the notebooks on their full budget, and store their outputs."""
    session.install("-e", ".[tpot,test]")
    for path in session.posargs or sorted(ROOT.glob("examples/*.ipynb")):
        session.run("jupyter", "execute", "--inplace", path)
