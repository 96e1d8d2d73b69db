"""A rule's measures, from its counts, and the thresholds on them.

Support, head coverage, and the standard and PCA confidences are those of AMIE (Galárraga et al.
2013).
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from rulemine.graph.arrays import Flags, Floats, Ints, places
from rulemine.graph.index import GraphIndex
from rulemine.graph.steps import forwards, inverse
from rulemine.options import flag
from rulemine.rules.ruleset import RuleSet
from rulemine.rules.settings import Thresholds

SMOOTHING = 5
"""Pairs added to a body's size in `score`, so that 2 out of 2 isn't trusted. AnyBURL's default
(Meilicke et al. 2019); not tuned here."""
BY_CHANCE = "--significance"
"""Where the rules that chance explains are counted, among those that an option removed."""


def ratio(part: Any, whole: Any) -> Floats:
    """part / whole, and 0 where there is no whole."""
    return np.asarray(part) / np.maximum(np.asarray(whole), 1)


def score(support: Any, pairs: Any, share: Any = 1) -> Floats:
    """Smoothed confidence. Counts scaled up from a `share` of the graph get their sample's score.

    >>> score([5, 5000], [5, 5000], share=[1, 0.001]).tolist()
    [0.5, 0.5]
    """
    return np.asarray(support) / (np.asarray(pairs) + SMOOTHING / np.asarray(share))


def utility(support: Any, body_size: Any, share: Any = 1) -> Floats:
    """How useful a rule is for prediction: the facts that it explains, times its score."""
    return np.asarray(support) * score(support, body_size, share)


def best_per_head(heads: Ints, utilities: Floats, count: float) -> Ints:
    """The rows of each head's `count` most useful rules: head by head, the best first.

    >>> best_per_head(np.array([1, 0, 1, 1]), np.array([2.0, 1, 3, 1]), 2).tolist()
    [1, 2, 0]
    """
    order = np.lexsort([-utilities, heads])
    return order[places(heads[order]) < count]


def holds(support: int, body_size: int, exact: bool, unit: str = "pairs") -> str:
    return f"holds for {'' if exact else 'about '}{support:,} of {body_size:,} {unit}"


def measured(rules: RuleSet, counts: pd.DataFrame, index: GraphIndex) -> RuleSet:
    """The rules with their measures, and with their counts, scaled up if they are of a sample."""
    share, head_sizes = counts["share"].to_numpy(), index.relation_sizes[rules.heads]
    counts = counts.drop(columns="share")
    counts = (counts if (share == 1).all() else counts.div(share, axis=0).round()).astype(np.int64)
    support, body_size = np.minimum(counts["support"], head_sizes), counts["body_size"]
    confidence = ratio(support, body_size)

    # PCA confidence goes by a head's only variable, or else by its more functional side.
    subjects, objects = index.source_counts.reshape(-1, 2)[rules.heads].T
    constants = rules.head_constants
    has_constant = (constants >= 0).sum(axis=1) == 1
    by_subject = np.where(has_constant, constants[:, 1] >= 0, subjects >= objects)
    by_subject |= rules.is_dependency
    pca_pairs = np.where(by_subject, counts["subject_pairs"], counts["object_pairs"])

    # Lift is over the head's density, or for a constant over the share of entities that have it.
    guesses_per_fact = ratio(subjects * objects, head_sizes)
    if has_constant.any():
        steps = (forwards(rules.heads) + ~by_subject)[has_constant]
        uses = index.adjacency.neighbour_counts(constants.max(axis=1)[has_constant], inverse(steps))
        guesses_per_fact[has_constant] = ratio(index.source_counts[steps], uses)
    # For a dependency, it is over the share that have the commonest value.
    if (is_dependency := rules.is_dependency).any():
        commonest = index.majority_shares[forwards(rules.heads[is_dependency])]
        guesses_per_fact[is_dependency] = 1 / np.where(commonest, commonest, np.inf)

    measures = counts.assign(
        share=share,
        exact=share == 1,
        support=support,
        score=score(support, body_size, share),
        confidence=confidence,
        new_facts=body_size - support,
        head_coverage=ratio(support, head_sizes),
        pca_confidence=ratio(support, pca_pairs),
        pca_side=pd.array(["object", "subject"], "str").take(by_subject.astype(int)),
        lift=confidence * guesses_per_fact,
    )
    return replace(rules, measures=measures.reset_index(drop=True))


@dataclass(frozen=True)
class RuleFilter:
    """Which rules a search keeps."""

    thresholds: Thresholds
    max_distance: float | None = None
    rules_per_head: float = np.inf
    """A complete search keeps only that many of a head's rules of one length, by utility."""
    significance: float = 1
    """The highest `p_value`. A rule that has none passes."""

    @property
    def passes_everything(self) -> bool:
        """Even a candidate with no support."""
        return not any(vars(self.thresholds).values())

    def least_support(self, head_sizes: Ints) -> Floats:
        """What a rule needs to pass on support and head coverage; at least 1."""
        least, sizes = self.thresholds, np.maximum(head_sizes, 1)
        covering = np.ceil(least.min_head_coverage * sizes)
        covering -= (covering - 1) / sizes >= least.min_head_coverage
        return np.asarray(np.maximum(covering, max(least.min_support, 1)))

    def apply(self, measures: Mapping[str, Any] | pd.DataFrame) -> tuple[Flags, Counter[str]]:
        """Which rules pass on the measures that are given, and how many each option removed."""
        passing, removed = np.ones(len(measures["support"]), bool), Counter[str]()
        for name, least in vars(self.thresholds).items():
            if (column := name.removeprefix("min_")) in measures:
                kept = np.asarray(measures[column]) >= least
                removed[f"{flag(name)} {least}"] = len(kept) - int(np.count_nonzero(kept))
                passing &= kept
        if self.max_distance is not None and "distance" in measures:
            near = np.asarray(measures["distance"]) <= self.max_distance
            removed[f"--max-distance {self.max_distance}"] = int((passing & ~near).sum())
            passing &= near
        if "p_value" in measures:
            by_chance = np.asarray(measures["p_value"]) > self.significance
            removed[BY_CHANCE] = int((passing & by_chance).sum())
            passing &= ~by_chance
        return passing, removed

    def passes(self, measures: Mapping[str, Any] | pd.DataFrame) -> Flags:
        return self.apply(measures)[0]
