"""The one loop over folds that both searches use. It runs in the workers."""

import time
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import cloudpickle
import numpy as np
from scipy import sparse
from sklearn.pipeline import Pipeline

from fspl_tpot.data.containers import Matrix, Table
from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.metrics import predict_outputs
from fspl_tpot.data.scaling import Standardizer
from fspl_tpot.data.splits import Fold
from fspl_tpot.data.target import Target
from fspl_tpot.data.weights import fit_transform_weighted, fit_weighted
from fspl_tpot.learners.calibration import calibrated_loss
from fspl_tpot.runtime.parameters import set_everywhere
from fspl_tpot.selection.base import NATIVE
from fspl_tpot.selection.cache import SelectionCache

#: The seconds of a first fold that may go on imports, and so say nothing about the other folds.
_WARM_UP = 0.5
_MAX_CACHED_BYTES = 300e6


class Member(NamedTuple):
    """A model on one selection of the features: what is fitted, stored and ensembled."""

    #: Equal for members that do the same.
    name: str
    #: The filters with their ``keep``, and how they are merged.
    selection: tuple[tuple[tuple[str, float], ...], str]
    #: Makes the unfitted model, given the positions of the columns that must reach it.
    build: Callable[[list[int]], Any]
    #: "scaled" or plain "numbers", in an order by content; "unsorted" numbers; or ``NATIVE``.
    view: str = "scaled"
    #: For the ensemble: what the caller makes the model from, and what kind of model it is.
    recipe: Any = None
    kind: str = ""


class EncodedFold:
    """A fold's rows, encoded by its training rows alone."""

    def __init__(self, data: Dataset, fold: Fold, seed: int) -> None:
        self.shared, self.test = SelectionCache(data.take(fold[0]), seed), data.take(fold[1])

    @cached_property
    def _numbers(self) -> tuple[Matrix, Matrix]:
        table = self.shared.table
        return table.filled, table.encoding.apply(self.test.features).filled

    def view(self, mask: np.ndarray, view: str) -> tuple[Table, Table, list[int]]:
        """The training and the test rows of some features, and the required features' columns."""
        table, data = self.shared.table, self.shared.data
        order = np.arange(len(mask)) if view == "unsorted" else data.features.by_content
        # TPOT's pipelines get every column, as they do in the refit.
        features = order if view in ("numbers", "unsorted") else order[mask[order]]
        encoding = table.encoding
        if view == NATIVE:
            return (
                encoding.native(table.parsed, features),
                encoding.native(self.test.features, features),
                [],
            )
        columns = encoding.columns_of(features)
        train, test = (part[:, columns] for part in self._numbers)
        if view == "scaled":
            train, test = map(Standardizer().fit(train).transform, (train, test))
        elif sparse.issparse(train):  # Some of TPOT's operators take no other sparse type.
            train, test = sparse.csr_matrix(train), sparse.csr_matrix(test)
        return (
            train,
            test,
            np.flatnonzero(np.isin(encoding.source[columns], data.required)).tolist(),
        )


class FoldFitter:
    """Cross-validates members. What several of them start with is computed once a fold."""

    def __init__(self, folds: list[EncodedFold], time_limit: float) -> None:
        self.folds, self.time_limit = folds, time_limit
        self._cache: dict[tuple[Any, ...], tuple[Any, ...]] = {}

    def __call__(self, task: tuple[Callable[..., Any], str, list[np.ndarray], float]) -> np.ndarray:
        """The outputs for all test rows, or for the first fold's if its loss is above ``bar``."""
        (build, view, masks, bar), outputs, spent = task, [], 0.0
        for number, (fold, mask) in enumerate(zip(self.folds, masks, strict=True)):
            key: tuple[Any, ...] = (number, view, mask.tobytes())
            train, test, required = self._cached(key, fold.view, mask, view)
            start, target = time.process_time(), fold.shared.target
            model = set_everywhere(build(required), "n_jobs", 1)
            *steps, last = (step for _, step in model.steps) if type(model) is Pipeline else [model]
            for step in steps:
                key += (cloudpickle.dumps(step),)
                train, test = self._cached(key, _transform, step, train, test, target)
            outputs.append(
                predict_outputs(fit_weighted(last, train, target.values, target), test, target)
            )
            if not np.isfinite(outputs[-1]).all():
                raise ValueError("its predictions are not finite")
            spent += (seconds := time.process_time() - start)
            to_come = (len(masks) - number - 1) * (seconds - _WARM_UP * (not number))
            if to_come > 0 and spent + to_come > self.time_limit:
                raise TimeoutError(f"at this pace it would take over {self.time_limit:.3g} s")
            if not number and is_poor(outputs[0], fold.test.target, bar):
                break
        return np.concatenate(outputs)

    def _cached(self, key: tuple[Any, ...], compute: Callable[..., Any], *arguments: Any) -> Any:
        self._cache[key] = found = self._cache.pop(key, None) or compute(*arguments)
        while (
            8 * sum(one[0].size + one[1].size for one in self._cache.values()) > _MAX_CACHED_BYTES
        ):
            del self._cache[next(iter(self._cache))]
        return tuple(part.copy() for part in found)  # A user's step may write to its input.


def is_poor(outputs: np.ndarray, target: Target, bar: float) -> bool:
    """Whether the loss is above ``bar`` by two standard errors."""
    loss, error = calibrated_loss(outputs, target) if bar < np.inf else (0, 0)
    return loss - 2 * error > bar


def _transform(step: Any, train: Table, test: Table, target: Target) -> tuple[Table, Table]:
    return fit_transform_weighted(step, train, target.values, target), step.transform(test)
