"""AMIE's layout: `<s>`, `<r>` and `<o>.` between tabs, perhaps after the fact's own id."""

import re
from dataclasses import replace

from rulemine.errors import InputError
from rulemine.readers.delimited import line_blocks, split_cells
from rulemine.readers.files import File
from rulemine.readers.named_facts import NamedFacts
from rulemine.readers.rdf import rdf_facts
from rulemine.readers.tables.grid import EMPTY, facts_in, normalize_cells
from rulemine.readers.tables.vocabulary import BOOLEAN

_FACT = re.compile(r'([^\t]*\t)? *<[^\t]+> *\t( *<[^\t]+> *\t *\S|[^\t]+\t *[<"])')
_NOT_A_FACT = re.compile(r"^(@prefix |@base |#[^\t\n]*$).*", re.MULTILINE)
_CLOSING_DOT = re.compile(r"\.[ \t]*$", re.MULTILINE)


def is_amie(lines: list[str]) -> bool:
    facts = [bool(_FACT.match(line)) for line in lines if not _NOT_A_FACT.match(line)]
    return bool(facts) and facts[0] and 2 * sum(facts) >= len(facts)


def read_amie(file: File, encoding: str) -> NamedFacts:
    origin = file.name
    blocks = (
        (line, _CLOSING_DOT.sub("", _NOT_A_FACT.sub("", text)))
        for line, text in line_blocks(origin, file.texts(encoding))
    )
    grid = split_cells(origin, blocks, "\t", normalize_cells)
    if grid.matches(3, BOOLEAN).all():
        raise InputError(
            f"{origin}: the fourth column may say which rows are true, and AMIE's layout has no "
            "such column. Remove the false rows and the column."
        )
    # As AMIE does, take each line by its own width.
    skipped = (grid.filled_widths == 4) | (grid.column(0) == EMPTY)
    grid = replace(
        grid,
        starts=grid.starts + skipped,
        widths=grid.widths - skipped,
        filled_widths=grid.filled_widths - skipped,
    )
    return rdf_facts(origin, facts_in(grid, range(3), width=3).columns, "AMIE's layout")
