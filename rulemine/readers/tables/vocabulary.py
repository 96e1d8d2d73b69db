"""The column names that identify the subject, relation and object."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

Columns = tuple[int, ...]

# These take precedence over other columns: Neo4j, its APOC export, KGTK, PrimeKG, KGX.
LAYOUTS = [
    (":startid", ":type", ":endid"),
    ("_start", "_type", "_end"),
    ("node1", "label", "node2"),
    ("xindex", "relation", "yindex"),
    ("subject", "predicate", "object"),
]
ENDPOINTS = [
    *(("subject", "object"), ("subj", "obj"), ("s", "o"), ("head", "tail"), ("h", "t")),
    *(("source", "target"), ("source", "destination"), ("src", "dst"), ("src", "tgt")),
    *(("from", "to"), ("node1", "node2"), ("entity1", "entity2")),
    *(("startid", "endid"), ("startnode", "endnode"), (":startid", ":endid")),
]
RELATIONS = {
    *("relation", "relationship", "rel", "r", "predicate", "pred", "p", "property"),
    *("edge", "metaedge", "interaction"),
}
AMBIGUOUS_RELATIONS = {"type", "label", "kind"}  # also common as names of relations and of notes
# Too vague to identify a header, but they confirm a column whose values look like relations.
WEAK_RELATIONS = {"link", "verb", "does", "action", "connection", "how"}
SUFFIXES = ("id", "name", "node", "entity", "type", "label")
TYPES = ("category", "type", "nodetype", "entitytype", "kind", "class", "labels")
_IDS = "(id|index|idx|key|name|node|entity)$"
_LONGER_RELATIONS = {word + ending for word in RELATIONS if len(word) > 1 for ending in SUFFIXES}

# Patterns for the cells of a two-valued column, in any case.
TRUE = r"true|t|yes|y|\+?1(\.0)?|wahr|vrai"
MINUS_ONE = r"[-−]1(\.0)?"
FALSE = rf"false|f|no|n|0(\.0)?|{MINUS_ONE}|falsch|faux"
BOOLEAN = f"(?i)^({TRUE}|{FALSE})$"


@lru_cache(2**16)  # every column is compared with many words, and with every table
def name_key(cell: str) -> str:
    """A column's name without case, spacing and punctuation.

    >>> name_key(" Edge_Type ")
    'edgetype'
    """
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", cell).casefold()) or cell


def known_columns(header: Sequence[str]) -> Columns | None:
    """The subject's, relation's and object's positions, if the header is unambiguous.

    >>> known_columns(["From", "To", "Type", "Weight"])
    (0, 2, 1)
    """
    words = [_word(cell) for cell in header]
    for layout in LAYOUTS:
        if all(words.count(word) == 1 for word in layout):
            return tuple(map(words.index, layout))
    if (relation := known_relation(header)) is None:
        return None
    ends = known_endpoints(header) or _typed_endpoints(header)
    return None if ends is None else (ends[0], relation, ends[1])


def names_fact_columns(header: Sequence[str]) -> bool:
    """Whether it names a subject, a relation and an object, perhaps in several ways.

    >>> names_fact_columns(["kind", "from_id", "from_name", "to_id", "to_name"])
    True
    >>> names_fact_columns(["from", "to", "airline", "price"])
    False
    """
    words = {*map(_word, header)}
    has_ends = any(
        {subject + ending, object_ + ending} <= words
        for subject, object_ in ENDPOINTS
        for ending in ("", *SUFFIXES[:4])
    )
    relations = RELATIONS | _LONGER_RELATIONS | AMBIGUOUS_RELATIONS | WEAK_RELATIONS
    return bool(known_columns(header) or (has_ends and words & relations))


def known_endpoints(header: Sequence[str]) -> Columns | None:
    words = [_word(cell) for cell in header]
    # "from" and "to" go before "from_id" and "to_id"; beside "from_name", those are unclear.
    for endings in ([""], SUFFIXES[:4]):
        pairs = [
            (first, second)
            for subject, object_ in ENDPOINTS
            for ending in endings
            for first in _where(words, {subject + ending})
            for second in _where(words, {object_ + ending})
        ]
        if pairs:
            return pairs[0] if len(pairs) == 1 else None
    mixed = [_where(words, set(side)) for side in zip(*ENDPOINTS, strict=True)]
    return (*mixed[0], *mixed[1]) if len(mixed[0]) == len(mixed[1]) == 1 else None


def known_relation(header: Sequence[str]) -> int | None:
    words = [name_key(cell) for cell in header]
    for wanted in (RELATIONS, _LONGER_RELATIONS, AMBIGUOUS_RELATIONS):
        if found := _where(words, wanted):
            return found[0] if len(found) == 1 else None
    return None


def first_column(header: Sequence[str], wanted: Sequence[str]) -> int | None:
    """The position of the first of the `wanted` words that heads a column."""
    words = [name_key(cell) for cell in header]
    return next((words.index(word) for word in wanted if word in words), None)


def name_column(header: Sequence[str]) -> int | None:
    return first_column(header, ("name", "title", "label"))


def own_column(header: Sequence[str], ids: int, endings: Sequence[str]) -> int | None:
    """The column that says more about a column of ids.

    >>> own_column(["head_id", "tail_type", "head_type"], 0, TYPES)
    2
    """
    word = name_key(header[ids])
    stems = word, re.sub(_IDS, "", word) or word
    found = first_column(header, [stem + ending for ending in endings for stem in stems])
    return None if found == ids else found


def _typed_endpoints(header: Sequence[str]) -> Columns | None:
    """Beside type columns, x and y are ends too, and `from_id` goes before `from_name`."""
    for pair in (*ENDPOINTS, ("x", "y"), ("start", "end")):
        found = (
            first_column(header, [w + end for end in ("", "id", "index", "idx")]) for w in pair
        )
        ends = [p for p in found if p is not None and own_column(header, p, TYPES) is not None]
        if len(ends) == 2:
            return tuple(ends)
    return None


def _word(cell: str) -> str:
    """Neo4j's marks are kept, to tell "since:START_ID(Person)" and ":TYPE" from a property."""
    if marked := re.fullmatch(r"[^:]*:\s*(start_id|end_id|type)\s*(\(.*\))?", cell.lower()):
        return ":" + name_key(marked[1])
    return cell.lower() if cell.lower() in LAYOUTS[1] else name_key(cell)


def _where(words: Sequence[str], wanted: set[str]) -> list[int]:
    return [position for position, word in enumerate(words) if word in wanted]
