"""Scoring many pipelines on one fold, with everything that they have in common done once."""

import time
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from fspl_tpot.selection.judges import JUDGES, fit_logistic
from fspl_tpot.selection.metrics import model_metrics, roc_auc
from fspl_tpot.selection.scorers import every_class
from fspl_tpot.selection.spec import PipelineSpec
from fspl_tpot.selection.stages import NONE, Stages
from fspl_tpot.tables.encoder import TableEncoder
from fspl_tpot.tables.folds import Fold
from fspl_tpot.tables.frames import Table, take_rows


class FoldScorer:
    """Fits on a fold's training rows, encoding and filters included, and scores on the rest."""

    def __init__(self, X: Table, codes: np.ndarray, fold: Fold, seed: int) -> None:
        train, test = fold
        encoder = TableEncoder()
        self.stages = Stages(encoder.fit_encode(take_rows(X, train)), codes[train], seed)
        self.test_codes = codes[test]
        self._test = self.stages.scaler.transform(encoder.encode(take_rows(X, test)).filled)
        self._n_classes = codes.max() + 1
        self._results: dict[Hashable, Any] = {}

    def select(self, spec: PipelineSpec) -> tuple[np.ndarray, float]:
        """The columns kept, and the seconds that the embedded stage took when it first ran."""
        passed = self.stages.passed(spec.filter, spec.keep)

        def seconds() -> float:
            start = time.process_time()
            if spec.embedded != NONE:
                self.stages.model(spec.embedded, passed)
            return time.process_time() - start

        spent = self._once(("seconds", spec.embedded, passed.tobytes()), seconds)
        return self.stages.select(spec.filter, spec.embedded, spec.keep).kept, spent

    def model_probabilities(self, embedded: str, kept: np.ndarray) -> np.ndarray:
        """What ``PipelineSpec.to_pipeline()`` predicts for the test rows."""
        if embedded == NONE:
            model = fit_logistic(self.stages.features(kept), self.stages.codes, self.stages.seed)
        else:
            model = self.stages.model(embedded, kept)
        return self._probabilities(model, kept)

    def model_scores(self, embedded: str, kept: np.ndarray) -> dict[str, float]:
        """The embedded model's metrics on the kept columns."""
        return self._once(
            (embedded, kept.tobytes()),
            lambda: model_metrics(self.test_codes, self.model_probabilities(embedded, kept)),
        )

    def judge_scores(self, kept: np.ndarray) -> dict[str, float]:
        """The ROC AUC of each judge on the kept columns."""

        def judge() -> dict[str, float]:
            training = (self.stages.features(kept), self.stages.codes, self.stages.seed)
            return {
                name: roc_auc(self.test_codes, self._probabilities(fit(*training), kept))
                for name, fit in JUDGES.items()
            }

        return self._once(("judges", kept.tobytes()), judge)

    def _probabilities(self, model: Any, kept: np.ndarray) -> np.ndarray:
        features = self._test[:, kept[self.stages.table.source]]
        return every_class(model.predict_proba(features), model.classes_, self._n_classes)

    def _once(self, key: Hashable, compute: Callable[[], Any]) -> Any:
        if key not in self._results:
            self._results[key] = compute()
        return self._results[key]
