"""A table that has a fact in each row."""

from collections.abc import Sequence

from rulemine.progress import counted
from rulemine.readers.named_facts import NamedFacts
from rulemine.readers.tables.dialects import gephi_notices
from rulemine.readers.tables.grid import check_widths, facts_in
from rulemine.readers.tables.header import Table
from rulemine.readers.tables.negation import true_rows
from rulemine.readers.tables.vocabulary import Columns


def read_facts(table: Table, columns: Columns, where: Sequence[str], held_out: bool) -> NamedFacts:
    table = fact_rows(table, columns, where, held_out)
    facts = facts_in(table.body, columns, table.width)
    names = [table.header[p] if table.header else str(p + 1) for p in columns]
    return NamedFacts(table.body.origin, facts, f"columns {', '.join(names)}", table.notices)


def fact_rows(
    table: Table, columns: Columns, where: Sequence[str], held_out: bool, read: Sequence[int] = ()
) -> Table:
    """The true rows, with a notice of the further columns other than those `read`."""
    check_widths(table.body, table.width)
    has_others = table.width > len(set(columns))
    others = [p for p in table.used_columns() if p not in (*columns, *read)] if has_others else []
    table, ignored = true_rows(table, others, where, labelled=held_out)
    notices = (*table.notices, *gephi_notices(table, columns), *ignored_notices(table, ignored))
    return table._replace(notices=notices)


def ignored_notices(table: Table, ignored: Sequence[int]) -> list[str]:
    count, titles = counted(len(ignored), "column"), ", ".join(map(table.title, ignored))
    return [f"{table.body.origin}: ignored {count}: {titles}."] if ignored else []
