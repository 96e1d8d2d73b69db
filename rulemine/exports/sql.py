"""A script that fills the table `inferred` from the table `facts`."""

from collections.abc import Iterator

from rulemine.exports.rulebase import RuleBase, caption, carried
from rulemine.rules.rule import Rule

OPENING = """\
-- Needs a table facts(subject, relation, object) of text.
CREATE TABLE inferred (
  subject TEXT, relation TEXT, object TEXT, rule_rank INTEGER, score DOUBLE PRECISION
);"""


def lines(rules: RuleBase) -> Iterator[str]:
    yield OPENING
    for rule, row in rules:
        head = _string(rule.head)
        yield f"\n-- {caption(row)}"
        yield "INSERT INTO inferred"
        yield f"SELECT subject, {head}, object, {row.rank}, {row.score!r} FROM ("
        yield from _pairs(rule, rules.unequal(rule))
        yield f"  EXCEPT SELECT subject, object FROM facts WHERE relation = {head}"
        yield ") AS pairs;"


def _pairs(rule: Rule, unequal: list[tuple[str, str]]) -> Iterator[str]:
    column: dict[str, str] = {}
    tables, conditions = [], []
    for n, (subject, relation, object_) in enumerate(rule.atoms(), start=1):
        ends = {subject: f"f{n}.subject", object_: f"f{n}.object"}
        joints = [f" ON {own} = {column[end]}" for end, own in ends.items() if end in column]
        tables.append(f"facts AS f{n}{''.join(joints)}")
        conditions.append(f"f{n}.relation = {_string(relation)}")
        column = ends | column
    conditions += [f"{column[one]} <> {column[other]}" for one, other in unequal]
    first, _, last = rule.head_atom()
    yield f"  SELECT {column[first]} AS subject, {column[last]} AS object"
    yield "  FROM " + "\n  JOIN ".join(tables)
    yield "  WHERE " + "\n    AND ".join(conditions)


def _string(name: str) -> str:
    """An expression for the name, whether or not a backslash is an escape, as it is in MySQL."""
    text = carried(name, "[\0\r]", "An SQL script").replace("'", "''").replace("\\", "\\\\")
    # Where a doubled backslash is read as two, this makes it one again; in MySQL it does nothing.
    return rf"replace('{text}', '\\', substr('\\', 1, 1))" if "\\" in name else f"'{text}'"
