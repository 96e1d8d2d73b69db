"""A script that fills the table `inferred` from the table `facts`."""

from collections.abc import Iterator

from rulemine.exports.rulebase import RuleBase, caption, checked_name, has_bound, ordering
from rulemine.rules.rule import ANY, ORDERINGS, Comparison, Constant, Rule, Term

EQUALITIES = {"=": "=", "≠": "<>"}
OPENING = """\
-- Needs a table facts(subject, relation, object) of text.
CREATE TABLE inferred (
  subject TEXT, relation TEXT, object TEXT, rule_rank INTEGER, score DOUBLE PRECISION
);"""
AMOUNTS = """
-- The numbers and dates that names stand for. An RDF literal counts by its lexical form.
CREATE TABLE amounts AS
SELECT name,
  CASE WHEN trim(digits, '0123456789') IN ('', '.') AND digits NOT IN ('', '.')
    OR name LIKE '"%"^^%' AND (form LIKE '+%' OR lower(form) LIKE '%_e_%')
    AND trim(form, '0123456789+-.eE') = '' AND trim(form, '+-.eE') <> ''
    THEN CAST(form AS DOUBLE PRECISION) END AS amount,
  CASE WHEN form LIKE '____-__-__%' AND (substr(form, 11, 1) IN ('', 'T', ' ')
    OR name LIKE '"%"^^%' AND substr(form, 11, 1) IN ('Z', '+', '-'))
    AND trim(substr(form, 1, 10), '-0123456789') = '' THEN substr(form, 1, 10) END AS iso_day
FROM (
  SELECT name, form, CASE WHEN form LIKE '-%' THEN substr(form, 2) ELSE form END AS digits
  FROM (
    SELECT name, CASE WHEN name LIKE '"%"%'
      THEN trim(rtrim(name, replace(name, '"', '')), '"') ELSE name END AS form
    FROM (SELECT subject AS name FROM facts UNION SELECT object FROM facts) AS entities
  ) AS forms
) AS parts;
CREATE INDEX amounts_by_name ON amounts (name);"""


def lines(rules: RuleBase) -> Iterator[str]:
    yield OPENING
    if any(has_bound(rule) for rule, _ in rules):
        yield AMOUNTS
    for rule, row in rules:
        head = _string(rule.head.relation)
        yield f"\n-- {caption(row)}"
        yield "INSERT INTO inferred"
        yield f"SELECT subject, {head}, object, {row.rank}, {row.score!r} FROM ("
        yield from _pairs(rule, rules.comparisons(rule))
        yield f"  EXCEPT SELECT subject, object FROM facts WHERE relation = {head}"
        yield ") AS pairs;"


def _pairs(rule: Rule[str], comparisons: list[Comparison[str]]) -> Iterator[str]:
    column: dict[str, str] = {}
    tables, conditions = [], []

    def value(term: Term[str]) -> str:
        return _string(term.name) if isinstance(term, Constant) else column[term]

    def amount(kind: str, variable: str) -> str:
        return f"(SELECT {kind} FROM amounts WHERE name = {column[variable]})"

    for n, (subject, relation, object_) in enumerate(rule.atoms, start=1):
        conditions.append(f"f{n}.relation = {_string(relation)}")
        equal = []
        for term, own in ((subject, f"f{n}.subject"), (object_, f"f{n}.object")):
            if isinstance(term, Constant) or term in column:
                equal.append(f"{own} = {value(term)}")
            elif term != ANY:
                column[term] = own
        if n == 1:
            tables, conditions = ["FROM facts AS f1"], conditions + equal
        else:
            tables.append(f"JOIN facts AS f{n} ON {' AND '.join(equal) or '1 = 1'}")
    for left, operator, right in comparisons:
        if operator in ORDERINGS:
            amounts = (lambda x: amount("amount", x)), (lambda x: amount("iso_day", x))
            conditions.append(
                f"({' OR '.join(ordering(Comparison(left, operator, right), *amounts))})"
            )
        else:
            conditions.append(f"{value(left)} {EQUALITIES[operator]} {value(right)}")
    yield f"  SELECT {value(rule.head.subject)} AS subject, {value(rule.head.object)} AS object"
    yield from (f"  {table}" for table in tables)
    yield "  WHERE " + "\n    AND ".join(conditions)


def _string(name: str) -> str:
    """An expression for the name, whether or not a backslash is an escape, as it is in MySQL."""
    text = checked_name(name, "[\0\r]", "An SQL script").replace("'", "''").replace("\\", "\\\\")
    # Where a doubled backslash is read as two, this makes it one again; in MySQL it does nothing.
    return rf"replace('{text}', '\\', substr('\\', 1, 1))" if "\\" in name else f"'{text}'"
