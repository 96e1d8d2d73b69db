"""The curve of Yang et al. 2015 on FB15k: how precise the top rules' new facts are, by how many.

Judged on valid and test alone, so it lies below the paper's, which people helped to judge. Draws
reports/benchmarks/rule-precision.svg. Models are kept there, and trained only once.
"""

import numpy as np
import pandas as pd
from common import DATA, RUNS, row

import rulemine
from rulemine.graph.arrays import among, as_set
from rulemine.graph.index import GraphIndex
from rulemine.matching.groundings import stream_groundings
from rulemine.matching.matcher import Matcher
from rulemine.rules.ruleset import RuleSet

MODELS = {"distmult": {}, "transe": {"epochs": 4}, "bilinear": {"epochs": 2}}
MARKS = np.unique(np.geomspace(100, 100_000, 31).round().astype(int))
COLOURS = {"distmult": "#0072b2", "transe": "#009e73", "bilinear": "#e69f00", "default": "#c2185b"}


def trained(model: str, graph: rulemine.Graph) -> rulemine.Run:
    folder = RUNS / ("fb15k-2" if model == "distmult" else f"fb15k-{model}")
    if folder.is_dir():
        return rulemine.load(folder)
    return rulemine.train(graph, model=model, no_metrics=True, out=folder, **MODELS[model])


def precision(graph: rulemine.Graph, matcher: Matcher, rules: RuleSet) -> pd.Series:
    """Of the first n distinct new facts, rule after rule, the share that is held out."""
    enough, predicted = rules.column("new_facts").cumsum().searchsorted(10 * MARKS[-1]) + 1, []
    for rule in rules[:enough]:
        plan = matcher.plan(rule)
        seeds = matcher.domain(plan, plan.subject)[:, None]
        for found in stream_groundings(
            matcher.adjacency, plan, [plan.subject], seeds, one_for_each=plan.object
        ):
            pairs = found.bindings[:, [plan.subject, plan.object]]
            predicted.append(np.insert(pairs, 1, rule.head.relation, axis=1))
    facts = pd.DataFrame(np.concatenate(predicted)).drop_duplicates().to_numpy()
    facts = facts[~among(facts, graph.parts.train)]
    hits = among(facts, as_set(np.concatenate([graph.parts.valid, graph.parts.test]))).cumsum()
    marks = MARKS[len(hits) >= MARKS]
    return pd.Series(hits[marks - 1] / marks, marks)


def drawing(curves: dict[tuple[str, int], pd.Series]) -> str:
    def text(x: float, y: float, words: str, colour: str = "#333") -> str:
        return f'<text x="{x:.0f}" y="{y:.0f}" fill="{colour}">{words}</text>'

    def x(count: float, length: int) -> float:
        return 50 + 380 * (length - 2) + 105 * np.log10(count / 100)

    parts = ['<rect width="100%" height="100%" fill="white"/>']
    for length in (2, 3):
        parts.append(text(x(100, length), 16, f"Length {length}: precision by new facts predicted"))
        parts += [text(x(n, length) - 18, 250, f"{n:,}") for n in (100, 1000, 10_000, 100_000)]
        for share in (0, 0.25, 0.5, 0.75, 1):
            left, y = x(100, length), 230 - 200 * share
            parts += [
                f'<path d="M{left} {y}h315" stroke="#ddd"/>',
                text(left - 32, y + 4, f"{share:.2f}"),
            ]
    for (name, length), curve in curves.items():
        points = " ".join(f"{x(n, length):.1f},{230 - 200 * p:.1f}" for n, p in curve.items())
        parts.append(
            f'<polyline points="{points}" fill="none" stroke="{COLOURS[name]}" stroke-width="2"/>'
        )
    for i, (name, colour) in enumerate(COLOURS.items()):
        parts.append(
            text(
                50 + 180 * i,
                278,
                f"— {name}" + (" search" if name == "default" else ", embedrule"),
                colour,
            )
        )
    frame = 'xmlns="http://www.w3.org/2000/svg" viewBox="0 0 790 290" style="font:12px sans-serif"'
    return "\n".join([f"<svg {frame}>", *parts, "</svg>\n"])


def main() -> None:
    graph = rulemine.read_graph(DATA / "fb15k")
    matcher, curves = Matcher(GraphIndex(graph.parts.train)), {}
    as_published = {
        "search": "embedrule",
        "min_support": 1,
        "min_confidence": 0,
        "min_head_coverage": 0,
    }
    row("search", "length", "rules", "mine", "precision at 1,000", "10,000", "100,000")
    for name in COLOURS:
        options = (
            {"model": "none"}
            if name == "default"
            else {"reuse": trained(name, graph), **as_published}
        )
        for length in (2, 3):
            run = rulemine.mine(graph, length=length, budget=20, no_metrics=True, **options)
            curve = curves[name, length] = precision(graph, matcher, run.rule_set)
            shares = (f"{curve.get(n, np.nan):.2f}" for n in (1000, 10_000, 100_000))
            row(
                name,
                length,
                f"{len(run.rules):,}",
                f"{run.about['seconds']['mine']:.0f} s",
                *shares,
            )
    (RUNS / "rule-precision.svg").write_text(drawing(curves), encoding="utf-8")


if __name__ == "__main__":
    main()
