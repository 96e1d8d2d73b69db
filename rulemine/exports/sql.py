"""A script that fills the table `inferred` from the table `facts`."""

from collections.abc import Callable, Iterator

from rulemine.exports.rulebase import RuleBase, caption, checked_name, has_bound, ordering
from rulemine.rules.rule import ANY, ORDERINGS, Comparison, Constant, Rule, Term, terms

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
        yield f"\n-- {caption(row, 'records' if rule.is_dependency else 'pairs')}"
        yield "INSERT INTO inferred"
        yield f"SELECT subject, {head}, object, {row.rank}, {row.score!r} FROM ("
        yield from _commonest(rule) if rule.is_dependency else _pairs(rule, rules.comparisons(rule))
        yield f"  EXCEPT SELECT subject, object FROM facts WHERE relation = {head}"
        yield ") AS pairs;"


def join(
    rule: Rule[str],
    comparisons: list[Comparison[str]],
    constant: Callable[[str, str], str],
    number: Callable[[str], str],
    day: Callable[[str], str],
) -> tuple[str, list[str], list[str]]:
    """A body's result columns, the relations of its tables f1, f2 and so on, and its conditions.

    `constant` spells a name for a relation's column, or for "". The others read a column's value.
    """
    column: dict[str, str] = {}

    def value(term: Term[str], relation: str = "") -> str:
        return constant(term.name, relation) if isinstance(term, Constant) else column[term]

    relations, tests, waiting = [], [], rule.atoms
    for n in range(1, len(waiting) + 1):
        # Connected atoms go first, or SQLite would pair up all rows that match constants.
        waiting.sort(key=lambda atom: column.keys().isdisjoint(terms(atom)))
        subject, relation, object_ = waiting.pop(0)
        relations.append(relation)
        for term, end in ((subject, f"f{n}.subject"), (object_, f"f{n}.object")):
            if isinstance(term, Constant) or term in column:
                tests.append(f"{end} = {value(term, relation)}")
            elif term != ANY:
                column[term] = end
    for test in comparisons:
        if test.operator in ORDERINGS:
            either = ordering(test, lambda x: number(column[x]), lambda x: day(column[x]))
            tests.append(f"({' OR '.join(either)})")
        else:
            tests.append(f"{value(test.left)} {EQUALITIES[test.operator]} {value(test.right)}")
    subject, head, object_ = rule.head
    return f"{value(subject)} AS subject, {value(object_, head)} AS object", relations, tests


def _pairs(rule: Rule[str], comparisons: list[Comparison[str]]) -> Iterator[str]:
    amounts = (f"(SELECT {x} FROM amounts WHERE name = {{}})".format for x in ("amount", "iso_day"))
    columns, relations, tests = join(rule, comparisons, lambda name, _: _string(name), *amounts)
    own = [f"f{n}.relation = {_string(relation)}" for n, relation in enumerate(relations, 1)]
    yield f"  SELECT {columns}"
    yield "  FROM " + ", ".join(f"facts AS f{n + 1}" for n in range(len(relations)))
    yield "  WHERE " + "\n    AND ".join(own + tests)


def _commonest(dependency: Rule[str]) -> Iterator[str]:
    """Each record with its group's commonest value, as `grouping.group_records` finds it."""
    left = [_string(atom.relation) for atom in dependency.atoms]
    right, names = _string(dependency.head.relation), [f"left{n + 1}" for n in range(len(left))]
    key = ", ".join(names)

    def cell(relation: str) -> str:
        return f"CASE WHEN relation = {relation} THEN object END"

    yield "  SELECT subject, object FROM ("
    yield "    WITH records AS ("
    yield "      SELECT subject,"
    yield from (f"        min({cell(r)}) AS {name}," for r, name in zip(left, names, strict=True))
    yield f"        min({cell(right)}) AS recorded"
    yield f"      FROM facts WHERE relation IN ({', '.join([*left, right])}) GROUP BY subject"
    yield f"      HAVING count(DISTINCT {cell(right)}) < 2"
    yield from (f"        AND count(DISTINCT {cell(relation)}) = 1" for relation in left)
    yield "    ), votes AS ("
    yield f"      SELECT {key}, recorded,"
    yield f"        rank() OVER (PARTITION BY {key} ORDER BY count(*) DESC) AS place"
    yield f"      FROM records WHERE recorded IS NOT NULL GROUP BY {key}, recorded"
    yield "    ), winners AS ("
    yield f"      SELECT {key}, min(recorded) AS object FROM votes"
    yield f"      WHERE place = 1 GROUP BY {key} HAVING count(*) = 1"
    yield "    )"
    yield f"    SELECT subject, object FROM records JOIN winners USING ({key})"
    yield "  ) AS expected"


def _string(name: str) -> str:
    """An expression for the name, whether or not a backslash is an escape, as it is in MySQL."""
    text = checked_name(name, "[\0\r]", "An SQL script").replace("'", "''").replace("\\", "\\\\")
    # Where a doubled backslash is read as two, this makes it one again; in MySQL it does nothing.
    return rf"replace('{text}', '\\', substr('\\', 1, 1))" if "\\" in name else f"'{text}'"
