import pandas as pd
import pytest

import rulemine

KEY = ["head", "body_1", "inverse_1", "body_2", "inverse_2"]
GRAPHS = ["umls", "wn18rr", "fb15k-237"]


def mined(shared, name, variables, **options):
    options |= {"model": "none", "no_metrics": True, "variables": variables}
    rules = rulemine.mine(shared / "data" / name, length=(1, 2), **options).rules
    return as_rows(rules.assign(pca_body_size=(rules.support / rules.pca_confidence).round()))


def as_rows(table):
    keys = table[KEY].astype(object).fillna("").map(str)
    counts = table[["support", "body_size", "pca_body_size"]].astype(int)
    return set(pd.concat([keys, counts], axis=1).itertuples(index=False, name=None))


def expected(shared, name):
    return as_rows(pd.read_csv(shared / "expected" / f"{name}.tsv.gz", sep="\t"))


@pytest.mark.parametrize("name", GRAPHS)
def test_rules_and_counts_equal_those_of_sparse_matrix_products(shared, name):
    assert mined(shared, name, "distinct") == expected(shared, f"distinct-{name}")


@pytest.mark.parametrize("name", GRAPHS)
def test_free_variables_give_every_path_rule_of_amie(shared, name):
    ours = mined(shared, name, "free", min_confidence=0, min_pca_confidence=0.1, min_support=1)
    assert expected(shared, f"amie-{name}") - ours == set()
