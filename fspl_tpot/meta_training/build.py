"""Building a meta-dataset from a folder: what is missing, in parallel, journalled as it ends."""

import hashlib
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from fspl_tpot.data.dataset import Dataset, validate_input
from fspl_tpot.data.target import CLASSIFICATION, encode_target
from fspl_tpot.io.header import find_column, fold_name
from fspl_tpot.io.reading import content_hash, read_header, read_table
from fspl_tpot.io.table_file import table_name
from fspl_tpot.meta.features import FEATURE_VERSIONS, describe_table
from fspl_tpot.meta_training.distractors import add_distractors, draw_kind
from fspl_tpot.meta_training.gene_predictions import (
    has_predictions,
    predict_genes,
    predictions_path,
    write_predictions,
)
from fspl_tpot.meta_training.protocol import Protocol, candidate_version, measure
from fspl_tpot.meta_training.score_store import ScoreStore, write_part
from fspl_tpot.runtime.errors import describe_error, is_timeout, too_slow
from fspl_tpot.runtime.runner import TaskRunner
from fspl_tpot.runtime.storage import PathLike, check_writable, exclusive
from fspl_tpot.selection.spec import PipelineSpec

JournalEntry = dict[str, Any]


class _Work(NamedTuple):
    """What one table still lacks."""

    path: Path
    table: dict[str, str]
    repeats: dict[int, list[PipelineSpec]]
    features: list[str]
    lacks_predictions: bool = False
    #: The kind that is added to the table, if this is its variant.
    distractors: str | None = None

    @property
    def steps(self) -> int:
        return len(self.repeats) + bool(self.features) + self.lacks_predictions


