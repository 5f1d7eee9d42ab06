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
_KIND, _PART_KIND = "meta-dataset", "meta-dataset part"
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
        meta._absorb(read_document(part, _PART_KIND, FORMAT_VERSION) for part in journal)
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
        names = dict(
            zip(self.tables["hash"], self.tables["name"].map(spreadsheet_text), strict=True)
        )
        for name, rows in (("scores.csv.xz", self.scores), ("features.csv", self.features)):
            named = pd.concat([rows["hash"].map(names).rename("table"), rows], axis=1)
            with atomic_path(path / name) as scratch:
                named.to_csv(scratch, index=False, lineterminator="\n")
        index = {"protocol": asdict(self.protocol), "tables": self.tables.to_dict("records")}
        counted = index | {"feature_rows": len(self.features)}
        write_document(path / "meta.json", _KIND, FORMAT_VERSION, counted, indent=1)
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
