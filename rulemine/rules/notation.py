"""A rule from its text, in any of three notations.

BornIn(a, b) & CityOf(b, c) => Nationality(a, c)          ours, typed or printed
?a  BornIn  ?f  ?f  CityOf  ?b   => ?a  Nationality  ?b   AMIE's
Nationality(X,Y) <= BornIn(X,A), CityOf(A,Y)              AnyBURL's
"""

import re
from typing import NamedTuple

from rulemine.rules.rule import Rule, Step

ARROW = re.compile(r"⇒|⟹|→|=>|->|⇐|<=|:-")
BACKWARDS = ("⇐", "<=", ":-")
_JOINT = re.compile(rf"(?<=\))(\s*(?:{ARROW.pattern}|∧|&&?|,|\^(?=\s)|(?<=\s)(?i:and)(?=\s))\s*)")
_VARIABLE = re.compile(r"[A-Za-z]|\?\w+")
_AMIE = re.compile(r"(^|\s)\?\w+(\s|$)")
_BEFORE_COMMENT = re.compile(
    r"(.*?(?:\(\s*\??\w+\s*,\s*\??\w+\s*\)\.?\s*|=>\s*\?\w+\s+\S+\s+\?\w+\s+))#"
)
_COMPARES = r"!=|≠|<>|\\=|>=|==?|[<>≤≥]"
_BETWEEN = rf"{ARROW.pattern}|[∧&,^]|\b(?i:and)\b"
_COMPARISON = re.compile(
    rf"(?:^|{_BETWEEN})\s*(\??\w+\s*(?:{_COMPARES})\s*\??[\w.]+)\s*(?:{_BETWEEN}|$)"
)
_NEGATED = re.compile(r"(?i:not)\s|[¬!~]|\\\+")


class Unreadable(Exception):
    """The text is no rule."""


class NotAPath(Exception):
    """The text is a rule, but of another shape."""


class Atom(NamedTuple):
    subject: str
    relation: str
    object: str


def is_amie(text: str) -> bool:
    return "=>" in text and bool(_AMIE.search(text)) and not re.search(r"\(\s*\?\w", text)


def parse_rule(text: str) -> Rule:
    """The atoms may come in any order, and the variables have any letters."""
    if found := _BEFORE_COMMENT.match(text):
        text = found[1].rstrip()
    if ARROW.search(text) and (found := _COMPARISON.search(text)):
        raise NotAPath(f"it has the comparison {found[1]}, which is no step of a path")
    if is_amie(text):
        body, _, head = text.partition("=>")
        return _path(_amie_atoms(body), _amie_atoms(head))
    if not ARROW.search(text):  # saved in a Windows code page, ∧ and ⇒ both became ?
        text = ") ⇒ ".join(text.rsplit(") ? ", 1)).replace(") ? ", ") ∧ ")
    return _path(*_sides(text.removesuffix(".").rstrip()))


def _sides(text: str) -> tuple[list[Atom], list[Atom]]:
    """Body and head. A joint counts only after a whole atom, so names may hold `&` or `,`."""
    sides: list[list[Atom]] = [[]]
    arrow, atom = "", ""
    pieces = _JOINT.split(text)
    for piece, joint in zip(pieces[::2], [*pieces[1::2], ""], strict=True):
        atom += piece
        is_closed = atom.endswith(")") and atom.count("(") <= atom.count(")")
        if not (is_closed and "," in atom.partition("(")[2]):
            atom += joint
            continue
        sides[-1].append(_atom(atom))
        atom = ""
        if ARROW.search(joint):
            arrow = joint.strip()
            sides.append([])
    if atom:
        raise Unreadable(f"{atom.strip()[:80]!r} is not an atom like Relation(a, b)")
    if len(sides) != 2:
        raise Unreadable("a rule has one arrow, =>, between its body and its head")
    return (sides[1], sides[0]) if arrow in BACKWARDS else (sides[0], sides[1])


def _atom(text: str) -> Atom:
    relation, _, terms = text[:-1].rpartition("(")
    if terms.count(",") != 1 or ")" in terms:  # an entity's name with commas or brackets
        relation, _, terms = text[:-1].partition("(")
    subject, _, object_ = terms.partition(",")
    if not relation.strip() or re.search(r"\(\s*\w\s*,\s*\w\s*\)", relation):
        raise Unreadable(f"{text[:80]!r} is not one atom like Relation(a, b); join atoms with &")
    return Atom(subject.strip(), relation.strip(), object_.strip())


def _amie_atoms(text: str) -> list[Atom]:
    """AMIE puts two spaces between terms, so a name may hold one. People type just one."""
    terms = [term for term in re.split(r"\s{2,}", text.strip()) if term]
    if len(terms) % 3:
        terms = text.split()
    if len(terms) % 3:
        if "!=" in text:
            raise NotAPath("it has an inequality")
        raise Unreadable(f"{text.strip()[:80]!r} is not a list of atoms like ?a  Relation  ?b")
    return [Atom(*terms[first : first + 3]) for first in range(0, len(terms), 3)]


def _path(body: list[Atom], heads: list[Atom]) -> Rule:
    if len(heads) != 1:
        raise Unreadable("a rule has one atom as its head")
    (head,) = heads
    for atom in (head, *body):
        if re.fullmatch(_COMPARES, atom.relation):
            raise NotAPath(f"it has the comparison {' '.join(atom)}, which is no step of a path")
        if _NEGATED.match(atom.relation):
            raise NotAPath(f"it has the negation {atom.relation!r}, which is no step of a path")
    for term in (term for atom in (head, *body) for term in atom[::2]):
        if not _VARIABLE.fullmatch(term):
            word = term if term.isidentifier() else "name"
            raise NotAPath(f"it names the entity {term!r} (a variable is one letter, or ?{word})")
    steps, visited, left = [], [head.subject], list(body)
    while len(onward := [atom for atom in left if visited[-1] in atom[::2]]) == 1:
        left.remove(atom := onward[0])
        steps.append(Step(atom.relation, inverse=atom.subject != visited[-1]))
        visited.append(atom.subject if steps[-1].inverse else atom.object)
    if left or not steps or visited[-1] != head.object or len(set(visited)) < len(visited):
        raise NotAPath("its body is not one path from the head's subject to its object")
    return Rule(tuple(steps), head.relation)
