"""The genes that a search starts from, fitted to its space and its table."""

from collections.abc import Sequence

from fspl_tpot.learners.gene import Gene, Part
from fspl_tpot.search.gene_space import GeneSpace
from fspl_tpot.selection.spec import PipelineSpec

#: A portfolio is mined on fewer rows. Above this many, exact kernel methods are slow and go last,
#: and LightGBM on all features is the quickest good model and goes first.
_MANY_ROWS = 2000
_LEADING = 8
#: Under a limit on the features, this filter cuts for the genes that would keep all.
_STRICT_FILTER = "guided"


def starting_genes(
    specs: Sequence[PipelineSpec],
    portfolio: Sequence[Gene],
    space: GeneSpace,
    shape: tuple[int, int],
) -> list[Gene]:
    """The recommendation, the portfolio, and the rest of the shortlist.

    After its leading genes, the portfolio's first two learners get the recommended filter.
    """
    n_rows, n_features = shape

    def selection(spec: PipelineSpec) -> tuple[str, float]:
        share = spec.keep if isinstance(spec.keep, float) else min(spec.keep / n_features, 1.0)
        return spec.filter, share

    first, *others = [(selection(s), Part.of(s.embedded, strength=s.strength)) for s in specs]
    mined = [(gene.voters[0], gene.members[0]) for gene in portfolio]
    recommended = [(selection(specs[0]), learner) for _, learner in mined[:2]]
    boosted = [row for row in mined if row[0][1] == 1 and row[1].name == "lightgbm"]
    mined = boosted[: n_rows > _MANY_ROWS] + mined
    rows = [first, *mined[:_LEADING], *recommended, *mined[_LEADING:], *others]
    rows.sort(key=lambda row: n_rows > _MANY_ROWS and "kernel" in row[1].name)
    genes = []
    for (filter, keep), learner in rows:
        if (declared := space.choices["learners"].get(learner.name)) is None:
            continue
        if keep == 1:
            filter = _STRICT_FILTER if space.max_keep < 1 else "fisher"
        values = space.default_learner(learner.name).values
        values |= {key: value for key, value in learner.items if value in declared.get(key, ())}
        filter = filter if filter in space.choices["filters"] else "fisher"
        genes.append(Gene.simple(filter, keep * space.max_keep, learner.name, **values))
    return list(dict.fromkeys(genes))
