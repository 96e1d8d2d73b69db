"""The table of `infer --depth`."""

import math

import numpy as np
import pandas as pd

from rulemine.graph.arrays import Ints
from rulemine.prediction.answers import other_links
from rulemine.progress import Log
from rulemine.reasoning.chaining import Chain
from rulemine.reasoning.evidence import holds, reason
from rulemine.reasoning.settings import ChainSettings


def chained_facts(
    chain: Chain, relations: Ints, top: int, settings: ChainSettings, log: Log
) -> pd.DataFrame:
    """The most certain derived facts. `attrs["complete"]` is False after a limit was met."""
    closure, graph = chain.closure, chain.graph
    for _ in closure.rounds(settings.rounds):
        note = f"round {closure.depth}, {len(closure.derived):,} facts"
        log.progress("Chaining rules", len(closure.derived) / settings.max_facts, note)
    rows = np.flatnonzero(np.isin(closure.derived["fact"][:, 1], relations))
    rows = rows[np.argsort(-closure.derived["certainty"][rows], kind="stable")]

    summary = (
        f"Rules with --min-confidence {settings.min_confidence:g}: {len(chain.table):,}. "
        f"New facts: {len(rows):,}, to depth {closure.depth}."
    )
    log.notice([summary + (f" --top keeps the best {top:,}." if len(rows) > top else "")])
    if chain.best_confidence < settings.min_confidence:
        best = math.floor(chain.best_confidence * 1000) / 1000  # down, so that it can be typed in
        log.notice([f"The best confidence of a rule is {best:g}. Lower --min-confidence to that."])
    if estimated := int((~chain.table["exact"]).sum()):
        log.notice([f"Rules with estimated counts: {estimated:,}. Their reasons say 'about'."])
    if len(closure.tied):
        log.notice([chain.tie_notice(closure.tied)])
    if closure.limit_met:
        log.notice([chain.limit_notice()])

    proofs = closure.derived[rows[:top]]
    table = graph.name(proofs["fact"]).assign(
        probability=proofs["certainty"],
        reason=pd.Series(_reasons(chain, rows[:top]), dtype="str"),
        already_linked_by=other_links(graph, proofs["fact"]),
        depth=proofs["depth"],
    )
    table = graph.with_labels(table, subject="entity", relation="relation", object="entity")
    table.attrs = {"complete": not closure.limit_met, "notices": log.notices}
    return table


def _reasons(chain: Chain, rows: Ints) -> list[str]:
    closure = chain.closure

    def spell(number: int) -> str:
        mark = " [inferred]" if number >= closure.given else ""
        return chain.graph.spell(closure.store.facts[number].tolist()) + mark

    def objection(number: int) -> str:
        rival = chain.rival(number)
        return "" if rival is None else f" A weaker proof gives {rival} instead."

    rules = chain.rules_used(closure.derived[rows]).to_dict("records")
    return [
        reason(
            " ∧ ".join(map(spell, chain.premises(closure.given + row))),
            used["rule"],
            holds(used["support"], used["body_size"], roughly=not used["exact"]),
        )
        + objection(closure.given + row)
        for row, used in zip(rows.tolist(), rules, strict=True)
    ]
