"""Writes conditions as the literals of a rule set, in normal form."""

from dataclasses import replace

import numpy as np
import pandas as pd

from rulemine.graph.arrays import Flags, Ints
from rulemine.graph.steps import NO_STEP, is_backwards, relation_of
from rulemine.matching.counting import COUNTS
from rulemine.mining.conditions.items import (
    ABSENT,
    AT_LEAST,
    HAS,
    IS,
    SECOND_LINK,
    Conditions,
    is_bound,
    same_attribute,
)
from rulemine.rules.rule import OPERATORS
from rulemine.rules.ruleset import ANY_TERM, PADDING, RuleSet

SIGNS = np.array([[OPERATORS.index(sign) for sign in pair] for pair in ("≤<", "≥>")])
"""By whether a bound is a lower one, and whether it is strict."""


def atoms(starts: Ints | int, steps: Ints, ends: Ints) -> Ints:
    """The literals in which each step leads from one term to another."""
    turned = is_backwards(steps)
    terms = np.where(turned, ends, starts), np.where(turned, starts, ends)
    return np.column_stack([terms[0], relation_of(steps), terms[1]])


def with_conditions(rules: RuleSet, bodies: Conditions, lengths: Ints) -> RuleSet:
    """Add a row of conditions to each rule, whose path has that length."""
    texts, numbers = _bound_texts(bodies)
    last, literals = lengths.copy(), [*np.moveaxis(rules.literals, 1, 0)]
    owners, objects = np.zeros((2, *bodies.shape), np.int32)

    def add(wanted: Flags, rows: Ints) -> None:
        if wanted.any():
            literals.append(np.where(wanted[:, None], rows, PADDING))

    for place, condition in enumerate(bodies.T):
        test, link, has_bound = condition["test"], condition["link"], is_bound(condition)
        owner, needs_link = condition["variable"], (link != NO_STEP) & (test != ABSENT)
        compared, needs_atom = last, test != ABSENT
        for before, earlier in enumerate(bodies.T[:place]):
            # Conditions share the entity that their link leads to, and two bounds their value.
            shares = needs_link & (earlier["link"] == link)
            owner, needs_link = np.where(shares, owners[:, before], owner), needs_link & ~shares
            shares = has_bound & is_bound(earlier) & same_attribute(earlier, condition)
            shares &= condition["is_single"]
            compared, needs_atom = (
                np.where(shares, objects[:, before], compared),
                needs_atom & ~shares,
            )
        last = last + needs_link
        add(needs_link, atoms(owner, link, last))
        owner, last = np.where(needs_link, last, owner), last + (needs_atom & has_bound)
        ends = [lengths, -2 - condition["constant"], ANY_TERM, last]
        end = np.select([test == SECOND_LINK, test == IS, test == HAS, needs_atom], ends, compared)
        add(needs_atom, atoms(owner, condition["step"], end))
        sign = SIGNS[(test == AT_LEAST).astype(int), condition["is_strict"].astype(int)]
        add(has_bound, np.column_stack([end, -2 - sign, -2 - numbers[:, place]]))
        owners[:, place], objects[:, place] = owner, end
    return replace(
        rules, literals=_packed(np.stack(literals, axis=1, dtype=np.int32)), bounds=texts
    )


def counts_table(support: Ints, body_size: Ints, subjects: Ints, objects: Ints) -> pd.DataFrame:
    """As `count_rules` gives it."""
    counts = np.column_stack([support, body_size, subjects, objects, body_size]).astype(np.int64)
    return pd.DataFrame(counts, columns=COUNTS).assign(share=1.0)


def _packed(literals: Ints) -> Ints:
    """With the padding at the end of each rule."""
    is_used = literals[:, :, 1] != PADDING
    if is_used.all() and len(literals):
        return literals
    counts = is_used.sum(axis=1)
    packed = np.full((len(literals), counts.max(initial=2), 3), PADDING, np.int32)
    packed[np.arange(packed.shape[1]) < counts[:, None]] = literals[is_used]
    return packed


def _bound_texts(bodies: Conditions) -> tuple[tuple[str, ...], Ints]:
    """The distinct bounds, and each condition's place among them."""
    bounds, numbers = bodies[is_bound(bodies)], np.zeros(bodies.shape, np.int32)
    numbers[is_bound(bodies)], distinct = pd.factorize(bounds["bound"] + 1j * bounds["is_date"])
    return tuple(_text(bound.real, bound.imag > 0) for bound in distinct), numbers


def _text(bound: float, is_date: bool) -> str:
    if is_date:
        day = f"{bound:08.0f}"
        return f"{day[:4]}-{day[4:6]}-{day[6:]}"
    return np.format_float_positional(bound + 0, trim="-")
