"""Sampled softmax with the N3 penalty (Lacroix et al. 2018) and relation prediction.

A batch is cut into groups of facts of one relation, and each end of each fact is a query. Its
negatives are all the ends in its group (in-batch negatives, which have the right type and so are
hard), and a few entities that the batch shares. Dividing each negative's term by its expected count
(importance sampling, Jean et al. 2014) makes their sum an estimate of the sum over all entities,
at the cost of about a hundred scores a query.

GROUP, RELATION_SHARE and the bonuses belong to `recipes.fast`, which says what it was tuned on.
"""

from math import ceil
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from rulemine.compiled import kernel
from rulemine.embedding.training.negatives import radix_argsort, subject_shares
from rulemine.embedding.training.operators import LossWithGradients, as_index
from rulemine.embedding.training.parameters import Parameters
from rulemine.embedding.training.recipes import Recipe
from rulemine.graph.arrays import Facts, Floats, Ints
from rulemine.primitives import lower_bound

GROUP = 32
RELATION_SHARE = 0.25
"""Of the batches, those whose relations are predicted too. There are few relations to learn."""
ANSWER_BONUS = 1.0
"""Added to the answer's score, so that the gradient of a learned fact vanishes sooner."""
OWN_BONUS, MIN_OWN_BONUS = 2.5, -2.0
"""Added to the log weight of a query's own entity in the smallest graphs, and in large ones."""
MAX_GAP = 25.0
"""A score further than this under the best counts as this far. Its gradient is as good as none
either way, but e⁻⁹⁰ is a denormal number, and those make a processor several times slower."""


