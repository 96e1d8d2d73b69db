"""Many rules of any shape, as one array, with their measures."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rulemine.graph.arrays import Flags, Ints, row_keys
from rulemine.graph.graph import Graph
from rulemine.graph.steps import NO_STEP, forwards, is_backwards, relation_of
from rulemine.rules.paths import Paths
from rulemine.rules.rule import (
    AND,
    ANY,
    IMPLIES,
    OPERATORS,
    ORDERINGS,
    Atom,
    Comparison,
    Constant,
    Literal,
    Name,
    Rule,
    Term,
    terms,
    translated,
    variable_name,
)

PADDING = ANY_TERM = -1


@dataclass(frozen=True, eq=False)
class RuleSet:
    """`literals[i]` is rule i in normal form: its head, then its body, then rows of PADDING.

    A literal is (term, predicate, term). The predicate is a relation's number, or -2 - n for
    operator n. A term is a variable's number, -1 for `_`, or -2 - e for the constant entity e.
    In an ordering, a constant is not entity e but `bounds[e]`.
    """

    literals: Ints
    measures: pd.DataFrame
    """A row for each rule: its counts and whatever else is known of it."""
    bounds: tuple[str, ...] = ()

    @classmethod
    def of(cls, rules: Iterable[Rule[int]]) -> Self:
        """From normalised rules."""
        bounds: dict[str, int] = {}
        rows = [_encoded(rule, bounds) for rule in rules]
        literals = np.full((len(rows), max(map(len, rows), default=2), 3), PADDING, np.int32)
        for place, row in zip(literals, rows, strict=True):
            place[: len(row)] = row
        return cls(literals, pd.DataFrame(index=range(len(rows))), tuple(bounds))

    @classmethod
    def of_paths(cls, paths: Paths, width: int = 0) -> Self:
        """With room for bodies of `width` steps, if that is more than they need."""
        steps = paths.rows(width)[:, 1:]
        here, turned = np.arange(steps.shape[1], dtype=np.int32), is_backwards(steps)
        body = np.stack([here + turned, relation_of(steps), here + ~turned], axis=2)
        body[steps == NO_STEP] = PADDING
        head = np.stack([np.zeros_like(paths.heads), paths.heads, paths.lengths], axis=1)
        literals = np.concatenate([head[:, None], body], axis=1, dtype=np.int32)
        return cls(literals, pd.DataFrame(index=range(len(paths))))

    @classmethod
    def concat(cls, parts: list["RuleSet"]) -> Self:
        width = max(part.literals.shape[1] for part in parts)
        padded = [
            np.pad(
                p.literals, [(0, 0), (0, width - p.literals.shape[1]), (0, 0)], constant_values=-1
            )
            for p in parts
        ]
        bounds = sorted({bound for part in parts for bound in part.bounds})
        for part, literals in zip(parts, padded, strict=True):
            if part.bounds:
                numbers, is_bound = np.searchsorted(bounds, part.bounds), _is_bound(literals)
                literals[is_bound, 2] = -2 - numbers[-2 - literals[is_bound, 2]]
        measures = pd.concat([part.measures for part in parts], ignore_index=True)
        return cls(np.concatenate(padded), measures, tuple(bounds))

    def __len__(self) -> int:
        return len(self.literals)

    def __getitem__(self, rows: Ints | Flags | slice) -> "RuleSet":
        measures = self.measures.iloc[rows].reset_index(drop=True)
        return RuleSet(self.literals[rows], measures, self.bounds)

    def __iter__(self) -> Iterator[Rule[int]]:
        return self._rules(lambda literal: literal)

    def rule(self, row: int) -> Rule[int]:
        head, *body = (self._decoded(*codes) for codes in self.literals[row].tolist())
        assert isinstance(head, Atom)
        return Rule(head, tuple(filter(None, body)))

    def column(self, measure: str) -> np.ndarray:
        if measure not in self._columns:  # pandas takes long for a caller that wants one value
            self._columns[measure] = self.measures[measure].to_numpy()
        return self._columns[measure]

    @cached_property
    def _columns(self) -> dict[str, np.ndarray]:
        return {}

    def assign(self, **measures: Any) -> Self:
        return replace(self, measures=self.measures.assign(**measures))

    @property
    def heads(self) -> Ints:
        """Each head's relation."""
        return self.literals[:, 0, 1]

    @property
    def head_constants(self) -> Ints:
        """For each head's subject and object, the entity that it is; -1 for a variable."""
        return np.maximum(-2 - self.literals[:, 0, ::2], -1)

    @property
    def is_single_dependency(self) -> Flags:
        """Whether it is a dependency on one column."""
        return np.asarray(self.is_dependency & ((self.body_relations >= 0).sum(axis=1) == 1))

    @property
    def body_relations(self) -> Ints:
        """The relation of each body literal; -1 for a comparison, and past a body's end."""
        return self.literals[:, 1:, 1].clip(-1)

    @property
    def last_constant(self) -> int:
        """The highest entity number that any rule names, or -1."""
        return int(-2 - self.literals[~_is_bound(self.literals)][:, ::2].min(initial=-1))

    @property
    def constants(self) -> Ints:
        """The entities that any rule names."""
        return np.unique(-2 - self.literals[_is_constant(self.literals)])

    def renumbered(self, entities: Ints) -> Self:
        """For a graph in which entity e is `entities[e]`."""
        literals, is_constant = self.literals.copy(), _is_constant(self.literals)
        literals[is_constant] = -2 - entities[-2 - literals[is_constant]]
        return replace(self, literals=literals)

    @cached_property
    def paths(self) -> Paths:
        """Each rule's path from its head's subject to its object; of no steps where it has none."""
        (first, _, last), body = self.literals[:, 0].T, self.literals[:, 1:]
        subjects, relations, objects = np.moveaxis(body, 2, 0)
        here = np.arange(body.shape[1])
        in_line = (np.minimum(subjects, objects) == here) & (abs(subjects - objects) == 1)
        wanted = here < np.where(first == 0, last, 0)[:, None]
        wanted &= (in_line & (relations >= 0) | ~wanted).all(axis=1, keepdims=True)
        steps = np.where(wanted, forwards(relations) + (subjects > objects), NO_STEP)
        return Paths(steps.astype(np.int32), self.heads.copy())

    @cached_property
    def is_path(self) -> Flags:
        """Whether that path is the whole body."""
        return self.paths.lengths == (self.literals[:, 1:, 1] != PADDING).sum(axis=1)

    @property
    def is_dependency(self) -> Flags:
        return np.asarray(self.literals[:, 0, 2] == ANY_TERM)

    @property
    def kinds(self) -> np.ndarray:
        """Each rule's name in KINDS. A shape that is never mined counts as the nearest that is."""
        tests = [self.is_dependency, (self.head_constants >= 0).any(axis=1), self.is_path]
        return np.select(tests, ["dependency", "value", "path"], "refined")

    def unique_rows(self) -> Ints:
        """The rows that repeat no earlier rule, in order."""
        (keys,) = row_keys(self.literals.reshape(len(self), self.literals.shape[1] * 3))
        return np.sort(np.unique(keys, return_index=True)[1])

    def named(self, graph: Graph, *, labels: bool = False) -> list[Rule[str]]:
        """With the graph's ids, or with its display names."""
        return list(self._rules(_namer(graph, labels)))

    def texts(self, graph: Graph, *, labels: bool = False) -> pd.Series:
        """`str` of each named rule, without making the rules."""
        name, (literals, codes) = _namer(graph, labels), self._distinct_literals
        texts = pa.array([x and str(name(x)) for x in literals], pa.large_string())
        head, *body = (texts.take(column) for column in codes.T)
        and_, implies = (pa.scalar(joint, pa.large_string()) for joint in (AND, IMPLIES))
        premises = pc.binary_join_element_wise(*body, and_, null_handling="skip")
        joined = pd.Series(pc.binary_join_element_wise(premises, head, implies), dtype="str")
        if len(rows := np.flatnonzero(self.is_dependency)):
            joined.iloc[rows] = [str(rule) for rule in self[rows].named(graph, labels=labels)]
        return joined

    def _rules(self, convert: Callable[[Literal[int]], Literal[Name]]) -> Iterator[Rule[Name]]:
        literals, codes = self._distinct_literals
        converted: list[Any] = [literal and convert(literal) for literal in literals]
        for head, *body in codes.tolist():
            yield Rule(converted[head], tuple(filter(None, map(converted.__getitem__, body))))

    @cached_property
    def _distinct_literals(self) -> tuple[list[Literal[int] | None], Ints]:
        """Rules share literals, so each is decoded once; with each rule's places among them."""
        flat = self.literals.reshape(-1, 3)
        codes, distinct = pd.factorize(row_keys(flat)[0])
        rows = np.empty((len(distinct), 3), np.int32)
        rows[codes] = flat
        return [self._decoded(*row) for row in rows.tolist()], codes.reshape(
            self.literals.shape[:2]
        )

    def _decoded(self, left: int, predicate: int, right: int) -> Literal[int] | None:
        if predicate >= 0:
            return Atom(_term(left), predicate, _term(right))
        if predicate == PADDING:
            return None
        operator = OPERATORS[-2 - predicate]
        if operator in ORDERINGS and right < 0:
            return Comparison(_term(left), operator, Constant(self.bounds[-2 - right]))
        return Comparison(_term(left), operator, _term(right))


