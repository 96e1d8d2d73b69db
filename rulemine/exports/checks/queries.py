"""One SELECT a rule, which returns the rule's rows of `violations`."""

import re
from collections.abc import Collection, Iterable, Iterator

from rulemine.errors import OptionError
from rulemine.exports.checks.cells import day_of, number_of, shortest, string
from rulemine.exports.checks.tables import Relations, expression, indented
from rulemine.exports.rulebase import RuleBase, caption, ordering
from rulemine.exports.sql import EQUALITIES
from rulemine.graph.graph import Graph
from rulemine.graph.typed.schema import Schema
from rulemine.progress import printable
from rulemine.readers.tables.grid import quote_list
from rulemine.rules.rule import ANY, ORDERINGS, Comparison, Constant, Rule, Term

OPENING = """\
-- Each query returns the rows that break one rule, and changes nothing.
-- They run in SQLite from 3.35 and in PostgreSQL from 12."""
CAN_EXPRESS = "columns of the tables, whose numbers and dates the database can read"
_RESPELLED_BY_SQLITE = r"-?(0\.0000\d+|(?=[\d.]{17})\d+\.\d+)"
"""Fractions that it writes with an exponent, or rounds to 15 digits."""


def refuse_without_tables(graph: Graph) -> None:
    if not graph.schema.tables:
        raise OptionError(
            "--format checks queries the tables of a database or of files of records, and this "
            "graph has none. For a list of facts, use --format sql. If an earlier release read "
            "it from tables, mine them again."
        )


def can_express(schema: Schema, rule: Rule[str]) -> bool:
    """A file's 31/01/2020 can be loaded as a date, but a database is as it is."""
    columns = {column.relation for table in schema.tables for column in table.columns}
    if not columns.issuperset(atom.relation for atom in (rule.head, *rule.atoms)):
        return False
    return not any(table.locations[0].in_database for table, _ in _read(schema, rule).localised())


def notices(schema: Schema, rules: Iterable[Rule[str]]) -> list[str]:
    columns = {f"{t.name}.{name}" for rule in rules for t, name in _read(schema, rule).localised()}
    notice = (
        f"Load {quote_list(sorted(columns))} into the database as numbers or dates: SQL can't "
        "read them as the files write them."
    )
    return [notice] if columns else []


def lines(rules: RuleBase, one_valued: Collection[str]) -> Iterator[str]:
    """Of the relations `one_valued`, another recorded value is a contradiction."""
    yield OPENING
    for rule, row in rules:
        relations, head = Relations(rules.graph.schema), rule.head.relation
        if rule.is_dependency:
            steps = _by_grouping(rule, relations)
        else:
            steps = [f"_predicted AS (\n{indented(_by_joining(rule, rules, relations))}\n)"]
        lacking = _lacking(relations.facts(head), head in one_valued)
        expressions = ",\n".join([*relations.expressions(), *steps])
        unit = "records" if rule.is_dependency else "pairs"
        yield f"\n-- {caption(row, unit)}\n-- {_comment(str(rule))}"
        yield _result(row.rank, head, relations)
        yield "FROM (\n" + indented(f"WITH {expressions}\n{lacking}") + "\n) AS violations;"


def _read(schema: Schema, rule: Rule[str]) -> Relations:
    relations = Relations(schema)
    for atom in (rule.head, *rule.atoms):
        relations.facts(atom.relation)
    return relations


def _comment(text: str) -> str:
    """On one line, with nothing that ends a statement or that dbt takes for a template."""
    return re.sub(r"[\n;'{]", lambda found: f"\\x{ord(found[0]):02x}", printable(text))


def _result(rank: int, head: str, relations: Relations) -> str:
    table, column = relations.cell(head)
    key = f"substr(subject, {len(relations.subject_prefix(head)) + 1})"
    return (
        f"SELECT {rank} AS rule_rank, subject, {string(head)} AS relation, expected, recorded,\n"
        "  CASE WHEN recorded IS NULL THEN 'missing' ELSE 'contradicted' END AS status,\n"
        f'  {string(table.name)} AS "table", {key} AS "key", {string(column.name)} AS "column"'
    )


