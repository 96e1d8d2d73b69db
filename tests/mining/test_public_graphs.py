import gzip

import pandas as pd
import pytest

import rulemine
from rulemine.rules.notation import parse_rule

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


@pytest.mark.parametrize(
    ("name", "printed", "options"),
    [
        ("fb15k-237", "amie-fb15k-237-default.txt.gz", {"kinds": "path,refined", "conditions": 0}),
        ("codex-s", "amie-codex-s-const-2.txt", {"kinds": "path,value", "conditions": 1}),
    ],
)
def test_amies_rules_with_second_links_and_constants_are_mined(shared, name, printed, options):
    options |= {"model": "none", "no_metrics": True, "variables": "free", "significance": 1}
    run = rulemine.mine(shared / "data" / name, min_support=1, length=1, **options)
    counts = zip(run.rules["support"], run.rules["body_size"], strict=True)
    ours = {
        (rule.head, frozenset(rule.body), *own)
        for rule, own in zip(run.rule_set.named(run.graph), counts, strict=True)
    }
    path = shared / "expected" / printed
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt") as lines:
        rows = [line.split("\t") for line in lines if "=>" in line]
    theirs = [(parse_rule(row[0]), int(row[4]), int(row[5])) for row in rows]
    theirs = [row for row in theirs if len(row[0].variables) <= 2]  # longer paths are tested above
    assert len(theirs) > 800
    assert [str(r) for r, *own in theirs if (r.head, frozenset(r.body), *own) not in ours] == []
