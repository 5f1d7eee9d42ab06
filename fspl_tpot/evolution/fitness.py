"""Scoring genes on shared folds, without doing anything twice.

Encoding, scaling and filter scores are computed once a fold. A learner is fitted once for each set
of columns, and an ensemble is scored from its members' stored predictions.
"""

import hashlib
import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, clone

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
from fspl_tpot.runtime.budget import Budget
from fspl_tpot.runtime.limits import describe_error, inner_fits, time_limit
from fspl_tpot.runtime.parallel import run_tasks
from fspl_tpot.runtime.storage import PathLike
from fspl_tpot.scoring.predictions import predict_outputs
from fspl_tpot.selection.filters import score_table
from fspl_tpot.selection.merged_selector import merge_filters

_MAX_STORED_BYTES = 200e6


class OutOfTime(Exception):
    """The search's time limit has come."""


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
        budget: Budget,
        n_jobs: int | None = None,
        checkpoint: PathLike | None = None,
    ) -> None:
        self.folds, self.score, self.learners = folds, score, learners
        self.seed, self.budget, self.n_jobs = seed, budget, n_jobs
        target, y = data.target, data.target.values
        self.n_outputs = target.n_outputs if target.is_regression else 0
        budget.n_folds = len(folds)
        self._splits: list[_Split] = []
        self._filters: list[tuple[dict[str, np.ndarray], np.ndarray, np.ndarray]] = []
        digest = hashlib.sha256(str(seed).encode())
        with inner_fits():
            for train, test in folds:
                table, scaler = fit_encoding(data.features.take(train)), Standardizer()
                scores = score_table(table, target.take(train))
                self._filters.append((scores, table.usable, table.source))
                held_out = table.encoding.apply(data.features.take(test))
                scaled = scaler.fit_transform(table.filled), scaler.transform(held_out.filled)
                self._splits.append(_Split(*scaled, target.take(train)))
                if checkpoint is not None:
                    digest.update(_content(table.values, held_out.values, y[train], y[test]))
            if checkpoint is not None:
                # A function has no lasting identity, so what it makes of fixed outputs stands in.
                rows, width = folds[0][1], target.n_outputs
                probe = np.cos(np.arange(len(rows) * width) ** 2).reshape(-1, width) + 1.1
                digest.update(f"{score(probe / probe.sum(axis=1)[:, None], rows):.6g}".encode())
        self.checkpoint = Checkpoint(checkpoint, digest.hexdigest())
        self._predictions: dict[tuple[str, Part], _Predictions] = {}
        self._columns: dict[tuple[Any, ...], str] = {}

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
        fits = (self._task(gene, part) for (_, part), gene in tasks.items())
        results = run_tasks(fits, self.n_jobs, on_death=lambda f, e: _failure(f.args[1], e))
        finished = zip(tasks, results, strict=True)
        for gene in genes:
            if (key := self.key(gene)) not in known:
                while any(unit not in self._predictions for unit in self._units(gene)):
                    unit, predictions = next(finished)
                    if predictions is None:
                        list(finished)  # They all end at the deadline, and the workers live on.
                        raise OutOfTime
                    self._predictions[unit] = predictions
                self.checkpoint.add(key, self._outcome(gene))
            yield known[key]
        list(finished)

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

    def _task(self, gene: Gene, part: Part) -> Any:
        try:
            learner = self.learners[part.name]
            model = learner.build(part.values, outputs=self.n_outputs, seed=self.seed)
        except Exception as error:
            return partial(_Predictions, *_failure(part, error))
        limits = (self.budget.each, time.time() + self.budget.left())
        return partial(_fit, model, part, self._splits, self._masks(gene), *limits)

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


def _fit(
    model: BaseEstimator,
    part: Part,
    splits: list[_Split],
    masks: list[np.ndarray],
    limit: float,
    deadline: float,
) -> _Predictions | None:
    """A learner's predictions; None if the deadline cut it short, which is not its fault."""
    start, left = time.monotonic(), deadline - time.time()
    seconds = min(limit, left)
    outputs = []
    try:
        with inner_fits(), time_limit(seconds if math.isfinite(seconds) else None):
            for split, mask in zip(splits, masks, strict=True):
                X, target = split.train[:, mask], split.target
                fitted = fit_weighted(clone(model), X, target.values, target)
                outputs.append(predict_outputs(fitted, split.test[:, mask], target))
        if not all(np.isfinite(output).all() for output in outputs):
            raise ValueError("its predictions are not finite")
    except Exception as error:
        if isinstance(error, TimeoutError) and left < limit:
            return None
        return _failure(part, error, time.monotonic() - start)
    return _Predictions(outputs, time.monotonic() - start)


def _failure(part: Part, error: Exception, seconds: float = 0.0) -> _Predictions:
    return _Predictions([], seconds, f"{part}: {describe_error(error)}")


def _content(*matrices: Matrix) -> bytes:
    digest = hashlib.sha256()
    for matrix in matrices:
        for part in (matrix.data, matrix.indices) if sparse.issparse(matrix) else (matrix,):
            # Single precision, so that another platform's last digit does not void a checkpoint.
            digest.update(np.nan_to_num(part.astype("<f4")).tobytes())
    return digest.digest()
