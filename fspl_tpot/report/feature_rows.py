"""The selection page's table of features, with every cell as text."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from fspl_tpot.display.wording import show_number
from fspl_tpot.selection.evidence import PASSING_Q
from fspl_tpot.selector.explanation import LEAST_FREQUENCY
from fspl_tpot.selector.verdict import Verdict

_OUTCOMES = {
    "reference": "Kept",
    "kept": "Kept",
    "always_keep": "Kept on request",
    "max_features": "Dropped for lack of room",
    "embedded": "Dropped as adding too little",
    "filter": "Dropped for lack of evidence",
    "constant": "Dropped as constant",
    "set aside": "Dropped as an identifier",
}
_COPY = "Dropped as a copy of another feature"
_SELDOM_KEPT = "It is related to the target, but other rows would mostly not keep it."
#: A cell names this many substitutes.
_MAX_NAMED = 8


def feature_rows(columns: pd.DataFrame, verdict: Verdict) -> pd.DataFrame:
    """One row per feature, by rank."""
    columns = columns.sort_values("rank")
    names = pd.Series([str(name) for name in columns.index], dtype=object)
    is_dropped_copy = columns["correlation"].notna() & ~columns["kept"]
    is_leak = names.isin(verdict.leaks).to_numpy()
    is_suspect = names.isin(verdict.suspects).to_numpy()
    outcomes = columns["stage"].map(_OUTCOMES).mask(is_dropped_copy, _COPY)
    reasons = _reasons(columns, is_dropped_copy)
    reasons = reasons.mask(is_leak, "It is a copy of the target.")
    reasons = reasons.mask(is_suspect, "It alone predicts the target almost perfectly.")
    substitutes = _substitutes(columns)
    return pd.DataFrame(
        {
            "name": names.to_numpy(),
            "outcome": outcomes.to_numpy(),
            "mark": np.select([is_leak, is_suspect], ["Leak", "Possible leak"], ""),
            "importance": [_show_share(share) for share in columns["importance"]],
            "q_value": [_show_q_value(q_value) for q_value in columns["q_value"]],
            "frequency": [_show_share(share) for share in columns["frequency"]],
            "substitutes": [_join_first(substitutes.get(name, [])) for name in names],
            "reason": reasons.to_numpy(),
            "kept": columns["kept"].to_numpy(),
        }
    )


def packed_rows(features: pd.DataFrame) -> dict[str, Any]:
    """The table for the script. A text that repeats is written once, to keep a wide table small."""
    fields = {}
    for field in features.columns.drop("name"):
        codes, texts = pd.factorize(features[field])
        fields[field] = [codes.tolist(), texts.tolist()]
    return {"names": features["name"].tolist(), "fields": fields}


def _reasons(columns: pd.DataFrame, is_dropped_copy: pd.Series) -> pd.Series:
    """The selector's reasons as sentences. Those name an original only if it is kept."""
    reasons = "It " + columns["reason"].astype(str) + "."
    is_related = (columns["stage"] == "kept") & (columns["q_value"] <= PASSING_Q)
    reasons = reasons.mask(is_related & (columns["frequency"] < LEAST_FREQUENCY), _SELDOM_KEPT)
    has_kept_original = columns["reason"].str.contains(" a copy of ")
    originals = columns["duplicates"].map(repr).astype(str)
    repeats = "It repeats " + originals + ", which is dropped too."
    return reasons.mask(is_dropped_copy & ~has_kept_original, repeats)


def _substitutes(columns: pd.DataFrame) -> dict[str, list[str]]:
    """By name, a feature's copies and its original, each with their correlation."""
    substitutes = defaultdict(list)
    copies = columns[columns["correlation"].notna()]
    for name, original, correlation in copies[["duplicates", "correlation"]].itertuples():
        substitutes[str(name)].append(f"{original} ({correlation:.2f})")
        substitutes[str(original)].append(f"{name} ({correlation:.2f})")
    return substitutes


def _show_share(share: float) -> str:
    if pd.isna(share):
        return ""
    if 0 < share < 0.005:
        return "< 1%"
    return f"{share:.0%}"


def _show_q_value(q_value: float) -> str:
    return "< 0.001" if q_value < 0.001 else show_number(q_value, 2)


def _join_first(parts: list[str]) -> str:
    text = ", ".join(parts[:_MAX_NAMED])
    if len(parts) > _MAX_NAMED:
        text += f" and {len(parts) - _MAX_NAMED:,} more"
    return text
