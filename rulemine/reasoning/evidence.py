"""Which rules speak for a fact, and by which paths of known facts."""

from dataclasses import dataclass
from itertools import islice
from typing import Self

import numpy as np
import pandas as pd

from rulemine.graph.arrays import Ints, runs
from rulemine.matching.pairs import path_facts, paths_between
from rulemine.prediction.candidates import Sources
from rulemine.rules.measures import score
from rulemine.rules.rule import Rules
from rulemine.rules.table import rule_texts

Fact = tuple[int, int, int]
PATHS_COMPARED = 500


def reason(premises: str, rule: str, counts: str) -> str:
    """`counts` is what `holds` gives."""
    return f"{premises}, by the rule {rule}, which {counts}."


def holds(support: int, body_size: int, roughly: bool = False) -> str:
    return f"holds for {'about ' if roughly else ''}{support:,} of {body_size:,} pairs"


@dataclass(frozen=True, eq=False)
class Evidence:
    """The exported rules, with their own counts, and the predictors' weaker ones."""

    sources: Sources
    rules: Rules
    """By head, then by score."""
    counts: pd.DataFrame
    """rank (empty for a rule that wasn't exported), exact, support, body_size and score."""

    @classmethod
    def of(cls, sources: Sources, table: pd.DataFrame) -> Self:
        rules = Rules.join([Rules.from_table(table, sources.graph.relations), sources.book.rules])
        sizes = ["support", "body_size"]
        weak = sources.book.counts[sizes].round().assign(exact=False)  # they are counts of train
        weak["score"] = score(weak["support"], weak["body_size"], sources.book.counts["share"])
        counts = pd.concat([table[["rank", "exact", *sizes, "score"]], weak])
        rows = rules.first_of_each()
        rows = rows[np.lexsort([-counts["score"].to_numpy()[rows], rules.heads[rows]])]
        types = {"rank": "Int64"} | dict.fromkeys(sizes, "int64")
        return cls(sources, rules[rows], counts.iloc[rows].astype(types).reset_index(drop=True))

    def rows_of(self, relation: int) -> Ints:
        return np.arange(*np.searchsorted(self.rules.heads, [relation, relation + 1]))

    def firing(self, relation: int, pairs: Ints, most: int) -> Ints:
        """(pairs, most): the rows of the best rules that join each pair, then -1."""
        rows = self.rows_of(relation)
        return np.append(rows, -1)[self.sources.fired(self.rules.bodies[rows], pairs, most)]

    def paths(
        self, row: int, fact: Fact, most: int, compared: int = PATHS_COMPARED
    ) -> list[list[Fact]]:
        """The facts along a rule's paths, those through hubs last. None holds the fact itself."""
        edges, body = self.sources.edges, self.rules.bodies[row]
        every = paths_between(edges, body, fact[0], fact[2], self.sources.counter.ground.distinct)
        sound = (path for path in every if fact not in path_facts(body, path))
        found = list(islice(sound, max(most, compared)))
        found.sort(key=lambda path: edges.degrees(np.array(path[1:-1], int)).max(initial=0))
        return [path_facts(body, path) for path in found[:most]]

    def texts(self, rows: Ints) -> np.ndarray:
        return rule_texts(self.rules[rows], self.sources.graph.relations.labels)

    def reasons(self, facts: Ints) -> list[str]:
        """For each new fact, its best rule and the facts that fire it."""
        best, order = np.empty(len(facts), int), np.lexsort([facts[:, 0], facts[:, 1]])
        for run in runs(facts[order, 1]):
            rows = order[run]
            best[rows] = self.firing(facts[rows[0], 1], facts[rows][:, ::2], 1)[:, 0]
        graph, ruled = self.sources.graph, np.flatnonzero(best >= 0)
        embedded = graph.all_seen(facts) & (self.sources.model is not None)
        sources = np.where(embedded, "the embedding", "how common this answer is")
        reasons = [f"No rule fires; only {source} suggests it." for source in sources]
        counts = self.counts.iloc[best[ruled]].to_dict("records")
        for i, text, row in zip(ruled, self.texts(best[ruled]), counts, strict=True):
            (path,) = self.paths(best[i], tuple(facts[i].tolist()), 1, compared=1)
            how_often = holds(row["support"], row["body_size"], roughly=not row["exact"])
            reasons[i] = reason(graph.spell(*path), text, how_often)
        return [
            f"{r} {c}".strip() for r, c in zip(reasons, self.contradictions(facts), strict=True)
        ]

    def contradictions(self, facts: Ints) -> list[str]:
        """For each new fact, a sentence if it goes against its subject's one recorded value."""
        edges, graph = self.sources.edges, self.sources.graph
        starts, stops = edges.edge_ranges(facts[:, 0], 2 * facts[:, 1])
        against = (stops - starts == 1) & self.sources.is_single_valued[facts[:, 1]]
        recorded = graph.entities.labels[edges.neighbour.take(starts, mode="clip")]
        return [
            f"The graph records {r} instead." if a else ""
            for r, a in zip(recorded, against, strict=True)
        ]
