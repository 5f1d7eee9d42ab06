"""The selection page's table of features, with every cell as text."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from fspl_tpot.display.wording import show_number
from fspl_tpot.selector.verdict import Verdict

_OUTCOMES = {
    "kept": "Kept",
    "always_keep": "Kept on request",
    "max_features": "Dropped for lack of room",
    "embedded": "Dropped as adding too little",
    "filter": "Dropped for lack of evidence",
    "constant": "Dropped as constant",
    "set aside": "Dropped as an identifier or free text",
}
_COPY = "Dropped as a copy of another feature"
_MAX_NAMED = 8


def feature_rows(columns: pd.DataFrame, verdict: Verdict) -> pd.DataFrame:
    """One row per feature, by rank."""
    columns = columns.sort_values("rank")
    names = pd.Series(list(map(str, columns.index)), dtype=object)
    substitutes, is_copy = defaultdict(list), columns["correlation"].notna()
    for name, original, value in columns[is_copy][["duplicates", "correlation"]].itertuples():
        substitutes[str(name)].append(f"{original} ({value:.2f})")
        substitutes[str(original)].append(f"{name} ({value:.2f})")
    reason, is_copy = "It " + columns["reason"].astype(str) + ".", is_copy & ~columns["kept"]
    copy = "It repeats " + columns["duplicates"].map(repr).astype(str) + ", which is dropped too."
    has_no_kept_original = ~columns["reason"].str.contains(" a copy of ")
    reason = reason.mask(is_copy & has_no_kept_original, copy)
    is_leak, is_suspect = (
        names.isin(some).to_numpy() for some in (verdict.leaks, verdict.suspects)
    )
    reason = reason.mask(is_leak, "It is a copy of the target.")
    reason = reason.mask(is_suspect, "It alone predicts the target almost perfectly.")
    return pd.DataFrame(
        {
            "name": names.to_numpy(),
            "outcome": columns["stage"].map(_OUTCOMES).mask(is_copy, _COPY).to_numpy(),
            "mark": np.select([is_leak, is_suspect], ["Leak", "Possible leak"], ""),
            "importance": list(map(_show_share, columns["importance"])),
            "q_value": list(map(_show_q, columns["q_value"])),
            "frequency": list(map(_show_share, columns["frequency"])),
            "substitutes": [_joined(substitutes.get(name, [])) for name in names],
            "reason": reason.to_numpy(),
            "kept": columns["kept"].to_numpy(),
        }
    )


def packed_rows(features: pd.DataFrame) -> dict[str, Any]:
    """The table for the script. A text that repeats is written once, to keep a wide table small."""
    factors = {name: pd.factorize(features[name]) for name in features.columns[1:]}
    return {
        "names": features["name"].tolist(),
        "fields": {name: [part.tolist() for part in pair] for name, pair in factors.items()},
    }


def _show_share(share: float) -> str:
    return "" if pd.isna(share) else "< 1%" if 0 < share < 0.005 else f"{share:.0%}"


def _show_q(q: float) -> str:
    return "< 0.001" if q < 0.001 else show_number(q, 2)


def _joined(parts: list[str]) -> str:
    more = len(parts) - _MAX_NAMED
    return ", ".join(parts[:_MAX_NAMED]) + f" and {more:,} more" * (more > 0)
