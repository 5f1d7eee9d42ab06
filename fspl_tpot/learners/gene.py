"""The gene: a learning pipeline in four slots."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from sklearn.pipeline import Pipeline

from fspl_tpot.data.scaling import Standardizer
from fspl_tpot.learners.catalogue import LEARNERS, Learner
from fspl_tpot.learners.ensemble import EnsembleClassifier, make_ensemble
from fspl_tpot.learners.voting import AveragingLearner, VotingLearner, write_member
from fspl_tpot.selection.base import NATIVE
from fspl_tpot.selection.merged_selector import MergedFilterSelector

FORMAT_VERSION = 1
SLOTS = ("filters", "merge", "learners", "vote")
#: The most filters that a gene has, and the most learners.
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

    The ``size`` of ``merge`` says how many filters take part, from the first on, and that of
    ``vote`` how many learners. The others are carried along, and a mutation or a crossover can
    bring them into play.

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
        """The filters that take part in the merge, each with its ``keep``."""
        active = self.filters[: self.merge.values["size"]]
        return [(part.name, part.values["keep"]) for part in active]

    @property
    def selection(self) -> tuple[tuple[tuple[str, float], ...], str]:
        """The ``voters``, and the name of what merges them."""
        # One filter needs no merge. A fixed name keeps such genes equal to each other.
        merge = self.merge.name if len(self.voters) > 1 else "vote"
        return tuple(self.voters), merge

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
        return f"{self._filters_text()} -> {self._learners_text()}"

    def _filters_text(self) -> str:
        filters = []
        for name, keep in self.voters:
            rounded = float(f"{keep:.3g}")
            filters.append(f"{name}(keep={rounded})")
        if len(filters) == 1:
            return filters[0]
        return f"{self.merge.name}[{', '.join(filters)}]"

    def _learners_text(self) -> str:
        learners = [str(part) for part in self.members]
        if len(learners) == 1:
            return learners[0]
        if self.vote.name == "weighted":
            pairs = zip(self.weights, learners, strict=True)
            learners = [f"{weight} * {learner}" for weight, learner in pairs]
        return f"{self.vote.name}[{', '.join(learners)}]"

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
            How the table is read: ``always_keep``, ``categorical``, ``class_weight`` and the like.

        Returns
        -------
        Pipeline
            For one learner, the steps "select", "scale" and "model". A learner that takes
            categories gets them, and nothing is scaled. For several learners, the one step "model",
            which is an ensemble of such pipelines.
        """
        unknown = [part.name for part in self.members if part.name not in learners]
        if unknown:
            raise ValueError(f"The gene names the learners {unknown}. Pass them in learners=.")
        class_weight = options.pop("class_weight", None)
        members = []
        for gene in self._split():
            learner = learners[gene.members[0].name]
            members.append((str(gene), gene._member(learner, outputs, random_state, options)))
        if len(members) > 1:
            ensemble = make_ensemble(
                members, is_regression=outputs > 0, class_weight=class_weight, **self._vote_options
            )
            return Pipeline([("model", ensemble)])
        pipeline = members[0][1]
        if class_weight is not None:
            # The scaler needs the weights too, so it moves into the step that has them.
            weighted = EnsembleClassifier([("model", pipeline[1:])], class_weight=class_weight)
            pipeline.set_params(
                select__class_weight=class_weight, scale="passthrough", model=weighted
            )
        return pipeline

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
            # TPOT's operators have the hyperparameters only, and no setting such as sample_rows.
            declared = LEARNERS[part.name].parameters
            values = {name: value for name, value in part.items if name in declared}
            written.append(write_member(part.name, values | {"weight": weight}))
        names = "+".join(written)
        if outputs:
            model: Any = AveragingLearner(names, random_state=random_state)
        else:
            model = VotingLearner(names, vote=self._vote_options["vote"], random_state=random_state)
        return Pipeline([("select", self._selector(outputs)), ("model", model)])

    @property
    def _vote_options(self) -> dict[str, Any]:
        """The parameters of the ensemble of its learners."""
        return {"weights": self.weights, "vote": "hard" if self.is_hard else "soft"}

    def _with_values(self, values: Mapping[str, Any]) -> "Gene":
        """A copy of a gene that has one learner, with these values for that learner."""
        (part,) = self.members
        return replace(self, learners=(Part.of(part.name, **values),))

    def _split(self) -> list["Gene"]:
        """One gene for each learner, with the same selection and no part that is not in play."""
        filters = self.filters[: len(self.voters)]
        merge = self.merge if len(filters) > 1 else Part.of("vote", size=1)
        return [Gene(filters, merge, (part,), Part.of("soft", size=1)) for part in self.members]

    def _member(
        self, learner: Learner, outputs: int, seed: int, options: Mapping[str, Any]
    ) -> Pipeline:
        """The unfitted pipeline of a gene that has one learner."""
        (part,) = self.members
        selector = self._selector(outputs).set_output(transform="default")
        selector.sort = True
        selector.encode = NATIVE if learner.takes_categories else True
        if options:
            selector.set_params(**options)
        scaler = "passthrough" if learner.takes_categories else Standardizer()
        model = learner.build(part.values, outputs=outputs, seed=seed)
        return Pipeline([("select", selector), ("scale", scaler), ("model", model)])

    def _selector(self, outputs: int) -> MergedFilterSelector:
        voters, merge = self.selection
        filters = "+".join(f"{name}:{keep}" for name, keep in voters)
        return MergedFilterSelector(filters=filters, merge=merge, continuous=outputs > 0)
