"""The obvious versions of what the kernels do."""

from collections import defaultdict
from itertools import product


def paths(facts, body, distinct):
    """Every sequence of entities along a body of step numbers."""
    after = defaultdict(list)
    for s, r, o in facts:
        after[s, 2 * r].append(o)
        after[o, 2 * r + 1].append(s)
    found = {(entity,) for entity, _ in after}
    for step in body:
        found = {(*path, entity) for path in found for entity in after[path[-1], step]}
    return {path for path in found if not distinct or len(set(path)) == len(path)}


def pairs(facts, body, distinct):
    return {(path[0], path[-1]) for path in paths(facts, body, distinct)}


def counts(facts, joined, head):
    """Support, body size, and the pairs whose subject or object has a fact of the head."""
    true = {(s, o) for s, r, o in facts if r == head}
    subjects, objects = {s for s, _ in true}, {o for _, o in true}
    return (
        len(joined & true),
        len(joined),
        sum(a in subjects for a, _ in joined),
        sum(c in objects for _, c in joined),
    )


def every_rule(facts, relations, length, distinct):
    """The counts of every rule of one length, by (body, head)."""
    table = {}
    for body in product(range(2 * relations), repeat=length):
        joined = pairs(facts, body, distinct)
        for head in range(relations):
            if body != (2 * head,):
                table[body, head] = counts(facts, joined, head)
    return table
