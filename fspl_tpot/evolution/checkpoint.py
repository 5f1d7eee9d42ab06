"""A search's outcomes on disk.

A search is a function of its seed and its scores. So it resumes by running again from the start
and looking up the scores that it already has, and no state of the loop needs storing.
"""

import time
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from fspl_tpot.runtime.locks import exclusive
from fspl_tpot.runtime.storage import PathLike, read_document, write_document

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
        self._saved, self._has_warned = -float("inf"), False

    @contextmanager
    def opened(self) -> Iterator[None]:
        """Lock and read the file, and save it however the block ends."""
        with ExitStack() as stack:
            if self.path is not None:
                path = Path(self.path)
                if not path.parent.is_dir() or (path.exists() and not path.is_file()):
                    raise ValueError(f"Cannot write {path}: name a file in a folder that exists.")
                with self._warning_if_unwritable():
                    stack.enter_context(exclusive(path.with_name(f".{path.name}.lock"), path))
                if path.exists():
                    self._read(path)
                stack.callback(self._save)
            yield

    def add(self, key: str, outcome: Outcome) -> None:
        """Record an outcome, and save unless that was done a moment ago."""
        self.outcomes[key] = outcome
        if time.monotonic() - self._saved > _SECONDS_BETWEEN_SAVES:
            self._save()

    def _read(self, path: Path) -> None:
        stored = read_document(path, _KIND, FORMAT_VERSION)
        if stored["fingerprint"] != self.fingerprint:
            raise ValueError(
                f"The checkpoint {path} is from a search with other rows, folds, scoring or "
                "seed. Name another file, or delete it to start again."
            )
        for key, outcome in stored["outcomes"].items():
            self.outcomes[key] = Outcome(**{**outcome, "scores": tuple(outcome["scores"])})

    def _save(self) -> None:
        if self.path is not None and self.outcomes:
            # A failure may be down to a time limit or the machine, so a resumed search retries it.
            outcomes = {key: asdict(one) for key, one in self.outcomes.items() if not one.error}
            content = {"fingerprint": self.fingerprint, "outcomes": outcomes}
            with self._warning_if_unwritable():
                write_document(self.path, _KIND, FORMAT_VERSION, content)
        self._saved = time.monotonic()

    @contextmanager
    def _warning_if_unwritable(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if not self._has_warned:
                warnings.warn(f"The search goes on without its checkpoint. {error}", stacklevel=2)
            self._has_warned = True
