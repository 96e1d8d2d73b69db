"""Small tables as facts, and their dependencies by brute force."""

from collections import Counter, defaultdict

from hypothesis import strategies as st

COLUMNS = ["p", "q", "r", "s"]
CELLS = [*[("x",), ("y",), ("z",)] * 6, (), (), ("x", "y")]
"""Most have one value; some have none, or two."""


@st.composite
def table_facts(draw):
    row = st.tuples(*[st.sampled_from(CELLS)] * len(COLUMNS))
    rows = [[("x",)] * len(COLUMNS), *draw(st.lists(row, min_size=3, max_size=30))]
    return [
        (f"row{n}", column, value)
        for n, cells in enumerate(rows)
        for column, cell in zip(COLUMNS, cells, strict=True)
        for value in cell
    ]


def grouped(facts, left, right):
    """For each counted record: its name, its right value or None, and its group's filled cells."""
    cells, groups = defaultdict(list), defaultdict(list)
    for subject, relation, value in facts:
        cells[subject, relation].append(value)
    for record in {fact[0] for fact in facts}:
        if all(len(cells[record, name]) == 1 for name in left) and len(cells[record, right]) < 2:
            key = tuple(cells[record, name][0] for name in left)
            groups[key].append((record, next(iter(cells[record, right]), None)))
    for members in groups.values():
        votes = Counter(value for _, value in members if value is not None)
        for record, value in members:
            if votes.total() > (value is not None):
                yield record, value, votes


def commonest(votes):
    (value, count), *others = votes.most_common(2)
    return None if others and others[0][1] == count else value


def counts(facts, left, right):
    """Support, body size, and the counted records that have a right value."""
    records = list(grouped(facts, left, right))
    return [
        sum(v is not None and v == commonest(votes) and votes[v] > 1 for _, v, votes in records),
        len(records),
        sum(value is not None for _, value, _ in records),
    ]
