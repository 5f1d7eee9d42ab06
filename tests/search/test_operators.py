import math
import random
from collections import Counter
from copy import deepcopy

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fspl_tpot import Choice, Gene, Range
from fspl_tpot.learners.gene import SLOTS
from fspl_tpot.search import operators
from fspl_tpot.search.gene_space import GeneSpace, parts
from fspl_tpot.search.operators import Individual

SPACE = GeneSpace()
generators = st.integers(0, 10**6).map(random.Random)
genes = generators.map(SPACE.draw)
scores = st.lists(st.floats(-9, 9) | st.just(-math.inf), min_size=2, max_size=12)


def population_of(scores):
    return [Individual(SPACE.draw(random.Random(i)), score) for i, score in enumerate(scores)]


def names(gene):
    return [part.name for slot in SLOTS for part in parts(gene, slot)]


def is_valid(gene):
    """Whether each part has the hyperparameters that its algorithm declares, within bounds."""
    declared = ((p, SPACE.choices[slot][p.name]) for slot in SLOTS for p in parts(gene, slot))
    return all(
        part.values.keys() == kinds.keys() and all(v in kinds[k] for k, v in part.items)
        for part, kinds in declared
    )


@given(genes)
def test_a_drawn_gene_is_valid_and_round_trips(gene):
    assert is_valid(gene)
    assert Gene.from_json(gene.to_json()) == gene
    assert all(part.name in str(gene) for part in gene.members)


def test_every_choice_of_every_slot_is_drawn():
    drawn = [SPACE.draw(random.Random(seed)) for seed in range(200)]
    for slot in SLOTS:
        assert {parts(gene, slot)[0].name for gene in drawn} == set(SPACE.choices[slot])
    assert {len(gene.members) for gene in drawn} == {1, 2, 3, 4, 5}


@given(genes, genes, generators)
def test_crossover_swaps_one_slot(first, second, rng):
    before = deepcopy((first, second))
    one, two = operators.swap_slot(first, second, rng)
    assert is_valid(one)
    assert is_valid(two)
    assert (first, second) == before
    assert sum(getattr(one, slot) != getattr(first, slot) for slot in SLOTS) <= 1
    for slot in SLOTS:
        assert {getattr(g, slot) for g in (one, two)} == {getattr(g, slot) for g in before}


@given(genes, generators)
def test_noise_keeps_the_algorithms_and_the_bounds(gene, rng):
    before, child = deepcopy(gene), gene
    for _ in range(30):
        child = operators.perturb_part(child, SPACE, rng)
        assert is_valid(child)
    assert names(child) == names(gene)
    assert gene == before != child


@given(genes, generators)
def test_replacement_changes_one_algorithm(gene, rng):
    before, child = deepcopy(gene), operators.replace_part(gene, SPACE, rng)
    assert is_valid(child)
    assert gene == before
    assert sum(old != new for old, new in zip(names(gene), names(child), strict=True)) == 1


def test_noise_on_a_log_scale_is_a_factor():
    kind, rng = Range(1e-6, 1e6, default=1.0, scale="log"), random.Random(0)
    logs = np.log10([kind.perturb(1.0, rng) for _ in range(1000)])
    assert logs.mean() == pytest.approx(0, abs=0.2)
    assert logs.std() == pytest.approx(0.15 * 12, rel=0.1)


def test_bad_declarations():
    with pytest.raises(ValueError, match="above 0 if log"):
        Range(0, 1, default=0.5, scale="log")
    with pytest.raises(ValueError, match="hold its default"):
        Range(0, 1, default=2)
    assert Choice(("a", "b")).default == "a"


@given(scores, st.floats(0, 1))
def test_the_elite_are_the_best(scores, share):
    elite = operators.select_elite(population_of(scores), share)
    assert [one.score for one in elite] == sorted(scores, reverse=True)[: len(elite)]
    assert min(share * len(scores) - 1e-6, len(scores) - 1) <= len(elite) < len(scores)


@pytest.mark.parametrize("select", operators.SELECTIONS.values())
@given(scores, generators)
def test_selection_draws_from_the_population(select, scores, rng):
    population = population_of(scores)
    chosen = select(population, 7, rng)
    assert len(chosen) == 7
    assert set(chosen) <= set(population)
    assert [one.score for one in population] == scores


@pytest.mark.parametrize(
    ("name", "scores", "shares"),
    [
        ("proportional", [0.2, 0.6, -math.inf], [0.25, 0.75, 0]),
        ("proportional", [-4, -3, -1], [0, 0.25, 0.75]),
        ("tournament", [0.2, 0.6], [1 / 8, 7 / 8]),
    ],
)
def test_selection_pressure(name, scores, shares):
    chosen = operators.SELECTIONS[name](population_of(scores), 4000, random.Random(0))
    counts = Counter(one.score for one in chosen)
    assert [counts[score] / 4000 for score in scores] == pytest.approx(shares, abs=0.02)


@pytest.mark.parametrize(
    ("means", "patience", "stalled"),
    [([1, 2, 2, 1], 2, True), ([1, 2, 2], 2, False), ([1, 1], 2, False), ([1] * 9, None, False)],
)
def test_stalling(means, patience, stalled):
    assert operators.has_stalled(means, patience) == stalled
