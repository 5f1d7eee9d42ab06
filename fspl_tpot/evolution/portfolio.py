"""The genes that a search tries first."""

from collections.abc import Sequence
from typing import Any

from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.tasks import CLASSIFICATION, REGRESSION
from fspl_tpot.evolution.gene import Gene
from fspl_tpot.evolution.space import GeneSpace
from fspl_tpot.selection.spec import PipelineSpec

_ALL, _THIRD, _FEW = ("fisher", 1.0), ("su", 0.3), ("fisher", 0.08)
_RANDOM_SPLITS = {"extra_trees": True, "features": 0.8, "learning_rate": 0.15}
_SHALLOW = {"leaves": 4, "features": 0.3, "learning_rate": 0.15}
#: A selection, a learner and its other than default values, as benchmarks/portfolio.py mines
#: them: each adds most, for its time, to an ensemble of those before it.
PORTFOLIO: dict[str, list[tuple[tuple[str, float], str, dict[str, Any]]]] = {
    CLASSIFICATION: [
        (_ALL, "lightgbm", _RANDOM_SPLITS),
        (_ALL, "extra_trees", {"features": 0.3}),
        (_THIRD, "rank_kernel_svc", {}),
        (_ALL, "svc", {"strength": 0.5}),
        (_ALL, "random_forest", {}),
        (_THIRD, "network", {}),
        (_ALL, "rank_kernel_svc", {}),
        (_ALL, "kernel_svc", {"C": 30.0}),
        (_ALL, "lightgbm", _SHALLOW),
        (_ALL, "kernel_svc", {}),
        (_THIRD, "lightgbm", {}),
        (_THIRD, "linear", {}),
        (_ALL, "extra_trees", {}),
        (_FEW, "kernel_svc", {}),
        (_THIRD, "rank_linear", {"C": 0.1}),
        (_THIRD, "linear", {"C": 0.03}),
    ],
    REGRESSION: [
        (_ALL, "lightgbm", {}),
        (_ALL, "extra_trees", {"features": 0.3}),
        (_THIRD, "lightgbm", _SHALLOW),
        (_ALL, "svc", {"strength": 0.5}),
        (_FEW, "network", {}),
        (_FEW, "extra_trees", {"features": 0.3}),
        (_ALL, "lightgbm", _RANDOM_SPLITS),
        (_ALL, "lightgbm", _SHALLOW),
        (_ALL, "kernel_svc", {}),
        (_FEW, "rank_kernel_svc", {}),
        (_THIRD, "extra_trees", {}),
        (_ALL, "kernel_svc", {"C": 30.0}),
        (_FEW, "extra_trees", {}),
        (_FEW, "lightgbm", _SHALLOW),
        (_ALL, "rank_linear", {"C": 0.1}),
        (_FEW, "linear", {}),
    ],
}
#: The portfolio was mined on fewer rows. Above this many, kernel methods are slow and go last.
_MANY_ROWS = 2000
_LEADING = 5


def starting_genes(specs: Sequence[PipelineSpec], space: GeneSpace, data: Dataset) -> list[Gene]:
    """The recommendation, the portfolio, and the rest of the shortlist.

    After its leading genes, the portfolio's first two learners get the recommended filter.
    """
    n_rows, n_features = data.shape

    def selection(spec: PipelineSpec) -> tuple[str, float]:
        share = spec.keep if isinstance(spec.keep, float) else min(spec.keep / n_features, 1.0)
        return spec.filter if spec.filter in space.choices["filters"] else "fisher", share

    first, *others = [(selection(s), s.embedded, {"strength": s.strength}) for s in specs]
    portfolio = PORTFOLIO[data.task]
    recommended = [(selection(specs[0]), name, values) for _, name, values in portfolio[:2]]
    rows = [first, *portfolio[:_LEADING], *recommended, *portfolio[_LEADING:], *others]
    rows.sort(key=lambda row: n_rows > _MANY_ROWS and "kernel" in row[1])
    genes = []
    for (filter, keep), name, values in rows:
        if (declared := space.choices["learners"].get(name)) is not None:
            own = {key: v for key, v in values.items() if v in declared.get(key, ())}
            keep *= space.max_keep
            genes.append(
                Gene.simple(filter, keep, name, **space.default_learner(name).values | own)
            )
    return list(dict.fromkeys(genes))
