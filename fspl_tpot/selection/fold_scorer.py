"""Scoring many pipelines on one fold, with everything that they have in common done once."""

import time
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.metrics import auc_or_r2, model_metrics, predict_outputs
from fspl_tpot.data.splits import Fold
from fspl_tpot.data.target import TASKS
from fspl_tpot.selection.embedded import EMBEDDED
from fspl_tpot.selection.quick_models import DEFAULT_MODELS, fit_linear
from fspl_tpot.selection.rankers import RANKERS
from fspl_tpot.selection.spec import PipelineSpec
from fspl_tpot.selection.two_stages import NONE, SharedSelections


class FoldScorer:
    """Fits on a fold's training rows, encoding and filters included, and scores on the rest.

    ``options`` are those of ``SharedSelections``.
    """

    def __init__(self, data: Dataset, fold: Fold, seed: int, **options: Any) -> None:
        self.stages, self.test = (
            SharedSelections(data.take(fold[0]), seed, **options),
            data.take(fold[1]),
        )
        self.encoded_test = self.stages.table.encoding.apply(self.test.features).filled
        self._scaled = self.stages.scaler.transform(self.encoded_test)
        self._results: dict[Hashable, Any] = {}

    def select(self, spec: PipelineSpec) -> tuple[np.ndarray, float]:
        """The features kept, and the seconds beyond the shared pass that they took at first."""
        stages, spent = self.stages, 0.0
        if spec.filter in RANKERS:
            stages.ranking("fisher")
            spent += self._seconds(stages.ranking, spec.filter)
        if spec.is_stepwise:
            spent += self._seconds(stages.ranking, "fisher" if spec.filter == NONE else spec.filter)
            spent += self._seconds(stages.ordering(spec.filter, spec.keep).passed, spec.embedded)
        elif spec.embedded != NONE and (passed := stages.passed(spec.filter, spec.keep)).any():
            spent += self._seconds(stages.model, spec.embedded, passed, spec.strength)
        return stages.select(spec.filter, spec.embedded, spec.keep, spec.strength).kept, spent

    def model_outputs(self, embedded: str, kept: np.ndarray, strength: float = 1.0) -> np.ndarray:
        """What ``PipelineSpec.to_pipeline()`` predicts for the test rows."""
        if embedded not in EMBEDDED:
            return self._fit_and_predict(fit_linear, kept)
        X = self._scaled[:, kept[self.stages.table.source]]
        return predict_outputs(self.stages.model(embedded, kept, strength), X, self.test.target)

    def model_scores(
        self, embedded: str, kept: np.ndarray, strength: float = 1.0
    ) -> dict[str, float]:
        """The embedded model's metrics on the kept features."""
        return self._once(
            (embedded, strength, kept.tobytes()),
            lambda: model_metrics(self.test.target, self.model_outputs(embedded, kept, strength)),
        )

    def downstream_outputs(self, kept: np.ndarray) -> list[np.ndarray]:
        """What each default downstream model predicts for the test rows from the kept features."""
        return [self._fit_and_predict(fit, kept) for fit in DEFAULT_MODELS]

    def downstream_scores(self, kept: np.ndarray) -> dict[str, float]:
        """Each default downstream model's ROC AUC or R² on the kept features."""
        scores = (auc_or_r2(self.test.target, outputs) for outputs in self.downstream_outputs(kept))
        return dict(zip(TASKS[self.test.task].default_model_metrics, scores, strict=True))

    def _fit_and_predict(self, fit: Callable[..., Any], kept: np.ndarray) -> np.ndarray:
        def compute() -> np.ndarray:
            stages, columns = self.stages, self.stages.column_order(kept)
            model = fit(stages.scaled[:, columns], stages.target, stages.seed)
            return predict_outputs(model, self._scaled[:, columns], self.test.target)

        return self._once((fit, kept.tobytes()), compute)

    def _seconds(self, cached: Callable[..., Any], *arguments: Any) -> float:
        def timed() -> float:
            start = time.process_time()
            cached(*arguments)
            return time.process_time() - start

        key = (a.tobytes() if isinstance(a, np.ndarray) else a for a in arguments)
        return self._once(("seconds", cached.__name__, *key), timed)

    def _once(self, key: Hashable, compute: Callable[[], Any]) -> Any:
        if key not in self._results:
            self._results[key] = compute()
        return self._results[key]