@dataclass(frozen=True)
class Build:
    """The arguments of ``MetaDataset.build``."""

    folder: Path
    target: str
    out: Path
    manifest: PathLike | None
    candidates: Sequence[PipelineSpec]
    protocol: Protocol
    repeats: int
    drop: Sequence[str]
    time_limit: float | None
    distractors: float
    portfolio: bool

    def run(self, n_jobs: int | None, progress: Callable[[int, int], None] | None) -> ScoreStore:
        """Compute what ``out`` lacks."""
        if self.repeats < 1 or not self.candidates:
            raise ValueError("A build needs at least one repeat and one candidate.")
        if self.distractors and not self.portfolio:
            warnings.warn("Distractors are only for a portfolio, so none is added.", stacklevel=3)
        if self.time_limit is not None and not self.time_limit > 0:
            raise ValueError(f"The time limit must be above zero, got {self.time_limit!r}.")
        tables, is_new = self._find_tables(), not self.out.exists()
        self._check_out()
        self.out.mkdir(exist_ok=True)
        try:
            with (
                exclusive(self.out / ".fspl-lock", self.out),
                TaskRunner(_run_step, n_jobs) as runner,
            ):
                return self._complete(self._open(), tables, runner, progress)
        finally:
            if is_new and not any(self.out.iterdir()):
                self.out.rmdir()

    def _complete(
        self,
        meta: ScoreStore,
        tables: dict[str, Path],
        runner: TaskRunner,
        progress: Callable[[int, int], None] | None,
    ) -> ScoreStore:
        plan = list(self._plan(tables, meta))
        total = sum(work.steps for work in plan)
        # Tables with nothing to compute may still have a new name or family.
        parts: list[JournalEntry] = [{"table": work.table} for work in plan if not work.steps]
        meta._absorb(part for part in parts if _succeeded(part))
        started = False
        table_of_step = [work.table for work in plan for _ in range(work.steps)]
        results = runner.run(step for work in plan for step in self._steps(work))
        for done, result in enumerate(results, start=1):
            table = table_of_step[result.position]
            part = _failure(table, result.error) if result.error else result.value
            parts.append(part)
            if _succeeded(part):
                if not started:  # Only now, so that a wrong target leaves nothing behind.
                    meta.save(self.out)
                    started = True
                if predictions := part.pop("predictions", None):
                    write_predictions(predictions_path(self.out, table["hash"]), predictions)
                write_part(self.out, done, part)
            if progress:
                progress(done, total)
        failed = {p["table"]["name"]: p["table"] for p in parts if not _succeeded(p)}
        if not any(map(_succeeded, parts)):
            name, table = next(iter(failed.items()))
            raise ValueError(f"No table in {self.folder} could be used. {name}: {table['status']}")
        meta._absorb(filter(_succeeded, parts))
        for name in meta.tables.loc[meta.tables["status"] == "ok", "name"]:
            if lost := failed.pop(name, None):
                warnings.warn(f"Keeping what {name} has so far; {lost['status']}", stacklevel=4)
        meta._absorb({"table": table} for table in failed.values())
        meta.save(self.out)
        return meta

    def _check_out(self) -> None:
        check_writable(self.out / "meta.json" if self.out.is_dir() else self.out)
        if not (self.out / "meta.json").exists():
            ours = ("scores.csv.xz", "features.csv", ".fspl-")  # Left by a kill in the first save.
            if self.out.is_file() or any(not p.name.startswith(ours) for p in self.out.glob("*")):
                raise ValueError(f"{self.out} exists and is not a meta-dataset. Name a new folder.")

    def _open(self) -> ScoreStore:
        if not (self.out / "meta.json").exists():
            return ScoreStore(self.protocol)
        meta = ScoreStore.load(self.out)
        if meta.protocol != self.protocol:
            raise ValueError(
                f"{self.out} was built with {meta.protocol}, and scores from {self.protocol} "
                "cannot be mixed in. Use the same settings, or another folder."
            )
        return meta

    def _find_tables(self) -> dict[str, Path]:
        if not self.folder.is_dir():
            raise FileNotFoundError(f"There is no folder {self.folder}.")
        manifest = self.manifest and Path(self.manifest).resolve()
        tables: dict[str, Path] = {}
        for path in sorted(self.folder.iterdir()):
            name = table_name(path)
            if name and not name.startswith((".", "~$")) and path.resolve() != manifest:
                if name in tables:
                    raise ValueError(f"{tables[name]} and {path} share the name {name!r}.")
                tables[name] = path
        if not tables:
            raise ValueError(f"There is no table in {self.folder}.")
        return tables

    def _origins(self, meta: ScoreStore) -> dict[str, dict[str, str]]:
        """Family and source by name: from the manifest, or else as an earlier build had them."""
        origins = meta.tables.set_index("name")[["family", "source"]].to_dict("index")
        if self.manifest is not None:
            listed = read_table(self.manifest, as_text=True).fillna("").rename(columns=fold_name)
            for column in ("name", "family"):
                find_column(listed.columns, column)
            for row in listed.to_dict("records"):
                name = table_name(Path(row["name"].strip())) or row["name"].strip()
                family = row["family"].strip() or name
                origins[name] = {"family": family, "source": row.get("source", "")}
        return origins

    def _plan(self, tables: dict[str, Path], meta: ScoreStore) -> Iterator[_Work]:
        origins = self._origins(meta)
        seen: dict[str, str] = {}
        roles = meta.tables[meta.tables["status"] == "ok"].set_index("name")[["target", "dropped"]]
        status = meta.scores["status"]
        same_limit = self.time_limit and describe_error(too_slow(self.time_limit))
        retry = status.map(is_timeout).astype(bool) & (status != same_limit)
        recorded = meta.scores[meta.scores["metric"].isin(self.protocol.recorded) & ~retry]
        counts = recorded.groupby(["hash", "candidate", "repeat", "version"]).size()
        scored = set(counts.index[counts == len(self.protocol.recorded)])
        described = set(meta.features[["hash", "feature", "version"]].itertuples(False, None))
        candidates = list(dict.fromkeys(self.candidates))

        def lacking(
            digest: str, specs: list[PipelineSpec], features: Iterable[str]
        ) -> tuple[dict[int, list[PipelineSpec]], list[str], bool]:
            repeats = {
                repeat: [
                    s for s in specs if (digest, s.name, repeat, candidate_version(s)) not in scored
                ]
                for repeat in range(self.repeats)
            }
            names = [f for f in features if (digest, f, FEATURE_VERSIONS[f]) not in described]
            stored = predictions_path(self.out, digest)
            predicts = self.portfolio and not has_predictions(stored, self.time_limit)
            return {repeat: specs for repeat, specs in repeats.items() if specs}, names, predicts

        for name, path in tables.items():
            origin = origins.get(name, {"family": name, "source": ""})
            target = fold_name(self.target)
            table = {"name": name, "hash": f"unread:{name}", **origin, "target": target}
            table |= {"dropped": "", "status": "ok"}
            try:
                header = set(map(fold_name, read_header(path)))
                dropped = sorted(header.intersection(map(fold_name, self.drop)))
                digest, table["dropped"] = _table_hash(path, target, *dropped), ",".join(dropped)
                if seen.setdefault(digest, name) != name:
                    raise ValueError(f"It is a copy of {seen[digest]}.")
            except (OSError, ValueError) as error:
                yield _Work(path, {**table, "status": describe_error(error)}, {}, [])
                continue
            if name in roles.index and (was := roles.loc[name].to_dict()).items() - table.items():
                raise ValueError(
                    f"{self.out} has {name} with {was}. Another target or other dropped columns "
                    "would replace its scores. Use the same, or another folder."
                )
            yield _Work(
                path, table | {"hash": digest}, *lacking(digest, candidates, FEATURE_VERSIONS)
            )
            kind = draw_kind(digest, len(header), self.distractors)
            if kind and self.portfolio:
                variant = table | {"name": f"{name}+{kind}", "hash": f"{digest}+{kind}"}
                yield _Work(path, variant, *lacking(variant["hash"], [], ()), kind)

    def _steps(self, work: _Work) -> Iterator[Any]:
        """The table is read here, so that workers need no access to the folder."""
        if not work.steps:
            return
        try:
            frame = read_table(work.path)
            y = frame.pop(find_column(frame.columns, self.target))
            dropped = frame.columns.map(fold_name).isin([fold_name(name) for name in self.drop])
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", UserWarning)  # They would not name the table.
                X, task = frame.loc[:, ~dropped], self.protocol.task
                data = validate_input(X, y, task=task, regressor="the task regression")
                if work.distractors:
                    data = self.protocol.sample(data, 0)
                    X = add_distractors(data.raw, work.distractors, self.protocol.seed)
                    data = validate_input(X, data.target)
            samples = {repeat: self.protocol.sample(data, repeat) for repeat in work.repeats}
            for_genes = self.protocol.sample(data, 0) if work.lacks_predictions else None
        except (OSError, ValueError) as error:
            yield from [partial(dict, _failure(work.table, error))] * work.steps
            return
        if work.features:
            yield partial(
                _step,
                work.table,
                "features",
                _describe,
                replace(data, original=None),
                work.features,
            )
        for repeat, sample in samples.items():
            arguments = (work.repeats[repeat], self.protocol, repeat, self.time_limit)
            yield partial(
                _step, work.table, "scores", measure, replace(sample, original=None), *arguments
            )
        if for_genes is not None:
            sample = replace(for_genes, original=None)
            yield partial(_predictions_step, work.table, sample, self.protocol, self.time_limit)


