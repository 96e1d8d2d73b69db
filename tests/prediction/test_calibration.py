import torch

from rulemine.prediction.calibration import fit_calibration, summarise
from rulemine.prediction.candidates import LISTED
from rulemine.prediction.reranker import Lists, fit_reranker

QUERIES, FEATURES, STEPS = 1000, 60, 20


def lists_with(answers, random):
    """One feature hints at the right candidate. Nothing tells which queries have one."""
    features = torch.randn(QUERIES, LISTED, FEATURES, generator=random)
    features += torch.randn(QUERIES, 1, FEATURES, generator=random)
    right = torch.zeros(QUERIES, LISTED, dtype=torch.bool)
    right[:answers, 0] = True
    features[:, 0, -1] += 2
    steps = torch.randint(STEPS, (QUERIES,), generator=random)
    return Lists(steps, features.half(), torch.ones_like(right), right)


def test_few_answers_are_not_learnt_by_heart():
    """Queries with an answer look like the rest, so the fit may not seem to know them."""
    random = torch.Generator().manual_seed(0)
    lists = lists_with(150, random)
    reranking = fit_reranker(lists, STEPS, random)
    assert reranking.method == "network"
    calibration = fit_calibration(reranking, lists, torch.ones(QUERIES), STEPS, random)
    summaries = summarise(reranking.reranker, lists.features, reranking.logits)
    probabilities = calibration.log_odds(summaries, lists.steps, reranking.logits).sigmoid()
    hinted = probabilities[:, 0]
    assert 100 < probabilities.sum() < 250  # about as many as there are answers
    assert hinted.mean() > 5 * probabilities[:, 1:].mean()
    assert hinted[:150].mean() < 2 * hinted[150:].mean()
