"""What may stand in each of a gene's slots."""

import random
from collections.abc import Iterable, Mapping
from dataclasses import replace

from fspl_tpot.learners.catalogue import LEARNERS, Learner
from fspl_tpot.learners.gene import MAX_VOTERS, Gene, Part
from fspl_tpot.learners.hyperparameters import Parameters, Range
from fspl_tpot.selection.cache import PERMUTATION
from fspl_tpot.selection.filters import FILTERS
from fspl_tpot.selection.merged_selector import MERGES
from fspl_tpot.selection.stepwise import STEPWISE

#: How many filters a merge takes, or how many learners a vote takes.
_SIZE = {"size": Range(1, MAX_VOTERS, default=1, scale="log", type=int)}
#: Each learner's weight in a weighted vote.
_WEIGHTS = {f"w{i + 1}": Range(0.25, 4.0, default=1.0, scale="log") for i in range(MAX_VOTERS)}
#: The range of a filter's ``keep``, unless the caller gives another.
_ANY_SHARE = Range(0.02, 1.0, default=0.5)


class GeneSpace:
    """The algorithms of each slot, with their hyperparameters."""

    def __init__(
        self,
        learners: Mapping[str, Learner] = LEARNERS,
        keep: Range = _ANY_SHARE,
        filters: Iterable[str] = (*FILTERS, PERMUTATION, *STEPWISE),
    ) -> None:
        self.learners = checked_learners(learners)
        self.keep = keep
        self.choices: dict[str, dict[str, Parameters]] = {
            "filters": {name: {"keep": keep} for name in filters},
            "merge": dict.fromkeys(MERGES, _SIZE),
            "learners": {name: learner.parameters for name, learner in learners.items()},
            "vote": {"hard": _SIZE, "soft": _SIZE, "weighted": _SIZE | _WEIGHTS},
        }

    def default_learner(self, name: str) -> Part:
        """A learner with its default hyperparameters."""
        declared = self.choices["learners"][name]
        return Part.of(name, **{key: kind.default for key, kind in declared.items()})

    def draw_part(self, slot: str, rng: random.Random, other_than: str | None = None) -> Part:
        """A random algorithm of a slot, with random hyperparameters."""
        choices = self.choices[slot]
        name = rng.choice([name for name in choices if name != other_than] or list(choices))
        return Part.of(name, **{key: kind.draw(rng) for key, kind in choices[name].items()})

    def draw(self, rng: random.Random) -> Gene:
        """A gene in which everything is random."""
        merge = self.draw_part("merge", rng)
        vote = self.draw_part("vote", rng)
        return self.fill(Gene((), merge, (), vote), rng)

    def fill(self, gene: Gene, rng: random.Random) -> Gene:
        """Pad the filters and the learners to five each. A mutation of ``size`` may use them."""

        def filled(slot: str) -> tuple[Part, ...]:
            missing = MAX_VOTERS - len(parts(gene, slot))
            return (*parts(gene, slot), *(self.draw_part(slot, rng) for _ in range(missing)))

        return replace(gene, filters=filled("filters"), learners=filled("learners"))


def checked_learners(learners: Mapping[str, Learner]) -> Mapping[str, Learner]:
    """Refuse what a user may pass in place of learners, such as estimators."""
    if not learners or not all(isinstance(entry, Learner) for entry in learners.values()):
        raise ValueError(f"learners must map names to Learner objects, got {learners!r}.")
    return learners


def parts(gene: Gene, slot: str) -> tuple[Part, ...]:
    """A slot's parts as a tuple. The slots "merge" and "vote" hold one part each."""
    content = getattr(gene, slot)
    return content if isinstance(content, tuple) else (content,)
