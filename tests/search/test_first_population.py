from fspl_tpot.learners.catalogue import LEARNERS
from fspl_tpot.learners.gene import Gene
from fspl_tpot.search.first_population import FRONTIER_SIZES, starting_genes


def test_small_models_follow_the_first_gene_that_pays_for_the_selectors_order():
    portfolio = [Gene.simple("guided", 0.3, "gaussian"), Gene.simple("fisher", 1.0, "lightgbm")]
    genes = starting_genes([], portfolio, LEARNERS, [*FRONTIER_SIZES, 10_000], 10_000)
    assert [(round(10_000 * g.voters[0][1]), g.members[0].name) for g in genes[:10]] == [
        (3000, "gaussian"),
        *((size, name) for size in (10, 20, 50, 100) for name in ("ridge", "gaussian")),
        (10_000, "lightgbm"),
    ]
