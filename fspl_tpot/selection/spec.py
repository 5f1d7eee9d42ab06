"""The name of one pipeline: a filter, how much it keeps, and an embedded method."""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline

from fspl_tpot.selection.embedded import EMBEDDED, EmbeddedClassifier
from fspl_tpot.selection.filters import FILTERS, parse_keep
from fspl_tpot.selection.judges import LOGISTIC
from fspl_tpot.selection.selector import FilterEmbeddedSelector, check_stages
from fspl_tpot.selection.stages import NONE
from fspl_tpot.tables.scaling import Standardizer

KEEPS = (0.1, 0.25, 0.5, 0.75)


@dataclass(frozen=True, eq=False)
class PipelineSpec:
    """A filter followed by an embedded method; see :class:`FilterEmbeddedSelector`.

    Examples
    --------
    >>> PipelineSpec(filter="su", embedded="svc", keep=0.5).name
    'su+svc@0.5'
    """

    filter: str = "su"
    embedded: str = "svc"
    keep: float = 0.5

    def __post_init__(self) -> None:
        check_stages(self.filter, self.embedded, self.keep)
        plain = int(self.keep) if isinstance(self.keep, Integral) else float(self.keep)
        object.__setattr__(self, "keep", plain)

    def __eq__(self, other: object) -> bool:
        # By name, because keep=1 (one column) and keep=1.0 (all) are equal as numbers.
        return isinstance(other, PipelineSpec) and self.name == other.name

    def __hash__(self) -> int:
        return hash(self.name)

    @property
    def name(self) -> str:
        """The short form that stored files use."""
        return f"{self.filter}+{self.embedded}@{self.keep}"

    @classmethod
    def from_name(cls, name: str) -> "PipelineSpec":
        """The inverse of :attr:`name`."""
        stages, _, keep = name.partition("@")
        filter, _, embedded = stages.partition("+")
        return cls(filter, embedded, parse_keep(keep))

    def describe(self) -> str:
        """The pipeline in words."""
        amount = f"{self.keep} columns" if isinstance(self.keep, int) else f"{self.keep:.0%}"
        steps = []
        if self.filter != NONE and amount != "100%":
            steps.append(f"keep the best {amount} by {FILTERS[self.filter].title}")
        if self.embedded != NONE:
            steps.append(f"keep the columns that {EMBEDDED[self.embedded].title} uses")
        return ", then ".join(steps) or "keep every column"

    def to_selector(self, *, encode: bool = False, random_state: Any = 0) -> FilterEmbeddedSelector:
        """The selection alone, unfitted."""
        return FilterEmbeddedSelector(
            filter=self.filter,
            embedded=self.embedded,
            keep=self.keep,
            encode=encode,
            random_state=random_state,
        )

    def to_pipeline(self, *, random_state: Any = 0) -> Pipeline:
        """The selection, then the embedded model, unfitted. It takes the raw table.

        Without an embedded method, the model is a logistic regression.
        """
        if self.embedded == NONE:
            model = make_pipeline(Standardizer(), LogisticRegression(**LOGISTIC))
        else:
            model = EmbeddedClassifier(self.embedded, random_state=random_state)
        selector = self.to_selector(encode=True, random_state=random_state)
        return Pipeline([("select", selector), ("model", model)])


NO_SELECTION = PipelineSpec(NONE, NONE, 1.0)


def pipeline_grid(keeps: Iterable[float] = KEEPS) -> list[PipelineSpec]:
    """Every filter with every embedded method, at each value of ``keep``."""
    return [PipelineSpec(f, e, keep) for keep in keeps for f in FILTERS for e in EMBEDDED]


#: The paper's 24 pipelines.
PAPER_PIPELINES = tuple(pipeline_grid([0.5]))
