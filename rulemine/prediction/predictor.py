"""The three predictors, on whatever facts are taken as known, and their stored weights."""

from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np

from rulemine.embedding.embedding import Embedding
from rulemine.embedding.storage import group_of, read_tensors, write_tensors
from rulemine.evaluation.ranks import Parts, Scorer
from rulemine.evaluation.scores import Scores
from rulemine.graph.arrays import Facts, Flags, Floats, Ints, among, as_set, both_ways
from rulemine.graph.steps import backwards, forwards
from rulemine.matching.firing import firing_paths
from rulemine.matching.workers import Threads
from rulemine.prediction.candidates import PredictionContext, Shortlist
from rulemine.prediction.features import count_ahead, describe
from rulemine.prediction.listing import LISTED
from rulemine.prediction.ranker import ABSENT, Ranker
from rulemine.prediction.rules import PredictorRules
from rulemine.prediction.scoring.votes import BEST_RULES

Score = TypeVar("Score")
FILE_NAME = "predictors.safetensors"
RANKERS = ("ranker", "ranker_without_model")
ABOVE_ALL = 2.0**60
"""Higher than any score."""
KEY_BASE = 2**13
PLACE_VALUES = float(KEY_BASE) ** np.arange(BEST_RULES)[::-1]
"""A relation's *key* has its best rules' scores as digits, which a float64 holds exactly. It orders
by the best rule, with ties broken by the next: the maximum aggregation of Meilicke et al. 2019."""
MAX_RELATION_WORK = 3e7
"""The cost of the rules, of all relations together, that are tried on a batch of pairs."""


@dataclass(frozen=True, eq=False)
class PredictorWeights:
    rules: PredictorRules
    ranker: Ranker = field(default_factory=Ranker)
    relation_mix: float = 10.0
    """The weight of the rules beside the embedding, in choosing a pair's relation."""
    ranker_without_model: Ranker | None = None
    """For the queries of entities that have no vector, once `fit_without_model` has made it."""

    @property
    def about(self) -> dict[str, Any]:
        method, calibrated = self.ranker.method, bool(self.ranker.calibrations)
        return {"rules": len(self.rules.paths), "combined": method, "calibrated": calibrated}

    def without_model(self) -> Self:
        ranker = self.ranker_without_model or Ranker()
        return replace(self, ranker=ranker, ranker_without_model=None)

    def notices(self) -> list[str]:
        if not self.ranker.calibrations:
            return ["Too few facts are held out to measure probabilities by, so they are rough."]
        if self.ranker.networks:
            return []
        order = "a fixed blend" if self.ranker.method == "blend" else f"the {self.ranker.method}"
        return [f"The combined predictor goes by {order}: no fitted mix did better."]

    def save(self, folder: Path) -> None:
        """Arrays are named `group.name`, and a ranker's notes are under its field's name."""
        groups, notes = {"rules": self.rules.to_arrays()}, dict[str, Any](mix=self.relation_mix)
        for name in RANKERS:
            if ranker := getattr(self, name):
                groups[name] = ranker.to_arrays()
                notes[name] = {"features": ranker.features, "method": ranker.method}
        arrays = {f"{group}.{name}": a for group in groups for name, a in groups[group].items()}
        write_tensors(folder / FILE_NAME, arrays, notes)

    @classmethod
    def load(cls, folder: Path) -> Self:
        arrays, notes = read_tensors(folder / FILE_NAME, fix="Mine the graph again.")
        rankers = {
            name: Ranker.from_arrays(group_of(arrays, name), **notes[name])
            for name in RANKERS
            if name in notes
        }
        rules = PredictorRules.from_arrays(group_of(arrays, "rules"))
        return cls(rules, relation_mix=notes["mix"], **rankers)


@dataclass(frozen=True, eq=False)
class EmbeddingAlone:
    """The only predictor of a run that has no rules."""

    model: Embedding
    threads: int

    def score_answers(self, entities: Ints, steps: Ints) -> dict[str, Floats]:
        return {"embedding": self.model.score_answers(entities, steps)}

    def score_relations(self, subjects: Ints, objects: Ints) -> dict[str, Floats]:
        return {"embedding": self.model.score_relations(subjects, objects, self.threads)}


