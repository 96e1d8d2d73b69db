"""Tests path rules against guessing: the head's values, shuffled among its subjects."""

import numpy as np

from rulemine.graph.arrays import chunks, row_keys, runs
from rulemine.graph.steps import forwards, relation_of
from rulemine.matching import tally
from rulemine.matching.counting import PATHS_PER_JOB
from rulemine.mining.chance.significance import log_binomial_tail, p_values
from rulemine.mining.search import Search
from rulemine.rules.measures import ratio
from rulemine.rules.paths import reversed_bodies
from rulemine.rules.ruleset import RuleSet

MAX_SUBJECTS = 50_000
"""A head with more is tested on a sample of them."""


def tested_paths(rules: RuleSet, search: Search) -> RuleSet:
    """Give them `p_value` and `guess_rate`. Subjects are the side that PCA confidence goes by."""
    index, paths = search.matcher.index, rules.paths
    turned = rules.column("pca_side") == "object"
    steps = (forwards(rules.heads) + turned).astype(np.int32)
    bodies = np.where(turned[:, None], reversed_bodies(paths.bodies), paths.bodies)
    order, jobs = np.argsort(row_keys(np.column_stack([steps, bodies]))[0]), []
    for run in runs(steps[order]):
        subjects = index.sources[steps[order[run.start]]]
        if len(subjects) > MAX_SUBJECTS:
            chosen = np.random.default_rng(search.seed).choice(len(subjects), MAX_SUBJECTS, False)
            subjects = subjects[np.sort(chosen)]
        jobs += [
            tally.Job(subjects, bodies[r], steps[r]) for r in chunks(order[run], PATHS_PER_JOB)
        ]
    counts = np.zeros((len(rules), tally.ANSWERED + 1), np.int64)
    results = search.matcher.workers.map(tally.tally_in_full, search.matcher.context, jobs)
    counts[order] = np.concatenate([counts[:0], *results])

    hits, pairs, subjects = (
        counts[:, tally.SUPPORT],
        counts[:, tally.BODY_SIZE],
        index.source_counts[steps],
    )
    rate = ratio(counts[:, tally.END_USES], pairs * subjects)
    # A subject's hits come together, and a fact that is in the body too can give two of them.
    together = np.minimum(
        ratio(pairs, counts[:, tally.ANSWERED]), index.relation_sizes[rules.heads] / subjects
    )
    together = together.clip(1) * (
        1 + (relation_of(paths.bodies) == rules.heads[:, None]).any(axis=1)
    )
    lengths, tried = search.settings.lengths, np.zeros(len(rules))
    for length in np.unique(paths.lengths).tolist():
        tried[paths.lengths == length] = search.relation_graph.candidate_count(search.heads, length)
    log_p = log_binomial_tail(hits, pairs, rate, 1 / together)
    return rules.assign(p_value=p_values(log_p, tried, len(lengths)), guess_rate=rate)
