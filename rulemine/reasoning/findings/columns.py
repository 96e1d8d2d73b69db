"""What folding and ordering need to know of each step, read as a column."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np

from rulemine.graph.arrays import Flags, Ints
from rulemine.graph.graph import Graph
from rulemine.graph.index import GraphIndex
from rulemine.graph.steps import backwards, forwards, inverse
from rulemine.reasoning.findings.rates import Rates
from rulemine.rules.ruleset import RuleSet

VALUES_READ = 50
MOST_RECORDS = 0.5
CODE_NAME = re.compile(
    r"(?i)(zip|postal|code|phone|fax|extension|isbn|(?-i:[a-z](?:I[dD]|No))|(?:^|[\W_])(?:id|no))$"
)
CODE_DIGITS, FEW_VALUES = 5, 20


@dataclass(frozen=True, eq=False)
class Columns:
    """Each array has an entry for every step, and a last one for NO_STEP."""

    same: Ints
    """The first of the columns that settle this one and are settled by it."""
    table: Ints
    """The type of the entities that it leaves, or -1."""
    is_column: Flags
    """Whether it leads from a record to one of its cells."""
    is_amount: Flags
    """Whether it holds numbers that are no codes."""
    is_measurement: Flags
    """Whether it holds many different amounts, so that one exact value seldom matters."""
    is_code: Flags
    """Whether its numbers only name things, so that a bound on them means nothing: its name says
    so, or they are long, of one length, and stand for the values of another column."""

    @classmethod
    def of(cls, graph: Graph, index: GraphIndex, rules: RuleSet, rates: Rates) -> Self:
        same, table = np.append(np.arange(index.step_count), -1), np.full(index.step_count + 1, -1)
        is_column, is_amount, is_code = np.zeros((3, len(same)), bool)
        is_column[forwards(np.array([*graph.record_columns], int))] = True
        if not graph.has_values:
            return cls(same, table, is_column, is_amount, is_amount, is_code)

        rows = rules.is_single_dependency & rates.settles
        rows &= rules.column("head_coverage") >= MOST_RECORDS
        edges = forwards(np.column_stack([rules.body_relations[rows, 0], rules.heads[rows]]))
        has_twin = np.zeros(len(same), bool)
        import networkx as nx

        settles: nx.DiGraph[int] = nx.DiGraph(edges.tolist())
        for group in nx.connected_components(settles.to_undirected(reciprocal=True)):
            same[[*group]], has_twin[[*group]] = min(group), len(group) > 1

        for step in np.flatnonzero(index.source_counts):
            table[step] = graph.types.codes[index.sources[step][0]]
        for relation in np.union1d(rules.heads, rules.body_relations[rules.body_relations >= 0]):
            cells, step = index.sources[backwards(relation)], forwards(relation)
            some = cells[:: len(cells) // VALUES_READ + 1]
            own = graph.values[some, 0]
            own = own[~np.isnan(own) & graph.literals[some]]
            is_amount[step] = 3 * len(own) > len(some)
            digits = {len(f"{number:.0f}") if number % 1 == 0 else 0 for number in own}
            is_long = len(digits) == 1 and min(digits) >= CODE_DIGITS and has_twin[step]
            is_code[step] = is_long or bool(CODE_NAME.search(graph.relations.labels[relation]))
        is_amount &= ~is_code
        has_many = (
            np.append(index.source_counts[inverse(np.arange(index.step_count))], 0) > FEW_VALUES
        )
        return cls(same, table, is_column, is_amount, is_amount & has_many, is_code)
