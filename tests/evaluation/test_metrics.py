import pandas as pd
import pytest

from rulemine.evaluation.metrics import metric_tables
from rulemine.evaluation.ranks import NO_RANKS
from tests.graphs import graph_of

GRAPH = graph_of(
    "a spouse b, a child b, a child c, d child e, b mother a, c mother a, "
    "a knows b, a knows c, d knows b, d knows c",
    test="a unseen b",
)


def ranks_of(*rows):
    table = pd.DataFrame(rows, columns=list(NO_RANKS))
    return table.assign(relation=[GRAPH.relations.number(name) for name in table["relation"]])


def table_of(ranks, name="metrics"):
    return metric_tables(ranks, GRAPH, GRAPH.parts.train)[name]


RANKS = ranks_of(
    ("rules", "object", "child", 2.0, 1.0, True),
    ("rules", "subject", "child", 5.0, 4.0, True),
    ("rules", "object", "unseen", 20.0, 20.0, False),
    ("rules", "relation", "child", 1.5, 1.5, True),
    ("combined", "object", "child", 1.0, 1.0, True),
)


def test_both_is_subjects_and_objects_together():
    table = table_of(RANKS).set_index(["predictor", "task", "setting"])
    assert table.loc["rules", "both", "filtered"].to_dict() == pytest.approx(
        {
            "queries": 3,
            "mr": 25 / 3,
            "mrr": (1 + 1 / 4 + 1 / 20) / 3,
            "hits_at_1": 1 / 3,
            "hits_at_3": 1 / 3,
            "hits_at_5": 2 / 3,
            "hits_at_10": 2 / 3,
            "mrr_seen": (1 + 1 / 4) / 2,
        }
    )
    assert table.loc[("rules", "relation", "raw"), "hits_at_1"] == 0  # a tie for first is no hit


def test_rows_keep_the_order_of_the_predictors():
    table = table_of(RANKS)
    assert table["predictor"].unique().tolist() == ["rules", "combined"]
    assert table["task"][:8:2].tolist() == ["subject", "object", "both", "relation"]
    assert table["setting"][:2].tolist() == ["raw", "filtered"]


def test_each_relation_has_its_own_rows():
    table = table_of(RANKS, "metrics_by_relation")
    both = table.query("predictor == 'rules' and task == 'both' and setting == 'raw'")
    assert dict(zip(both["relation"], both["mr"], strict=True)) == {"child": 3.5, "unseen": 20}


def test_a_side_is_many_from_one_and_a_half():
    names = ["spouse", "child", "mother", "knows", "unseen"]
    ranks = ranks_of(*(("p", "object", name, i, i, True) for i, name in enumerate(names, 1)))
    table = table_of(ranks, "metrics_by_category").query("task == 'object'")
    expected = {"1-1": 1, "1-N": 2, "N-1": 3, "N-N": 4}
    assert dict(zip(table["category"], table["mr"], strict=True)) == expected


@pytest.mark.parametrize("name", ["metrics", "metrics_by_relation", "metrics_by_category"])
def test_no_ranks_give_the_same_columns(name):
    assert table_of(NO_RANKS, name).empty
    assert table_of(NO_RANKS, name).dtypes.equals(table_of(RANKS, name).dtypes)
