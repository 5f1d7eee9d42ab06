"""The tests, in an environment for each generation of TPOT, since the two cannot share one."""

import shutil
import tempfile
from pathlib import Path

import nox

nox.options.default_venv_backend = "uv|virtualenv"
nox.options.reuse_venv = "yes"
ROOT = Path(__file__).parent
#: The stored pickles are promised to load under the scikit-learn that wrote them.
PICKLED_UNDER = "scikit-learn==1.9.1"
#: What the versions of Python and of the libraries bear on most, and what needs no TPOT.
CORE = [
    "tests/data/test_encoder.py",
    "tests/data/test_frames.py",
    "tests/data/test_parsing.py",
    "tests/io",
    "tests/selection/test_filters.py",
    "tests/selection/test_stepwise.py",
    "tests/learners/test_learners.py",
    "tests/selector/test_selector.py",
    "tests/test_stored_formats.py",
]
#: The arguments with which pytest chooses the tests that run TPOT.
RUNS_TPOT = [
    "tests/tpot_plugin",
    "tests/cli",
    "tests/test_docs.py",
    "tests/test_entry_points.py",
    "tests/test_regression.py",
    "-k",
    "tpot_plugin or automl or tpot.md or test_tpot or warm_tpot",
]
#: Two test processes share the cores, and idle threads that spin would take them from each other.
NO_SPINNING = {"OPENBLAS_NUM_THREADS": "1", "OMP_WAIT_POLICY": "passive"}


@nox.session
def tpot0(session):
    """Every test but the slow ones, with TPOT 0.12."""
    _test_with_tpot0(session, "not slow")


@nox.session
def tpot1(session):
    """The tests that run TPOT, but for the slow ones, with TPOT 1.1."""
    _test_with_tpot1(session, "not slow")


@nox.session(default=False)
@nox.parametrize("generation", [0, 1], ids=["tpot0", "tpot1"])
def slow(session, generation):
    """The tests that the sessions tpot0 and tpot1 leave out."""
    if generation == 0:
        _test_with_tpot0(session, "slow")
    else:
        _test_with_tpot1(session, "slow")


def _test_with_tpot0(session, marks):
    session.install("-e", ".[tpot,test,examples]", PICKLED_UNDER)
    session.run("pytest", "-n", "2", "-m", marks, *session.posargs, env=NO_SPINNING)


def _test_with_tpot1(session, marks):
    session.install("-e", ".[tpot1,test]")
    chosen = session.posargs or RUNS_TPOT
    session.run("pytest", "-n", "2", "-m", marks, *chosen, env=NO_SPINNING)


@nox.session(default=False, python="3.10")
def lowest(session):
    """The core, with the lowest version that each dependency is declared with."""
    declared = nox.project.load_toml("pyproject.toml")["project"]["dependencies"]
    session.install("-e", ".[test]", *(line.replace(">=", "==") for line in declared))
    session.run("pytest", *(session.posargs or CORE), env=NO_SPINNING)


@nox.session(default=False, python="3.13")
def newest(session):
    """The core and our patches of TPOT 0.12, on the newest Python that TPOT runs on."""
    session.install("-e", ".[tpot,test]")
    chosen = [*CORE, "tests/tpot_plugin/test_config.py"]
    session.run("pytest", *(session.posargs or chosen), env=NO_SPINNING)


@nox.session(default=False)
def lint(session):
    """ruff on all code, mypy on the source, and the direction of imports."""
    session.install("-e", ".[lint]")
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")
    session.run("mypy")
    session.run("lint-imports")


@nox.session(default=False)
def docs(session):
    """Build the manual into site/."""
    session.install("-e", ".[docs]")
    session.run("mkdocs", "build", "--strict")


@nox.session(default=False, reuse_venv=False)
@nox.parametrize("extra", ["", "tpot", "tpot1"], ids=["core", "tpot", "tpot1"])
@nox.parametrize("source", ["wheel", "git"], ids=["wheel", "git"])
def install(session, source, extra):
    """Install into an empty environment, and run the main job outside the checkout."""
    with tempfile.TemporaryDirectory() as folder, session.chdir(folder):
        url = _wheel(session) if source == "wheel" else _repository(session)
        session.install(f"fspl-tpot[{extra}] @ {url}")
        session.run("python", ROOT / "tests" / "installed.py", extra)
        if extra:
            session.run("python", ROOT / "examples" / "breast_cancer.py")


def _wheel(session):
    session.install("build")
    session.run("python", "-m", "build", "--wheel", "--outdir", ".", ROOT, silent=True)
    (built,) = Path.cwd().glob("*.whl")
    if built.stat().st_size >= 5_000_000:
        session.error(f"The wheel has {built.stat().st_size:,} bytes; the limit is 5 MB.")
    return built.as_uri()


def _repository(session):
    """A new repository of the working tree, so that what is not yet committed is tested too."""
    shutil.copytree(ROOT / "fspl_tpot", "clone/fspl_tpot")
    for name in (".gitignore", "LICENSE", "README.md", "pyproject.toml"):
        shutil.copy(ROOT / name, "clone")
    git = ["git", "-C", "clone", "-c", "user.name=nox", "-c", "user.email=nox@localhost"]
    for command in ("init", "add .", "commit -m Install"):
        session.run(*git, *command.split(), external=True, silent=True)
    return f"git+{Path('clone').resolve().as_uri()}"


@nox.session(default=False)
def notebooks(session):
    """Run the notebooks on their full budget, and store their outputs."""
    session.install("-e", ".[tpot,test,examples]")
    for path in session.posargs or sorted(ROOT.glob("examples/*.ipynb")):
        session.run("jupyter", "execute", "--inplace", path)
