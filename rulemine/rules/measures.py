"""A rule's measures, from its counts, and the thresholds on them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from rulemine.graph.arrays import Flags, Floats, Ints, places
from rulemine.matching.counting import Counter
from rulemine.options import flag
from rulemine.rules.rule import Rules
from rulemine.rules.settings import Thresholds

DOUBT = 5
"""Pairs added to a body's size in `score`, so that 2 out of 2 isn't trusted."""


def ratio(part: Any, whole: Any) -> Floats:
    """part / whole, and 0 where there is no whole."""
    return np.asarray(part) / np.maximum(np.asarray(whole), 1)


def score(support: Any, pairs: Any, share: Any = 1) -> Floats:
    """Counts that were scaled up from a `share` of the graph get the score of their sample.

    >>> score([5, 5000], [5, 5000], share=[1, 0.001]).tolist()
    [0.5, 0.5]
    """
    return np.asarray(support) / (np.asarray(pairs) + DOUBT / np.asarray(share))


def sampled_share(table: pd.DataFrame) -> Floats:
    """The `share` with which each row of a rule table got its score."""
    estimated = (~table["exact"] & (table["support"] > 0)).to_numpy()
    smoothing = table["support"] / table["score"] - table["body_size"]
    return np.where(estimated, DOUBT / smoothing, 1)


def worth(support: Any, body_size: Any, share: Any = 1) -> Floats:
    """What a rule is worth to a predictor: how many facts it explains, times its score."""
    return np.asarray(support) * score(support, body_size, share)


def measure(rules: Rules, counts: pd.DataFrame, counter: Counter) -> pd.DataFrame:
    """The numeric columns of the rule table. Counts from a sample are scaled up."""
    share = counts["share"].to_numpy()
    head_sizes = counter.head_sizes[rules.heads]
    support, body_size, subject_pairs, object_pairs = (
        np.rint(counts[column].to_numpy() / share).astype(np.int64)
        for column in ("support", "body_size", "subject_pairs", "object_pairs")
    )
    support = np.minimum(support, head_sizes)
    subjects, objects = counter.relations.holder_counts.reshape(-1, 2)[rules.heads].T
    by_subject = subjects >= objects
    return pd.DataFrame(
        {
            "score": score(support, body_size, share),
            "confidence": ratio(support, body_size),
            "support": support,
            "body_size": body_size,
            "new_facts": body_size - support,
            "head_coverage": ratio(support, head_sizes),
            "pca_confidence": ratio(support, np.where(by_subject, subject_pairs, object_pairs)),
            "pca_side": np.where(by_subject, "subject", "object"),
            "lift": ratio(support, body_size) * ratio(subjects * objects, head_sizes),
            "exact": share == 1,
        }
    )


class Sieve:
    """Applies thresholds, and remembers how many rules each one has removed."""

    def __init__(self, thresholds: Thresholds, most_a_head: float = np.inf) -> None:
        self.thresholds, self.most_a_head = thresholds, most_a_head
        self.least = {name.removeprefix("min_"): least for name, least in vars(thresholds).items()}
        self.removed = {f"{flag(name)} {least}": 0 for name, least in vars(thresholds).items()}

    @property
    def passes_everything(self) -> bool:
        """Even a candidate with no support."""
        return not any(self.least.values())

    def passes(self, measures: Mapping[str, Any] | pd.DataFrame) -> Flags:
        """Which rules pass the thresholds on the measures that are given."""
        passing = np.ones(len(measures["support"]), bool)
        for column, least in self.least.items():
            if column in measures:
                option = f"{flag('min_' + column)} {least}"
                passing &= self.note(option, np.asarray(measures[column]) >= least)
        return passing

    def note(self, option: str, kept: Flags) -> Flags:
        self.removed[option] = self.removed.get(option, 0) + int((~kept).sum())
        return kept

    def worthiest(self, heads: Ints, worths: Floats) -> Ints:
        """The rows to keep of rules that pass, so that no head has too many."""
        order = np.lexsort([-worths, heads])
        return np.sort(order[places(heads[order]) < self.most_a_head])

    def why_none(self) -> str:
        option = max(self.removed, key=self.removed.__getitem__)
        if self.removed[option] == 0:
            return (
                f"No rule passed {option}: no path that was searched joins the two ends of a "
                "fact. Try another --length."
            )
        return f"No rule passed. {option} removed the most: {self.removed[option]:,}."
