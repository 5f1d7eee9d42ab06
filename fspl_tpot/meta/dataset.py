"""The meta-dataset: how each candidate scored on each table, and what each table is like."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd

from fspl_tpot.data.tasks import CLASSIFICATION, TASKS
from fspl_tpot.io.writing import spreadsheet_text
from fspl_tpot.meta.protocol import Protocol
from fspl_tpot.runtime.parameters import check, one_of
from fspl_tpot.runtime.storage import PathLike, atomic_path, read_document, write_document
from fspl_tpot.selection.spec import KEEPS, PipelineSpec, default_candidates

FORMAT_VERSION = 2
SHIPPED = Path(__file__).parent / "data"
TABLE_COLUMNS = ["name", "hash", "family", "source", "target", "dropped", "status"]
SCORE_COLUMNS = ["hash", "candidate", "repeat", "metric", "value", "status", "version"]
FEATURE_COLUMNS = ["hash", "feature", "value", "version"]
_KIND, _PART_KIND = "meta-dataset", "meta-dataset part"


class MetaDataset:
    """Scores of candidate pipelines on many tables, with each table's meta-features.

    Get one from ``build``, ``load`` or ``shipped``.

    Attributes
    ----------
    protocol : Protocol
        How the tables were split.
    tables : DataFrame
        A row a table: ``name``, ``hash``, ``family``, ``source``, ``target``, ``dropped``
        (the names, joined by commas) and ``status``.
    scores : DataFrame
        A row a value: ``hash``, ``candidate``, ``repeat``, ``metric``, ``value``, ``status``
        ("ok", or why there is no value) and ``version``.
    features : DataFrame
        A row a value: ``hash``, ``feature``, ``value`` and ``version``.
    """

    def __init__(
        self,
        protocol: Protocol,
        tables: pd.DataFrame | None = None,
        scores: pd.DataFrame | None = None,
        features: pd.DataFrame | None = None,
    ) -> None:
        self.protocol = protocol
        self.tables = pd.DataFrame(columns=TABLE_COLUMNS) if tables is None else tables
        self.scores = pd.DataFrame(columns=SCORE_COLUMNS) if scores is None else scores
        self.features = pd.DataFrame(columns=FEATURE_COLUMNS) if features is None else features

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
        n_jobs: int | None = None,
        random_state: int = 0,
        progress: Callable[[int, int], None] | None = None,
    ) -> "MetaDataset":
        """Score the candidates on every table in ``folder``, and store the result.

        Whatever ``out`` already holds is kept and not computed again, so the same call resumes
        after a kill, and a call with more tables, candidates or repeats adds only those.

        Parameters
        ----------
        folder : path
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
            ranker on all columns, and no selection.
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
        n_jobs : int, optional
        random_state : int
        progress : callable, optional
            Called with the number of steps done and their total.
        """
        from fspl_tpot.meta.build import Build, infer_task  # It imports this module.

        task = infer_task(Path(folder), target, Path(out)) if task == "auto" else task
        return Build(
            folder=Path(folder),
            target=target,
            out=Path(out),
            manifest=manifest,
            candidates=default_candidates(keeps) if candidates is None else candidates,
            protocol=Protocol(protocol, folds, max_rows, random_state, task),
            repeats=(1 if protocol == "paper" else 2) if repeats is None else repeats,
            drop=drop,
            time_limit=time_limit,
        ).run(n_jobs, progress)

    @classmethod
    def shipped(cls, task: str = CLASSIFICATION) -> "MetaDataset":
        """The meta-dataset that the task's shipped meta-model learnt from."""
        check("task", task, one_of(TASKS))
        return cls.load(SHIPPED / task)

    @classmethod
    def load(cls, path: PathLike) -> "MetaDataset":
        """Open a stored meta-dataset, with whatever an unfinished build has added to it."""
        path = Path(path)
        if not (path / "meta.json").is_file():
            raise FileNotFoundError(f"There is no meta-dataset at {path}. `fspl build` makes one.")
        index = read_document(path / "meta.json", _KIND, FORMAT_VERSION)
        meta = cls(
            Protocol(**index["protocol"]),
            pd.DataFrame(index["tables"], columns=TABLE_COLUMNS),
            _read_rows(path / "scores.csv.xz", SCORE_COLUMNS),
            _read_rows(path / "features.csv", FEATURE_COLUMNS),
        )
        journal = sorted((path / "journal").glob("*.json"))
        meta._absorb(read_document(part, _PART_KIND, FORMAT_VERSION) for part in journal)
        return meta

    def save(self, path: PathLike) -> None:
        """Store as a folder of plain data."""
        path = Path(path)
        path.mkdir(exist_ok=True)
        names = dict(
            zip(self.tables["hash"], self.tables["name"].map(spreadsheet_text), strict=True)
        )
        for name, rows in (("scores.csv.xz", self.scores), ("features.csv", self.features)):
            named = pd.concat([rows["hash"].map(names).rename("table"), rows], axis=1)
            with atomic_path(path / name) as scratch:
                named.to_csv(scratch, index=False, lineterminator="\n")
        index = {"protocol": asdict(self.protocol), "tables": self.tables.to_dict("records")}
        write_document(path / "meta.json", _KIND, FORMAT_VERSION, index, indent=1)
        for part in (path / "journal").glob("*.json"):
            part.unlink()

    def _absorb(self, parts: Iterable[dict[str, Any]]) -> None:
        """Take in results of a build. A table replaces one of the same name or content."""
        parts = list(parts)
        if not parts:
            return
        tables = _merge(self.tables, [part["table"] for part in parts], ["hash"])
        self.tables = _merge(tables, [], ["name"]).sort_values("name", ignore_index=True)
        for name, key in (("scores", SCORE_COLUMNS[:4]), ("features", FEATURE_COLUMNS[:2])):
            new = [row for part in parts for row in part.get(name, ())]
            rows = _merge(getattr(self, name), new, key)
            rows = rows[rows["hash"].isin(self.tables["hash"])].astype({"value": float})
            setattr(self, name, rows.sort_values(key, ignore_index=True))

    def score_table(self, metric: str | None = None, *, repeat: int | None = None) -> pd.DataFrame:
        """A row a table and a column a candidate: one repeat's value, or the mean of all.

        NaN stands where a candidate failed or has not been run. The default is accuracy or R².
        """
        metrics = TASKS[self.protocol.task]
        metric = metric or metrics.metrics[0]
        if metric == metrics.downstream_metric:
            parts = [
                self.score_table(part, repeat=repeat) for part in metrics.default_model_metrics
            ]
            return sum(parts) / len(parts)
        rows = self.scores[self.scores["metric"] == metric]
        if rows.empty:
            known = sorted(self.scores["metric"].unique())
            raise ValueError(f"The meta-dataset has no {metric!r} scores. It has {known}.")
        if repeat is not None:
            rows = rows[rows["repeat"] == repeat]
        return self._by_name(rows.groupby(["hash", "candidate"])["value"].mean().unstack())

    def feature_table(self) -> pd.DataFrame:
        """A row a table and a column a meta-feature."""
        return self._by_name(self.features.pivot(index="hash", columns="feature", values="value"))

    def _by_name(self, by_hash: pd.DataFrame) -> pd.DataFrame:
        tables = self.tables[self.tables["status"] == "ok"]
        return by_hash.reindex(tables["hash"]).set_axis(pd.Index(tables["name"], name="table"))


def write_part(path: Path, number: int, part: dict[str, Any]) -> None:
    """Add one finished step of a build to the journal of the meta-dataset at ``path``."""
    (path / "journal").mkdir(exist_ok=True)
    write_document(path / "journal" / f"{number:08}.json", _PART_KIND, FORMAT_VERSION, part)


def _merge(old: pd.DataFrame, new: list[Any], key: list[str]) -> pd.DataFrame:
    frames = [frame for frame in (old, pd.DataFrame(new, columns=old.columns)) if len(frame)]
    return pd.concat(frames or [old], ignore_index=True).drop_duplicates(key, keep="last")


def _read_rows(path: Path, columns: list[str]) -> pd.DataFrame:
    dtypes = dict.fromkeys(columns, object) | {"value": float, "repeat": int}
    try:
        rows = pd.read_csv(path, usecols=columns, dtype=dtypes)
    except Exception as error:  # Parsers and decompressors each have errors of their own.
        raise ValueError(f"{path} is damaged: {error}") from error
    if rows["version"].isna().any():
        raise ValueError(f"{path} is damaged: a row is cut short.")
    return rows
