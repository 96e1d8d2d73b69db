"""RDF. An IRI is named without its angle brackets, a literal as N-Triples writes it."""

import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import IO, cast
from xml.parsers import expat

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyoxigraph
from pyoxigraph import Quad, RdfFormat

from rulemine.errors import InputError, LimitError
from rulemine.graph.arrays import Ints
from rulemine.graph.build import encoded_together
from rulemine.progress import counted
from rulemine.readers.files import File
from rulemine.readers.named_facts import NamedFacts, fact_table
from rulemine.readers.settings import ReadSettings
from rulemine.readers.tables.grid import encode
from rulemine.readers.tables.interpret import Parsed

SYNTAXES = {
    ".nt": RdfFormat.N_TRIPLES,
    ".nq": RdfFormat.N_QUADS,
    ".ttl": RdfFormat.TURTLE,
    ".trig": RdfFormat.TRIG,
    **dict.fromkeys((".rdf", ".owl", ".owx", ".xml"), RdfFormat.RDF_XML),
}
_LINE_BASED = (RdfFormat.N_TRIPLES, RdfFormat.N_QUADS)
_OWL_SYNTAXES = {
    "OWL/XML": r"(<[?!][^>]*>|[^<])*+<(\w+:)?Ontology\b(?![^>]*rdf:about)",
    "OWL's functional syntax": r"\s*(Prefix|Ontology)\(",
    "OWL's Manchester syntax": r"\s*(Prefix|Ontology): ",
}
_DECLARATION = r"""(<\?xml[^>]*?)\s+encoding\s*=\s*["']([\w.-]+)["']"""
# The parser needs a base for relative IRIs. A deep one keeps <b>, <../b> and </b> apart.
_ROOT, _LEVEL, _DEPTH = "relative://_root_/", "_level_/", 8
_OBJECT = r'^(?P<term><[^>]*>|"(?:[^"\\]|\\.)*"(?:\^\^<[^>]*>|\S*)|\S+)'
_IMPERFECT = r"(?i)invalid IRI|absolute IRI|parsing IRI|subtag|language tag|escape"
_STATEMENT = r'^(<[^<>]*>|_:\S+) <[^<>]*> (<[^<>]*> |<<|"|_:).*\.$'
QUADS_PER_BATCH = 2**16


def read_rdf(file: File, settings: ReadSettings) -> NamedFacts:
    syntax = SYNTAXES[file.suffix]
    is_xml = syntax == RdfFormat.RDF_XML
    texts = [xml_text(file, settings)] if is_xml else file.texts(settings.encoding)
    return parse_rdf(file, texts, syntax, settings.lenient)


def parse_rdf(file: File, texts: Iterable[str], syntax: RdfFormat, lenient: bool) -> NamedFacts:
    """The parser writes what it reads as N-Quads, whose regular lines are split as arrays."""
    errors: list[SyntaxError] = []
    batches = _as_quads(file, texts, syntax, lenient, errors)
    terms, codes = encode((_terms(file, batch, lenient) for batch in batches), lambda same: same)
    rows = codes.reshape(-1, 3)
    if syntax not in _LINE_BASED:
        terms = _with_stable_blank_nodes(terms, rows, file)
    table = fact_table(*(pa.DictionaryArray.from_arrays(column, terms) for column in rows.T))
    facts = rdf_facts(file.name, table.columns, syntax.name)
    if not errors:
        return facts
    skipped = counted(len({error.lineno for error in errors}), "statement")
    notice = f"{file.name}: skipped {skipped} that can't be parsed ({errors[0].args[0]})."
    return replace(facts, notices=(notice,))


def _terms(file: File, quads: bytes, lenient: bool) -> pa.Array:
    """The subject, relation and object of one line after another."""
    lines = pc.split_pattern(pa.array([quads], pa.large_string()), "\n").flatten()[:-1]
    if (
        lenient
        and (bad := pc.index(pc.match_substring_regex(lines, _STATEMENT), False).as_py()) >= 0
    ):
        line = lines[bad].as_py()[:200]
        raise InputError(f"{file.name}: an IRI holds a line end or an angle bracket, in {line!r}.")
    subjects, rests = _split_once(lines, " <")
    relations, rests = _split_once(rests, "> ")
    relations = _replaced(relations.dictionary_encode(), "^.*$", r"<\0>")
    if pc.any(pc.starts_with(rests, "<<")).as_py():
        raise InputError(f"{file.name} has RDF-star triple terms (<< >>). Export it without them.")
    objects = pc.extract_regex(rests, _OBJECT).field("term")
    by_line = np.arange(3 * len(lines)).reshape(3, -1).T.ravel()
    return pa.concat_arrays([subjects, relations, objects]).take(by_line)


def rdf_facts(origin: str, columns: Sequence[pa.ChunkedArray], description: str) -> NamedFacts:
    """From the columns of a fact table whose IRIs still have their brackets."""
    terms, codes = encoded_together(columns)
    names = _names(terms)
    literals = names.filter(pc.starts_with(terms, '"'))
    named = map(names.dictionary_encode().take, codes)
    return NamedFacts(origin, fact_table(*named), description, literals=literals)


def with_own_blank_nodes(tables: Sequence[Parsed], scopes: Sequence[int]) -> list[Parsed]:
    """Where several scopes have blank nodes, `_:b` becomes `_:1-b`, `_:2-b` and so on."""
    result = list(tables)
    with_blanks = {
        position: table
        for position, table in enumerate(tables)
        if len(tables) > 1 and isinstance(table, NamedFacts) and _has_blank_nodes(table)
    }
    order = list(dict.fromkeys(scopes[position] for position in with_blanks))
    for position, table in with_blanks.items() if len(order) > 1 else ():
        prefix = f"_:{order.index(scopes[position]) + 1}-"
        renamed = (
            _replaced(column.combine_chunks(), "^_:", prefix) for column in table.facts.columns
        )
        result[position] = replace(table, facts=fact_table(*renamed))
    return result


