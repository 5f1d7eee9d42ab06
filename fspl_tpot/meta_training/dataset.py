"""The meta-dataset: how each candidate scored on each table, and what each table is like."""

import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

import pandas as pd

from fspl_tpot.data.target import CLASSIFICATION, TASKS
from fspl_tpot.meta.features import FEATURE_VERSIONS
from fspl_tpot.meta.model import SHIPPED
from fspl_tpot.meta.training_data import TrainingData
from fspl_tpot.meta_training.build import default_task, run_build
from fspl_tpot.meta_training.build_plan import BuildOptions
from fspl_tpot.meta_training.protocol import Protocol
from fspl_tpot.meta_training.score_store import ScoreStore
from fspl_tpot.runtime.parameters import FRACTION, check, one_of
from fspl_tpot.runtime.storage import PathLike
from fspl_tpot.selection.spec import KEEPS, PipelineSpec, default_candidates


class MetaDataset(ScoreStore):
    """Scores of candidate pipelines on many tables, with each table's meta-features.

    Get one from ``build``, ``load`` or ``shipped``. The parameters are also its attributes.

    Parameters
    ----------
    protocol : Protocol
        How the tables were split.
    tables : DataFrame
        One row per table: ``name``, ``hash``, ``family``, ``source``, ``target``, ``dropped``
        (the names, joined by commas) and ``status``.
    scores : DataFrame
        One row per value: ``hash``, ``candidate``, ``repeat``, ``metric``, ``value``, ``status``
        ("ok", or why there is no value) and ``version``.
    features : DataFrame
        One row per value: ``hash``, ``feature``, ``value`` and ``version``.

    Examples
    --------
    >>> MetaDataset.shipped("regression").protocol.folds
    3
    """

    def __len__(self) -> int:
        return int((self.tables["status"] == "ok").sum())

    def __repr__(self) -> str:
        return f"<MetaDataset: {len(self)} tables, {self.scores['candidate'].nunique()} candidates>"

    @classmethod
    def build(
        cls,
        folder: PathLike,
        *,
        target: str,
        out: PathLike,
        manifest: PathLike | None = None,
        task: str = "auto",
        keeps: Sequence[float] = KEEPS,
        candidates: Sequence[PipelineSpec] | None = None,
        protocol: str = "cv",
        repeats: int | None = None,
        folds: int = 3,
        max_rows: int = 1000,
        drop: Sequence[str] = (),
        time_limit: float | None = 60,
        distractors: float = 0.0,
        portfolio: bool = False,
        n_jobs: int | None = None,
        random_state: int = 0,
        progress: Callable[[int, int], None] | None = None,
    ) -> "MetaDataset":
        """Score the candidates on every table in ``folder``, and store the result.

        Whatever ``out`` already holds is kept and not computed again, so the same call resumes
        after a kill, and a call with more tables, candidates or repeats adds only those. A second
        build into the same folder at the same time is refused.

        Parameters
        ----------
        folder : path
            A folder of tables.
        target : str
            The column of class labels or numbers in each table.
        out : path
            The folder to store the meta-dataset in.
        manifest : path, optional
            A CSV file with the columns ``name``, ``family`` and optionally ``source``. Tables of
            a family share data. By default each table is a family of its own.
        task : {"auto", "classification", "regression"}
            One for all tables. "auto" takes that of ``out``, or of most of the first five tables.
        keeps : sequence of float
            The candidates are the 24 pipelines at each of these, each embedded method and each
            ranker on all features, no selection, and the selector's order at three sizes.
        candidates : sequence of PipelineSpec, optional
            Replaces that grid.
        protocol : {"cv", "paper"}
            Stratified ``folds``, or the paper's one 80/20 split of the complete rows.
        repeats : int, optional
            How often to sample and split; 2 for "cv" and 1 for "paper".
        folds, max_rows : int
            Larger tables are sampled down to ``max_rows`` in each repeat.
        drop : sequence of str
            Columns to leave out, in the tables that have them.
        time_limit : float or None
            Seconds for one candidate on one fold. A build with another limit retries time-outs.
        distractors : float, default=0.0
            This share of the tables also gets a variant in its family, with shuffled copies, noisy
            copies or products of its features. It serves only the ``portfolio``.
        portfolio : bool, default=False
            Also store the out-of-fold predictions of whole genes, from which ``fspl train`` mines
            the genes that a search tries first.
        n_jobs : int, optional
            Steps to run at once.
        random_state : int, default=0
            Seeds the samples and the folds.
        progress : callable, optional
            Called with the number of steps done and their total.

        Returns
        -------
        MetaDataset
            All that ``out`` now holds.
        """
        check("distractors", distractors, FRACTION)
        if task == "auto":
            task = default_task(Path(folder), target, Path(out))
        if candidates is None:
            candidates = default_candidates(keeps)
        if repeats is None:
            repeats = 1 if protocol == "paper" else 2
        options = BuildOptions(
            folder=Path(folder),
            target=target,
            out=Path(out),
            manifest=manifest,
            candidates=candidates,
            protocol=Protocol(protocol, folds, max_rows, random_state, task),
            repeats=repeats,
            drop=drop,
            time_limit=time_limit,
            distractors=distractors,
            portfolio=portfolio,
        )
        store = run_build(options, n_jobs, progress)
        return cls(store.protocol, store.tables, store.scores, store.features)

    @classmethod
    def shipped(cls, task: str = CLASSIFICATION) -> "MetaDataset":
        """Open the meta-dataset that a shipped meta-model learnt from.

        Parameters
        ----------
        task : {"classification", "regression"}, default="classification"
            Each task has its own.

        Returns
        -------
        MetaDataset
            Figures about public tables, without the tables.
        """
        check("task", task, one_of(TASKS))
        return cls.load(SHIPPED / task)

    def score_table(self, metric: str | None = None, *, repeat: int | None = None) -> pd.DataFrame:
        """Give each candidate's score on each table.

        Parameters
        ----------
        metric : str, optional
            A recorded metric, "next_model_auc" or "next_model_r2". By default, accuracy or R².
        repeat : int, optional
            One repeat. By default, the mean of all.

        Returns
        -------
        DataFrame
            One row per table, one column per candidate. NaN stands where a candidate failed, has
            not been run, or has no such metric.
        """
        task = TASKS[self.protocol.task]
        metric = metric or task.metrics[0]
        if metric == task.downstream_metric:
            parts = [self.score_table(part, repeat=repeat) for part in task.default_model_metrics]
            return sum(parts) / len(parts)
        rows = self.scores[self.scores["metric"] == metric]
        if rows.empty:
            known = sorted(self.scores["metric"].unique())
            raise ValueError(f"The meta-dataset has no {metric!r} scores. It has {known}.")
        if repeat is not None:
            rows = rows[rows["repeat"] == repeat]
        means = rows.groupby(["hash", "candidate"])["value"].mean()
        return self._by_name(means.unstack())

    def feature_table(self) -> pd.DataFrame:
        """Give each table's meta-features.

        Returns
        -------
        DataFrame
            One row per table, one column per meta-feature.
        """
        return self._by_name(self.features.pivot(index="hash", columns="feature", values="value"))

    def _by_name(self, by_hash: pd.DataFrame) -> pd.DataFrame:
        """One row for each table that could be used, under its name instead of its hash."""
        tables = self.tables[self.tables["status"] == "ok"]
        return by_hash.reindex(tables["hash"]).set_axis(pd.Index(tables["name"], name="table"))

    def _to_training_data(self) -> TrainingData:
        """What a meta-model learns from: the complete tables, and the candidates that most have."""
        if len(self) < 2:
            raise ValueError(f"A meta-model needs two tables or more, and there are {len(self)}.")
        metrics = TASKS[self.protocol.task].learnt_metrics
        tables = self.tables.set_index("name")
        features = self._current_features()

        # The last metric is the downstream score, which every kind of candidate has.
        has_score = self.score_table(metrics[-1]).notna()
        share_of_tables = has_score[has_score.any(axis=1)].mean()
        candidates = has_score.columns[share_of_tables > 0.5]

        hashes = tables.loc[has_score.index, "hash"]
        is_complete = (
            self._has_run_all(hashes, candidates)
            & has_score[candidates].any(axis=1)
            & features.notna().all(axis=1)
        )
        if is_complete.sum() < 2 or features.empty:
            raise ValueError("Fewer than two tables are complete. Run the build to its end.")
        _warn_of_unfinished(hashes[~is_complete])

        features = features[is_complete]
        points = {}
        for metric in metrics:
            scores = self.score_table(metric).loc[is_complete, candidates]
            points[metric] = (100 * _count_failures_as_worst(scores)).round(3)
        n_kept = self.score_table("columns").loc[is_complete, candidates]
        share_kept = n_kept.div(features["n_columns"], axis=0).fillna(1.0).round(3)
        origins = tables.loc[features.index, ["hash", "family", "source"]]
        return TrainingData(origins, features, points, share_kept)

    def _current_features(self) -> pd.DataFrame:
        """The feature table without any meta-feature that has a value of an older version."""
        names = self.features["feature"]
        is_stale = self.features["version"] != names.map(FEATURE_VERSIONS)
        table = self.feature_table().drop(columns=names[is_stale].unique())
        return table[[name for name in FEATURE_VERSIONS if name in table]]

    def _has_run_all(self, hashes: pd.Series, candidates: pd.Index) -> pd.Series:
        """For each table, whether every candidate was run on it, with or without success."""
        runs = self.scores[self.scores["candidate"].isin(candidates)]
        n_candidates_run = runs.groupby("hash")["candidate"].nunique()
        return hashes.map(n_candidates_run) == len(candidates)


def _warn_of_unfinished(hashes: pd.Series) -> None:
    # A variant with distractors is only for the portfolio, so it is not meant to have scores.
    is_variant = hashes.str.contains("+", regex=False)
    n_unfinished = (~is_variant).sum()
    if n_unfinished:
        message = f"Leaving out {n_unfinished} tables that the build has not finished."
        warnings.warn(message, stacklevel=5)


def _count_failures_as_worst(scores: pd.DataFrame) -> pd.DataFrame:
    """Give a candidate without a score the lowest score on its table."""
    lowest = scores.min(axis=1)
    return scores.where(scores.notna(), lowest, axis=0).fillna(0.0)
