"""A small graph with one planted composition, and a short way to train on it."""

from functools import cache

import numpy as np

from rulemine.embedding.settings import TrainSettings
from rulemine.embedding.training.train import obtain_embedding
from rulemine.graph.arrays import NO_FACTS
from rulemine.graph.graph import Split
from tests.graphs import graph_of

ARGUMENTS = ("heads", "seed", "threads", "progress", "checkpoint", "resume")


def planted_parts():
    """born_in ∧ city_of ⇒ nationality; likes and near are noise."""
    rng, facts = np.random.default_rng(0), []
    for city in range(16):
        facts += [(f"city{city}", "city_of", f"land{city % 4}")]
        facts += [(f"city{city}", "near", f"land{rng.integers(4)}")]
    for person in range(120):
        facts += [(f"p{person}", "born_in", f"city{person % 16}")]
        facts += [(f"p{person}", "likes", f"city{rng.integers(16)}")]
    nationalities = [(f"p{person}", "nationality", f"land{person % 4}") for person in range(120)]
    return {"train": facts + nationalities[30:], "valid": nationalities[:30]}


@cache
def planted():
    return graph_of(**planted_parts())


def train(graph=None, **options):
    graph = graph or planted()
    arguments = {name: options.pop(name) for name in ARGUMENTS if name in options}
    split = graph.parts or Split(graph.facts, NO_FACTS, NO_FACTS)
    return obtain_embedding(graph, split, TrainSettings(**options), **arguments)


def same_weights(one, other):
    arrays = ("entity_vectors", "step_weights")
    return all(np.array_equal(getattr(one, name), getattr(other, name)) for name in arrays)
