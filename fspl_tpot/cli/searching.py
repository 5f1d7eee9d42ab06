"""Running a search on a file's rows, scoring it on held-out rows, and saving its model."""

import time
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

from sklearn.pipeline import Pipeline

from fspl_tpot.cli.console import show_json
from fspl_tpot.cli.options import ColumnFlags, FileFlags
from fspl_tpot.cli.predicting import save_model
from fspl_tpot.cli.search_output import search_lines
from fspl_tpot.data.dataset import Dataset, validate_input
from fspl_tpot.data.encoder import set_aside
from fspl_tpot.data.scorer import Scorer
from fspl_tpot.data.splits import Fold
from fspl_tpot.io.file_format import FileFormat
from fspl_tpot.io.training_file import TrainingFile
from fspl_tpot.learners.members import encoder_of
from fspl_tpot.report.model_page import model_report
from fspl_tpot.runtime.cluster import on_scheduler
from fspl_tpot.runtime.storage import check_outputs, check_room
from fspl_tpot.search.base import Search
from fspl_tpot.search.baselines import guesses
from fspl_tpot.selection.used_features import used_features

#: The search gets this share of the time left. The rest is for scoring and the last refit.
_SEARCH_SHARE = 0.93
#: An ensemble takes longer to refit.
_SEARCH_SHARE_WITH_ENSEMBLE = 0.85
#: One row in this many is held out.
_HOLD_OUT_EVERY = 5


def run_search(
    kinds: tuple[Any, Any],
    table: Path,
    columns: ColumnFlags,
    file: FileFlags,
    flags: Any,
    start: float,
    **parameters: Any,
) -> None:
    """Hold out a fifth of the rows (the latest, if there is a time), and search on the rest.

    ``kinds`` are the classifier and the regressor.
    """
    flags.check()
    check_outputs(
        [flags.out, flags.export, flags.report, parameters.get("checkpoint")],
        table,
        file.labels,
        flags.model,
    )
    check_room(flags.out, flags.report)
    source, roles, options = columns.open(table, file)
    training = TrainingFile.load(source, roles, columns.task)
    data = validate_input(training.X, training.y, task=training.task, **training.by_row, **options)
    train_rows, test_rows = _hold_out(data, flags.seed)
    train = training.take(data.rows[train_rows])
    test = training.take(data.rows[test_rows])
    classifier, regressor = kinds
    kind = regressor if data.target.is_regression else classifier
    search = kind(
        max_time_mins=_minutes_to_search(flags.minutes, start, parameters["ensemble"]),
        scoring=columns.scorer(flags.scoring, training.y),
        model=flags.model,
        n_jobs=flags.jobs,
        random_state=flags.seed,
        verbose=1,
        **options,
        **parameters,
    )
    with on_scheduler(flags.scheduler):
        search.fit(train.X, train.y, **train.by_row)
    result = _held_out_scores(search, test)
    final = search._final
    with suppress(KeyboardInterrupt):  # Ctrl-C keeps the model of the training rows.
        final = final._replace(ensemble=search._refitted(data))
    model = _for_saving(final.ensemble, source.format)
    save_model(model, flags.out)
    if flags.export:
        search._export(final, flags.export, flags.standalone, source.format)
    result |= _described(search, model) | {"out": flags.out, "report": flags.report}
    if flags.report:
        title = f"A model of {training.y.name} in {table.name}"
        page = model_report(
            search,
            test.X,
            test.y,
            groups=test.groups,
            sample_weight=test.weights,
            positive=columns.positive,
            title=title,
        )
        if result["refitted"]:
            page = page._for_refitted_model()
        page.save(flags.report)
        result["verdict"] = " ".join([page.verdict, *page.warnings])
    if flags.json:
        show_json(result)
    else:
        print(*search_lines(search, result), sep="\n")


def _hold_out(data: Dataset, seed: int) -> Fold:
    n_folds = _HOLD_OUT_EVERY
    if data.times is not None:
        n_folds -= 1  # Folds in time cut the rows into one more part than there are folds.
    return data.with_repeats_grouped().split(n_folds, seed)[-1]


def _minutes_to_search(minutes: float, start: float, with_ensemble: bool) -> float:
    minutes_left = minutes - (time.monotonic() - start) / 60
    share = _SEARCH_SHARE_WITH_ENSEMBLE if with_ensemble else _SEARCH_SHARE
    one_second = 1 / 60
    return max(share * minutes_left, one_second)


def _for_saving(ensemble: Any, file_format: FileFormat) -> Pipeline:
    """The model, with the training file's spelling for a new file that does not show its own."""
    model = Pipeline([("ensemble", ensemble)])
    model.decimal_ = file_format.decimal
    model.day_first_ = file_format.day_first
    model.date_format_ = file_format.date_format
    model.na_ = file_format.na
    return model


def _held_out_scores(search: Search, test: TrainingFile) -> dict[str, Any]:
    y = search._target_and_outputs(test.X, test.y, test.weights)[0]
    if unseen := y.classes[len(getattr(search, "classes_", ())) :].tolist():
        warnings.warn(f"The classes {unseen[:10]} occur only in the held-out rows.", stacklevel=2)
    if not y.varies:
        kind = "value" if y.is_regression else "class"
        message = f"The held-out rows are all of one {kind}, so their score says little."
        warnings.warn(message, stacklevel=2)
    return {
        "task": y.task,
        "scoring": search._score_name,
        "score": search.score(test.X, test.y, test.weights),
        "baseline": Scorer(search._scoring, y).score(guesses(search._dummy_outputs, y), y, test.X),
        "test_rows": len(y),
    }


def _described(search: Any, model: Pipeline) -> dict[str, Any]:
    frontier = getattr(search, "frontier_", None)
    return {
        "estimate": search.estimate_._asdict() if search.estimate_ else None,
        "frontier": [] if frontier is None else frontier.to_dict("records"),
        "pipeline": search._best_text,
        "ensemble": search.ensemble_.to_frame().to_dict("records") if search.ensemble_ else [],
        "pipelines_tried": len(search.history_),
        "interrupted": search.interrupted_,
        "columns": model.feature_names_in_[used_features(model)].tolist(),
        "set_aside": set_aside(encoder_of(model)),
        "refitted": model[0] is not search._final.ensemble,
    }
