"""Stores the facts of undirected relations in both directions."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rulemine.errors import OptionError
from rulemine.graph.arrays import Facts, as_set
from rulemine.graph.graph import Graph, Split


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
    columns = graph.record_columns - set(relations)  # the added mirrors are copies, not cells
    source = replace(graph.source, summary=summary)
    return replace(graph, facts=facts, parts=parts, source=source, record_columns=columns)
