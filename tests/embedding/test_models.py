"""What every model must do."""

import numpy as np
import pytest
import torch
from threadpoolctl import threadpool_info

from rulemine.embedding.models import MODELS
from rulemine.embedding.models.operators import l1_distances
from rulemine.embedding.scoring import Weights, blas_threads
from rulemine.embedding.settings import MODEL_NAMES
from rulemine.embedding.training import operators  # noqa: F401 (registers those for tensors)

DIM, ENTITIES, RELATIONS = 6, 7, 3


def as_complex(vector):
    return vector[: DIM // 2] + 1j * vector[DIM // 2 :]


def linear_and_bilinear(s, m, o):
    return s @ m[:-1, :-1] @ o + s @ m[:-1, -1] + m[-1, :-1] @ o


FORMULAS = {
    ("distmult", 2): lambda s, r, o: s @ np.diag(r) @ o,
    ("complex", 2): lambda s, r, o: (as_complex(s) * as_complex(r) @ as_complex(o).conj()).real,
    ("transe", 1): lambda s, r, o: -np.abs(s + r - o).sum(),
    ("transe", 2): lambda s, r, o: -np.square(s + r - o).sum(),
    ("bilinear", 2): lambda s, r, o: s @ r @ o,
    ("bilinear-linear", 2): lambda s, r, o: linear_and_bilinear(s, r, o) + r[-1, -1],
    ("ntn", 2): lambda s, r, o: sum(m[-1, -1] * np.tanh(linear_and_bilinear(s, m, o)) for m in r),
}


@pytest.fixture(params=[np.asarray, torch.as_tensor], ids=["numpy", "torch"])
def convert(request):
    return request.param


@pytest.fixture(params=FORMULAS, ids=str)
def case(request, convert):
    """A model's random weights, and the score of every (subject, relation, object) by formula."""
    name, norm = request.param
    model, rng = MODELS[name](norm=norm), np.random.default_rng(0)
    entities = rng.normal(size=(ENTITIES, DIM))
    relations = rng.normal(size=(RELATIONS, *model.shape(DIM))) / 2
    formula = FORMULAS[name, norm]
    scores = np.array([[[formula(s, r, o) for o in entities] for r in relations] for s in entities])
    steps = model.with_inverses(convert(relations))
    return Weights(model, convert(entities), steps), scores


def test_every_model_is_offered_and_tested():
    assert set(MODELS) == set(MODEL_NAMES) == {name for name, _ in FORMULAS}


def test_answers_are_scored_by_the_formula_in_both_directions(case):
    weights, scores = case
    entities, relations = np.indices((ENTITIES, RELATIONS)).reshape(2, -1)
    objects = weights.score_answers(entities, 2 * relations)
    subjects = weights.score_answers(entities, 2 * relations + 1)
    np.testing.assert_allclose(objects, scores[entities, relations], atol=1e-9)
    np.testing.assert_allclose(subjects, scores[:, relations, entities].T, atol=1e-9)


def test_relations_are_scored_by_the_formula(case):
    weights, scores = case
    subjects, objects = np.indices((ENTITIES, ENTITIES)).reshape(2, -1)
    found = weights.score_relations(subjects, objects)
    np.testing.assert_allclose(found, scores[subjects, :, objects], atol=1e-9)


def test_one_fact_scores_as_it_does_among_all_candidates(case):
    weights, scores = case
    model, vectors = weights.model, weights.entities
    queries = model.query(vectors, weights.steps[2])
    alone = model.score(queries, vectors[list(reversed(range(ENTITIES)))])
    np.testing.assert_allclose(alone, np.fliplr(scores[:, 1]).diagonal(), atol=1e-9)


def test_no_queries_get_no_scores(case):
    weights, nothing = case[0], np.empty(0, np.int32)
    assert weights.score_answers(nothing, nothing).shape == (0, ENTITIES)
    assert weights.score_relations(nothing, nothing).shape == (0, RELATIONS)


@pytest.mark.parametrize("convert", [torch.as_tensor])
def test_the_gradient_matches_finite_differences(case):
    weights, model = case[0], case[0].model

    def scores(starts, steps, ends):
        queries = model.query_each(starts, steps, np.array([0, 0, 1, 0]))
        grouped = model.score_all(queries.unflatten(0, (2, 2)), ends.unflatten(0, (2, 2)))
        return model.score(queries, ends), model.score_all(queries, ends), grouped

    inputs = weights.entities[:4], weights.steps[:2], weights.entities[3:]
    with torch.random.fork_rng():
        torch.manual_seed(0)
        leaves = [tensor.clone().requires_grad_() for tensor in inputs]
        assert torch.autograd.gradcheck(scores, leaves, fast_mode=True)


@pytest.mark.parametrize("name", [name for name in MODELS if MODELS[name].compose])
def test_composed_weights_ask_what_two_steps_queries(name):
    model, rng = MODELS[name](), np.random.default_rng(0)
    vectors = rng.normal(size=(ENTITIES, DIM))
    first, second = rng.normal(size=(2, *model.shape(DIM)))
    path = model.compose(model.unpack(first), model.unpack(second))
    path = np.hstack([path.real, path.imag]) if np.iscomplexobj(path) else path
    in_two = model.query(model.query(vectors, first), second)
    np.testing.assert_allclose(model.query(vectors, path), in_two)


@pytest.mark.parametrize("count", [1, 256, 600])
def test_l1_distances_are_right_across_blocks_of_candidates(count):
    rng = np.random.default_rng(0)
    queries, candidates = rng.normal(size=(3, 5)), rng.normal(size=(count, 5))
    expected = np.abs(queries[:, None] - candidates).sum(axis=-1)
    np.testing.assert_allclose(l1_distances(queries, candidates), expected)


def test_blas_threads_are_limited_only_within_the_block():
    def counts():
        return [pool["num_threads"] for pool in threadpool_info() if "numpy" in pool["filepath"]]

    before = counts()
    with blas_threads(3):
        assert counts() == [3] * len(before)
    assert counts() == before
