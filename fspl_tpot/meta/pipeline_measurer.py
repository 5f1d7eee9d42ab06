"""Measuring fixed selection pipelines on one fold. What they have in common is done once."""

import time
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from fspl_tpot.data.containers import Matrix
from fspl_tpot.data.metrics import auc_or_r2, model_metrics, predict_outputs
from fspl_tpot.data.target import TASKS
from fspl_tpot.selection.cache import NONE
from fspl_tpot.selection.embedded import EMBEDDED
from fspl_tpot.selection.encoded_fold import EncodedFold
from fspl_tpot.selection.quick_models import DEFAULT_MODELS, fit_linear
from fspl_tpot.selection.rankers import RANKERS
from fspl_tpot.selection.spec import PipelineSpec


class PipelineMeasurer:
    """Runs selection pipelines on a fold's training rows, and scores them on its test rows."""

    def __init__(self, fold: EncodedFold) -> None:
        self.fold = fold
        # This also encodes the training rows, so that no pipeline is charged for that time.
        self._scaled_test = fold.cache.scaler.transform(fold.test_table.filled)
        self._seconds: dict[Hashable, float] = {}
        self._model_scores: dict[Hashable, dict[str, float]] = {}
        self._outputs: dict[Hashable, np.ndarray] = {}

    def select(self, spec: PipelineSpec) -> tuple[np.ndarray, float]:
        """The mask of the features kept, and the seconds that the selection took.

        The filters' one pass over the table is not counted, because all pipelines share it.
        """
        cache = self.fold.cache
        seconds = 0.0
        if spec.filter in RANKERS:
            cache.ranking("fisher")  # A ranker starts from the shared pass, so run that untimed.
            seconds += self._seconds_of(cache.ranking, spec.filter)
        if spec.is_stepwise:
            seconds += self._seconds_of(cache.select, spec.filter, spec.embedded, spec.keep)
        elif spec.embedded != NONE:
            passed = cache.passed(spec.filter, spec.keep)
            if passed.any():
                seconds += self._seconds_of(cache.model, spec.embedded, passed, spec.strength)
        selection = cache.select(spec.filter, spec.embedded, spec.keep, spec.strength)
        return selection.kept, seconds

    def model_outputs(self, embedded: str, kept: np.ndarray, strength: float = 1.0) -> np.ndarray:
        """What ``PipelineSpec.to_pipeline()`` predicts for the test rows."""
        if embedded not in EMBEDDED:
            return self._fit_and_predict(fit_linear, kept)
        model = self.fold.cache.model(embedded, kept, strength)
        return predict_outputs(model, self._test_columns(kept), self.fold.test.target)

    def model_scores(
        self, embedded: str, kept: np.ndarray, strength: float = 1.0
    ) -> dict[str, float]:
        """The embedded model's metrics on the kept features."""
        key = (embedded, strength, kept.tobytes())
        if key not in self._model_scores:
            outputs = self.model_outputs(embedded, kept, strength)
            self._model_scores[key] = model_metrics(self.fold.test.target, outputs)
        return self._model_scores[key]

    def downstream_scores(self, kept: np.ndarray) -> dict[str, float]:
        """Each default downstream model's ROC AUC or R² on the kept features."""
        test = self.fold.test
        metrics = TASKS[test.task].default_model_metrics
        scores = {}
        for metric, fit in zip(metrics, DEFAULT_MODELS, strict=True):
            scores[metric] = auc_or_r2(test.target, self._fit_and_predict(fit, kept))
        return scores

    def _fit_and_predict(self, fit: Callable[..., Any], kept: np.ndarray) -> np.ndarray:
        """The outputs for the test rows of the model that ``fit`` makes of the kept features."""
        key = (fit, kept.tobytes())
        if key not in self._outputs:
            cache = self.fold.cache
            train = cache.scaled[:, kept[cache.table.source]]
            model = fit(train, cache.target, cache.seed)
            test = self._test_columns(kept)
            self._outputs[key] = predict_outputs(model, test, self.fold.test.target)
        return self._outputs[key]

    def _test_columns(self, kept: np.ndarray) -> Matrix:
        """The standardised test columns of the kept features."""
        return self._scaled_test[:, kept[self.fold.cache.table.source]]

    def _seconds_of(self, cache_method: Callable[..., Any], *arguments: Any) -> float:
        """How long a call took the first time. Later, the cache would answer it in no time."""
        key = (cache_method.__name__, *map(_hashable, arguments))
        if key not in self._seconds:
            start = time.process_time()
            cache_method(*arguments)
            self._seconds[key] = time.process_time() - start
        return self._seconds[key]


def _hashable(argument: Any) -> Hashable:
    return argument.tobytes() if isinstance(argument, np.ndarray) else argument
