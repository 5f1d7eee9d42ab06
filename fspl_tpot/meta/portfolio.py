"""The genes that a search tries first, and their order for a table."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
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
_PENALTY, _LEAST_WEIGHT = 3.0, 0.005
#: A gene's place is divided by these powers of its expected weight and speed, each relative to
#: what is usual for it. With larger ones, the order is worse than the mined one.
_WEIGHT_EXPONENT, _SPEED_EXPONENT = 0.5, 0.25


@dataclass(frozen=True, eq=False)
class Portfolio:
    """Genes that complement each other, and how each did on the tables that they were mined from.

    ``weights`` and ``seconds`` have a row for each table and a column for each gene.
    """

    genes: list[Gene]
    tables: pd.DataFrame  #: name, family, source and the ``PORTFOLIO_INPUTS``
    weights: np.ndarray  #: in the ensemble of all the genes
    seconds: np.ndarray

    def ordered_for(self, features: pd.Series) -> list[Gene]:
        """The genes, with those moved forward that should be more useful or quicker than usual."""
        if len(self.tables) < 2:
            return self.genes
        known = self.tables[list(PORTFOLIO_INPUTS)].to_numpy(dtype=float)
        model = make_pipeline(QuantileTransformer(n_quantiles=len(known)), Ridge(_PENALTY))
        model.fit(known, np.hstack([self.weights, np.log(self.seconds)]))
        weights, log_seconds = model.predict([features[list(PORTFOLIO_INPUTS)].to_numpy()]).reshape(
            2, -1
        )
        weight = weights.clip(_LEAST_WEIGHT) / self.weights.mean(axis=0).clip(_LEAST_WEIGHT)
        speed = np.exp(np.log(self.seconds).mean(axis=0) - log_seconds)
        places = (2 + np.arange(len(self.genes))) / weight**_WEIGHT_EXPONENT
        places /= speed**_SPEED_EXPONENT
        return [self.genes[i] for i in np.argsort(places, kind="stable")]

    def without(self, families: Iterable[str]) -> "Portfolio":
        """The same genes, ordered without what those families showed."""
        others = ~self.tables["family"].isin(list(families)).to_numpy()
        kept = {name: getattr(self, name)[others] for name in ("tables", "weights", "seconds")}
        return replace(self, **kept)

    def to_dict(self) -> dict[str, Any]:
        return {
            "genes": [gene.to_dict() for gene in self.genes],
            "tables": self.tables.to_dict("list"),
            "weights": self.weights.tolist(),
            "seconds": self.seconds.tolist(),
        }

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> "Portfolio":
        genes, tables = list(map(Gene.from_dict, data["genes"])), pd.DataFrame(data["tables"])
        return cls(genes, tables, np.array(data["weights"]), np.array(data["seconds"]))
