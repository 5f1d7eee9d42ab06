"""Mine the portfolio of FSPLSearch: the genes that add most to an ensemble for their time.

Usage: python benchmarks/portfolio.py CORPUS STORE

Every candidate's out-of-fold and test predictions on each table are kept in the folder STORE, and
a later run goes on from there. The tables are those that benchmarks/search.py does not score on.
"""

import argparse
import time
import warnings
from dataclasses import replace
from pathlib import Path

import joblib
import numpy as np
from search_tables import search_tables, split_table

from fspl_tpot import LEARNERS
from fspl_tpot.data.dataset import validate_input
from fspl_tpot.data.encoding import fit_encoding
from fspl_tpot.data.scaling import Standardizer
from fspl_tpot.evolution.calibration import best_power, row_losses, sharpen
from fspl_tpot.evolution.ensemble_selection import greedy_weights
from fspl_tpot.scoring.predictions import predict_outputs
from fspl_tpot.selection.filters import apply_filter, score_table

TRAINING_ROWS, TEST_ROWS, FOLDS = 500, 1000, 3
LENGTH, TIME_PRICE = 16, 0.02
SELECTIONS = [("fisher", 1.0), ("su", 0.3), ("fisher", 0.08)]
CANDIDATES = [
    ("lightgbm", {}),
    ("lightgbm", {"extra_trees": True, "features": 0.8, "learning_rate": 0.15}),
    ("lightgbm", {"leaves": 4, "features": 0.3, "learning_rate": 0.15}),
    ("extra_trees", {"features": 0.3}),
    ("extra_trees", {}),
    ("random_forest", {}),
    ("linear", {}),
    ("linear", {"C": 0.03}),
    ("rank_linear", {"C": 0.1}),
    ("kernel_svc", {}),
    ("kernel_svc", {"C": 30.0}),
    ("rank_kernel_svc", {}),
    ("network", {}),
    ("svc", {"strength": 0.5}),
    ("neighbors", {}),
]


def predictions(corpus: Path, name: str, task: str) -> dict:
    """Each candidate's outputs on the folds and, last, on the test rows, and its seconds."""
    X, y, train, test = split_table(corpus, name, task, TRAINING_ROWS)
    data = validate_input(X, y, task=task)
    folds = [(train[a], train[b]) for a, b in data.take(train).split(FOLDS, 0)]
    folds.append((train, np.random.default_rng(0).permutation(test)[:TEST_ROWS]))
    outputs, seconds = {}, {}
    for fitting, scoring in folds:
        table, target = fit_encoding(data.features.take(fitting)), data.target.take(fitting)
        scores, scaler = score_table(table, target), Standardizer()
        X_train = scaler.fit_transform(table.filled)
        X_test = scaler.transform(table.encoding.apply(data.features.take(scoring)).filled)
        for filter, keep in SELECTIONS:
            mask = apply_filter(scores[filter], table.usable, keep)[table.source]
            for learner, own in CANDIDATES:
                values = {k: v.default for k, v in LEARNERS[learner].parameters.items()} | own
                model = LEARNERS[learner].build(values, outputs=int(target.is_regression), seed=0)
                key, start = (filter, keep, learner, *own.items()), time.process_time()
                model.fit(X_train[:, mask], target.values)
                outputs.setdefault(key, []).append(predict_outputs(model, X_test[:, mask], target))
                seconds[key] = seconds.get(key, 0) + time.process_time() - start
    targets = [data.target.take(rows) for _, rows in folds]
    return {"outputs": outputs, "seconds": seconds, "targets": targets}


def mine(paths: list[Path]) -> list[tuple]:
    """Add the candidate that most lowers the mean log of the ensemble's test loss and its time."""
    tables = []
    for stored in map(joblib.load, paths):
        *folds, test = stored["targets"]
        held_out = replace(test, values=np.concatenate([fold.values for fold in folds]))
        outputs = {}
        for key, (*by_fold, on_test) in stored["outputs"].items():
            power = best_power(np.concatenate(by_fold), held_out)
            outputs[key] = sharpen(np.concatenate(by_fold), power), sharpen(on_test, power)
        tables.append((outputs, stored["seconds"], held_out, test))

    def cost(keys: list[tuple]) -> float:
        costs = []
        for outputs, seconds, held_out, test in tables:
            by_fold, on_test = map(np.array, zip(*(outputs[key] for key in keys), strict=True))
            mean = np.average(on_test, axis=0, weights=greedy_weights(by_fold, held_out, 0, 4))
            time_taken = 0.5 + sum(seconds[key] for key in keys)
            costs.append(np.log(row_losses(mean, test).mean()) + TIME_PRICE * np.log(time_taken))
        return float(np.mean(costs))

    chosen: list[tuple] = []
    while len(chosen) < LENGTH:
        others = [key for key in tables[0][0] if key not in chosen]
        chosen.append(min(others, key=lambda key: cost([*chosen, key])))
    return chosen


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("store", type=Path)
    arguments = parser.parse_args()
    arguments.store.mkdir(exist_ok=True)
    warnings.simplefilter("ignore")
    for table in search_tables(arguments.corpus, "mining").itertuples():
        if not (path := arguments.store / f"{table.task}-{table.name}.joblib").exists():
            joblib.dump(found := predictions(arguments.corpus, table.name, table.task), path)
            print(table.name, table.rows, table.features, round(sum(found["seconds"].values())))
    for task in ("classification", "regression"):
        print(task, *mine(sorted(arguments.store.glob(f"{task}-*"))), sep="\n")


if __name__ == "__main__":
    main()
