"""What a build is asked for, and which part of that a meta-dataset still lacks."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from fspl_tpot.io.header import fold_name
from fspl_tpot.io.reading import read_header
from fspl_tpot.meta.features import FEATURE_VERSIONS
from fspl_tpot.meta_training.distractors import draw_kind
from fspl_tpot.meta_training.gene_predictions import has_predictions, predictions_path
from fspl_tpot.meta_training.protocol import Protocol, candidate_version
from fspl_tpot.meta_training.score_store import ScoreStore, TableRow
from fspl_tpot.meta_training.table_folder import read_manifest, table_hash
from fspl_tpot.runtime.errors import describe_error, is_timeout, too_slow
from fspl_tpot.runtime.storage import PathLike
from fspl_tpot.selection.spec import PipelineSpec


@dataclass(frozen=True)
class BuildOptions:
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


@dataclass(frozen=True)
class TableWork:
    """What one table still lacks."""

    path: Path
    table: TableRow
    #: By repeat, the candidates to score. A repeat that is complete is left out.
    candidates: dict[int, list[PipelineSpec]] = field(default_factory=dict)
    #: The names of the meta-features to compute.
    features: list[str] = field(default_factory=list)
    lacks_predictions: bool = False
    #: The kind of distractors that is added to the table, if this is its variant.
    distractors: str | None = None

    @property
    def n_steps(self) -> int:
        """One step for each repeat, one for the meta-features and one for the predictions."""
        count = len(self.candidates)
        if self.features:
            count += 1
        if self.lacks_predictions:
            count += 1
        return count


class BuildPlanner:
    """Compares the tables of a folder with what a meta-dataset holds of them."""

    def __init__(self, options: BuildOptions, meta: ScoreStore) -> None:
        self.options = options
        stored = meta.tables.set_index("name")
        # A table keeps the family and the source of an earlier build, unless the manifest lists it.
        self._origins = stored[["family", "source"]].to_dict("index")
        if options.manifest is not None:
            self._origins |= read_manifest(options.manifest)
        usable = stored[stored["status"] == "ok"]
        self._column_roles = usable[["target", "dropped"]].to_dict("index")
        self._scored = _finished_scores(meta, options.time_limit)
        described = meta.features[["hash", "feature", "version"]]
        self._described = set(described.itertuples(index=False, name=None))

    def plan(self, paths: dict[str, Path]) -> list[TableWork]:
        """The work for each table, and for each variant with distractors."""
        plan = []
        name_by_digest: dict[str, str] = {}
        for name, path in paths.items():
            table = self._unread_table(name)
            try:
                header = {fold_name(column) for column in read_header(path)}
                dropped = sorted(header & {fold_name(column) for column in self.options.drop})
                digest = table_hash(path, table["target"], *dropped)
                table["dropped"] = ",".join(dropped)
                if digest in name_by_digest:
                    raise ValueError(f"It is a copy of {name_by_digest[digest]}.")
            except (OSError, ValueError) as error:
                table["status"] = describe_error(error)
                plan.append(TableWork(path, table))
                continue
            name_by_digest[digest] = name
            table["hash"] = digest
            self._check_same_column_roles(table)
            plan.append(self._work_on_table(path, table))
            kind = draw_kind(digest, len(header), self.options.distractors)
            if kind and self.options.portfolio:
                plan.append(self._work_on_variant(path, table, kind))
        return plan

    def _unread_table(self, name: str) -> TableRow:
        origin = self._origins.get(name, {"family": name, "source": ""})
        return {
            "name": name,
            "hash": f"unread:{name}",
            "family": origin["family"],
            "source": origin["source"],
            "target": fold_name(self.options.target),
            "dropped": "",
            "status": "ok",
        }

    def _check_same_column_roles(self, table: TableRow) -> None:
        name = table["name"]
        before = self._column_roles.get(name)
        now = {"target": table["target"], "dropped": table["dropped"]}
        if before is not None and before != now:
            raise ValueError(
                f"{self.options.out} has {name} with {before}. Another target or other dropped "
                "columns would replace its scores. Use the same, or another folder."
            )

    def _work_on_table(self, path: Path, table: TableRow) -> TableWork:
        digest = table["hash"]
        return TableWork(
            path,
            table,
            candidates=self._missing_candidates(digest),
            features=self._missing_features(digest),
            lacks_predictions=self._lacks_predictions(digest),
        )

    def _work_on_variant(self, path: Path, table: TableRow, kind: str) -> TableWork:
        """A variant serves only the portfolio, so it needs no scores and no meta-features."""
        variant = table | {"name": f"{table['name']}+{kind}", "hash": f"{table['hash']}+{kind}"}
        lacks_predictions = self._lacks_predictions(variant["hash"])
        return TableWork(path, variant, lacks_predictions=lacks_predictions, distractors=kind)

    def _missing_candidates(self, digest: str) -> dict[int, list[PipelineSpec]]:
        candidates = dict.fromkeys(self.options.candidates)  # One that is given twice counts once.
        missing: dict[int, list[PipelineSpec]] = {}
        for repeat in range(self.options.repeats):
            for spec in candidates:
                if (digest, spec.name, repeat, candidate_version(spec)) not in self._scored:
                    missing.setdefault(repeat, []).append(spec)
        return missing

    def _missing_features(self, digest: str) -> list[str]:
        return [
            name
            for name, version in FEATURE_VERSIONS.items()
            if (digest, name, version) not in self._described
        ]

    def _lacks_predictions(self, digest: str) -> bool:
        if not self.options.portfolio:
            return False
        path = predictions_path(self.options.out, digest)
        return not has_predictions(path, self.options.time_limit)


def _finished_scores(meta: ScoreStore, time_limit: float | None) -> set[tuple[str, str, int, str]]:
    """The hash, candidate, repeat and version of each run that need not be made again.

    A failure counts as finished too, except for a time-out under another limit than this one.
    """
    status = meta.scores["status"]
    deserves_retry = status.map(is_timeout).astype(bool)
    if time_limit is not None:
        deserves_retry &= status != describe_error(too_slow(time_limit))
    metrics = meta.protocol.recorded
    rows = meta.scores[meta.scores["metric"].isin(metrics) & ~deserves_retry]
    n_metrics = rows.groupby(["hash", "candidate", "repeat", "version"]).size()
    return set(n_metrics.index[n_metrics == len(metrics)])
