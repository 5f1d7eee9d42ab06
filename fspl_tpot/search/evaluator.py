"""Scoring genes on shared folds, without doing anything twice.

Encoding, scaling and filter scores are computed once a fold. A learner is fitted once for each set
of columns, and a vote is scored from its members' stored predictions.
"""

import hashlib
import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from fspl_tpot.data.containers import Matrix
from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.encoding import fit_encoding
from fspl_tpot.data.metrics import predict_outputs
from fspl_tpot.data.scaling import Standardizer
from fspl_tpot.data.splits import Fold
from fspl_tpot.data.target import Target
from fspl_tpot.data.weights import fit_weighted
from fspl_tpot.learners.calibration import calibrated_loss
from fspl_tpot.learners.catalogue import Learner
from fspl_tpot.learners.ensemble import combine
from fspl_tpot.learners.ensemble_selection import CandidatePool, leaders
from fspl_tpot.learners.gene import Gene, Part
from fspl_tpot.runtime.deadline import Deadline
from fspl_tpot.runtime.errors import OutOfTime, describe_error, too_slow
from fspl_tpot.runtime.inner_fits import inner_fits
from fspl_tpot.runtime.parameters import set_everywhere
from fspl_tpot.runtime.processes import Result
from fspl_tpot.runtime.runner import TaskRunner
from fspl_tpot.runtime.storage import PathLike
from fspl_tpot.search.checkpoint import DROPPED, Checkpoint, CVResult, content_digest, scorer_digest
from fspl_tpot.selection.merged_selector import SLOW_VOTERS, VoterScores, merge_filters

_MAX_STORED_BYTES = 200e6
#: A learner is dropped if its first fold's loss, less two standard errors, is above this multiple
#: of the lowest so far.
_DROP_ABOVE = 1.1
#: The seconds of a first fold that may go on imports, and so say nothing about the other folds.
_WARM_UP = 0.5
#: A learner on one set of features: a digest of each fold's mask, and the learner.
_Unit = tuple[str, Part]


class _Split(NamedTuple):
    train: Matrix
    test: Matrix
    target: Target
    test_target: Target


class _Predictions(NamedTuple):
    """One learner's outputs on each fold's test rows, or on the first fold's if it was dropped."""

    outputs: list[np.ndarray]
    #: The loss on the first fold, and its standard error.
    first_fold: tuple[float, float]
    seconds: float
    error: str = ""


