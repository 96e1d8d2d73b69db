"""Refined rules: which paths are narrowed, in what order, and the exact counts of the results."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from rulemine.graph.arrays import Flags, Floats, Ints, row_keys, runs
from rulemine.graph.graph import Graph
from rulemine.graph.steps import forwards
from rulemine.matching.counting import count_paths, count_rules
from rulemine.matching.matcher import Matcher
from rulemine.matching.workers import Threads
from rulemine.mining.budget import MORE_BUDGET
from rulemine.mining.chance.fisher import log_fishers
from rulemine.mining.conditions.attributes import entity_items
from rulemine.mining.conditions.items import SECOND_LINK, pattern
from rulemine.mining.conditions.itemsets import Found, p_values_of, rule_type, widened
from rulemine.mining.conditions.literals import counts_table, with_conditions
from rulemine.mining.conditions.pairs import PairIndex
from rulemine.mining.conditions.refinement import Parents, Refiner, refine
from rulemine.mining.kinds import parent_filter
from rulemine.mining.paths.exhaustive import FirstPass
from rulemine.mining.search import KindResult, Search, find_rules
from rulemine.progress import counted
from rulemine.rules.measures import RuleFilter, measured
from rulemine.rules.paths import Paths
from rulemine.rules.ruleset import RuleSet

GROUNDINGS_PER_SECOND, FEW_PATHS = 300, 60
"""For each second of the budget: the groundings of a path that are searched. With few
paths, each gets up to four times as many."""
WORK_PER_RECOUNT = 2e5
MIN_SAMPLED_HITS = 20
"""A rule that would have fewer in its sample isn't refined: nothing could be told from them."""


def find_refined_rules(
    search: Search,
    graph: Graph,
    rule_filter: RuleFilter,
    work: float,
    first_passes: Mapping[int, FirstPass] | None = None,
) -> KindResult:
    """`first_passes` are those of `parent_filter`, where the search for paths gave them."""
    paths = find_rules(
        search.within(work / 4), parent_filter(rule_filter), first_passes=first_passes
    )
    has_errors = (paths.rules.column("pca_confidence") < 1) | (rule_filter.significance == 1)
    parents, spent = paths.rules[has_errors], min(paths.work, work / 4)
    settings, matcher = search.settings, search.matcher
    share = np.clip(FEW_PATHS / max(len(parents), 1), 1, 4)
    most = int(GROUNDINGS_PER_SECOND * max(settings.budget, 10) * share)
    rows, jobs, skipped = _jobs(parents, most, settings.conditions)
    width = settings.conditions + 1
    found, owners = [np.empty(0, rule_type(width))], [np.empty(0, int)]
    guess_rates: list[Floats] = [np.empty(0)]
    exact: list[Flags] = [np.empty(0, bool)]
    tried = partial = 0
    refiner = jobs and _refiner(search, graph, rule_filter, len(jobs), most)
    results = matcher.workers.map(refine, refiner, jobs) if refiner else ()
    for done, (own, job, result) in enumerate(zip(rows, jobs, results, strict=True)):
        if spent > work and not job.links_only:
            skipped += sum(map(len, rows[done:]))
            break
        passing = p_values_of(result.found) <= rule_filter.significance
        found.append(widened(result.found[passing], width))
        owners.append(own[found[-1]["head"]])
        guess_rates.append(result.guess_rate[passing])
        exact.append(result.is_exact[passing])
        recounts = parents.column("work")[owners[-1][~exact[-1]]] + WORK_PER_RECOUNT
        spent, tried = spent + result.work + recounts.sum(), tried + result.tried
        partial += len(own) * (not result.is_complete)
        search.progress(
            "Counting rules", min(1, max(done / len(jobs), spent / work)), "refinements"
        )

    rules = _rule_set(
        matcher, parents[np.concatenate(owners)], np.concatenate(found), np.concatenate(exact)
    )
    rules = rules.assign(guess_rate=np.concatenate(guess_rates))
    rules = rules[rules.unique_rows()]
    passing, removed = rule_filter.apply(rules.measures)
    unsearched = ""
    if not all(searched.complete for searched in paths.coverage):
        unsearched = f"Not all paths were found that might be refined. {MORE_BUDGET}"
    elif skipped or partial:
        unsearched = (
            f"Refined rules were not searched completely, for {partial + skipped:,} of the "
            f"{counted(len(parents), 'path')} that could be refined. {MORE_BUDGET}"
        )
    return KindResult(rules[passing], tried, spent, removed, unsearched)


