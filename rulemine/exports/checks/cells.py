"""SQL expressions that spell a cell as the readers do, whatever the type of its column.

All values are compared as text, since a column of numbers may hold a typo, and PostgreSQL compares
no text with a number. The two databases share no regular expressions, so `trim` tells shapes apart.
"""

import re
from collections.abc import Sequence

from rulemine.exports.rulebase import checked_name
from rulemine.graph.typed.schema import NULL_MARKERS, SqlType, StoredColumn

PADDING = "_padding (characters) AS (VALUES (' \t\r\xa0\n'))"
"""Written out, since the databases have different names for `chr`."""
DIGITS = "0123456789"
BACKSLASH = r"substr('\\', 1, 1)"
CONVERSIONS: dict[SqlType | None, str] = {
    "timestamptz": "{0} AT TIME ZONE 'UTC'",
    "money": "CAST({0} AS NUMERIC)",
    "blob": "CASE WHEN typeof({0}) = 'blob' THEN lower(hex({0})) ELSE {0} END",
    "bytea": "encode({0}, 'hex')",
}


def quoted(name: str) -> str:
    return '"' + checked_name(name, "\0", "An SQL script").replace('"', '""') + '"'


def string(text: str) -> str:
    """In pieces where a shell would drop a carriage return, dbt would see a template, or an old
    PostgreSQL setting would see an escape.

    >>> print(string("it's {{ 100% }}"))
    ('it''s {' || '{ 100% }}')
    """
    escaped = checked_name(text, "\0", "An SQL script").replace("'", "''")
    pieces = re.sub(r"(?<=\r)(?=\n)|(?<=\{)(?=[{%#])", "' || '", escaped)
    pieces = pieces.replace("\\", f"' || {BACKSLASH} || '")
    return f"'{escaped}'" if pieces == escaped else f"('{pieces}')"


def trimmed(cell: str, column: StoredColumn, in_database: bool) -> str:
    """Its text without padding, and NULL if that is empty."""
    text = f"CAST({CONVERSIONS.get(column.sql_type, '{0}').format(cell)} AS TEXT)"
    if not in_database:
        text = f"replace({text}, '\xa0', ' ')"
    return without(f"trim({text}, (SELECT characters FROM _padding))", [""])


def without(text: str, blanks: Sequence[str]) -> str:
    for blank in blanks:
        text = f"NULLIF({text}, {string(blank)})"
    return text


def spelled(text: str, column: StoredColumn) -> str:
    """The one spelling of a trimmed text."""
    if column.booleans:
        true, false = map(string, column.booleans)
        cases = [
            f"lower({text}) IN ('1', 't', 'true') THEN {true}",
            f"lower({text}) IN ('0', 'f', 'false') THEN {false}",
        ]
    elif column.sql_type == "time":
        cases = [f"{text} LIKE '%:__.%' THEN rtrim(rtrim({text}, '0'), '.')"]
    elif column.kind == "number":
        cases = [
            f"trim({text}, '-{DIGITS}') = '' THEN {text}",  # no digit of a long id is lost
            f"{_is_number(text)} THEN {shortest(text)}",
        ]
    elif column.kind == "date":
        cases = _date_cases(text)
    else:
        return text
    if column.kind != "text":
        cases.insert(0, f"{text} IN ({', '.join(map(string, NULL_MARKERS))}) THEN NULL")
    return "CASE" + "".join(f"\n  WHEN {case}" for case in cases) + f"\n  ELSE {text} END"


def shortest(number: str) -> str:
    """7.0 as 7. PostgreSQL drops the zeros in the first cast, and SQLite in the third."""
    for type_ in ("DOUBLE PRECISION", "TEXT", "NUMERIC", "TEXT"):
        number = f"CAST({number} AS {type_})"
    return number


def combined(texts: Sequence[str]) -> str:
    """The parts of a key, joined by +."""
    if len(texts) == 1:
        return texts[0]
    escapes = (f"replace({text}, {BACKSLASH}, {BACKSLASH} || {BACKSLASH})" for text in texts)
    return " || '+' || ".join(f"replace({text}, '+', {BACKSLASH} || '+')" for text in escapes)


def number_of(value: str) -> str:
    return f"CASE WHEN {_is_number(value)} THEN CAST({value} AS DOUBLE PRECISION) END"


def day_of(value: str) -> str:
    return f"CASE WHEN {_is_date(value)} THEN substr({value}, 1, 10) END"


def _is_number(text: str) -> str:
    unsigned = f"ltrim(lower({text}), '+-')"
    return (
        f"(trim({unsigned}, '{DIGITS}') IN ('', '.') AND trim({text}, '+-.') <> ''"
        f"\n    OR trim({unsigned}, '.{DIGITS}') IN ('e+', 'e-') AND {unsigned} LIKE '%_e__%')"
        f"\n    AND substr({text}, 2, 1) NOT IN ('+', '-')"
    )


def _is_date(text: str) -> str:
    return (
        f"{text} LIKE '____-__-__%' AND trim(substr({text}, 1, 10), '-{DIGITS}') = ''"
        f"\n    AND substr({text}, 11, 1) IN ('', ' ', 'T')"
    )


def _date_cases(text: str) -> list[str]:
    """A time loses its trailing zeros and a zone of UTC, and is filled up to whole seconds."""
    day, time = f"substr({text}, 1, 10)", f"rtrim(substr({text}, 12), '0:.+Z')"
    return [
        f"NOT ({_is_date(text)}) THEN {text}",
        f"{time} = '' THEN {day}",
        f"{time} LIKE '%-%' OR {time} LIKE '%+%' THEN replace({text}, 'T', ' ')",
        f"TRUE THEN {day} || ' ' || {time} || substr('00:00:00', length({time}) + 1)",
    ]
