"""The genes that either search starts from, fitted to its table."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import chain, product

from fspl_tpot.data.dataset import Dataset
from fspl_tpot.learners.catalogue import LEARNERS, Learner
from fspl_tpot.learners.gene import Gene, Part
from fspl_tpot.meta.model import MetaModel, resolve_model
from fspl_tpot.meta.recommendation import Recommendation
from fspl_tpot.selection.filters import FILTERS, keep_count
from fspl_tpot.selection.merged_selector import SLOW_VOTERS
from fspl_tpot.selection.spec import PipelineSpec
from fspl_tpot.selection.stepwise import SELECTORS_ORDER

#: A portfolio is mined on fewer rows. Above this many, LightGBM is the quickest good model.
_MANY_ROWS = 2000
#: The numbers of features for which a search keeps its best model, besides all.
FRONTIER_SIZES = (1, 2, 5, 10, 20, 50, 100)
#: So many of the portfolio's genes come before those for the frontier and the shortlist.
_LEADING = 6
#: Models on fewer features than this serve the frontier, and rarely win.
_FEW = 10
_LINEAR = ("ridge", "linear", "log_linear")


def portfolio_genes(
    data: Dataset,
    model: MetaModel,
    advice: Recommendation,
    learners: Collection[str],
    share: float = 1.0,
) -> list[Gene]:
    """The meta-model's portfolio, or else the shipped one, in the order for this table.

    Only its linear models see more than a ``share`` of the features.
    """
    portfolio = model.portfolio or resolve_model(None, data.task).portfolio
    genes = portfolio.ordered_for(advice.meta_features) if portfolio else []
    if data.shape[0] > _MANY_ROWS:
        boosted = [g for g in genes if g.voters[0][1] == 1 and g.members[0].name == "lightgbm"]
        genes = boosted[:1] + genes
    # The portfolio was mined on cleaned tables. A linear model follows a trend, or many levels.
    names = ["ridge", "log_linear", "log_lightgbm"]
    genes[2:2] = [_gene("fisher", 1.0, Part(name), LEARNERS[name]) for name in names]
    for place, gene in enumerate(genes):
        if gene.members[0].name not in _LINEAR and gene.voters[0][1] > share:
            genes[place] = replace(gene, filters=(Part.of(gene.voters[0][0], keep=share),))
    return [gene for gene in dict.fromkeys(genes) if gene.members[0].name in learners]


def starting_genes(
    specs: Sequence[PipelineSpec],
    portfolio: Sequence[Gene],
    learners: Mapping[str, Learner],
    sizes: Sequence[int],
    n_features: int,
) -> list[Gene]:
    """The portfolio, its best learners on each of the ``sizes``, and the shortlist.

    The last of the sizes is the most features that a gene may read.
    """
    *smaller, most = (round(size / n_features, 12) for size in sizes)
    mined = [(*gene.voters[0], gene.members[0]) for gene in portfolio]
    parts = [*dict.fromkeys(part for *_, part in mined)] or [Part(next(iter(learners)))]
    distinct = list({part.name: part for part in reversed(parts)}.values())
    distinct.sort(key=parts.index)
    recommended = [
        (
            spec.filter,
            keep_count(spec.keep, n_features) / n_features
            if isinstance(spec.keep, int)
            else spec.keep,
            Part.of(spec.embedded, strength=spec.strength),
        )
        for spec in specs
    ]
    if most < 1:  # Every learner is tried on the selector's best features.
        mined = [(SELECTORS_ORDER, most, part) for part in parts]
        recommended = [(filter, min(keep, most), part) for filter, keep, part in recommended]
    quick = Part("ridge") if "ridge" in learners else distinct[0]
    first, *later = (
        [(SELECTORS_ORDER, share, part) for share in smaller] for part in (quick, *distinct[:2])
    )
    rows = [*mined[:2], *recommended[:1], *mined[2:_LEADING], *first, *mined[_LEADING:]]
    rows += [*chain(*later), *recommended[1:]]
    # On a large table the selector's order can take most of the time. Once a gene has paid for it,
    # models on a tenth of its features cost little, and they win where few features matter.
    for place, (filter, keep, part) in enumerate(rows):
        if filter == SELECTORS_ORDER:
            few = [
                share
                for share in smaller
                if _FEW <= round(share * n_features) <= keep * n_features / 10
            ]
            rows[place + 1 : place + 1] = product([filter], few, (quick, part))
            break
    genes = (
        _gene(f, keep, part, learners[part.name]) for f, keep, part in rows if part.name in learners
    )
    return list(dict.fromkeys(genes))


def _gene(filter: str, keep: float, part: Part, learner: Learner) -> Gene:
    """With the learner's own defaults, and with a filter that a gene can name."""
    values = {name: kind.default for name, kind in learner.parameters.items()}
    values |= {
        name: value for name, value in part.items if value in learner.parameters.get(name, ())
    }
    filter = filter if keep < 1 and filter in (*FILTERS, *SLOW_VOTERS) else "fisher"
    return Gene.simple(filter, keep, part.name, **values)
