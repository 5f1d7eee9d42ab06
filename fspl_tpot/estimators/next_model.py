"""The model that a user will train on the kept columns, and how it is scored."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier, is_regressor

from fspl_tpot.data.target import REGRESSION, Labels
from fspl_tpot.scoring.default_models import DEFAULT_MODELS
from fspl_tpot.scoring.metrics import METRICS, auc_or_r2
from fspl_tpot.scoring.predictions import dummy_outputs, every_class, probabilities
from fspl_tpot.scoring.scorer import Scorer
from fspl_tpot.selection.fold_scorer import FoldScorer


class NextModel:
    """The user's ``estimator`` and ``scoring``, or else the two judges and ROC AUC or R²."""

    def __init__(
        self, estimator: Any, scoring: str | Callable[..., float] | None, labels: Labels
    ) -> None:
        self.estimator, self.classes = estimator, labels.classes
        regression = labels.task == REGRESSION
        if estimator is not None and (is_classifier if regression else is_regressor)(estimator):
            raise ValueError(
                f"The task is {labels.task}, and {type(estimator).__name__} is for the other one. "
                "Change the estimator, or set task."
            )
        usual = "r2" if regression else "roc_auc"
        is_usual = scoring in (None, usual, METRICS[labels.task].next_model)
        self._scorer = None if is_usual else Scorer(scoring, labels.classes)
        self.scoring = usual if is_usual else getattr(scoring, "__name__", str(scoring))
        #: Whether it is what the meta-model learnt to predict.
        self.is_known = is_usual and estimator is None

    @property
    def title(self) -> str:
        """The model in words."""
        if self.estimator is not None:
            return type(self.estimator).__name__
        return f"a {'logistic' if len(self.classes) else 'ridge'} regression and a random forest"

    def can_score(self, test_y: np.ndarray) -> bool:
        """ROC AUC and R² mean nothing on rows that all have one label."""
        return self.scoring not in ("roc_auc", "r2") or bool(np.ptp(test_y) > 0)

    def outputs(self, fold: FoldScorer, kept: np.ndarray) -> list[np.ndarray]:
        """What each of its models predicts for a fold's test rows, from the kept columns."""
        if not (features := kept[fold.stages.table.source]).any():
            return [self._trivial(fold)] * (len(DEFAULT_MODELS) if self.estimator is None else 1)
        return fold.judge_outputs(kept) if self.estimator is None else [self._own(fold, features)]

    def score(self, fold: FoldScorer, kept: np.ndarray) -> float:
        """The mean score of those outputs."""
        return float(np.mean([self._score(each, fold) for each in self.outputs(fold, kept)]))

    def trivial(self, fold: FoldScorer) -> float:
        """The score of answering the training rows' mean, or class shares, for every row."""
        return self._score(self._trivial(fold), fold)

    def point(self, fold: FoldScorer) -> float:
        """One point: a hundredth of a unit or, for an error, of the trivial answer's error."""
        if self._scorer is None or self.scoring.startswith(("d2_", "explained_")):
            return 0.01
        return 0.01 * (-trivial if (trivial := self.trivial(fold)) < 0 else 1)

    def _trivial(self, fold: FoldScorer) -> np.ndarray:
        return dummy_outputs(fold.stages.y, len(fold.test_y), max(len(self.classes), 1))

    def _score(self, outputs: np.ndarray, fold: FoldScorer) -> float:
        if self._scorer is None:
            return auc_or_r2(fold.test_y, outputs)
        return self._scorer(outputs, fold.test, fold.test_y)

    def _own(self, fold: FoldScorer, features: np.ndarray) -> np.ndarray:
        stages, test = fold.stages, fold.test[:, features]
        model = clone(self.estimator)
        unseeded = [n for n, v in model.get_params().items() if "random_state" in n and v is None]
        model.set_params(**dict.fromkeys(unseeded, stages.seed))
        model.fit(stages.table.filled[:, features], Labels(stages.y, self.classes).original)
        if not len(self.classes):
            return np.reshape(model.predict(test), (-1, 1))
        seen = np.searchsorted(self.classes, model.classes_)
        return every_class(probabilities(model, test), seen, len(self.classes))
