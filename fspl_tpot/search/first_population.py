"""What either search starts from: the meta-model's shortlist and portfolio, fitted to its table.

The *shortlist* holds the selections that the meta-model recommends for this table. The *portfolio*
is a list of genes that complement each other on other tables. The *selector's order* is the
ranking of features behind ``FSPLSelector``, which a gene can use as its filter.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from fspl_tpot.data.dataset import Dataset
from fspl_tpot.learners.catalogue import LEARNERS, SAMPLE_ROWS, Learner
from fspl_tpot.learners.gene import Gene, Part
from fspl_tpot.meta.model import MetaModel, resolve_model
from fspl_tpot.meta.recommendation import Recommendation, shortlist_for
from fspl_tpot.runtime.storage import PathLike
from fspl_tpot.search.pruning import SMALLER_SHARE
from fspl_tpot.selection.filters import FILTERS, keep_count
from fspl_tpot.selection.merged_selector import SLOW_VOTERS
from fspl_tpot.selection.spec import PipelineSpec
from fspl_tpot.selection.stepwise import SELECTORS_ORDER

#: The best learners are also seeded on these numbers of features.
_SMALL_SIZES = (5, 10, 20, 50, 100)
#: A portfolio is mined on fewer rows than this. On more, LightGBM is the quickest good model.
_MANY_ROWS = 2000
#: The portfolio was mined on cleaned tables. Raw ones may have a trend, many levels or a skewed
#: target, so these learners are tried right after its first two genes.
_FOR_RAW_TABLES = ("ridge", "log_linear", "log_lightgbm")
#: These are quick on any number of features.
_LINEAR_LEARNERS = ("ridge", "linear", "log_linear")
#: The quick model reads at most this many features, since the time of a ridge rises steeply.
_QUICK_FEATURES = 500
#: This many of the portfolio's genes are tried before the first small models.
_LEADING_GENES = 6
#: On a long table, this many LightGBMs start with all the rows that the time allows. A sample would
#: not show whether random splits or the best ones suit the table.
_BOOSTED_SEEDS = 2
#: Models on fewer features than this rarely win.
_FEW_FEATURES = 10


class WarmStart(NamedTuple):
    """What other tables suggest for this one."""

    recommendation: Recommendation
    #: Genes of one filter and one learner each, the most promising first.
    portfolio: list[Gene]


def warm_start(
    data: Dataset,
    model: MetaModel | PathLike | None,
    *,
    metric: str,
    learners: Collection[str],
    feature_share: float = 1.0,
    seed: int = 0,
    k: int = 5,
    without: Collection[str] = (),
) -> WarmStart:
    """Ask the meta-model for a shortlist of ``k`` that lacks the filters ``without``.

    The portfolio is the meta-model's own, or else the shipped one. It holds only the ``learners``,
    and only its linear models see more than ``feature_share`` of the features.
    """
    model = resolve_model(model, data.task)
    advice = shortlist_for(data, k=k, metric=metric, model=model, without=without, seed=seed)
    portfolio = model.portfolio or resolve_model(None, data.task).portfolio
    genes = portfolio.ordered_for(advice.meta_features) if portfolio else []
    if data.shape[0] > _MANY_ROWS:
        boosted = [gene for gene in genes if _is_lightgbm_on_all_features(gene)]
        genes = boosted[:1] + genes
    for_raw_tables = [_Seed("fisher", 1.0, Part(name)).gene(LEARNERS) for name in _FOR_RAW_TABLES]
    genes = [*genes[:2], *for_raw_tables, *genes[2:]]
    genes = [_limited_to_share(gene, feature_share) for gene in genes]
    genes = [gene for gene in dict.fromkeys(genes) if gene.members[0].name in learners]
    return WarmStart(advice, genes)


def _is_lightgbm_on_all_features(gene: Gene) -> bool:
    seed = _Seed.of(gene)
    return seed.share == 1 and seed.learner.name == "lightgbm"


def _limited_to_share(gene: Gene, share: float) -> Gene:
    """The gene with at most a ``share`` of the features. A linear learner is not limited."""
    seed = _Seed.of(gene)
    if seed.learner.name in _LINEAR_LEARNERS or seed.share <= share:
        return gene
    return replace(gene, filters=(Part.of(seed.filter, keep=share),))


class _Seed(NamedTuple):
    """One filter, the share of the features that it keeps, and one learner."""

    filter: str
    share: float
    learner: Part

    @classmethod
    def of(cls, gene: Gene) -> "_Seed":
        return cls(*gene.voters[0], gene.members[0])

    def gene(self, learners: Mapping[str, Learner]) -> Gene:
        """The seed as a gene. A hyperparameter that is missing or out of range gets its default."""
        declared = learners[self.learner.name].parameters
        values = {name: kind.default for name, kind in declared.items()}
        for name, value in self.learner.items:
            if value in declared.get(name, ()):
                values[name] = value
        # Where all features pass, any filter will do, and "fisher" is quick. It also replaces
        # the shortlist's filters that a gene cannot have.
        keeps_its_filter = self.share < 1 and self.filter in (*FILTERS, *SLOW_VOTERS)
        filter = self.filter if keeps_its_filter else "fisher"
        return Gene.simple(filter, self.share, self.learner.name, **values)


def with_quick_gene_first(
    genes: Sequence[Gene], learners: Mapping[str, Learner], max_size: int, n_features: int
) -> list[Gene]:
    """The genes, after a linear model on at most ``max_size`` features, if the learners have one.

    The first gene is also the one that is fitted if nothing is scored in time.
    """
    for name in ("ridge", "linear"):
        if name in learners:
            share = round(min(max_size, _QUICK_FEATURES) / n_features, 12)
            quick = _Seed("fisher", share, Part(name)).gene(learners)
            return list(dict.fromkeys([quick, *genes]))
    return list(genes)


def with_rows_for_boosting(genes: Sequence[Gene], n_rows: int | None) -> list[Gene]:
    """The genes, of which the first LightGBMs are fitted on ``n_rows`` rows, or else on all."""
    boosted = [gene for gene in genes if gene.members[0].name == "lightgbm"]
    widest = max((_Seed.of(gene).share for gene in boosted), default=1.0)
    chosen = [gene for gene in boosted if _Seed.of(gene).share == widest][:_BOOSTED_SEEDS]
    return [_with_rows(gene, n_rows) if gene in chosen else gene for gene in genes]


def _with_rows(gene: Gene, n_rows: int | None) -> Gene:
    (part,) = gene.members
    values = {name: value for name, value in part.items if name != SAMPLE_ROWS}
    if n_rows is not None:
        values[SAMPLE_ROWS] = n_rows
    return gene._with_values(values)


def starting_genes(
    start: WarmStart, learners: Mapping[str, Learner], max_size: int, n_features: int
) -> list[Gene]:
    """The portfolio, its best learners on a few features, and the shortlist.

    No gene reads more than ``max_size`` features.
    """
    small_sizes = [size for size in _SMALL_SIZES if size < SMALLER_SHARE * max_size]
    small_shares = [round(size / n_features, 12) for size in small_sizes]
    max_share = round(max_size / n_features, 12)
    portfolio = [_Seed.of(gene) for gene in start.portfolio]
    shortlist = [_from_spec(spec, n_features, max_share) for spec in start.recommendation.pipelines]
    learner_parts = list(dict.fromkeys(seed.learner for seed in portfolio))
    if not learner_parts:  # The portfolio has none of the user's learners.
        first_name = next(iter(learners))
        learner_parts = [Part(first_name)]
    if max_share < 1:  # Under a limit, every learner is tried on the selector's best features.
        portfolio = [_Seed(SELECTORS_ORDER, max_share, part) for part in learner_parts]

    def small_models(part: Part) -> list[_Seed]:
        return [_Seed(SELECTORS_ORDER, share, part) for share in small_shares]

    best_learners = _first_of_each_learner(learner_parts)[:2]
    quick = Part("ridge") if "ridge" in learners else best_learners[0]

    # A short search scores only the first seeds. So the likely winners come first, and then one
    # quick model for each of the small sizes.
    seeds = [*portfolio[:2], *shortlist[:1], *portfolio[2:_LEADING_GENES]]
    seeds += small_models(quick)
    seeds += portfolio[_LEADING_GENES:]
    for part in best_learners:
        seeds += small_models(part)
    seeds += shortlist[1:]
    seeds = _with_early_small_models(seeds, small_shares, quick, n_features)
    genes = [seed.gene(learners) for seed in seeds if seed.learner.name in learners]
    return list(dict.fromkeys(genes))


def _from_spec(spec: PipelineSpec, n_features: int, max_share: float) -> _Seed:
    share = spec.keep
    if isinstance(share, int):
        share = keep_count(share, n_features) / n_features
    learner = Part.of(spec.embedded, strength=spec.strength)
    return _Seed(spec.filter, min(share, max_share), learner)


def _first_of_each_learner(parts: Sequence[Part]) -> list[Part]:
    by_name: dict[str, Part] = {}
    for part in parts:
        by_name.setdefault(part.name, part)
    return list(by_name.values())


def _with_early_small_models(
    seeds: list[_Seed], small_shares: Sequence[float], quick: Part, n_features: int
) -> list[_Seed]:
    """Follow the first seed that uses the selector's order by models on far fewer features.

    On a large table, that order can take most of the time. Once it is known, models on a tenth of
    the seed's features cost little, and they win where few features matter.
    """
    for place, seed in enumerate(seeds):
        if seed.filter != SELECTORS_ORDER:
            continue
        max_size = seed.share * n_features / 10
        followers = []
        for share in small_shares:
            size = round(share * n_features)
            if _FEW_FEATURES <= size <= max_size:
                followers.append(_Seed(SELECTORS_ORDER, share, quick))
                followers.append(_Seed(SELECTORS_ORDER, share, seed.learner))
        return [*seeds[: place + 1], *followers, *seeds[place + 1 :]]
    return seeds
