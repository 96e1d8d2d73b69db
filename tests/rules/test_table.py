import numpy as np
import pandas as pd
import pytest

import rulemine
from rulemine.rules.rule import path_rule
from rulemine.rules.settings import ORDERS
from tests import slow
from tests.graphs import graph_of


def paths_in(table):
    return [
        (
            row["head"],
            [(row[f"body_{n}"], row[f"inverse_{n}"]) for n in range(1, row["length"] + 1)],
        )
        for row in table.to_dict("records")
    ]


def test_editing_the_table_changes_no_export_and_a_run_takes_no_new_one(tmp_path):
    run = rulemine.mine(model="none", no_metrics=True)
    count = len(run.rules)
    run.rules["support"] = 0
    assert run.export("sql", tmp_path / "rules.sql", min_support=1).rules == count
    run.save(tmp_path / "run")
    assert pd.read_csv(tmp_path / "run/rules.csv")["support"].min() > 0
    assert run.folder is None
    with pytest.raises(AttributeError):
        run.rules = run.rules.head()


def test_each_measure_follows_its_definition():
    graph = graph_of("a r x, b r y, c r z, d r w, a h x, b h y, c h y, e h v, f h v")
    row = rulemine.mine(graph, length=1, head="h", model="none", no_metrics=True).rules.iloc[0]
    assert row["rule"] == "r(a, b) ⇒ h(a, b)"
    assert (row["support"], row["body_size"], row["new_facts"]) == (2, 4, 2)
    assert (row["score"], row["confidence"], row["head_coverage"]) == (2 / 9, 2 / 4, 2 / 5)
    assert (row["pca_side"], row["pca_confidence"]) == ("subject", 2 / 3)
    assert row["lift"] == pytest.approx(0.5 / (5 / (5 * 3)))


def test_the_text_and_the_step_columns_say_the_same():
    rules = rulemine.mine(length=(1, 3), model="none", no_metrics=True).rules
    assert [str(path_rule(*path)) for path in paths_in(rules)] == rules["rule"].tolist()
    assert rules.loc[rules["length"] == 1, ["body_2", "inverse_2", "body_3"]].isna().all(axis=None)


@pytest.mark.parametrize("order", ORDERS)
def test_ties_go_by_support_and_then_by_text(sample_run, order):
    rules = rulemine.mine(length=2, reuse=sample_run, no_metrics=True, rank_by=order).rules
    sign = 1 if order == "distance" else -1
    keys = list(zip(sign * rules[order], -rules["support"], rules["rule"], strict=True))
    assert keys == sorted(keys)
    assert rules["rank"].tolist() == list(range(1, len(rules) + 1))


def test_distance_is_that_of_the_weights_that_users_see(sample_run):
    weights = sample_run.model.relation_weights
    for table in (sample_run.rules, sample_run.candidates):
        composed = [
            np.prod([weights(*step) for step in steps], axis=0) for _, steps in paths_in(table)
        ]
        gaps = np.array(composed) - [weights(head) for head in table["head"]]
        assert table["distance"].to_numpy() == pytest.approx(np.linalg.norm(gaps, axis=1), abs=1e-4)
    assert sample_run.candidates["distance"].is_monotonic_increasing


def test_heldout_columns_count_what_train_newly_predicts(sample_run):
    split, table = sample_run.split, sample_run.rules.head(3)
    rules = sample_run.rule_set[:3].paths
    for body, head, row in zip(rules.bodies.tolist(), rules.heads, table.itertuples(), strict=True):
        true = [{(s, o) for s, r, o in part.tolist() if r == head} for part in vars(split).values()]
        new = slow.pairs(split.train.tolist(), body, distinct=True) - true[0]
        hits = len(new & (true[1] | true[2]))
        assert (row.heldout_hits, row.heldout_precision) == (hits, hits / len(new))
