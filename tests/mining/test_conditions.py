"""Value rules and refined rules, beside brute force on small random graphs."""

from itertools import combinations, product
from math import comb
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rulemine.graph.index import GraphIndex
from rulemine.matching.matcher import Matcher
from rulemine.mining.chance.fisher import log_fisher
from rulemine.mining.conditions.cuts import roundest
from rulemine.mining.kinds import find_all_kinds
from rulemine.mining.search import Search
from rulemine.mining.settings import SearchSettings
from rulemine.rules.measures import RuleFilter
from rulemine.rules.rule import ANY, Atom, Constant, Rule, normalised, path_rule
from rulemine.rules.settings import Thresholds
from tests import horn
from tests.graphs import graph_of

THINGS, NUMBERS = ["ada", "bo", "cy", "di"], ["-3", "1", "2.5"]


def random_facts(seed):
    random = Random(seed)
    links = random.sample(list(product(THINGS, "pq", THINGS)), 11)
    return sorted(links + random.sample(list(product(THINGS, "n", NUMBERS)), 6))


THRESHOLDS = Thresholds(min_support=2, min_confidence=0.3, min_head_coverage=0)


def mined(facts, distinct, heads=None, **options):
    """Each rule, with its support, body size and PCA confidence."""
    graph = graph_of(facts)
    matcher = Matcher(GraphIndex(graph.facts), distinct, values=graph.values)
    heads = heads and np.array([graph.relations.number(head) for head in heads])
    search = Search.of(matcher, heads, SearchSettings(**options), has_named_heads=heads is not None)
    found = find_all_kinds(search, graph, RuleFilter(THRESHOLDS))
    assert all(kind.complete for kind in found.kinds)
    rules = found.rules.named(graph)
    assert len(set(rules)) == len(rules)
    return dict(zip(rules, found.rules.measures.to_dict("records"), strict=True))


