"""The meta-model: from a table's meta-features to each candidate's regret."""

from collections.abc import Iterable
from copy import copy
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline

from fspl_tpot.data.target import CLASSIFICATION, DOWNSTREAM_METRICS, TASKS
from fspl_tpot.learners.gene import Gene, Part
from fspl_tpot.meta.features import FEATURE_VERSIONS
from fspl_tpot.meta.portfolio import Portfolio
from fspl_tpot.meta.training_data import TrainingData, TrainingSource
from fspl_tpot.migrations import MigratesPickles
from fspl_tpot.runtime.inner_fits import inner_fits
from fspl_tpot.runtime.parameters import check, one_of
from fspl_tpot.runtime.storage import PathLike, read_document, write_document

FORMAT_VERSION = 4
SHIPPED = Path(__file__).parent / "data"
#: Extra trees and a ridge regression on all meta-features: where ``fspl train`` starts.
STARTING_GENE = Gene(
    (Part.of("pearson", keep=1.0),),
    Part.of("vote", size=1),
    (Part.of("extra_trees", features="sqrt", leaf=2), Part.of("linear", C=0.01)),
    Part.of("soft", size=2),
)
#: Points in one unit of the learner's target, which puts it near the scale that learners expect.
_POINTS_PER_UNIT = 5.0
_KIND = "meta-model"


def learner_inputs(features: pd.DataFrame) -> np.ndarray:
    """Meta-features with their long tails pulled in; small values stay as they are."""
    values = features.to_numpy(dtype=float)
    # Landmarks and the profile are mostly in points, so for them "small" reaches ten times as far.
    is_in_points = features.columns.str.startswith(("landmark_", "profile_"))
    scale = np.where(is_in_points, 10.0, 1.0)
    return np.arcsinh(values / scale)


def learner_targets(regrets: pd.DataFrame) -> np.ndarray:
    """Each candidate's regret around the table's mean, and that mean as a last output.

    Otherwise the level, which all outputs share and no choice depends on, would decide splits.
    """
    values = regrets.to_numpy() / _POINTS_PER_UNIT
    level = values.mean(axis=1, keepdims=True)
    return np.hstack([values - level, level])


def _regrets_from(outputs: np.ndarray) -> np.ndarray:
    """Undo ``learner_targets``, and lift each row far enough that no regret is negative."""
    differences = outputs[:, :-1]
    level = outputs[:, -1:]
    regrets = _POINTS_PER_UNIT * (differences + level)
    lowest = regrets.min(axis=1, keepdims=True)
    return regrets - np.minimum(lowest, 0)


def distances_between(features: pd.DataFrame, known: pd.DataFrame) -> np.ndarray:
    """The mean absolute difference of each row from each known one, in standard deviations."""
    new = learner_inputs(features[known.columns])
    old = learner_inputs(known)
    # An infinite spread makes a meta-feature count for nothing if the known tables all share it.
    spread = np.where(np.ptp(old, axis=0) > 0, old.std(axis=0), np.inf)
    return cdist(new / spread, old / spread, "cityblock") / len(spread)


