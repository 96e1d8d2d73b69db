"""The names of a graph's entities, or of its relations."""

import unicodedata
from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rulemine.errors import UnknownNameError, did_you_mean
from rulemine.graph.arrays import Ints

Texts = NDArray[np.object_]

_NAMESPACES = {
    "rdfs": ["http://www.w3.org/2000/01/rdf-schema#"],
    "skos": ["http://www.w3.org/2004/02/skos/core#"],
    "schema": ["http://schema.org/", "https://schema.org/"],
    "foaf": ["http://xmlns.com/foaf/0.1/"],
    "dcterms": ["http://purl.org/dc/terms/"],
    "dc": ["http://purl.org/dc/elements/1.1/"],
}
_LABELS = """rdfs:label skos:prefLabel schema:name foaf:name dcterms:title dc:title
    skos:altLabel schema:alternateName skos:hiddenLabel"""
LABEL_PROPERTIES = tuple(
    namespace + local
    for prefix, local in (name.split(":") for name in _LABELS.split())
    for namespace in (*_NAMESPACES[prefix], f"{prefix}:")
)
"""The relations that give a name to their subject, the best source of a display name first."""


@dataclass(frozen=True, eq=False, repr=False)
class Names:
    """`ids[i]` is the identity of number i; `labels[i]` is what people read, often the same."""

    kind: str
    ids: Texts
    labels: Texts
    seen: int
    """The first `seen` names occur in the training facts."""

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def index(self) -> pd.Index:
        return pd.Index(self.ids, dtype=object)

    @cached_property
    def has_labels(self) -> bool:
        return bool((self.ids != self.labels).any())

    def numbers(self, ids: pd.Series) -> Ints:
        """The number of each id, or -1."""
        codes, distinct = pd.factorize(pd.Series(ids), use_na_sentinel=False)
        return self.index.get_indexer(distinct.astype(object))[codes]

    def matches(self, name: object) -> list[int]:
        """The number of the id, if it is one, and then of each id with this display name."""
        texts = pd.Index([*{*_spellings(name)[1:]}], dtype=object)
        by_label = self._by_label.get_indexer_for(texts)
        return [*self._as_id(name), *by_label[by_label >= 0].tolist()]

    def only(self, name: object, matches: list[int]) -> int:
        """The one of `matches` that `name` means: an id goes before a display name."""
        text = str(name).strip()
        if not matches:
            hint = did_you_mean(text, [*self.ids, *self.labels])
            raise UnknownNameError(f"The graph has no {self.kind} {text!r}.{hint}")
        if len(set(matches)) > 1 and matches[:1] != self._as_id(name):
            ids = ", ".join(map(repr, self.ids[matches[:5]]))
            raise UnknownNameError(f"{text!r} is the name of {len(matches)} ids. Use one: {ids}.")
        return matches[0]

    def find(self, name: object) -> int | None:
        """The number of an id, or of a display name that only one id has."""
        matches = self._as_id(name) or self.matches(name)
        return self.only(name, matches) if matches else None

    def number(self, name: object) -> int:
        """As `find`, but an unknown name is an error."""
        return self.only(name, self._as_id(name) or self.matches(name))

    def _as_id(self, name: object) -> list[int]:
        """Its number, or nothing."""
        return [cast(int, self.index.get_loc(s)) for s in _spellings(name) if s in self.index][:1]

    @cached_property
    def _by_label(self) -> pd.Index:
        return pd.Index(self.labels, dtype=object)


def _spellings(name: object) -> tuple[str, str, str]:
    """As typed; trimmed and normalised; and without an IRI's brackets."""
    text = unicodedata.normalize("NFC", str(name).strip())
    return str(name), text, text.removeprefix("<").removesuffix(">")
