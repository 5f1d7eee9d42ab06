import random

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from fspl_tpot import AveragingLearner, EnsembleClassifier, EnsembleRegressor, Gene, VotingLearner
from fspl_tpot.data.dataset import validate_input
from fspl_tpot.search.gene_space import GeneSpace


@parametrize_with_checks(
    [
        VotingLearner("linear+tree"),
        VotingLearner("svc+tree", vote="hard"),
        EnsembleClassifier([("linear", LogisticRegression()), ("svc", LinearSVC())], power=1.5),
        EnsembleRegressor([("ridge", Ridge())], margin=0.25),
    ],
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{kind}_data": "the scaling takes no weights"
        for kind in ("dense", "sparse")
    },
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("seed", range(8))
def test_a_genes_plain_form_predicts_the_same(wide, seed):
    X, y = wide[0][:, :12], wide[1] + (wide[0][:, 0] > 1)
    X = X[:, validate_input(X[:100], y[:100]).features.by_content]  # As a gene sorts them.
    gene = GeneSpace().draw(random.Random(seed))
    plain = gene.to_tpot_pipeline(random_state=seed)
    for step in plain:
        kinds = {type(value) for value in step.get_params().values()}
        assert kinds <= {str, int, float, bool, type(None)}
    assert plain.fit(X[:100], y[:100]).predict_proba(X) == pytest.approx(
        gene.to_pipeline(random_state=seed).fit(X[:100], y[:100]).predict_proba(X), abs=0.02
    )


@pytest.mark.parametrize(
    ("learners", "message"),
    [
        ("forest", "Each of learners must be one of"),
        ("linear:c=1", r"A setting of linear must be one of \['C', "),
        ("linear:C=big", "linear's C cannot be 'big'"),
        ("neighbors:weights=near", "neighbors's weights cannot be 'near'"),
    ],
)
def test_a_typo_is_named(wide, learners, message):
    with pytest.raises(ValueError, match=message):
        VotingLearner(learners).fit(*wide)


def test_a_learner_of_ones_own_has_no_plain_form():
    with pytest.raises(ValueError, match="'bayes' is not a built-in"):
        Gene.simple("su", 0.5, "bayes").to_tpot_pipeline()


@pytest.mark.parametrize("kind", [VotingLearner, AveragingLearner])
@pytest.mark.parametrize("required", [["x37"], [37], [-3]])
def test_a_required_feature_passes_the_selection_and_each_members_filter(kind, required):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 40))).add_prefix("x")
    y, X["x37"] = np.arange(80) % 2, np.arange(80) // 2 % 5
    X["x0"] += 9 * y
    vote = kind("linear:filter=fisher:keep=0.2", selection="fisher+none@10")
    assert not vote.fit(X, y).get_support()[37]
    vote.set_params(always_keep=required).fit(X, y)
    assert vote.get_support()[[0, 37]].all()
    assert vote.get_support().sum() == 3


def test_always_keep_takes_a_number_as_a_label_first(wide):
    X = pd.DataFrame(wide[0], columns=range(59, -1, -1))
    learner = VotingLearner("linear", selection="fisher+none@1", always_keep=[0]).fit(X, wide[1])
    assert learner.get_support()[59]


@pytest.mark.parametrize("selection", ["su", "su+svc", "su+svc*big@0.5"])
def test_a_wrong_selection_is_shown_the_form(wide, selection):
    with pytest.raises(ValueError, match=r"filter\+embedded@keep"):
        VotingLearner(selection=selection).fit(*wide)
