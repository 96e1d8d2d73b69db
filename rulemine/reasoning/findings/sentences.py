"""A rule as a plain sentence, with its counts and its base rate."""

import re
from collections.abc import Sequence

import pyarrow as pa

from rulemine.graph.graph import Graph
from rulemine.graph.typed.values import DATE, literal_texts
from rulemine.progress import percent
from rulemine.reasoning.findings.rates import Rate
from rulemine.rules.rule import ANY, Atom, Comparison, Constant, Rule, Term, terms, variables_of

FOR_NUMBERS = {"<": "under", "≤": "at most", ">": "over", "≥": "at least"}
FOR_DATES = {"<": "before", "≤": "up to", ">": "after", "≥": "from"}
OTHERWISE = {"≠": "not", "=": "the same as"}
ID_SUFFIX = re.compile(r"(?<=[a-z])I[dD]$|(?<=.)[_ ](?i:id)$")
NEEDS_QUOTES = re.compile(r"^$|\s|[.,;:](?!\d)")


class Wording:
    def __init__(self, graph: Graph, relations: Sequence[str] | None = None) -> None:
        self._graph, self._is_rdf = graph, not graph.schema.tables
        self._names = list(graph.relations.labels if relations is None else relations)
        self._tables: dict[int, str] = {}
        """For each relation that is a column, its table."""
        self._joined: dict[int, list[str]] = {}
        """For each that is a table of two links, the tables that they lead to."""
        self._has_several_tables = sum(not table.is_relation for table in graph.schema.tables) > 1
        numbers = {id_: number for number, id_ in enumerate(graph.relations.ids)}
        for table in graph.schema.tables:
            for column in (column for column in table.columns if column.relation in numbers):
                relation = numbers[column.relation]
                if table.is_relation:
                    self._joined.setdefault(relation, []).append(column.target)
                else:
                    name = ID_SUFFIX.sub("", column.name) if column.target else column.name
                    self._names[relation], self._tables[relation] = name, table.name

    def sentence(self, rule: Rule[int], rate: Rate) -> str:
        text: str | None
        if rule.is_dependency:
            text = self._dependency(rule, rate)
        elif len(variables_of(rule.head)) == 1:
            text = self._value_rule(rule, rate)
        else:
            text = self._path_on_records(rule, rate)
        return f"{text or self._if_then(rule, rate)}."

    def example(self, rule: Rule[int], rate: Rate) -> str:
        """To follow a dependency's sentence: one of its groups, from a value rule."""
        cells = [
            f"{self._names[a.relation]} {self._term(a.object)}" for a in (rule.head, *rule.atoms)
        ]
        return f" For example, {_counts(rate)} with {_listed(cells[1:])} have {cells[0]}."

    def _dependency(self, rule: Rule[int], rate: Rate) -> str:
        left = _listed([self._names[atom.relation] for atom in rule.atoms])
        records = f"In {table}, records" if (table := self._table(rule)) else "Records"
        return (
            f"{records} with the same {left} have the same {self._head(rule)}: "
            f"true of {_counts(rate)} {_shares(rate, 'by guessing')}"
        )

    def _value_rule(self, rule: Rule[int], rate: Rate) -> str | None:
        """None unless each atom hangs from the head's variable, or from one of its links."""
        (own,) = variables_of(rule.head)
        # For each variable, the words that open its clause, and those before each of its cells.
        owners: dict[Term[int], tuple[str, str]] = {own: ("with", "")}
        cells: dict[str, list[str]] = {"with": []}
        among = []
        if not all(comparison.bound for comparison in rule.comparisons):
            return None
        for atom in rule.atoms:
            subject, object_, name = atom.subject, atom.object, self._names[atom.relation]
            if object_ == own and subject not in owners:
                if subject == ANY or isinstance(subject, Constant):
                    among.append(self._among(atom))
                elif table := self._tables_of(atom)[0]:
                    owners[subject] = f"linked by {name} to a record in {table} with", ""
                else:
                    return None
                continue
            if subject not in owners or object_ in owners:
                return None
            opening, owner = owners[subject]
            value = self._term(object_) if isinstance(object_, Constant) else _limits(rule, object_)
            if value or object_ == ANY:
                cells.setdefault(opening, []).append(f"{owner}{name} {value or 'recorded'}")
            elif subject == own:
                owners[object_] = f"whose {name} has", ""
            else:
                owners[object_] = opening, f"{owner}{name}'s "
        clauses = among + [f"{opening} {_listed(some)}" for opening, some in cells.items() if some]
        head, about = self._head(rule), "" if rate.is_exact else "about "
        is_one = rate.support == 1
        if rule.head.subject == own:
            claim = f"{'has' if is_one else 'have'} {head} {self._term(rule.head.object)}"
        else:
            claim = f"{'is' if is_one else 'are'} {self._among(rule.head)}"
        of = f"In {table}, of" if (table := self._table(rule)) else "Of"
        count = "all" if rate.support == rate.cases > 1 and rate.is_exact else f"{rate.support:,}"
        return (
            f"{of} {about}{rate.cases:,} {' and '.join(clauses)}, {about}{count} {claim} "
            f"{_shares(rate, 'of all')}{_blanks(rate, head)}"
        )

    def _path_on_records(self, rule: Rule[int], rate: Rate) -> str | None:
        """None unless every relation is a column, and every atom can be reached from the record."""
        own, end = terms(rule.head)
        if not all(atom.relation in self._tables for atom in (rule.head, *rule.atoms)):
            return None
        if not all(comparison.bound for comparison in rule.comparisons):
            return None
        nouns: dict[Term[int], str] = {own: "this record"}
        conditions = []
        for atom in rule.atoms:
            subject, object_, name = atom.subject, atom.object, self._names[atom.relation]
            table = f"{self._tables[atom.relation]} " * self._has_several_tables
            if subject not in nouns:
                if object_ not in nouns or isinstance(subject, Constant):
                    return None
                if subject == ANY:
                    conditions.append(f"{nouns[object_]} is the {name} of some {table}record")
                else:
                    nouns[subject] = f"any {table}record whose {name} is {nouns[object_]}"
                continue
            cell = f"its {name}" if subject == own else f"{nouns[subject]}'s {name}"
            if subject != own and not nouns[subject].startswith("its "):
                cell = f"the {name} of {nouns[subject]}"
            if object_ in nouns or isinstance(object_, Constant) or object_ == ANY:
                value = "recorded" if object_ == ANY else nouns.get(object_) or self._term(object_)
                conditions.append(f"{cell} is {value}")
            else:
                nouns[object_] = cell
                conditions += [
                    f"{cell} is {limits}" for limits in [_limits(rule, object_)] if limits
                ]
        if end not in nouns:
            return None
        record = f"In {table}, a record" if (table := self._table(rule)) else "A record"
        head, where = self._head(rule), f", where {_listed(conditions)}" * bool(conditions)
        return (
            f"{record}'s {head} is {nouns[end]}{where}: true in {_counts(rate)} cases "
            f"{_shares(rate, 'by guessing')}{_blanks(rate, head)}"
        )

    def _if_then(self, rule: Rule[int], rate: Rate) -> str:
        def clause(literal: Atom[int] | Comparison[int]) -> str:
            if isinstance(literal, Atom):
                subject, object_ = map(self._term, terms(literal))
                return f"{subject} {self._names[literal.relation]} {object_}"
            if literal.bound:
                return f"{self._term(literal.left)} is {_limit(literal)}"
            words = (FOR_NUMBERS | OTHERWISE)[literal.operator]
            return f"{self._term(literal.left)} is {words} {self._term(literal.right)}"

        return (
            f"If {_listed([*map(clause, rule.body)])}, then {clause(rule.head)}: true in "
            f"{_counts(rate)} cases {_shares(rate, 'by guessing')}{_blanks(rate, self._head(rule))}"
        )

    def _among(self, atom: Atom[int]) -> str:
        """An atom as a description of its object."""
        name, subject = self._names[atom.relation], self._term(atom.subject)
        if atom.relation in self._joined:
            return f"linked to {subject} by {name}"
        return f"among the {name} of {subject}"

    def _term(self, term: Term[int]) -> str:
        if not isinstance(term, Constant):
            return "something" if term == ANY else term.upper()
        label = str(self._graph.entities.labels[term.name])
        if self._is_rdf and self._graph.literals[term.name] and label.startswith('"'):
            label = str(literal_texts(pa.array([label]))[0].as_py())
        return f'"{label}"' if NEEDS_QUOTES.search(label) else label

    def _head(self, rule: Rule[int]) -> str:
        return self._names[rule.head.relation]

    def _table(self, rule: Rule[int]) -> str:
        """The table of the head's variable, if there are several to choose from."""
        own, tables = variables_of(rule.head)[0], []
        for atom in (rule.head, *rule.atoms):
            ends = zip(self._tables_of(atom), terms(atom), strict=True)
            tables += [table for table, term in ends if term == own]
        return next(filter(None, tables), "") if self._has_several_tables else ""

    def _tables_of(self, atom: Atom[int]) -> list[str]:
        """Of its subject and its object, where known."""
        return self._joined.get(atom.relation, [self._tables.get(atom.relation, ""), ""])


