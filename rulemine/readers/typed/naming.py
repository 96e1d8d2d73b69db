"""Which ids stand for the same entity, and the name of each entity.

An entity is an id in an *id space*. Where a format declares none, each type is a space for its
numbers and codes. Words, CURIEs and IRIs are one entity under whatever types they come.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rulemine.errors import InputError
from rulemine.graph.arrays import Ints
from rulemine.readers.tables.grid import EMPTY, Grid, quote_list
from rulemine.readers.typed.tables import GLOBAL, Ids

_CODE, _NUMBER = r"[^\s:]*\d[^\s:]*", r"-?[\d.]+"
# Lists of types: Neo4j's Actor;Person, APOC's :Actor:Person, KGX's a|b, and ['a', 'b'] from JSON.
_FIRST_TYPE = r"""^:([^:]+).*|^\[['"]([^'"]+).*|^([^|;]+).*"""
_ROOT_TYPE = r"""['"]?biolink:(NamedThing|Entity)['"]?(\||, )"""


class Entities(NamedTuple):
    columns: list[pa.DictionaryArray]
    """For each column of ids, the name in each row."""
    types: pa.Table
    labels: dict[str, str]
    notices: tuple[str, ...]


def name_entities(
    columns: Sequence[tuple[Grid, Ids]], values: pa.Array, missing: Sequence[str]
) -> Entities:
    """`values` are the graph's other names, which no entity may be taken for."""
    distinct, rows = zip(*(_distinct(*column) for column in columns), strict=True)
    found = pd.concat(distinct, keys=range(len(distinct)), names=["column"]).reset_index("column")
    found = found.reset_index(drop=True)
    found["type"] = _one_spelling(found["type"])
    is_scoped = found["space"].isna() & found["type"].notna()
    is_code = found["id"].str.fullmatch(_CODE)
    found["space"] = found["space"].mask(is_scoped, found["type"].where(is_code, GLOBAL))
    found["space"] = _with_known_spaces(found, [body for body, _ in columns])

    found["type"] = pd.Categorical(found["type"], ordered=True)
    groups = found.groupby(["id", "space"], sort=False)
    entities = groups.agg(type=("type", "min"), label=("label", "first")).reset_index()
    spaces = entities["space"].where(entities["space"] != GLOBAL)
    entities["type"] = entities["type"].astype("str").fillna(spaces)
    prefixes = spaces.fillna(entities["type"]).fillna("node")
    is_prefixed = prefixes.isin(prefixes[_ambiguous(entities["id"], values)].unique())
    is_prefixed &= ~entities["id"].isin(missing)
    entities["name"] = entities["id"].mask(is_prefixed, prefixes + ":" + entities["id"])

    names = pa.chunked_array(pa.array(entities["name"])).combine_chunks().dictionary_encode()
    numbers, starts = groups.ngroup().to_numpy(), np.cumsum([0, *map(len, distinct)])
    labelled = entities.dropna(subset="label")
    return Entities(
        [names.take(numbers[start + row]) for start, row in zip(starts, rows, strict=False)],
        pa.table(entities[["name", "type"]].dropna().reset_index(drop=True)),
        dict(zip(labelled["name"].tolist(), labelled["label"].tolist(), strict=True)),
        _merged_words(found[is_scoped & ~found["id"].str.contains(":") & ~is_code]),
    )


def _distinct(body: Grid, ids: Ids) -> tuple[pd.DataFrame, Ints]:
    """The distinct pairs of id and type, and each row's pair."""
    types = np.zeros(len(body), np.int64) if ids.types is None else body.column(ids.types)
    pairs = body.column(ids.column).astype(np.int64) * len(body.texts) + types
    _, first, rows = np.unique(pairs, return_index=True, return_inverse=True)

    def texts(position: int | None) -> pd.Series:
        codes = np.zeros_like(first) if position is None else body[first].column(position)
        return pd.Series(body.texts.take(pa.array(codes, mask=codes == EMPTY)), dtype="str")

    frame = pd.DataFrame({"id": texts(ids.column), "type": texts(ids.types), "row": first})
    if frame["id"].str.fullmatch(r"\d+\.0").all():  # as pandas saves a column that has blanks
        frame["id"] = frame["id"].str.removesuffix(".0")
    space = pd.Series(ids.space, frame.index, "str")
    return frame.assign(label=texts(ids.names), space=space), rows


def _one_spelling(types: pd.Series) -> pd.Series:
    """The first type of each list. Of spellings that look alike, the commonest stands for all."""
    typed = types.value_counts().sort_index().sort_values(ascending=False, kind="stable").index
    first = pd.Series(typed, typed, object).str.replace(_ROOT_TYPE, "", regex=True)
    first = first.str.replace(_FIRST_TYPE, r"\1\2\3", regex=True)
    alike = first.str.normalize("NFKC").str.casefold().str.rstrip(".")
    return types.map(first.groupby(alike).transform("first")).astype("str")


def _with_known_spaces(found: pd.DataFrame, bodies: Sequence[Grid]) -> pd.Series:
    """An id that comes without a type is in the one space that has it elsewhere."""
    is_open = found["space"].isna()
    if not is_open.any():
        return found["space"]
    known = found.loc[~is_open, ["id", "space"]].drop_duplicates()
    unclear = found[is_open].merge(known.loc[known["id"].duplicated(), ["id"]])
    if len(unclear):
        column, id_, row = unclear.iloc[0][["column", "id", "row"]]
        spaces = quote_list(sorted(known.loc[known["id"] == id_, "space"]))
        raise InputError(
            f"{bodies[column].place(row)}: {id_!r} has no type, and is an id of each of {spaces}. "
            "Say which in a type column, such as subject_type and object_type."
        )
    elsewhere = found[["id"]].merge(known.drop_duplicates("id"), how="left")["space"]
    return found["space"].fillna(elsewhere).fillna(GLOBAL)


def _ambiguous(ids: pd.Series, values: pa.Array) -> pd.Series:
    """Ids of two spaces, and ids that are values too. Beside either, no number is clear."""
    is_value = pc.is_in(pa.array(ids, pa.large_string()), values)
    shared = ids.duplicated(keep=False) | np.asarray(is_value)
    return shared | ids.str.fullmatch(_NUMBER) if shared.any() or len(values) else shared


def _merged_words(words: pd.DataFrame) -> tuple[str, ...]:
    pairs = words[["id", "type"]].drop_duplicates()
    if not len(shared := pairs.loc[pairs["id"].duplicated(), "id"].drop_duplicates()):
        return ()
    types = quote_list(sorted(pairs.loc[pairs["id"] == shared.min(), "type"]))
    more = f" ({len(shared) - 1:,} more like it)" if len(shared) > 1 else ""
    return (f"{shared.min()!r} has the types {types}, and is read as one entity{more}.",)
