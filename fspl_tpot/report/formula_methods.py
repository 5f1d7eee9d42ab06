"""A paragraph for a paper's methods that says how a formula was made, and its references."""

from typing import Any

from fspl_tpot.data.feature_types import Date
from fspl_tpot.data.target import CLASSIFICATION, REGRESSION, SURVIVAL
from fspl_tpot.display.wording import score_title
from fspl_tpot.formula.explanation import score_point, show_estimate, time_limit_sentences
from fspl_tpot.formula.formula import Formula
from fspl_tpot.formula.training_record import TrainingRecord

#: Each reference, under the words with which the paragraph cites it.
_REFERENCES = {
    "Ambroise and McLachlan, 2002": (
        "Ambroise C, McLachlan GJ (2002). Selection bias in gene extraction on the basis of "
        "microarray gene-expression data. Proceedings of the National Academy of Sciences 99, "
        "6562-6566."
    ),
    "Cox, 1972": (
        "Cox DR (1972). Regression models and life-tables. Journal of the Royal Statistical "
        "Society, Series B 34, 187-220."
    ),
    "Hoerl and Kennard, 1970": (
        "Hoerl AE, Kennard RW (1970). Ridge regression: biased estimation for nonorthogonal "
        "problems. Technometrics 12, 55-67."
    ),
    "Nadeau and Bengio, 2003": (
        "Nadeau C, Bengio Y (2003). Inference for the generalization error. Machine Learning 52, "
        "239-281."
    ),
    "Pedregosa et al., 2011": (
        "Pedregosa F, et al. (2011). Scikit-learn: machine learning in Python. Journal of Machine "
        "Learning Research 12, 2825-2830."
    ),
    "Virtanen et al., 2020": (
        "Virtanen P, et al. (2020). SciPy 1.0: fundamental algorithms for scientific computing in "
        "Python. Nature Methods 17, 261-272."
    ),
}


def methods_paragraph(estimator: Any) -> str:
    """The rows, the selection, the model, its score and the software."""
    formula = estimator._formula
    record = estimator._training
    sentences = [
        _rows(formula, record),
        *_selection(formula, record),
        *_model(formula),
        *_estimate(estimator, record),
        _software(estimator, record),
    ]
    return " ".join(sentences)


def references_in(paragraph: str) -> list[str]:
    """The references that a paragraph cites."""
    return [reference for citation, reference in _REFERENCES.items() if citation in paragraph]


def _rows(formula: Formula, record: TrainingRecord) -> str:
    rows = f"{record.n_rows:,} observations"
    if record.has_weights:
        rows = f"{record.n_rows:,} weighted observations"
    if formula.task == SURVIVAL:
        rows += f" ({record.counts[1]:,} events)"
    elif len(formula.classes) == 2:
        rows += f" ({record.counts[1]:,} of class “{formula.classes[1]}”)"
    elif formula.task == CLASSIFICATION:
        rows += f" in {len(formula.classes):,} classes"
    return f"The model was developed on {rows}, from {formula.n_columns:,} candidate features."


def _selection(formula: Formula, record: TrainingRecord) -> list[str]:
    outcome = "the martingale residuals" if formula.task == SURVIVAL else "the outcome"
    sentences = [
        f"Up to {record.max_features:,} features were picked by forward selection for a ridge "
        f"regression, against a blend of {outcome} and the leave-one-out predictions of ridge "
        f"regressions on all features; the final model has {len(formula.features):,}."
    ]
    if record.required:
        sentences.append(f"These features were included in advance: {', '.join(record.required)}.")
    if record.has_feature_groups_or_costs:
        sentences.append("The selection took account of given groups or costs of features.")
    sentences.append(
        "A numeric feature entered as it was, as its logarithm, or as a line with one knot, "
        "according to its distribution and to the fit, and was limited to a range around its "
        "training values. Categories were coded against their most frequent level. Missing numbers "
        "were replaced by the training mean on the scale of the term, with an indicator where "
        "that improved the fit."
    )
    if any(isinstance(feature.type, Date) for feature in formula.features):
        sentences.append("A date could also enter as indicators of its weekday, month or hour.")
    return sentences


def _model(formula: Formula) -> list[str]:
    if formula.task == SURVIVAL:
        model = "a proportional hazards model (Cox, 1972), under Breslow's rule for ties,"
    elif formula.task == REGRESSION:
        model = "a linear regression"
    elif len(formula.classes) == 2:
        model = "a logistic regression"
    else:
        model = "a multinomial logistic regression"
    return [
        f"The coefficients are those of {model} with a ridge penalty (Hoerl and Kennard, 1970). "
        "The penalty and the number of features were chosen in inner cross-validation folds, each "
        "of which repeated the forward selection."
    ]


def _estimate(estimator: Any, record: TrainingRecord) -> list[str]:
    estimate = estimator.estimate_
    if estimate is None:
        return []
    folds = estimator._folds
    scheme = f"{folds.n_folds}-fold cross-validation"
    if folds.n_repeats > 1:
        scheme = f"{folds.n_repeats} repeats of {scheme}"
    point = score_point(estimate)
    sentences = [
        f"Performance was estimated by {scheme}, in which the whole procedure, from the selection "
        "on, was repeated on each training set (Ambroise and McLachlan, 2002).",
        *time_limit_sentences(folds),
    ]
    if record.has_groups and record.has_standard_folds:
        sentences.append("No group of observations was on both sides of a split.")
    if record.has_times:
        sentences.append("Each fold was trained on earlier observations than it was tested on.")
    title = score_title(estimate.scoring).removeprefix("the ")
    sentences.append(f"The estimated {title} was {show_estimate(estimate, point)}.")
    if estimator.gain_ is not None:
        gain = show_estimate(estimator.gain_, point, sign="+")
        sentences.append(f"The gain over the features included in advance was {gain}.")
    sentences.append(
        "Intervals use the larger of two standard errors: that between the folds, corrected for "
        "their overlap (Nadeau and Bengio, 2003), and a widened jackknife over the observations."
    )
    return sentences


def _software(estimator: Any, record: TrainingRecord) -> str:
    versions = record.versions
    return (
        f"The analysis used {type(estimator).__name__} of fspl-tpot {versions['fspl-tpot']}, with "
        f"Python {versions['Python']}, NumPy {versions['NumPy']}, pandas {versions['pandas']}, "
        f"SciPy {versions['SciPy']} (Virtanen et al., 2020) and scikit-learn "
        f"{versions['scikit-learn']} (Pedregosa et al., 2011)."
    )
