"""Scoring many pipelines on one fold, with everything that they have in common done once."""

import time
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from fspl_tpot.data.containers import Table, take_rows
from fspl_tpot.data.encoder import TableEncoder
from fspl_tpot.data.splits import Fold
from fspl_tpot.data.target import task_of
from fspl_tpot.scoring.default_models import DEFAULT_MODELS, fit_linear
from fspl_tpot.scoring.metrics import METRICS, auc_or_r2, model_metrics
from fspl_tpot.scoring.predictions import outputs_of, width_of
from fspl_tpot.selection.rankers import RANKERS
from fspl_tpot.selection.spec import PipelineSpec
from fspl_tpot.selection.stages import NONE, Stages


class FoldScorer:
    """Fits on a fold's training rows, encoding and filters included, and scores on the rest."""

    def __init__(self, X: Table, y: np.ndarray, fold: Fold, seed: int) -> None:
        train, test = fold
        encoder = TableEncoder()
        self.stages = Stages(encoder.fit_encode(take_rows(X, train)), y[train], seed)
        self.test, self.test_y = encoder.encode(take_rows(X, test)).filled, y[test]
        self._scaled = self.stages.scaler.transform(self.test)
        self._width = width_of(y)
        self._results: dict[Hashable, Any] = {}

    def select(self, spec: PipelineSpec) -> tuple[np.ndarray, float]:
        """The columns kept, and the seconds beyond the shared pass that they took at first."""
        stages, spent = self.stages, 0.0
        if spec.filter in RANKERS:
            stages.ranking("fisher")
            spent += self._seconds(stages.ranking, spec.filter)
        if spec.embedded != NONE:
            passed = stages.passed(spec.filter, spec.keep)
            spent += self._seconds(stages.model, spec.embedded, passed, spec.strength)
        return stages.select(spec.filter, spec.embedded, spec.keep, spec.strength).kept, spent

    def model_outputs(self, embedded: str, kept: np.ndarray, strength: float = 1.0) -> np.ndarray:
        """What ``PipelineSpec.to_pipeline()`` predicts for the test rows."""
        if embedded == NONE:
            return self._judged(fit_linear, kept)
        return self._outputs(self.stages.model(embedded, kept, strength), kept)

    def model_scores(
        self, embedded: str, kept: np.ndarray, strength: float = 1.0
    ) -> dict[str, float]:
        """The embedded model's metrics on the kept columns."""
        return self._once(
            (embedded, strength, kept.tobytes()),
            lambda: model_metrics(self.test_y, self.model_outputs(embedded, kept, strength)),
        )

    def judge_outputs(self, kept: np.ndarray) -> list[np.ndarray]:
        """What each judge predicts for the test rows from the kept columns."""
        return [self._judged(fit, kept) for fit in DEFAULT_MODELS]

    def judge_scores(self, kept: np.ndarray) -> dict[str, float]:
        """Each judge's ROC AUC or R² on the kept columns."""
        scores = (auc_or_r2(self.test_y, outputs) for outputs in self.judge_outputs(kept))
        return dict(zip(METRICS[task_of(self.test_y)].judges, scores, strict=True))

    def _judged(self, fit: Callable[..., Any], kept: np.ndarray) -> np.ndarray:
        stages = self.stages
        return self._once(
            (fit, kept.tobytes()),
            lambda: self._outputs(fit(stages.features(kept), stages.y, stages.seed), kept),
        )

    def _outputs(self, model: Any, kept: np.ndarray) -> np.ndarray:
        return outputs_of(model, self._scaled[:, kept[self.stages.table.source]], self._width)

    def _seconds(self, cached: Callable[..., Any], *arguments: Any) -> float:
        def timed() -> float:
            start = time.process_time()
            cached(*arguments)
            return time.process_time() - start

        key = (a.tobytes() if isinstance(a, np.ndarray) else a for a in arguments)
        return self._once(("seconds", *key), timed)

    def _once(self, key: Hashable, compute: Callable[[], Any]) -> Any:
        if key not in self._results:
            self._results[key] = compute()
        return self._results[key]