class MetaModel(MigratesPickles):
    """Predicts how far below the best each candidate pipeline will score on a table.

    It is a description of a learner plus a training table, and is refitted on first use. So it
    is stored as plain JSON, and opens under any scikit-learn.

    Parameters
    ----------
    gene : Gene, optional
        The learner. By default, extra trees and a ridge regression.
    found_for : str, optional
        The scoring that a search chose the gene by. A downstream model's score and an embedded
        model's are predicted from different meta-features, so the other kind gets the default.
    portfolio : Portfolio, optional
        The genes that a search tries first: the ``portfolio`` of a meta-model that ``fspl train``
        made. By default, the shipped ones.
    random_state : int, default=0
        Seeds the learners.

    Examples
    --------
    >>> from fspl_tpot import FSPLSearch
    >>> search = FSPLSearch(model=MetaModel.shipped().without("iris"))
    >>> search.model.task
    'classification'
    """

    def __init__(
        self,
        gene: Gene | None = None,
        *,
        found_for: str | None = None,
        portfolio: Portfolio | None = None,
        random_state: int = 0,
    ) -> None:
        self.gene = STARTING_GENE if gene is None else gene
        self.found_for = found_for
        self.portfolio = portfolio
        self.random_state = random_state
        self._training_data: TrainingData | None = None
        self._learners: dict[tuple[str, Gene, int], Pipeline] = {}

    def __repr__(self) -> str:
        n_tables = 0 if self._training_data is None else len(self._training_data)
        return f"<MetaModel: {n_tables} tables; {self.gene}>"

    def __getstate__(self) -> dict[str, object]:
        return {**self.__dict__, "_learners": {}}

    def fit(self, meta: TrainingSource | TrainingData) -> "MetaModel":
        """Take a meta-dataset as the training table.

        Parameters
        ----------
        meta : MetaDataset
            Two tables or more. The ``experience`` of another meta-model will do too.

        Returns
        -------
        MetaModel
            This meta-model. Its learners are fitted when they are first asked.
        """
        self._training_data = TrainingData.of(meta)
        self._learners = {}
        return self

    @property
    def experience(self) -> TrainingData:
        """The training table."""
        if self._training_data is None:
            raise NotFittedError("This MetaModel has no training table. Call fit or load first.")
        return self._training_data

    @property
    def feature_names(self) -> list[str]:
        """The meta-features that it needs."""
        return self.experience.features.columns.tolist()

    @property
    def task(self) -> str:
        """Whether it is for classification or for regression."""
        return self.experience.task

    def without(self, families: str | Iterable[str]) -> "MetaModel":
        """Leave out some families of tables, for an honest benchmark on them.

        Parameters
        ----------
        families : str or iterable of str
            Their names in the meta-dataset.

        Returns
        -------
        MetaModel
            A copy with the same learner, and the same genes in its portfolio.
        """
        families = [families] if isinstance(families, str) else list(families)
        others = ~self.experience.tables["family"].isin(families).to_numpy()
        if others.sum() < 2:
            raise ValueError(f"Without {families}, fewer than two tables are left.")
        model = copy(self).fit(self.experience.take(others))
        if self.portfolio is not None:
            model.portfolio = self.portfolio.without(families)
        return model

    def predict(self, features: pd.DataFrame, *, scoring: str | None = None) -> pd.DataFrame:
        """Predict how far each candidate will trail the best one.

        Parameters
        ----------
        features : DataFrame
            One row per table, as ``meta_features`` gives it.
        scoring : str, optional
            As in ``recommend``. By default, accuracy or R².

        Returns
        -------
        DataFrame
            Regrets in points, with one row per table and one column per candidate.
        """
        scoring = self.experience.metric(scoring)
        known = self.experience.inputs(scoring)
        regrets = self.experience.regrets(scoring)
        gene = self._gene_for(scoring)
        key = (scoring, gene, self.random_state)
        with inner_fits():
            if key not in self._learners:
                targets = learner_targets(regrets)
                learner = gene.to_pipeline(outputs=targets.shape[1], random_state=self.random_state)
                self._learners[key] = learner.fit(learner_inputs(known), targets)
                # A table may be far from all known ones, and its meta-features are still true.
                encoder = learner[0].encoder_
                encoder.encoding_ = replace(encoder.encoding_, bounds=None)
            outputs = self._learners[key].predict(learner_inputs(features[known.columns]))
        predicted = _regrets_from(outputs)
        return pd.DataFrame(predicted, index=features.index, columns=regrets.columns)

    def _gene_for(self, scoring: str) -> Gene:
        """Its own gene, unless that was found for the other kind of scoring."""
        if not self.found_for:
            return self.gene
        was_found_for_downstream = self.found_for in DOWNSTREAM_METRICS
        is_downstream = scoring in DOWNSTREAM_METRICS
        if was_found_for_downstream == is_downstream:
            return self.gene
        return STARTING_GENE

    def distances(self, features: pd.Series, *, scoring: str | None = None) -> pd.Series:
        """Measure how far a table is from each known one.

        Parameters
        ----------
        features : Series
            The table's meta-features.
        scoring : str, optional
            As in ``recommend``. By default, accuracy or R².

        Returns
        -------
        Series
            For each known table, the mean absolute difference in standard deviations.
        """
        known = self.experience.inputs(self.experience.metric(scoring))
        return pd.Series(distances_between(features.to_frame().T, known)[0], index=known.index)

    def save(self, path: PathLike) -> None:
        """Store as one JSON file.

        Parameters
        ----------
        path : path
            The file to write.
        """
        learner = {
            "gene": self.gene.to_dict(),
            "found_for": self.found_for,
            "portfolio": None if self.portfolio is None else self.portfolio.to_dict(),
            "random_state": self.random_state,
        }
        write_document(path, _KIND, FORMAT_VERSION, learner | self.experience.to_dict())

    @classmethod
    def load(cls, path: PathLike) -> "MetaModel":
        """Open a stored meta-model.

        Parameters
        ----------
        path : path
            A file from ``save`` or ``fspl train``.

        Returns
        -------
        MetaModel
            The meta-model, with its training table.
        """
        data = read_document(path, _KIND, FORMAT_VERSION)
        unknown = [name for name in data["features"] if name not in FEATURE_VERSIONS]
        if unknown:
            raise ValueError(f"{path} needs the meta-features {unknown[:3]}. Upgrade fspl-tpot.")
        model = cls(
            Gene.from_dict(data["gene"]),
            found_for=data["found_for"],
            portfolio=Portfolio.from_dict(data["portfolio"]) if data["portfolio"] else None,
            random_state=data["random_state"],
        )
        return model.fit(TrainingData.from_dict(data))

    @classmethod
    def shipped(cls, task: str = CLASSIFICATION) -> "MetaModel":
        """Open the meta-model that comes with the package.

        Parameters
        ----------
        task : {"classification", "regression"}, default="classification"
            Each task has its own.

        Returns
        -------
        MetaModel
            A new copy.
        """
        check("task", task, one_of(TASKS))
        return cls.load(SHIPPED / f"{task}-model.json")


#: Keeps the shipped meta-models, and with them the learners that they have fitted.
_shipped_once = cache(MetaModel.shipped)


def resolve_model(model: MetaModel | PathLike | None, task: str) -> MetaModel:
    """What a ``model=`` argument stands for. The shipped one is loaded and fitted once."""
    if model is None:
        return _shipped_once(task)
    if not isinstance(model, MetaModel):
        model = MetaModel.load(model)
    if model.task != task:
        raise ValueError(f"The meta-model is for {model.task}, and the task here is {task}.")
    return model
