"""The main job on the Wisconsin breast cancer table that scikit-learn bundles.

Writes breast_cancer.csv into the current folder, and runs on it what you would type:

    fspl automl breast_cancer.csv --target diagnosis --minutes 0.5 --out model.joblib
    fspl formula breast_cancer.csv --target diagnosis --max-features 3 --out formula.json
    fspl predict model.joblib breast_cancer.csv --proba --out predictions.csv

The shipped meta-model learnt from this table too, so the run shows the steps and is no benchmark.
"""

import subprocess
import sys

from sklearn.datasets import load_breast_cancer

data = load_breast_cancer(as_frame=True)
data.data.assign(diagnosis=data.target_names[data.target]).to_csv("breast_cancer.csv", index=False)

for command in __doc__.splitlines():
    if command.startswith("    fspl "):
        print(f"\n$ {command.strip()}", flush=True)
        subprocess.run([sys.executable, "-m", "fspl_tpot", *command.split()[1:]], check=True)
