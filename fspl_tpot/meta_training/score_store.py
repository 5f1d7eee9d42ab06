"""A meta-dataset's rows, and the folder that holds them."""

from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd

from fspl_tpot.io.text_writer import spreadsheet_text
from fspl_tpot.meta_training.protocol import Protocol
from fspl_tpot.runtime.storage import PathLike, atomic_path, read_document, write_document

FORMAT_VERSION = 3
TABLE_COLUMNS = ["name", "hash", "family", "source", "target", "dropped", "status"]
SCORE_COLUMNS = ["hash", "candidate", "repeat", "metric", "value", "status", "version"]
FEATURE_COLUMNS = ["hash", "feature", "value", "version"]
#: The columns that tell one score from another.
_SCORE_KEY = ["hash", "candidate", "repeat", "metric"]
#: The columns that tell one value of a meta-feature from another.
_FEATURE_KEY = ["hash", "feature"]
#: What ``meta.json`` calls itself.
_KIND = "meta-dataset"
#: What a file of the journal calls itself.
_ENTRY_KIND = "meta-dataset part"

#: One table's values for the ``TABLE_COLUMNS``.
TableRow = dict[str, str]
#: The result of one step of a build: its "table", and perhaps rows of "scores" or "features".
JournalEntry = dict[str, Any]
Store = TypeVar("Store", bound="ScoreStore")


class ScoreStore:
    """What a build adds to. ``MetaDataset`` describes the attributes."""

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

    @classmethod
    def load(cls: type[Store], path: PathLike) -> Store:
        """Open a stored meta-dataset, with whatever an unfinished build has added to it.

        Parameters
        ----------
        path : path
            The folder that ``build`` or ``save`` wrote.

        Returns
        -------
        MetaDataset
            Its tables, scores and meta-features.
        """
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
        if not journal and len(meta.features) < index["feature_rows"]:
            raise ValueError(f"{path / 'features.csv'} is truncated: its last rows are missing.")
        meta._absorb(read_document(file, _ENTRY_KIND, FORMAT_VERSION) for file in journal)
        return meta

    def save(self, path: PathLike) -> None:
        """Store as a folder of plain data.

        Parameters
        ----------
        path : path
            The folder. It is made if it does not exist.
        """
        path = Path(path)
        path.mkdir(exist_ok=True)
        self._write_rows(self.scores, path / "scores.csv.xz")
        self._write_rows(self.features, path / "features.csv")
        index = {
            "protocol": asdict(self.protocol),
            "tables": self.tables.to_dict("records"),
            "feature_rows": len(self.features),
        }
        write_document(path / "meta.json", _KIND, FORMAT_VERSION, index, indent=1)
        for file in (path / "journal").glob("*.json"):
            file.unlink()

    def _write_rows(self, rows: pd.DataFrame, path: Path) -> None:
        """Write a CSV file, with each row's table named in a first column for human readers."""
        safe_names = self.tables["name"].map(spreadsheet_text)
        name_by_hash = dict(zip(self.tables["hash"], safe_names, strict=True))
        names = rows["hash"].map(name_by_hash).rename("table")
        with atomic_path(path) as scratch:
            pd.concat([names, rows], axis=1).to_csv(scratch, index=False, lineterminator="\n")

    def _absorb(self, entries: Iterable[JournalEntry]) -> None:
        """Take in results of a build. A table replaces one of the same name or content."""
        new_tables = []
        new_scores = []
        new_features = []
        for entry in entries:
            new_tables.append(entry["table"])
            new_scores += entry.get("scores", [])
            new_features += entry.get("features", [])
        if not new_tables:
            return
        tables = _append(self.tables, new_tables)
        tables = tables.drop_duplicates("hash", keep="last")
        tables = tables.drop_duplicates("name", keep="last")
        self.tables = tables.sort_values("name", ignore_index=True)
        self.scores = self._current_rows(_append(self.scores, new_scores), _SCORE_KEY)
        self.features = self._current_rows(_append(self.features, new_features), _FEATURE_KEY)

    def _current_rows(self, rows: pd.DataFrame, key: list[str]) -> pd.DataFrame:
        """The newest row for each key, without the rows of tables that have been replaced."""
        rows = rows.drop_duplicates(key, keep="last")
        rows = rows[rows["hash"].isin(self.tables["hash"])]
        return rows.astype({"value": float}).sort_values(key, ignore_index=True)


def write_journal_entry(path: Path, number: int, entry: JournalEntry) -> None:
    """Add one finished step of a build to the journal of the meta-dataset at ``path``."""
    (path / "journal").mkdir(exist_ok=True)
    write_document(path / "journal" / f"{number:08}.json", _ENTRY_KIND, FORMAT_VERSION, entry)


def _append(old: pd.DataFrame, rows: list[Any]) -> pd.DataFrame:
    """An empty frame is kept out of ``concat``, where it would change the columns' types."""
    if not rows:
        return old
    new = pd.DataFrame(rows, columns=old.columns)
    if old.empty:
        return new
    return pd.concat([old, new], ignore_index=True)


def _read_rows(path: Path, columns: list[str]) -> pd.DataFrame:
    dtypes = dict.fromkeys(columns, object) | {"value": float, "repeat": int}
    try:
        rows = pd.read_csv(path, usecols=columns, dtype=dtypes)
    except Exception as error:  # Parsers and decompressors each have errors of their own.
        raise ValueError(f"{path} is damaged: {error}") from error
    if rows["version"].isna().any():
        raise ValueError(f"{path} is damaged: a row is cut short.")
    return rows
