"""Tables of records with each column as its distinct values and a code for each row."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rulemine.graph.arrays import Flags, Ints
from rulemine.graph.typed.schema import NULL_MARKERS, Convention, Kind
from rulemine.progress import counted
from rulemine.readers.records.table import RecordTable
from rulemine.readers.records.values.parsed import Caveat, matches
from rulemine.readers.records.words import is_own_id
from rulemine.readers.tables.grid import near_duplicates, quote_list
from rulemine.readers.tables.header import position_of

BLANK = -1
PLACEHOLDER = (
    r"^((?i:\(?(null|none)\)?|\(blank\)|\\N|#?n/a|<na>)"
    r"|NaN|NaT|NAN?|nan?|NIL|nil|BLANK|blank|-+|\?)$"
)
"""Case matters where the word is also a name: Nat, Nan, Blank."""


@dataclass(frozen=True, eq=False)
class EncodedColumn:
    name: str
    texts: pa.Array
    """Distinct, each in its one spelling, and each held by some row."""
    codes: Ints
    """For each row, its text's number, or BLANK."""
    kind: Kind = "text"
    caveat: Caveat | None = None
    is_localised: bool = False
    conventions: tuple[Convention, ...] = ()

    @cached_property
    def counts(self) -> Ints:
        return np.bincount(self.codes + 1, minlength=len(self.texts) + 1)[1:]

    @property
    def filled(self) -> int:
        return int(self.counts.sum())

    @property
    def is_unique(self) -> bool:
        """Whether every row has a text of its own."""
        return len(self.texts) == len(self.codes)

    @cached_property
    def is_words(self) -> bool:
        """Whether it mostly has letters. Two columns of digits agree by chance."""
        return self.kind == "text" and 2 * self.matching(r"\pL").sum() > len(self.texts)

    def matching(self, pattern: str) -> Flags:
        """For each of the texts, whether it has the pattern."""
        return matches(self.texts, pattern)

    def cells(self) -> pa.Array:
        return self.texts.take(pa.array(self.codes, mask=self.codes == BLANK))

    def without(self, blanked: Flags) -> "EncodedColumn":
        """With blanks in place of some of the texts."""
        if not blanked.any():
            return self
        numbers = np.append(np.where(blanked, BLANK, np.cumsum(~blanked) - 1), BLANK)
        codes = numbers.astype(np.int32)[self.codes]
        return EncodedColumn(self.name, self.texts.filter(~blanked), codes, self.kind, self.caveat)


@dataclass(frozen=True, eq=False)
class EncodedTable:
    source: RecordTable
    columns: tuple[EncodedColumn, ...]

    @property
    def name(self) -> str:
        return self.source.name

    @property
    def rows(self) -> int:
        return len(self.source.cells)

    @cached_property
    def own_ids(self) -> list[EncodedColumn]:
        """The columns that are named `id`, or for the table."""
        return [column for column in self.columns if is_own_id(column.name, self.name)]

    def find(self, name: str) -> EncodedColumn | None:
        position = position_of(name, self.source.cells.column_names, self.source.origin)
        return None if position is None else self.columns[position]

    def find_all(self, names: Sequence[str]) -> tuple[EncodedColumn, ...]:
        """Empty unless it has them all."""
        found = tuple(column for name in names if (column := self.find(name)))
        return found if len(found) == len(names) else ()

    def is_identified_by(self, key: EncodedColumn) -> bool:
        """Whether each row has a key of its own, but for rows that are repeated whole."""
        if key.is_unique or key.filled < self.rows:
            return key.is_unique
        first_alike = np.unique(key.codes, return_index=True)[1][key.codes]
        return all((column.codes == column.codes[first_alike]).all() for column in self.columns)

    def qualified(self, column: EncodedColumn) -> str:
        return f"{self.name}.{column.name}"


def encode_column(name: str, cells: pa.Array | pa.ChunkedArray) -> EncodedColumn:
    encoded = pc.dictionary_encode(pa.chunked_array(cells)).combine_chunks()
    codes = encoded.indices.cast(pa.int32()).fill_null(BLANK).to_numpy()
    column = EncodedColumn(name, encoded.dictionary.cast(pa.large_string()), codes)
    return column.without(column.counts == 0)


def combined(columns: Sequence[EncodedColumn]) -> EncodedColumn:
    """Several columns as one, joined by +. A row is blank if any of them is."""
    if len(columns) == 1:
        return columns[0]
    parts = [pc.replace_substring_regex(c.cells(), r"[+\\]", r"\\\0") for c in columns]
    joined = pc.binary_join_element_wise(*parts, pa.scalar("+", pa.large_string()))
    return encode_column("+".join(column.name for column in columns), joined)


def joined(arrays: Sequence[pa.Array]) -> pa.Array:
    return pa.chunked_array(arrays, pa.large_string()).combine_chunks()


def value_notices(columns: Sequence[tuple[str, EncodedColumn]]) -> list[str]:
    """What is doubtful about these columns of values, each given with its relation."""
    notices = []
    caveats = [(relation, column.caveat) for relation, column in columns if column.caveat]
    for topic in dict.fromkeys(caveat.topic for _, caveat in caveats):
        (relation, caveat), *others = (pair for pair in caveats if pair[1].topic == topic)
        more = f" Also check {quote_list([name for name, _ in others], 10)}." if others else ""
        notices.append(f"In {relation!r}, {caveat.text}.{more}")

    for relation, column in columns:
        is_category = column.kind == "text" and 2 * len(column.texts) <= column.filled
        if is_category and (alike := near_duplicates(column.texts, f"{relation} values")):
            notices += alike
            break

    cells, relations = 0, []
    texts: dict[str, None] = {}
    for relation, column in columns:
        is_marker = np.asarray(pc.is_in(column.texts, pa.array(NULL_MARKERS)))
        if (suspect := is_marker | column.matching(PLACEHOLDER) & (column.counts > 1)).any():
            cells += column.counts[suspect].sum()
            texts |= dict.fromkeys(column.texts.filter(suspect).to_pylist())
            relations.append(relation)
    if cells:
        options = " ".join(f"--missing {shlex.quote(text)}" for text in texts)
        notices.append(
            f"{counted(cells, 'cell')} of {quote_list(relations, 5)} "
            f"{'holds' if cells == 1 else 'hold'} {quote_list([*texts])}, which is read as a "
            f"value. If it stands for no value, pass {options}."
        )
    return notices
