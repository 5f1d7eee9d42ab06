"""Cutting a Parquet table that is too large for memory down to one that the selector can take.

Parquet stores each column apart. So a few features at a time are read whole and tested on all rows,
exactly as they would be in memory. The selector gets that evidence, and a sample that fits.
"""

import warnings
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd
from sklearn.base import clone

from fspl_tpot.data.containers import column_range
from fspl_tpot.data.dataset import Dataset, validate_input
from fspl_tpot.data.feature_types import Category, FeatureType, SetAside, infer_type, is_free_text
from fspl_tpot.data.parsed_table import ParsedTable, infer_and_parse
from fspl_tpot.data.splits import sample_rows
from fspl_tpot.io.parquet_file import ParquetFile
from fspl_tpot.io.reading import apply_format
from fspl_tpot.io.training_file import Roles, TrainingFile, with_categories
from fspl_tpot.runtime.inner_fits import inner_fits
from fspl_tpot.runtime.parameters import check_estimator_params
from fspl_tpot.runtime.progress import progress_bar
from fspl_tpot.runtime.runner import TaskRunner
from fspl_tpot.selection.evidence import JOINT_ROWS, PASSING_Q, Evidence, weigh_evidence
from fspl_tpot.selection.marginal_tests import marginal_tests
from fspl_tpot.selection.whitening import WhiteTarget, whiten
from fspl_tpot.selector.estimator import FSPLSelector

#: The shares of ``max_cells`` for the features that are tested at once, and for the last sample.
_TASK_SHARE, _SAMPLE_SHARE = 0.2, 0.4
#: The sample may have this many cells, whatever ``max_cells`` is. It has all features if that gives
#: it the first number of rows.
_LEAST_CELLS = 4_000_000
_ENOUGH_ROWS, _MIN_ROWS, _MAX_ROWS, _TEXT_ROWS = 2000, 100, 1_000_000, 20_000
#: If no feature passes, the selector gets the first few. The best few would look like a signal. If
#: more than a few pass, the signal is spread widely, and it gets those with an even chance too.
_FEW, _EVEN_CHANCE = 50, 0.5


class Screening(NamedTuple):
    """The features that go on to the selector, on a sample of the rows."""

    training: TrainingFile
    selector: FSPLSelector  #: unfitted, with the options for those features only
    #: From all rows; None if the sample is the whole table.
    evidence: Evidence | None
    #: The rest is about the whole file.
    n_rows: int
    features: pd.Index
    passed: pd.Series  #: the q-value of each feature that passed
    set_aside: list[str]

    def describe(self) -> str:
        """What the selector's own explanation leaves out."""
        n_rows, n_features = self.training.X.shape
        caution = " They can be optimistic, since those tests saw the held-out rows too."
        return (
            f"{len(self.passed):,} of {len(self.features):,} features passed the tests on all "
            f"{self.n_rows:,} rows. The scores are from {n_features:,} features on {n_rows:,} "
            f"rows.{caution * (n_features < len(self.features))}"
        )

    def restate(self, fitted: FSPLSelector) -> FSPLSelector:
        """The selector, with a verdict that counts the features of the whole table."""
        if fitted.n_features_in_ == len(self.features):
            return fitted
        verdict = replace(fitted._verdict, n_features=len(self.features), score_of_all=np.nan)
        return fitted._with_verdict(verdict)


class _Tested(NamedTuple):
    tests: np.ndarray  #: one row for each target
    usable: np.ndarray
    sample: ParsedTable
    warnings: list[Any]


@dataclass(frozen=True, eq=False)
class _FeatureTester:
    """What a worker needs to read and test any features."""

    source: ParquetFile
    selector: FSPLSelector
    #: The rows that count, and among those the ones of the sample.
    rows: np.ndarray
    sampled: np.ndarray
    targets: list[WhiteTarget]

    def __call__(self, names: list[str]) -> _Tested:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            table = _read_features(self.source, names, self.selector).take(self.rows)
        tests = np.array([marginal_tests(table, target) for target in self.targets])
        low, high = column_range(table.values)
        usable = table.usable & ((high > low) | np.isnan(table.values).any(axis=0) & ~np.isnan(low))
        return _Tested(
            tests, usable, table.take(self.sampled), [warning.message for warning in caught]
        )