class SoftmaxLoss:
    def __init__(self, parameters: Parameters, facts: Facts, recipe: Recipe) -> None:
        self.parameters, self.facts, self.recipe = parameters, facts, recipe
        self.group = min(GROUP, recipe.batch_size, len(facts))
        entity_count = len(parameters.entities.weights)
        self.negatives = SharedNegatives(facts, entity_count, self.group, recipe.negative_count)
        self.subject_shares = subject_shares(facts, recipe.negatives)

    def shuffle(self, rng: np.random.Generator) -> Ints:
        """The rows of the facts for one epoch, in shuffled groups."""
        rows = rng.permutation(len(self.facts))
        rows = rows[radix_argsort(self.facts[rows, 1])]
        return rng.permutation(self._grouped(rows)).ravel()

    def backward(self, rows: Ints, rng: np.random.Generator, n3: float) -> float:
        """Give the tables the gradient of these facts' loss; return the entities' part of it."""
        parameters, model = self.parameters, self.parameters.model
        subjects, relations, objects = self.facts[self._grouped(rows)].transpose(2, 0, 1)
        ends, steps = np.hstack([subjects, objects]), np.hstack([2 * relations, 2 * relations + 1])
        shared = self.negatives.draw(rng)

        vectors = parameters.vectors(ends.ravel())
        weights, which = parameters.steps(steps.ravel())
        queries = model.query_each(vectors, weights, which)
        in_batch = model.score_all(
            queries.unflatten(0, ends.shape), vectors.unflatten(0, ends.shape)
        )
        of_shared = model.score_all(queries, parameters.vectors(shared))
        scores = torch.cat([in_batch.flatten(0, 1), of_shared], dim=1)

        with torch.no_grad():
            offsets = torch.from_numpy(self.negatives.offsets(ends, steps // 2, shared))
            other_ends = (np.arange(ends.size) + self.group) % (2 * self.group)
            loss, gradient = cross_entropy(
                offsets.to(scores).flatten(0, 1).add_(scores), other_ends
            )
            shares = 2 * self.subject_shares[relations]
            gradient *= scores.new_tensor(np.hstack([2 - shares, shares])).view(-1, 1)
            # Each query adds n3·Σ|x|³ over its step and both its ends, so an end is in two.
            uses = torch.bincount(as_index(which, weights)).view(-1, *[1] * (weights.dim() - 1))
            on_vectors = model.moduli(vectors).mul_(vectors).mul_(3 * n3 * 2)
            on_weights = model.moduli(weights).mul_(weights).mul_(3 * n3 * uses)
        gradients = [gradient, on_vectors, on_weights]
        LossWithGradients.apply(gradients, scores, vectors, weights).backward()
        if self.recipe.relation_loss and rng.random() < RELATION_SHARE:
            self._predict_relations(subjects.ravel(), relations.ravel(), objects.ravel(), rng)
        return loss * len(rows)

    def _predict_relations(
        self, subjects: Ints, relations: Ints, objects: Ints, rng: np.random.Generator
    ) -> None:
        """Chen et al. 2021: this loss for (s, ?, o), among the batch's relations and some more."""
        parameters, model = self.parameters, self.parameters.model
        negatives = np.union1d(relations, rng.integers(len(self.subject_shares), size=GROUP))
        starts, ends = parameters.vectors(subjects), parameters.vectors(objects)
        forwards, backwards = (parameters.steps(2 * negatives + way)[0] for way in (0, 1))
        scores = model.score_relations(starts, ends, forwards, backwards)
        _, gradient = cross_entropy(scores.detach(), negatives.searchsorted(relations))
        gradient *= 2 * self.recipe.relation_loss / RELATION_SHARE
        LossWithGradients.apply([gradient], scores).backward()

    def _grouped(self, rows: Ints) -> Ints:
        """A group a row. The first facts come again to fill the last."""
        return np.resize(rows, (ceil(len(rows) / self.group), self.group))


def cross_entropy(scores: Tensor, answers: Ints) -> tuple[float, Tensor]:
    """The mean over rows of −log softmax at the answer's column, and the gradient of their sum."""
    gaps = scores - scores.amax(dim=1, keepdim=True)
    gradient = gaps.clamp_(min=-MAX_GAP).softmax(dim=1)
    columns = as_index(answers, scores).view(-1, 1)
    right = gradient.gather(1, columns)
    return float(-right.log().mean()), gradient.scatter_(1, columns, right - 1)


class GroupCounts(NamedTuple):
    """How often an entity is, on average, in a group of each relation that it has.

    Entity e has the rows first[e]:first[e + 1], sorted by relation.
    """

    first: Ints
    relations: Ints
    times: Floats


class SharedNegatives:
    """Draws the negatives that a batch shares, and gives every negative its importance weight."""

    def __init__(self, facts: Facts, entity_count: int, group: int, shared_count: int) -> None:
        self.entity_count, self.ends = entity_count, facts[:, ::2].ravel()
        # Drawing uniformly finds the rare entities, and drawing ends of facts finds the hubs.
        self.by_degree = shared_count // 2 if shared_count < entity_count else 0
        self.uniform = min(shared_count - self.by_degree, entity_count)
        # In a small graph a negative stands for few entities, and a full bonus would let the answer
        # stay in second place (0.06 of valid MRR on UMLS). Its own entity then needs more weight.
        average = max(float(np.log(entity_count / (2 * group + shared_count))), 0.0)
        self.answer_bonus = min(average, ANSWER_BONUS)
        self.own_bonus = max(OWN_BONUS - average, MIN_OWN_BONUS)
        degrees = np.bincount(self.ends, minlength=entity_count)
        self.times_shared = self.uniform / entity_count + self.by_degree * degrees / len(self.ends)

        sizes = np.bincount(facts[:, 1])
        keys = self.ends.astype(np.int64) * len(sizes) + np.repeat(facts[:, 1], 2)
        pairs, times = np.unique(keys, return_counts=True)
        entities, relations = np.divmod(pairs, len(sizes))
        self.in_groups = GroupCounts(
            first=np.searchsorted(entities, np.arange(entity_count + 1)),
            relations=relations.astype(np.int32),
            times=times * (group / sizes.clip(min=group))[relations],
        )

    def draw(self, rng: np.random.Generator) -> Ints:
        """The entities that one batch shares."""
        uniform = rng.choice(self.entity_count, self.uniform, replace=False)
        return np.concatenate([uniform, rng.choice(self.ends, self.by_degree)])

    def offsets(self, ends: Ints, relations: Ints, shared: Ints) -> Floats:
        """The logarithm of each negative's weight, as (groups, queries, negatives).

        A row of `ends` is a group's subjects, then its objects; its negatives are those, then
        `shared`. A query's answer and its own entity are always among them, and their duplicates
        are masked. The own entity is weighted as if it had been sampled, which is too much on
        purpose: a symmetric model that counts it only once goes on ranking it first.
        """
        groups, width = ends.shape
        negatives = np.hstack([ends, np.tile(shared, (groups, 1))], dtype=np.int32)
        # A group that runs over into the next relation goes by that of its middle fact.
        middles = relations[:, [width // 4]].repeat(len(shared), axis=1)
        expected = self.times_shared[negatives.ravel()]
        of_group = np.hstack([relations, middles], dtype=np.int32)
        _add_times_in_group(self.in_groups, negatives.ravel(), of_group.ravel(), expected)
        offsets = np.empty((groups, width, negatives.shape[1]), np.float32)
        weights = -np.log(expected, dtype=np.float32).reshape(negatives.shape)
        _fill_offsets(negatives, weights, self.own_bonus, self.answer_bonus, offsets)
        return offsets


@kernel
def _add_times_in_group(
    groups: GroupCounts, entities: Ints, relations: Ints, times: Floats
) -> None:
    for i, entity in enumerate(entities):
        stop = groups.first[entity + 1]
        row = lower_bound(groups.relations, groups.first[entity], stop, relations[i])
        if row < stop and groups.relations[row] == relations[i]:
            times[i] += groups.times[row]


@kernel
def _fill_offsets(
    negatives: Ints, weights: Floats, own_bonus: float, answer_bonus: float, offsets: Floats
) -> None:
    """Query q of a group has its own entity in column q, and its answer half the ends further."""
    groups, width, count = offsets.shape
    for g in range(groups):
        for query in range(width):
            column, row = (query + width // 2) % width, offsets[g, query]
            own, answer = negatives[g, query], negatives[g, column]
            for k in range(count):
                again = (negatives[g, k] == own) | (negatives[g, k] == answer)
                row[k] = np.float32(-np.inf) if again else weights[g, k]
            if own != answer:
                row[query] = weights[g, query] + np.float32(own_bonus)
            row[column] = answer_bonus
