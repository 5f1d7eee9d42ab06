"""The formula estimators for classes, numbers and survival times."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import Tags

from fspl_tpot.data.containers import Table
from fspl_tpot.data.error_sizes import ErrorSizes
from fspl_tpot.data.metrics import auc_or_r2
from fspl_tpot.data.multi_column_targets import encode_any_target
from fspl_tpot.data.scorer import Scorer
from fspl_tpot.data.target import CLASSIFICATION, REGRESSION, SURVIVAL, Target, encode_numbers
from fspl_tpot.data.weights import with_weights
from fspl_tpot.formula.base import BaseFormula


@dataclass(kw_only=True, eq=False, repr=False)
class FSPLFormulaClassifier(ClassifierMixin, BaseFormula):
    """A logistic formula of a few features that a person can publish, with an honest score.

    A feature enters as it is, or with a logarithm or a bend where that clearly helps. Several
    classes get one formula each, on one set of features.

    Parameters
    ----------
    max_features : int, default=10
        The most features that the formula may read. It has fewer where the others add only noise.
    scoring : str or callable, optional
        A scikit-learn scorer for ``estimate_`` and ``score``. By default, ROC AUC.
    cv : int, splitter, list of folds or None, default=5
        The folds of ``estimate_``. They do not change the formula. None makes no estimate, and is
        about ten times as fast.
    n_repeats : int, optional
        How often a number of folds is drawn anew. By default three times, and less often from 750
        rows on. A splitter's folds, and those in the order of ``times``, are not repeated.
    always_keep : list of str or int, optional
        Features that must be in the formula, by name or position. The others are chosen by what
        they add to these. They count toward ``max_features``.
    feature_groups : dict, optional
        For each group's name, the features that are chosen or left out together.
    costs : dict, optional
        What a group or a feature costs. Every other feature costs 1. A costly feature has to add
        more than a cheap one to be chosen before it.
    categorical : list of str or int, optional
        Features that hold categories, even if they look like numbers.
    day_first : bool, optional
        Whether text such as ``01/02/2024`` is in February. By default a day above 12 must show it.
    date_format : str, optional
        A format such as ``"%d%b%y"``. Each feature whose values all match it is read as dates.
    class_weight : "balanced" or dict, optional
        Multiplies ``sample_weight``. The probabilities are then those of the weighted classes.
    max_time_mins : float, optional
        Cross-validation ends once the fit has taken this long. A formula is always made.
    n_jobs : int, optional
        Folds to run at once.
    verbose : int, optional
        By default, a long fit shows progress at a terminal or in a notebook. Zero is silent, and
        more shows it always.
    random_state : int, RandomState or None, default=0
        Seeds the folds of ``estimate_``. The formula follows from the table's content alone.

    Attributes
    ----------
    formula_ : DataFrame
        One row per term: its feature, its coefficient in your units, and its effect in words.
    selected_columns_ : list
        The features of the formula, which are all that ``predict`` needs.
    estimate_ : Estimate or None
        The ``score`` to expect on new rows, with ``low`` and ``high`` as its 95% interval. Each
        fold repeats the whole procedure, the choice of features included.
    gain_ : Estimate or None
        With ``always_keep``, what that score gains over a formula of those features alone.
    columns_ : DataFrame
        One row per chosen feature: the ``frequency`` with which the folds chose it, the
        ``substitutes`` that could stand in for it, and the ``frequency_with_substitutes`` with
        which they chose it or one of those.
    classes_ : ndarray
        The labels.
    leaks_ : list of str
        Features that are copies of the target.

    Warns
    -----
    NoSignalWarning
        If no feature passes the tests, and the interval includes the score of guessing.

    See Also
    --------
    FSPLSearch : A more accurate model, which cannot be written out.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(300, 50))
    >>> y = X[:, 3] - X[:, 17] > 0
    >>> formula = FSPLFormulaClassifier(n_repeats=1).fit(X, y)
    >>> sorted(formula.selected_columns_)
    ['x17', 'x3']
    >>> formula.estimate_.low > 0.9
    True
    """

    class_weight: Any = None

    _task = CLASSIFICATION

    def decision_function(self, X: Table) -> np.ndarray:
        """Give the value of the formula.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
            A frame that has the ``selected_columns_``, or a matrix with all features of ``fit``.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_classes)
            For two ``classes_``, the log odds of the second. For more, the score of each.
        """
        scores = self._scores(X)
        places = self._formula.sorted_places
        if len(places) > 2:
            return scores[:, places]
        return scores[:, 0] if places == [0, 1] else -scores[:, 0]

    def predict_proba(self, X: Table) -> np.ndarray:
        """Give the probability of each class.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
            A frame that has the ``selected_columns_``, or a matrix with all features of ``fit``.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            In the order of ``classes_``.
        """
        scores = self._scores(X)
        return self._formula.probabilities(scores)

    def predict(self, X: Table) -> np.ndarray:
        """Give the most probable class.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
            A frame that has the ``selected_columns_``, or a matrix with all features of ``fit``.

        Returns
        -------
        ndarray of shape (n_samples,)
            Labels from ``classes_``.
        """
        scores = self._scores(X)
        labels = self.classes_[np.argsort(self._formula.sorted_places)]
        if scores.shape[1] == 1:
            return labels[np.where(scores[:, 0] > 0, 1, 0)]
        return labels[scores.argmax(axis=1)]

    def score(self, X: Table, y: Any, sample_weight: Any = None) -> float:
        """Score by ``scoring``, as ``estimate_`` does.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
            A frame that has the ``selected_columns_``, or a matrix with all features of ``fit``.
        y : array-like
            The true labels.
        sample_weight : array-like of shape (n_samples,), optional
            How much each row counts.

        Returns
        -------
        float
            By default, the ROC AUC.
        """
        probabilities = self.predict_proba(X)
        no_rows = Target(np.empty(0, dtype=np.intp), CLASSIFICATION, self.classes_)
        target = with_weights(no_rows.encode_like(y), sample_weight)
        _check_length(target, probabilities)
        # A class that training did not have gets a probability of zero.
        n_unseen = target.n_outputs - probabilities.shape[1]
        probabilities = np.pad(probabilities, [(0, 0), (0, n_unseen)])
        return Scorer(self.scoring or "roc_auc", target).score(probabilities, target, X)


@dataclass(kw_only=True, eq=False, repr=False)
class FSPLFormulaRegressor(RegressorMixin, BaseFormula):
    """A linear formula of a few features that a person can publish, with an honest score.

    A feature enters as it is, or with a logarithm or a bend where that clearly helps.

    Parameters
    ----------
    max_features : int, default=10
        The most features that the formula may read. It has fewer where the others add only noise.
    scoring : str or callable, optional
        A scikit-learn scorer for ``estimate_`` and ``score``. By default, R².
    cv : int, splitter, list of folds or None, default=5
        The folds of ``estimate_``. They do not change the formula. None makes no estimate, and is
        about ten times as fast.
    n_repeats : int, optional
        How often a number of folds is drawn anew. By default three times, and less often from 750
        rows on. A splitter's folds, and those in the order of ``times``, are not repeated.
    always_keep : list of str or int, optional
        Features that must be in the formula, by name or position. The others are chosen by what
        they add to these. They count toward ``max_features``.
    feature_groups : dict, optional
        For each group's name, the features that are chosen or left out together.
    costs : dict, optional
        What a group or a feature costs. Every other feature costs 1. A costly feature has to add
        more than a cheap one to be chosen before it.
    categorical : list of str or int, optional
        Features that hold categories, even if they look like numbers.
    day_first : bool, optional
        Whether text such as ``01/02/2024`` is in February. By default a day above 12 must show it.
    date_format : str, optional
        A format such as ``"%d%b%y"``. Each feature whose values all match it is read as dates.
    max_time_mins : float, optional
        Cross-validation ends once the fit has taken this long. A formula is always made.
    n_jobs : int, optional
        Folds to run at once.
    verbose : int, optional
        By default, a long fit shows progress at a terminal or in a notebook. Zero is silent, and
        more shows it always.
    random_state : int, RandomState or None, default=0
        Seeds the folds of ``estimate_``. The formula follows from the table's content alone.

    Attributes
    ----------
    formula_ : DataFrame
        One row per term: its feature, its coefficient in your units, and its effect in words.
    selected_columns_ : list
        The features of the formula, which are all that ``predict`` needs.
    estimate_ : Estimate or None
        The ``score`` to expect on new rows, with ``low`` and ``high`` as its 95% interval. Each
        fold repeats the whole procedure, the choice of features included.
    gain_ : Estimate or None
        With ``always_keep``, what that score gains over a formula of those features alone.
    columns_ : DataFrame
        One row per chosen feature: the ``frequency`` with which the folds chose it, the
        ``substitutes`` that could stand in for it, and the ``frequency_with_substitutes`` with
        which they chose it or one of those.
    leaks_ : list of str
        Features that are copies of the target.

    Warns
    -----
    NoSignalWarning
        If no feature passes the tests, and the interval includes the score of guessing.

    See Also
    --------
    FSPLSearchRegressor : A more accurate model, which cannot be written out.

    Examples
    --------
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(300, 50))
    >>> y = 2 * X[:, 3] - X[:, 17] + rng.normal(size=300)
    >>> FSPLFormulaRegressor(cv=None).fit(X, y).selected_columns_
    ['x3', 'x17']
    """

    _task = REGRESSION

    def predict(self, X: Table) -> np.ndarray:
        """Give the value of the formula.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
            A frame that has the ``selected_columns_``, or a matrix with all features of ``fit``.

        Returns
        -------
        ndarray of shape (n_samples,)
            Numbers in the target's unit.
        """
        return self._scores(X)[:, 0]

    def predict_interval(self, X: Table, level: float = 0.9) -> np.ndarray:
        """Give a range for each row's true value, from the errors that the folds made.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
            A frame that has the ``selected_columns_``, or a matrix with all features of ``fit``.
        level : float, default=0.9
            The share of new rows whose value should lie in their range.

        Returns
        -------
        ndarray of shape (n_samples, 2)
            The lower and the upper end. All rows have the same width.
        """
        predicted = self.predict(X)
        folds = getattr(self, "_folds", None)
        if folds is None:
            raise ValueError(
                "An interval needs the errors of cross-validation. A formula lacks them if it was "
                "fitted with cv=None or read from JSON."
            )
        errors = ErrorSizes.of(folds.target, folds.outputs, n_rows=len(np.unique(folds.rows)))
        return errors.interval(predicted, level)

    def score(self, X: Table, y: Any, sample_weight: Any = None) -> float:
        """Score by ``scoring``, as ``estimate_`` does.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
            A frame that has the ``selected_columns_``, or a matrix with all features of ``fit``.
        y : array-like
            The true numbers.
        sample_weight : array-like of shape (n_samples,), optional
            How much each row counts.

        Returns
        -------
        float
            By default, R².
        """
        outputs = self._scores(X)
        target = with_weights(encode_numbers(y, len(outputs)), sample_weight)
        return Scorer(self.scoring, target).score(outputs, target, X)


@dataclass(kw_only=True, eq=False, repr=False)
class FSPLFormulaSurvival(BaseFormula):
    """A Cox formula of a few features that a person can publish, with an honest score.

    A feature enters as it is, or with a logarithm or a bend where that clearly helps. The hazards
    are taken to be proportional: a feature has the same hazard ratio at all times.

    Parameters
    ----------
    max_features : int, default=10
        The most features that the formula may read. It has fewer where the others add only noise.
    scoring : "concordance", optional
        The only score for survival is Harrell's concordance index.
    cv : int, splitter, list of folds or None, default=5
        The folds of ``estimate_``. They do not change the formula. None makes no estimate, and is
        about ten times as fast.
    n_repeats : int, optional
        How often a number of folds is drawn anew. By default three times, and less often from 750
        rows on. A splitter's folds, and those in the order of ``times``, are not repeated.
    always_keep : list of str or int, optional
        Features that must be in the formula, by name or position. The others are chosen by what
        they add to these. They count toward ``max_features``.
    feature_groups : dict, optional
        For each group's name, the features that are chosen or left out together.
    costs : dict, optional
        What a group or a feature costs. Every other feature costs 1. A costly feature has to add
        more than a cheap one to be chosen before it.
    categorical : list of str or int, optional
        Features that hold categories, even if they look like numbers.
    day_first : bool, optional
        Whether text such as ``01/02/2024`` is in February. By default a day above 12 must show it.
    date_format : str, optional
        A format such as ``"%d%b%y"``. Each feature whose values all match it is read as dates.
    max_time_mins : float, optional
        Cross-validation ends once the fit has taken this long. A formula is always made.
    n_jobs : int, optional
        Folds to run at once.
    verbose : int, optional
        By default, a long fit shows progress at a terminal or in a notebook. Zero is silent, and
        more shows it always.
    random_state : int, RandomState or None, default=0
        Seeds the folds of ``estimate_``. The formula follows from the table's content alone.

    Attributes
    ----------
    formula_ : DataFrame
        One row per term: its feature, its coefficient in your units, and its effect in words.
    selected_columns_ : list
        The features of the formula, which are all that ``predict`` needs.
    estimate_ : Estimate or None
        The ``score`` to expect on new rows, with ``low`` and ``high`` as its 95% interval. Each
        fold repeats the whole procedure, the choice of features included.
    gain_ : Estimate or None
        With ``always_keep``, what that score gains over a formula of those features alone.
    columns_ : DataFrame
        One row per chosen feature: the ``frequency`` with which the folds chose it, the
        ``substitutes`` that could stand in for it, and the ``frequency_with_substitutes`` with
        which they chose it or one of those.
    leaks_ : list of str
        Features that are copies of the target.

    Warns
    -----
    NoSignalWarning
        If no feature passes the tests, and the interval includes the score of guessing.

    See Also
    --------
    FSPLSelector : Selects features for a survival model of your own.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(300, 50))
    >>> time = rng.exponential(np.exp(-X[:, 3]))
    >>> y = pd.DataFrame({"time": time.clip(max=2), "event": time < 2})
    >>> formula = FSPLFormulaSurvival(cv=None).fit(X, y)
    >>> formula.selected_columns_
    ['x3']
    >>> formula.predict_survival(X, [0.5, 1]).shape
    (300, 2)
    """

    _task = SURVIVAL

    def predict(self, X: Table) -> np.ndarray:
        """Give a risk score, which is higher for an earlier event.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
            A frame that has the ``selected_columns_``, or a matrix with all features of ``fit``.

        Returns
        -------
        ndarray of shape (n_samples,)
            The log of each row's hazard over that of an average training row.
        """
        return self._scores(X)[:, 0]

    def predict_survival(self, X: Table, times: Any) -> np.ndarray:
        """Give the probability of having had no event by each of some times.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
            A frame that has the ``selected_columns_``, or a matrix with all features of ``fit``.
        times : float or array-like of shape (n_times,)
            In the unit of the training times. If those were durations, durations or seconds.

        Returns
        -------
        ndarray of shape (n_samples, n_times) or (n_samples,)
            The second shape is for a single number. It falls no further after the last event of
            the training rows.
        """
        scores = self._scores(X)
        survival = self._formula.survival(scores, _checked_times(times))
        return survival[:, 0] if np.ndim(times) == 0 else survival

    def score(self, X: Table, y: Any, sample_weight: Any = None) -> float:
        """Give the concordance index, as ``estimate_`` does.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
            A frame that has the ``selected_columns_``, or a matrix with all features of ``fit``.
        y : array-like
            The columns time and event, or scikit-survival's structured array.
        sample_weight : array-like of shape (n_samples,), optional
            How much each row counts.

        Returns
        -------
        float
            The share of comparable pairs in which the earlier event had the higher risk.
        """
        risks = self._scores(X)
        target = with_weights(encode_any_target(y, len(risks), SURVIVAL), sample_weight)
        return auc_or_r2(target, risks)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _check_length(target: Target, outputs: np.ndarray) -> None:
    if len(target) != len(outputs):
        raise ValueError(f"There are {len(outputs)} rows in X and {len(target)} in y.")


def _checked_times(times: Any) -> np.ndarray:
    """The times as numbers in one dimension. Durations count in seconds, as they do in ``fit``."""
    given = pd.Series(np.atleast_1d(times).ravel()).infer_objects()
    if given.dtype.kind == "m":
        given = given.dt.total_seconds()
    if np.ndim(times) > 1 or given.dtype.kind not in "iuf" or not (given >= 0).all():
        raise ValueError(f"times must be one or more numbers of at least zero, got {times!r}.")
    return given.to_numpy(float)
