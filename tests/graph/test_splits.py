import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rulemine.graph import splits
from rulemine.graph.splits import split_graph
from rulemine.graph.storage import load_graph, save_graph
from rulemine.graph.twins import twin_groups
from rulemine.readers.read import read_graph
from tests.graphs import graph_of


def rows(facts):
    return set(map(tuple, facts.tolist()))


def random_facts(seed, count=400, entities=60, relations="pqr"):
    random = np.random.default_rng(seed)
    drawn = random.integers([entities, len(relations), entities], size=(count, 3))
    return [(f"e{s}", relations[r], f"e{o}") for s, r, o in drawn]


def split(graph, seed=0, heads=None, with_test=True):
    numbers = None if heads is None else np.array([*map(graph.relations.number, heads)])
    return split_graph(graph, seed=seed, heads=numbers, with_test=with_test)


@given(st.integers(0, 999), st.integers(1, 400), st.integers(2, 400))
def test_parts_share_out_the_facts_and_train_keeps_every_name(seed, count, entities):
    graph = graph_of(random_facts(seed, count, entities))
    parts, _ = split(graph, seed)
    assert len(parts.train) + len(parts.valid) + len(parts.test) == len(graph)
    assert rows(parts.train) | rows(parts.valid) | rows(parts.test) == rows(graph.facts)
    assert len(np.unique(parts.train[:, ::2])) == len(graph.entities)
    assert len(np.unique(parts.train[:, 1])) == len(graph.relations)


def test_each_part_gets_a_twentieth_up_to_a_limit(monkeypatch):
    graph = graph_of(random_facts(0))
    parts, notices = split(graph)
    assert len(parts.valid) == len(parts.test) == round(len(graph) / 20) and not notices
    monkeypatch.setattr(splits, "MAX_HELD_OUT", 7)
    assert len(split(graph)[0].test) == 7


def test_the_seed_decides_and_the_order_of_lines_does_not():
    facts = random_facts(0)
    first, again = (split(graph_of(lines), seed=1)[0] for lines in (facts, facts[::-1]))
    assert rows(first.test) == rows(again.test) != rows(split(graph_of(facts), seed=2)[0].test)


def test_without_test_only_valid_is_drawn():
    graph = graph_of(random_facts(0))
    parts, notices = split(graph, with_test=False)
    assert not len(parts.test) and not notices
    assert rows(parts.valid) == rows(split(graph)[0].valid) == rows(graph.facts) - rows(parts.train)


@pytest.mark.parametrize("heads", [None, ["p"]])
@pytest.mark.parametrize("mirror", ["p", "p_back"])
def test_no_held_out_fact_leaves_its_mirror_behind(mirror, heads):
    facts = random_facts(0, 1500, 200)
    mirrors = [(o, mirror, s) for n, (s, r, o) in enumerate(facts) if r == "p" and n % 20]
    graph = graph_of(facts + mirrors)
    parts, _ = split(graph, heads=heads)
    p, back = graph.relations.number("p"), graph.relations.number(mirror)
    for part, others in ((parts.valid, parts.train), (parts.test, [*parts.train, *parts.valid])):
        turned = {(o, back, s) for s, r, o in rows(part) if r == p}
        assert turned and not turned & rows(np.array(others))


def test_with_heads_only_they_are_held_out():
    graph = graph_of(random_facts(0, 2000) + random_facts(1, 40, relations=["rare"]))
    parts, _ = split(graph, heads=["rare"])
    assert list(graph.name(np.concatenate([parts.valid, parts.test])).relation) == ["rare"] * 4


def test_the_users_parts_lose_only_leaks_and_other_heads():
    graph = graph_of("a p b, b q c", valid="a p b, a p c, c q a", test="a p c, z p a, b p a, b q c")
    parts, notices = split(graph)
    assert (len(parts.train), len(parts.valid), len(parts.test)) == (2, 2, 2)
    assert [notice.count("1 fact ") for notice in notices[:4]] == [1] * 4 and "unseen" in notices[3]
    assert graph.name(split(graph, heads=["q"])[0].valid).values.tolist() == [["c", "q", "a"]]


