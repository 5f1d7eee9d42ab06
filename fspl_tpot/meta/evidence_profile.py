"""Meta-features that tell how many features a table needs, from the selector's own stages."""

from fspl_tpot.selection.two_stages import SharedSelections

#: Listed here, so that new candidates do not change what a stored profile means.
_SIZES = (1, 2, 4, 8, 16, 32)
EVIDENCE = (
    "evidence_significant",
    "evidence_significant_percent",
    "evidence_noise_percent",
    "evidence_distinct",
    "evidence_needed",
    "evidence_pairs",
    "evidence_strongest",
    "evidence_unexplained",
    *(f"evidence_fit_beyond_{size}" for size in _SIZES),
    *(f"evidence_gain_beyond_{size}" for size in _SIZES),
    *(f"evidence_boosting_fit_lag_{size}" for size in (2, 8)),
    *(f"evidence_forward_gain_lag_{size}" for size in (2, 8)),
)
#: All that the choice of a size rests on.
SIZE_INPUTS = ("n_rows", "n_columns", "n_classes", *EVIDENCE)


def evidence_profile(stages: SharedSelections) -> dict[str, float]:
    """Each of ``EVIDENCE``. Shares of the linear fit and of boosting's gain are in percent."""
    evidence, ordering, n_rows = stages.evidence, stages.ordering(), len(stages.target)
    gain = 100 * ordering.importances("boosting")
    linear = {method: ordering.linear_gains(method, 64) for method in ("guided", "boosting")}

    def fit(method: str, size: int) -> float:
        """The R² of a linear fit on the first features, beyond chance."""
        gains = linear[method][:size]
        return 100 * (1 - (1 - gains.sum()) * n_rows / max(n_rows - len(gains), 1))

    def gain_of(method: str, size: int) -> float:
        return gain[ordering.first(method, min(size, ordering.n_passed or size))].sum()

    values = [
        ordering.n_passed,
        100 * ordering.n_passed / len(evidence.order),
        100 * evidence.noise_share,
        len(ordering.passed("guided")),
        ordering.n_needed("guided"),
        len(evidence.pairs),
        100 * evidence.strength.max() / n_rows,
        100 - fit("guided", 64),
        *(fit("guided", 64) - fit("guided", size) for size in _SIZES),
        *(100 - gain_of("guided", size) for size in _SIZES),
        *(fit("guided", size) - fit("boosting", size) for size in (2, 8)),
        *(gain_of("guided", size) - gain_of("forward", size) for size in (2, 8)),
    ]
    return dict(zip(EVIDENCE, values, strict=True))