def _read_features(source: ParquetFile, names: list[str], selector: FSPLSelector) -> ParsedTable:
    frame, options = source.load_part(names), _restricted(selector, set(names))[0]._table_options
    named = [*options["always_keep"], *options["categorical"]]
    # Free text is told from a sample, since all its distinct values would not fit.
    sample = frame.iloc[:: 1 + len(frame) // _TEXT_ROWS].select_dtypes(["object", "string"])
    aside = [name for name, cells in sample.items() if name not in named and _is_free_text(cells)]
    frame[aside] = 0.0
    options |= {key: frame.columns.isin(options[key]) for key in ("always_keep", "categorical")}
    table = infer_and_parse(
        apply_format(frame, source, selector.categorical or ()), **options, is_whole=False
    )
    return replace(table, types=table.types | dict.fromkeys(map(names.index, aside), SetAside()))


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
    features, training = roles.features_of(source), _read_roles(source, roles, selector.task)
    size, required = (
        max(int(_TASK_SHARE * max_cells) // source.n_rows, 1),
        selector.always_keep or [],
    )
    cells = max(int(_SAMPLE_SHARE * max_cells), _LEAST_CELLS)
    whole = _with_few_features(
        training, selector, features[:: 1 + len(features) // np.clip(size, 3, 16)]
    )

    def sample_for(n_features: int, most: int) -> np.ndarray:
        return sample_rows(whole.target, int(np.clip(cells // n_features, _MIN_ROWS, most)), 0)

    # Each feature is tested alone on all rows, and together with others on a sample.
    rows = sample_for(len(features), JOINT_ROWS)
    targets = [whiten(replace(whole, target=part)) for part in whole.target.parts]
    tester = _FeatureTester(source, selector, whole.rows, rows, targets)
    tests, usable, table = _test_features(tester, features.tolist(), size)
    if not usable.any():
        raise ValueError("No column can be used: each is constant, an identifier or free text.")
    sample = replace(
        whole.take(rows), features=table, required=tuple(features.get_indexer(required))
    )
    with inner_fits():
        evidence = weigh_evidence(sample, usable, tests)
    q_values = pd.Series(evidence.q_values, features).iloc[evidence.order]
    passed = q_values[q_values <= (selector.fdr or PASSING_Q)]
    aside = [features[i] for i, kind in sorted(table.types.items()) if isinstance(kind, SetAside)]

    names = features
    if len(features) * min(len(whole.rows), _ENOUGH_ROWS) > cells:
        names = passed.index if len(passed) else features[usable][:_FEW]
        if len(passed) > _FEW and not selector.fdr:
            names = q_values.index[q_values <= _EVEN_CHANCE][
                : cells // min(len(whole.rows), _ENOUGH_ROWS)
            ]
    selector, needed = _restricted(selector, {*names, *required})
    positions = np.flatnonzero(features.isin(needed))
    rows = whole.rows[sample_for(len(positions), _MAX_ROWS)]
    with progress_bar("Reading") as update:
        X = source.load_part(features[positions].tolist(), rows, update=update).set_axis(rows)
    X = with_categories(apply_format(X, source, roles.categorical), roles.categorical)
    known = None if X.shape == (len(whole.rows), len(features)) else evidence.of_features(positions)
    return Screening(
        replace(training.take(rows), X=X), selector, known, source.n_rows, features, passed, aside
    )


def _restricted(selector: FSPLSelector, names: set[str]) -> tuple[FSPLSelector, set[str]]:
    """A selector for some of the features, and those features with the rest of their groups."""
    groups = {g: some for g, some in (selector.feature_groups or {}).items() if names & set(some)}
    names = names.union(*groups.values())
    costs = {key: cost for key, cost in (selector.costs or {}).items() if key in {*groups, *names}}
    lists = {
        key: [name for name in getattr(selector, key) or () if name in names]
        for key in ("always_keep", "categorical")
    }
    return clone(selector).set_params(
        feature_groups=groups or None, costs=costs or None, **lists
    ), names


def _read_roles(source: ParquetFile, roles: Roles, task: str) -> TrainingFile:
    """All rows, without any feature."""
    frame = source.load_part(roles._replace(drop=()).names)
    as_text = [name for name in roles.targets if frame[name].dtype.kind not in "iuf"]
    return TrainingFile.from_frame(apply_format(frame, source, as_text), source, roles, task)


@inner_fits()
def _with_few_features(training: TrainingFile, selector: FSPLSelector, few: pd.Index) -> Dataset:
    """All rows with the required features, and with a ``few`` others that show repeated rows."""
    required, options = (
        selector.always_keep or [],
        {"class_weight": selector.class_weight, "any_target": True},
    )
    data = validate_input(
        np.zeros((len(training.y), 1)), training.y, task=training.task, **training.by_row, **options
    )
    table = _read_features(
        cast(ParquetFile, training.source), [*dict.fromkeys([*required, *few])], selector
    )
    return replace(
        data, features=table.take(data.rows), required=tuple(range(len(required)))
    ).with_repeats_grouped()


def _test_features(
    tester: _FeatureTester, names: list[str], size: int
) -> tuple[np.ndarray, np.ndarray, ParsedTable]:
    """Run ``tester`` on ``size`` features at a time, and put its results together."""
    tests, usable = np.empty((len(tester.targets), len(names))), np.empty(len(names), dtype=bool)
    values = np.empty((len(tester.sampled), len(names)), order="F")
    types: dict[int, FeatureType] = {}
    tasks = [names[start : start + size] for start in range(0, len(names), size)]
    with (
        TaskRunner(tester, tester.selector.n_jobs) as runner,
        progress_bar("Testing features") as update,
    ):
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
    return tests, usable, ParsedTable(values, types)
