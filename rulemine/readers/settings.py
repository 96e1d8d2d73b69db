"""How to read a graph. `--help` imports this, so it imports nothing heavy."""

import csv
import io
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

from rulemine.errors import OptionError
from rulemine.graph.typed.schema import Schema
from rulemine.options import Settings, option

INPUT_FORMATS = (
    "csv",
    "tsv",
    "sif",
    "parquet",
    "xlsx",
    "xls",
    "ods",
    "nt",
    "nq",
    "ttl",
    "trig",
    "rdf",
    "jsonld",
    "jsonl",
    "graphml",
    "gexf",
)


class NamesInMemory(str):
    """A dict, Series or DataFrame of names, which is saved and shown as a few words about it."""

    table: Any

    @classmethod
    def of(cls, table: Any) -> Self:
        if not (isinstance(table, Mapping) or hasattr(table, "iloc")):
            raise OptionError("names must be a path, a dict or a DataFrame of ids and names.")
        names = cls(f"the {type(table).__name__} of names")
        names.table = table
        return names

    def __deepcopy__(self, memo: object) -> Self:
        return self


@dataclass(frozen=True, kw_only=True)
class ReadSettings(Settings):
    columns: str | None = option(
        None,
        "The columns that hold the facts, by name or by position from 1.",
        metavar="SUBJECT,RELATION,OBJECT",
    )
    key: tuple[str, ...] = option(
        (),
        "The column that names a table's records: COLUMN or TABLE.COLUMN; A+B for several.",
        metavar="COLUMN",
    )
    link: tuple[str, ...] = option(
        (), "A column that refers to the records of a table.", metavar="TABLE.COLUMN=TABLE"
    )
    exclude: tuple[str, ...] = option(
        (), "A relation, a column or a table to leave out.", metavar="NAME"
    )
    missing: tuple[str, ...] = option(
        (), "A text that stands for no value, such as NULL, and so gives no fact.", metavar="TEXT"
    )
    where: tuple[str, ...] = option(
        (),
        "In a table of facts, read only the rows that have this value; * is any value.",
        metavar="COLUMN=VALUE",
    )
    sheet: tuple[str, ...] = option(
        (), "A sheet of the workbook to read; without it, all visible ones.", metavar="NAME"
    )
    header: bool | None = option(None, "Whether a table's first row names its columns.")
    encoding: str = option("utf-8", "The encoding of text files, such as cp1252 or utf-16.")
    input_format: str | None = option(
        None, "Read files as this format, whatever their extension.", choices=INPUT_FORMATS
    )
    lenient: bool = option(False, "In RDF, accept imperfect IRIs and language tags.")
    undirected: tuple[str, ...] = option(
        (), "A relation that holds both ways but is stored one way.", metavar="RELATION"
    )
    names: str | None = option(None, "A table of ids and the names to show.", metavar="FILE")
    edge_attribute: str = option(
        "relation",
        "The edge attribute that holds the relation, in GraphML, GEXF or networkx.",
        metavar="NAME",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        # Whatever Python passes is kept as it would be typed, so that it can be saved as JSON.
        for name in ("key", "link", "exclude", "missing", "where", "sheet", "undirected"):
            object.__setattr__(self, name, tuple(map(str, getattr(self, name))))
        if not isinstance(self.names, str | None):
            as_text = os.fspath if isinstance(self.names, os.PathLike) else NamesInMemory.of
            object.__setattr__(self, "names", as_text(self.names))
        if self.columns is not None:
            object.__setattr__(self, "columns", _as_typed(self.columns))
            if len(self.chosen_columns) != 3 or not all(self.chosen_columns):
                raise OptionError(
                    f"--columns takes three columns, SUBJECT,RELATION,OBJECT, not {self.columns!r}."
                )
        if malformed := [condition for condition in self.where if "=" not in condition[1:]]:
            raise OptionError(f"--where takes COLUMN=VALUE, not {malformed[0]!r}.")
        if malformed := [link for link in self.link if "=" not in link[1:-1]]:
            raise OptionError(f"--link takes TABLE.COLUMN=TABLE, not {malformed[0]!r}.")
        if self.key and self.header is False:
            raise OptionError("--key takes its relations from the header, so drop --no-header.")
        try:
            "".encode(self.encoding)
        except (LookupError, TypeError):
            raise OptionError(
                f"--encoding {self.encoding!r} is unknown. Usual ones: utf-8, cp1252, utf-16."
            ) from None

    @property
    def stored_schema(self) -> Schema:
        """The reading to follow, if there is one."""
        return Schema()

    @property
    def key_columns(self) -> list[str]:
        """The columns that --key may mean, since a column's own name may hold a dot or a plus."""
        bare = [key[dot.end() :] for key in self.key for dot in re.finditer(r"^|\.", key)]
        return [*bare, *(part for key in bare for part in key.split("+"))]

    @property
    def chosen_columns(self) -> list[str]:
        rows = csv.reader(io.StringIO(self.columns or "", newline=""), skipinitialspace=True)
        return [cell.strip() for row in rows for cell in row]


@dataclass(frozen=True, kw_only=True)
class RereadSettings(ReadSettings):
    """For reading other data as some was read before. No command line has these two."""

    schema: Any = option(None, "The Schema of the earlier reading.")
    is_trimmed: bool = option(False, "Whether its names were all as a text file gives them.")
    typed: tuple[str, ...] = option((), "The options that are given anew.")

    @property
    def stored_schema(self) -> Schema:
        return self.schema


def _as_typed(columns: object) -> str:
    if isinstance(columns, str) or not isinstance(columns, Iterable):
        return str(columns)
    line = io.StringIO()
    csv.writer(line).writerow(columns)
    return line.getvalue().rstrip()
