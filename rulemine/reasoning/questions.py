"""Questions of several hops, answered along known facts and across predicted ones."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from rulemine.errors import OptionError
from rulemine.graph.arrays import Flags, Floats, Ints
from rulemine.graph.graph import Fact, Graph
from rulemine.graph.steps import backwards, forwards, is_backwards, relation_of
from rulemine.graph.typed.records import entity_number
from rulemine.graph.typed.values import NO_VALUES
from rulemine.matching.groundings import stream_groundings
from rulemine.matching.plan import Plan, plan_rule
from rulemine.prediction.answers import new_facts
from rulemine.prediction.blanks.filling import BlankFiller
from rulemine.prediction.predictor import Predictor
from rulemine.rules.rule import path_rule

BEAM = 64
"""At each hop, missing edges are predicted from so many of the best entities."""
MAX_PREDICTED = 1000
"""And at most so many from each of them."""
FLOOR = 1e-4
"""An answer is left out if its probability is under this share of the best one's."""


class Routes(NamedTuple):
    """The best route to each entity reached: proven ones first, then the most probable."""

    entities: Ints
    """(routes, hops + 1)."""
    hop_probabilities: Floats
    """(routes, hops): each hop's probability; NaN for a known fact."""

    @property
    def proven(self) -> Flags:
        return np.asarray(np.isnan(self.hop_probabilities).all(axis=1))

    @property
    def probabilities(self) -> Floats:
        return np.nanprod(self.hop_probabilities, axis=1)

    def take(self, rows: Ints | slice) -> "Routes":
        return Routes(self.entities[rows], self.hop_probabilities[rows])


def step_named(graph: Graph, text: object) -> int:
    """`^R` walks R backwards, unless a relation has that name."""
    name, relations = str(text), graph.relations
    if name.startswith("^") and name not in relations.index and name not in relations.labels:
        return backwards(relations.number(name[1:]))
    return forwards(relations.number(name))


def answer(
    predictor: Predictor, blanks: BlankFiller, entity: object, steps: Sequence[object], top: int
) -> pd.DataFrame:
    """`attrs["proven"]` counts the proven answers, whether or not all fit in the top."""
    graph = predictor.context.graph
    if not steps:
        raise OptionError("A question needs at least one step, such as a relation's name.")
    body = [step_named(graph, step) for step in steps]
    routes = Routes(np.array([[entity_number(graph, entity, body[0])]]), np.empty((1, 0)))
    for step in body:
        routes = _hop(predictor, blanks, routes, step, top)

    overall = routes.probabilities
    best = routes.take(np.flatnonzero(overall >= FLOOR * overall.max(initial=0))[:top])
    facts = _plan(body).facts(best.entities).tolist()
    columns = {
        "answer": pd.Series(graph.entities.ids[best.entities[:, -1]], dtype="str"),
        "probability": best.probabilities,
        "proven": best.proven,
        "path": pd.Series(
            [_spell(graph, *route) for route in zip(facts, best.hop_probabilities, strict=True)],
            dtype="str",
        ),
    }
    table = graph.with_labels(pd.DataFrame(columns), answer="entity")
    table.attrs = {"proven": int(routes.proven.sum())}
    return table


def _hop(predictor: Predictor, blanks: BlankFiller, routes: Routes, step: int, top: int) -> Routes:
    context, ends = predictor.context, routes.entities[:, -1]
    plan = _plan([step])
    hops: list[tuple[Ints, Ints, Floats]] = [
        (rows, bindings[:, plan.object], np.full(len(rows), np.nan))
        for rows, bindings, _ in stream_groundings(
            context.adjacency, plan, [plan.subject], ends[:, None]
        )
    ]
    asked = np.flatnonzero(context.signatures.has_answers(ends, step))[:BEAM]
    facts, found = new_facts(predictor, blanks, step, ends[asked], min(top, MAX_PREDICTED))
    starts, answers = facts[:, ::-2].T if is_backwards(step) else facts[:, ::2].T
    hops.append((pd.Index(ends).get_indexer(starts), answers, found))
    rows, reached, hop_probabilities = map(np.concatenate, zip(*hops, strict=True))
    longer = Routes(
        np.column_stack([routes.entities[rows], reached]),
        np.column_stack([routes.hop_probabilities[rows], hop_probabilities]),
    )
    order = np.lexsort([-longer.probabilities, ~longer.proven])
    return longer.take(order[np.sort(np.unique(reached[order], return_index=True)[1])])


def _plan(steps: list[int]) -> Plan:
    """A question may come back to an entity, so its variables aren't distinct."""
    rule = path_rule(0, [(relation_of(step), is_backwards(step)) for step in steps])
    return plan_rule(rule, False, NO_VALUES)


def _spell(graph: Graph, facts: list[Fact], hop_probabilities: Floats) -> str:
    return " ∧ ".join(
        graph.spell(fact) + ("" if np.isnan(probability) else f" [predicted, {probability:.2g}]")
        for fact, probability in zip(facts, hop_probabilities, strict=True)
    )