def _limit(comparison: Comparison[int]) -> str:
    words = FOR_DATES if re.fullmatch(DATE, comparison.bound or "") else FOR_NUMBERS
    return f"{words[comparison.operator]} {comparison.bound}"


def _limits(rule: Rule[int], variable: Term[int]) -> str:
    """Its bounds: "over 5 but under 10"."""
    bounds = [comparison for comparison in rule.comparisons if comparison.left == variable]
    if {c.operator for c in bounds} == {"≥", "≤"} and len({c.bound for c in bounds}) == 1:
        return str(bounds[0].bound)
    return " but ".join(map(_limit, bounds))


def _listed(parts: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def _counts(rate: Rate) -> str:
    return f"{'' if rate.is_exact else 'about '}{rate.support:,} of {rate.cases:,}"


def _shares(rate: Rate, baseline: str) -> str:
    share = percent(rate.support / max(rate.cases, 1))
    return f"({share}, against {percent(rate.guess_rate)} {baseline})"


def _blanks(rate: Rate, head: str) -> str:
    """Said where over a twentieth of what the rule predicts can't be checked."""
    if 20 * rate.blanks <= rate.cases + rate.blanks:
        return ""
    is_one, about = rate.blanks == 1, "" if rate.is_exact else "about "
    if rate.is_by_object:
        return f"; {about}{rate.blanks:,} more {'is' if is_one else 'are'} the {head} of nothing"
    return f"; {about}{rate.blanks:,} more {'has' if is_one else 'have'} no {head}"
