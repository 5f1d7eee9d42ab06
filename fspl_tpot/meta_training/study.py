"""The paper's study: each method picks one of the 24 pipelines for tables that it has not seen."""

import warnings
from collections.abc import Callable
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

_NAMES = [spec.name for spec in PAPER_PIPELINES]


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
    scores, picks, genes = _paper_scores(training, scoring), [], []
    outer = family_folds(training, folds, seed, least=4)
    if checkpoints:
        checkpoints.mkdir(exist_ok=True)
    for i, (train, test) in enumerate(outer):
        known = training.take(train)
        run = find_gene(
            known,
            settings,
            loss=loss,
            scoring=scoring,
            seed=seed,
            n_jobs=n_jobs,
            checkpoint=checkpoints and checkpoints / f"fold{i + 1}.json",
            report=lambda done, *_, i=i: report(i + done, len(outer), f"fold {i + 1}"),
        )
        if run.best is None or run.stop_reason == "interrupted":
            raise KeyboardInterrupt
        genes.append(str(run.best.gene))
        models = {
            "fspl": MetaModel(run.best.gene, random_state=seed).fit(known),
            "fspl_start": MetaModel(random_state=seed).fit(known),
        }
        picks.append(_picks(models, training.take(test), scoring, seed).assign(fold=i + 1))
    return Study(training.tables, scores, pd.concat(picks).loc[scores.index], scoring, genes)


def assess_model(
    model: MetaModel, training: TrainingData, *, scoring: str | None = None, seed: int = 0
) -> Study:
    """Test a fitted model on the tables that are new to it. Baselines learn from its tables."""
    known, scoring = model.experience.tables, training.metric(scoring)
    if missing := [n for n in model.experience.inputs(scoring) if n not in training.features]:
        raise ValueError(f"The meta-dataset lacks {missing[:3]}. Run `fspl build` on it again.")
    seen = training.tables["hash"].isin(known["hash"]).to_numpy()
    if seen.all():
        raise ValueError("The model learnt from every one of these tables, so they cannot test it.")
    if seen.any():
        warnings.warn(f"Leaving out {seen.sum()} tables that the model learnt from.", stacklevel=2)
    new = training.take(~seen)
    names = [*new.tables.index, *new.tables["family"]]
    if kin := set(known["family"][known["family"].isin(names) | known.index.isin(names)]):
        warnings.warn(f"Refitting without the related families {sorted(kin)[:5]}.", stacklevel=2)
        model = model.without(kin)
    scores, picks = _paper_scores(new, scoring), _picks({"fspl": model}, new, scoring, seed)
    return Study(new.tables, scores, picks.assign(fold=1), scoring, [str(model.gene)])


def _paper_scores(training: TrainingData, scoring: str) -> pd.DataFrame:
    if not set(_NAMES) <= set(training.regrets(scoring)):
        raise ValueError("The study needs the 24 pipelines at keep=0.5. Build with --keep 0.5.")
    return training.scores[scoring][_NAMES]


def _picks(
    models: dict[str, MetaModel], new: TrainingData, scoring: str, seed: int
) -> pd.DataFrame:
    picks = {
        name: model.predict(new.features, scoring=scoring)[_NAMES].idxmin(axis=1)
        for name, model in models.items()
    }
    known = models["fspl"].experience
    scores, inputs = _paper_scores(known, scoring), known.inputs(scoring)
    with inner_fits():
        for name, baseline in BASELINES.items():
            picks[name] = scores.columns[
                baseline(inputs, scores, new.features[inputs.columns], seed)
            ]
    return pd.DataFrame(picks, index=new.tables.index)
