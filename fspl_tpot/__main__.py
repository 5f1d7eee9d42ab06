"""``python -m fspl_tpot`` is the ``fspl`` command."""

from fspl_tpot.cli import app

if __name__ == "__main__":
    app(prog_name="fspl")
