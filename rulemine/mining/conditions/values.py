"""Value rules: conditions on an entity that conclude a constant."""

import numpy as np
import pandas as pd

from rulemine.embedding.embedding import Embedding
from rulemine.graph.arrays import Flags, Floats, Ints, chunks, row_keys
from rulemine.graph.graph import Graph
from rulemine.graph.index import GraphIndex
from rulemine.graph.steps import NO_STEP, inverse, is_backwards, relation_of
from rulemine.matching.counting import count_rules
from rulemine.mining.budget import MORE_BUDGET
from rulemine.mining.conditions.attributes import (
    any_values,
    constants,
    describing_steps,
    entity_items,
)
from rulemine.mining.conditions.bounds import move_bounds
from rulemine.mining.conditions.items import ABSENT, IS, Conditions, Items
from rulemine.mining.conditions.itemsets import Found, Heads, ItemsetSearch, p_values_of
from rulemine.mining.conditions.literals import atoms, counts_table, with_conditions
from rulemine.mining.search import KindResult, Search
from rulemine.progress import counted
from rulemine.rules.measures import RuleFilter, measured
from rulemine.rules.ruleset import RuleSet

RULES_PER_BLOCK = 4096


def find_value_rules(
    search: Search, graph: Graph, rule_filter: RuleFilter, work: float
) -> KindResult:
    index, conditions = search.matcher.index, search.settings.conditions
    concluded, heads = _heads(graph, index, search.heads, rule_filter)

    def is_trivial(condition: Conditions, head: Ints) -> Flags:
        """Only another constant of the head's own step says something new."""
        step, constant = concluded["step"][head], concluded["constant"][head]
        is_own = (condition["step"] == step) & (condition["link"] == NO_STEP)
        is_other = (condition["test"] == IS) & (condition["constant"] != constant)
        return np.asarray(is_own & ~is_other | (condition["link"] == step))

    links = _links(graph, index, search.has_named_heads)
    items = _items(search, graph, links, heads.min_support.min(initial=np.inf))
    limits = conditions, rule_filter.thresholds.min_confidence, rule_filter.significance
    itemsets = ItemsetSearch(items, heads, *limits, is_trivial)
    report = search.reporter("Counting rules", "values")
    found = itemsets.run(search.matcher.workers, 0.8 * work, report)
    kept, unmoved = move_bounds(itemsets, found, max(work - itemsets.work, 0.1 * work))
    found = found if len(kept) == len(found) else found.take(kept)

    concluded = concluded.take(found["head"])
    rules = _rule_set(search, found, concluded)
    support, known = heads.totals[found["head"]].T
    rules = rules.assign(
        p_value=p_values_of(found),
        guess_rate=support / known,
        distance=_distances(search.model, found["body"], concluded),
    )
    passing, removed = rule_filter.apply(rules.measures)
    unsearched = ""
    if (size := itemsets.complete_to + 1) <= conditions:
        remedy = MORE_BUDGET if itemsets.work > 0.8 * work else "Higher thresholds leave fewer."
        unsearched = (
            f"Value rules of {counted(size, 'condition')} were not searched completely. {remedy}"
        )
    elif unmoved:
        unsearched = (
            f"In {counted(unmoved, 'value rule')} a bound is only at a quantile. {MORE_BUDGET}"
        )
    return KindResult(
        rules if passing.all() else rules[passing],
        itemsets.tried,
        itemsets.work,
        removed + itemsets.removed,
        unsearched,
    )


def _heads(
    graph: Graph, index: GraphIndex, relations: Ints, rule_filter: RuleFilter
) -> tuple[Conditions, Heads]:
    """Each constant that enough entities have. Having any value is a head of its own, to count the
    known rows by, unless those constants add up to it."""
    steps, sizes = np.arange(index.step_count), index.relation_sizes.repeat(2)
    is_wanted = describing_steps(graph, index) & np.isin(relation_of(steps), relations)
    least = np.where(is_wanted, rule_filter.least_support(sizes), np.inf)
    values = constants(graph, index, least)
    covered = np.bincount(values.conditions["step"], values.run_sizes, index.step_count)
    adds_up = (covered == sizes) & (sizes == index.source_counts)
    marks = any_values(graph, index, steps[(covered > 0) & ~adds_up])
    heads = Items.joined([values, marks])
    steps, is_value = heads.conditions["step"], heads.conditions["test"] == IS
    min_support = np.where(is_value, least[steps], np.inf)
    marks_known, weights = adds_up[steps] | ~is_value, np.ones(len(heads))
    return heads.conditions, Heads(heads.matrix, steps, marks_known, min_support, weights)


