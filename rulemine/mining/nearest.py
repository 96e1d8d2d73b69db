"""EmbedRule, the rule extraction of Yang et al. 2015."""

import numpy as np

from rulemine.graph.arrays import places, runs
from rulemine.mining.distance import SHORTLIST, Ranking, Space
from rulemine.rules.rule import Rules


def embedrule(space: Space, ranking: Ranking, nearest: int, max_distance: float | None) -> Rules:
    """Of each head's nearest rules that repeat no relation, those before the largest gap."""
    rules = ranking.nearest(max(SHORTLIST, 20 * nearest))
    relations = np.sort(np.column_stack([rules.heads, rules.bodies >> 1]))
    rules = rules[(relations[:, 1:] != relations[:, :-1]).all(axis=1)]
    rules = rules[places(rules.heads) < nearest]
    distances = space.distances(rules)
    kept = distances <= (np.inf if max_distance is None else max_distance)
    for run in runs(rules.heads):
        gaps = np.diff(distances[run][kept[run]])
        if len(gaps):
            kept[run.start + gaps.argmax() + 1 : run.stop] = False
    return rules[kept]
