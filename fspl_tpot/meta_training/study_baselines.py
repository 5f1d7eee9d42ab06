"""Other ways to pick one of the paper's 24 pipelines, for comparison.

Each takes the training tables' meta-features and scores and the new tables' meta-features, and
gives the position of a pipeline for each new table.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestClassifier
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

from fspl_tpot.meta.descriptors import PAPER_FEATURES
from fspl_tpot.meta.model import learner_inputs
from fspl_tpot.selection.spec import PipelineSpec

Baseline = Callable[[pd.DataFrame, pd.DataFrame, pd.DataFrame, int], np.ndarray]
#: How many of the nearest known tables decide in ``nearest_datasets``.
_NEIGHBOURS = 10


def paper_framing(
    known: pd.DataFrame, scores: pd.DataFrame, new: pd.DataFrame, seed: int
) -> np.ndarray:
    """A forest classifies the index of the best pipeline from the paper's 20 meta-features."""
    # Ties go to the pipeline that is better on average, not to the first by name.
    order = np.argsort(-scores.mean().to_numpy(), kind="stable")
    best = order[scores.to_numpy()[:, order].argmax(axis=1)]
    columns = list(PAPER_FEATURES)
    forest = RandomForestClassifier(200, random_state=seed)
    forest.fit(known[columns], best)
    return forest.predict(new[columns])


def single_best(
    known: pd.DataFrame, scores: pd.DataFrame, new: pd.DataFrame, seed: int
) -> np.ndarray:
    """Always the pipeline that is best on average."""
    return np.full(len(new), scores.mean().argmax())


def nearest_datasets(
    known: pd.DataFrame, scores: pd.DataFrame, new: pd.DataFrame, seed: int
) -> np.ndarray:
    """The best on the ten nearest tables, by L1 distance on range-scaled meta-features."""
    neighbours = KNeighborsRegressor(min(_NEIGHBOURS, len(known)), p=1)
    model = make_pipeline(MinMaxScaler(), neighbours)
    model.fit(learner_inputs(known), scores.to_numpy())
    return model.predict(learner_inputs(new)).argmax(axis=1)


def learnt_ranking(
    known: pd.DataFrame, scores: pd.DataFrame, new: pd.DataFrame, seed: int
) -> np.ndarray:
    """Boosted trees predict a pipeline's rank from the table, its parts and its average rank."""
    ranks = scores.rank(axis=1, ascending=False)
    specs = [PipelineSpec.from_name(name) for name in scores]
    parts = pd.get_dummies(pd.DataFrame([(spec.filter, spec.embedded) for spec in specs]))
    pipelines = np.column_stack([parts.to_numpy(dtype=float), ranks.mean()])

    def pairs(features: pd.DataFrame) -> np.ndarray:
        """One row for each table with each pipeline."""
        table_columns = np.repeat(learner_inputs(features), len(specs), axis=0)
        pipeline_columns = np.tile(pipelines, (len(features), 1))
        return np.hstack([table_columns, pipeline_columns])

    model = HistGradientBoostingRegressor(early_stopping=False, random_state=seed)
    model.fit(pairs(known), ranks.to_numpy().ravel())
    predicted_ranks = model.predict(pairs(new)).reshape(len(new), len(specs))
    return predicted_ranks.argmin(axis=1)


BASELINES: dict[str, Baseline] = {
    "paper": paper_framing,
    "single_best": single_best,
    "nearest": nearest_datasets,
    "ranking": learnt_ranking,
}
