"""Asking the meta-model about one table."""

from collections.abc import Collection
from dataclasses import asdict, dataclass, field
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_scalar

from fspl_tpot.meta.features import describe_table
from fspl_tpot.meta.landmarks import PROBES
from fspl_tpot.meta.model import MetaModel, resolve_model
from fspl_tpot.meta.shortlist import complementary, scenarios
from fspl_tpot.runtime.randomness import draw_seed
from fspl_tpot.runtime.storage import PathLike
from fspl_tpot.selection.embedded import EMBEDDED
from fspl_tpot.selection.scorers import warn_of_dominant_class
from fspl_tpot.selection.spec import PipelineSpec
from fspl_tpot.tables.frames import Table, as_table
from fspl_tpot.tables.leaks import warn_of_leaks
from fspl_tpot.tables.target import encode_labels


@dataclass(frozen=True, eq=False)
class Recommendation:
    """A shortlist of pipelines for one table; :func:`recommend` makes it.

    Attributes
    ----------
    pipelines : list of PipelineSpec
        Best first. The later ones were chosen to do well where the first does not.
    regrets : list of float
        For each, the points by which it is expected to trail the best of all candidates.
    scoring : str
    meta_features : Series
    nearest : list of str
        The known tables that are most like this one.
    """

    pipelines: list[PipelineSpec]
    regrets: list[float]
    scoring: str
    meta_features: pd.Series = field(repr=False)
    nearest: list[str] = field(repr=False)
    #: How far the true gaps between the pipelines tend to be from the predicted ones, in points.
    _doubt: float = field(repr=False)

    def to_frame(self) -> pd.DataFrame:
        """A row a pipeline: ``filter``, ``embedded``, ``keep`` and ``expected_regret``."""
        frame = pd.DataFrame([asdict(spec) for spec in self.pipelines])
        frame.index = pd.RangeIndex(1, len(frame) + 1, name="rank")
        return frame.assign(expected_regret=self.regrets)

    def explain(self) -> str:
        """The recommendation and its grounds, in words."""
        features, best = self.meta_features, self.pipelines[0]
        rows, columns, classes = (int(features[f"n_{n}"]) for n in ("rows", "columns", "classes"))
        gaps = {probe: features[f"landmark_accuracy_{probe}"] for probe in PROBES}
        first, *_, last = sorted(gaps, key=lambda probe: -gaps[probe])
        halving = features["landmark_accuracy_su_half"] - features["landmark_accuracy_all"]
        return "\n".join(
            [
                f"For this table ({rows:,} rows, {columns:,} columns, {classes} classes): "
                f"{best.describe()}.",
                f"Expect it to be about {self.regrets[0]:.1f} points of {self.scoring} below the "
                "best pipeline that an exhaustive search would find.",
                f"In quick trials on a sample, {EMBEDDED[first].title} led {EMBEDDED[last].title} "
                f"by {gaps[first] - gaps[last]:.1f} points of accuracy, and filtering out half of "
                f"the columns changed accuracy by {halving:+.1f} points.",
                f"The most similar known tables are {', '.join(self.nearest)}.",
            ]
        )


def recommend(
    X: Table,
    y: Any,
    *,
    k: int = 5,
    keep: float | None = None,
    scoring: str = "accuracy",
    model: MetaModel | PathLike | None = None,
    random_state: Any = 0,
) -> Recommendation:
    """The meta-model's shortlist of selection pipelines for a table, without a search.

    Parameters
    ----------
    X : DataFrame, array or sparse matrix of shape (n_rows, n_columns)
    y : array-like of shape (n_rows,)
        Class labels.
    k : int, default=5
        The most pipelines to return.
    keep : float, optional
        Choose only among the pipelines with this ``keep``; 0.5 gives the paper's 24.
    scoring : str, default="accuracy"
        The embedded model's "accuracy", "balanced_accuracy", "f1", "precision", "recall" or
        "roc_auc"; or "next_model_auc", that of other models trained on the kept columns.
    model : MetaModel or path, optional
        Your own, instead of the shipped one.
    random_state : int, RandomState or None, default=0
        Seeds the sample that the meta-features are taken from.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> pipeline = recommend(X, y).pipelines[0].to_pipeline()
    >>> bool(pipeline.fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.85)
    True
    """
    X = as_table(X)
    labels = encode_labels(y, X.shape[0])
    warn_of_dominant_class(labels, scoring)
    warn_of_leaks(X, labels.values)
    seed = draw_seed(random_state)
    return shortlist_for(X, labels.values, k=k, keep=keep, metric=scoring, model=model, seed=seed)


def shortlist_for(
    X: Table,
    codes: np.ndarray,
    *,
    metric: str,
    model: MetaModel | PathLike | None,
    k: int = 5,
    keep: float | None = None,
    without: Collection[str] = (),
    seed: int = 0,
) -> Recommendation:
    """:func:`recommend` for input that has been checked, leaving out the filters ``without``."""
    check_scalar(k, "k", Integral, min_val=1)
    model = resolve_model(model)
    specs = [PipelineSpec.from_name(name) for name in model.experience.regrets(metric)]
    features = describe_table(X, codes, seed=seed)
    if keep is None:
        # Past the columns that have gaps, `missing` could only cut by position.
        gaps = features["gap_columns_share"]
        offered = [s for s in specs if s.filter != "missing" or gaps >= 1 - s.keep] or specs
    elif not (offered := [spec for spec in specs if spec.keep == keep]):
        known = sorted({spec.keep for spec in specs})
        raise ValueError(f"keep must be one of {known}, which the meta-model knows; got {keep!r}.")
    names = [spec.name for spec in offered if spec.filter not in without]
    predicted = model.predict(features.to_frame().T, scoring=metric).iloc[0][names]
    ways, weights = scenarios(model, features, predicted, metric)
    chosen = complementary(predicted, ways, weights, k)
    surprises = (ways[chosen] - predicted[chosen]).to_numpy()
    return Recommendation(
        [PipelineSpec.from_name(name) for name in chosen],
        predicted[chosen].tolist(),
        metric,
        features,
        model.distances(features).nsmallest(3).index.tolist(),
        float(np.sqrt(weights @ surprises.var(axis=1))),
    )
