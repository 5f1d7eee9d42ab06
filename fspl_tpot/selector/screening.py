"""Cutting a Parquet table that is too large for memory down to one that the selector can take.

Parquet stores each column apart. So a few features at a time are read whole and tested on all rows,
exactly as they would be in memory. The selector gets that evidence, and a sample that fits.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from sklearn.base import clone

from fspl_tpot.data.dataset import Dataset, validate_input
from fspl_tpot.data.feature_types import SetAside
from fspl_tpot.data.splits import sample_rows
from fspl_tpot.io.parquet_file import ParquetFile
from fspl_tpot.io.reading import apply_format
from fspl_tpot.io.training_file import Roles, TrainingFile, with_categories
from fspl_tpot.runtime.inner_fits import inner_fits
from fspl_tpot.runtime.progress import progress_bar
from fspl_tpot.selection.evidence import JOINT_ROWS, PASSING_Q, Evidence, weigh_evidence
from fspl_tpot.selection.whitening import whiten
from fspl_tpot.selector.default_selection import NO_USABLE_COLUMN
from fspl_tpot.selector.estimator import FSPLSelector
from fspl_tpot.selector.feature_batches import BatchTester, TestedFeatures, read_features

#: The share of ``max_cells`` for the features that are tested at once.
_BATCH_SHARE = 0.2
#: The share of ``max_cells`` for a sample.
_SAMPLE_SHARE = 0.4
#: A sample may have this many cells, whatever ``max_cells`` is.
_MIN_SAMPLE_CELLS = 4_000_000
#: However many features a sample has, it may have this many rows.
_MIN_SAMPLE_ROWS = 100
#: However few features the selector's sample has, it has no more rows than this.
_MAX_SAMPLE_ROWS = 1_000_000
#: The selector's sample has all features if that leaves it this many rows.
_ENOUGH_ROWS = 2000
#: If no feature passes, the selector gets this many. If more pass, the signal is spread widely.
_FEW_FEATURES = 50
#: Where the signal is spread widely, the selector gets the features up to this q-value.
_EVEN_CHANCE_Q = 0.5
#: Repeated rows are sought in at least about this many features.
_MIN_FEATURES_FOR_REPEATS = 3
#: They are sought in no more features than this.
_MAX_FEATURES_FOR_REPEATS = 16


@dataclass(frozen=True, eq=False)
class Screening:
    """The features that go on to the selector, on a sample of the rows."""

    training: TrainingFile
    #: Unfitted, with the options for those features only.
    selector: FSPLSelector
    #: From all rows. None if the sample is the whole table.
    evidence: Evidence | None
    #: The number of rows in the file.
    n_rows: int
    #: All features of the file.
    features: pd.Index
    #: The q-value of each feature that passed, the strongest first.
    passed: pd.Series
    #: The file's identifiers.
    set_aside: list[str]
    #: A sentence on the rows that were left out for a stray target, if there are any.
    strays: str

    def restate(self, fitted: FSPLSelector) -> FSPLSelector:
        """The selector, with a verdict that counts the features of the whole table."""
        if fitted.n_features_in_ == len(self.features):
            return fitted
        # The references saw only the features that went on, so they have checked no others.
        verdict = replace(
            fitted._verdict,
            n_features=len(self.features),
            score_of_all=math.nan,
            is_checked=False,
            is_limited=True,
        )
        return fitted._with_verdict(verdict)


def screen_file(
    source: ParquetFile, roles: Roles, selector: FSPLSelector, max_cells: int
) -> Screening:
    """Test every feature as ``selector`` would, and load those that pass or that it must keep."""
    selector._check_params()
    batch_size = max(int(_BATCH_SHARE * max_cells) // source.n_rows, 1)
    sample_cells = max(int(_SAMPLE_SHARE * max_cells), _MIN_SAMPLE_CELLS)
    features = roles.features_of(source)
    training = _read_without_features(source, roles, selector.task)
    whole = _with_few_features(source, training, selector, features, batch_size)

    evidence, tested = _test_features(source, selector, whole, features, batch_size, sample_cells)
    q_values = pd.Series(evidence.q_values, features).iloc[evidence.order]
    passed = q_values[q_values <= (selector.fdr or PASSING_Q)]
    types = sorted(tested.sample.types.items())
    set_aside = [features[position] for position, kind in types if isinstance(kind, SetAside)]

    n_fitting = sample_cells // min(len(whole.rows), _ENOUGH_ROWS)
    if len(features) <= n_fitting:
        names = features
    elif passed.empty:
        # These are the first few of the file, since the best few would look like a signal.
        names = features[tested.usable][:_FEW_FEATURES]
    elif len(passed) > _FEW_FEATURES and selector.fdr is None:
        names = q_values.index[q_values <= _EVEN_CHANCE_Q][:n_fitting]
    else:
        names = passed.index
    needed = _needed_features(selector, names)

    positions = np.flatnonzero(features.isin(needed))
    rows = whole.rows[_sample(whole, sample_cells // len(positions), _MAX_SAMPLE_ROWS)]
    X = _read_sample(source, roles, features[positions].tolist(), rows)
    is_whole_table = X.shape == (len(whole.rows), len(features))
    return Screening(
        training=replace(training.take(rows), X=X),
        selector=_selector_for(selector, needed),
        evidence=None if is_whole_table else evidence.of_features(positions),
        n_rows=source.n_rows,
        features=features,
        passed=passed,
        set_aside=set_aside,
        strays=whole.strays,
    )


def _read_without_features(source: ParquetFile, roles: Roles, task: str) -> TrainingFile:
    """All rows of the target and of the other columns with a role."""
    frame = source.load_part(roles._replace(drop=()).names)
    as_text = [name for name in roles.targets if frame[name].dtype.kind not in "iuf"]
    return TrainingFile.from_frame(apply_format(frame, source, as_text), source, roles, task)


@inner_fits()
def _with_few_features(
    source: ParquetFile,
    training: TrainingFile,
    selector: FSPLSelector,
    features: pd.Index,
    batch_size: int,
) -> Dataset:
    """All rows with the required features, and with a few others that show repeated rows."""
    placeholder = np.zeros((len(training.y), 1))
    data = validate_input(
        placeholder,
        training.y,
        task=training.task,
        class_weight=selector.class_weight,
        any_target=True,
        **training.by_row,
    )
    n_few = np.clip(batch_size, _MIN_FEATURES_FOR_REPEATS, _MAX_FEATURES_FOR_REPEATS)
    step = 1 + len(features) // n_few
    required = selector.always_keep or []
    names = list(dict.fromkeys([*required, *features[::step]]))
    table = read_features(source, names, selector).take(data.rows)
    data = replace(data, features=table, required=tuple(range(len(required))))
    return data.with_repeats_grouped()


def _test_features(
    source: ParquetFile,
    selector: FSPLSelector,
    whole: Dataset,
    features: pd.Index,
    batch_size: int,
    sample_cells: int,
) -> tuple[Evidence, TestedFeatures]:
    """Test each feature alone on all rows, and together with others on a sample."""
    rows = _sample(whole, sample_cells // len(features), JOINT_ROWS)
    targets = [whiten(replace(whole, target=part)) for part in whole.target.parts]
    tester = BatchTester(source, selector, whole.rows, rows, targets)
    tested = tester.run(features.tolist(), batch_size)
    if not tested.usable.any():
        raise ValueError(NO_USABLE_COLUMN)
    required = tuple(features.get_indexer(selector.always_keep or []))
    sample = replace(whole.take(rows), features=tested.sample, required=required)
    with inner_fits():
        evidence = weigh_evidence(sample, tested.usable, tested.tests)
    return evidence, tested


def _sample(whole: Dataset, affordable_rows: int, max_rows: int) -> np.ndarray:
    n_rows = int(np.clip(affordable_rows, _MIN_SAMPLE_ROWS, max_rows))
    return sample_rows(whole.target, n_rows, 0)


def _read_sample(
    source: ParquetFile, roles: Roles, names: list[str], rows: np.ndarray
) -> pd.DataFrame:
    with progress_bar("Reading") as update:
        X = source.load_part(names, rows, update=update).set_axis(rows)
    X = apply_format(X, source, roles.categorical)
    return with_categories(X, roles.categorical)


def _needed_features(selector: FSPLSelector, names: Iterable[str]) -> set[str]:
    """These features and the required ones, each with the rest of its group."""
    wanted = {*names, *(selector.always_keep or ())}
    return wanted.union(*_groups_among(selector, wanted).values())


def _groups_among(selector: FSPLSelector, names: set[str]) -> dict[str, list[str]]:
    """The selector's feature groups that have any of these features."""
    groups = selector.feature_groups or {}
    return {group: members for group, members in groups.items() if names.intersection(members)}


def _selector_for(selector: FSPLSelector, names: set[str]) -> FSPLSelector:
    """A copy of the selector whose options name no other features than these."""
    groups = _groups_among(selector, names)
    all_costs = selector.costs or {}
    costs = {name: cost for name, cost in all_costs.items() if name in groups or name in names}
    return clone(selector).set_params(
        feature_groups=groups or None,
        costs=costs or None,
        always_keep=[name for name in selector.always_keep or () if name in names],
        categorical=[name for name in selector.categorical or () if name in names],
    )