def _refiner(
    search: Search, graph: Graph, rule_filter: RuleFilter, paths: int, max_groundings: int
) -> Refiner:
    index = search.matcher.index
    least = rule_filter.least_support(index.relation_sizes[search.heads]).min()
    items = entity_items(graph, index, 1 if least <= 1 else 2)
    return Refiner(
        replace(search.matcher, workers=Threads()),
        items,
        pattern(items.matrix).tocsr(),
        PairIndex.of(index.adjacency, index.step_count),
        rule_filter,
        search.settings.conditions,
        paths,
        max_groundings,
        search.seed,
    )


def _jobs(parents: RuleSet, most: int, conditions: int) -> tuple[list[Ints], list[Parents], int]:
    """The rows and the job of each body, and how many rules are passed over.

    Second links on single steps come first. Then come the bodies whose rules have the most errors
    to shed, the sooner the nearer the embedding puts them to their heads.
    """
    table, paths = parents.measures, parents.paths
    steps = forwards(parents.heads) + (table["pca_side"] == "object").to_numpy()
    share, support = (most / table["body_size"].clip(1)).clip(upper=1), table["support"]
    is_sampled = (share < 1).to_numpy()
    is_hopeless = is_sampled & (support * share < MIN_SAMPLED_HITS).to_numpy()
    nearness = 2 - table.reindex(columns=["distance"])["distance"].groupby(parents.heads).rank(
        pct=True
    ).fillna(1)
    promise = (support * share * (1 - table["pca_confidence"]) * nearness).to_numpy()

    def by_body(wanted: Flags) -> list[Ints]:
        rows = np.flatnonzero(wanted)
        keys = row_keys(paths.bodies[rows])[0]
        order = np.argsort(keys, kind="stable")
        groups = [rows[order[run]] for run in runs(keys[order])]
        return sorted(groups, key=lambda group: -promise[group].max())

    linked = (paths.lengths == 1) & (is_sampled | (conditions == 0))
    narrowed = ~linked | (conditions > 0)
    rows, jobs = [], []
    for links_only, wanted in ((True, linked), (False, narrowed & ~is_hopeless)):
        for group in by_body(wanted):
            body = paths.bodies[group[0], : paths.lengths[group[0]]]
            rows.append(group)
            jobs.append(
                Parents(body, steps[group], int(table["body_size"].iat[group[0]]), links_only)
            )
    return rows, jobs, int((narrowed & is_hopeless).sum())


def _rule_set(matcher: Matcher, parents: RuleSet, found: Found, is_exact: Flags) -> RuleSet:
    rules = with_conditions(parents, found["body"], parents.paths.lengths)
    known, size = found["known"], found["size"]
    counts = counts_table(found["support"], size, known, known)
    counts.iloc[np.flatnonzero(~is_exact)] = count_rules(matcher, rules[~is_exact])[counts.columns]
    is_counted = counts["share"].to_numpy() == 1
    rules = measured(rules, counts.assign(share=1.0), matcher.index)
    found["log_p"] = np.maximum(found["log_p"], _against_second_link(matcher, rules, found))
    return rules.assign(
        p_value=np.where(is_counted, p_values_of(found), np.inf),
        distance=parents.measures.get("distance", np.nan),
    )


def _against_second_link(matcher: Matcher, rules: RuleSet, found: Found) -> Floats:
    """The second link without the path is a simpler rule too."""
    log_p, first = np.full(len(found), -np.inf), found["body"][:, 0]
    rows = np.flatnonzero(first["test"] == SECOND_LINK)
    alone = Paths(first["step"][rows, None], rules.heads[rows])
    distinct = alone[alone.unique_rows()]
    simpler = count_paths(matcher, distinct).iloc[distinct.find(alone)]
    by_subject = rules.column("pca_side")[rows] == "subject"
    counts = [
        np.column_stack([t["support"], np.where(by_subject, t["subject_pairs"], t["object_pairs"])])
        for t in (simpler, rules.measures.iloc[rows])
    ]
    log_p[rows] = log_fishers(*counts)
    return log_p
