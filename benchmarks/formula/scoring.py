"""A model's score and calibration on test rows, with none of our code."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from sklearn.linear_model import LogisticRegression
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.metrics import concordance_index_censored

from benchmarks import corpus
from benchmarks.formula.peers import outcome

#: A probability is at least this, so that its logarithm is finite.
MIN_PROBABILITY = 1e-12
#: The slope of several classes is sought up to this.
MAX_SLOPE = 20


def points(model, X, y, task: str) -> float:
    """Points of ROC AUC, R² or concordance."""
    if task == "survival":
        concordance = concordance_index_censored(y["event"] == 1, y["time"], model.predict(X))[0]
        return round(100 * concordance, 2)
    return max(corpus.score(model, X, y, task), corpus.LOWEST_POINTS)


def predictions(model, X, all_labels, task: str) -> np.ndarray:
    """One column of numbers or log risks, or the log probabilities of all the table's classes."""
    if task != "classification":
        return model.predict(X)[:, None]
    probabilities = np.zeros((len(X), all_labels.max() + 1))
    probabilities[:, model.classes_] = model.predict_proba(X)
    return np.log(np.maximum(probabilities, MIN_PROBABILITY))


def calibration_slope(outputs: np.ndarray, y, task: str) -> float:
    """The factor by which the test rows would multiply the formula. Below one it is too sure."""
    if task == "regression":
        return float(np.polyfit(outputs[:, 0], y, 1)[0])
    if task == "survival":
        return float(CoxPHSurvivalAnalysis(alpha=1e-6).fit(outputs, outcome(y)).coef_[0])
    if outputs.shape[1] == 2:
        log_odds = outputs[:, 1:] - outputs[:, :1]
        return float(LogisticRegression(C=1e6).fit(log_odds, y).coef_[0, 0])

    def log_loss(slope: float) -> float:
        return -log_softmax(slope * outputs, axis=1)[np.arange(len(y)), y].sum()

    return float(minimize_scalar(log_loss, bounds=(0, MAX_SLOPE), method="bounded").x)
