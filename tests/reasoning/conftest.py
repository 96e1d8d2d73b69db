import pytest

import rulemine


@pytest.fixture(scope="session")
def towns():
    """Born → Citizen → Speaks. Ada has only a birthplace, and Bo's passport is the exception."""
    facts = [(f"town{n}", "In", f"land{n % 5}") for n in range(10)]
    facts += [(f"land{n}", "Language", f"tongue{n}") for n in range(5)]
    for n in range(40):
        facts += [(f"p{n}", "Born", f"town{n % 10}"), (f"p{n}", "Citizen", f"land{n % 5}")]
        facts += [(f"p{n}", "Speaks", f"tongue{n % 5}")]
    facts += [("Ada", "Born", "town1"), ("Bo", "Born", "town1"), ("Bo", "Citizen", "land2")]
    facts += [("p0", "^Odd", "p1")]
    return rulemine.mine(facts, model="none", no_metrics=True)
