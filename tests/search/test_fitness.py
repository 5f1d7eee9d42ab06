import random
from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import make_regression
from sklearn.metrics import r2_score
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB

from fspl_tpot import LEARNERS, Gene, Learner
from fspl_tpot.data.dataset import validate_input
from fspl_tpot.data.scorer import Scorer
from fspl_tpot.data.target import Target, encode_target
from fspl_tpot.learners.gene import Part
from fspl_tpot.search.evaluator import Evaluator
from fspl_tpot.search.gene_space import GeneSpace
from fspl_tpot.search.genetic_algorithm import GeneticAlgorithm, Settings
from fspl_tpot.search.recipes import BuildOptions, gene_recipe

SPACE = GeneSpace()


def evaluator(X, y, scoring):
    data, rows = validate_input(X, y), np.arange(len(X))
    folds = [(rows[len(X) // 2 :], rows[: len(X) // 2])]
    target = data.target.take(folds[0][1])
    return Evaluator(
        data, folds, lambda found: [scoring(found, target)], options=BuildOptions(seed=0)
    ), folds


def led_by(name, seed):
    gene = SPACE.draw(random.Random(seed))
    vote = SPACE.draw_part("vote", random.Random(seed))
    vote = Part.of(vote.name, **vote.values | {"size": 1 + seed % 3})
    return replace(gene, learners=(SPACE.default_learner(name), *gene.learners[1:]), vote=vote)


@pytest.mark.parametrize(("seed", "name"), list(enumerate(LEARNERS)))
def test_fitness_is_the_decoded_classifiers_score(mixed, seed, name):
    (X, y), gene = mixed, led_by(name, seed)
    fitness, folds = evaluator(X, y, Scorer("neg_log_loss", encode_target(y, len(y))).score)
    (result,) = fitness.results([gene_recipe(gene, LEARNERS)])
    expected = cross_val_score(gene.to_pipeline(), X, y, cv=folds, scoring="neg_log_loss")
    assert result.scores == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(("seed", "name"), list(enumerate(LEARNERS)))
def test_fitness_is_the_decoded_regressors_score(seed, name):
    X, Y = make_regression(80, 8, n_informative=3, n_targets=3, random_state=0)
    Y, gene = Y / Y.std(), led_by(name, seed)
    fitness, folds = evaluator(
        X, Target(Y, "regression"), lambda found, t: r2_score(t.values, found)
    )
    (result,) = fitness.results([gene_recipe(gene, LEARNERS)])
    expected = cross_val_score(gene.to_pipeline(outputs=3), X, Y, cv=folds, scoring="r2")
    assert result.scores == pytest.approx(expected, abs=1e-4)


def test_what_a_gene_really_does_is_fitted_once(wide):
    fits = []

    class Counting(GaussianNB):
        def fit(self, X, y):
            fits.append(X.shape)
            return super().fit(X, y)

    fitness, learners = (
        evaluator(*wide, lambda *_: 0.5)[0],
        {**LEARNERS, "counting": Learner(Counting)},
    )
    gene = Gene.simple("fisher", 0.5, "counting")
    idle_parts = SPACE.fill(gene, random.Random(0))
    same_columns = Gene.simple("pearson", 0.5, "counting")  # The same order, for two classes.
    in_a_vote = replace(idle_parts, vote=Part.of("hard", size=2))
    votes = [gene_recipe(g, learners) for g in (gene, idle_parts, same_columns, in_a_vote)]
    assert not any(result.error for result in fitness.results(votes))
    assert fits == [(100, 30)]


def test_seeds_with_too_many_features_do_not_hold_up_the_others(wide):
    fitness, _ = evaluator(*wide, lambda *_: 0.5)
    space = GeneSpace({"bayes": Learner(GaussianNB)}, filters=["fisher"])
    seeds = [Gene.simple("fisher", size / 60, "bayes") for size in (60, 30, 6, 12, 3, 2)]
    run = GeneticAlgorithm(
        fitness, space, Settings(population_size=4, generations=1), max_features=6
    )
    records = run.run(seeds).records.values()
    scored = [
        (one.generation, one.trial.n_features) for one in records if one.trial.origin == "seed"
    ]
    assert scored == [(0, 6), (0, 3), (1, 2)]
