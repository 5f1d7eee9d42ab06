import pytest

from fspl_tpot.learners.catalogue import LEARNERS
from fspl_tpot.learners.gene import Gene
from fspl_tpot.search.first_population import FRONTIER_SIZES, starting_genes


@pytest.mark.parametrize("width", [3330 + 10 * n for n in range(1, 7)])
def test_small_models_follow_the_first_gene_that_pays_for_the_selectors_order(width):
    portfolio = [Gene.simple("guided", 0.3, "gaussian"), Gene.simple("fisher", 1.0, "lightgbm")]
    genes = starting_genes([], portfolio, LEARNERS, [*FRONTIER_SIZES, width], width)
    assert [(round(width * g.voters[0][1]), g.members[0].name) for g in genes[:10]] == [
        (3 * width // 10, "gaussian"),
        *((size, name) for size in (10, 20, 50, 100) for name in ("ridge", "gaussian")),
        (width, "lightgbm"),
    ]
