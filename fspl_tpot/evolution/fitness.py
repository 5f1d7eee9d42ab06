"""Scoring genes on shared folds, without doing anything twice.

Encoding, scaling and filter scores are computed once a fold. A learner is fitted once for each set
of columns, and an ensemble is scored from its members' stored predictions.
"""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.base import clone

from fspl_tpot.data.containers import Matrix
from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.encoding import fit_encoding
from fspl_tpot.data.scaling import Standardizer
from fspl_tpot.data.splits import Fold
from fspl_tpot.data.target import Target
from fspl_tpot.data.weights import fit_weighted
from fspl_tpot.evolution.adapters import combine
from fspl_tpot.evolution.checkpoint import Checkpoint, Outcome
from fspl_tpot.evolution.gene import Gene, Part
from fspl_tpot.evolution.learners import Learner
from fspl_tpot.runtime.deadline import Deadline
from fspl_tpot.runtime.failures import OutOfTime, describe_error
from fspl_tpot.runtime.inner_fits import inner_fits
from fspl_tpot.runtime.parameters import set_everywhere
from fspl_tpot.runtime.runner import TaskRunner
from fspl_tpot.runtime.storage import PathLike
from fspl_tpot.scoring.predictions import predict_outputs
from fspl_tpot.selection.filters import score_table
from fspl_tpot.selection.merged_selector import merge_filters

_MAX_STORED_BYTES = 200e6


class _Split(NamedTuple):
    train: Matrix
    test: Matrix
    target: Target


class _Predictions(NamedTuple):
    """One learner's outputs on each fold's test rows."""

    outputs: list[np.ndarray]
    seconds: float
    error: str = ""


