"""The paper's study: each method picks one of the 24 pipelines for tables that it has not seen."""

import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd

from fspl_tpot.meta.model import MetaModel
from fspl_tpot.meta.training_data import TrainingData
from fspl_tpot.meta_training.study_baselines import BASELINES
from fspl_tpot.meta_training.study_results import Study
from fspl_tpot.meta_training.training import family_folds, find_gene
from fspl_tpot.runtime.inner_fits import inner_fits
from fspl_tpot.search.genetic_algorithm import Settings
from fspl_tpot.selection.spec import PAPER_PIPELINES

_PAPER_NAMES = [spec.name for spec in PAPER_PIPELINES]


def cross_validate(
    training: TrainingData,
    settings: Settings,
    *,
    folds: int = 5,
    loss: str = "regret",
    scoring: str | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
    checkpoints: Path | None = None,
    report: Callable[..., None] = lambda *_: None,
) -> Study:
    """Nested cross-validation by family: the genetic algorithm runs inside each outer fold."""
    scoring = training.metric(scoring)
    scores = _paper_scores(training, scoring)
    outer_folds = family_folds(training, folds, seed, least=4)
    if checkpoints:
        checkpoints.mkdir(exist_ok=True)

    def report_fold(number: int, share_done: float, *_: object) -> None:
        report(number - 1 + share_done, len(outer_folds), f"fold {number}")

    picks_by_fold = []
    genes = []
    for number, (train, test) in enumerate(outer_folds, start=1):
        known = training.take(train)
        run = find_gene(
            known,
            settings,
            loss=loss,
            scoring=scoring,
            seed=seed,
            n_jobs=n_jobs,
            checkpoint=checkpoints / f"fold{number}.json" if checkpoints else None,
            report=partial(report_fold, number),
        )
        if run.best is None or run.stop_reason == "interrupted":
            raise KeyboardInterrupt
        genes.append(str(run.best.gene))
        models = {
            "fspl": MetaModel(run.best.gene, random_state=seed).fit(known),
            "fspl_start": MetaModel(random_state=seed).fit(known),
        }
        picks = _picks(models, training.take(test), scoring, seed)
        picks_by_fold.append(picks.assign(fold=number))
    all_picks = pd.concat(picks_by_fold).loc[scores.index]
    return Study(training.tables, scores, all_picks, scoring, genes)


def assess_model(
    model: MetaModel, training: TrainingData, *, scoring: str | None = None, seed: int = 0
) -> Study:
    """Test a fitted model on the tables that are new to it. Baselines learn from its tables."""
    known = model.experience.tables
    scoring = training.metric(scoring)
    missing = [name for name in model.experience.inputs(scoring) if name not in training.features]
    if missing:
        raise ValueError(f"The meta-dataset lacks {missing[:3]}. Run `fspl build` on it again.")

    seen = training.tables["hash"].isin(known["hash"]).to_numpy()
    if seen.all():
        raise ValueError("The model learnt from every one of these tables, so they cannot test it.")
    if seen.any():
        warnings.warn(f"Leaving out {seen.sum()} tables that the model learnt from.", stacklevel=2)
    new = training.take(~seen)

    related = _related_families(known, new.tables)
    if related:
        warnings.warn(f"Refitting without the related families {related[:5]}.", stacklevel=2)
        model = model.without(related)
    scores = _paper_scores(new, scoring)
    picks = _picks({"fspl": model}, new, scoring, seed)
    return Study(new.tables, scores, picks.assign(fold=1), scoring, [str(model.gene)])


def _related_families(known: pd.DataFrame, new: pd.DataFrame) -> list[str]:
    """The families of the known tables whose name or family also names a new table or family."""
    new_names = [*new.index, *new["family"]]
    is_related = known["family"].isin(new_names) | known.index.isin(new_names)
    return sorted(set(known.loc[is_related, "family"]))


def _paper_scores(training: TrainingData, scoring: str) -> pd.DataFrame:
    if not set(_PAPER_NAMES) <= set(training.regrets(scoring)):
        raise ValueError("The study needs the 24 pipelines at keep=0.5. Build with --keep 0.5.")
    return training.scores[scoring][_PAPER_NAMES]


def _picks(
    models: dict[str, MetaModel], new: TrainingData, scoring: str, seed: int
) -> pd.DataFrame:
    """The pipeline that each meta-model, and each baseline, picks for each new table."""
    picks = {}
    for name, model in models.items():
        regrets = model.predict(new.features, scoring=scoring)
        picks[name] = regrets[_PAPER_NAMES].idxmin(axis=1)

    known = models["fspl"].experience
    scores = _paper_scores(known, scoring)
    inputs = known.inputs(scoring)
    with inner_fits():
        for name, baseline in BASELINES.items():
            positions = baseline(inputs, scores, new.features[inputs.columns], seed)
            picks[name] = scores.columns[positions]
    return pd.DataFrame(picks, index=new.tables.index)
