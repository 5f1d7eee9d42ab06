"""The name of one pipeline: a filter, how much it keeps, and an embedded method."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any, ClassVar

from sklearn.pipeline import Pipeline, make_pipeline

from fspl_tpot.data.scaling import Standardizer
from fspl_tpot.data.target import REGRESSION
from fspl_tpot.runtime.parameters import check_estimator_params
from fspl_tpot.selection.cache import NONE, PERMUTATION
from fspl_tpot.selection.embedded import EMBEDDED
from fspl_tpot.selection.embedded_estimators import EmbeddedClassifier, EmbeddedRegressor
from fspl_tpot.selection.evidence import PASSING_Q
from fspl_tpot.selection.filters import FILTERS, parse_keep
from fspl_tpot.selection.fixed_selector import ALL_FILTERS, PIPELINE_RULES, FilterEmbeddedSelector
from fspl_tpot.selection.quick_models import linear_model
from fspl_tpot.selection.rankers import RANKERS
from fspl_tpot.selection.stepwise import SELECTORS_ORDER, STEPWISE

#: The shares of the features at which each of the paper's pipelines is tried.
KEEPS = (0.1, 0.25, 0.5, 0.75)


@dataclass(frozen=True, eq=False)
class PipelineSpec:
    """The name of a selection pipeline: a filter, then an embedded method.

    Parameters
    ----------
    filter : str, default="su"
        Any filter of ``FilterEmbeddedSelector``.
    embedded : str, default="svc"
        Any of its embedded methods.
    keep : float or int, default=0.5
        The share of the features that passes the filter, or the most features to keep.
    strength : float, default=1.0
        Multiplies the embedded method's penalty.
    task : {"auto", "classification", "regression"}, default="auto"
        With "auto", its selector infers the task, and its model is a classifier. The task is no
        part of its name, and does not count in comparisons.

    Examples
    --------
    >>> PipelineSpec(filter="su", embedded="svc", keep=0.5).name
    'su+svc@0.5'
    """

    filter: str = "su"
    embedded: str = "svc"
    keep: float = 0.5
    strength: float = field(default=1.0, kw_only=True)
    task: str = field(default="auto", kw_only=True, repr=False)
    _parameter_rules: ClassVar = PIPELINE_RULES

    def __post_init__(self) -> None:
        check_estimator_params(self)
        plain = int(self.keep) if isinstance(self.keep, Integral) else float(self.keep)
        object.__setattr__(self, "keep", plain)
        object.__setattr__(self, "strength", float(self.strength))

    def __eq__(self, other: object) -> bool:
        # By name, because keep=1 (one feature) and keep=1.0 (all) are equal as numbers.
        return isinstance(other, PipelineSpec) and self.name == other.name

    def __hash__(self) -> int:
        return hash(self.name)

    @property
    def name(self) -> str:
        """The short form that stored files use."""
        strength = f"*{self.strength}" if self.strength != 1 else ""
        return f"{self.filter}+{self.embedded}{strength}@{self.keep}"

    @property
    def is_stepwise(self) -> bool:
        """Whether the embedded method orders the features, and so has no model that predicts."""
        return self.embedded in STEPWISE

    @classmethod
    def from_name(cls, name: str, *, task: str = "auto") -> "PipelineSpec":
        """Parse the short form that ``name`` gives.

        Parameters
        ----------
        name : str
            Such as "su+svc@0.5", or with a strength "su+svc*3.0@0.5".
        task : {"auto", "classification", "regression"}, default="auto"
            The task of its selector and its model.

        Returns
        -------
        PipelineSpec
            The pipeline of that name.
        """
        stages, _, keep = name.partition("@")
        filter, _, embedded = stages.partition("+")
        embedded, _, strength = embedded.partition("*")
        try:
            amount = parse_keep(keep)
            factor = float(strength or 1)
        except ValueError:
            form = 'filter+embedded@keep, such as "su+svc@0.5"'
            raise ValueError(f"A pipeline's name is {form}; got {name!r}.") from None
        return cls(filter, embedded, amount, strength=factor, task=task)

    def to_dict(self) -> dict[str, Any]:
        """Give the arguments of the equal ``FilterEmbeddedSelector``.

        Returns
        -------
        dict
            Its ``filter``, ``embedded``, ``keep`` and ``strength``.
        """
        return {name: getattr(self, name) for name in ("filter", "embedded", "keep", "strength")}

    def describe(self) -> str:
        """Put the pipeline in words.

        Returns
        -------
        str
            Its steps, in order.
        """
        steps = self._permutation_steps() if self.filter == PERMUTATION else self._filter_steps()
        if self.embedded in EMBEDDED:
            step = f"keep the features that {EMBEDDED[self.embedded].title} uses"
            if self.strength != 1:
                step += f" at {self.strength:g} times its usual strength"
            steps.append(step)
        return ", then ".join(steps) or "keep every feature"

    def _amount_in_words(self) -> str:
        """What follows "keep the best"."""
        if not isinstance(self.keep, int):
            return f"{self.keep:.0%}"
        if self.keep == 1:
            return "feature"
        return f"{self.keep} features"

    def _permutation_steps(self) -> list[str]:
        """The permutation filter in words, and the stepwise method after it, if any."""
        amount = self._amount_in_words()
        # The filter computes what the shuffles would give, and draws none.
        steps = ["test each feature against shuffled copies of itself"]
        if self.is_stepwise:
            steps.append(f"keep the best {amount} by {STEPWISE[self.embedded].title}")
        elif amount != "100%":
            steps.append(f"keep at most the best {amount}")
        elif self.embedded == NONE:
            steps.append(f"keep those with a q-value up to {PASSING_Q / self.strength:g}")
        return steps

    def _filter_steps(self) -> list[str]:
        """Any other filter in words, and the stepwise method after it, if any."""
        amount = self._amount_in_words()
        steps = []
        if self.filter != NONE and amount != "100%":
            steps.append(f"keep the best {amount} by {ALL_FILTERS[self.filter].title}")
        if self.is_stepwise:
            steps.append(f"drop copies, and order the rest by {STEPWISE[self.embedded].title}")
        return steps

    def to_selector(self, *, encode: bool = False, random_state: Any = 0) -> FilterEmbeddedSelector:
        """Make the selection alone.

        Parameters
        ----------
        encode : bool, default=False
            Return floats without missing values, instead of the features as they came.
        random_state : int, RandomState or None, default=0
            Seeds the embedded method.

        Returns
        -------
        FilterEmbeddedSelector
            An unfitted selector.
        """
        return FilterEmbeddedSelector(
            **self.to_dict(), task=self.task, encode=encode, random_state=random_state
        )

    def to_model(self, *, random_state: Any = 0) -> Any:
        """Make the embedded model alone.

        Parameters
        ----------
        random_state : int, RandomState or None, default=0
            Seeds the embedded method.

        Returns
        -------
        estimator
            An unfitted model. If the embedded method is "none" or stepwise, it is a logistic or a
            ridge regression.
        """
        if self.embedded not in EMBEDDED:
            return make_pipeline(Standardizer(), linear_model(self.task))
        kind = EmbeddedRegressor if self.task == REGRESSION else EmbeddedClassifier
        return kind(self.embedded, strength=self.strength, random_state=random_state)

    def to_pipeline(self, *, random_state: Any = 0) -> Pipeline:
        """Make the selection, followed by the embedded model.

        Parameters
        ----------
        random_state : int, RandomState or None, default=0
            Seeds the embedded method.

        Returns
        -------
        Pipeline
            An unfitted pipeline that takes the raw table.
        """
        selector = self.to_selector(encode=True, random_state=random_state)
        model = self.to_model(random_state=random_state)
        return Pipeline([("select", selector), ("model", model)])


NO_SELECTION = PipelineSpec(NONE, NONE, 1.0)


def pipeline_grid(keeps: Iterable[float] = KEEPS) -> list[PipelineSpec]:
    """Every filter with every embedded method, at each value of ``keep``."""
    return [
        PipelineSpec(filter, embedded, keep)
        for keep in keeps
        for filter in FILTERS
        for embedded in EMBEDDED
    ]


#: The paper's 24 pipelines.
PAPER_PIPELINES = tuple(pipeline_grid([0.5]))
#: One ranking cut at many shares, because how much is kept matters more than by which ranking.
BLENDS = tuple(
    PipelineSpec("blend", NONE, keep) for keep in (0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8)
)
#: The selector's order, cut at a few sizes.
STEPWISE_PIPELINES = tuple(
    PipelineSpec(PERMUTATION, SELECTORS_ORDER, size) for size in (8, 32, 128)
)
#: The embedded methods that are also tried at another strength than their usual one.
_OTHER_STRENGTHS = (("svc", 0.3), ("svc", 3), ("lasso", 0.4), ("lasso", 2), ("tree", 4))


def default_candidates(keeps: Iterable[float] = KEEPS) -> list[PipelineSpec]:
    """No selection, each method alone, the 24 at each ``keep``, and the selector's pipelines."""
    # The filter of these passes every feature, so only the embedded method selects.
    alone = [PipelineSpec("fisher", embedded, 1.0) for embedded in EMBEDDED]
    for embedded, strength in _OTHER_STRENGTHS:
        alone.append(PipelineSpec("fisher", embedded, 1.0, strength=strength))
    other_rankers = [name for name in RANKERS if name != "blend"]
    ranked = [PipelineSpec(name, NONE, keep) for name in other_rankers for keep in (0.1, 0.35)]
    return [NO_SELECTION, *alone, *BLENDS, *ranked, *pipeline_grid(keeps), *STEPWISE_PIPELINES]
