"""Cutting a Parquet table that is too large for memory down to one that the selector can take.

Parquet stores each column apart. So a few features at a time are read whole and tested on all rows,
exactly as they would be in memory. Only those that pass are loaded, for as many rows as fit.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone

from fspl_tpot.data.dataset import Dataset, check_groups, check_times
from fspl_tpot.data.feature_types import Category, FeatureType, SetAside, infer_type, is_free_text
from fspl_tpot.data.parsed_table import ParsedTable, infer_and_parse
from fspl_tpot.data.splits import sample_rows
from fspl_tpot.data.target import encode_target
from fspl_tpot.data.weights import with_weights
from fspl_tpot.io.parquet_file import ParquetFile
from fspl_tpot.io.reading import apply_format
from fspl_tpot.io.training_file import Roles, TrainingFile, with_categories
from fspl_tpot.runtime.inner_fits import inner_fits
from fspl_tpot.runtime.parameters import check_estimator_params
from fspl_tpot.runtime.progress import progress_bar
from fspl_tpot.runtime.randomness import draw_seed
from fspl_tpot.runtime.runner import TaskRunner
from fspl_tpot.selection.evidence import PASSING_Q, weigh_evidence
from fspl_tpot.selection.marginal_tests import marginal_tests
from fspl_tpot.selection.normal_scores import target_vectors
from fspl_tpot.selector.estimator import FSPLSelector

#: The shares of ``max_cells`` for the features that are tested at once, and for the last sample.
_TASK_SHARE, _SAMPLE_SHARE = 0.2, 0.4
_MAX_PASSED, _MIN_ROWS, _MAX_ROWS, _TEXT_ROWS = 1500, 100, 1_000_000, 20_000
#: If no feature passes, the selector gets the first few. The best few would look like a signal.
_N_FALLBACK = 20


class Screening(NamedTuple):
    """The features that go on to the selector, on a sample of the rows."""

    training: TrainingFile
    selector: FSPLSelector  #: unfitted, with the groups and costs of those features only
    #: The rest is about the whole file.
    n_rows: int
    features: pd.Index
    passed: pd.Series  #: the q-value of each feature that passed
    set_aside: list[str]

    def describe(self) -> str:
        """What the selector's own explanation, which knows only the sample, leaves out."""
        n_rows, n_features = self.training.X.shape
        return (
            f"{len(self.passed):,} of {len(self.features):,} features passed the tests on all "
            f"{self.n_rows:,} rows. What follows is about {n_features:,} features on {n_rows:,} "
            "rows. Its scores can be optimistic, since those tests saw the held-out rows too."
        )


class _Tested(NamedTuple):
    tests: MarginalTests
    usable: np.ndarray
    sample: ParsedTable
    warnings: list[str]


