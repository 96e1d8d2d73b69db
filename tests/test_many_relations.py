"""Graphs with thousands of relations, each with a few facts."""

import tracemalloc

import pytest

import rulemine
from rulemine.errors import LimitError
from tests.graphs import graph_of

RULES_ONLY = {"model": "none", "no_metrics": True, "length": 1}


def scattered(relations):
    """No two facts share an entity."""
    return [(f"s{r}", f"r{r}", f"o{r}") for r in range(relations)]


@pytest.fixture(scope="module")
def hub():
    """3,500 relations share one object, which makes 6 million pairs."""
    twins = [(f"s{i}", relation, f"o{i}") for i in range(9) for relation in ("likes", "knows")]
    return graph_of([(f"s{r}", f"r{r}", "hub") for r in range(3500)] + twins)


@pytest.mark.parametrize("call", [rulemine.mine, rulemine.compress])
def test_too_many_pairs_of_relations_are_refused(call, hub):
    with pytest.raises(LimitError, match=r"limit for this graph is 5,035,180.* 3,500 relations"):
        call(hub)


def test_given_rules_are_checked_however_many_relations_meet(hub):
    assert rulemine.check("likes(a, b) => knows(a, b)", hub).rules["support"].tolist() == [9]


def test_a_pair_of_relations_counts_once_however_many_entities_it_shares():
    facts = [(f"s{i}", f"r{r}", "hub") for i in range(300) for r in range(300) if r < 2 or i != r]
    run = rulemine.mine(graph_of(facts + scattered(2000)[300:]), head="r0", **RULES_ONLY)
    assert run.rules["rule"][0] == "r1(a, b) ⇒ r0(a, b)"


def test_predictions_take_no_memory_for_each_pair_of_relations():
    def run_with(relations):
        twins = [(f"a{i}", relation, f"b{i}") for i in range(9) for relation in ("likes", "knows")]
        return rulemine.mine(graph_of(scattered(relations) + twins[:-1]), **RULES_ONLY)

    def ask(run):
        """On one thread, since each has its own scratch space."""
        missing = ["a8", "knows", "b8"]
        assert run.infer(top=1, threads=1).iloc[0, :3].tolist() == missing
        assert (
            run.predict(subject="a8", object="b8", top=1, threads=1).iloc[0, :3].tolist() == missing
        )

    ask(run_with(1))  # loads the kernels
    run = run_with(4000)
    tracemalloc.start()
    try:
        ask(run)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 8000**2  # not a byte for each pair of steps
