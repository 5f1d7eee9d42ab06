"""A search's outcomes on disk.

A search is a function of its seed and its scores. So it resumes by running again from the start
and looking up the scores that it already has, and no state of the loop needs storing.
"""

import hashlib
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
from scipy import sparse

from fspl_tpot.data.containers import Matrix
from fspl_tpot.runtime.storage import PathLike, exclusive, read_document, write_document

FORMAT_VERSION = 2
#: How the ``error`` of a model starts that was too poor on the first fold to go on with.
DROPPED = "dropped"
_KIND = "checkpoint"
_SECONDS_BETWEEN_SAVES = 1.0


@dataclass(frozen=True)
class CVResult:
    """A model's score on each fold or, if there are none, why not."""

    scores: tuple[float, ...]
    seconds: float
    error: str = ""
    #: The log loss or squared error on all folds, which breaks ties of the score.
    loss: float = 0.0
    #: The same for each member by its name, and the members' lowest on the first fold.
    member_losses: dict[str, float] = field(default_factory=dict)
    first_fold_loss: float | None = None

    @property
    def has_failed(self) -> bool:
        return bool(self.error) and not self.error.startswith(DROPPED)

    @property
    def mean(self) -> float:
        return sum(self.scores) / len(self.scores) if self.scores else -float("inf")


class Checkpoint:
    """Outcomes by what a model does. Without a path, they stay in memory."""

    def __init__(self, path: PathLike | None, fingerprint: str) -> None:
        self.path, self.fingerprint = path, fingerprint
        self.outcomes: dict[str, CVResult] = {}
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

    def member_losses(self) -> dict[str, float]:
        """The loss of every member of every outcome."""
        return {n: loss for one in self.outcomes.values() for n, loss in one.member_losses.items()}

    def add(self, key: str, outcome: CVResult) -> None:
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
            self.outcomes[key] = CVResult(**{**outcome, "scores": tuple(outcome["scores"])})

    def _save(self) -> None:
        if self.path is not None and self.outcomes:
            # A failure may be down to a time limit or the machine, so a resumed search retries it.
            outcomes = {k: asdict(one) for k, one in self.outcomes.items() if not one.has_failed}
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


def content_digest(*matrices: Matrix) -> bytes:
    """A digest of numbers, for a fingerprint."""
    digest = hashlib.sha256()
    for matrix in matrices:
        for part in (matrix.data, matrix.indices) if sparse.issparse(matrix) else (matrix,):
            # Single precision, so that another platform's last digit does not void a checkpoint.
            digest.update(np.nan_to_num(part.astype("<f4")).tobytes())
    return digest.digest()


def scorer_digest(score: Callable[..., float], rows: np.ndarray, n_outputs: int) -> bytes:
    """A function has no lasting identity, so what it makes of fixed outputs stands in."""
    probe = np.cos(np.arange(len(rows) * n_outputs) ** 2).reshape(-1, n_outputs) + 1.1
    return f"{score(probe / probe.sum(axis=1)[:, None], rows):.6g}".encode()