@dataclass(frozen=True, eq=False)
class _FeatureTester:
    """What a worker needs to read and test any features."""

    source: ParquetFile
    vectors: np.ndarray
    shuffles: np.ndarray
    sampled_rows: np.ndarray
    always_keep: Sequence[str]

    def __call__(self, names: list[str]) -> _Tested:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            table = self._read(names)
        missing = np.isnan(table.values)
        usable = np.fmax.reduce(table.values) > np.fmin.reduce(table.values)
        usable |= missing.any(axis=0) & ~missing.all(axis=0)
        usable[[i for i, kind in table.types.items() if isinstance(kind, SetAside)]] = False
        tests = marginal_tests(table, self.vectors, self.shuffles)
        sample = ParsedTable(table.values[self.sampled_rows], table.types)
        return _Tested(tests, usable, sample, [str(warning.message) for warning in caught])

    def _read(self, names: list[str]) -> ParsedTable:
        frame = self.source.load_part(names)
        # Free text is told from a sample, since all its distinct values would not fit.
        sample = frame.iloc[:: 1 + len(frame) // _TEXT_ROWS].select_dtypes(["object", "string"])
        aside = [name for name, cells in sample.items() if _is_free_text(cells)]
        frame[aside] = 0.0
        frame = apply_format(frame, self.source, ())
        table = infer_and_parse(frame, frame.columns.isin(self.always_keep), is_whole=False)
        return replace(
            table, types=table.types | dict.fromkeys(map(names.index, aside), SetAside())
        )


def _is_free_text(cells: pd.Series) -> bool:
    if cells.nunique() <= 0.9 * cells.count():
        return False
    kind = infer_type(cells, day_first=True)
    return isinstance(kind, Category) and is_free_text(kind, kind.parse(cells))


def screen_file(
    source: ParquetFile, roles: Roles, selector: FSPLSelector, max_cells: int
) -> Screening:
    """Test every feature as ``selector`` would, and load those that pass or that it must keep."""
    check_estimator_params(selector)
    roles, features = roles.found_in(source), roles.features_of(source)
    training, seed = _read_roles(source, roles, selector.task), draw_seed(selector.random_state)
    target = encode_target(training.y, source.n_rows, training.task)
    target = with_weights(target, training.weights, selector.class_weight)
    groups = check_groups(training.groups, len(target))
    times = check_times(training.times, len(target))

    def sample_for(n_features: int, most: int) -> np.ndarray:
        n_rows = min(int(_SAMPLE_SHARE * max_cells) // n_features, most)
        return sample_rows(target, max(n_rows, _MIN_ROWS), seed)

    # Each feature is tested alone on all rows, and together with others on a sample.
    rows = sample_for(len(features), joint_rows(len(features)))
    tests, usable, table = _test_features(
        _FeatureTester(
            source,
            target_vectors(target),
            dependent_shuffles(groups, times, seed),
            rows,
            selector.always_keep or (),
        ),
        features.tolist(),
        max(int(_TASK_SHARE * max_cells) // len(target), 1),
        selector.n_jobs,
    )
    if not usable.any():
        raise ValueError("No column can be used: each is constant, an identifier or free text.")
    groups, times = (None if values is None else values[rows] for values in (groups, times))
    sample = Dataset(table, target.take(rows), pd.DataFrame(columns=features), rows, groups, times)
    with inner_fits():
        evidence = weigh_evidence(sample, usable, seed, tests)
    order = evidence.order[evidence.q_values[evidence.order] <= (selector.fdr or PASSING_Q)]
    passed = pd.Series(evidence.q_values, features).iloc[
        order if selector.fdr else order[:_MAX_PASSED]
    ]
    aside = [features[i] for i, kind in sorted(table.types.items()) if isinstance(kind, SetAside)]

    # The rest of the selection sees only these.
    names = passed.index if len(passed) else features[usable][:_N_FALLBACK]
    selector, needed = _restricted(selector, {*names, *(selector.always_keep or ())})
    names = features[features.isin(needed)].tolist()
    rows = sample_for(len(names), _MAX_ROWS)
    if selector.fdr and not selector.max_features and len(rows) < len(target):
        # The sample could miss what all rows have shown.
        selector.set_params(always_keep=[*(selector.always_keep or ()), *passed.index])
    with progress_bar("Reading") as update:
        X = source.load_part(names, rows, update=update).set_axis(rows)
    training = replace(training.take(rows), X=with_categories(apply_format(X, source, ())))
    return Screening(training, selector, source.n_rows, features, passed, aside)


def _restricted(selector: FSPLSelector, names: set[str]) -> tuple[FSPLSelector, set[str]]:
    """A selector for some of the features, and those features with the rest of their groups."""
    groups = {g: some for g, some in (selector.feature_groups or {}).items() if names & set(some)}
    names = names.union(*groups.values())
    costs = {key: cost for key, cost in (selector.costs or {}).items() if key in {*groups, *names}}
    return clone(selector).set_params(feature_groups=groups or None, costs=costs or None), names


def _read_roles(source: ParquetFile, roles: Roles, task: str) -> TrainingFile:
    """All rows, without any feature."""
    frame = source.load_part(roles._replace(drop=None).names)
    as_text = [] if frame[roles.target].dtype.kind in "iuf" else [roles.target]
    return TrainingFile.from_frame(apply_format(frame, source, as_text), source, roles, task)


def _test_features(
    tester: _FeatureTester, names: list[str], size: int, n_jobs: int | None
) -> tuple[MarginalTests, np.ndarray, ParsedTable]:
    """Run ``tester`` on ``size`` features at a time, and put its results together."""
    tests, usable = np.empty((2, len(names))), np.empty(len(names), dtype=bool)
    values = np.empty((len(tester.sampled_rows), len(names)), order="F")
    types: dict[int, FeatureType] = {}
    tasks = [names[start : start + size] for start in range(0, len(names), size)]
    with TaskRunner(tester, n_jobs) as runner, progress_bar("Testing features") as update:
        for done, result in enumerate(runner.run(tasks), start=1):
            if result.error:
                raise result.error
            start, tested = result.position * size, result.value
            part = slice(start, start + size)
            tests[:, part], usable[part] = tested.tests, tested.usable
            values[:, part] = tested.sample.values
            types |= {start + i: kind for i, kind in tested.sample.types.items()}
            for message in tested.warnings:
                warnings.warn(message, stacklevel=2)
            update(done, len(tasks))
    return MarginalTests(*tests), usable, ParsedTable(values, types)
