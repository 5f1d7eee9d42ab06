"""The two tasks, and the one table of what differs between them."""

from typing import NamedTuple

from fspl_tpot.runtime.parameters import one_of

CLASSIFICATION, REGRESSION = "classification", "regression"


class Task(NamedTuple):
    """A row of ``TASKS``. The names of metrics are those that meta-datasets store."""

    #: Metrics of the embedded model; the first is the default. F1 and the like are macro averages.
    metrics: tuple[str, ...]
    #: The scores of the two default downstream models: a linear model and a forest.
    default_model_metrics: tuple[str, str]
    #: The mean of those two.
    downstream_metric: str
    #: The scikit-learn scorer behind them, and what a dummy model gets from it.
    downstream_scoring: str
    dummy_score: float
    linear_model: str

    @property
    def learnt_metrics(self) -> tuple[str, ...]:
        """The metrics that a meta-model predicts."""
        return (*self.metrics, self.downstream_metric)


TASKS = {
    CLASSIFICATION: Task(
        metrics=("accuracy", "balanced_accuracy", "f1", "precision", "recall", "roc_auc"),
        default_model_metrics=("logistic_auc", "forest_auc"),
        downstream_metric="next_model_auc",
        downstream_scoring="roc_auc",
        dummy_score=0.5,
        linear_model="logistic regression",
    ),
    REGRESSION: Task(
        metrics=("r2", "d2_absolute_error_score"),
        default_model_metrics=("ridge_r2", "forest_r2"),
        downstream_metric="next_model_r2",
        downstream_scoring="r2",
        dummy_score=0.0,
        linear_model="ridge regression",
    ),
}
DOWNSTREAM_METRICS = tuple(task.downstream_metric for task in TASKS.values())
TASK_OR_AUTO = one_of("auto", TASKS)