class Evaluator:
    """The fitness of genes: the mean over the folds of ``score(outputs, test positions)``."""

    def __init__(
        self,
        data: Dataset,
        folds: Sequence[Fold],
        score: Callable[[np.ndarray, np.ndarray], float],
        *,
        learners: Mapping[str, Learner],
        seed: int,
        deadline: Deadline | None = None,
        n_jobs: int | None = None,
        checkpoint: PathLike | None = None,
    ) -> None:
        self.folds, self.score, self.seed = folds, score, seed
        self.deadline = deadline or Deadline()
        self.deadline.reserve_refit(len(folds))
        target, y = data.target, data.target.values
        self.n_outputs = target.n_outputs if target.is_regression else 0
        splits = []
        self._filters: list[tuple[dict[str, np.ndarray], np.ndarray, np.ndarray]] = []
        digest = hashlib.sha256(str(seed).encode())
        with inner_fits():
            for train, test in folds:
                table, scaler = fit_encoding(data.features.take(train)), Standardizer()
                scores = score_table(table, target.take(train))
                self._filters.append((scores, table.usable, table.source))
                held_out = table.encoding.apply(data.features.take(test))
                scaled = scaler.fit_transform(table.filled), scaler.transform(held_out.filled)
                splits.append(_Split(*scaled, target.take(train)))
                if checkpoint is not None:
                    digest.update(_content(table.values, held_out.values, y[train], y[test]))
                    if target.weights is not None:
                        digest.update(_content(target.weights[train], target.weights[test]))
            if checkpoint is not None:
                # A function has no lasting identity, so what it makes of fixed outputs stands in.
                rows, width = folds[0][1], target.n_outputs
                probe = np.cos(np.arange(len(rows) * width) ** 2).reshape(-1, width) + 1.1
                digest.update(f"{score(probe / probe.sum(axis=1)[:, None], rows):.6g}".encode())
        self.checkpoint = Checkpoint(checkpoint, digest.hexdigest())
        self._predictions: dict[tuple[str, Part], _Predictions] = {}
        self._columns: dict[tuple[Any, ...], str] = {}
        fit = partial(_fit_and_predict, splits, learners, self.n_outputs, seed)
        self._runner = TaskRunner(fit, n_jobs, self.deadline)

    @contextmanager
    def opened(self) -> Iterator[None]:
        """Hold the checkpoint and the workers for the block."""
        with self._runner, self.checkpoint.opened():
            yield

    def key(self, gene: Gene) -> str:
        """Equal for genes that do the same: the same columns, members and vote."""
        total = sum(gene.weights)
        shares = (round(weight / total, 6) for weight in gene.weights)
        members = sorted(zip(map(str, gene.members), shares, strict=True))
        return f"{self._columns_key(gene)} {'hard' if gene.is_hard else 'soft'} {members}"

    def outcomes(self, genes: Sequence[Gene]) -> Iterator[Outcome]:
        """Each gene's outcome, in order, as soon as it is known."""
        known = self.checkpoint.outcomes
        new = [gene for gene in genes if self.key(gene) not in known]
        self._forget_all_but({unit for gene in genes for unit in self._units(gene)})
        tasks = {u: g for g in new for u in self._units(g) if u not in self._predictions}
        units = list(tasks)
        results = self._runner.run((unit[1], self._masks(gene)) for unit, gene in tasks.items())
        for gene in genes:
            if (key := self.key(gene)) not in known:
                while any(unit not in self._predictions for unit in self._units(gene)):
                    position, outputs, error, seconds = next(results)
                    if isinstance(error, OutOfTime):  # That is not the learner's fault.
                        raise error
                    cause = f"{units[position][1]}: {describe_error(error)}" if error else ""
                    self._predictions[units[position]] = _Predictions(outputs or [], seconds, cause)
                self.checkpoint.add(key, self._outcome(gene))
            yield known[key]

    def _masks(self, gene: Gene) -> list[np.ndarray]:
        return [
            merge_filters(scores, usable, gene.voters, gene.merge.name)[source]
            for scores, usable, source in self._filters
        ]

    def _columns_key(self, gene: Gene) -> str:
        selection = (gene.merge.name, *gene.voters)
        if selection not in self._columns:
            masks = np.packbits(np.concatenate(self._masks(gene)))
            self._columns[selection] = hashlib.sha256(masks.tobytes()).hexdigest()[:16]
        return self._columns[selection]

    def _units(self, gene: Gene) -> list[tuple[str, Part]]:
        return [(self._columns_key(gene), part) for part in gene.members]

    def _forget_all_but(self, needed: set[tuple[str, Part]]) -> None:
        size = sum(o.nbytes for stored in self._predictions.values() for o in stored.outputs)
        if size > _MAX_STORED_BYTES:
            self._predictions = {u: p for u, p in self._predictions.items() if u in needed}

    def _outcome(self, gene: Gene) -> Outcome:
        members = [self._predictions[unit] for unit in self._units(gene)]
        seconds = sum(member.seconds for member in members)
        if error := next((member.error for member in members if member.error), ""):
            return Outcome((), seconds, error)
        scores = []
        try:
            with inner_fits():
                for i, (_, test) in enumerate(self.folds):
                    outputs = [member.outputs[i] for member in members]
                    scores.append(
                        self.score(combine(outputs, gene.weights, hard=self._hard(gene)), test)
                    )
        except Exception as failure:
            return Outcome((), seconds, f"scoring: {describe_error(failure)}")
        if not np.isfinite(scores).all():
            return Outcome((), seconds, f"scoring: the folds gave {scores}")
        return Outcome(tuple(scores), seconds)

    def _hard(self, gene: Gene) -> bool:
        return gene.is_hard and not self.n_outputs


def _fit_and_predict(
    splits: list[_Split],
    learners: Mapping[str, Learner],
    n_outputs: int,
    seed: int,
    task: tuple[Part, list[np.ndarray]],
) -> list[np.ndarray]:
    """A learner's outputs on each fold's test rows, from the features of that fold's mask."""
    part, masks = task
    model = learners[part.name].build(part.values, outputs=n_outputs, seed=seed)
    set_everywhere(model, "n_jobs", 1)
    outputs = []
    for (train, test, target), mask in zip(splits, masks, strict=True):
        fitted = fit_weighted(clone(model), train[:, mask], target.values, target)
        outputs.append(predict_outputs(fitted, test[:, mask], target))
    if not all(np.isfinite(output).all() for output in outputs):
        raise ValueError("its predictions are not finite")
    return outputs


def _content(*matrices: Matrix) -> bytes:
    digest = hashlib.sha256()
    for matrix in matrices:
        for part in (matrix.data, matrix.indices) if sparse.issparse(matrix) else (matrix,):
            # Single precision, so that another platform's last digit does not void a checkpoint.
            digest.update(np.nan_to_num(part.astype("<f4")).tobytes())
    return digest.digest()
