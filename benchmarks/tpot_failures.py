"""TPOT 0.12's own class with our config and with its own: failures, and the use of a selection.

Usage: python benchmarks/tpot_failures.py
"""

import numpy as np
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.preprocessing import scale

from fspl_tpot import tpot_config


def main() -> None:
    wine = load_wine()
    tables = {
        "breast cancer": load_breast_cancer(return_X_y=True),
        "wine, standardised, text labels": (scale(wine.data), wine.target_names[wine.target]),
    }
    for table, (X, y) in tables.items():
        configs = {"ours": tpot_config(X, y), "TPOT's": None}
        from tpot import TPOTClassifier  # After tpot_config, which silences the import.

        for name, config in configs.items():
            options = {"cv": 2, "random_state": 0, "disable_update_check": True}
            tpot = TPOTClassifier(generations=1, population_size=15, config_dict=config, **options)
            tried = tpot.fit(X[::2], y[::2]).evaluated_individuals_.values()
            failed = np.isinf([entry["internal_cv_score"] for entry in tried])
            selecting = sum("__selection=" in text for text in tpot.evaluated_individuals_)
            print(
                f"{table}, {name}: of {len(failed)} pipelines, {failed.sum()} failed and "
                f"{selecting} hold a recommended selection; "
                f"test accuracy {np.mean(tpot.predict(X[1::2]) == y[1::2]):.3f}"
            )


if __name__ == "__main__":
    main()
