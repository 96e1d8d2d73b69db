"""The sample of entities that stands in for all of them in the softmax loss."""

import numpy as np

from rulemine.graph.arrays import Facts, Floats, Ints

HEAD_START = 2.5
"""Added to the answer's score, so that facts which are already learned stop pulling sooner."""


class Rivals:
    def __init__(self, facts: Facts, entity_count: int, group: int, shared_count: int) -> None:
        self.entity_count, self.ends = entity_count, facts[:, ::2].ravel()
        # Drawing evenly finds the rare entities, and drawing ends of facts finds the hubs.
        self.popular = shared_count // 2 if shared_count < entity_count else 0
        self.even = min(shared_count - self.popular, entity_count)
        # In a small graph a rival stands for few entities. The answer's head start shrinks with
        # that, or it would settle for second place, and the own entity is given the difference.
        average = np.log(entity_count / (2 * group + shared_count))
        self.head_start = float(np.clip(average, 0, HEAD_START))
        self.shortfall = HEAD_START - self.head_start
        degrees = np.bincount(self.ends, minlength=entity_count)
        self.times_shared = self.even / entity_count + self.popular * degrees / len(self.ends)

        pairs = self._keys(np.repeat(facts[:, 1], 2), self.ends)
        self.pairs, times = np.unique(pairs, return_counts=True)
        share_in_group = group / np.bincount(facts[:, 1]).clip(min=group)
        self.times_in_group = times * share_in_group[self.pairs // entity_count]

    def draw(self, rng: np.random.Generator) -> Ints:
        """The entities that one batch shares."""
        even = rng.choice(self.entity_count, self.even, replace=False)
        return np.concatenate([even, rng.choice(self.ends, self.popular)])

    def offsets(self, ends: Ints, relations: Ints, shared: Ints) -> Floats:
        """The logarithm of each rival's weight, as (groups, queries, rivals).

        A row of `ends` is a group's subjects, then its objects; its rivals are those, then
        `shared`. A query's answer and its own entity are always among them, and have no weight
        where they happen to come again. The own entity counts as if it had been drawn, which is
        too much on purpose: it resembles the answer more than any other rival does, and a
        symmetric model that counts it once goes on ranking it first.
        """
        groups, width = ends.shape
        rivals = np.hstack([ends, np.tile(shared, (groups, 1))], dtype=np.int32)
        # A group that runs over into the next relation goes by that of its middle fact.
        middles = relations[:, [width // 4]].repeat(len(shared), axis=1)
        expected = self._expected(np.hstack([relations, middles]), rivals)
        weights = -np.log(expected, dtype=np.float32)
        offsets = weights[:, None].repeat(width, axis=1)

        queries = np.arange(width)
        answers = np.roll(queries, width // 2)
        again = (rivals[:, None] == ends[..., None]) | (rivals[:, None] == ends[:, answers, None])
        offsets[again] = -np.inf
        own = weights[:, :width] + self.shortfall
        offsets[:, queries, queries] = np.where(ends == ends[:, answers], -np.inf, own)
        offsets[:, queries, answers] = self.head_start
        return offsets

    def _expected(self, relations: Ints, entities: Ints) -> Floats:
        """How often each entity is, on average, among the rivals of a group of that relation."""
        keys = self._keys(relations, entities)
        places = np.searchsorted(self.pairs, keys).clip(max=len(self.pairs) - 1)
        in_group = np.where(self.pairs[places] == keys, self.times_in_group[places], 0)
        return in_group + self.times_shared[entities]

    def _keys(self, relations: Ints, entities: Ints) -> Ints:
        return relations.astype(np.int64) * self.entity_count + entities
