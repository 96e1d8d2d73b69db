"""Names as RDF has them."""

from urllib.parse import quote

from pyoxigraph import NamedNode


def is_iri(text: str) -> bool:
    try:
        NamedNode(text)
    except ValueError:
        return False
    return True


def iri(name: str, base: str) -> str:
    """An IRI stays as it is. Any other name is percent-encoded and put after the base."""
    return name if is_iri(name) else base + quote(name, safe="")
