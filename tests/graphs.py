"""Small graphs for tests: typed out, or drawn by hypothesis."""

import numpy as np
import pyarrow as pa
from hypothesis import strategies as st

from rulemine.graph.arrays import as_set
from rulemine.graph.build import build_graph
from rulemine.graph.index import GraphIndex
from rulemine.matching.matcher import Matcher
from rulemine.matching.workers import Threads
from rulemine.rules.paths import Paths


def triples(text):
    """'ada knows bo, bo knows cy' -> [('ada', 'knows', 'bo'), ('bo', 'knows', 'cy')]"""
    return [tuple(fact.split()) for fact in text.split(",")]


def graph_of(train, **held_out):
    """A Graph from triples, or from text as `triples` takes it; also `valid=` and `test=`."""

    def table(facts):
        columns = zip(*(triples(facts) if isinstance(facts, str) else facts), strict=True)
        return pa.table(list(map(list, columns)), names=["subject", "relation", "object"])

    return build_graph({part: table(facts) for part, facts in {"train": train, **held_out}.items()})


def fact_arrays(entities=7, relations=3, most=25):
    """Sorted sets of facts as numbers, with loops."""
    entity, relation = st.integers(0, entities - 1), st.integers(0, relations - 1)
    rows = st.lists(st.tuples(entity, relation, entity), min_size=1, max_size=most)
    return rows.map(lambda facts: as_set(np.array(facts)))


def small_graphs(**sizes):
    def named(facts):
        return graph_of([(f"e{s}", f"r{r}", f"e{o}") for s, r, o in facts])

    return fact_arrays(**sizes).map(named)


def planted(length, starts=300, noise=600, seed=0):
    """Triples in which r0, r1, … in a row imply `head` nine times in ten, among random facts."""
    random = np.random.default_rng(seed)
    facts = []
    for chain in range(starts):
        facts += [(f"e{k}.{chain}", f"r{k}", f"e{k + 1}.{chain}") for k in range(length)]
        if chain % 10:
            facts.append((f"e0.{chain}", "head", f"e{length}.{chain}"))
    for s, a, r, o, b in random.integers(
        [length + 1, starts, 4, length + 1, starts], size=(noise, 5)
    ):
        facts.append((f"e{s}.{a}", f"noise{r}", f"e{o}.{b}"))
    return facts


def matcher_of(facts, distinct=True, threads=1):
    return Matcher(GraphIndex(facts), distinct, Threads(threads))


def paths_of(rules):
    """From (steps, head) pairs."""
    return Paths.concat(Paths(np.array([body]), np.array([head])) for body, head in rules)