def check_counts(facts, found, distinct):
    """Of a sample. Brute force takes long over more than four variables."""
    small = [rule for rule in found if len(rule.variables) <= 4]
    assert small
    for rule in small[:: len(small) // 50 + 1]:
        row = found[rule]
        support, size, subjects, objects = horn.counts(facts, rule, distinct)
        assert (row["support"], row["body_size"]) == (support, size), str(rule)
        known = subjects if row["pca_side"] == "subject" else objects
        assert row["pca_confidence"] == support / known, str(rule)
        assert normalised(rule) == rule and passes(facts, rule, distinct)


def passes(facts, rule, distinct):
    support, size, *_ = horn.counts(facts, rule, distinct)
    return support >= THRESHOLDS.min_support and support / size >= THRESHOLDS.min_confidence


def conditions_on(name, facts):
    """Every atom with a constant or `_`, and with it its relation and direction."""
    ahead = {(Atom(name, r, t), (r, True)) for _, r, o in facts for t in (Constant(o), ANY)}
    behind = {(Atom(t, r, name), (r, False)) for s, r, _ in facts for t in (Constant(s), ANY)}
    return sorted(ahead | behind, key=str)


def are_compatible(conditions):
    """Beside another condition of the same step, `_` adds nothing."""
    return all(
        step != other_step or ANY not in (*one, *other)
        for (one, step), (other, other_step) in combinations(conditions, 2)
        if set(one[::2]) & set(other[::2]) & set("abc")
    )


def shapes(rules):
    return {(rule.head, frozenset(rule.body)) for rule in rules if not rule.comparisons}


@pytest.mark.parametrize(("seed", "most"), [(0, 1), (1, 2), (2, 2), (3, 2), (4, 3)])
def test_value_rules_are_those_of_brute_force(seed, most):
    facts, distinct = random_facts(seed), seed % 2 == 0
    found = mined(facts, distinct, kinds="value", conditions=most)
    check_counts(facts, found, distinct)
    conditions = [c for c in conditions_on("a", facts) if len(holders(facts, c[0])) > 1]
    wanted = [
        Rule(head, tuple(atom for atom, _ in body))
        for size in range(1, most + 1)
        for body in combinations(conditions, size)
        for head, step in conditions
        if ANY not in head and are_compatible([*body, (head, step)]) and (head, step) not in body
    ]
    assert shapes(found) == shapes(rule for rule in wanted if passes(facts, rule, distinct))


def holders(facts, atom):
    return horn.groundings(facts, Rule(atom._replace(subject="a", object="a"), (atom,)), False)


@pytest.mark.parametrize("seed", range(4))
def test_conditions_one_link_away_are_counted_right(seed):
    facts, distinct = random_facts(seed), seed % 2 == 0
    facts += [(thing, "owner", owner) for thing, owner in zip(THINGS, THINGS[1:] * 2, strict=False)]
    facts += [(thing, "boss", "bo" if thing < "c" else "di") for thing in THINGS]
    found = mined(facts, distinct, heads=["p"], kinds="value")
    check_counts(facts, found, distinct)


@pytest.mark.parametrize(("seed", "length"), [(0, 1), (1, 1), (2, 2), (3, 2)])
def test_refined_rules_are_those_of_brute_force(seed, length):
    facts, distinct = random_facts(seed), seed % 2 == 0
    found = mined(facts, distinct, ["p"], kinds="refined", length=length, conditions=1)
    check_counts(facts, found, distinct)
    relations, names, wanted = sorted({fact[1] for fact in facts}), "abc"[: length + 1], []
    steps = list(product(relations, [False, True]))
    for head, body in product("p", product(steps, repeat=length)):
        path = path_rule(head, body)
        if path.head in path.body or horn.counts(facts, path, distinct)[0] < 2:
            continue
        ends = [("a", names[-1]), (names[-1], "a")]
        seconds = {Atom(s, r, o) for r in relations for s, o in ends} - {path.head, *path.body}
        own = {("a", (head, True)), (names[-1], (head, False))}
        conditions = [
            atom
            for name in names
            for atom, step in conditions_on(name, facts)
            if (name, step) not in own and len(holders(facts, rename(atom, name))) > 1
        ]
        extras = [*zip(seconds), *zip(conditions), *list(product(seconds, conditions))[::9]]
        wanted += [Rule(path.head, (*path.body, *extra)) for extra in extras]
    listed = shapes(found)
    assert wanted
    assert not [str(r) for r in wanted if not shapes([r]) <= listed and passes(facts, r, distinct)]


def rename(atom, name):
    return Atom(*("a" if term == name and place != 1 else term for place, term in enumerate(atom)))


@pytest.mark.parametrize("seed", range(2))
def test_refined_rules_of_two_conditions_are_counted_right(seed):
    facts, distinct = random_facts(seed), seed % 2 == 0
    found = mined(facts, distinct, kinds="refined", length=2, heads=["p"])
    check_counts(facts, found, distinct)


@given(st.integers(1, 60), st.data())
def test_the_test_is_fishers(all_rows, data):
    all_hits, rows = (data.draw(st.integers(1, all_rows)) for _ in range(2))
    hits = data.draw(st.integers(max(0, rows + all_hits - all_rows), min(rows, all_hits)))
    ways = sum(
        comb(all_hits, k) * comb(all_rows - all_hits, rows - k) for k in range(hits, rows + 1)
    )
    wanted = ways / comb(all_rows, rows) if hits * all_rows > rows * all_hits else 1
    factorials = np.log(np.arange(40).clip(1)).cumsum()
    log_p = log_fisher(factorials, all_hits, all_rows, hits, rows, 0.0)
    assert np.exp(log_p) == pytest.approx(wanted)


@given(st.integers(-(10**6), 10**6), st.integers(1, 10**4), st.integers(-6, 6))
def test_a_round_bound_lies_in_its_gap_and_has_the_fewest_digits(start, gap, exponent):
    low, high = (float(f"{number}e{exponent}") for number in (start, start + gap))
    bound = roundest(low, high, False)

    def digits(number):
        return len(f"{abs(number):.12e}".partition("e")[0].replace(".", "").rstrip("0"))

    assert low <= bound <= high
    assert digits(bound) == min(map(digits, range(start, start + gap + 1)))
