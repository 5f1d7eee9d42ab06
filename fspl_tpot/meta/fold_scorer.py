"""Scoring many pipelines on one fold, with everything that they have in common done once."""

import time
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.metrics import auc_or_r2, model_metrics, predict_outputs
from fspl_tpot.data.splits import Fold
from fspl_tpot.data.target import TASKS
from fspl_tpot.selection.cache import NONE, SelectionCache
from fspl_tpot.selection.embedded import EMBEDDED
from fspl_tpot.selection.quick_models import DEFAULT_MODELS, fit_linear
from fspl_tpot.selection.rankers import RANKERS
from fspl_tpot.selection.spec import PipelineSpec


class FoldScorer:
    """Fits on a fold's training rows, encoding and filters included, and scores on the rest."""

    def __init__(self, data: Dataset, fold: Fold, seed: int) -> None:
        self.shared, self.test = (
            SelectionCache(data.take(fold[0]), seed),
            data.take(fold[1]),
        )
        encoded = self.shared.table.encoding.apply(self.test.features).filled
        self._scaled = self.shared.scaler.transform(encoded)
        self._results: dict[Hashable, Any] = {}

    def select(self, spec: PipelineSpec) -> tuple[np.ndarray, float]:
        """The features kept, and the seconds beyond the shared pass that they took at first."""
        shared, spent = self.shared, 0.0
        if spec.filter in RANKERS:
            shared.ranking("fisher")
            spent += self._seconds(shared.ranking, spec.filter)
        if spec.is_stepwise:
            spent += self._seconds(shared.select, spec.filter, spec.embedded, spec.keep)
        elif spec.embedded != NONE and (passed := shared.passed(spec.filter, spec.keep)).any():
            spent += self._seconds(shared.model, spec.embedded, passed, spec.strength)
        return shared.select(spec.filter, spec.embedded, spec.keep, spec.strength).kept, spent

    def model_outputs(self, embedded: str, kept: np.ndarray, strength: float = 1.0) -> np.ndarray:
        """What ``PipelineSpec.to_pipeline()`` predicts for the test rows."""
        if embedded not in EMBEDDED:
            return self._fit_and_predict(fit_linear, kept)
        X = self._scaled[:, kept[self.shared.table.source]]
        return predict_outputs(self.shared.model(embedded, kept, strength), X, self.test.target)

    def model_scores(
        self, embedded: str, kept: np.ndarray, strength: float = 1.0
    ) -> dict[str, float]:
        """The embedded model's metrics on the kept features."""
        return self._once(
            (embedded, strength, kept.tobytes()),
            lambda: model_metrics(self.test.target, self.model_outputs(embedded, kept, strength)),
        )

    def downstream_scores(self, kept: np.ndarray) -> dict[str, float]:
        """Each default downstream model's ROC AUC or R² on the kept features."""
        scores = (
            auc_or_r2(self.test.target, self._fit_and_predict(fit, kept)) for fit in DEFAULT_MODELS
        )
        return dict(zip(TASKS[self.test.task].default_model_metrics, scores, strict=True))

    def _fit_and_predict(self, fit: Callable[..., Any], kept: np.ndarray) -> np.ndarray:
        def compute() -> np.ndarray:
            shared, columns = self.shared, kept[self.shared.table.source]
            model = fit(shared.scaled[:, columns], shared.target, shared.seed)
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
