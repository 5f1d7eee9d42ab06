"""What every formula estimator does with its fitted formula: show it, store it and export it."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from numbers import Real
from typing import Any, ClassVar, TypeVar

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from fspl_tpot.data.containers import Table
from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.label_spelling import spelt_as_known
from fspl_tpot.data.parsing import level_of
from fspl_tpot.data.target import CLASSIFICATION, REGRESSION, SURVIVAL
from fspl_tpot.display.notebook import Text
from fspl_tpot.formula.effects import formula_table
from fspl_tpot.formula.explanation import explanation_lines, score_sentences, training_concerns
from fspl_tpot.formula.formula import Formula
from fspl_tpot.formula.json_format import formula_from_json, formula_to_json
from fspl_tpot.formula.sql import SqlWriter
from fspl_tpot.formula.training_record import record_training
from fspl_tpot.runtime.storage import PathLike
from fspl_tpot.terms.kinds import CategoryFeature, Level

_Self = TypeVar("_Self", bound="PublishingMixin")

#: The estimator of each task.
_CLASS_NAMES = {
    CLASSIFICATION: "FSPLFormulaClassifier",
    REGRESSION: "FSPLFormulaRegressor",
    SURVIVAL: "FSPLFormulaSurvival",
}


class PublishingMixin:
    """An estimator names its ``_task``, and ends its ``fit`` with ``_adopt``."""

    _task: ClassVar[str]

    def explain(self) -> str:
        """Give the score, the formula written out, and how sure the choice of features is.

        Returns
        -------
        str
            Lines to print. The coefficients have enough digits to compute a prediction by hand.
        """
        check_is_fitted(self)
        return Text("\n".join(explanation_lines(self)))

    def to_json(self) -> str:
        """Write the formula as plain, versioned data.

        Returns
        -------
        str
            All that ``predict`` needs, for ``from_json`` and ``fspl predict``. It holds the
            features' names, ranges and levels and, for survival, the times of the events.
        """
        check_is_fitted(self)
        return formula_to_json(self._formula)

    @classmethod
    def from_json(cls: type[_Self], text: str | bytes) -> _Self:
        """Read a formula. Nothing in the text is run, so its source need not be trusted.

        Parameters
        ----------
        text : str or bytes
            What ``to_json`` gave.

        Returns
        -------
        estimator
            It predicts, explains and exports as the fitted one did. It lacks what came from the
            folds, such as ``estimate_``.
        """
        return cls._from_formula(formula_from_json(text))

    def to_sql(
        self,
        *,
        probability_of: Any = None,
        survival_at: float | timedelta | np.timedelta64 | None = None,
        table: str | None = None,
    ) -> str:
        """Write what ``predict`` gives as one expression, for ``select ... from your_table``.

        Parameters
        ----------
        probability_of : label, optional
            For a classifier: give this class's probability, and not the most probable class.
        survival_at : float or duration, optional
            For survival: give the probability of no event until this time, and not the risk score.
        table : str, optional
            A table's name or alias, to put before each column's. With it SQLite refuses a column
            that is absent, which it would otherwise read as text.

        Returns
        -------
        str
            An expression for SQLite and DuckDB. It is NULL where a number cannot be read.
        """
        check_is_fitted(self)
        formula = self._formula
        writer = SqlWriter(formula, table)
        if probability_of is not None and survival_at is not None:
            raise ValueError("Give either probability_of or survival_at, and not both.")
        if probability_of is not None:
            return writer.probability(_class_index(formula, probability_of))
        if survival_at is not None:
            return writer.survival(_hazard_at(formula, survival_at))
        return writer.prediction()

    def to_excel(self, path: PathLike, X: Table | None = None) -> None:
        """Write a workbook that computes the prediction of each row that is typed into it.

        Parameters
        ----------
        path : str or path
            An ``.xlsx`` file, which is replaced if it exists.
        X : DataFrame, array or sparse matrix, optional
            Rows to fill in. By default there is one typical row. A hundred empty ones follow.
        """
        # XlsxWriter is imported only by those who write a workbook.
        from fspl_tpot.formula.excel import write_calculator

        check_is_fitted(self)
        write_calculator(self._formula, path, X)

    @classmethod
    def _from_formula(cls: type[_Self], formula: Formula) -> _Self:
        if formula.task != cls._task:
            raise ValueError(
                f"This is a formula for {formula.task}. Read it with "
                f"{_CLASS_NAMES[formula.task]}.from_json."
            )
        estimator = cls()
        estimator._store(formula)
        estimator.n_features_in_ = formula.n_columns  # type: ignore[attr-defined]
        if formula.task == CLASSIFICATION:
            estimator.classes_ = pd.Series(formula.classes).to_numpy()[formula.sorted_places]
        return estimator

    def _adopt(self, formula: Formula, data: Dataset, y: Any) -> None:
        """Become the model of a formula that was fitted on ``data``, whose target was ``y``."""
        formula = _with_spellings(formula, data.original)
        if formula.task == REGRESSION:
            formula = replace(formula, score_scale=float(data.target.values.std()) or 1.0)
        places = _declared_order(y, data.target.classes)
        if places:
            formula = formula.with_class_order(places)
        self._store(formula)
        self._training = record_training(self, data, y, places)
        if formula.task == CLASSIFICATION:
            self.classes_ = data.target.classes

    def _store(self, formula: Formula) -> None:
        self._formula = formula
        self.formula_ = formula_table(formula)
        self.selected_columns_ = formula.names

    def _summary(self) -> tuple[Sequence[str], pd.DataFrame]:
        """What a notebook shows."""
        sentences = [*score_sentences(self), *training_concerns(self)]
        return sentences, self.formula_.drop(columns="feature")


def _declared_order(y: Any, classes: np.ndarray) -> list[int]:
    """The places of the classes in the order of an ordered categorical. Others give no places."""
    if hasattr(type(y), "to_pandas"):
        y = y.to_pandas()
    if isinstance(y, pd.DataFrame):
        y = y.iloc[:, 0]
    dtype = getattr(y, "dtype", None)
    if not isinstance(dtype, pd.CategoricalDtype) or not dtype.ordered or len(classes) == 0:
        return []
    labels = spelt_as_known(dtype.categories.to_numpy(), classes).tolist()
    ranks = [labels.index(label) for label in classes.tolist()]
    return np.argsort(ranks).tolist()


def _with_spellings(formula: Formula, X: Table) -> Formula:
    """The formula, with each category's texts that differ from the names of their levels."""
    terms = list(formula.terms)
    for feature in formula.features:
        if isinstance(feature, CategoryFeature):
            column = formula.own_columns(X)[feature.name]
            spelled = replace(feature, spellings=_spellings(column, feature))
            for place, term in formula.terms_of(feature).items():
                if isinstance(term, Level):
                    terms[place] = replace(term, feature=spelled)
    return replace(formula, terms=tuple(terms))


