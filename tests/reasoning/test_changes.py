"""Which rules are said to have weakened."""

import numpy as np
from scipy.stats import fisher_exact

import rulemine
from rulemine.reasoning.changes import fisher_p_values


def test_p_values_are_fishers_where_the_rate_has_fallen():
    random = np.random.default_rng(0)
    cases = random.integers(1, 300, (2, 200))
    hits = random.integers(0, cases + 1)
    found = fisher_p_values(*np.stack([hits, cases], axis=1))
    tables = np.stack([hits, cases - hits], axis=1).transpose(2, 0, 1)
    exact = np.array([fisher_exact(table, "greater").pvalue for table in tables])
    has_fallen = hits[0] * cases[1] > hits[1] * cases[0]
    assert 50 < has_fallen.sum() < 150
    np.testing.assert_allclose(found, np.where(has_fallen, exact, 1), rtol=1e-6)


def firms(count):
    """Each has 30 staff, who all live in its town."""
    facts = [(f"firm{n}", "In", f"town{n}") for n in range(count)]
    for n in range(30 * count):
        facts += [(f"p{n}", "WorksAt", f"firm{n // 30}"), (f"p{n}", "Visits", f"town{n // 30}")]
        facts += [(f"p{n}", "Visits", f"resort{n % 7}")]
    return facts


def test_many_cases_that_come_with_one_fact_are_one_case():
    rule = "WorksAt(a, b) ∧ In(b, c) ⇒ Visits(a, c)"
    run = rulemine.mine(firms(20), model="none", no_metrics=True, length=2, threads=1)
    branches = [(f"firm{n}", "In", f"village{n}") for n in range(20)]
    assert run.apply(firms(20) + branches[:1]).weakened.empty
    assert rule in run.apply(firms(20) + branches).weakened["rule"].tolist()


def test_facts_that_were_lost_weaken_the_rules_that_predict_them():
    run = rulemine.mine(firms(20), model="none", no_metrics=True, length=2, threads=1)
    rest = [fact for n, fact in enumerate(firms(20)) if fact[1] != "Visits" or n % 2]
    assert run.apply(rest).rules.query("head == 'Visits' and weakened")["length"].tolist() == [2]
