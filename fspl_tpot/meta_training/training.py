"""Finding a meta-model's learner with the genetic algorithm. Its features are meta-features."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold

from fspl_tpot.data.dataset import validate_input
from fspl_tpot.data.splits import Fold
from fspl_tpot.data.target import REGRESSION, Target
from fspl_tpot.learners.catalogue import LEARNERS
from fspl_tpot.meta.model import STARTING_GENE, learner_inputs, learner_targets
from fspl_tpot.meta.training_data import TrainingData
from fspl_tpot.runtime import parameters as rules
from fspl_tpot.runtime.parameters import check, one_of
from fspl_tpot.runtime.storage import PathLike
from fspl_tpot.search.evaluator import Evaluator
from fspl_tpot.search.gene_space import GeneSpace
from fspl_tpot.search.genetic_algorithm import GeneticAlgorithm, Settings
from fspl_tpot.search.recipes import BuildOptions
from fspl_tpot.selection.filters import FILTERS
from fspl_tpot.selection.spec import PipelineSpec

_PLACES = 4


def leading_regret(regrets: np.ndarray) -> np.ndarray:
    """The regret of the first four picks, each counting half as much as the one before."""
    leading = regrets[:, :_PLACES]
    return np.average(leading, axis=1, weights=0.5 ** np.arange(leading.shape[1]))


def top1_miss(regrets: np.ndarray) -> np.ndarray:
    """The paper's form: one if the first pick is not a best pipeline."""
    return (regrets[:, 0] > 0).astype(float)


#: Each table's loss, from its candidates' true regrets in the predicted order.
LOSSES = {"regret": leading_regret, "top1": top1_miss}
#: With a hundred outputs, the others take too long to be refitted within one recommendation.
_QUICK = ("tree", "lasso", "extra_trees", "linear", "ridge", "kernel_svc", "neighbors")


def family_folds(training: TrainingData, count: int, seed: int, *, least: int) -> list[Fold]:
    """Folds over tables in which no family is on both sides."""
    families = training.tables["family"]
    if count < 2:
        raise ValueError(f"folds must be at least 2, got {count}.")
    if families.nunique() < least:
        raise ValueError(f"This needs {least} families of tables; there are {families.nunique()}.")
    splitter = GroupKFold(min(count, families.nunique()), shuffle=True, random_state=seed)
    return list(splitter.split(families, groups=families))


def find_gene(
    training: TrainingData,
    settings: Settings,
    *,
    loss: str = "regret",
    scoring: str | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
    checkpoint: PathLike | None = None,
    report: Callable[..., None] = lambda *_: None,
) -> GeneticAlgorithm:
    """Evolve from the starting gene. Fitness is minus the loss summed over held-out tables.

    A table's loss is the mean over several questions: the pick among all candidates, and the pick
    among those of each ``keep``. One pick per table would be so noisy that the
    search learnt it.
    """
    check("loss", loss, one_of(LOSSES))
    rules.check_estimator_params(settings)
    scoring = training.metric(scoring)
    regrets = training.regrets(scoring)
    folds = family_folds(training, 5, seed, least=2)
    questions = [(among, _within(regrets, among)) for among in _questions(regrets.columns)]

    rows = np.concatenate([test for _, test in folds])

    def score(outputs: np.ndarray) -> list[float]:
        losses = []
        for among, true_regrets in questions:
            predicted_order = outputs[:, among].argsort(kind="stable")
            losses.append(LOSSES[loss](np.take_along_axis(true_regrets[rows], predicted_order, 1)))
        return [-float(np.mean(losses, axis=0).sum())]

    learners = {name: LEARNERS[name] for name in _QUICK}
    space = GeneSpace(learners, filters=FILTERS)
    target = Target(learner_targets(regrets), REGRESSION)
    evaluator = Evaluator(
        validate_input(learner_inputs(training.inputs(scoring)), target),
        folds,
        score,
        options=BuildOptions(seed),
        n_jobs=n_jobs,
        checkpoint=checkpoint,
    )
    return GeneticAlgorithm(evaluator, space, settings, report).run([STARTING_GENE])


def _questions(candidates: pd.Index) -> list[np.ndarray]:
    specs = list(map(PipelineSpec.from_name, candidates))
    kinds = np.array([str(spec.keep) for spec in specs])
    by_kind = [np.flatnonzero(kinds == kind) for kind in np.unique(kinds)]
    return [np.arange(len(candidates)), *(among for among in by_kind if len(among) > 1)]


def _within(regrets: pd.DataFrame, among: np.ndarray) -> np.ndarray:
    values = regrets.to_numpy()[:, among]
    return values - values.min(axis=1, keepdims=True)