@dataclass(frozen=True, eq=False)
class Predictor:
    context: PredictionContext
    weights: PredictorWeights
    threads: int = 1

    def answers(self, steps: Ints, entities: Ints, top: int = LISTED) -> tuple[Ints, Floats]:
        """For a batch of queries, (queries, top or more) new answers and their probabilities.

        Best first. Where there are too few, the places left hold -1, with probability 0.
        """
        shape = len(steps), max(top, LISTED)
        answers, probabilities = np.empty(shape, np.int32), np.empty(shape)
        for part, rows in self._parts(steps, entities):
            shortlist = part.context.shortlist(steps[rows], entities[rows], extra=shape[1] - LISTED)
            inputs, logits = part._rank(shortlist)
            order = np.arange(len(logits))[:, None], np.argsort(-logits, axis=1, kind="stable")
            answers[rows] = shortlist.candidates[order]
            probabilities[rows] = part.weights.ranker.probabilities(*inputs, logits)[order]
        return answers, probabilities

    def probabilities(self, facts: Ints) -> Floats:
        """Of a batch of facts that aren't known, as `answers` gives them for (s, r, ?)."""
        probabilities = np.empty(len(facts))
        for part, rows in self._parts(forwards(facts[:, 1]), facts[:, 0]):
            probabilities[rows] = part._probabilities(facts[rows])
        return probabilities

    def _probabilities(self, facts: Ints) -> Floats:
        subjects, steps, objects = facts[:, 0], forwards(facts[:, 1]), facts[:, 2]
        shortlist = self.context.shortlist(steps, subjects, wanted=objects)
        inputs, logits = self._rank(shortlist)
        found = self.weights.ranker.probabilities(*inputs, logits)
        return found.sum(axis=1, where=shortlist.candidates == objects[:, None])

    def scorer_for(self, facts: Facts) -> Scorer:
        """Every entity's score by each predictor, for `rank_facts` on these facts.

        The order within a list changes no rank of an answer outside it, so the ranker is spared
        the lists that hold none of these facts.
        """
        return partial(self._score_answers, as_set(both_ways(facts)[:, [1, 0, 2]]))

    def _score_answers(self, asked: Ints, entities: Ints, steps: Ints) -> dict[str, Parts]:
        base, by_rules, combined = Parts(), Parts(), Parts()
        asked = asked[np.isin(asked[:, 0], steps)]
        for part, rows in self._parts(steps, entities):
            lists = part.context.shortlist(steps[rows], entities[rows], mix=part.weights.ranker.mix)
            base.append((rows, lists.base))
            by_rules.append((rows, lists.by_rules))
            combined.append((rows, part._reranked(lists, asked)))
        return self._by_predictor(base, by_rules, combined)

    def score_relations(self, subjects: Ints, objects: Ints) -> dict[str, Floats]:
        """Every relation as the link of each pair, by each predictor."""
        base, keys, strength = self.relation_evidence(subjects, objects)
        return self._by_predictor(base, keys, base + self.weights.relation_mix * strength)

    def relation_evidence(self, subjects: Ints, objects: Ints) -> tuple[Floats, Floats, Floats]:
        """(pairs, relations): the embedding's scores, the rules' keys, and the rules' strength."""
        context, index = self.context, self.context.index
        base = np.zeros((len(subjects), len(index.relation_sizes)), np.float32)
        if context.model is not None:
            seen = np.maximum(subjects, objects) < context.model.entities.seen
            scores = context.model.score_relations(subjects[seen], objects[seen], self.threads)
            base[seen, : scores.shape[1]] = scores
        keys, strength = np.zeros((2, *base.shape))

        def may_have(ends: tuple[Ints, Ints], step: int) -> Flags:
            """False where no rule can fire, since no similar entity has the step."""
            entities, of_pair = ends
            is_source = context.adjacency.neighbour_counts(entities, step) > 0
            return (is_source | (context.affinity(entities, step) > 0))[of_pair]

        starts, ends = (np.unique(side, return_inverse=True) for side in (subjects, objects))

        def fire(_: None, head: int, halt: Flags) -> None:
            rules = context.rules.for_step(forwards(head))
            bodies = rules.bodies[rules.within(MAX_RELATION_WORK / base.shape[1])]
            rows = may_have(starts, forwards(head)) & may_have(ends, backwards(head))
            pairs = np.column_stack([subjects[rows], objects[rows]])
            fired = firing_paths(context.matcher, bodies, pairs, BEST_RULES)
            scores = np.append(rules.score, 0)[fired]
            keys[rows, head] = np.ceil(scores * (KEY_BASE - 1)) @ PLACE_VALUES
            strength[rows, head] = np.sqrt(scores[:, 0]) + scores[:, 1:].sum(axis=1) / 10

        heads = context.rules.heads_between(index.step_counts(subjects), index.step_counts(objects))
        list(Threads(self.threads).map(fire, None, heads))
        return base, keys, strength

    def _parts(self, steps: Ints, entities: Ints) -> list[tuple["Predictor", Ints]]:
        """Who answers which of the queries. Those with no vector have a ranker of their own."""
        if self.weights.ranker_without_model is None:
            return [(self, np.arange(len(steps)))]
        alone = Predictor(self.context.without_model, self.weights.without_model())
        has_vectors = self.context.has_vectors(steps, entities)
        parts = (self, np.flatnonzero(has_vectors)), (alone, np.flatnonzero(~has_vectors))
        return [(part, rows) for part, rows in parts if len(rows)]

    def _by_predictor(self, base: Score, rules: Score, combined: Score) -> dict[str, Score]:
        scores = {"rules": rules, "combined": combined}
        return scores if self.context.model is None else {"embedding": base} | scores

    def _rank(self, shortlist: Shortlist) -> tuple[tuple[Floats, Ints, Flags], Floats]:
        """The ranker's inputs and logits. Candidates past the list stay below all in it."""
        ranker, listed = self.weights.ranker, shortlist.candidates >= 0
        inputs = describe(self.context, shortlist, ranker.features), shortlist.steps, listed
        logits = ranker.logits(*inputs)
        lowest = np.where(listed, logits, -ABSENT)[:, :LISTED].min(axis=1, keepdims=True)
        logits[:, LISTED:] = np.minimum(logits[:, LISTED:], lowest)
        return inputs, logits

    def _reranked(self, shortlist: Shortlist, asked: Ints) -> Scores:
        """Scores that put the list in its new order, and all else below it in its old one."""
        by_rules = self.context.model is None or self.weights.ranker.method == "rules"
        old, candidates = shortlist.by_rules if by_rules else shortlist.base, shortlist.candidates
        is_listed, every = candidates >= 0, np.arange(len(candidates))[:, None]
        rows, listed = np.nonzero(is_listed)[0], candidates[is_listed]
        is_asked = among(
            np.column_stack([shortlist.steps[rows], shortlist.entities[rows], listed]), asked
        )
        new = np.zeros(candidates.shape, np.int64)
        if len(wanted := np.unique(rows[is_asked])):
            logits = self._rank(shortlist.only(wanted))[1]
            new[wanted] = count_ahead(logits)
        # A known answer keeps as many listed candidates ahead of it as it had: a raw rank neither
        # gains nor loses by its being left out of the list.
        owners, known = self.context.adjacency.expand(shortlist.entities, shortlist.steps)
        found = old.at(np.append(np.repeat(every, LISTED), owners), np.append(candidates, known))
        before = np.where(is_listed, found[: candidates.size].reshape(candidates.shape), -np.inf)
        ahead = np.zeros(len(known), int)
        for column in before.T:
            ahead += column[owners] > found[candidates.size :]
        kept = (ahead < is_listed.sum(axis=1)[owners]) & (old.column_of[known] >= 0)
        scores = old.changed(rows, listed, ABOVE_ALL * (LISTED - new[is_listed]))
        return scores.changed(owners[kept], known[kept], ABOVE_ALL * (LISTED + 0.5 - ahead[kept]))
