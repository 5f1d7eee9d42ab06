"""The gene: a learning pipeline in four slots."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sklearn.pipeline import Pipeline

from fspl_tpot.data.scaling import Standardizer
from fspl_tpot.learners.catalogue import LEARNERS, Learner
from fspl_tpot.learners.ensemble import vote_among
from fspl_tpot.learners.voting import AveragingLearner, VotingLearner, write_member
from fspl_tpot.selection.base import NATIVE
from fspl_tpot.selection.merged_selector import MergedFilterSelector

FORMAT_VERSION = 1
SLOTS = ("filters", "merge", "learners", "vote")
MAX_VOTERS = 5


@dataclass(frozen=True)
class Part:
    """An algorithm's name and its hyperparameters."""

    name: str
    items: tuple[tuple[str, Any], ...] = ()

    @classmethod
    def of(cls, name: str, /, **values: Any) -> "Part":
        return cls(name, tuple(sorted(values.items())))

    @property
    def values(self) -> dict[str, Any]:
        return dict(self.items)

    def __str__(self) -> str:
        return f"{self.name}({', '.join(f'{key}={value}' for key, value in self.items)})"


@dataclass(frozen=True)
class Gene:
    """Filters, the ensemble that merges their rankings, learners, and the vote among them.

    An ensemble's ``size`` says how many of the slot before it take part, from the first on. The
    others are carried along, and a mutation or a crossover can bring them into play.

    Parameters
    ----------
    filters : tuple of Part
        Up to five filters, each with its ``keep``. A part has a ``name`` and ``values``.
    merge : Part
        How the filters' selections are merged, and its ``size``.
    learners : tuple of Part
        Up to five learners, each with its hyperparameters.
    vote : Part
        "hard", "soft" or "weighted", and its ``size``.

    Examples
    --------
    >>> gene = Gene.simple("su", 0.5, "svc", strength=1.0)
    >>> print(gene)
    su(keep=0.5) -> svc(strength=1.0)
    >>> Gene.from_json(gene.to_json()) == gene
    True
    """

    filters: tuple[Part, ...]
    merge: Part
    learners: tuple[Part, ...]
    vote: Part

    @classmethod
    def simple(cls, filter: str, keep: float, learner: str, **values: Any) -> "Gene":
        """Make a gene of one filter and one learner.

        Parameters
        ----------
        filter : str
            The name of a filter.
        keep : float
            The share of the features that passes it.
        learner : str
            A key of ``LEARNERS``.
        **values : dict
            The learner's hyperparameters.

        Returns
        -------
        Gene
            The gene.
        """
        return cls(
            (Part.of(filter, keep=keep),),
            Part.of("vote", size=1),
            (Part.of(learner, **values),),
            Part.of("soft", size=1),
        )

    @property
    def voters(self) -> list[tuple[str, float]]:
        """The filters that take part, each with its ``keep``."""
        active = self.filters[: self.merge.values["size"]]
        return [(part.name, part.values["keep"]) for part in active]

    @property
    def selection(self) -> tuple[tuple[tuple[str, float], ...], str]:
        """The ``voters``, and the name of what merges them."""
        return tuple(self.voters), self.merge.name if self.voters[1:] else "vote"

    @property
    def members(self) -> tuple[Part, ...]:
        """The learners that take part."""
        return self.learners[: self.vote.values["size"]]

    @property
    def weights(self) -> list[float]:
        """Each member's weight in the vote."""
        return [self.vote.values.get(f"w{i + 1}", 1.0) for i in range(len(self.members))]

    @property
    def is_hard(self) -> bool:
        """Whether several members each cast one whole vote."""
        return self.vote.name == "hard" and len(self.members) > 1

    def __str__(self) -> str:
        filters = ", ".join(f"{name}(keep={float(f'{keep:.3g}')})" for name, keep in self.voters)
        learners = ", ".join(
            f"{weight} * {part}" if self.vote.name == "weighted" and self.members[1:] else str(part)
            for weight, part in zip(self.weights, self.members, strict=True)
        )
        if len(self.voters) > 1:
            filters = f"{self.merge.name}[{filters}]"
        if len(self.members) > 1:
            learners = f"{self.vote.name}[{learners}]"
        return f"{filters} -> {learners}"

    def to_dict(self) -> dict[str, Any]:
        """Write the gene as plain data.

        Returns
        -------
        dict
            The format's version and the four slots.
        """
        return {
            "version": FORMAT_VERSION,
            "filters": [[part.name, part.values] for part in self.filters],
            "merge": [self.merge.name, self.merge.values],
            "learners": [[part.name, part.values] for part in self.learners],
            "vote": [self.vote.name, self.vote.values],
        }

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> "Gene":
        """Read a gene from plain data.

        Parameters
        ----------
        data : dict
            What ``to_dict`` returned.

        Returns
        -------
        Gene
            An equal gene.
        """
        if data["version"] > FORMAT_VERSION:
            raise ValueError(f"This gene is in format {data['version']}. Upgrade fspl-tpot.")
        return cls(
            tuple(Part.of(name, **values) for name, values in data["filters"]),
            Part.of(data["merge"][0], **data["merge"][1]),
            tuple(Part.of(name, **values) for name, values in data["learners"]),
            Part.of(data["vote"][0], **data["vote"][1]),
        )

    def to_json(self) -> str:
        """Write the gene as JSON.

        Returns
        -------
        str
            The text of ``to_dict``.
        """
        return json.dumps(self.to_dict())

    @classmethod
    def from_json(cls, text: str) -> "Gene":
        """Read a gene from JSON.

        Parameters
        ----------
        text : str
            What ``to_json`` returned.

        Returns
        -------
        Gene
            An equal gene.
        """
        return cls.from_dict(json.loads(text))

    def to_pipeline(
        self,
        *,
        outputs: int = 0,
        learners: Mapping[str, Learner] = LEARNERS,
        random_state: int = 0,
        **options: Any,
    ) -> Pipeline:
        """Build an unfitted scikit-learn pipeline that takes the raw table.

        Parameters
        ----------
        outputs : int, default=0
            Zero for a classifier; for a regressor, the number of targets. Votes become means.
        learners : dict of str to Learner
            Needed if the gene names a learner of your own.
        random_state : int, default=0
            Seeds the learners.
        **options : dict
            How the selector reads the table: ``always_keep``, ``categorical`` and the like.

        Returns
        -------
        Pipeline
            The steps "select", "scale" and "model". If all learners take categories, they get them,
            and nothing is scaled.
        """
        if unknown := [part.name for part in self.members if part.name not in learners]:
            raise ValueError(f"The gene names the learners {unknown}. Pass them in learners=.")
        members = [
            learners[part.name].build(part.values, outputs=outputs, seed=random_state)
            for part in self.members
        ]
        model = vote_among(members, self.weights, hard=self.is_hard)
        is_native = all(learners[part.name].takes_categories for part in self.members)
        selector = self._selector(outputs).set_output(transform="default")
        selector.set_params(encode=NATIVE if is_native else True, sort=True, **options)
        scaler = "passthrough" if is_native else Standardizer()
        return Pipeline([("select", selector), ("scale", scaler), ("model", model)])

    def to_tpot_pipeline(self, *, outputs: int = 0, random_state: int = 0) -> Pipeline:
        """Write the gene as two operators with plain parameters, for a table of numbers.

        Its learners must be built-in ones.

        Parameters
        ----------
        outputs : {0, 1}, default=0
            Zero for a classifier, and one for a regressor.
        random_state : int, default=0
            Seeds the learners.

        Returns
        -------
        Pipeline
            A ``MergedFilterSelector``, then a ``VotingLearner`` or an ``AveragingLearner``.
        """
        if outputs not in (0, 1):
            raise ValueError(f"outputs must be 0 or 1, got {outputs!r}.")
        written = []
        for part, weight in zip(self.members, self.weights, strict=True):
            if part.name not in LEARNERS:
                raise ValueError(f"The learner {part.name!r} is not a built-in one.")
            written.append(write_member(part.name, part.values | {"weight": weight}))
        names, vote = "+".join(written), "hard" if self.is_hard else "soft"
        model = AveragingLearner(names) if outputs else VotingLearner(names, vote=vote)
        model.set_params(random_state=random_state)
        return Pipeline([("select", self._selector(outputs)), ("model", model)])

    def _with_only(self, learner: Part) -> "Gene":
        """The same selection and one learner, without the parts that are not in play."""
        filters = self.filters[: len(self.voters)]
        merge = self.merge if filters[1:] else Part.of("vote", size=1)
        return Gene(filters, merge, (learner,), Part.of("soft", size=1))

    def _selector(self, outputs: int) -> MergedFilterSelector:
        filters = "+".join(f"{name}:{keep}" for name, keep in self.voters)
        return MergedFilterSelector(filters=filters, merge=self.merge.name, continuous=outputs > 0)
