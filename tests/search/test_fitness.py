import random
from dataclasses import replace

import pytest
from sklearn.datasets import make_regression
from sklearn.metrics import r2_score
from sklearn.model_selection import KFold, cross_val_score
from sklearn.naive_bayes import GaussianNB

from fspl_tpot import LEARNERS, Gene, Learner
from fspl_tpot.data.dataset import validate_input
from fspl_tpot.data.scorer import Scorer
from fspl_tpot.data.target import Target, encode_target
from fspl_tpot.learners.gene import Part
from fspl_tpot.search.evaluator import Evaluator
from fspl_tpot.search.gene_space import GeneSpace

SPACE = GeneSpace()


def evaluator(X, y, score, learners=LEARNERS):
    folds = list(KFold(2, shuffle=True, random_state=0).split(X))
    return Evaluator(validate_input(X, y), folds, score, learners=learners, seed=0)


def led_by(name, seed):
    gene = SPACE.draw(random.Random(seed))
    vote = SPACE.draw_part("vote", random.Random(seed))
    vote = Part.of(vote.name, **vote.values | {"size": 1 + seed % 3})
    return replace(gene, learners=(SPACE.default_learner(name), *gene.learners[1:]), vote=vote)


@pytest.mark.parametrize(("seed", "name"), list(enumerate(LEARNERS)))
def test_fitness_is_the_decoded_classifiers_score(mixed, seed, name):
    X, y = mixed
    target = encode_target(y, len(y))
    for scoring in ("accuracy", "neg_log_loss")[seed % 2 :]:
        scorer = Scorer(scoring, target)
        fitness = evaluator(X, y, lambda found, rows, s=scorer: s.score(found, target.take(rows)))
        (outcome,) = fitness.outcomes([gene := led_by(name, seed)])
        expected = cross_val_score(gene.to_pipeline(), X, y, cv=fitness.folds, scoring=scoring)
        assert outcome.scores == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(("seed", "name"), list(enumerate(LEARNERS)))
def test_fitness_is_the_decoded_regressors_score(seed, name):
    X, Y = make_regression(80, 8, n_informative=3, n_targets=3, random_state=0)
    Y /= Y.std()
    fitness = evaluator(X, Target(Y, "regression"), lambda found, rows: r2_score(Y[rows], found))
    (outcome,) = fitness.outcomes([gene := led_by(name, seed)])
    expected = cross_val_score(gene.to_pipeline(outputs=3), X, Y, cv=fitness.folds, scoring="r2")
    assert outcome.scores == pytest.approx(expected, abs=1e-4)


def test_what_a_gene_really_does_is_fitted_once(wide):
    fits = []

    class Counting(GaussianNB):
        def fit(self, X, y):
            fits.append(X.shape)
            return super().fit(X, y)

    fitness = evaluator(*wide, lambda *_: 0.5, {**LEARNERS, "counting": Learner(Counting)})
    gene = Gene.simple("fisher", 0.5, "counting")
    idle_parts = SPACE.fill(gene, random.Random(0))
    same_columns = Gene.simple("pearson", 0.5, "counting")  # The same order, for two classes.
    in_a_vote = replace(idle_parts, vote=Part.of("hard", size=2))
    genes = [gene, idle_parts, same_columns, in_a_vote]
    assert len({fitness.key(one) for one in genes}) == 2
    assert not any(outcome.error for outcome in fitness.outcomes(genes))
    assert fits == [(100, 30)] * 2
