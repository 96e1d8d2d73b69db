"""One SELECT a rule, which returns the rule's rows of `violations`."""

import re
from collections.abc import Collection, Iterable, Iterator
from itertools import starmap

from rulemine.errors import OptionError
from rulemine.exports.checks.cells import day_of, number_of, shortest, string
from rulemine.exports.checks.tables import Relations, expression, indented
from rulemine.exports.rulebase import RuleBase, caption
from rulemine.exports.sql import join
from rulemine.graph.graph import Graph
from rulemine.graph.typed.schema import Schema
from rulemine.progress import printable
from rulemine.readers.tables.grid import quote_list
from rulemine.rules.rule import Rule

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
            steps = {"_predicted": _by_joining(rule, rules, relations)}
        lacking = _lacking(relations.facts(head), head in one_valued)
        expressions = ",\n".join([*relations.expressions(), *starmap(expression, steps.items())])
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
    key = f"substr(subject, {len(relations.schema.subject_prefix(table)) + 1})"
    return (
        f"SELECT {rank} AS rule_rank, subject, {string(head)} AS relation, expected, recorded,\n"
        "  CASE WHEN recorded IS NULL THEN 'missing' ELSE 'contradicted' END AS status,\n"
        f'  {string(table.name)} AS "table", {key} AS "key", {string(column.name)} AS "column"'
    )


def _lacking(known: str, is_one_valued: bool) -> str:
    """The predicted facts that aren't known.

    By sorting, as in `_by_grouping`: planners take a grouped or filtered result for a few rows, and
    would scan the other side of a join for each.
    """
    recorded = "min(min(known)) OVER (PARTITION BY subject)" if is_one_valued else "min(known)"
    return (
        "SELECT subject, object AS expected, recorded FROM (\n"
        f"  SELECT subject, object, min(known) AS known, {recorded} AS recorded FROM (\n"
        "    SELECT subject, object, NULL AS known FROM _predicted\n"
        f"    UNION ALL SELECT subject, object, object FROM {known}\n"
        "  ) AS either GROUP BY subject, object\n"
        ") AS facts WHERE known IS NULL"
    )


def _by_joining(rule: Rule[str], rules: RuleBase, relations: Relations) -> str:
    def constant(name: str, relation: str) -> str:
        is_number = relation and relations.cell(relation)[1].kind == "number"
        is_respelled = is_number and re.fullmatch(_RESPELLED_BY_SQLITE, name)
        return shortest(string(name)) if is_respelled else string(name)

    columns, joined, tests = join(rule, rules.comparisons(rule), constant, number_of, day_of)
    # SQLite keeps the order of CROSS JOIN.
    sources = " CROSS JOIN ".join(f"{relations.facts(r)} AS f{n}" for n, r in enumerate(joined, 1))
    return f"SELECT DISTINCT {columns}\nFROM {sources}\nWHERE " + ("\n  AND ".join(tests) or "TRUE")


def _by_grouping(rule: Rule[str], relations: Relations) -> dict[str, str]:
    """Each record gets the value that more records of its group have than any other."""
    columns = {f"left{n}": atom.relation for n, atom in enumerate(rule.atoms, 1)}
    left, columns = ", ".join(columns), columns | {"object": rule.head.relation}
    cells = (
        f"SELECT subject, '{name}' AS place, object AS cell FROM {relations.facts(relation)}"
        for name, relation in columns.items()
    )
    own = {name: f"CASE WHEN place = '{name}' THEN cell END" for name in columns}
    is_single = (
        f"count(DISTINCT {cell}) {'<' * (name == 'object')}= 1" for name, cell in own.items()
    )
    leading = f"(CASE WHEN votes = most THEN object END) OVER (PARTITION BY {left})"
    return {
        "_cells": "\nUNION ALL ".join(cells),
        "_records": "SELECT subject,\n  "
        + ",\n  ".join(f"min({cell}) AS {name}" for name, cell in own.items())
        + "\nFROM _cells GROUP BY subject\nHAVING "
        + "\n  AND ".join(is_single),
        "_votes": f"SELECT *, count(object) OVER (PARTITION BY {left}, object) AS votes\n"
        "FROM _records",
        "_most": f"SELECT *, max(votes) OVER (PARTITION BY {left}) AS most FROM _votes",
        "_leaders": f"SELECT subject, min{leading} AS object,\n  max{leading} AS tied FROM _most",
        "_predicted": "SELECT subject, object FROM _leaders WHERE object = tied",
    }