def _spellings(column: pd.Series, feature: CategoryFeature) -> tuple[tuple[str, str], ...]:
    known = set(feature.type.known)
    spellings = {}
    for value in column.dropna().unique():
        if isinstance(value, str):
            # SQL and spreadsheets can take off plain spaces themselves.
            text = value.strip(" ")
            level = level_of(value)
            if level in known and text != level:
                spellings[text] = level
    return tuple(spellings.items())


def _class_index(formula: Formula, label: Any) -> int:
    if formula.task != CLASSIFICATION:
        raise ValueError(
            f"probability_of is for classes, and this is a formula for {formula.task}."
        )
    if label not in formula.classes:
        raise ValueError(f"probability_of must be one of {list(formula.classes)}, got {label!r}.")
    return formula.classes.index(label)


def _hazard_at(formula: Formula, time: Any) -> float:
    if formula.baseline is None:
        raise ValueError(f"survival_at is for survival, and this is a formula for {formula.task}.")
    if isinstance(time, timedelta | np.timedelta64):
        # Durations count in seconds, as they do in fit.
        time = pd.Timedelta(time).total_seconds()
    if not isinstance(time, Real) or not float(time) >= 0:
        raise ValueError(f"survival_at must be a time of at least zero, got {time!r}.")
    return float(formula.baseline.at(time))
