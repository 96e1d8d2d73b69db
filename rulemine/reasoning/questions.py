"""Questions of several hops, answered along known facts and across predicted ones."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from rulemine.errors import OptionError
from rulemine.graph.arrays import Flags, Floats, Ints
from rulemine.graph.graph import Graph
from rulemine.matching.pairs import path_facts
from rulemine.prediction.answers import new_answers
from rulemine.prediction.predictor import Predictor, each_batch

BEAM = 64
"""At each hop, missing edges are predicted from so many of the best entities."""
MOST_PREDICTED = 1000
"""And at most so many from each of them."""
FLOOR = 1e-4
"""An answer is left out if its probability is under this share of the best one's."""


class Routes(NamedTuple):
    """The best route to each entity reached: proven ones first, then the most probable."""

    entities: Ints
    """(routes, hops + 1)."""
    chances: Floats
    """(routes, hops): each hop's probability; NaN for a known fact."""

    @property
    def proven(self) -> Flags:
        return np.asarray(np.isnan(self.chances).all(axis=1))

    @property
    def probabilities(self) -> Floats:
        return np.nanprod(self.chances, axis=1)

    def take(self, rows: Ints | slice) -> "Routes":
        return Routes(self.entities[rows], self.chances[rows])


def step_named(graph: Graph, text: object) -> int:
    """`^R` walks R backwards, unless a relation has that name."""
    name, relations = str(text), graph.relations
    if name.startswith("^") and name not in relations.index and name not in relations.labels:
        return 2 * relations.number(name[1:]) + 1
    return 2 * relations.number(name)


def answer(predictor: Predictor, entity: object, steps: Sequence[object], top: int) -> pd.DataFrame:
    """`attrs["proven"]` counts the proven answers, whether or not all fit in the top."""
    graph = predictor.sources.graph
    if not steps:
        raise OptionError("A question needs at least one step, such as a relation's name.")
    routes = Routes(np.array([[graph.entities.number(entity)]]), np.empty((1, 0)))
    body = [step_named(graph, step) for step in steps]
    for step in body:
        routes = _hop(predictor, routes, step, top)

    chances = routes.probabilities
    best = routes.take(np.flatnonzero(chances >= FLOOR * chances.max(initial=0))[:top])
    columns = {
        "answer": pd.Series(graph.entities.ids[best.entities[:, -1]], dtype="str"),
        "probability": best.probabilities,
        "proven": best.proven,
        "path": pd.Series([_spell(graph, body, *r) for r in zip(*best, strict=True)], dtype="str"),
    }
    table = graph.with_labels(pd.DataFrame(columns), answer="entity")
    table.attrs = {"proven": int(routes.proven.sum())}
    return table


def _hop(predictor: Predictor, routes: Routes, step: int, top: int) -> Routes:
    sources, ends = predictor.sources, routes.entities[:, -1]
    rows, known = sources.edges.follow(ends, step)
    hops = [(rows, known, np.full(len(rows), np.nan))]
    asked = np.flatnonzero((step & 1) | ~sources.graph.literals[ends])[:BEAM]

    def predict(step: int, batch: Ints) -> tuple[Ints, Ints, Floats]:
        entities, most = ends[asked[batch]], min(top, MOST_PREDICTED)
        rows, answers, chances = new_answers(predictor, step, entities, most)
        return asked[batch][rows], answers, chances

    hops += each_batch(sources, np.full(len(asked), step), predictor.threads, predict)
    rows, reached, chances = map(np.concatenate, zip(*hops, strict=True))
    longer = Routes(
        np.column_stack([routes.entities[rows], reached]),
        np.column_stack([routes.chances[rows], chances]),
    )
    order = np.lexsort([-longer.probabilities, ~longer.proven])
    return longer.take(order[np.sort(np.unique(reached[order], return_index=True)[1])])


def _spell(graph: Graph, body: list[int], entities: Ints, chances: Floats) -> str:
    return " ∧ ".join(
        graph.spell(fact) + ("" if np.isnan(chance) else f" [predicted, {chance:.2g}]")
        for fact, chance in zip(path_facts(body, entities.tolist()), chances, strict=True)
    )
