"""A search's out-of-fold predictions on disk.

A search is a function of its seed and those predictions. So it resumes by running again from the
start and looking up the ones that it already has, and no state of the loop needs storing.
"""

import base64
import hashlib
import json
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
from fspl_tpot.data.feature_types import Category, Number
from fspl_tpot.data.splits import Fold
from fspl_tpot.data.weights import unit_weights
from fspl_tpot.migrations import has_earlier_fingerprint
from fspl_tpot.runtime.storage import PathLike, exclusive, read_document, write_document

FORMAT_VERSION = 4
_KIND = "checkpoint"
#: It is saved at most once a second, and so that saving takes at most this share of the time.
_SAVING_SHARE = 0.05


class Predictions(NamedTuple):
    """One model's outputs for the test rows of all folds."""

    outputs: np.ndarray
    seconds: float
    error: str = ""


class Checkpoint:
    """The predictions of one search's members, each under a key that the evaluator gives it."""

    def __init__(self, path: PathLike, data: Dataset, folds: Sequence[Fold], seed: int) -> None:
        self._path = Path(path)
        self._data = data
        self._folds = folds
        self._seed = seed
        self._fingerprint = fingerprint(data, folds, seed)
        self._stored: dict[str, Any] = {}
        self._next_save = 0.0
        self._has_warned = False

    @contextmanager
    def opened(self) -> Iterator[None]:
        """Lock and read the file, and save it however the block ends."""
        path = self._path
        if not path.parent.is_dir() or (path.exists() and not path.is_file()):
            raise ValueError(f"Cannot write {path}: name a file in a folder that exists.")
        with ExitStack() as stack:
            with self._warning_if_unwritable():
                stack.enter_context(exclusive(path.with_name(f".{path.name}.lock"), path))
            if path.exists():
                self._read()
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
        if not found.error:
            text = base64.b64encode(found.outputs.astype("<f8").tobytes()).decode()
            self._stored[key] = {
                "seconds": found.seconds,
                "rows": len(found.outputs),
                "outputs": text,
            }
            if time.monotonic() > self._next_save:
                self._save()

    def _read(self) -> None:
        stored = read_document(self._path, _KIND, FORMAT_VERSION)
        if stored["outcomes"] and not self._is_of_this_search(stored):
            raise ValueError(
                f"The checkpoint {self._path} is from a search with other rows, folds or seed. "
                "Name another file, or delete it to start again."
            )
        self._stored = dict(stored["outcomes"])

    def _is_of_this_search(self, stored: dict[str, Any]) -> bool:
        if stored["fingerprint"] == self._fingerprint:
            return True
        return has_earlier_fingerprint(stored, self._data, self._folds, self._seed)

    def _save(self) -> None:
        start = time.monotonic()
        if self._stored:
            content = {"fingerprint": self._fingerprint, "outcomes": self._stored}
            with self._warning_if_unwritable():
                write_document(self._path, _KIND, FORMAT_VERSION, content)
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
    """A digest of all that a model's predictions depend on, besides the model.

    Stored files hold it, so a change to it needs a new ``FORMAT_VERSION``.
    """
    facts = [int(seed), data.task, data.shape, data.required, _special_features(data)]
    digest = hashlib.sha256(json.dumps(facts).encode())
    for array in (*_arrays_of(data), *chain(*folds)):
        # The shape marks where one array ends and the next begins.
        digest.update(str(array.shape).encode())
        digest.update(_as_bytes(array))
    return digest.hexdigest()


def _special_features(data: Dataset) -> list[tuple[int, str, tuple[str, ...]]]:
    """The position, the kind and the levels of each feature that is not encoded as a number."""
    features = []
    for position, feature_type in sorted(data.features.types.items()):
        if feature_type.kind != Number.kind:
            levels = feature_type.levels if isinstance(feature_type, Category) else ()
            features.append((int(position), feature_type.kind, levels))
    return features


def _arrays_of(data: Dataset) -> Iterator[np.ndarray]:
    values = data.features.values
    if sparse.issparse(values):
        yield from (values.data, values.indices, values.indptr)
    else:
        yield values
    yield data.target.values
    yield unit_weights(data.target)
    # Selections within a fold go by the groups and the times too.
    yield _ranks(data.groups)
    yield _ranks(data.times)


def _ranks(values: np.ndarray | None) -> np.ndarray:
    """Each value's place among the distinct ones, which is a number whatever their type is."""
    if values is None:
        return np.empty(0)
    _, ranks = np.unique(values, return_inverse=True)
    return ranks


def _as_bytes(array: np.ndarray) -> bytes:
    """Little-endian doubles. Zero and NaN have several bit patterns, and each gets one."""
    doubles = array.astype("<f8")
    doubles[doubles == 0] = 0.0
    doubles[np.isnan(doubles)] = np.nan
    return doubles.tobytes()
