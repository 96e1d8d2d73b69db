import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from rulemine.rules.paths import Paths
from rulemine.rules.rule import path_rule
from rulemine.rules.ruleset import RuleSet
from rulemine.rules.storage import load_rules, save_rules
from tests import horn


@given(horn.fact_sets, st.lists(horn.rules(), max_size=4))
def test_a_set_gives_back_its_rules_also_from_its_file(tmp_path, facts, rules):
    rule_set, graph, _ = horn.matched(facts, rules, True)
    save_rules(rule_set.assign(rank=np.arange(len(rules))), tmp_path / "rules")
    loaded = load_rules(tmp_path / "rules")
    assert loaded.named(graph) == rules
    assert loaded.texts(graph).tolist() == list(map(str, rules))
    assert list(loaded) == [rule_set.rule(n) for n in loaded.column("rank")]


@given(st.lists(st.lists(st.integers(0, 5), min_size=1, max_size=4), min_size=1))
def test_paths_and_rule_sets_agree(bodies):
    paths = Paths.concat(Paths(np.array([body]), np.array([1])) for body in bodies)
    rules = RuleSet.of_paths(paths)
    assert list(rules) == [path_rule(1, [divmod(step, 2) for step in body]) for body in bodies]
    assert rules.is_path.all() and np.array_equal(rules.paths.rows(), paths.rows())