class Evaluator:
    """The fitness of genes: the mean over the folds of ``score(outputs, test positions)``.

    A ``pool`` is offered every member of a gene, and gives each gene a loss. With ``drops_poor``,
    a gene gets no score if a member is clearly poor on the first fold. Nor does one that
    ``allows`` refuses.
    """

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
        pool: CandidatePool | None = None,
        drops_poor: bool = False,
        allows: Callable[[Gene], bool] = lambda _: True,
    ) -> None:
        start = time.monotonic()
        self.pool, self._drops_poor, self._lowest_loss = pool, drops_poor, math.inf
        self.folds, self.score, self.seed, self._allows = folds, score, seed, allows
        self.deadline = deadline or Deadline()
        self.deadline.reserve_refit(len(folds))
        target, y = data.target, data.target.values
        self.n_outputs = target.n_outputs if target.is_regression else 0
        splits = []
        self._filters: list[tuple[VoterScores, np.ndarray, np.ndarray]] = []
        digest = hashlib.sha256(str(seed).encode())
        with inner_fits():
            for train, test in folds:
                training = data.take(train)
                table, scaler = fit_encoding(training.features), Standardizer()
                self._filters.append((VoterScores(training, table), table.usable, table.source))
                held_out = table.encoding.apply(data.features.take(test))
                scaled = scaler.fit_transform(table.filled), scaler.transform(held_out.filled)
                splits.append(_Split(*scaled, target.take(train), target.take(test)))
                if checkpoint is not None:
                    digest.update(content_digest(table.values, held_out.values, y[train], y[test]))
                    if target.weights is not None:
                        digest.update(content_digest(target.weights[train], target.weights[test]))
            if checkpoint is not None:
                digest.update(scorer_digest(score, folds[0][1], target.n_outputs))
        self.checkpoint = Checkpoint(checkpoint, digest.hexdigest())
        self._predictions: dict[_Unit, _Predictions] = {}
        self._to_restore: set[str] = set()
        self._columns: dict[tuple[Any, ...], str] = {}
        settings = (self.n_outputs, seed, pool is not None, self.deadline.per_task)
        fit = partial(_fit_and_predict, splits, learners, *settings)
        self._setup_seconds, self._slow_voter_seconds = time.monotonic() - start, 0.0
        self._runner = TaskRunner(fit, n_jobs, self.deadline)

    @contextmanager
    def opened(self) -> Iterator[None]:
        """Hold the checkpoint and the workers for the block."""
        with self._runner, self.checkpoint.opened():
            # A checkpoint holds no predictions, so those of the best members are made again.
            stored = {} if self.pool is None else self.checkpoint.member_losses()
            self._to_restore = set(leaders(stored))
            yield

    def key(self, gene: Gene) -> str:
        """Equal for genes that do the same: the same columns, members and vote."""
        total = sum(gene.weights)
        shares = (round(weight / total, 6) for weight in gene.weights)
        members = sorted(zip(map(str, gene.members), shares, strict=True))
        return f"{self._columns_key(gene)} {'hard' if gene.is_hard else 'soft'} {members}"

    def outcomes(self, genes: Sequence[Gene]) -> Iterator[CVResult]:
        """Each gene's outcome, in order, as soon as it is known.

        The bar for dropping comes from earlier calls alone, so ``n_jobs`` cannot change it.
        """
        known, started = self.checkpoint.outcomes, []
        bar = _DROP_ABOVE * self._lowest_loss if self._drops_poor else math.inf
        self._forget_all_but(genes)

        def needed(gene: Gene) -> Iterator[_Unit]:
            """The units without predictions, as far as the first that rules the gene out."""
            is_new = self.key(gene) not in known
            for unit in self._units(gene):
                if unit not in self._predictions and (is_new or _name(unit) in self._to_restore):
                    yield unit
                if is_new and unit in self._predictions and self._fault(unit, bar):
                    return

        def tasks() -> Iterator[tuple[Part, list[np.ndarray], float]]:
            for gene in filter(self._allows, genes):
                for unit in needed(gene):
                    if unit not in started:
                        started.append(unit)
                        is_exempt = _name(unit) in self._to_restore
                        yield unit[1], self._masks(gene), math.inf if is_exempt else bar

        results = self._runner.run(tasks())
        for gene in genes:
            if not self._allows(gene):
                yield CVResult((), 0.0, f"{DROPPED}: it reads more than max_features")
                continue
            for unit in needed(gene):
                while unit not in self._predictions:
                    self._store(next(results), started)
            if (key := self.key(gene)) not in known:
                self.checkpoint.add(key, self._outcome(gene, bar))
            elif known[key].scores:
                self._offer_members(gene)
            if (loss := known[key].first_fold_loss) is not None:
                self._lowest_loss = min(self._lowest_loss, loss)
            yield known[key]
        for result in results:  # Members of dropped genes that had already started.
            self._store(result, started)

    def selection_seconds(self, gene: Gene) -> float:
        """How long encoding and a gene's filters took on all folds. A refit has to repeat them."""
        is_slow = any(name in SLOW_VOTERS for name, _ in gene.voters)
        return self._setup_seconds + is_slow * self._slow_voter_seconds

    def member_outputs(self, gene: Gene) -> list[list[np.ndarray]]:
        """For a gene that has just been scored, each member's outputs on each fold."""
        return [self._predictions[unit].outputs for unit in self._units(gene)]

    def _store(self, result: Result, units: list[_Unit]) -> None:
        if isinstance(result.error, OutOfTime):  # That is not the learner's fault.
            raise result.error
        unit, (outputs, first_fold) = units[result.position], result.value or ([], (0.0, 0.0))
        cause = f"{unit[1]}: {describe_error(result.error)}" if result.error else ""
        self._predictions[unit] = _Predictions(outputs, first_fold, result.seconds, cause)

    def _fault(self, unit: _Unit, bar: float) -> str:
        stored = self._predictions[unit]
        if not stored.error and _is_poor(stored.first_fold, bar):
            return f"{DROPPED}: {unit[1]} was far behind on the first fold"
        return stored.error

    def _offer_members(self, gene: Gene) -> dict[str, float]:
        return {
            _name(unit): self.pool.offer(
                _name(unit),
                gene._with_only(unit[1]),
                stored.outputs,
                stored.seconds + self.selection_seconds(gene) / 2,  # Some members share it.
            )
            for unit in self._units(gene)
            if self.pool is not None
            and (stored := self._predictions.get(unit))
            and len(stored.outputs) == len(self.folds)
        }

    def _masks(self, gene: Gene) -> list[np.ndarray]:
        start = time.monotonic()
        for scores, *_ in self._filters:
            scores.compute(name for name, _ in gene.voters)
        self._slow_voter_seconds += time.monotonic() - start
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

    def _units(self, gene: Gene) -> list[_Unit]:
        return [(self._columns_key(gene), part) for part in gene.members]

    def _forget_all_but(self, genes: Sequence[Gene]) -> None:
        size = sum(o.nbytes for stored in self._predictions.values() for o in stored.outputs)
        if size > _MAX_STORED_BYTES:
            needed = {unit for gene in genes for unit in self._units(gene)}
            self._predictions = {u: p for u, p in self._predictions.items() if u in needed}

    def _outcome(self, gene: Gene, bar: float) -> CVResult:
        members, seconds = [], 0.0
        for unit in self._units(gene):
            members.append(self._predictions[unit])
            seconds += members[-1].seconds
            if fault := self._fault(unit, bar):
                return CVResult((), seconds, fault)
        hard = gene.is_hard and not self.n_outputs
        by_fold = zip(*(member.outputs for member in members), strict=True)
        outputs = [combine(list(fold), gene.weights, hard=hard) for fold in by_fold]
        try:
            with inner_fits():
                scores = tuple(map(self.score, outputs, (test for _, test in self.folds)))
        except Exception as failure:
            return CVResult((), seconds, f"scoring: {describe_error(failure)}")
        if not np.isfinite(scores).all():
            return CVResult((), seconds, f"scoring: the folds gave {list(scores)}")
        if self.pool is None:
            return CVResult(scores, seconds)
        first = min(member.first_fold[0] for member in members)
        return CVResult(
            scores, seconds, "", self.pool.loss(outputs), self._offer_members(gene), first
        )


