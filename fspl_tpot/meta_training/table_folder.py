"""The folder of tables that a build reads: its files, their task, digests and families."""

import hashlib
from pathlib import Path

from fspl_tpot.data.target import CLASSIFICATION, encode_target
from fspl_tpot.io.file_access import table_name
from fspl_tpot.io.header import find_column, fold_name
from fspl_tpot.io.reading import content_hash, read_table
from fspl_tpot.runtime.storage import PathLike

#: The task of a folder is inferred from this many of its tables.
_N_TABLES_FOR_TASK = 5
#: The names of hidden files and of Excel's lock files start with these.
_IGNORED_PREFIXES = (".", "~$")


def find_tables(folder: Path, manifest: PathLike | None) -> dict[str, Path]:
    """Each table's path by its name. The manifest may lie among them, and is left out."""
    if not folder.is_dir():
        raise FileNotFoundError(f"There is no folder {folder}.")
    manifest_path = Path(manifest).resolve() if manifest else None
    tables: dict[str, Path] = {}
    for path in sorted(folder.iterdir()):
        name = table_name(path)
        if not name or name.startswith(_IGNORED_PREFIXES) or path.resolve() == manifest_path:
            continue
        if name in tables:
            raise ValueError(f"{tables[name]} and {path} share the name {name!r}.")
        tables[name] = path
    if not tables:
        raise ValueError(f"There is no table in {folder}.")
    return tables


def infer_task(folder: Path, target: str) -> str:
    """The task of most of the first five tables that can be read. Classification wins a tie."""
    tasks: list[str] = []
    for path in sorted(folder.glob("*")):
        if not table_name(path):
            continue
        try:
            frame = read_table(path)
            y = frame[find_column(frame.columns, target)]
            tasks.append(encode_target(y, len(y)).task)
        except (OSError, ValueError):
            continue  # The build itself records what is wrong with this table.
        if len(tasks) == _N_TABLES_FOR_TASK:
            break
    return max([CLASSIFICATION, *tasks], key=tasks.count)


def table_hash(path: Path, *salt: str) -> str:
    """A digest of a file, or of a Parquet folder's parts with their paths, which hold its keys."""
    if not path.is_dir():
        return content_hash(path, *salt)
    lines = list(salt)
    for part in sorted(path.rglob("[!._]*")):
        if part.is_file():
            lines.append(f"{part.relative_to(path).as_posix()} {content_hash(part)}")
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()[:16]


def read_manifest(path: PathLike) -> dict[str, dict[str, str]]:
    """The family and the source of each table that a manifest lists, by the table's name."""
    manifest = read_table(path, as_text=True).fillna("").rename(columns=fold_name)
    for required in ("name", "family"):
        find_column(manifest.columns, required)  # It raises an error if the column is missing.
    origins = {}
    for row in manifest.to_dict("records"):
        listed = row["name"].strip()
        name = table_name(Path(listed)) or listed  # It may be listed with its file's extension.
        family = row["family"].strip() or name
        origins[name] = {"family": family, "source": row.get("source", "")}
    return origins
