"""JSON-LD. The parser has no way to load documents, so no remote context is ever fetched."""

from dataclasses import replace

import pyoxigraph
from pyoxigraph import RdfFormat

from rulemine.errors import InputError
from rulemine.readers.files import File
from rulemine.readers.named_facts import NamedFacts
from rulemine.readers.rdf import parse_rdf
from rulemine.readers.settings import ReadSettings
from rulemine.readers.tables.grid import quote_list


def read_json_ld(file: File, settings: ReadSettings) -> NamedFacts:
    text = file.text(settings.encoding)
    try:
        result = parse_rdf(file, [text], RdfFormat.JSON_LD, settings.lenient)
    except InputError as error:
        if "remote context" not in str(error.__cause__):
            raise
        raise InputError(
            f"{file.name} needs a remote @context, and rulemine never fetches one. Put the context "
            "itself in place of its address, or save the file as expanded JSON-LD or as Turtle."
        ) from None
    if settings.lenient:
        return result

    # JSON-LD drops without an error what other syntaxes refuse. A lenient parser keeps it.
    quads = pyoxigraph.parse(text, RdfFormat.JSON_LD, base_iri="relative://base/", lenient=True)
    keys = [quad.predicate.value for quad in quads]
    undefined = [key for key in keys if ":" not in key]
    if len(keys) - len(undefined) > len(result.facts):
        raise InputError(
            f"{file.name} has imperfect IRIs or language tags, such as an @id or a key with a "
            "space. To accept them, pass --lenient."
        )
    if not undefined:
        return result
    notice = (
        f"{file.name}: ignored the keys that its @context doesn't define: "
        f"{quote_list(sorted(set(undefined)))}. --lenient reads them."
    )
    return replace(result, notices=(notice,))
