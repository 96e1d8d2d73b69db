"""Results of a SPARQL SELECT query, as the W3C's TSV and CSV formats have them.

In TSV each cell is an RDF term in Turtle's syntax. CSV has IRIs without their brackets, and only
the text of each literal.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rulemine.errors import InputError
from rulemine.graph.typed.values import literal_texts
from rulemine.readers.delimited import line_blocks, split_cells
from rulemine.readers.files import File
from rulemine.readers.named_facts import NamedFacts, fact_table
from rulemine.readers.rdf import SYNTAXES, parse_rdf, rdf_facts
from rulemine.readers.settings import ReadSettings
from rulemine.readers.tables.facts import fact_rows
from rulemine.readers.tables.grid import Grid, encode, facts_in, normalize_cells, quote_list
from rulemine.readers.tables.header import split_header
from rulemine.readers.tables.vocabulary import known_columns, known_relation
from rulemine.readers.typed.tables import named_columns

_VARIABLES = re.compile(r"[?$]\w+( *\t *[?$]\w+)+\s*")
_NODE = r"^(<[^<>\s]+>|_:\S+|[a-zA-Z][\w+.-]*://\S+|(urn|mailto|tel|tag|file):\S+)$"
_LITERAL = r'^"([^"\\]|\\.)*"(@[\w-]+|\^\^<[^<>]+>)?$'
_TERM = r"""^(<.*>|_:\S+|(".*"|'.*')(@[\w-]+|\^\^<.*>)?|[-+.\d][-+.\deE]*|true|false)$"""
_ESCAPES = {"\\": r"\\", '"': r"\"", "\n": r"\n", "\r": r"\r", "\t": r"\t"}


def is_sparql_tsv(lines: list[str]) -> bool:
    return bool(lines and _VARIABLES.fullmatch(lines[0]))


def read_sparql_tsv(file: File, settings: ReadSettings) -> Grid | NamedFacts:
    """Facts, where the variables are a subject, a predicate and an object; or else records."""
    blocks = line_blocks(file.name, file.texts(settings.encoding))
    grid = replace(split_cells(file.name, blocks, "\t", pc.utf8_trim_whitespace), header=True)
    grid = grid[~(grid.matching("^#")[grid.column(0)] & (grid.filled_widths == 1))]
    table = split_header(grid, settings)
    columns = named_columns(table, settings)
    if columns is None and table.width == 3 and not settings.key:
        if known_relation(table.header) != 1:
            raise InputError(
                f"{file.name}: {quote_list(table.header)} may be a subject, a predicate and an "
                "object, or fields of a record. Pass --columns 1,2,3, or name its --key."
            )
        columns = (0, 1, 2)
    if columns is None:
        texts, codes = encode([grid.texts], _plain)
        return replace(grid, texts=texts, codes=codes[grid.codes])

    table = fact_rows(table, columns, settings.where, held_out=False)
    terms = facts_in(table.body, columns, table.width).columns
    for position in columns:
        if len(wrong := np.flatnonzero(~table.body.matches(position, _TERM))):
            cell = quote_list([table.body.row(wrong[0])[position]])
            raise InputError(
                f"{table.body.place(wrong[0])}: {cell} is not an RDF term, such as <iri> or "
                '"text". Save the results again; a spreadsheet drops their quotes.'
            )
    # Each row keeps its line, which the parser's messages give.
    gaps = pc.binary_repeat("\n", np.diff(table.body.lines, prepend=1)).cast(pa.large_string())
    cells = (column.combine_chunks().dictionary_decode() for column in terms)
    dot, space = (pa.scalar(mark, pa.large_string()) for mark in ". ")
    turtle = "".join(pc.binary_join_element_wise(gaps, *cells, dot, space).to_pylist())
    result = parse_rdf(file, [turtle], SYNTAXES[".ttl"], settings.lenient)
    return replace(result, description="SPARQL results", notices=table.notices)


def _plain(terms: pa.Array) -> pa.Array:
    """Variables without their mark, IRIs without their brackets, and literals as their text."""
    names = pc.replace_substring_regex(terms, r"^<(.+)>$|^[?$](\w+)$", r"\1\2")
    return normalize_cells(literal_texts(names))


def read_sparql_csv(grid: Grid, settings: ReadSettings) -> Grid | NamedFacts:
    """As RDF, if the grid is three known columns whose relations and subjects are all IRIs.

    Each object that is no IRI is then a literal. Any other grid is returned as it is.
    """
    header = grid.row(0) if len(grid) > 1 and settings.header is not False else []
    columns = known_columns(header) if len(header) == 3 else None
    if columns is None or settings.columns or settings.key:
        return grid
    if not grid[1:2].matches(columns[1], _NODE).all():
        return grid
    table = split_header(replace(grid, header=True), settings)
    if not all(table.body.matches(position, _NODE).all() for position in columns[:2]):
        return grid
    facts = facts_in(table.body, columns, table.width).combine_chunks()
    terms = _terms(grid.texts, settings.missing)
    facts = fact_table(*(terms.take(column.chunk(0).indices) for column in facts.columns))
    return replace(rdf_facts(grid.origin, facts.columns, "RDF terms"), notices=grid.notices)


def _terms(cells: pa.Array, missing: Sequence[str]) -> pa.Array:
    escaped = cells
    for character, escape in _ESCAPES.items():
        escaped = pc.replace_substring(escaped, character, escape)
    is_term = pc.match_substring_regex(cells, f"{_NODE}|{_LITERAL}")
    is_kept = pc.or_(is_term, pc.is_in(cells, pa.array(missing, pa.large_string())))
    return pc.if_else(is_kept, cells, pc.replace_substring_regex(escaped, "(?s)^(.+)$", r'"\1"'))
