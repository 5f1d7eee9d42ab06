"""The recorded metrics, all from one matrix of probabilities.

A build computes them a few hundred thousand times, and scikit-learn's functions spend longer on
checking their input than a small model takes to fit. The tests hold the two equal.
"""

import numpy as np
from scipy.stats import rankdata

#: Scores of the embedded model. F1, precision and recall are macro averages.
MODEL_METRICS = ("accuracy", "balanced_accuracy", "f1", "precision", "recall", "roc_auc")
#: ROC AUC of the two models that stand for a user's next step, on the kept columns.
JUDGE_METRICS = ("logistic_auc", "forest_auc")
#: The mean of the two above.
NEXT_MODEL = "next_model_auc"


def roc_auc(codes: np.ndarray, probabilities: np.ndarray) -> float:
    """The mean one-versus-rest ROC AUC of the classes present; a half if only one is."""
    present = np.unique(codes)
    if len(present) < 2:
        return 0.5
    if probabilities.shape[1] == 2:
        present = present[1:]
    members = codes[:, None] == present
    ranks = rankdata(probabilities[:, present], axis=0)
    inside = members.sum(axis=0)
    wins = (ranks * members).sum(axis=0) - inside * (inside + 1) / 2
    return float(np.mean(wins / (inside * (len(codes) - inside))))


def model_metrics(codes: np.ndarray, probabilities: np.ndarray) -> dict[str, float]:
    """Each of :data:`MODEL_METRICS`, given a column of probabilities for every code."""
    n_classes, predicted = probabilities.shape[1], probabilities.argmax(axis=1)
    hits = np.bincount(codes[codes == predicted], minlength=n_classes)
    true, claimed = (np.bincount(part, minlength=n_classes) for part in (codes, predicted))
    seen = true + claimed > 0
    recall = hits / np.maximum(true, 1)
    return {
        "accuracy": float(hits.sum() / len(codes)),
        "balanced_accuracy": float(recall[true > 0].mean()),
        "f1": float((2 * hits[seen] / (true + claimed)[seen]).mean()),
        "precision": float((hits / np.maximum(claimed, 1))[seen].mean()),
        "recall": float(recall[seen].mean()),
        "roc_auc": roc_auc(codes, probabilities),
    }
