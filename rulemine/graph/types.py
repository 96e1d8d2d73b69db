"""The types of entities: their tables, what a type column says, and `rdf:type`."""

import numpy as np
import pandas as pd

from rulemine.graph.arrays import Ints
from rulemine.graph.graph import Graph

RDF_TYPE = ["http://www.w3.org/1999/02/22-rdf-syntax-ns#type", "rdf:type"]


def memberships(graph: Graph, facts: Ints) -> pd.DataFrame:
    """The columns `entity` and `type`, by the graph's own types and the `rdf:type` of `facts`."""
    typed = np.flatnonzero(graph.types.codes >= 0)
    is_type = graph.relations.index.isin(RDF_TYPE)
    members, _, classes = facts[is_type[facts[:, 1]]].T
    names = np.append(graph.types.categories.to_numpy(), graph.entities.labels[np.unique(classes)])
    numbers = len(graph.types.categories) + np.unique(classes, return_inverse=True)[1]
    types = pd.Categorical(names)[np.append(graph.types.codes[typed], numbers)]
    return pd.DataFrame({"entity": np.append(typed, members), "type": types})