def _links(graph: Graph, index: GraphIndex, has_named_heads: bool) -> Ints:
    """The one-valued steps that a condition may look along."""
    describes = describing_steps(graph, index)
    steps = np.flatnonzero(describes & index.is_functional)
    steps = steps[describes[inverse(steps)]]
    return steps if has_named_heads else steps[np.isin(relation_of(steps), [*graph.record_columns])]


def _items(search: Search, graph: Graph, links: Ints, min_size: float) -> Items:
    index = search.matcher.index
    own = entity_items(graph, index, min(min_size, 2) if len(links) else min_size)
    parts = [own]
    for link in links.tolist():
        places, targets = index.adjacency.expand(sources := index.sources[link], link)
        kept = (sources[places] != targets) | (not search.matcher.distinct)
        is_present = index.step_counts(index.sources[inverse(link)]) > 0
        is_present[inverse(link)] = False
        there = own[is_present[own.conditions["step"]]]
        parts.append(
            there.through(sources[places][kept], targets[kept], index.entity_count, link=link)
        )
    return Items.joined([part[part.run_sizes >= min_size] for part in parts]) if len(links) else own


def _rule_set(search: Search, found: Found, heads: Conditions) -> RuleSet:
    literals = atoms(0, heads["step"], -2 - heads["constant"])[:, None]
    rules = with_conditions(
        RuleSet(literals, pd.DataFrame()), found["body"], np.zeros(len(found), int)
    )
    turned, known, size = is_backwards(heads["step"]), found["known"], found["size"]
    counts = counts_table(found["support"], size, *np.where(turned, [size, known], [known, size]))
    if len(rows := np.flatnonzero(_share_variables(search, found["body"]))):
        unmeasured = RuleSet(rules.literals[rows], counts.iloc[rows], rules.bounds)
        counts.iloc[rows] = count_rules(search.matcher, unmeasured)[counts.columns]
    return measured(rules, counts, search.matcher.index)


def _share_variables(search: Search, bodies: Conditions) -> Flags:
    """Where two conditions aren't independent of each other, so that only the matcher counts the
    rule right: one link with several ends, or two links whose ends must differ but may not."""
    index, found = search.matcher.index, np.zeros(len(bodies), bool)
    links = np.where(bodies["test"] == ABSENT, NO_STEP, bodies["link"])
    for place in range(1, links.shape[1]):
        for pairs in (links[:, [before, place]] for before in range(place)):
            rows = np.flatnonzero(pairs.min(axis=1) != NO_STEP)
            _, first, owners = np.unique(row_keys(pairs[rows])[0], True, True)
            is_tied = [
                index.source_counts[one] < index.relation_sizes[relation_of(one)]
                if one == other
                else search.matcher.distinct and index.overlap(inverse(one))[inverse(other)] > 0
                for one, other in pairs[rows[first]].tolist()
            ]
            found[rows] |= np.array(is_tied, bool)[owners]
    return found


def _distances(model: Embedding | None, bodies: Conditions, heads: Conditions) -> Floats:
    """For a body of one constant, how far its query, (?, R, x), is from the head's."""
    distances, first = np.full(len(bodies), np.nan), bodies[:, 0]
    if model is None:
        return distances
    is_simple = (first["test"] == IS) & (first["link"] == NO_STEP)
    rows = np.flatnonzero(is_simple & (bodies["test"][:, 1:] == ABSENT).all(axis=1))
    if not len(rows):
        return distances
    pairs = [
        np.column_stack([inverse(x["step"][rows]), x["constant"][rows]]) for x in (first, heads)
    ]
    asked, places = np.concatenate(pairs), np.concatenate(row_keys(*pairs))
    _, firsts, places = np.unique(places, return_index=True, return_inverse=True)
    queries, places = (
        model.weights.queries(asked[firsts, 1], asked[firsts, 0]),
        places.reshape(2, -1),
    )
    for some in chunks(np.arange(len(rows)), RULES_PER_BLOCK):
        gaps = queries[places[0, some]] - queries[places[1, some]]
        distances[rows[some]] = np.sqrt(np.einsum("ij,ij->i", gaps, gaps))
    return distances
