"""Reading groups of features, and their costs, from a file."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from fspl_tpot.io.header import find_column, fold_name
from fspl_tpot.io.reading import read_table

_JSON_FORM = '{"group": ["feature", ...]} or {"group": {"features": [...], "cost": 3}}'


def read_feature_groups(path: Path, names: pd.Index) -> tuple[dict[str, list], dict[str, Any]]:
    """The selector's ``feature_groups`` and ``costs``, for a table with the columns ``names``.

    The file is a table with the columns ``feature``, and ``group`` or ``cost`` or both; or JSON.
    """
    groups, costs = _from_json(path) if path.suffix.lower() == ".json" else _from_table(path)
    return {
        g: [find_column(names, str(f)) for f in features] for g, features in groups.items()
    }, costs


def _from_json(path: Path) -> tuple[dict[str, list], dict[str, Any]]:
    try:
        found = json.loads(path.read_bytes())
        found = {g: v if isinstance(v, dict) else {"features": v} for g, v in found.items()}
        groups = {group: [] + value["features"] for group, value in found.items()}
    except (ValueError, AttributeError, KeyError, TypeError) as error:
        raise ValueError(f"{path} must have the form {_JSON_FORM}.") from error
    return groups, {group: value["cost"] for group, value in found.items() if "cost" in value}


def _from_table(path: Path) -> tuple[dict[str, list], dict[str, Any]]:
    table = read_table(path, as_text=True).rename(columns=fold_name)
    if "feature" not in table or {"group", "cost"}.isdisjoint(table.columns):
        raise ValueError(f"{path} needs the column feature, and group or cost or both.")
    features = table["feature"].fillna("").str.strip()
    group = table.get("group", features).fillna("").str.strip().where(lambda g: g != "", features)
    costs = {}
    if "cost" in table:
        cost = read_table(path).rename(columns=fold_name)["cost"]
        if not pd.api.types.is_numeric_dtype(cost):
            raise ValueError(f"In {path}, every cost must be a number.")
        if (differs := cost.groupby(group).nunique() > 1).any():
            raise ValueError(f"In {path}, the group {differs.idxmax()!r} has more than one cost.")
        costs = cost.groupby(group).first().dropna().to_dict()
    return features[features != ""].groupby(group).agg(list).to_dict(), costs
