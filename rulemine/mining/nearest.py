"""The rules that the embedding proposes: each head's nearest paths, and EmbedRule's choice."""

from dataclasses import dataclass, field

import numpy as np

from rulemine.graph.arrays import Floats, Ints, places, runs
from rulemine.graph.steps import relation_of
from rulemine.matching.workers import Threads
from rulemine.mining.distance import SHORTLIST, Ranking, RelationSpace, rank_candidates
from rulemine.mining.relation_graph import RelationGraph
from rulemine.mining.settings import SearchSettings
from rulemine.rules.paths import Paths

FLOPS_PER_SECOND = 1e10
"""Of the budget, for listing candidates by distance: about a quarter of the time."""


@dataclass(frozen=True, eq=False)
class Nearest:
    space: RelationSpace
    relation_graph: RelationGraph
    heads: Ints
    settings: SearchSettings
    threads: int
    _cache: dict[int, Ranking] = field(default_factory=dict)

    def ranking(self, length: int) -> Ranking:
        if length not in self._cache:
            self._cache[length] = rank_candidates(
                self.space,
                self.relation_graph,
                self.heads,
                length,
                keep=self.settings.nearest,
                flops=self.settings.budget * FLOPS_PER_SECOND,
                workers=Threads(self.threads),
            )
        return self._cache[length]

    def ranks(self, paths: Paths) -> Floats:
        """Each rule's place by distance among its head's candidates of its length, or NaN."""
        ranks, lengths = np.empty(len(paths)), paths.lengths
        for length in np.unique(lengths).tolist():
            ranks[lengths == length] = self.ranking(length).ranks(paths[lengths == length])
        return ranks


def embedrule(
    space: RelationSpace, ranking: Ranking, nearest: int, max_distance: float | None
) -> Paths:
    """Of each head's nearest rules that repeat no relation, those before the largest gap in
    distance: the rule extraction of Yang et al. 2015."""
    paths = ranking.nearest(max(SHORTLIST, 20 * nearest))
    relations = np.sort(np.column_stack([paths.heads, relation_of(paths.bodies)]))
    paths = paths[(relations[:, 1:] != relations[:, :-1]).all(axis=1)]
    paths = paths[places(paths.heads) < nearest]
    distances = space.distances(paths)
    kept = distances <= (np.inf if max_distance is None else max_distance)
    for run in runs(paths.heads):
        gaps = np.diff(distances[run][kept[run]])
        if len(gaps):
            kept[run.start + gaps.argmax() + 1 : run.stop] = False
    return paths[kept]
