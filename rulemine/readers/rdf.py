"""RDF. An IRI is named without its angle brackets, a literal as N-Triples writes it."""

import hashlib
from collections.abc import Sequence
from xml.parsers import expat

import pyarrow as pa
import pyarrow.compute as pc
import pyoxigraph
from pyoxigraph import RdfFormat

from rulemine.errors import InputError, LimitError
from rulemine.readers.files import File
from rulemine.readers.named_facts import Reading, fact_table
from rulemine.readers.settings import ReadSettings

SYNTAXES = {
    ".nt": RdfFormat.N_TRIPLES,
    ".nq": RdfFormat.N_QUADS,
    ".ttl": RdfFormat.TURTLE,
    ".trig": RdfFormat.TRIG,
    ".rdf": RdfFormat.RDF_XML,
    ".owl": RdfFormat.RDF_XML,
    ".xml": RdfFormat.RDF_XML,
}
_BASE = "relative:/"  # the parser wants a base for <Paris>; the name goes back to being Paris
_OBJECT = r'^(?P<term>"(?:[^"\\]|\\.)*"\S*|\S+)'


def read_rdf(file: File, settings: ReadSettings) -> Reading:
    return parse_rdf(file, file.text(settings.encoding), SYNTAXES[file.suffix])


def parse_rdf(file: File, text: str, syntax: RdfFormat) -> Reading:
    """The parser writes what it reads as N-Quads, whose regular lines are cut as arrays."""
    try:
        if syntax == RdfFormat.RDF_XML:  # the RDF parser misses a cut, and expands entity bombs
            expat.ParserCreate().Parse(text, True)
        quads = pyoxigraph.parse(text, syntax, base_iri=_BASE)
        written = pyoxigraph.serialize(quads, format=RdfFormat.N_QUADS)
    except (SyntaxError, expat.ExpatError) as error:
        place = f"{file.name}, line {error.lineno}" if error.lineno else file.name
        raise InputError(f"{place}: this is not valid {syntax.name} ({error.args[0]}).") from error
    except MemoryError as error:  # how the parser says that one term overflows its buffer
        raise LimitError(f"{file.name} has a name far past the limit of length.") from error
    lines = pc.split_pattern(pa.array([written], pa.large_string()), "\n").flatten()[:-1]
    cells = pc.split_pattern(lines, " ", max_splits=2)
    subjects, relations, rests = (pc.list_element(cells, position) for position in range(3))
    rests = rests.dictionary_encode()
    if pc.any(pc.starts_with(rests.dictionary, "<<")).as_py():
        raise InputError(f"{file.name} has facts about facts (<< >>). Export it without them.")
    objects = pc.extract_regex(rests.dictionary, _OBJECT).field("term").take(rests.indices)
    if syntax not in (RdfFormat.N_TRIPLES, RdfFormat.N_QUADS):
        subjects, objects = _with_steady_blanks(subjects, objects, file)
    return rdf_reading(file.name, fact_table(subjects, relations, objects).columns, syntax.name)


def rdf_reading(origin: str, terms: Sequence[pa.ChunkedArray], how: str) -> Reading:
    """From the columns of a fact table whose IRIs still have their brackets."""
    columns = [column.combine_chunks() for column in terms]
    objects = columns[2].dictionary
    literals = objects.filter(pc.starts_with(objects, '"'))
    return Reading(origin, fact_table(*map(_names, columns)), how, literals=literals)


def _names(terms: pa.DictionaryArray) -> pa.Array:
    names = pc.replace_substring_regex(terms.dictionary, f"^<(?:{_BASE})?(.+)>$", r"\1")
    return names.dictionary_encode().take(terms.indices)


def _with_steady_blanks(subjects: pa.Array, objects: pa.Array, file: File) -> list[pa.Array]:
    """The parser gives each `[]` a random label, but the same file must give the same names."""
    terms = pa.concat_arrays([subjects, objects]).dictionary_encode()
    random = pc.match_substring_regex(terms.dictionary, "^_:[0-9a-f]{24,32}$")
    prefix = hashlib.sha256(file.stored).hexdigest()[:6]
    steady = [f"_:{prefix}-{number}" for number in range(random.true_count)]
    names = pc.replace_with_mask(terms.dictionary, random, pa.array(steady, pa.large_string()))
    renamed = names.take(terms.indices)
    return [renamed[: len(subjects)], renamed[len(subjects) :]]
