"""Names that break careless quoting, and a run that has them in its rules."""

import random
from dataclasses import replace
from functools import cache

import rulemine

NAMES = [
    *("=2*3", "+cheers", "@desk", "D'Arcy", "'tis", "x, y & z", "<b>bold</b>", "[red]x[/red]"),
    *("a'); DELETE FROM facts;--", 'the "best"', "up\\down", "Åse", "住所", "http://x.org/a"),
]


@cache
def run_with(relations, variables="distinct"):
    """The best rules of each length from 1 to 3, on a graph that has loops."""
    draw = random.Random(0)
    facts = [(draw.choice(NAMES), r, draw.choice(NAMES)) for r in relations for _ in range(25)]
    facts.append((NAMES[0], relations[0], NAMES[0]))
    run = rulemine.mine(
        facts, model="none", no_metrics=True, length=(1, 3), variables=variables, min_confidence=0
    )
    return replace(run, rule_set=run.rule_set[run.rules.groupby("length").head(8).index.to_numpy()])
