"""The losses' gradients and samples, against the obvious slow versions."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from rulemine.embedding.models import MODELS
from rulemine.embedding.training import margin
from rulemine.embedding.training.negatives import Corrupter
from rulemine.embedding.training.parameters import ACTIVATIONS, Parameters
from rulemine.embedding.training.recipes import fast, yang2015
from rulemine.embedding.training.softmax import SharedNegatives, SoftmaxLoss, cross_entropy
from rulemine.embedding.training.table import Table
from rulemine.graph.arrays import as_set, both_ways
from tests.graphs import fact_arrays

DIM, ENTITIES = 4, 9
FACTS = as_set(np.random.default_rng(0).integers([ENTITIES, 2, ENTITIES], size=(14, 3)))
ROWS = np.arange(len(FACTS))


def seeded():
    return np.random.default_rng(1)


class Slow:
    """Random parameters, with twins that plain autograd differentiates a fact at a time."""

    def __init__(self, model, inverses):
        shapes = (ENTITIES, DIM), (4 if inverses else 2, *model.shape(DIM))
        tensors = [torch.from_numpy(seeded().normal(size=shape) / 2) for shape in shapes]
        self.tables = [Table(tensor, "sgd") for tensor in tensors]
        self.parameters = Parameters(model, *self.tables, inverses)
        self.entities, self.relations = (tensor.clone().requires_grad_() for tensor in tensors)
        self.model, self.inverses = model, inverses

    def weights(self, step):
        if self.inverses:
            return self.relations[step]
        relation = self.relations[step // 2]
        return self.model.invert(relation) if step % 2 else relation

    def scores(self, entity, step):
        vectors = ACTIVATIONS[self.model.activation](self.entities)
        query = self.model.query(vectors[[entity]], self.weights(step))
        return self.model.score(query.expand(ENTITIES, *query.shape[1:]), vectors)

    def cubes(self, numbers):
        return (self.model.moduli(numbers) * numbers.square()).sum()

    def assert_tables_have_gradient_of(self, loss):
        expected = torch.autograd.grad(loss, [self.entities, self.relations])
        for table, wanted in zip(self.tables, expected, strict=True):
            rows, sums = table.summed_gradients()
            gradient = torch.zeros_like(wanted).index_add_(0, torch.as_tensor(rows), sums)
            np.testing.assert_allclose(gradient, wanted, atol=1e-6)


@pytest.mark.parametrize("inverses", [False, True])
@pytest.mark.parametrize("name", MODELS)
def test_the_margin_loss_has_the_gradient_of_its_formula(name, inverses, monkeypatch):
    monkeypatch.setattr(margin, "CHUNK_NUMBERS", 5 * DIM)
    monkeypatch.setattr(margin, "CHUNK_WEIGHTS", 2 * DIM * DIM)
    slow = Slow(MODELS[name]("tanh"), inverses)
    recipe = replace(yang2015(name, len(FACTS), ENTITIES), dim=DIM, margin=0.05, relation_loss=0.5)
    loss = margin.MarginLoss(slow.parameters, FACTS, recipe)
    terms, of_relations, rng = [], 0, seeded()
    for entity, step, right, wrong in loss.corrupter.corrupt_ends(ROWS, 2, rng).tolist():
        scores = slow.scores(entity, step)
        terms.append((0.05 - scores[right] + scores[wrong]).relu())
    for s, step, o, wrong in loss.corrupter.corrupt_relations(ROWS, rng).tolist():
        of_relations += (0.05 - slow.scores(s, step)[o] + slow.scores(s, wrong)[o]).relu()
    assert of_relations > 0
    assert 0 < sum(term > 0 for term in terms) < len(terms)
    assert loss.backward(ROWS, seeded(), 0.0) == pytest.approx(sum(terms).item())
    slow.assert_tables_have_gradient_of(sum(terms) + 0.5 * of_relations)


@pytest.mark.parametrize("name", MODELS)
def test_the_softmax_loss_has_the_gradient_of_its_formula(name, monkeypatch):
    monkeypatch.setattr("rulemine.embedding.training.softmax.RELATION_SHARE", 1)
    slow, n3, half = Slow(MODELS[name](), inverses=True), 0.03, 0.5
    recipe = replace(fast(name, len(FACTS), ENTITIES), negative_count=4, relation_loss=half)
    loss = SoftmaxLoss(slow.parameters, FACTS, recipe)
    edges, shared = both_ways(FACTS), loss.negatives.draw(seeded())
    offsets = loss.negatives.offsets(edges[None, :, 0], edges[None, :, 1] // 2, shared)[0]
    total = 0
    for (entity, step, answer), offset in zip(edges.tolist(), offsets, strict=True):
        scores = slow.scores(entity, step)
        negatives = scores[[*edges[:, 0], *shared]] + torch.from_numpy(offset)
        total += negatives.logsumexp(0) - scores[answer] - loss.negatives.answer_bonus
        touched = slow.entities[entity], slow.weights(step), slow.entities[answer]
        total += n3 * sum(map(slow.cubes, touched))
    for s, relation, o in FACTS.tolist():
        both = [slow.scores(s, 2 * r)[o] + slow.scores(o, 2 * r + 1)[s] for r in range(2)]
        total -= 2 * half * (torch.stack(both) / 2).log_softmax(0)[relation]
    loss.backward(ROWS, seeded(), n3)
    slow.assert_tables_have_gradient_of(total)


def test_the_weights_of_the_negatives_count_every_entity_about_once():
    rng, count = seeded(), 30
    facts = as_set((rng.random((600, 3)) ** 2 * [count, 1, count]).astype(int))
    negatives, weights, draws = SharedNegatives(facts, count, 16, 8), np.zeros(count), 2000
    for _ in range(draws):
        group = np.vstack([[[0, 0, 1]], rng.choice(facts, 15)])
        ends, shared = group[:, ::2].T.reshape(1, -1), negatives.draw(rng)
        offsets = negatives.offsets(ends, np.zeros_like(ends), shared)
        np.add.at(weights, [*ends[0], *shared], np.exp(offsets[0, 0]))
    np.testing.assert_allclose(weights[2:] / draws, 1, atol=0.15)


@given(fact_arrays(entities=5, relations=3), st.integers(1, 6))
def test_each_negative_is_weighed_by_how_seldom_it_is_drawn(facts, shared_count):
    group = min(2, len(facts))
    negatives, rng = SharedNegatives(facts, 5, group, shared_count), seeded()
    chosen, shared = rng.choice(facts, group, replace=False), negatives.draw(rng)
    ends, relations = chosen[:, ::2].T.ravel(), np.tile(chosen[:, 1], 2)
    (offsets,) = negatives.offsets(ends[None], relations[None], shared)
    columns = [*zip(ends, relations, strict=True), *((e, relations[group // 2]) for e in shared)]
    for query, own in enumerate(ends):
        answer = (query + group) % len(ends)
        for column, (negative, relation) in enumerate(columns):
            pool = facts[facts[:, 1] == relation, ::2]
            in_group = (pool == negative).sum() * min(1, group / len(pool))
            weight = -np.log(in_group + negatives.times_shared[negative])
            if column == answer:
                weight = negatives.answer_bonus
            elif column == query and own != ends[answer]:
                weight += negatives.own_bonus
            elif negative in (own, ends[answer]):
                weight = -np.inf
            assert offsets[query, column] == pytest.approx(weight, abs=1e-5)


def test_hopeless_negatives_give_no_denormal_gradient():
    _, gradient = cross_entropy(-torch.arange(200.0)[None], np.array([0]))
    assert gradient[0, 1:].min().square() > torch.finfo().tiny


@given(fact_arrays(entities=4, relations=2), st.sampled_from(["uniform", "bernoulli"]))
def test_corruption_reaches_every_wrong_answer_and_no_right_one(facts, negatives):
    known = set(map(tuple, both_ways(facts).tolist()))
    pairs = Corrupter(facts, 4, negatives).corrupt_ends(np.arange(len(facts)), 400, seeded())
    assert set(map(tuple, pairs[:, :3].tolist())) <= known
    wrong = {(entity, step, other) for entity, step, _ in known for other in range(4)} - known
    assert set(map(tuple, pairs[:, [0, 1, 3]].tolist())) == wrong


@given(fact_arrays(entities=3, relations=3))
def test_corruption_reaches_every_wrong_relation_and_no_right_one(facts):
    known = {(s, 2 * relation, o) for s, relation, o in facts.tolist()}
    rows = np.arange(len(facts)).repeat(200)
    pairs = Corrupter(facts, 3, "uniform").corrupt_relations(rows, seeded())
    assert set(map(tuple, pairs[:, :3].tolist())) <= known
    steps = range(0, 2 * facts[:, 1].max() + 1, 2)
    wrong = {(s, step, o) for s, _, o in known for step in steps} - known
    assert set(map(tuple, pairs[:, [0, 3, 2]].tolist())) == wrong


def test_two_uniform_corruptions_are_one_subject_and_one_object():
    pairs = Corrupter(FACTS, ENTITIES, "uniform").corrupt_ends(ROWS, 2, seeded())
    assert sorted(pairs[:, :3].tolist()) == sorted(both_ways(FACTS).tolist())


def test_bernoulli_corrupts_the_subject_of_a_one_to_many_relation_more_often():
    facts = as_set(np.array([(0, 0, child) for child in range(1, 5)]))  # tph 4, hpt 1
    pairs = Corrupter(facts, 9, "bernoulli").corrupt_ends(np.arange(4), 2000, seeded())
    assert (pairs[:, 1] % 2).mean() == pytest.approx(4 / 5, abs=0.02)


@pytest.mark.parametrize("optimizer", ["adagrad", "sgd"])
def test_a_table_descends_as_the_textbook_says(optimizer, monkeypatch):
    monkeypatch.setattr(
        "rulemine.embedding.training.table.CHUNK_NUMBERS", 6 if optimizer == "sgd" else 1
    )
    rng = seeded()
    expected, squares = rng.normal(size=(6, 3)), np.zeros((6, 3))
    table = Table(torch.tensor(expected), optimizer)
    for _ in range(5):
        gradient = np.zeros((6, 3))
        for rows, pull in zip(
            rng.integers(5, size=(5, 3)), rng.normal(size=(5, 3, 3)), strict=True
        ):
            table.take(rows).backward(torch.from_numpy(pull))
            np.add.at(gradient, rows, pull)
        table.step(0.1, l2=0.01, unit_length=True)
        for row in np.flatnonzero(gradient.any(axis=1)):
            step = gradient[row] + 2 * 0.01 * expected[row]
            squares[row] += step**2
            expected[row] -= 0.1 * (step / squares[row] ** 0.5 if optimizer == "adagrad" else step)
            expected[row] /= np.linalg.norm(expected[row])
    np.testing.assert_allclose(table.weights, expected)
