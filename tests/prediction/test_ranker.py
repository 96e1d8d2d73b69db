from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import rulemine
from rulemine.errors import InputError
from rulemine.prediction import features
from rulemine.prediction.listing import LISTED
from rulemine.prediction.network import perceptron
from rulemine.prediction.ranker import FIXED_ORDERS
from rulemine.prediction.training import Lists, cross_entropy, train_ranker

QUERIES, STEPS, ANSWERS = 1000, 20, 150
NAMES = (*FIXED_ORDERS["blend"], *(f"noise_{n}" for n in range(56)), "hint")


def random_lists(seed):
    """One feature hints at the right candidate. Nothing tells which queries have one."""
    random = np.random.default_rng(seed)
    inputs = random.normal(size=(QUERIES, LISTED, len(NAMES)))
    inputs += random.normal(size=(QUERIES, 1, len(NAMES)))
    inputs[:, 0, -1] += 2
    positive = np.zeros((QUERIES, LISTED), bool)
    positive[:ANSWERS, 0] = True
    steps, weights = random.integers(STEPS, size=QUERIES), np.ones(QUERIES, np.float32)
    return Lists(steps, inputs.astype(np.float32), np.ones_like(positive), positive, weights)


@pytest.fixture(scope="module")
def lists():
    return random_lists(0)


@pytest.fixture(scope="module")
def ranker(lists):
    return train_ranker(lists, NAMES, seed=0)


def test_few_answers_give_probabilities_that_hold_for_other_queries(ranker):
    lists = random_lists(1)
    assert ranker.method == "network"
    inputs = lists.features.astype(np.float32), lists.steps, lists.listed
    probabilities = ranker.probabilities(*inputs, ranker.logits(*inputs))
    hinted = probabilities[:, 0]
    assert 100 < probabilities.sum() < 250  # about as many as there are answers
    assert hinted.mean() > 5 * probabilities[:, 1:].mean()
    likeliest = np.argsort(-probabilities, axis=None)[:200]
    found = lists.positive.ravel()[likeliest].sum()
    expected = probabilities.ravel()[likeliest].sum()
    assert found == pytest.approx(expected, abs=2 * expected**0.5)  # two standard deviations


def test_the_same_seed_fits_the_same_weights(lists, ranker):
    np.testing.assert_equal(vars(train_ranker(lists, NAMES, seed=0)), vars(ranker))


def test_the_gradient_is_the_slope_of_the_loss(lists, ranker):
    network = {name: weights.astype(float) for name, weights in ranker.networks[0].items()}
    inputs, rows = lists.features[:30].astype(float), ranker.step_rows(lists.steps[:30])
    positive = lists.positive[:30] | np.eye(30, LISTED, dtype=bool)

    def loss(weights):
        logits, backward = perceptron(weights, inputs, rows)
        value, slopes = cross_entropy(logits, logits - inputs[..., 0], inputs[..., 1] < 1, positive)
        return value, backward(slopes)

    before, gradient = loss(network)
    for name, weights in network.items():
        move = np.random.default_rng(0).normal(scale=1e-7, size=weights.shape)
        change = loss(network | {name: weights + move})[0] - before
        assert change == pytest.approx((gradient[name] * move).sum(), rel=1e-2, abs=1e-12), name


def test_a_step_that_was_not_fitted_has_no_terms_of_its_own(ranker):
    fitted, other = ranker.step_rows(np.array([3, STEPS + 5]))
    assert ranker.networks[0]["step_linear"][fitted].any()
    assert not ranker.networks[0]["step_linear"][other].any()


def test_a_saved_ranker_finds_its_features_by_name(sample_run, tmp_path, monkeypatch):
    expected = sample_run.infer(top=20)
    sample_run.save(tmp_path / "run")
    monkeypatch.setattr(features, "CHEAP", (lambda *_: {"new": 0}, *features.CHEAP[::-1]))
    pd.testing.assert_frame_equal(rulemine.load(tmp_path / "run").infer(top=20), expected)


def test_a_feature_that_no_longer_exists_is_named(sample_run):
    ranker = replace(sample_run.weights.ranker, features=("retired",))
    run = replace(sample_run, weights=replace(sample_run.weights, ranker=ranker))
    with pytest.raises(InputError, match="'retired'"):
        run.predict("Ada", "Nationality")
