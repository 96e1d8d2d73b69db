"""The reader for each file extension."""

import re
from collections.abc import Callable
from dataclasses import replace

from rulemine.errors import InputError
from rulemine.readers.amie import is_amie, read_amie
from rulemine.readers.delimited import first_lines, read_sif, text_grid
from rulemine.readers.excel import WORKBOOKS, read_sheets
from rulemine.readers.files import SQLITE_SIGNATURE, File, name_parts
from rulemine.readers.frames import read_parquet
from rulemine.readers.layouts.json_ld import read_json_ld
from rulemine.readers.layouts.json_lines import read_json_lines
from rulemine.readers.layouts.networks import read_gexf, read_graphml
from rulemine.readers.rdf import SYNTAXES, read_rdf
from rulemine.readers.settings import ReadSettings
from rulemine.readers.tables.interpret import Parsed
from rulemine.readers.typed.sparql import is_sparql_tsv, read_sparql_csv, read_sparql_tsv

# Unsupported formats, which the CSV reader would split into meaningless cells.
_NOT_TABLES = (".json", ".gml", ".html", ".pdf")
SQLITE_FILES = (".sqlite", ".sqlite3", ".sqlitedb", ".db", ".db3", ".s3db", ".sl3")
_JSON_OBJECT = re.compile(r'\s*\{\s*("[^"]*"\s*:.*\}\s*)?$')
_GRAPHML = re.compile(rb"(<[?!][^>]*>|[^<])*+<graphml\b")
_TRIPLE = re.compile(r"(<\w+:\S+>|_:\S+) +<\w+:\S+> +\S.*\.\s*$")


def _read_text(file: File, settings: ReadSettings) -> Parsed:
    """A table, unless the first lines are JSON or RDF. Standard input has no extension."""
    lines = first_lines(file.head(settings.encoding))
    if lines and _JSON_OBJECT.match(lines[0]):
        has_context = '"@context"' in file.text(settings.encoding)
        return (read_json_ld if has_context else read_json_lines)(file, settings)
    if is_sparql_tsv(lines):
        return read_sparql_tsv(file, settings)
    if lines and not (settings.columns or settings.key):
        if is_amie(lines):
            return read_amie(file, settings.encoding)
        if _TRIPLE.match(lines[0]):
            return read_rdf(replace(file, format="nq"), settings)
        if lines[0].startswith(("@prefix ", "@base ")):
            return read_rdf(replace(file, format="ttl"), settings)
    return read_sparql_csv(text_grid(file, settings.encoding), settings)


def _read_xml(file: File, settings: ReadSettings) -> Parsed:
    """TinkerPop saves GraphML as .xml."""
    return (read_graphml if _GRAPHML.match(file.content()) else read_rdf)(file, settings)


# Beside other tables, such a file is usually metadata, a log or a drawing of the same graph.
SIDE_FORMATS: dict[str, Callable[[File, ReadSettings], Parsed]] = {
    **dict.fromkeys((".jsonl", ".ndjson"), read_json_lines),
    ".jsonld": read_json_ld,
    ".graphml": read_graphml,
    ".gexf": read_gexf,
}
READERS: dict[str, Callable[[File, ReadSettings], Parsed]] = {
    **SIDE_FORMATS,
    **dict.fromkeys((".csv", ".tsv", ".tab", ".txt"), _read_text),
    **dict.fromkeys(SYNTAXES, read_rdf),
    ".xml": _read_xml,
    ".sif": read_sif,
    ".parquet": read_parquet,
}


def is_readable(name: str) -> bool:
    return name_parts(name)[1] in (*READERS, *WORKBOOKS, *SQLITE_FILES)


def _is_sqlite(file: File) -> bool:
    """By its signature, or by its extension unless it is text: .db is used for both."""
    has_signature = file.stored.startswith(SQLITE_SIGNATURE)
    return has_signature or (file.suffix in SQLITE_FILES and b"\0" in file.content())


def read_file(file: File, settings: ReadSettings) -> list[tuple[str, Parsed]]:
    """Each table in the file, with its name: a sheet's, or the file's own."""
    if _is_sqlite(file):
        from rulemine.readers.databases.sqlite import read_sqlite

        if not file.stored.startswith(SQLITE_SIGNATURE):  # compressed, so not to be read in place
            with file.open() as stream:
                file = File(file.name, stream.read())
        return [(name_parts(file.name)[0], table) for table in read_sqlite(file, settings)]
    if file.suffix in WORKBOOKS:
        return list(read_sheets(file, settings).items())
    if file.suffix in _NOT_TABLES:
        raise InputError(
            f"{file.name}: rulemine doesn't read {file.suffix} files. Save the facts as a table "
            "(CSV, TSV, Excel, Parquet) or as RDF (N-Triples, Turtle, RDF/XML). For JSON Lines or "
            "JSON-LD, pass --input-format jsonl or --input-format jsonld."
        )
    return [(name_parts(file.name)[0], READERS.get(file.suffix, _read_text)(file, settings))]
