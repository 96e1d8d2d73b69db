import numpy as np
import pytest

import rulemine

COLUMNS = ["subject", "relation", "recorded", "expected", "rule", "score"]


def conflicts_of(facts):
    return rulemine.mine(facts, model="none", no_metrics=True).conflicts


def towns(**changes):
    """Twenty towns of a hundred people, each a national of the town's country."""
    values = {(f"town{t}", "in"): f"land{t % 4}" for t in range(20)}
    for person in range(2000):
        values[f"p{person}", "born"] = f"town{person % 20}"
        values[f"p{person}", "national"] = f"land{person % 4}"
    values |= {tuple(key.split("_")): value for key, value in changes.items()}
    return [(*key, value) for key, value in values.items()]


def test_a_clean_graph_has_the_columns_and_no_rows():
    conflicts = conflicts_of(towns())
    assert list(conflicts) == COLUMNS
    assert conflicts.empty


def test_one_wrong_record_is_the_only_conflict():
    found = conflicts_of(towns(p0_national="land1"))
    assert found[COLUMNS[:4]].values.tolist() == [["p0", "national", "land1", "land0"]]


def test_a_wrong_premise_takes_the_blame_for_all_that_follows_from_it():
    found = conflicts_of(towns(town0_in="land1"))
    assert found[COLUMNS[:4]].values.tolist() == [["town0", "in", "land1", "land0"]]


@pytest.mark.parametrize("seed", range(3))
def test_most_of_the_first_conflicts_are_the_errors_planted_in_the_sample(seed):
    facts, random = rulemine.read_graph().to_frame(), np.random.default_rng(seed)
    values = facts.groupby(["relation", "subject"]).size().groupby("relation").mean()
    single = facts[facts["relation"].isin(values.index[values < 1.05])]
    wrong = random.choice(single.index, len(single) // 100, replace=False)
    for row in wrong:
        others = facts.loc[facts["relation"] == facts.loc[row, "relation"], "object"]
        facts.loc[row, "object"] = random.choice(others[others != facts.loc[row, "object"]])
    first = conflicts_of(facts).head(len(wrong))[COLUMNS[:3]].values.tolist()
    assert sum(fact in facts.loc[wrong].values.tolist() for fact in first) > len(first) / 2


def test_what_follows_from_a_records_own_wrong_value_is_not_flagged_too():
    facts = towns(p0_national="land1") + [(f"land{n}", "pays", f"coin{n}") for n in range(4)]
    facts += [(f"p{n}", "paid", f"coin{(n + (n > 1900)) % 4}") for n in range(2000)]
    found = conflicts_of(facts)
    assert found.loc[found["subject"] == "p0", "relation"].tolist() == ["national"]


def test_asking_for_the_expected_value_names_the_recorded_one():
    run = rulemine.mine(towns(p0_national="land1"), model="none", no_metrics=True)
    assert "records land1 instead" in run.predict("p0", "national")["reason"][0]
    assert "records land1 instead" in str(run.explain("p0", "national", "land0"))
