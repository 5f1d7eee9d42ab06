import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics
from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier

from fspl_tpot import PipelineSpec
from fspl_tpot.data.dataset import validate_input
from fspl_tpot.data.metrics import auc_or_r2, model_metrics
from fspl_tpot.data.target import encode_target
from fspl_tpot.data.weights import with_weights
from fspl_tpot.meta.pipeline_measurer import PipelineMeasurer
from fspl_tpot.selection.encoded_fold import EncodedFold
from fspl_tpot.selection.quick_models import fit_forest
from fspl_tpot.selection.spec import NO_SELECTION, PAPER_PIPELINES


@given(st.integers(0, 1000), st.integers(2, 5), st.booleans())
def test_metrics_equal_scikit_learn(seed, classes, weighted):
    rng = np.random.default_rng(seed)
    y = np.concatenate([np.arange(classes), rng.integers(classes, size=12)])
    proba = rng.integers(1, 4, size=(len(y), classes)).astype(float)
    proba /= proba.sum(axis=1, keepdims=True)
    by_row = {"sample_weight": rng.uniform(0.1, 3, len(y)) if weighted else None}
    target = with_weights(encode_target(y, len(y)), **by_row)
    predicted, macro = proba.argmax(axis=1), {"average": "macro", "zero_division": 0, **by_row}
    assert model_metrics(target, proba) == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(y, predicted, **by_row),
            "balanced_accuracy": metrics.balanced_accuracy_score(y, predicted, **by_row),
            "f1": metrics.f1_score(y, predicted, **macro),
            "precision": metrics.precision_score(y, predicted, **macro),
            "recall": metrics.recall_score(y, predicted, **macro),
            "roc_auc": metrics.roc_auc_score(
                y, proba[:, 1] if classes == 2 else proba, multi_class="ovr", **by_row
            ),
        }
    )


def test_small_forest_is_as_good_as_scikit_learns():
    X, y = load_digits(return_X_y=True)
    ours = fit_forest(X[:500], encode_target(y[:500], 500), seed=0)
    theirs = RandomForestClassifier(20, random_state=0).fit(X[:500], y[:500])
    test = encode_target(y[500:], len(y) - 500)
    ours, theirs = (auc_or_r2(test, model.predict_proba(X[500:])) for model in (ours, theirs))
    assert ours == pytest.approx(theirs, abs=0.01)


@pytest.mark.parametrize("spec", [NO_SELECTION, *PAPER_PIPELINES], ids=lambda spec: spec.name)
def test_scores_are_those_of_the_public_pipeline(mixed, spec):
    X, y = mixed
    data = validate_input(X, y)
    train, test = fold = np.arange(120), np.arange(120, 180)
    measurer = PipelineMeasurer(EncodedFold(data, fold, seed=0))
    kept, _ = measurer.select(spec)
    pipeline = spec.to_pipeline().fit(X.iloc[train], y.iloc[train])
    assert_array_equal(kept, pipeline[0].get_support())
    assert_allclose(
        measurer.model_outputs(spec.embedded, kept),
        pipeline.predict_proba(X.iloc[test]),
        atol=1e-6,
    )


def test_nothing_is_learnt_from_the_rows_that_score():
    rng = np.random.default_rng(0)
    data = validate_input(rng.normal(size=(90, 3000)), np.arange(90) % 2)
    scores = []
    for fold in data.split(3, seed=0):
        measurer = PipelineMeasurer(EncodedFold(data, fold, seed=0))
        kept, _ = measurer.select(PipelineSpec("fisher", "none", 30))
        scores.append(measurer.downstream_scores(kept)["logistic_auc"])
    assert np.mean(scores) < 0.7  # Filtering on all rows first gives over 0.95.


def test_equal_masks_are_fitted_once(wide):
    data = validate_input(*wide)
    measurer = PipelineMeasurer(EncodedFold(data, data.split(3, seed=0)[0], seed=0))
    masks = [measurer.fold.cache.passed(name, 0.5) for name in ("pearson", "fisher")]
    assert measurer.fold.cache.model("svc", masks[0]) is measurer.fold.cache.model("svc", masks[1])
