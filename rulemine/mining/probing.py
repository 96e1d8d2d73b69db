"""Random walks along a rule's body, to guess how often it holds."""

from rulemine.compiled import kernel
from rulemine.graph.adjacency import Adjacency
from rulemine.graph.arrays import Ints
from rulemine.matching.reach import Masks, edges_of, links
from rulemine.mining.sampler import below, repeats

TRIES = 24


@kernel
def probe(
    graph: Adjacency,
    distinct: bool,
    bodies: Ints,
    heads: Ints,
    starts: Ints,
    first_start: Ints,
    random: Masks,
    trail: Ints,
    counts: Ints,
) -> None:
    """For each rule, count the walks along its body that got through, and those that hit a fact.

    The entities that have step s are starts[first_start[s]:first_start[s + 1]].
    """
    for row in range(len(bodies)):
        low, high = first_start[bodies[row, 0]], first_start[bodies[row, 0] + 1]
        for _ in range(TRIES):
            trail[0], k = starts[low + below(random, high - low)], 0
            while k < bodies.shape[1]:
                first, stop = edges_of(graph, trail[k], bodies[row, k])
                if first == stop:
                    break
                trail[k + 1] = graph.neighbour[first + below(random, stop - first)]
                if distinct and repeats(trail, k + 1):
                    break
                k += 1
            if k == bodies.shape[1]:
                counts[row, 0] += 1
                counts[row, 1] += links(graph, trail[0], heads[row], trail[k])
            if counts[row, 0] == TRIES // 2 and counts[row, 1] == 0:
                break
