"""What one run decides from its own validations: how hard to regularise, and how long to go on."""

from collections.abc import Mapping
from math import sqrt

FIRST_N3 = 0.02
WEAKEST_N3, STRONGEST_N3 = 0.002, 0.1
WORTHWHILE_GAIN = 0.02


def next_n3(n3: float, valid_mrr: float, train_mrr: float) -> float:
    """Move half way, on a log scale, to the strength that the present overfitting calls for.

    The gap is the share of the training facts' MRR that the valid facts don't get. A stronger
    penalty narrows it, so the two settle together: a gap of 0.5 at about 0.06, of 0.2 at 0.004.
    """
    gap = 1 - valid_mrr / train_mrr
    return sqrt(n3 * min(max(gap**3 / 2, WEAKEST_N3), STRONGEST_N3))


def still_rising(mrr_by_epoch: Mapping[int, float]) -> bool:
    """Whether the last third of training so far has been worth its time."""
    last = max(mrr_by_epoch)
    earlier = [mrr for epoch, mrr in mrr_by_epoch.items() if 3 * epoch <= 2 * last]
    return mrr_by_epoch[last] - max(earlier, default=0) >= WORTHWHILE_GAIN
