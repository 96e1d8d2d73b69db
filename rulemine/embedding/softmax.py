"""The softmax loss: each fact's answer against wrong answers that the whole batch shares."""

import numpy as np
import torch

from rulemine.embedding.negatives import subject_shares
from rulemine.embedding.parameters import Parameters
from rulemine.embedding.recipes import Recipe
from rulemine.graph.arrays import Facts, Floats, Ints

X = dict(pop=0.5, corr=1.0, own=0)
WIDEST_GAP = 30.0
"""A score further than this under the best counts as this far. Its gradient is as good as none
either way, but e⁻⁹⁰ is a denormal number, and those make a processor several times slower."""


class SoftmaxLoss:
    def __init__(self, parameters: Parameters, facts: Facts, recipe: Recipe) -> None:
        self.parameters, self.recipe = parameters, recipe
        self.ends = facts[:, ::2].ravel()
        self.entity_count = len(parameters.entities.weights)
        self.subject_shares = subject_shares(facts, recipe.negatives)
        self.popular = int(recipe.negative_count * X["pop"])
        degrees = np.bincount(self.ends, minlength=self.entity_count)
        missed = (1 - degrees / len(self.ends)) ** self.popular
        missed *= (1 - 1 / self.entity_count) ** (recipe.negative_count - self.popular)
        self.corrections = -np.log1p(-missed) * X["corr"]

    def backward(self, batch: Facts, rng: np.random.Generator, n3: float) -> float:
        """Give the tables the gradient of the batch's loss, and return the loss."""
        parameters, model = self.parameters, self.parameters.model
        subjects, relations, objects = batch.T
        starts, ends = np.concatenate([subjects, objects]), np.concatenate([objects, subjects])
        vectors = parameters.vectors(starts)
        weights, which = parameters.steps(np.concatenate([2 * relations, 2 * relations + 1]))
        queries = model.ask_each(vectors, weights, which)
        right = model.match(queries, vectors.roll(len(batch), 0))

        rivals, corrections = self._rivals(rng)
        wrong = model.match_all(queries, parameters.vectors(rivals))
        own = model.match(queries, vectors) if X["own"] else right.detach().requires_grad_()
        shares = 2 * self.subject_shares[relations]
        with torch.no_grad():
            scores = wrong.detach().add_(wrong.new_tensor(corrections))
            places = np.searchsorted(rivals, ends).clip(max=len(rivals) - 1)
            rows = np.flatnonzero(rivals[places] == ends)
            scores[rows, places[rows]] = -torch.inf
            o = torch.full_like(right, -torch.inf)
            if X["own"]:
                places = np.searchsorted(rivals, starts).clip(max=len(rivals) - 1)
                rows = np.flatnonzero(rivals[places] == starts)
                scores[rows, places[rows]] = -torch.inf
                o = own.masked_fill(torch.as_tensor(starts == ends), -torch.inf)
            top = torch.maximum(scores.amax(1), torch.maximum(right, o))
            scores.sub_(top[:, None]).clamp_(min=-WIDEST_GAP).exp_()
            mine, o = (right - top).clamp(min=-WIDEST_GAP).exp(), (o - top).clamp(min=-30).exp()
            total = scores.sum(1) + mine + o
            scale = right.new_tensor(np.concatenate([2 - shares, shares]))
            scores.mul_((scale / total)[:, None])
            loss = (total.log() + top - right).sum()
            outputs = [wrong, right, own, vectors, weights]
            uses = torch.bincount(which).view(-1, *[1] * (weights.dim() - 1))
            gradients = [
                scores,
                scale * (mine / total - 1),
                scale * o / total,
                model.magnitudes(vectors).mul_(vectors).mul_(6 * n3),
                model.magnitudes(weights).mul_(weights).mul_(3 * n3 * uses),
            ]
        if self.recipe.relation_loss:
            a, b = vectors.chunk(2)
            used, w = np.unique(relations, return_inverse=True)
            both = weights[0::2] + model.invert(weights[1::2])
            s = model.match_steps(a, b, both / 2)
            outputs.append(
                torch.nn.functional.cross_entropy(s, torch.as_tensor(w), reduction="sum")
            )
            gradients.append(torch.tensor(2 * self.recipe.relation_loss))
        torch.autograd.backward(outputs, gradients)
        return float(loss) / 2

    def _rivals(self, rng: np.random.Generator) -> tuple[Ints, Floats]:
        if self.entity_count <= self.recipe.negative_count:
            return np.arange(self.entity_count), np.zeros(self.entity_count)
        popular = rng.choice(self.ends, self.popular)
        uniform = rng.integers(self.entity_count, size=self.recipe.negative_count - self.popular)
        rivals = np.union1d(popular, uniform)
        return rivals, self.corrections[rivals]
