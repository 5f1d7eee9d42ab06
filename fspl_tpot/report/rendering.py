"""Filling the report's template."""

from collections import defaultdict
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from fspl_tpot.display.wording import show_number
from fspl_tpot.report.chart import lay_out
from fspl_tpot.report.feature_plots import Picture
from fspl_tpot.report.subset_scores import MAX_ROWS
from fspl_tpot.report.summary import LEAST_AGREEMENT, Summary
from fspl_tpot.selector.substitutes import LEAST_CORRELATION
from fspl_tpot.selector.verdict import explain_method

_OUTCOMES = {
    "kept": "Kept",
    "always_keep": "Kept on request",
    "max_features": "Dropped for lack of room",
    "embedded": "Dropped as adding too little",
    "filter": "Dropped for lack of evidence",
    "constant": "Dropped as constant",
    "set aside": "Dropped as an identifier or free text",
}
_COPY = "Dropped as a substitute for a kept feature"
_MAX_NAMED = 8


def render(summary: Summary, title: str, warnings: list[str], pictures: list[Picture]) -> str:
    """The page. Every value is escaped."""
    found, selector = summary.found, summary.selector
    templates = Environment(
        loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined
    )
    templates.filters |= {"count": "{:,.0f}".format, "number": show_number, "score": summary.score}
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    features = _features(summary)
    sizes = found.lists.assign(score=found.curve.mean(), error=found.curve.sem())
    return templates.get_template("selection.html").render(
        title=title,
        warnings=warnings,
        pictures=pictures,
        summary=summary,
        findings=summary.findings,
        found=found,
        selector=selector,
        features=features,
        kept=features[features["kept"]],
        dropped=features[~features["kept"]].groupby("outcome", sort=False)["name"],
        sizes=list(sizes.assign(in_doubt=sizes["agreement"] < LEAST_AGREEMENT).itertuples()),
        chart=lay_out(found.curve, summary.findings.dummy_score),
        data=_packed(features) | {"order": (found.columns["rank"].iloc[found.order] - 1).tolist()},
        method=list(explain_method(selector)),
        candidates=zip(
            selector.recommendation_.pipelines, selector.race_.itertuples(), strict=True
        ),
        least_correlation=LEAST_CORRELATION,
        max_rows=MAX_ROWS,
    )


def _features(summary: Summary) -> pd.DataFrame:
    """One row per feature, by rank, with its cells as text."""
    columns, n_folds = summary.found.columns.sort_values("rank"), summary.found.n_folds
    # The first release recorded no evidence.
    evidence = columns.reindex(columns=["importance", "q_value", "reason"])
    names = pd.Series(list(map(str, columns.index)), dtype=object)
    substitutes, copies = defaultdict(list), columns[columns["correlation"].notna()]
    for name, original, value in copies[["duplicates", "correlation"]].itertuples():
        substitutes[str(name)].append(f"{original} ({value:.2f})")
        substitutes[str(original)].append(f"{name} ({value:.2f})")
    outcome = columns["stage"].map(_OUTCOMES)
    has_kept_original = columns["duplicates"].isin(columns.index[columns["kept"]].tolist())
    outcome = outcome.mask(has_kept_original & ~columns["kept"], _COPY)
    reason = ("It " + evidence["reason"].astype("string") + ".").fillna("")
    is_leak = names.isin(summary.selector.leaks_).to_numpy()
    is_suspect = names.isin(summary.suspects).to_numpy()
    reason = reason.mask(is_leak, "It is a copy of the target.")
    reason = reason.mask(is_suspect, "It alone predicts the target almost perfectly.")
    return pd.DataFrame(
        {
            "name": names.to_numpy(),
            "outcome": outcome.to_numpy(),
            "mark": pd.Series("", names.index)
            .mask(is_leak, "Leak")
            .mask(is_suspect, "Possible leak"),
            "importance": [_show_share(share) for share in evidence["importance"]],
            "q_value": [_show_q(q) for q in evidence["q_value"]],
            "frequency": [
                f"{round(share * n_folds)} of {n_folds}" for share in columns["survival"]
            ],
            "substitutes": [_joined(substitutes.get(name, [])) for name in names],
            "reason": reason.to_numpy(),
            "kept": columns["kept"].to_numpy(),
        }
    )


def _packed(features: pd.DataFrame) -> dict[str, Any]:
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
