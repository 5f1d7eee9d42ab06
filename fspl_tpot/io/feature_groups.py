"""Reading groups of features, and their costs, from a file."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from fspl_tpot.io.header import find_column, fold_name
from fspl_tpot.io.reading import read_table

#: The two forms of a JSON file, as an error shows them.
_JSON_FORM = '{"group": ["feature", ...]} or {"group": {"features": [...], "cost": 3}}'


def read_feature_groups(path: Path, names: pd.Index) -> tuple[dict[str, list], dict[str, Any]]:
    """The selector's ``feature_groups`` and ``costs``, for a table with the columns ``names``.

    The file is a table with the columns ``feature``, and ``group`` or ``cost`` or both; or JSON.
    """
    if path.suffix.lower() == ".json":
        groups, costs = _from_json(path)
    else:
        groups, costs = _from_table(path)
    columns_by_group = {}
    for group, features in groups.items():
        columns_by_group[group] = [find_column(names, str(feature)) for feature in features]
    return columns_by_group, costs


def _from_json(path: Path) -> tuple[dict[str, list], dict[str, Any]]:
    wrong_form = f"{path} must have the form {_JSON_FORM}."
    try:
        entries = json.loads(path.read_bytes())
    except ValueError as error:
        raise ValueError(wrong_form) from error
    if not isinstance(entries, dict):
        raise ValueError(wrong_form)

    groups = {}
    costs = {}
    for group, entry in entries.items():
        if not isinstance(entry, dict):
            entry = {"features": entry}
        if not isinstance(entry.get("features"), list):
            raise ValueError(wrong_form)
        groups[group] = entry["features"]
        if "cost" in entry:
            costs[group] = entry["cost"]
    return groups, costs


def _from_table(path: Path) -> tuple[dict[str, list], dict[str, Any]]:
    table = read_table(path, as_text=True).rename(columns=fold_name)
    if "feature" not in table or {"group", "cost"}.isdisjoint(table.columns):
        raise ValueError(f"{path} needs the column feature, and group or cost or both.")
    features = table["feature"].fillna("").str.strip()
    group_of_row = table.get("group", features).fillna("").str.strip()
    # A feature without a group is a group of its own.
    group_of_row = group_of_row.where(group_of_row != "", features)
    costs = _costs_from_table(path, group_of_row) if "cost" in table else {}
    groups = features[features != ""].groupby(group_of_row).agg(list)
    return groups.to_dict(), costs


def _costs_from_table(path: Path, group_of_row: pd.Series) -> dict[str, Any]:
    """Each group's cost. The table is read again, this time with its numbers parsed."""
    costs = read_table(path).rename(columns=fold_name)["cost"]
    if not pd.api.types.is_numeric_dtype(costs):
        raise ValueError(f"In {path}, every cost must be a number.")
    by_group = costs.groupby(group_of_row)
    has_several = by_group.nunique() > 1
    if has_several.any():
        raise ValueError(f"In {path}, the group {has_several.idxmax()!r} has more than one cost.")
    return by_group.first().dropna().to_dict()
