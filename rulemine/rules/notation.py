"""A rule from its text, in any of these notations.

BornIn(a, b) & Size(b, "big") & a != b => LivesIn(a, b)    ours, typed or printed
LivesIn(X,Y) <= BornIn(X,Y), Size(Y,big)                   AnyBURL's, and Datalog's with :-
?a  BornIn  ?b  ?b  Size  big   => ?a  LivesIn  ?b         AMIE's
BornIn(?a,?b) Size(?b,big)  => LivesIn(?a,?b)              AMIE's, with -datalog
flight, day -> gate                                        a dependency
"""

import json
import re
from collections import Counter
from collections.abc import Container, Iterator
from datetime import date
from typing import NamedTuple

from rulemine.graph.typed.values import DATE, NUMBER
from rulemine.rules.rule import (
    ORDERINGS,
    Atom,
    Comparison,
    Constant,
    Literal,
    Rule,
    Term,
    dependency,
    normalised,
    terms,
)

ARROW = re.compile(r"⇒|⟹|→|=>|->|⇐|<=|:-")
HEAD_FIRST = ("⇐", "<=", ":-")
OPERATORS = {"!=": "≠", "<>": "≠", "\\=": "≠", "==": "=", "<=": "≤", "=<": "≤", ">=": "≥"}
OPERATORS |= {operator: operator for operator in "≠=<≤>≥"}
MIRRORED = dict(zip("<≤>≥", ">≥<≤", strict=True))
REFLEXIVE = Constant("me_myself_i")
"""AnyBURL writes R(X,X) as R(X,me_myself_i)."""

_STRING = r'"(?:[^"\\]|\\.)*"'
_QUOTED = rf"{_STRING}(?:@[\w-]+|\^\^(?:<[^>]*>|[\w:]+))?"
_TERM = rf'\s*({_QUOTED}|<[^<>]*>|[^\s(),"][^(),]*?)\s*'
_JOINT = rf"\s*(?:({ARROW.pattern})|∧|&&?|,|\^(?=\s)|(?<=\s)(?i:and)(?=\s))\s*"
_END = rf"(?:{_JOINT}|\s*\.?\s*(#.*)?$)"
_OPERAND = rf"({_QUOTED}|\??[\w.:+-]+?)"
_OPERATOR = "|".join(map(re.escape, OPERATORS))
_COMPARISON = re.compile(rf"{_OPERAND}\s*({_OPERATOR})\s*{_OPERAND}(?!,\d{{3}}){_END}")
_ARGUMENTS = re.compile(r'\(\s*(\??\w\s*,|")|,\s*\??\w\s*\)')
"""In a relation's name, this shows that two atoms were run together."""
_STRAY = re.compile(rf"(\d*|.*?[<>=≠≤≥)].*?)(?!,\d){_JOINT}")
"""At the start of a relation's name that the graph lacks, this is a literal that didn't parse."""
_NEGATION = re.compile(r"(?i:not)\s|[¬!~]|\\\+")
_ANYBURLS_HEAD = re.compile(r"[^()]+\((X,\S.*?|.+?,Y)\) <=")
_DETERMINES = re.compile(r"→|->| \? ")
"""Saved in a Windows code page, → becomes ?."""
_NOT_A_COLUMN = re.compile(rf"{ARROW.pattern}|[()?∧&]|^$")
_AMIES_TRIPLES = re.compile(r"(^|\s)\?\w+(\s|$)")
_AMIES_DATALOG = re.compile(r"[(,]\?\w+[,)].*?  => ")


class _Dialect(NamedTuple):
    """How a notation with brackets spells its atoms."""

    variable: str = r"[A-Za-z]|_|\?\w+"
    atoms: tuple[str, ...] = (rf"(?s)(.+?)\({_TERM},{_TERM}\)",)
    """Patterns for the relation and its two terms, of which the first that fits counts."""
    after_atom: re.Pattern[str] = re.compile(_END)


_OURS = _Dialect()
_AMIE = _Dialect(after_atom=re.compile(rf"{_END}|\s+"))
# AnyBURL quotes nothing: `m` is an entity, and a constant may have commas and paired brackets.
_UNQUOTED = r'((?!")(?:[^()]|\([^()]*\))+)'
_ANYBURL = _Dialect(
    r"[A-Z]|_|\?\w+",
    (*_OURS.atoms, rf"([^(]+)\(([A-Z]),{_UNQUOTED}\)", rf"([^(]+)\({_UNQUOTED},([A-Z])\)"),
)


