"""TPOT 0.12's ``config_dict``, narrowed to a recommendation."""

from collections.abc import Sequence
from copy import deepcopy
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from fspl_tpot.automl.compat import import_tpot
from fspl_tpot.meta.model import MetaModel
from fspl_tpot.meta.recommendation import shortlist_for
from fspl_tpot.runtime.storage import PathLike
from fspl_tpot.selection.scorers import Scorer, warn_of_dominant_class
from fspl_tpot.selection.spec import PipelineSpec
from fspl_tpot.tables.frames import Table, as_table, column_names
from fspl_tpot.tables.target import Labels, encode_labels

Config = dict[str, dict[str, Any]]
SELECTOR = "FilterEmbeddedSelector"
_MAX_COLUMNS_TO_SQUARE = 40
_LEFT_OUT = {
    # They fail on current scikit-learn, or on negative values, or on too few rows.
    *("FeatureAgglomeration", "OneHotEncoder", "MultinomialNB", "FastICA", "Nystroem"),
    # They can keep nothing, or take minutes, and our selector does their job.
    *("SelectFwe", "SelectFromModel", "SelectPercentile", "VarianceThreshold", "RFE"),
}


def tpot_config(
    X: Table,
    y: Any,
    *,
    k: int = 5,
    scoring: Any = "accuracy",
    model: MetaModel | PathLike | None = None,
) -> Config:
    """A ``config_dict`` for TPOT 0.12: the recommended selections, and operators that work.

    A config only offers an operator. To make the selection every pipeline's first step, also
    pass ``template="FilterEmbeddedSelector-Classifier"`` to TPOT. The call mends TPOT 0.12 for
    current scikit-learn, so make it in the process that runs TPOT.

    Parameters
    ----------
    X : DataFrame, array or sparse matrix
        The training rows. TPOT takes numbers only; for the rest see ``FSPLTPOTClassifier``.
    y : array-like
    k : int, default=5
        The length of the shortlist whose filters, embedded methods and amounts are offered.
    scoring : str, default="accuracy"
        The metric that TPOT will be given.
    model : MetaModel or path, optional
        Your own, instead of the shipped one.
    """
    import_tpot()
    X = as_table(X)
    if not_numbers := _not_numbers(X):
        raise ValueError(
            f"TPOT cannot take text, categories or dates, such as the columns {not_numbers[:5]}. "
            "FSPLTPOTClassifier encodes them for you."
        )
    labels = encode_labels(y, X.shape[0], for_regression="TPOTRegressor")
    warn_of_dominant_class(labels, scoring)
    metric = Scorer(scoring, labels.classes).metric
    shortlist = shortlist_for(X, labels.codes, k=k, metric=metric, model=model, without=["missing"])
    return narrowed_config(shortlist.pipelines, X, labels)


def default_config(X: Table) -> Config:
    """A copy of TPOT's own operators for this kind of matrix."""
    import_tpot()
    if sparse.issparse(X):
        return deepcopy(import_module("tpot.config.classifier_sparse").classifier_config_sparse)
    return deepcopy(import_module("tpot.config.classifier").classifier_config_dict)


def narrowed_config(specs: Sequence[PipelineSpec], X: Table, labels: Labels) -> Config:
    """TPOT's operators without those that would fail on this table, and ours."""
    left_out = set(_LEFT_OUT)
    if X.shape[1] > _MAX_COLUMNS_TO_SQUARE:
        left_out.add("PolynomialFeatures")
    numbered = labels.classes.tolist() == list(range(len(labels.classes)))
    if not numbered or np.bincount(labels.codes).min() < 2:
        left_out.add("XGBClassifier")  # It wants the labels 0, 1, ... in every fold.
    config = {
        path: grid
        for path, grid in default_config(X).items()
        if path.rpartition(".")[2] not in left_out
    }
    config["sklearn.linear_model.LogisticRegression"] = {"C": [0.001, 0.01, 0.1, 1.0, 10.0, 100.0]}
    config["sklearn.svm.LinearSVC"] = {
        "C": [0.001, 0.01, 0.1, 1.0, 10.0],
        "penalty": ["l1", "l2"],
        "dual": [False],
        "tol": [0.01],
    }
    config["sklearn.neighbors.KNeighborsClassifier"]["n_neighbors"] = list(
        range(1, max(min(X.shape[0] // 3, 40), 2))
    )
    if sgd := config.get("sklearn.linear_model.SGDClassifier"):
        sgd["loss"] = ["log_loss" if loss == "log" else loss for loss in sgd["loss"]]
    config["fspl_tpot.EmbeddedClassifier"] = {
        "method": list(dict.fromkeys(spec.embedded for spec in specs)),
        "strength": [0.1, 0.3, 1.0, 3.0],
    }
    config[f"fspl_tpot.{SELECTOR}"] = {
        name: list(dict.fromkeys(getattr(spec, name) for spec in specs))
        for name in ("filter", "embedded", "keep")
    }
    return config


def _not_numbers(X: Table) -> list[str]:
    dtypes = X.dtypes if isinstance(X, pd.DataFrame) else [X.dtype] * min(X.shape[1], 5)
    names = column_names(X)
    return [str(names[i]) for i, dtype in enumerate(dtypes) if dtype.kind not in "biuf"]
