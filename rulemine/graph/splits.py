"""Which facts train, which stop the training, and which are touched once at the end."""

import numpy as np
import pandas as pd

from rulemine.graph.arrays import NO_FACTS, Facts, Flags, Ints, among, positions, row_keys
from rulemine.graph.graph import Graph, Split
from rulemine.graph.twins import twin_groups
from rulemine.graph.typed.labels import guessable
from rulemine.progress import counted

SHARE = 0.05
MAX_HELD_OUT = 10_000


def split_graph(
    graph: Graph, *, seed: int, heads: Ints | None, with_test: bool
) -> tuple[Split, list[str]]:
    """The user's parts, with the missing ones drawn from train, and what to tell the user.

    With `heads`, valid and test hold those relations alone. A twin or mirror of theirs in
    another relation is then in no part: in train it would give the answer away.
    """
    given = graph.given
    held = {"valid": given.valid, "test": given.test} if with_test else {"valid": given.valid}
    missing = [part for part, facts in held.items() if not len(facts)]
    notices = []

    for part, earlier in (("valid", "train"), ("test", "train"), ("test", "valid")):
        if part in held:
            facts = held[part][_of_heads(held[part], heads)]
            leaked = among(facts, getattr(given, earlier))
            held[part] = facts[~leaked]
            if leaked.any():
                count = counted(leaked.sum(), "fact")
                notices.append(f"Left out of {part}: {count} also in {earlier}.")

    train = given.train
    if missing:
        # Beside the user's test facts, valid is drawn by the standard protocol too: fact by fact.
        alone = np.arange(len(train))
        groups = alone if len(given.test) else twin_groups(train, graph.record_columns)
        wanted, random = guessable(graph, heads), np.random.default_rng(seed)
        train, drawn = _draw(train, groups, graph.literals, wanted, len(missing), random)
        held |= zip(missing, drawn, strict=True)

    test = held.get("test", NO_FACTS)
    if unseen := (~graph.all_seen(test)).sum():
        count = counted(unseen, "fact")
        notices.append(f"Ranked last: {count} in test with a name unseen in train.")
    if with_test and len(given.test) and (copies := _with_twin_in_train(graph, train, test)):
        count = counted(len(test), "test fact")
        notices.append(
            f"A twin or mirror in train gives away {copies:,} of {count}. "
            "The metrics count them, as the standard protocol does, so they partly measure copying."
        )
    if with_test and not len(test):
        notices.append(f"There are no metrics: {_why_no_test(graph, heads)}.")
    return Split(train, held["valid"], test), notices


def _with_twin_in_train(graph: Graph, train: Facts, test: Facts) -> int:
    groups = twin_groups(graph.facts, graph.record_columns)
    tested, trained = (groups[positions(part, graph.facts)] for part in (test, train))
    return int(np.isin(tested, trained).sum())


def _draw(
    facts: Facts,
    groups: Ints,
    is_value: Flags,
    heads: Ints,
    parts: int,
    random: np.random.Generator,
) -> tuple[Facts, list[Facts]]:
    """What remains of `facts`, and the parts drawn from them."""
    wanted = _of_heads(facts, heads)
    # Groups queue to leave in a random order; those with no wanted fact never do.
    turn = random.permutation(len(facts))[groups]
    sizes = np.bincount(turn[wanted], minlength=len(facts) + 1)
    turn[sizes[turn] == 0] = len(facts)
    # The last group in the queue with each name stays, so that train keeps every name, and every
    # value of every relation.
    names_and_values: list[Ints] = [facts[:, ::2], facts[:, 1:2]]
    if is_value.any():
        (cells,) = row_keys(facts[:, 1:])
        names_and_values.append(
            pd.factorize(np.where(is_value[facts[:, 2]], cells, -1))[0][:, None]
        )
    for columns in names_and_values:
        last = np.full(columns.max() + 1, len(facts))
        last[columns] = 0
        for names in columns.T:
            np.maximum.at(last, names, turn)
        sizes[last] = 0

    sizes[sizes > _part_size(wanted.sum())] = 0  # a group that fits in no part would block the rest
    size = min(_part_size(wanted.sum()), sizes.sum() // parts)
    drawn, gone = [], np.zeros(len(facts), bool)
    for _ in range(parts):
        leaving = (sizes > 0) & (np.cumsum(sizes) <= size)
        sizes[leaving] = 0
        gone |= leaving[turn]
        drawn.append(facts[leaving[turn] & wanted])
    return facts[~gone], drawn


def _part_size(facts: int) -> int:
    return min(round(SHARE * facts), MAX_HELD_OUT)


def _of_heads(facts: Facts, heads: Ints | None) -> Flags:
    return np.ones(len(facts), bool) if heads is None else np.isin(facts[:, 1], heads)


def _why_no_test(graph: Graph, heads: Ints | None) -> str:
    given, which = graph.given, "" if heads is None else " of the chosen heads"
    if len(given.test):
        return f"the test part has no new fact{which}"
    if not len(wanted := guessable(graph, heads)):
        return "labels and values that occur once are never held out"
    count = _of_heads(given.train, wanted).sum()
    if _part_size(count) == 0:
        return f"with {counted(count, 'fact')}{which}, there are too few to hold any out"
    return f"too few facts{which} can be held out while every name stays in train"
