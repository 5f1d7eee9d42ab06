"""The main job on an installed package, in the current folder. `nox -s install` runs it.

Usage: python installed.py EXTRA, where EXTRA is tpot, tpot1 or empty.
"""

import json
import subprocess
import sys
from pathlib import Path

from sklearn.datasets import load_wine

import fspl_tpot
from fspl_tpot.tpot_plugin.compat import import_tpot


def fspl(line):
    command = [Path(sys.executable).with_name("fspl"), *line.split(), "--json"]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


if __name__ == "__main__":
    package = Path(fspl_tpot.__file__).parent
    assert package.parent.name == "site-packages"
    assert (package / "py.typed").exists()
    table = load_wine(as_frame=True).frame
    table.to_csv("wine.csv", index=False)
    if sys.argv[1]:
        import_tpot()  # A first import compiles it, which would use up the command's time.
        result = fspl("automl wine.csv --target target --minutes 0.5")
    else:
        assert fspl("select wine.csv --target target --report report.html")["columns"]
        result = fspl("search wine.csv --target target --population 4 --generations 0")
        refusal = subprocess.getoutput("fspl automl wine.csv --target target")
        assert 'pip install ".[tpot]"' in refusal, refusal
    assert result["pipelines_tried"] > 1
    assert result["score"] > 0.8 > result["baseline"]
    assert fspl("predict model.joblib wine.csv")["rows"] == len(table)
