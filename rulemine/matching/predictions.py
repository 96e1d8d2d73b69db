"""The facts that a rule of any kind predicts, each once, with the known facts behind it.

    predict(matcher, rule)                       every fact, known or not
    predict(matcher, rule, only_new=True)        those that the graph lacks
    predict(matcher, rule, subjects[:, None])    those about some subjects
    predict(matcher, rule, facts[:, ::2])        those of some (subject, object) pairs

`.facts` and `.premises` of the result are arrays, and `.spell(graph, row)` puts a row's evidence
into words. A Horn rule is matched and a dependency is grouped, so that callers needn't ask which.
"""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from rulemine.graph.arrays import Ints, positions
from rulemine.graph.graph import Fact, Graph
from rulemine.graph.index import GraphIndex
from rulemine.graph.steps import backwards, forwards
from rulemine.matching.groundings import BLOCK, NO_SLOT, UNLIMITED, Work, stream_groundings
from rulemine.matching.grouping import BLANK, group_records
from rulemine.matching.matcher import Matcher
from rulemine.matching.plan import UNBOUND
from rulemine.rules.rule import AND, Atom, Rule, Term, terms

SMALL_SHARE = 0.25
"""Indexing more of a table's records than this saves little over grouping them all. Not tuned."""
TIME_OF_DAY = re.compile(r"(?<=-\d\d)[T ]\d\d:.*")
"""A bound compares days."""


class Predictions(NamedTuple):
    """A row for each fact, in the order of the seeds."""

    rule: Rule[int]
    seeds: Ints
    """The row of its seed."""
    facts: Ints
    premises: Ints
    """(facts, premises, 3): a fact for each body atom. A dependency has one more, at the end: the
    predicted value in another record of the group."""
    votes: Ints
    """For a dependency, rows (agreeing, all) of the group's other records that have a value.
    For another rule it has no columns."""

    def spell(self, graph: Graph, row: int) -> str:
        return spell_premises(graph, self.rule, self.premises[row].tolist(), self.votes[row])


def predict(
    matcher: Matcher,
    rule: Rule[int],
    seeds: Ints | None = None,
    *,
    only_new: bool = False,
    work: Work | None = None,
) -> Predictions:
    """`seeds` has a column of subjects, and may have one of objects. `work` limits matching."""
    if rule.is_dependency:
        return _by_grouping(matcher, rule, seeds, only_new)
    plan = matcher.plan(rule, [rule.head] * only_new)
    if seeds is None:
        seeds = matcher.domain(plan, plan.subject)[:, None]
    slots = [plan.subject, plan.object][: seeds.shape[1]]
    is_open = plan.object not in slots and plan.constants[plan.object] == UNBOUND
    blocks = stream_groundings(
        matcher.adjacency,
        plan,
        slots,
        seeds,
        per_seed=UNLIMITED if is_open else 1,
        one_for_each=plan.object if is_open else NO_SLOT,
        work=work,
        block=BLOCK if is_open else len(seeds) + 1,
    )
    rows, bindings, _ = map(np.concatenate, zip(*blocks, strict=True))
    facts = np.insert(bindings[:, [plan.subject, plan.object]], 1, rule.head.relation, axis=1)
    return Predictions(rule, rows, facts, plan.facts(bindings), np.empty((len(rows), 0), int))


