"""The three predictors, on whatever facts are taken as known."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import torch

from rulemine.embedding.embedding import Embedding
from rulemine.embedding.scoring import blas_threads
from rulemine.embedding.training.devices import torch_threads
from rulemine.graph.arrays import Flags, Floats, Ints
from rulemine.matching.firing import firing_paths
from rulemine.matching.workers import Threads
from rulemine.prediction import firing
from rulemine.prediction.calibration import summarise
from rulemine.prediction.candidates import LISTED, PredictionContext, Shortlist
from rulemine.prediction.features import BEST_RULE, describe
from rulemine.prediction.reranker import ABSENT, BLENDS
from rulemine.prediction.weights import PredictorWeights

Result = TypeVar("Result")
WITHOUT_A_RULE = 0.02
ABOVE_ALL = 2.0**60
"""Higher than any key or score."""
RELATION_WORK = 3e7
"""The price of the rules, of all relations together, that are tried on a batch of pairs."""


def each_batch(
    context: PredictionContext, steps: Ints, threads: int, task: Callable[[int, Ints], Result]
) -> Iterator[Result]:
    """`task(step, rows)` for the batches of queries sorted by step, a batch to a thread."""

    def run(_: None, rows: Ints, halt: Flags) -> Result:
        return task(int(steps[rows[0]]), rows)

    with torch_threads(1), blas_threads(1):
        yield from Threads(threads).map(run, None, context.batches(steps))


@dataclass(frozen=True, eq=False)
class EmbeddingAlone:
    """The only predictor of a run that has no rules."""

    model: Embedding
    threads: int

    def score_answers(self, entities: Ints, steps: Ints) -> dict[str, Floats]:
        with blas_threads(self.threads):
            return {"embedding": self.model.score_answers(entities, steps)}

    def score_relations(self, subjects: Ints, objects: Ints) -> dict[str, Floats]:
        with blas_threads(self.threads):
            return {"embedding": self.model.score_relations(subjects, objects)}


@dataclass(frozen=True, eq=False)
class Predictor:
    context: PredictionContext
    weights: PredictorWeights
    threads: int = 1

    def answers(self, step: int, entities: Ints, top: int = LISTED) -> tuple[Ints, Floats]:
        """For up to 64 entities, (entities, top or more) new answers and their probabilities.

        Best first. Where there are too few, the places left hold -1, with probability 0.
        """
        shortlist = self.context.shortlist(step, entities, more=max(0, top - LISTED))
        logits, probabilities = self._judge(shortlist)
        order = np.argsort(-logits, axis=1, kind="stable")
        return (
            np.take_along_axis(shortlist.candidates, order, 1),
            np.take_along_axis(probabilities, order, 1),
        )

    def probability(self, subject: int, relation: int, object_: int) -> float:
        """Of a fact that isn't known, as `answers` gives it for (subject, relation, ?)."""
        shortlist = self.context.shortlist(2 * relation, np.array([subject]), more=1)
        candidates = shortlist.candidates[0]
        candidates[LISTED] = -1 if object_ in candidates[:LISTED] else object_
        return float(self._judge(shortlist)[1][0, candidates == object_][0])

    def score_answers(self, entities: Ints, steps: Ints) -> dict[str, Floats]:
        """Every entity as an answer to each query, by each predictor."""
        shape = len(entities), self.context.adjacency.entity_count
        base, keys, combined = np.empty(shape, np.float32), np.empty(shape), np.empty(shape)

        def score(step: int, rows: Ints) -> None:
            shortlist = self.context.shortlist(step, entities[rows])
            place = slice(rows[0], rows[-1] + 1)
            base[place], keys[place] = shortlist.base, shortlist.keys
            self._rerank(shortlist, combined[place])

        list(each_batch(self.context, steps, self.threads, score))
        return self._by_predictor(base, keys, combined)

    def score_relations(self, subjects: Ints, objects: Ints) -> dict[str, Floats]:
        """Every relation as the link of each pair, by each predictor."""
        base, keys, strength = self.relation_evidence(subjects, objects)
        return self._by_predictor(base, keys, base + self.weights.relation_mix * strength)

    def relation_evidence(self, subjects: Ints, objects: Ints) -> tuple[Floats, Floats, Floats]:
        """(pairs, relations) each: the embedding's score, the rules' key and their strength."""
        context, graph = self.context, self.context.graph
        relations = range(context.matcher.index.step_count // 2)
        base = np.zeros((len(subjects), len(relations)), np.float32)
        seen = np.maximum(subjects, objects) < graph.entities.seen
        if context.model is not None:
            with blas_threads(self.threads):
                scores = context.model.score_relations(subjects[seen], objects[seen])
            base[seen, : graph.relations.seen] = scores
        keys, strength = np.zeros((2, *base.shape))

        def fire(_: None, relation: int, halt: Flags) -> None:
            page = context.rules.for_step(2 * relation)
            affordable = np.cumsum(page.cost) - page.cost <= RELATION_WORK / len(relations)
            rows = np.flatnonzero(
                context.may_have(subjects, 2 * relation)
                & context.may_have(objects, 2 * relation + 1)
            )
            pairs = np.column_stack([subjects[rows], objects[rows]])
            rules = firing_paths(context.matcher, page.bodies[affordable], pairs, firing.DEPTH)
            scores = np.append(page.score, 0)[rules]
            digits = np.ceil(scores * (2**firing.DIGIT - 1))
            keys[rows, relation] = digits @ 2.0 ** (firing.DIGIT * np.arange(firing.DEPTH)[::-1])
            strength[rows, relation] = np.sqrt(scores[:, 0]) + scores[:, 1:].sum(axis=1) / 10

        list(Threads(self.threads).map(fire, None, context.heads_between(subjects, objects)))
        return base, keys, strength

    def _by_predictor(self, base: Floats, keys: Floats, combined: Floats) -> dict[str, Floats]:
        scores = {"rules": keys, "combined": combined}
        return scores if self.context.model is None else {"embedding": base} | scores

    def _judge(self, shortlist: Shortlist) -> tuple[Floats, Floats]:
        """Each candidate's logit and probability. Those past the list stay below all in it."""
        weights = self.weights
        features = torch.from_numpy(describe(self.context, shortlist))
        listed = torch.from_numpy(shortlist.candidates >= 0)
        # A relation that only held-out facts have gets the last row, which nothing has fitted.
        steps = torch.full(
            (len(listed),), min(shortlist.step, 2 * self.context.graph.relations.seen)
        )
        if weights.reranker is None:
            logits = sum((w * features[..., c] for c, w in BLENDS["blend"].items()), torch.zeros(1))
            logits = logits.masked_fill(~listed, ABSENT)
        else:
            logits = weights.reranker.logits(features, steps, listed)
        floor = logits[:, :LISTED].masked_fill(~listed[:, :LISTED], -ABSENT).amin(1, keepdim=True)
        logits[:, LISTED:] = logits[:, LISTED:].minimum(floor)

        if weights.reranker is None or weights.calibration is None:
            # With nothing to calibrate on, the answers share the score of the best rule.
            best = features[:, :LISTED, BEST_RULE].sigmoid() * listed[:, :LISTED]
            shares = (logits - logits[:, :LISTED].logsumexp(dim=1, keepdim=True)).double().exp()
            probabilities = shares * best.amax(dim=1, keepdim=True).clamp(min=WITHOUT_A_RULE)
        else:
            summaries = summarise(weights.reranker, features, logits)
            probabilities = (
                weights.calibration.log_odds(summaries, steps, logits).double().sigmoid()
            )
        return logits.numpy(), (probabilities * listed).numpy()

    def _rerank(self, shortlist: Shortlist, scores: Floats) -> None:
        """Fill in the list in its new order, and everything else below it in its old one."""
        by_rules = self.context.model is None or self.weights.method == "rules"
        old = shortlist.keys if by_rules else shortlist.base
        scores[:] = old
        logits = self._judge(shortlist)[0]
        for row, (entity, candidates) in enumerate(
            zip(shortlist.entities, shortlist.candidates, strict=True)
        ):
            listed = candidates[candidates >= 0]
            new = logits[row, : len(listed)]
            # A known answer keeps as many listed candidates ahead of it as it had: a raw rank
            # neither gains nor loses by its being left out of the list.
            known = self.context.adjacency.neighbours(entity, shortlist.step)
            ahead = np.searchsorted(np.sort(-old[row, listed]), -old[row, known])
            kept = ahead < len(listed)
            scores[row, listed] = ABOVE_ALL * (2 + np.searchsorted(np.sort(new), new))
            scores[row, known[kept]] = ABOVE_ALL * (1.5 + len(listed) - ahead[kept])
