"""Why a fact should hold, or where the rules for it break off."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from rulemine.embedding.scoring import blas_threads
from rulemine.embedding.training.devices import torch_threads
from rulemine.graph.arrays import among
from rulemine.matching.pairs import path_facts, paths_between
from rulemine.prediction.answers import probability_of
from rulemine.prediction.predictor import Predictor
from rulemine.prediction.settings import ExplainSettings
from rulemine.reasoning.evidence import Evidence, Fact, holds
from rulemine.rules.rule import NO_STEP

NamedFact = tuple[str, str, str]
NEAR_MISSES = WEAK_RULES = 3


@dataclass(frozen=True)
class Argument:
    """One rule's case for a fact."""

    rule: str
    rank: int | None
    """In the run's rules; None for a rule too weak to be exported."""
    score: float
    support: int
    body_size: int
    exact: bool
    """False where the counts are estimates, or of the training facts alone."""
    paths: list[list[NamedFact]]
    """Known facts, as they are stored. For a rule that doesn't fire: as far as one path gets."""
    lines: list[str] = field(repr=False)
    """The paths as people read them."""

    def __str__(self) -> str:
        which = "Weak rule" if self.rank is None else f"Rule {self.rank}"
        counts = holds(self.support, self.body_size, roughly=not self.exact)
        return "\n".join(
            [f"{which}: {self.rule}", f"  {counts}", *(f"  - {x}" for x in self.lines)]
        )


@dataclass(frozen=True, repr=False)
class Explanation:
    fact: NamedFact
    title: str
    known: bool
    probability: float
    """1 for a known fact."""
    rules: list[Argument]
    """Those that fire, best first."""
    more_rules: int
    contradiction: str
    """A sentence, if the subject has another value where one is the rule."""
    near_misses: list[Argument]
    """If none fires: the best rules for the relation."""

    def __repr__(self) -> str:
        status = (
            "is a known fact" if self.known else f"is not known; probability {self.probability:.3g}"
        )
        parts = [f"{self.title} {status}. {self.contradiction}".strip(), *map(str, self.rules)]
        if self.more_rules:
            parts.append(f"{self.more_rules:,} more fire; --top shows them.")
        if self.near_misses:
            parts += ["No rule fires. The best for this relation:", *map(str, self.near_misses)]
        elif not self.rules:
            parts.append("No rule was found for this relation.")
        return "\n\n".join(parts)

    def to_frame(self) -> pd.DataFrame:
        """A row for each fact of each path of each rule that fires."""
        rows = [
            (argument.rule, argument.score, number, *fact, argument.exact)
            for argument in self.rules
            for number, path in enumerate(argument.paths, start=1)
            for fact in path
        ]
        return pd.DataFrame(
            rows, columns=["rule", "score", "path", "subject", "relation", "object", "exact"]
        )


def explain(
    predictor: Predictor, evidence: Evidence, fact: Fact, settings: ExplainSettings
) -> Explanation:
    graph, (subject, relation, object_) = predictor.sources.graph, fact
    known = bool(among(np.array([fact]), graph.facts)[0])
    with torch_threads(predictor.threads), blas_threads(predictor.threads):
        probability = (
            float(known) if known or graph.literals[subject] else probability_of(predictor, fact)
        )

    rows = evidence.rows_of(relation)
    firing = evidence.firing(relation, np.array([[subject, object_]]), len(rows) + 1)[0]
    firing = firing[firing >= 0]
    exported = evidence.counts["rank"].notna().to_numpy()[firing]
    firing = firing[exported] if exported.any() else firing[:WEAK_RULES]
    arguments = [
        _argument(evidence, row, paths, [graph.spell(*path) for path in paths])
        for row in firing[: settings.top]
        if (paths := evidence.paths(row, fact, settings.paths))
    ]
    others = [] if arguments else np.setdiff1d(rows, firing)[:NEAR_MISSES].tolist()
    misses = [_near_miss(evidence, row, fact) for row in others]
    more = max(0, len(firing) - settings.top)
    against = "" if known else evidence.contradictions(np.array([fact]))[0]
    (named,) = _named(evidence, [fact])
    return Explanation(
        named, graph.spell(fact), known, probability, arguments, more, against, misses
    )


def _near_miss(evidence: Evidence, row: int, fact: Fact) -> Argument:
    """Follow the body from the subject as far as it goes."""
    edges, graph = evidence.sources.edges, evidence.sources.graph
    body = [step for step in evidence.rules.bodies[row].tolist() if step != NO_STEP]
    distinct = evidence.sources.counter.ground.distinct
    path: tuple[int, ...] = (fact[0],)
    reached = np.array(path)
    for size, step in enumerate(body, start=1):
        reached = np.unique(edges.follow(reached, step)[1])
        paths = (
            p
            for end in reached.tolist()
            for p in paths_between(edges, body[:size], fact[0], end, distinct)
        )
        if (longer := next((p for p in paths if fact not in path_facts(body, p)), None)) is None:
            break
        path = longer
    facts, last = path_facts(body, path), graph.entities.labels[path[-1]]
    if len(facts) == len(body):
        ending = f"leads to {last}, not to {graph.entities.labels[fact[2]]}"
    else:
        step = body[len(facts)]
        ends = f"?, {last}" if step & 1 else f"{last}, ?"
        other = "other " if len(edges.neighbours(path[-1], step)) else ""
        ending = f"breaks off: there is no {other}{graph.relations.labels[step >> 1]}({ends})"
    return _argument(evidence, row, [facts], [f"{graph.spell(*facts)} {ending}".strip()])


def _argument(evidence: Evidence, row: int, paths: list[list[Fact]], lines: list[str]) -> Argument:
    rank, exact, support, body_size, score = (
        evidence.counts[column][row] for column in evidence.counts
    )
    return Argument(
        evidence.texts(np.array([row]))[0],
        None if pd.isna(rank) else int(rank),
        float(score),
        int(support),
        int(body_size),
        bool(exact),
        [_named(evidence, path) for path in paths],
        lines,
    )


def _named(evidence: Evidence, facts: list[Fact]) -> list[NamedFact]:
    entities, relations = evidence.sources.graph.entities.ids, evidence.sources.graph.relations.ids
    return [(entities[s], relations[r], entities[o]) for s, r, o in facts]
