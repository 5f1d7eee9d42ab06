"""What every estimator of raw tables shares: its options, and reading a table by them."""

from dataclasses import dataclass, fields
from typing import Any, ClassVar

from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from fspl_tpot.data.containers import Table
from fspl_tpot.data.dataset import Dataset, validate_input
from fspl_tpot.data.feature_names import check_names
from fspl_tpot.migrations import MigratesPickles
from fspl_tpot.runtime import parameters as rules


@dataclass(kw_only=True, eq=False, repr=False)
class TableEstimator(MigratesPickles, BaseEstimator):
    """Its subclasses are dataclasses too, so that each option is declared once."""

    always_keep: Any = None
    categorical: Any = None
    day_first: bool | None = None
    date_format: str | None = None

    _parameter_rules: ClassVar = {
        "day_first": rules.FLAG | rules.NONE,
        "date_format": rules.instance(str, 'a format such as "%d/%m/%y"') | rules.NONE,
    }

    @property
    def _table_options(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(TableEstimator)}

    def _validate(self, X: Table, y: Any, **arguments: Any) -> Dataset:
        """Check the parameters and the input. The ``arguments`` are those of ``validate_input``."""
        rules.check_estimator_params(self)
        arguments.update(self._table_options)
        arguments["class_weight"] = getattr(self, "class_weight", None)
        X = check_names(self, X, reset=True)
        return validate_input(X, y, **arguments)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        return tags