def _by_grouping(
    matcher: Matcher, rule: Rule[int], seeds: Ints | None, only_new: bool
) -> Predictions:
    """A record gets its group's commonest value, if another record has that."""
    index = matcher.index if seeds is None else _around(matcher.index, rule, seeds[:, 0])
    groups = group_records(index, rule)
    has_it = (groups.recorded == groups.expected) & (groups.expected != BLANK)
    agreeing = groups.votes - has_it
    is_predicted = (groups.expected != BLANK) & (agreeing > 0) & ~(has_it & only_new)
    if seeds is None:
        rows = own = np.flatnonzero(is_predicted)
    else:
        places = positions(seeds[:, :1], groups.subjects[:, None])
        rows = np.flatnonzero(np.append(is_predicted, False)[places])
        rows = rows[(seeds[rows, 1:] == groups.expected[places[rows], None]).all(axis=1)]
        own = places[rows]
    votes = np.column_stack([agreeing[own], groups.size[own] - (groups.recorded[own] != BLANK)])

    # The witness is the group's first record with the value, or for that record its last.
    holders = np.flatnonzero(has_it)
    first, last = np.full(len(has_it), len(has_it)), np.zeros(len(has_it), int)
    np.minimum.at(first, groups.group[holders], holders)
    np.maximum.at(last, groups.group[holders], holders)
    group = groups.group[own]
    witness = np.where(first[group] == own, last[group], first[group])

    premises = np.empty((len(own), len(rule.body) + 1, 3), np.int32)
    premises[:, :, 0] = groups.subjects[own, None]
    premises[:, :, 1] = [atom.relation for atom in (*rule.atoms, rule.head)]
    premises[:, :, 2] = np.column_stack([groups.left[own], groups.expected[own]])
    facts = premises[:, -1].copy()
    premises[:, -1, 0] = groups.subjects[witness]
    return Predictions(rule, rows, facts, premises, votes)


def _around(index: GraphIndex, rule: Rule[int], subjects: Ints) -> GraphIndex:
    """An index that has the whole groups of some records: a small one, if those are small."""
    adjacency, members = index.adjacency, []
    for atom in rule.atoms:
        values = np.unique(adjacency.expand(subjects, forwards(atom.relation))[1])
        size = int(adjacency.neighbour_counts(values, backwards(atom.relation)).sum())
        members.append((size, atom.relation, values))
    size, relation, values = min(members, key=lambda member: member[0])
    if not 0 < size < SMALL_SHARE * index.relation_sizes[relation]:
        return index
    records, facts = np.unique(adjacency.expand(values, backwards(relation))[1]), []
    for relation in {atom.relation for atom in (*rule.atoms, rule.head)}:
        rows, cells = adjacency.expand(records, forwards(relation))
        facts.append(np.insert(np.column_stack([records[rows], cells]), 1, relation, axis=1))
    return GraphIndex(np.concatenate(facts), relation_count=len(index.relation_sizes))


def spell_premises(
    graph: Graph,
    rule: Rule[int],
    premises: list[Fact],
    votes: Iterable[int] = (),
    marks: Sequence[str] = (),
) -> str:
    """The body with its entities, as far as `premises` go: pclass(p7, 1) ∧ 1 ≤ 2.

    For a dependency: zip(r7, 35233), and 24 of the 25 other records with that zip and a known city
    have city Birmingham, such as r3. Each premise is followed by its text in `marks`, if any.
    """
    entities, relations = graph.entities.labels, graph.relations.labels
    marked = list(zip(premises, marks or [""] * len(premises), strict=True))
    if rule.is_dependency:
        *own, ((witness, right, value), mark) = marked
        (agreeing, size), has = votes, f"{relations[right]} {entities[value]}"
        alike = "with that " + " and ".join(relations[atom.relation] for atom in rule.atoms)
        alike += f" and a known {relations[right]}"
        if size == 1:
            group = f"the only other record {alike}, {entities[witness]}, has {has}"
        else:
            share = f"all {size:,}" if agreeing == size else f"{agreeing:,} of the {size:,}"
            group = f"{share} other records {alike} have {has}, such as {entities[witness]}"
        return f"{AND.join(graph.spell(fact) + text for fact, text in own)}, and {group}{mark}"

    parts = []
    bound: dict[Term[int], int] = {}
    for literal in rule.body:
        if isinstance(literal, Atom):
            if not marked:
                break
            fact, mark = marked.pop(0)
            bound.update(zip(terms(literal), fact[::2], strict=True))
            parts.append(graph.spell(fact) + mark)
        elif literal.bound and literal.left in bound:
            shown = TIME_OF_DAY.sub("", entities[bound[literal.left]])
            parts.append(f"{shown} {literal.operator} {literal.bound}")
    return AND.join(parts)