class NotARule(Exception):
    """The text is no rule at all."""


class UnsupportedRule(Exception):
    """The text is a rule, but not one that can be counted."""


def is_amie(text: str) -> bool:
    return _is_triples(text) or bool(_AMIES_DATALOG.search(re.sub(_STRING, "", text)))


def parse_rule(text: str, relations: Container[str] = ()) -> Rule[str]:
    """The rule in normal form, whatever the order of its atoms and the names of its variables.

    One of the graph's `relations` is taken as it stands, however much it looks like notation.

    >>> print(parse_rule("Adult(X,yes) <= Age(X,N), N >= 18"))
    Age(a, b) ∧ b ≥ 18 ⇒ Adult(a, "yes")
    """
    if found := _dependency(text, relations):
        return found
    body, heads = _amie_sides(text) if _is_triples(text) else _sides(text, relations)
    if len(heads) != 1 or not isinstance(head := heads[0], Atom):
        raise NotARule("a rule has one atom as its head")
    rule = Rule(head, tuple(body))
    for atom in (head, *rule.atoms):
        _check_relation(atom.relation, relations)
    _check_letters(rule)
    if variable := rule.unbound_variable():
        raise UnsupportedRule(f"its variable {variable} is in no atom of the body")
    if not rule.atoms:
        raise UnsupportedRule("its body has no atom")
    return normalised(rule)


def _dependency(text: str, relations: Container[str]) -> Rule[str] | None:
    """The reading with the fewest names that the graph lacks, if the text is a dependency."""
    readings: dict[Rule[str], int] = {}
    for line in (text, re.split(r"\s#", text)[0]):
        for arrow in _DETERMINES.finditer(line):
            right = line[arrow.end() :].strip()
            for left in _column_lists(line[: arrow.start()], relations):
                unknown = [name for name in (*left, right) if name not in relations]
                has_arrow = arrow[0].strip() != "?" or not unknown
                if has_arrow and not any(_NOT_A_COLUMN.search(n) or " #" in n for n in unknown):
                    readings[dependency(dict.fromkeys(left), right)] = len(unknown)
    if not readings:
        return None
    rule, *others = (rule for rule, n in readings.items() if n == min(readings.values()))
    if others and not readings[rule]:
        raise NotARule(f"the names of the columns allow several readings of {text!r}; rename one")
    for atom in (rule.head, *rule.atoms):
        _check_relation(atom.relation, relations)
    if "," in rule.head.relation and rule.head.relation not in relations:
        raise NotARule("a dependency has one column after its arrow")
    if rule.head in rule.body:
        raise UnsupportedRule(f"{rule.head.relation} is on both of its sides")
    return rule


def _column_lists(text: str, relations: Container[str]) -> Iterator[list[str]]:
    """The ways to split at commas. Only a name that the graph has may hold one."""
    for end in re.finditer(r",|\Z", text):
        first = text[: end.start()].strip()
        if first in relations or "," not in first:
            rests = _column_lists(text[end.end() :], relations) if end[0] else [[]]
            yield from ([first, *rest] for rest in rests)


def _is_triples(text: str) -> bool:
    text = re.sub(_STRING, "", text).partition(" #")[0]
    return (
        "=>" in text and bool(_AMIES_TRIPLES.search(text)) and not re.search(r"[(,]\s*\?\w", text)
    )


def _check_relation(name: str, relations: Container[str]) -> None:
    if name in relations:
        return
    if _NEGATION.match(name):
        raise UnsupportedRule(f"it has the negation {name!r}")
    if stray := _STRAY.match(name):
        raise NotARule(
            f"{stray[1] or stray[0].strip()!r} is neither an atom like Relation(a, b) nor a "
            'comparison like a > 1000 or a != "New York"'
        )


def _check_letters(rule: Rule[str]) -> None:
    """Among small letters, a capital that occurs once is more likely a grade than a variable."""
    uses = Counter(t for x in (rule.head, *rule.body) for t in terms(x) if isinstance(t, str))
    capitals = [name for name in uses if len(name) == 1 and name.isupper()]
    if len(capitals) == 1 < len(uses) and uses[name := capitals[0]] == 1 and max(uses) >= "a":
        raise NotARule(f'{name} is a variable that occurs once; write "{name}" for the value, or _')


