"""The genes that a search tries first, and their order for a table."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import QuantileTransformer

from fspl_tpot.learners.gene import Gene

#: The meta-features that the order depends on.
PORTFOLIO_INPUTS = (
    "n_rows",
    "n_columns",
    "n_classes",
    "n_categorical",
    "canonical_correlation",
    "kurtosis_mean",
    "entropy_mean",
    "target_correlation_mean",
    "target_correlation_sd",
    "column_correlation_mean",
)
#: The penalty of the ridge regression that predicts each gene's weight and time on a table.
_RIDGE_PENALTY = 3.0
#: A smaller weight in the ensemble counts as this, so that ratios of weights stay moderate.
_LEAST_WEIGHT = 0.005
#: A gene's place is divided by this power of its expected weight, relative to its usual one.
#: With a larger power, the order is worse than the mined one.
_WEIGHT_EXPONENT = 0.5
#: The same for its expected speed.
_SPEED_EXPONENT = 0.25


@dataclass(frozen=True, eq=False)
class Portfolio:
    """Genes that complement each other, and how each did on the tables that they were mined from.

    ``weights`` and ``seconds`` have a row for each table and a column for each gene.
    """

    genes: list[Gene]
    #: Each table's name, family, source and ``PORTFOLIO_INPUTS``.
    tables: pd.DataFrame
    #: Each gene's weight in the ensemble of all the genes.
    weights: np.ndarray
    seconds: np.ndarray

    def ordered_for(self, features: pd.Series) -> list[Gene]:
        """The genes, with those moved forward that should be more useful or quicker than usual."""
        if len(self.tables) < 2:
            return self.genes
        weights, log_seconds = self._predict_weights_and_log_seconds(features)
        usual_weights = self.weights.mean(axis=0)
        usual_log_seconds = np.log(self.seconds).mean(axis=0)
        relative_weights = weights.clip(_LEAST_WEIGHT) / usual_weights.clip(_LEAST_WEIGHT)
        relative_speeds = np.exp(usual_log_seconds - log_seconds)

        mined_places = 2 + np.arange(len(self.genes))
        places = mined_places / relative_weights**_WEIGHT_EXPONENT
        places /= relative_speeds**_SPEED_EXPONENT
        return [self.genes[i] for i in np.argsort(places, kind="stable")]

    def _predict_weights_and_log_seconds(
        self, features: pd.Series
    ) -> tuple[np.ndarray, np.ndarray]:
        """What each gene should weigh, and take, on a table with these meta-features."""
        inputs = list(PORTFOLIO_INPUTS)
        known = self.tables[inputs].to_numpy(dtype=float)
        model = make_pipeline(QuantileTransformer(n_quantiles=len(known)), Ridge(_RIDGE_PENALTY))
        model.fit(known, np.hstack([self.weights, np.log(self.seconds)]))
        (predicted,) = model.predict([features[inputs].to_numpy()])
        n_genes = len(self.genes)
        return predicted[:n_genes], predicted[n_genes:]

    def without(self, families: Iterable[str]) -> "Portfolio":
        """The same genes, ordered without what those families showed."""
        others = ~self.tables["family"].isin(list(families)).to_numpy()
        return Portfolio(
            self.genes, self.tables[others], self.weights[others], self.seconds[others]
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            "genes": [gene.to_dict() for gene in self.genes],
            "tables": self.tables.to_dict("list"),
            "weights": self.weights.tolist(),
            "seconds": self.seconds.tolist(),
        }

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> "Portfolio":
        return cls(
            genes=[Gene.from_dict(gene) for gene in data["genes"]],
            tables=pd.DataFrame(data["tables"]),
            weights=np.array(data["weights"]),
            seconds=np.array(data["seconds"]),
        )
