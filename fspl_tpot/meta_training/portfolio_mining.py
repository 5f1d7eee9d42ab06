"""Mining a portfolio: one gene at a time, the one that adds most to an ensemble for its time."""

from pathlib import Path

import numpy as np
import pandas as pd

from fspl_tpot.data.target import REGRESSION
from fspl_tpot.learners.calibration import loss_function
from fspl_tpot.learners.ensemble_selection import mixing_weights
from fspl_tpot.learners.gene import Gene
from fspl_tpot.meta.portfolio import Portfolio
from fspl_tpot.meta_training.gene_predictions import predictions_path, read_predictions
from fspl_tpot.meta_training.score_store import ScoreStore

_LENGTH = 18
#: The shares that a new member can take of an ensemble.
_SHARES = np.array([0, 0.1, 0.2, 0.35, 0.5, 0.75, 1])[:, None]
#: A portfolio that takes twice as long has to lower the loss by 1.4%.
_TIME_PRICE = 0.02
#: Added to each loss and each time, so that the easiest tables do not decide by their ratios.
_LEAST_LOSS, _LEAST_SECONDS = 0.02, 0.3


class _GrowingEnsemble:
    """The ensemble on one table. Each half of the rows scores the shares that the other chose."""

    def __init__(self, predictions: dict, task: str) -> None:
        found = {Gene.from_dict(entry["gene"]): entry for entry in predictions["genes"]}
        self.values = {gene: np.array(entry["values"]) for gene, entry in found.items()}
        self.seconds = {gene: max(entry["seconds"], 0.001) for gene, entry in found.items()}
        self.features, self._loss = predictions["features"], loss_function(task == REGRESSION)
        self._means: list[np.ndarray] = []
        self._spent = _LEAST_SECONDS

    def cost_with(self, gene: Gene) -> float:
        """The logarithm of the held-out loss with one more gene, and the price of the time."""
        first, second = map(self._loss, self._with(gene))
        loss = (first[1::2].mean() + second[::2].mean()) / 2
        seconds = self._spent + self.seconds_of(gene)
        return np.log(max(loss, 0) + _LEAST_LOSS) + _TIME_PRICE * np.log(seconds)

    def add(self, gene: Gene) -> None:
        self._means = self._with(gene)
        self._spent += self.seconds_of(gene)

    def seconds_of(self, gene: Gene) -> float:
        """A gene that failed counts as the slowest."""
        return self.seconds.get(gene, max(self.seconds.values()))

    def values_of(self, gene: Gene) -> np.ndarray:
        """A gene that failed counts as the worst."""
        if gene in self.values:
            return self.values[gene]
        return max(self.values.values(), key=lambda values: self._loss(values).mean())

    def weights(self, genes: list[Gene]) -> np.ndarray:
        values = np.array(list(map(self.values_of, genes)))
        return mixing_weights(values, self._loss, np.ones(values.shape[1]))

    def _with(self, gene: Gene) -> list[np.ndarray]:
        values, means = self.values_of(gene), []
        for half, mean in enumerate(self._means):
            mixed = (1 - _SHARES) * mean + _SHARES * values
            means.append(mixed[self._loss(mixed[:, half::2]).mean(axis=1).argmin()])
        return means or [values, values]


def mine_portfolio(meta: ScoreStore, folder: Path) -> Portfolio | None:
    """The portfolio of the meta-dataset in ``folder``, or None if it holds no predictions."""
    rows, ensembles = [], []
    for table in meta.tables.to_dict("records"):
        path = predictions_path(folder, table["hash"])
        if path.exists() and (predictions := read_predictions(path))["genes"]:
            ensembles.append(_GrowingEnsemble(predictions, meta.protocol.task))
            features = {name: float(f"{v:.4g}") for name, v in ensembles[-1].features.items()}
            rows.append({key: table[key] for key in ("name", "family", "source")} | features)
    if not ensembles:
        return None
    others, genes = list(dict.fromkeys(gene for one in ensembles for gene in one.values)), []
    for _ in range(min(_LENGTH, len(others))):
        best = min(others, key=lambda gene: sum(one.cost_with(gene) for one in ensembles))
        others.remove(best)
        genes.append(best)
        for one in ensembles:
            one.add(best)
    return Portfolio(
        genes,
        pd.DataFrame(rows),
        np.round([one.weights(genes) for one in ensembles], 3),
        np.array([list(map(one.seconds_of, genes)) for one in ensembles]),
    )