def _has_blank_nodes(result: NamedFacts) -> bool:
    names = (chunk.dictionary for column in result.facts.columns for chunk in column.chunks)
    return result.literals is not None and any(pc.starts_with(n, "_:").true_count for n in names)


def xml_text(file: File, settings: ReadSettings) -> str:
    """Decoded as the file declares, and without that declaration: the parser takes only UTF-8."""
    encoding, declared = settings.encoding, re.match(_DECLARATION.encode(), file.content())
    if declared and encoding == ReadSettings.encoding:
        encoding = declared[2].decode()
    try:
        text = file.text(encoding)
    except LookupError:
        raise InputError(
            f"{file.name} declares the unknown encoding {encoding!r}. Name its own with --encoding."
        ) from None
    for name, start in _OWL_SYNTAXES.items():
        if re.match(start, text[: 2**16]):
            raise InputError(
                f"{file.name} is in {name}, which rulemine doesn't read. Save it as RDF/XML or "
                "Turtle, as Protégé and ROBOT can."
            )
    return re.sub(f"^{_DECLARATION}", r"\1", text, count=1)


class _Stream:
    """Pieces of text as the file of bytes that the parser asks for."""

    def __init__(self, texts: Iterable[str]) -> None:
        self.pieces, self.piece = map(str.encode, filter(None, texts)), io.BytesIO()

    def read(self, size: int) -> bytes:
        if not (found := self.piece.read(size)):
            self.piece = io.BytesIO(next(self.pieces, b""))
        return found or self.piece.read(size)


def _as_quads(
    file: File, texts: Iterable[str], syntax: RdfFormat, lenient: bool, errors: list[SyntaxError]
) -> Iterator[bytes]:
    """Batch by batch. The `errors` gain those of the statements that are skipped."""
    try:
        if syntax == RdfFormat.RDF_XML:  # the RDF parser accepts truncation and entity bombs
            expat.ParserCreate().Parse("".join(texts), True)
        stream, base, is_empty = cast(IO[bytes], _Stream(texts)), _ROOT + _LEVEL * _DEPTH, True
        quads: Iterator[Quad] = pyoxigraph.parse(stream, syntax, base_iri=base, lenient=lenient)
        if lenient and syntax in _LINE_BASED:
            quads = _skipping_errors(quads, errors)
        while batch := pyoxigraph.serialize(
            islice(quads, QUADS_PER_BATCH), None, RdfFormat.N_QUADS
        ):
            is_empty = False
            yield batch
        if errors and is_empty:
            raise errors[0]
    except (SyntaxError, expat.ExpatError) as error:
        place = f"{file.name}, line {error.lineno}" if error.lineno else file.name
        fix = "If it is in another syntax, name that, as in --input-format ttl."
        if not lenient and re.search(_IMPERFECT, error.args[0]):
            fix = "To accept imperfect IRIs and language tags, pass --lenient."
        cause = f"this is not valid {syntax.name} ({error.args[0]})"
        raise InputError(f"{place}: {cause}. {fix}") from error
    except MemoryError as error:  # how the parser says that one term overflows its buffer
        raise LimitError(f"{file.name} has a name far past the limit of length.") from error


def _skipping_errors(quads: Iterator[Quad], errors: list[SyntaxError]) -> Iterator[Quad]:
    """After an error, the parser of a line-based syntax resumes at the next line."""
    while True:
        try:
            yield from quads
            return
        except SyntaxError as error:
            errors.append(error)


def _split_once(texts: pa.Array, separator: str) -> tuple[pa.Array, pa.Array]:
    halves = pc.split_pattern(texts, separator, max_splits=1)
    return pc.list_element(halves, 0), pc.list_element(halves, 1)


def _replaced(terms: pa.DictionaryArray, pattern: str, replacement: str) -> pa.Array:
    return pc.replace_substring_regex(terms.dictionary, pattern, replacement).take(terms.indices)


def _names(names: pa.Array) -> pa.Array:
    if pc.match_substring(names, "<relative://").true_count:  # undo the resolution against our base
        names = pc.replace_substring(names, f"<{_ROOT}{_LEVEL * _DEPTH}>", "<./>")
        for up in range(_DEPTH):
            folder = _ROOT + _LEVEL * (_DEPTH - up)
            names = pc.replace_substring(names, f"<{folder}", "<" + "../" * up)
        names = pc.replace_substring_regex(names, f"^<(?:{_ROOT[:-1]}|relative:)(/)", r"<\1")
    return pc.replace_substring_regex(names, "^<(.+)>$", r"\1")


def _with_stable_blank_nodes(terms: pa.Array, rows: Ints, file: File) -> pa.Array:
    """The parser gives each `[]` a random label, but the same file must give the same names."""
    is_random = np.asarray(pc.match_substring_regex(terms, "^_:[0-9a-f]{24,32}$"))
    if not is_random.any():
        return terms
    in_order = pd.unique(np.concatenate([ends[is_random[ends]] for ends in rows.T[::2]]))
    prefix = file.sha256()[:6]
    stable = [f"_:{prefix}-{number}" for number in np.argsort(in_order).tolist()]
    return pc.replace_with_mask(terms, is_random, pa.array(stable, pa.large_string()))
