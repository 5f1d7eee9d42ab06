"""A search's outcomes on disk.

A search is a function of its seed and its scores. So it resumes by running again from the start
and looking up the scores that it already has, and no state of the loop needs storing.
"""

import time
from dataclasses import asdict, dataclass
from pathlib import Path

from fspl_tpot.runtime.storage import PathLike, check_writable, read_document, write_document

FORMAT_VERSION = 1
_KIND = "checkpoint"
_SECONDS_BETWEEN_SAVES = 1.0


@dataclass(frozen=True)
class Outcome:
    """A gene's score on each fold or, if there are none, why not."""

    scores: tuple[float, ...]
    seconds: float
    error: str = ""

    @property
    def mean(self) -> float:
        return sum(self.scores) / len(self.scores) if self.scores else -float("inf")


class Checkpoint:
    """Outcomes by what a gene does. Without a path, they stay in memory."""

    def __init__(self, path: PathLike | None, fingerprint: str) -> None:
        self.path, self.fingerprint = path, fingerprint
        self.outcomes: dict[str, Outcome] = {}
        self._saved = -float("inf")
        if path is None:
            return
        check_writable(path)
        if Path(path).exists():
            stored = read_document(path, _KIND, FORMAT_VERSION)
            if stored["fingerprint"] != fingerprint:
                raise ValueError(
                    f"The checkpoint {path} is from a search with other rows, folds, scoring or "
                    "seed. Name another file, or delete it to start again."
                )
            for key, outcome in stored["outcomes"].items():
                self.outcomes[key] = Outcome(**{**outcome, "scores": tuple(outcome["scores"])})

    def add(self, key: str, outcome: Outcome) -> None:
        """Record an outcome, and save unless that was done a moment ago."""
        self.outcomes[key] = outcome
        if time.monotonic() - self._saved > _SECONDS_BETWEEN_SAVES:
            self.save()

    def save(self) -> None:
        if self.path is not None and self.outcomes:
            # A failure may be down to a time limit or the machine, so a resumed search retries it.
            outcomes = {key: asdict(one) for key, one in self.outcomes.items() if not one.error}
            content = {"fingerprint": self.fingerprint, "outcomes": outcomes}
            write_document(self.path, _KIND, FORMAT_VERSION, content)
        self._saved = time.monotonic()
