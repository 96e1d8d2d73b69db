"""Value rules counted at query time, against sets."""

from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given

import rulemine
from rulemine.graph.arrays import both_ways
from rulemine.graph.steps import inverse
from rulemine.prediction.scoring import value_rules
from rulemine.prediction.scoring.aggregation import AnswerCounts, Tally
from rulemine.prediction.scoring.value_rules import Counts, add_value_rules, best_value_rules
from rulemine.rules.measures import score
from rulemine.rules.rule import Constant, normalised
from tests.graphs import matcher_of, small_graphs


def holders_of(facts):
    holders = defaultdict(set)
    for entity, step, neighbour in both_ways(facts).tolist():
        holders[step, neighbour].add(entity)
    return holders


def scores(holders, entity, head):
    """Of the rules with this head that fire on the entity."""
    counts = [(len(h & holders.get(head, set())), len(h)) for h in holders.values() if entity in h]
    return [float(score(*pair)) for pair in counts if pair[0] >= value_rules.MIN_SUPPORT]


def powers_of(adjacency, steps, entities):
    powers = np.zeros((2, len(steps), adjacency.entity_count), np.float32)
    counts = Counts.of(adjacency)
    for row, (step, entity) in enumerate(zip(steps, entities, strict=True)):
        add_value_rules(adjacency, entity, step, counts, tally := Tally.of(adjacency.entity_count))
        powers[:, row] = tally.powers[1:]
    return powers


@given(small_graphs())
def test_every_rule_that_fires_is_weighed_from_either_end(graph):
    index, holders = matcher_of(graph.facts).index, holders_of(graph.facts)
    steps, entities = np.indices((index.step_count, index.entity_count)).reshape(2, -1)
    found = powers_of(index.adjacency, steps, entities)
    for row, answer in np.ndindex(found.shape[1:]):
        step, entity = steps[row], entities[row]
        ends = (entity, (step, answer)), (answer, (inverse(step), entity))
        expected = [(np.log1p(-np.array(scores(holders, *end))) ** 4).sum() for end in ends]
        assert found[:, row, answer] == pytest.approx(expected, rel=1e-4)


@given(small_graphs())
def test_a_reason_is_the_best_rule_with_its_true_counts(graph):
    index, holders = matcher_of(graph.facts).index, holders_of(graph.facts)
    every = set(np.ndindex(index.entity_count, index.step_count // 2, index.entity_count))
    new = np.array(sorted(every - set(map(tuple, graph.facts.tolist()))), int).reshape(-1, 3)
    rules, best = best_value_rules(index, new), {}

    def guessing(step, constant):
        return len(holders.get((step, constant), ())) / max(1, index.source_counts[step])

    def item(atom):
        is_turned = isinstance(atom.subject, Constant)
        return 2 * atom.relation + is_turned, (atom.subject if is_turned else atom.object).name

    for rule, counts in zip(rules, rules.measures.itertuples(), strict=True):
        head, body = item(rule.head), holders[item(*rule.body)]
        assert rule == normalised(rule)
        assert (counts.support, counts.body_size) == (len(body & holders[head]), len(body))
        assert counts.support / counts.body_size > guessing(*head)
        best |= {(e, head): max(counts.score, best.get((e, head), 0)) for e in body}
    for entity, step, constant in both_ways(new).tolist():
        expected = max(scores(holders, entity, (step, constant)), default=0)
        if expected > guessing(step, constant):
            assert best[entity, (step, constant)] == expected


def test_remembered_rules_are_those_counted_afresh():
    facts = np.random.default_rng(0).integers([400, 3, 400], size=(40_000, 3), dtype=np.int32)
    adjacency = matcher_of(facts).adjacency
    steps, entities = np.indices((6, 400)).reshape(2, -1)  # enough to fill the memo many times
    together = powers_of(adjacency, steps, entities)
    for row in range(0, len(steps), 97):
        alone = powers_of(adjacency, steps[[row]], entities[[row]])
        np.testing.assert_equal(together[:, row], alone[:, 0])


def test_a_sample_of_a_large_group_gives_about_its_score():
    people, random = np.arange(4, 40_004), np.random.default_rng(0)
    town, language = np.zeros_like(people), np.where(random.random(len(people)) < 0.6, 1, 2)
    facts = np.vstack([np.c_[people, town, town], np.c_[people, town + 1, language][1:]])
    weights = powers_of(matcher_of(np.int32(facts)).adjacency, [2, 3], [4, 1]) ** 0.25
    assert 1 - np.exp(-weights[[0, 1], [0, 1], [1, 4]]) == pytest.approx([0.6, 0.6], abs=0.1)


def test_ties_go_to_the_commoner_answer_and_a_second_value_is_unlikely():
    born = np.array([[person, 0, 50 + (person > 9)] for person in range(1, 50)], np.int32)
    index = matcher_of(born).index
    towns, people = AnswerCounts.of(index, 0).ties, AnswerCounts.of(index, 1).plain.scales
    assert towns[51] > towns[50] > towns[0]
    assert people[0] > 10 * people[1]


def test_a_value_rule_gives_the_answer_and_is_its_reason():
    facts = [(f"p{n}", "Plays", ("chess", "go")[n % 2]) for n in range(40)]
    facts += [(f"p{n}", "Reads", ("Fischer", "Shusaku")[n % 2]) for n in range(1, 40)]
    run = rulemine.mine(facts, length=1, model="none", no_metrics=True)
    rule = 'Plays(a, "chess") ⇒ Reads(a, "Fischer")'
    for asked in ({"subject": "p0"}, {"object": "Fischer"}):
        first = run.predict(relation="Reads", **asked).iloc[0]
        assert (first["subject"], first["object"]) == ("p0", "Fischer")
        assert f"{rule}, which holds for 19 of 20" in first["reason"]
    assert [used.rule for used in run.explain("p0", "Reads", "Fischer").rules] == [rule]
