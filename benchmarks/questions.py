"""Hits@10 of `query` on two-hop questions whose answers need a held-out fact.

    python benchmarks/questions.py [--run RUN] [--questions N]

The run knows train and valid. A question is the start and the steps of a random two-step walk over
a test fact. Its hard answers are those that no path of known facts gives; each is ranked with the
question's other true answers removed, and one that `query` doesn't list is a miss.
"""

import argparse
import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np
from common import FB

import rulemine
from rulemine.graph.adjacency import Adjacency, build_adjacency
from rulemine.graph.arrays import NO_FACTS, Floats, Ints, as_set, both_ways
from rulemine.graph.steps import inverse, is_backwards, relation_of

MOST_ANSWERS = 100
"""A question with more true answers than this is left out."""


def ends(edges: Adjacency, entity: int, steps: list[int]) -> Ints:
    reached: Ints = np.array([entity])
    for step in steps:
        reached = np.unique(edges.expand(reached, step)[1])
    return reached


def questions(
    test: Ints, known: Adjacency, every: Adjacency
) -> Iterator[tuple[int, list[int], Ints, Ints]]:
    """Entity, steps, all true answers and the hard ones."""
    random, asked = np.random.default_rng(0), set()
    for here, step, there in random.permutation(both_ways(test)).tolist():
        is_first = random.random() < 0.5
        middle = there if is_first else here
        other = int(
            random.choice(every.step[every.first_fan[middle] : every.first_fan[middle + 1]])
        )
        entity = here if is_first else int(random.choice(every.neighbours(middle, other)))
        steps = [step, other] if is_first else [inverse(other), step]
        true = ends(every, entity, steps)
        hard = np.setdiff1d(true, ends(known, entity, steps))
        # There and back again by one relation would have the question's own entity as an answer.
        is_fair = steps[0] != inverse(steps[1]) and len(hard) and len(true) <= MOST_ANSWERS
        if is_fair and (entity, *steps) not in asked:
            asked.add((entity, *steps))
            yield entity, steps, true, hard


def measures(listed: Ints, true: Ints, hard: Ints) -> Floats:
    """MRR and Hits@1, 3 and 10, over one question's hard answers."""
    ranks = 1 + np.cumsum(~np.isin(listed, true))[np.isin(listed, hard)]
    return np.array([(1 / ranks).sum(), *((ranks <= k).sum() for k in (1, 3, 10))]) / len(hard)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--run", help="A run to use; without it, fb15k-237 is mined.")
    parser.add_argument("--questions", type=int, default=1000)
    options = parser.parse_args()
    run = rulemine.load(options.run) if options.run else rulemine.mine(FB, length=(1, 3))
    graph, split = run.graph, run.split
    if graph.parts is None:
        parser.error("the run must be of a folder with train, valid and test files")
    known = as_set(np.concatenate([split.train, split.valid]))
    blind = replace(run, graph=replace(graph, facts=known, parts=replace(split, test=NO_FACTS)))
    edges, every = (build_adjacency(facts, len(graph.entities)) for facts in (known, graph.facts))
    fair = (q for q in questions(split.test, edges, every) if q[0] < graph.entities.seen)

    results, began = [], time.process_time()
    for entity, steps, true, hard in islice(fair, options.questions):
        names = [
            "^" * is_backwards(step) + graph.relations.ids[relation_of(step)] for step in steps
        ]
        answers = blind.query(graph.entities.ids[entity], *names, top=2 * MOST_ANSWERS, threads=1)
        listed = graph.entities.numbers(answers["answer"])
        assert not np.isin(listed[answers["proven"]], hard).any(), "a test fact was known"
        sources = edges.fan_sources()[edges.step == inverse(steps[1])]
        sizes = edges.fan_sizes()[edges.step == inverse(steps[1])]
        common = sources[np.argsort(-sizes, kind="stable")][: 2 * MOST_ANSWERS]
        results.append([measures(listed, true, hard), measures(common, true, hard)])

    print(f"{len(results):,} questions, {time.process_time() - began:.0f} CPU seconds\n")
    print("| answers by | MRR | Hits@1 | Hits@3 | Hits@10 |\n|" + " --- |" * 5)
    methods = "`query`", "the last step's most common answers"
    for method, means in zip(methods, np.mean(results, axis=0), strict=True):
        print(f"| {method} | {' | '.join(f'{mean:.3f}' for mean in means)} |")


if __name__ == "__main__":
    main()
