"""The encoding as a scikit-learn transformer."""

import warnings
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from fspl_tpot.data.containers import Matrix, Table, as_table
from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.encoding import EncodedTable, Encoding, fit_encoding
from fspl_tpot.data.feature_names import check_names, input_names
from fspl_tpot.data.feature_types import SetAside
from fspl_tpot.data.parsed_table import ParsedTable, infer_and_parse, parse
from fspl_tpot.data.table_estimator import TableEstimator
from fspl_tpot.data.target import TASK_OR_AUTO
from fspl_tpot.runtime import parameters as rules
from fspl_tpot.runtime.errors import list_names
from fspl_tpot.runtime.inner_fits import inner_fits, outer_fit


@dataclass(kw_only=True, eq=False, repr=False)
class TableEncoder(TransformerMixin, TableEstimator):
    """Turn numbers, categories, dates, text and missing values into floats.

    A missing number becomes the training mean, and a category becomes indicators of its levels.
    A date also gives its weekday, month and hour, where they vary. Free text becomes up to 40
    components of its TF-IDF, over the words that at least five rows share. Identifiers are set
    aside: they yield no column. Sparse input stays sparse.

    Without a target, only the 32 most frequent levels get an indicator. With one, rarer levels do
    too, and a category of more levels also becomes the target's mean for each. Missing values and
    words that tell of the target then get an indicator, and a new number far outside the training
    range counts as the nearest one that is allowed.

    Parameters
    ----------
    always_keep : list of str or int, optional
        Features that must be used, by name or position, even if they look like identifiers.
    categorical : list of str or int, optional
        Features that hold categories, even if they look like numbers.
    day_first : bool, optional
        Whether text such as ``01/02/2024`` is in February. By default a day above 12 must show it.
    date_format : str, optional
        A format such as ``"%d%b%y"``. Each feature whose values all match it is read as dates.
    task : {"auto", "classification", "regression"}, default="auto"
        "auto" infers it from the target.
    sort : bool, default=False
        Order the output by its content, so that the order of the features cannot change a model.

    Attributes
    ----------
    kinds_ : ndarray of shape (n_features_in_,)
        "number", "date", "category", "text" or "set aside" for each feature.
    source_ : ndarray of shape (n_features_out,)
        The position of the feature that each output column comes from.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"age": [30, None, 50], "plan": ["a", "b", "a"]})
    >>> TableEncoder().fit_transform(X).tolist()
    [[30.0, 0.0], [40.0, 1.0], [50.0, 0.0]]
    """

    task: str = "auto"
    sort: bool = False

    _parameter_rules: ClassVar = {"task": TASK_OR_AUTO, "sort": rules.FLAG}

    def fit(self, X: Table, y: Any = None, sample_weight: Any = None) -> "TableEncoder":
        """Learn each feature's type, levels and mean.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
            The training rows.
        y : array-like of shape (n_samples,), optional
            Class labels, or numbers.
        sample_weight : array-like of shape (n_samples,), optional
            A row of weight zero is left out.

        Returns
        -------
        TableEncoder
            This encoder, fitted.
        """
        self._fit(X, y, sample_weight)
        return self

    def fit_transform(self, X: Table, y: Any = None, sample_weight: Any = None) -> Matrix:
        """Fit, and encode the same rows. The target's mean for a row comes from other rows.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
            The training rows.
        y : array-like of shape (n_samples,), optional
            Class labels, or numbers.
        sample_weight : array-like of shape (n_samples,), optional
            A row of weight zero is left out.

        Returns
        -------
        ndarray or sparse matrix of shape (n_samples, n_features_out)
            Floats without missing values.
        """
        table, rows = self._fit(X, y, sample_weight)
        return self._training_output(X, table, rows)

    def transform(self, X: Table) -> Matrix:
        """Encode rows.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
            Rows with the features of ``fit``, in the same order.

        Returns
        -------
        ndarray or sparse matrix of shape (n_samples, n_features_out)
            Floats without missing values.
        """
        return self._output(self.encode(X))

    def encode(self, X: Table) -> EncodedTable:
        """Encode rows without imputing them.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
            Rows with the features of ``fit``, in the same order.

        Returns
        -------
        EncodedTable
            Its ``values`` keep their missing values, and ``filled`` has them imputed.
        """
        check_is_fitted(self)
        table = check_names(self, X, reset=False)
        return self._encode(table)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Name each output column: ``age`` for a number, ``plan=basic`` for a level.

        Parameters
        ----------
        input_features : array-like of str, optional
            The names of the features. By default, those seen in ``fit``.

        Returns
        -------
        ndarray of shape (n_features_out,)
            The names.
        """
        names = input_names(self, input_features)
        columns = []
        for feature in self._feature_order.tolist():
            for suffix in self.encoding_.suffixes.get(feature, [""]):
                columns.append(f"{names[feature]}{suffix}")
        return np.array(columns, dtype=object)

    @outer_fit()
    def _fit(self, X: Table, y: Any, sample_weight: Any) -> tuple[EncodedTable, Any]:
        """The encoded training rows, and their positions in ``X``."""
        has_target = np.asarray(y).ndim == 1 and pd.Series(np.asarray(y)).nunique() > 1
        if has_target:
            data = self._validate(X, y, task=self.task, sample_weight=sample_weight)
            table = fit_encoding(data.features, data.target)
            self._store_encoding(table.encoding, data.features)
            return table, data.rows
        rules.check_estimator_params(self)
        X = check_names(self, X, reset=True)
        features = infer_and_parse(X, **self._table_options)
        table = fit_encoding(features)
        self._store_encoding(table.encoding, features)
        return table, np.arange(features.shape[0])

    def _store(self, encoding: Encoding, data: Dataset) -> "TableEncoder":
        """Become the encoder of tables like ``data``, from an encoding that is already learnt."""
        check_names(self, data.original, reset=True)
        self._store_encoding(encoding, data.features)
        return self

    def _store_encoding(self, encoding: Encoding, features: ParsedTable) -> None:
        self.encoding_ = encoding
        self.kinds_ = encoding.kinds
        self._order = features.by_content if self.sort else None
        self.source_ = encoding.source[self._columns]

    @property
    def _feature_order(self) -> np.ndarray:
        """The positions of the features, in the order of the output."""
        return np.arange(self.n_features_in_) if self._order is None else self._order

    @property
    def _columns(self) -> Any:
        """The columns of the encoding, in the order of the output."""
        return slice(None) if self._order is None else self.encoding_.columns_of(self._order)

    def _output(self, table: EncodedTable) -> Matrix:
        return table.filled if self._order is None else table.filled[:, self._columns]

    def _training_output(self, X: Table, table: EncodedTable, rows: Any) -> Matrix:
        """All of ``X`` encoded, of which ``rows`` are the training ``table``."""
        n_rows = as_table(X).shape[0]
        if np.array_equal(rows, np.arange(n_rows)):
            return self._output(table)
        with inner_fits():
            output = self._output(self.encode(X))
        if self.encoding_.means:
            output[rows] = self._output(table)
        return output

    def _encode(self, X: Table, needed: Any = True) -> EncodedTable:
        """Encode rows whose names are checked. Only the features under ``needed`` are read."""
        table = parse(X, self.encoding_.types, needed)
        has_far_value = self.encoding_.has_far_values(table.values) & needed
        if has_far_value.any():
            warnings.warn(
                f"A value of {list_names(input_names(self)[has_far_value])} lies far outside the "
                "range of the training rows, and counts as the nearest one that is allowed.",
                stacklevel=4,
            )
        return self.encoding_.apply(table)


def set_aside(encoder: TableEncoder) -> list[str]:
    """The names of the features that a fitted encoder takes for identifiers."""
    aside = encoder.kinds_ == SetAside.kind
    return input_names(encoder)[aside].tolist() if aside.any() else []