def _namer(graph: Graph, labels: bool) -> Callable[[Literal[int]], Literal[str]]:
    relations, entities = (n.labels if labels else n.ids for n in (graph.relations, graph.entities))
    return lambda literal: translated(literal, relations.item, entities.item)


def _is_bound(literals: Ints) -> Flags:
    orderings = [-2 - OPERATORS.index(operator) for operator in ORDERINGS]
    return np.isin(literals[..., 1], orderings) & (literals[..., 2] < 0)


def _is_constant(literals: Ints) -> Flags:
    """For each part of each literal, whether it is an entity."""
    return (literals < ANY_TERM) & [True, False, True] & ~_is_bound(literals)[..., None]


def _encoded(rule: Rule[int], bounds: dict[str, int]) -> list[tuple[int, int, int]]:
    numbers = {name: number for number, name in enumerate(rule.variables)} | {ANY: ANY_TERM}
    rows = []
    for literal in (rule.head, *rule.body):
        if isinstance(literal, Comparison) and literal.bound:
            number = bounds.setdefault(literal.bound, len(bounds))
            literal = literal._replace(right=Constant(number))
        left, right = (numbers[t] if isinstance(t, str) else -2 - t.name for t in terms(literal))
        if isinstance(literal, Atom):
            rows.append((left, literal.relation, right))
        else:
            rows.append((left, -2 - OPERATORS.index(literal.operator), right))
    return rows


def _term(code: int) -> Term[int]:
    return variable_name(code) if code >= 0 else ANY if code == ANY_TERM else Constant(-2 - code)
