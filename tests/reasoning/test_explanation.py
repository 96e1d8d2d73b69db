from itertools import product

from hypothesis import given, settings
from hypothesis import strategies as st

import rulemine
from tests import slow
from tests.graphs import small_graphs, triples

RULES_ONLY = {"model": "none", "no_metrics": True}


@settings(max_examples=15)
@given(small_graphs(entities=5, relations=2, most=14), st.booleans())
def test_every_path_is_made_of_facts_and_every_rule_that_fires_is_shown(graph, distinct):
    variables = "distinct" if distinct else "free"
    run = rulemine.mine(graph, length=(1, 3), min_support=1, variables=variables, **RULES_ONLY)
    known = set(graph.to_frame().itertuples(index=False, name=None))
    rules = run.rule_set.paths
    joined = [
        slow.pairs(graph.facts.tolist(), [s for s in b if s >= 0], distinct)
        for b in rules.bodies.tolist()
    ]
    for s, o in product(range(min(3, len(graph.entities))), repeat=2):
        fact = graph.entities.ids[s], graph.relations.ids[0], graph.entities.ids[o]
        explanation = run.explain(*fact, top=10**4)
        assert explanation.known == (fact in known)
        for argument in explanation.rules + explanation.near_misses:
            assert {step for path in argument.paths for step in path} <= known - {fact}
        if not explanation.known:
            fire = [i for i, pairs in enumerate(joined) if (s, o) in pairs and rules.heads[i] == 0]
            assert {a.rule for a in explanation.rules if a.rank} == set(run.rules["rule"][fire])


def test_paths_through_hubs_come_last():
    facts = triples("ada at hub, bo at hub, ada at quiet, bo at quiet, cy at hub, di at hub")
    facts += triples("cy knows di, di knows cy")
    run = rulemine.mine(facts, length=2, head="knows", **RULES_ONLY)
    (argument,) = run.explain("ada", "knows", "bo").rules
    assert argument.paths == [triples(f"ada at {x}, bo at {x}") for x in ("quiet", "hub")]


def test_where_no_rule_fires_the_best_show_where_they_lead(sample_run):
    text = str(sample_run.explain("Ada", "Nationality", "Japan"))
    assert "rule fires. The best for this relation" in text
    assert "CityOfCountry(Paris, France) leads to France, not to Japan" in text
    assert "breaks off: there is no BornInCity(Paris, ?)" in str(
        sample_run.explain("Paris", "Nationality", "France")
    )


def test_a_known_fact_says_so(sample_run):
    explanation = sample_run.explain("Ada", "BornInCity", "Paris")
    assert (explanation.known, explanation.probability) == (True, 1)
    assert str(explanation).startswith("BornInCity(Ada, Paris) is a known fact.")
