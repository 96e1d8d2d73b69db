"""Value rules, refinements and dependencies: on public graphs, and beside peers on a big table.

The peers are no part of this project: pip install mlxtend desbordante
"""

import pandas as pd
from common import DATA, FB, RULES_ONLY, RUNS, main, mine, row, timed
from generated import related_columns

import rulemine
from rulemine.graph.index import GraphIndex
from rulemine.matching.matcher import Matcher
from rulemine.matching.workers import Threads
from rulemine.mining.conditions.values import find_value_rules
from rulemine.mining.search import Search
from rulemine.mining.settings import SearchSettings
from rulemine.rules.measures import RuleFilter
from rulemine.rules.settings import Thresholds

ROWS = 1_000_000


def counting() -> None:
    """The value rules of one condition on FB15k-237, from the index to the table of measures."""
    graph = rulemine.read_graph(FB)
    matcher = Matcher(GraphIndex(graph.given.train), workers=Threads(2), values=graph.values)
    search = Search.of(matcher, None, SearchSettings(conditions=1))
    for _ in range(2):  # the first loads the kernels
        found, seconds = timed(find_value_rules, search, graph, RuleFilter(Thresholds()), 1e12)
    row("FB15k-237, one condition", f"{len(found.rules):,} rules", f"{seconds:.2f} s")


def graphs() -> None:
    for name in ("codex-s", "fb15k-237"):
        cost, about = mine(f"{name}-kinds", DATA / name, f"--kinds all {RULES_ONLY}")
        kinds = pd.read_parquet(RUNS / f"{name}-kinds" / "rules.parquet")["kind"].value_counts()
        row(name, kinds.to_dict(), f"mine {about['seconds']['mine']:.1f} s", cost)


def table() -> None:
    options = {"model": "none", "no_metrics": True}
    rulemine.mine(related_columns(1000), **options)  # loads the kernels
    for rows in (ROWS // 4, ROWS):
        records = related_columns(rows)
        graph = rulemine.read_graph(records)
        values = rulemine.mine(graph, kinds="value", significance=1, **options)
        dependencies = rulemine.mine(graph, kinds="dependency", min_confidence=0.95, **options)
        for run in (values, dependencies):
            seconds = run.about["seconds"]["mine"]
            row(
                f"{rows:,} rows", f"{len(run.rules):,} {run.rules['kind'][0]} rules", f"{seconds} s"
            )
    records = records.drop(columns="id")
    theirs, seconds = timed(association_rules, records)
    ours = {
        (frozenset(atom.object.name for atom in rule.body), rule.head.object.name, support)
        for rule, support in zip(values.rule_set.named(graph), values.rules["support"], strict=True)
    }
    row("mlxtend", f"{len(theirs):,} rules", f"the same: {theirs == ours}", f"{seconds:.1f} s")
    theirs, seconds = timed(approximate_dependencies, records)
    shared = theirs & set(dependencies.rules["rule"])
    row("Desbordante", f"{len(theirs)} rules", f"{len(shared)} are ours too", f"{seconds:.1f} s")


def association_rules(records: pd.DataFrame) -> set:
    from mlxtend import frequent_patterns

    items = pd.get_dummies(records, prefix="", prefix_sep="")
    frequent = frequent_patterns.fpgrowth(items, 0.01, use_colnames=True, max_len=3)
    rules = frequent_patterns.association_rules(frequent, len(records), min_threshold=0.1)
    return {
        (rule.antecedents, *rule.consequents, round(rule.support * len(records)))
        for rule in rules.itertuples()
        if len(rule.consequents) == 1
    }


def approximate_dependencies(records: pd.DataFrame) -> set:
    """Its error counts pairs of rows, not rows, so this limit gives about the same rules."""
    import desbordante

    search = desbordante.afd.algorithms.Default()
    search.load_data(table=records)
    search.execute(error=0.005, max_lhs=2, threads=2)
    names = records.columns
    return {
        f"{', '.join(names[found.lhs_indices])} → {names[found.rhs_index]}"
        for found in search.get_fds()
    }


if __name__ == "__main__":
    main(__doc__, counting, graphs, table)