def test_train_and_valid_never_depend_on_the_test_file():
    train = random_facts(0)
    first, second = (
        split(graph_of(train, test=test))[0] for test in (train[:50], random_facts(1, 9, 900, "az"))
    )
    assert len(first.valid) and rows(first.valid) == rows(second.valid)
    assert rows(first.train) == rows(second.train)


@pytest.mark.parametrize(
    ("graph", "why"),
    [
        (graph_of("a p b, b p a"), "too few to hold any out"),
        (graph_of([(f"a{n}", "p", f"b{n}") for n in range(50)]), "every name stays in train"),
        (graph_of("a p b", test="a p b"), "no new fact"),
    ],
)
def test_an_empty_test_says_why_there_are_no_metrics(graph, why):
    parts, notices = split(graph)
    assert not len(parts.test) and "no metrics" in notices[-1] and why in notices[-1]


def test_a_rare_relation_of_hetionet_gets_its_share(shared):
    parts, _ = split(read_graph(shared / "formats/hetionet-5k.sif.gz"), heads=["CtD"])
    assert len(parts.valid) == len(parts.test) == 38


def pairs(facts):
    return {frozenset((s, o)) for s, _, o in facts.tolist()}


@given(st.integers(0, 999), st.integers(1, 150), st.integers(2, 25), st.sets(st.integers(0, 2)))
def test_groups_are_the_pairs_of_relations_in_which_half_have_a_twin(seed, count, size, columns):
    facts = graph_of(random_facts(seed, count, size)).facts.tolist()
    free = [fact for fact in facts if fact[1] not in columns]

    def on_pair(fact):
        return [other for other in free if {*other[::2]} == {*fact[::2]}]

    def is_twinned(relation):
        return np.mean([len(on_pair(fact)) > 1 for fact in free if fact[1] == relation]) >= 0.5

    twinned = set(filter(is_twinned, {fact[1] for fact in free}))
    expected = [
        facts.index(on_pair(fact)[0])
        if fact in free and any(other[1] in twinned for other in on_pair(fact))
        else row
        for row, fact in enumerate(facts)
    ]
    assert twin_groups(np.array(facts), frozenset(columns)).tolist() == expected


def test_twins_spread_over_many_relations_are_held_out_together():
    facts = random_facts(0, 1000, 200, relations="abcdefgh")
    twins = [(s, "abcdefgh"[n % 8], o) for n, (s, _, o) in enumerate(facts)]
    parts, _ = split(graph_of(facts + twins))
    assert len(parts.test) > 80 and not pairs(parts.test) & pairs(parts.train)


def test_thousands_of_relations_on_one_pair_do_not_block_the_draw():
    crowd = [("e0", f"r{n}", "e1") for n in range(19_000)]
    crowd += [("e2", f"r{n}", "e3") for n in range(19_000)]
    parts, _ = split(graph_of(crowd + random_facts(0, 4000, 500)))
    assert len(parts.test) > 1000


def test_columns_of_records_are_held_out_cell_by_cell_also_after_saving(tmp_path):
    lands = [f"land{n % 7}" for n in range(200)]
    sizes = [f"size{n % 3}" for n in range(200)]
    orders = pd.DataFrame({"order": range(200), "billed": lands, "shipped": lands, "size": sizes})
    files = tmp_path / "facts", tmp_path / "names"
    save_graph(read_graph(orders, key="order"), *files)
    for graph in (read_graph(orders, key="order"), read_graph(load_graph(*files))):
        parts, _ = split(graph)
        assert len(pairs(parts.test) & pairs(parts.train)) > 8
    parts, _ = split(read_graph(graph.to_frame()))
    assert len(parts.test) and not pairs(parts.test) & pairs(parts.train)


def test_the_users_test_keeps_its_twins_and_says_how_many():
    graph = graph_of("a p b, b p a, b p c, c q d, c p d, d q a", test="c p b, d p a, a p c")
    parts, notices = split(graph)
    assert len(parts.test) == 3 and "gives away 2 of 3 test facts" in notices[0]
