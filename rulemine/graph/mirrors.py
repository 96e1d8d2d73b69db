"""Facts that say the same thing in the other direction: adding them, and finding them."""

from collections.abc import Sequence
from dataclasses import replace

import networkx as nx
import numpy as np

from rulemine.errors import OptionError
from rulemine.graph.arrays import Facts, Ints, as_set, row_keys, spans
from rulemine.graph.graph import Graph, Split

NEARLY_ALWAYS = 0.8
FACTS_TRIED = 200  # of each relation: a dense graph has too many pairs of mirrors to list them all


def with_mirrors(graph: Graph, relations: Sequence[int]) -> Graph:
    """The graph with these relations stored both ways. A mirror goes in its fact's part."""

    def mirrored(facts: Facts) -> Facts:
        mirrors = facts[np.isin(facts[:, 1], relations), ::-1]
        if len(wrong := mirrors[graph.literals[mirrors[:, 0]], 1]):
            name = graph.relations.ids[wrong[0]]
            raise OptionError(f"--undirected can't take {name!r}: a literal is never a subject.")
        return as_set(np.concatenate([facts, mirrors]))

    facts, parts = mirrored(graph.facts), graph.parts
    if parts:
        parts = Split(mirrored(parts.train), mirrored(parts.valid), mirrored(parts.test))
    summary = f"{graph.source.summary} --undirected added {len(facts) - len(graph):,}.".strip()
    return replace(graph, facts=facts, parts=parts, source=replace(graph.source, summary=summary))


def mirror_groups(facts: Ints, random: np.random.Generator) -> Ints:
    """For each fact, the row of the fact that stands for it and its mirrors."""
    family = _families(facts, random)[facts[:, 1]]
    groups = np.arange(len(facts))
    rows = np.flatnonzero(family >= 0)
    if len(rows):
        ends = np.sort(facts[rows, ::2], axis=1)
        (keys,) = row_keys(np.column_stack([ends, family[rows]]))
        _, first, group = np.unique(keys, return_index=True, return_inverse=True)
        groups[rows] = rows[first][group]
    return groups


def _families(facts: Ints, random: np.random.Generator) -> Ints:
    """A number shared by relations that nearly always mirror each other; -1 for the rest."""
    sizes = np.bincount(facts[:, 1])
    tried = facts[random.random(len(facts)) * sizes[facts[:, 1]] < FACTS_TRIED]
    tried = tried[tried[:, 0] != tried[:, 2]]  # a loop is its own mirror, and shows nothing
    by_pair = as_set(facts[:, [0, 2, 1]])
    backwards, pairs = row_keys(tried[:, [2, 0]], by_pair[:, :2])
    fact, mirror = spans(pairs.searchsorted(backwards), pairs.searchsorted(backwards, "right"))
    links = tried[fact, 1].astype(np.int64) * len(sizes) + by_pair[mirror, 2]
    links, found = np.unique(links, return_counts=True)
    relation, other = np.divmod(links, len(sizes))
    usual = (found > 1) & (found >= NEARLY_ALWAYS * np.bincount(tried[:, 1])[relation])

    family = np.full(len(sizes), -1)
    linked = nx.Graph(list(zip(relation[usual], other[usual], strict=True)))
    for members in nx.connected_components(linked):
        family[list(members)] = min(members)
    return family
