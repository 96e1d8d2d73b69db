"""What the names of columns and tables say about keys and links."""

import re
from enum import IntEnum
from functools import lru_cache

from rulemine.readers.tables.vocabulary import name_key

_SURE_IDS = {"id", "key", "uuid", "guid", "pk", "fk"}
_ID_WORDS = _SURE_IDS | {"code", "no", "nr", "num", "number", "ref", "#"}
_NOT_IDS = re.compile(r".*(phone|fax|mobile|zip|post|postal|house|street)(code|no|nr|num|number)")
_WHOLE_IDS = {"index", "idx", "identifier", "sku", "isbn", "uid", "#"}
_TABLE_AFFIXES = {"tbl", "dim", "fact", "table", "data", "dataset", "list", "export", "master"}
_JOINED_ID = re.compile(r"(.{3,})(id|key|code|number)")
_NOT_JOINED_IDS = re.compile(
    r".*(paid|valid|void|fluid|liquid|solid|acid|hybrid|covid|grid|turkey)"
)
_BIRTH_WORDS = {"born", "birth", "birthday", "birthdate", "dob", "geboren", "geburtsdatum"}
_DATE_WORD = re.compile(r"(?!(up|candi|man|vali)date$).*(date|datum)|day|dt|fecha")
_PLURALS = (
    ("people$", "person"),
    ("children$", "child"),
    ("(ies|ie)$", "y"),
    ("(?<=..)[es]+$", ""),
)
MONTH = (
    "jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?"
    "|(nov|dec)(ember)?"
)
_NUMBER_OR_DATE = re.compile(rf"(?i)[\W_]*((?<![a-z])(({MONTH})(?![a-z])|(q|part)[-_]?\d+)|\d+)\)?")


@lru_cache(2**16)  # every column is compared with every table
def words_of(name: str) -> list[str]:
    """
    >>> words_of("SupportRepID"), words_of("l_orderkey"), words_of("unpaid")
    (['support', 'rep', 'id'], ['l', 'order', 'key'], ['unpaid'])
    """
    spaced = re.sub(r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", name)
    *words, last = re.findall(r"[^\W_]+|#", spaced.casefold()) or [name]
    joined = None if _NOT_JOINED_IDS.fullmatch(last) else _JOINED_ID.fullmatch(last)
    return [*words, *(joined.groups() if joined else [last])]


@lru_cache(2**16)
def is_id(column: str) -> bool:
    is_named_so = words_of(column)[-1] in _ID_WORDS or name_key(column) in _WHOLE_IDS
    return is_sure_id(column) or (is_named_so and not _NOT_IDS.fullmatch(name_key(column)))


def is_sure_id(column: str) -> bool:
    """TrackId is an id, while TrackNumber may be a position."""
    words = words_of(column)
    return words[-1] in _SURE_IDS or words[0] in _SURE_IDS - {"key"}


@lru_cache(2**16)
def subject_of(column: str) -> list[str]:
    """What a column is the id of: its other words. Empty for a bare `id`.

    >>> subject_of("id_order"), subject_of("o_custkey"), subject_of("Index")
    (['order'], ['cust'], [])
    """
    words = words_of(column)
    if is_id(column):
        words = [word for word in words if word not in _ID_WORDS | _WHOLE_IDS]
    return [_stem(word) for word in words if len(word) > 1]


@lru_cache(2**16)
def noun_of(table: str) -> list[str]:
    """What a table lists.

    >>> noun_of("tblCategories_2024")
    ['category']
    """
    words = [word for word in words_of(table) if not word.isdecimal()]
    return [*map(_stem, [word for word in words if word not in _TABLE_AFFIXES] or words)]


def is_named_for(column: str, table: str) -> bool:
    """`Order`, `OrderId` or `order_no`, for the table `orders`."""
    return "".join(subject_of(column)) == "".join(noun_of(table)) != ""


@lru_cache(2**16)
def is_plural(column: str) -> bool:
    return bool(re.search("[^sui]s$", words_of(column)[-1]))


def is_birth(column: str) -> bool:
    return not _BIRTH_WORDS.isdisjoint(words_of(column))


def is_date(column: str) -> bool:
    """Not DateKey, which must stay equal to the key that it refers to."""
    is_named_so = is_birth(column) or any(map(_DATE_WORD.fullmatch, words_of(column)))
    return is_named_so and not is_id(column)


def is_own_id(column: str, table: str) -> bool:
    return is_named_for(column, table) or (is_id(column) and not subject_of(column))


class Pointing(IntEnum):
    """How clearly a column's name points to a table."""

    NONE = 0
    WEAK = 1
    CLEAR = 2
    EXACT = 3


def pointing(column: str, table: str, key: str) -> Pointing:
    """
    >>> names = "MediaType", "OldMediaTypeId", "TypeId", "id"
    >>> [pointing(name, "MediaTypes", "id").name for name in names]
    ['EXACT', 'CLEAR', 'WEAK', 'NONE']
    """
    subject, noun, keyed = subject_of(column), noun_of(table), subject_of(key)
    if not subject:
        return Pointing.NONE
    if is_named_for(column, table):
        return Pointing.EXACT
    if name_key(column) == name_key(key):
        return Pointing.CLEAR
    if not is_id(column):
        return Pointing.NONE
    if any(words and subject[-len(words) :] == words for words in (noun, keyed)):
        return Pointing.CLEAR
    return Pointing.WEAK if noun[-len(subject) :] == subject else Pointing.NONE


def series_name(name: str) -> str:
    """A table's name without its numbers and dates.

    >>> series_name("orders_2024-01"), series_name("Q1 sales (2)"), series_name("March 2024")
    ('orders', 'sales', 'row')
    """
    return _NUMBER_OR_DATE.sub("", name).strip("-_. ") or "row"


def _stem(word: str) -> str:
    """The same for a noun and its plural, though not always a word.

    >>> {*map(_stem, ["address", "addresses"])}, {*map(_stem, ["movie", "movies"])}
    ({'addr'}, {'movy'})
    """
    for ending, singular in _PLURALS:
        word = re.sub(ending, singular, word)
    return word