def _comparison(left: Term[str], spelling: str, right: Term[str]) -> Comparison[str]:
    """A bound goes on the right."""
    found = Comparison(left, operator := OPERATORS[spelling], right)
    if operator in ORDERINGS and isinstance(left, Constant):
        if isinstance(right, Constant):
            raise NotARule(f"{found} compares no variable")
        found = Comparison(right, MIRRORED[operator], left)
    if found.bound is not None and not re.fullmatch(NUMBER, found.bound):
        try:
            date.fromisoformat(found.bound if re.fullmatch(DATE, found.bound) else "")
        except ValueError:
            raise NotARule(
                f"the bound {found.right} is neither a number like 2.5 nor a date like 2020-01-31"
            ) from None
    return found


def _sides(text: str, relations: Container[str]) -> tuple[list[Literal[str]], list[Literal[str]]]:
    """The body and the head."""
    if not ARROW.search(text):  # saved in a Windows code page, ∧ and ⇒ both became ?
        text = ") ⇒ ".join(text.rsplit(") ? ", 1)).replace(") ? ", ") ∧ ")
    dialect = _AMIE if is_amie(text) else _ANYBURL if _ANYBURLS_HEAD.match(text) else _OURS
    sides: list[list[Literal[str]]] = [[]]
    arrows = []
    for literal, arrow in _literals(text.strip(), dialect):
        if isinstance(literal, Atom):  # before the arrows are counted: it may have swallowed one
            _check_relation(literal.relation, relations)
        sides[-1].append(literal)
        if arrow:
            arrows.append(arrow)
            sides.append([])
    if len(arrows) != 1:
        raise NotARule("a rule has one arrow, =>, between its body and its head")
    return (sides[1], sides[0]) if arrows[0] in HEAD_FIRST else (sides[0], sides[1])


def _literals(text: str, dialect: _Dialect) -> Iterator[tuple[Literal[str], str | None]]:
    """Each literal, and the arrow that follows it, if one does."""
    while text:
        if end := _COMPARISON.match(text):
            left, right = _term(end[1], dialect.variable), _term(end[3], dialect.variable)
            yield _comparison(left, end[2], right), end[4]
        else:
            atom, end = _first_atom(text, dialect)
            yield atom, end[1]
        text = text[end.end() :]


def _first_atom(text: str, dialect: _Dialect) -> tuple[Atom[str], re.Match[str]]:
    """An atom ends only where a joint follows its bracket, so names may hold `&` or `,`."""
    for bracket in re.finditer(r"\)", text):
        end = dialect.after_atom.match(text, bracket.end())
        matches = (re.fullmatch(pattern, text[: bracket.end()]) for pattern in dialect.atoms)
        if end and (found := next(filter(None, matches), None)):
            if _ARGUMENTS.search(found[1]):
                raise NotARule(f"{found[0][:80]!r} is not one atom; join atoms with &")
            ends = [_term(term, dialect.variable) for term in found.group(2, 3)]
            subject, object_ = (ends[1 - n] if t == REFLEXIVE else t for n, t in enumerate(ends))
            return Atom(subject, found[1].strip(), object_), end
    raise NotARule(f"{text[:80]!r} is not an atom like Relation(a, b)")


def _term(text: str, variable: str) -> Term[str]:
    if re.fullmatch(variable, text):
        return text
    if not re.fullmatch(_STRING, text):
        return Constant(text)
    try:
        return Constant(json.loads(text, strict=False))
    except ValueError:
        raise NotARule(f"in the constant {text}, a backslash must be doubled") from None


def _amie_sides(text: str) -> tuple[list[Literal[str]], list[Literal[str]]]:
    body, _, head = text.partition("=>")
    return _amie_literals(body), _amie_literals(re.split(r"\s#", head)[0])


def _amie_literals(text: str) -> list[Literal[str]]:
    """AMIE puts two spaces between terms, so a name may hold one. People type just one."""
    words = [word for word in re.split(r"\s{2,}", text.strip()) if word]
    if len(words) % 3:
        words = re.findall(rf"{_QUOTED}|\S+", text)
    if len(words) % 3:
        raise NotARule(f"{text.strip()[:80]!r} is not a list of atoms like ?a  Relation  ?b")
    literals: list[Literal[str]] = []
    for first, predicate, last in zip(words[::3], words[1::3], words[2::3], strict=True):
        left, right = _term(first, r"\?\w+|_"), _term(last, r"\?\w+|_")
        if predicate in OPERATORS:
            literals.append(_comparison(left, predicate, right))
        else:
            literals.append(Atom(left, predicate, right))
    return literals
