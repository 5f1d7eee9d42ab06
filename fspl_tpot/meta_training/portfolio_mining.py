"""Mining a portfolio: one gene at a time, the one that adds most to an ensemble for its time."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fspl_tpot.data.target import REGRESSION
from fspl_tpot.learners.calibration import loss_function
from fspl_tpot.learners.ensemble_selection import mixing_weights
from fspl_tpot.learners.gene import Gene
from fspl_tpot.meta.portfolio import Portfolio
from fspl_tpot.meta_training.gene_predictions import predictions_path, read_predictions
from fspl_tpot.meta_training.score_store import ScoreStore, TableRow

#: A portfolio has at most this many genes.
_MAX_GENES = 18
#: The shares that a new member can take of an ensemble.
_SHARES = np.array([0, 0.1, 0.2, 0.35, 0.5, 0.75, 1])[:, None]
#: A portfolio that takes twice as long has to lower the loss by 1.4%.
_TIME_PRICE = 0.02
#: It is added to each loss, so that the easiest tables do not decide by their ratios.
_LEAST_LOSS = 0.02
#: It is added to each ensemble's time, so that the quickest tables do not decide either.
_LEAST_SECONDS = 0.3
#: The two halves of a table's rows.
_EVEN_ROWS = slice(0, None, 2)
_ODD_ROWS = slice(1, None, 2)


class _GrowingEnsemble:
    """The ensemble on one table. Each half of the rows scores the shares that the other chose."""

    def __init__(self, predictions: dict[str, Any], task: str) -> None:
        self.values: dict[Gene, np.ndarray] = {}
        self.seconds: dict[Gene, float] = {}
        for entry in predictions["genes"]:
            gene = Gene.from_dict(entry["gene"])
            self.values[gene] = np.array(entry["values"])
            self.seconds[gene] = max(entry["seconds"], 0.001)  # Its logarithm must be finite.
        self._loss = loss_function(task == REGRESSION)
        # The ensemble's values for all rows, with the shares that the even and the odd rows chose.
        self._by_even_rows: np.ndarray | None = None
        self._by_odd_rows: np.ndarray | None = None
        self._total_seconds = _LEAST_SECONDS

    def cost_with(self, gene: Gene) -> float:
        """The logarithm of the held-out loss with one more gene, and the price of the time."""
        by_even_rows = self._best_mix(self._by_even_rows, gene, _EVEN_ROWS)
        by_odd_rows = self._best_mix(self._by_odd_rows, gene, _ODD_ROWS)
        loss_on_odd_rows = self._loss(by_even_rows)[_ODD_ROWS].mean()
        loss_on_even_rows = self._loss(by_odd_rows)[_EVEN_ROWS].mean()
        loss = (loss_on_odd_rows + loss_on_even_rows) / 2
        seconds = self._total_seconds + self.seconds_of(gene)
        return np.log(max(loss, 0) + _LEAST_LOSS) + _TIME_PRICE * np.log(seconds)

    def add(self, gene: Gene) -> None:
        self._by_even_rows = self._best_mix(self._by_even_rows, gene, _EVEN_ROWS)
        self._by_odd_rows = self._best_mix(self._by_odd_rows, gene, _ODD_ROWS)
        self._total_seconds += self.seconds_of(gene)

    def seconds_of(self, gene: Gene) -> float:
        """A gene that failed counts as the slowest."""
        if gene in self.seconds:
            return self.seconds[gene]
        return max(self.seconds.values())

    def values_of(self, gene: Gene) -> np.ndarray:
        """A gene that failed counts as the worst."""
        if gene in self.values:
            return self.values[gene]
        return max(self.values.values(), key=lambda values: self._loss(values).mean())

    def weights(self, genes: list[Gene]) -> np.ndarray:
        """Each gene's weight in the best ensemble of them all."""
        values = np.array([self.values_of(gene) for gene in genes])
        n_rows = values.shape[1]
        return mixing_weights(values, self._loss, np.ones(n_rows))

    def _best_mix(self, ensemble: np.ndarray | None, gene: Gene, rows: slice) -> np.ndarray:
        """The ensemble with the gene mixed in, at the share that is best on ``rows``."""
        values = self.values_of(gene)
        if ensemble is None:
            return values
        mixes = (1 - _SHARES) * ensemble + _SHARES * values
        losses = self._loss(mixes[:, rows]).mean(axis=1)
        return mixes[losses.argmin()]


def mine_portfolio(meta: ScoreStore, folder: Path) -> Portfolio | None:
    """The portfolio of the meta-dataset in ``folder``, or None if it holds no predictions."""
    descriptions = []
    ensembles = []
    for table in meta.tables.to_dict("records"):
        path = predictions_path(folder, table["hash"])
        if not path.exists():
            continue
        predictions = read_predictions(path)
        if predictions["genes"]:
            descriptions.append(_describe(table, predictions["features"]))
            ensembles.append(_GrowingEnsemble(predictions, meta.protocol.task))
    if not ensembles:
        return None

    genes = _choose_genes(ensembles)
    weights = []
    seconds = []
    for ensemble in ensembles:
        weights.append(ensemble.weights(genes))
        seconds.append([ensemble.seconds_of(gene) for gene in genes])
    return Portfolio(genes, pd.DataFrame(descriptions), np.round(weights, 3), np.array(seconds))


def _describe(table: TableRow, features: dict[str, float]) -> dict[str, Any]:
    """A row of ``Portfolio.tables``. The meta-features are rounded to keep the file small."""
    row: dict[str, Any] = {key: table[key] for key in ("name", "family", "source")}
    for name, value in features.items():
        row[name] = float(f"{value:.4g}")
    return row


def _choose_genes(ensembles: list[_GrowingEnsemble]) -> list[Gene]:
    """Again and again, add to every table's ensemble the gene that gives the lowest total cost."""

    def total_cost(gene: Gene) -> float:
        return sum(ensemble.cost_with(gene) for ensemble in ensembles)

    remaining = list(dict.fromkeys(gene for ensemble in ensembles for gene in ensemble.values))
    chosen: list[Gene] = []
    while remaining and len(chosen) < _MAX_GENES:
        best = min(remaining, key=total_cost)
        remaining.remove(best)
        chosen.append(best)
        for ensemble in ensembles:
            ensemble.add(best)
    return chosen
