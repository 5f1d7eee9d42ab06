"""A search's out-of-fold predictions on disk.

A search is a function of its seed and those predictions. So it resumes by running again from the
start and looking up the ones that it already has, and no state of the loop needs storing.
"""

import base64
import hashlib
import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.splits import Fold
from fspl_tpot.data.weights import unit_weights
from fspl_tpot.runtime.storage import PathLike, exclusive, read_document, write_document

FORMAT_VERSION = 3
_KIND = "checkpoint"
#: It is saved at most once a second, and so that saving takes at most this share of the time.
_SAVING_SHARE = 0.05


class Predictions(NamedTuple):
    """One model's outputs for the test rows of all folds."""

    outputs: np.ndarray
    seconds: float
    error: str = ""


class Checkpoint:
    """Each member's predictions, under its ``Evaluator.key``. Without a path, none are stored."""

    def __init__(self, path: PathLike | None, fingerprint: str) -> None:
        self.path = path
        self.fingerprint = fingerprint
        self._stored: dict[str, Any] = {}
        self._next_save = 0.0
        self._has_warned = False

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

    def get(self, key: str) -> Predictions | None:
        stored = self._stored.get(key)
        if stored is None:
            return None
        outputs = np.frombuffer(base64.b64decode(stored["outputs"]), "<f8")
        return Predictions(outputs.reshape(stored["rows"], -1), stored["seconds"])

    def add(self, key: str, found: Predictions) -> None:
        """Store predictions. A failure is not stored: another run may not repeat it."""
        if self.path is not None and not found.error:
            text = base64.b64encode(found.outputs.astype("<f8").tobytes()).decode()
            self._stored[key] = {
                "seconds": found.seconds,
                "rows": len(found.outputs),
                "outputs": text,
            }
            if time.monotonic() > self._next_save:
                self._save()

    def _read(self, path: Path) -> None:
        stored = read_document(path, _KIND, FORMAT_VERSION)
        if stored["outcomes"] and stored["fingerprint"] != self.fingerprint:
            raise ValueError(
                f"The checkpoint {path} is from a search with other rows, folds or seed. Name "
                "another file, or delete it to start again."
            )
        self._stored = dict(stored["outcomes"])

    def _save(self) -> None:
        start = time.monotonic()
        if self.path is not None and self._stored:
            content = {"fingerprint": self.fingerprint, "outcomes": self._stored}
            with self._warning_if_unwritable():
                write_document(self.path, _KIND, FORMAT_VERSION, content)
        seconds_taken = time.monotonic() - start
        self._next_save = start + max(1, seconds_taken / _SAVING_SHARE)

    @contextmanager
    def _warning_if_unwritable(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if not self._has_warned:
                warnings.warn(f"The search goes on without its checkpoint. {error}", stacklevel=2)
            self._has_warned = True


def fingerprint(data: Dataset, folds: Sequence[Fold], seed: int) -> str:
    """A digest of all that a model's predictions depend on, besides the model."""
    digest = hashlib.sha256(f"{seed} {data.required}".encode())
    values = data.features.values
    parts = [values.data, values.indices] if sparse.issparse(values) else [values]
    for part in (*parts, data.target.values, unit_weights(data.target), *chain(*folds)):
        # Single precision, so that another platform's last digit does not void a checkpoint.
        digest.update(np.nan_to_num(part.astype("<f4")).tobytes())
    return digest.hexdigest()