def _name(unit: _Unit) -> str:
    return f"{unit[0]} -> {unit[1]}"


def _is_poor(first_fold: tuple[float, float], bar: float) -> bool:
    return first_fold[0] - 2 * first_fold[1] > bar


def _fit_and_predict(
    splits: list[_Split],
    learners: Mapping[str, Learner],
    n_outputs: int,
    seed: int,
    has_loss: bool,
    time_limit: float,
    task: tuple[Part, list[np.ndarray], float],
) -> tuple[list[np.ndarray], tuple[float, float]]:
    """A learner's outputs on each fold's test rows, and its loss on the first fold."""
    part, masks, bar = task
    model = learners[part.name].build(part.values, outputs=n_outputs, seed=seed)
    set_everywhere(model, "n_jobs", 1)
    outputs, first_fold = [], (0.0, 0.0)
    for (train, test, target, test_target), mask in zip(splits, masks, strict=True):
        start = time.process_time()
        fitted = fit_weighted(clone(model), train[:, mask], target.values, target)
        outputs.append(predict_outputs(fitted, test[:, mask], target))
        if not np.isfinite(outputs[-1]).all():
            raise ValueError("its predictions are not finite")
        if (time.process_time() - start - _WARM_UP) * len(splits) > time_limit and not outputs[1:]:
            raise too_slow(time_limit)
        if has_loss and len(outputs) == 1:
            first_fold = calibrated_loss(outputs[0], test_target)
            if _is_poor(first_fold, bar):
                break
    return outputs, first_fold
