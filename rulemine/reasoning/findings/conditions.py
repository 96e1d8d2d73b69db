"""The conditions of rules as one table, and which rule narrows which."""

import numpy as np
import pandas as pd

from rulemine.graph.arrays import Floats, Ints, row_keys
from rulemine.graph.steps import NO_STEP, forwards, is_backwards
from rulemine.graph.typed.values import value_of
from rulemine.reasoning.findings.rates import Rates
from rulemine.rules.rule import OPERATORS
from rulemine.rules.ruleset import ANY_TERM, PADDING, RuleSet


def conditions_of(rules: RuleSet) -> pd.DataFrame:
    """A row for each constant, `_` and bound in a body. A dependency's are its left columns.

    `row` is the rule. `link` is the step to the entity that the condition is on, or NO_STEP for
    the first variable. `step` leads on to `term`, which is ANY_TERM for a bound. `sign` is 1 for a
    lower bound, -1 for an upper one, else 0. Of two bounds, the tighter has the higher `limit`.
    """
    left, predicate, right = np.moveaxis(rules.literals[:, 1:], 2, 0)
    is_turned = (left < 0) | ((right >= 0) & (right < left))
    near, far = np.where(is_turned, right, left), np.where(is_turned, left, right)
    steps, is_atom = forwards(predicate) + is_turned, (predicate >= 0) & (near >= 0)

    shape = len(rules), rules.literals[:, :, ::2].max(initial=0) + 1
    step_to, owner = np.full(shape, NO_STEP), np.zeros(shape, int)
    rows, _ = at = np.nonzero(is_atom & (far > near))
    step_to[rows, far[at]], owner[rows, far[at]] = steps[at], near[at]

    rows, _ = at = np.nonzero(is_atom & (far < 0))
    atoms = {"row": rows, "link": step_to[rows, near[at]], "step": steps[at], "term": far[at]}
    signs = np.array([(sign in "≥>") - (sign in "≤<") for sign in OPERATORS])
    sign = signs[(-2 - predicate).clip(0)] * (predicate < PADDING)
    rows, _ = at = np.nonzero((sign != 0) & (left >= 0) & (right < 0))
    numbers = np.array([np.nansum(value_of(bound)) for bound in rules.bounds])
    bounds = {
        "row": rows,
        "link": step_to[rows, owner[rows, left[at]]],
        "step": step_to[rows, left[at]],
        "term": ANY_TERM,
        "sign": sign[at],
        "limit": sign[at] * numbers[-2 - right[at]],
    }
    parts = [pd.DataFrame(atoms | {"sign": 0, "limit": 0.0}), pd.DataFrame(bounds)]
    table = pd.concat(parts, ignore_index=True)
    return table.assign(count=np.bincount(table["row"], minlength=1)[table["row"]])


def parents_of(rules: RuleSet, conditions: pd.DataFrame, rates: Rates) -> Ints:
    """A refined rule's path; for a value rule, the surest rule of one of its conditions. Or -1."""
    parent, kinds = np.full(len(rules), -1), rules.kinds
    paths, refined = np.flatnonzero(rules.is_path), np.flatnonzero(kinds == "refined")
    if len(refined):
        paths = paths[rules.paths[paths].unique_rows()]
        parent[refined] = np.append(paths, -1)[rules.paths[paths].find(rules.paths[refined])]

    table = conditions[kinds[conditions["row"]] == "value"]
    table = table.assign(
        head=rates.steps[table["row"]], value=rules.head_constants.max(axis=1)[table["row"]]
    )
    pairs = table[table["count"] > 1].merge(
        table[table["count"] == 1],
        on=["head", "value", "link", "step", "term", "sign"],
        suffixes=("", "_parent"),
    )
    pairs = pairs[pairs["limit"] >= pairs["limit_parent"]]
    pairs = pairs.iloc[np.argsort(-rates.hit_rate[pairs["row_parent"]], kind="stable")]
    pairs = pairs.drop_duplicates("row")
    parent[pairs["row"]] = pairs["row_parent"]
    return parent


def examples_of(rules: RuleSet, conditions: pd.DataFrame, merit: Floats) -> Ints:
    """For each dependency, the best value rule with constants for just its columns. Else -1."""
    example, dependencies = np.full(len(rules), -1), np.flatnonzero(rules.is_dependency)
    is_plain = (rules.head_constants[:, 1] >= 0) & (rules.literals[:, 1:, 0] <= 0).all(axis=1)
    is_other = (conditions["term"] == ANY_TERM) | is_backwards(conditions["step"].to_numpy())
    is_plain[conditions["row"][is_other]] = False
    values = np.flatnonzero(is_plain)
    values = values[np.argsort(-merit[values], kind="stable")]
    shapes = np.column_stack([rules.heads, np.sort(rules.body_relations)])
    wanted, keys = row_keys(shapes[dependencies], shapes[values])
    keys, first = np.unique(keys, return_index=True)
    example[dependencies] = np.append(values[first], -1)[
        pd.Index(keys).get_indexer(pd.Index(wanted))
    ]
    return example