def infer_task(folder: Path, target: str, out: Path) -> str:
    """The task that ``out`` already has, or else that of most of the first five tables."""
    if (out / "meta.json").exists():
        return ScoreStore.load(out).protocol.task
    tasks: list[str] = []
    for path in filter(table_name, sorted(folder.glob("*"))):
        if len(tasks) < 5:
            with suppress(OSError, ValueError):
                frame = read_table(path)
                y = frame[find_column(frame.columns, target)]
                tasks.append(encode_target(y, len(y)).task)
    return max([CLASSIFICATION, *tasks], key=tasks.count)


def _table_hash(path: Path, *salt: str) -> str:
    """A digest of a file, or of a Parquet folder's parts with their paths, which hold its keys."""
    if not path.is_dir():
        return content_hash(path, *salt)
    parts = sorted(p for p in path.rglob("[!._]*") if p.is_file())
    named = [f"{part.relative_to(path).as_posix()} {content_hash(part)}" for part in parts]
    return hashlib.sha256("\n".join([*salt, *named]).encode()).hexdigest()[:16]


def _succeeded(part: JournalEntry) -> bool:
    return part["table"]["status"] == "ok"


def _describe(data: Dataset, names: list[str]) -> list[list[Any]]:
    values = describe_table(data, names)
    return [[name, float(f"{values[name]:.6g}"), FEATURE_VERSIONS[name]] for name in names]


def _step(
    table: dict[str, str], kind: str, compute: Callable[..., Any], *arguments: Any
) -> JournalEntry:
    return {"table": table, kind: [[table["hash"], *row] for row in compute(*arguments)]}


def _predictions_step(table: dict[str, str], *arguments: Any) -> JournalEntry:
    return {"table": table, "predictions": predict_genes(*arguments)}


def _run_step(step: Callable[[], JournalEntry]) -> JournalEntry:
    return step()


def _failure(table: dict[str, str], error: Exception) -> JournalEntry:
    return {"table": {**table, "status": describe_error(error)}}