def _lacking(known: str, is_one_valued: bool) -> str:
    """The predicted facts that aren't known."""
    same_object = "" if is_one_valued else " AND known.object = p.object"
    return (
        "SELECT p.subject, p.object AS expected, min(known.object) AS recorded\n"
        f"FROM _predicted AS p LEFT JOIN {known} AS known\n"
        f"  ON known.subject = p.subject{same_object}\n"
        "GROUP BY p.subject, p.object\n"
        "HAVING count(CASE WHEN known.object = p.object THEN 1 END) = 0"
    )


def _by_joining(rule: Rule[str], rules: RuleBase, relations: Relations) -> str:
    bound: dict[str, str] = {}

    def value(term: Term[str], relation: str = "") -> str:
        if not isinstance(term, Constant):
            return bound[term]
        is_number = relation and relations.cell(relation)[1].kind == "number"
        is_respelled = is_number and re.fullmatch(_RESPELLED_BY_SQLITE, term.name)
        return shortest(string(term.name)) if is_respelled else string(term.name)

    def test(comparison: Comparison[str]) -> str:
        left, operator, right = comparison
        if operator not in ORDERINGS:
            return f"{value(left)} {EQUALITIES[operator]} {value(right)}"
        either = ordering(comparison, lambda x: number_of(bound[x]), lambda x: day_of(bound[x]))
        return f"({' OR '.join(either)})"

    sources, tests = [], []
    for n, (subject, relation, object_) in enumerate(rule.atoms, 1):
        sources.append(f"{relations.facts(relation)} AS f{n}")
        for term, end in ((subject, f"f{n}.subject"), (object_, f"f{n}.object")):
            if isinstance(term, Constant) or term in bound:
                tests.append(f"{end} = {value(term, relation)}")
            elif term != ANY:
                bound[term] = end
    tests += map(test, rules.comparisons(rule))
    subject, head, object_ = rule.head
    return (
        f"SELECT DISTINCT {value(subject)} AS subject, {value(object_, head)} AS object\n"
        f"FROM {', '.join(sources)}\nWHERE " + ("\n  AND ".join(tests) or "TRUE")
    )


def _by_grouping(rule: Rule[str], relations: Relations) -> list[str]:
    """Each record gets the value that more records of its group have than any other."""
    first, *others = (relations.facts(atom.relation) for atom in rule.atoms)
    numbers = range(1, len(rule.atoms) + 1)
    left = ", ".join(f"left{n}" for n in numbers)
    records = [
        "SELECT subject, min(head.object) AS object, "
        + ", ".join(f"min(f{n}.object) AS left{n}" for n in numbers),
        f"FROM {first} AS f1",
        *(f"JOIN {facts} AS f{n} USING (subject)" for n, facts in enumerate(others, 2)),
        f"LEFT JOIN {relations.facts(rule.head.relation)} AS head USING (subject)",
        "GROUP BY subject HAVING count(*) = 1",
    ]
    votes = [
        f"SELECT {left}, object, row_number() OVER by_votes AS place,",
        "  count(*) - lead(count(*), 1, 0) OVER by_votes AS margin",
        f"FROM _records WHERE object IS NOT NULL GROUP BY {left}, object",
        f"WINDOW by_votes AS (PARTITION BY {left} ORDER BY count(*) DESC)",
    ]
    predicted = [
        f"SELECT subject, _votes.object FROM _records JOIN _votes USING ({left})",
        "WHERE place = 1 AND margin > 0",
    ]
    steps = {"_records": records, "_votes": votes, "_predicted": predicted}
    return [expression(name, "\n".join(select)) for name, select in steps.items()]
