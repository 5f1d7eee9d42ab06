"""The out-of-fold predictions of many genes on one table, which a portfolio is mined from."""

import math
from pathlib import Path
from typing import Any

from fspl_tpot.data.dataset import Dataset
from fspl_tpot.learners.calibration import best_power, loss_inputs, sharpen
from fspl_tpot.learners.catalogue import LEARNERS
from fspl_tpot.learners.gene import Gene
from fspl_tpot.meta.features import describe_table
from fspl_tpot.meta.portfolio import PORTFOLIO_INPUTS
from fspl_tpot.meta_training.protocol import Protocol
from fspl_tpot.runtime.deadline import Deadline
from fspl_tpot.runtime.storage import read_document, write_document
from fspl_tpot.search.evaluator import Evaluator
from fspl_tpot.search.gene_space import GeneSpace
from fspl_tpot.search.recipes import BuildOptions, gene_recipe

FORMAT_VERSION = 1
_KIND = "file of predictions"
_SELECTIONS = [("guided", 0.3), ("guided", 0.08)]
#: Learners and their other than default values. These are tried on each selection too.
_SELECTING: list[tuple[str, dict[str, Any]]] = [
    ("lightgbm", {}),
    ("lightgbm", {"extra_trees": True, "features": 0.8, "learning_rate": 0.15}),
    ("extra_trees", {"features": 0.3}),
    ("rank_linear", {"C": 0.1}),
    ("gaussian", {}),
    ("ridge", {}),
    ("rank_laplacian", {}),
    ("network", {}),
]
_OTHERS: list[tuple[str, dict[str, Any]]] = [
    ("lightgbm", {"leaves": 4, "features": 0.3, "learning_rate": 0.15}),
    ("lightgbm", {"leaves": 48, "features": 0.8}),
    ("extra_trees", {"leaf": 3}),
    ("random_forest", {}),
    ("svc", {"strength": 0.5}),
    ("linear", {"C": 0.03}),
    ("gaussian", {"weighting": 0.0}),
    ("rank_gaussian", {}),
    ("rank_ridge", {}),
    ("pls", {"components": 3}),
    ("pls", {"components": 12}),
    ("laplacian", {"weighting": 1.0}),
    ("rank_laplacian", {"weighting": 0.0}),
]


def _candidate(selection: tuple[str, float], name: str, values: dict[str, Any]) -> Gene:
    return Gene.simple(*selection, name, **GeneSpace().default_learner(name).values | values)


CANDIDATES = [_candidate(("fisher", 1.0), *learner) for learner in _SELECTING + _OTHERS]
CANDIDATES += [
    _candidate(selection, *learner) for selection in _SELECTIONS for learner in _SELECTING
]


def predict_genes(data: Dataset, protocol: Protocol, time_limit: float | None) -> dict[str, Any]:
    """Cross-validate the candidates. One that fails, or passes the limit, is left out.

    Of each row it keeps what a mean of models needs for its loss: the calibrated probability of
    the true class, or the error in standard deviations of the target.
    """
    folds = protocol.split(data, 0)
    deadline = Deadline(per_task=len(folds) * (time_limit or math.inf))
    options = BuildOptions(protocol.seed)
    evaluator = Evaluator(data, folds, lambda _: [0.0], options=options, deadline=deadline)
    target = evaluator.target
    scale = 1.0
    if target.is_regression:
        scale = target.values.std() or 1.0
    genes = []
    with evaluator.opened():
        models = [gene_recipe(gene, LEARNERS) for gene in CANDIDATES]
        for gene, model, result in zip(CANDIDATES, models, evaluator.results(models), strict=True):
            if result.scores:
                outputs = evaluator.outputs(model)
                values = loss_inputs(sharpen(outputs, best_power(outputs, target)), target) / scale
                figures = {"seconds": round(result.seconds, 3), "values": values.round(4).tolist()}
                genes.append({"gene": gene.to_dict(), **figures})
    features = describe_table(data, PORTFOLIO_INPUTS).to_dict()
    asked = {"candidates": list(map(str, CANDIDATES)), "time_limit": time_limit}
    return asked | {"features": features, "genes": genes}


def has_predictions(path: Path, time_limit: float | None) -> bool:
    """Whether they are stored for today's candidates, and another limit could add none."""
    if not path.exists():
        return False
    stored = read_predictions(path)
    is_complete = stored["time_limit"] == time_limit or len(stored["genes"]) == len(CANDIDATES)
    return is_complete and stored["candidates"] == list(map(str, CANDIDATES))


def predictions_path(meta: Path, digest: str) -> Path:
    """Where the meta-dataset ``meta`` keeps a table's predictions."""
    return meta / "predictions" / f"{digest}.json"


def write_predictions(path: Path, predictions: dict[str, Any]) -> None:
    path.parent.mkdir(exist_ok=True)
    write_document(path, _KIND, FORMAT_VERSION, predictions)


def read_predictions(path: Path) -> dict[str, Any]:
    return read_document(path, _KIND, FORMAT_VERSION)
