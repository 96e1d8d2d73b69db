"""The combined predictor: its MRR, what `predict` and `infer` find, and its probabilities."""

from dataclasses import replace

import numpy as np
import pandas as pd
from common import DATA, FB, RUNS, filtered_mrr, main, mine, reuse, row, timed

import rulemine
from rulemine.graph.arrays import as_set

FACT = ["subject", "relation", "object"]
QUERIES = 2000


def combined() -> None:
    cost, about = mine("fb-1-3", FB, f"--length 1-3 {reuse('fb-2')}")
    row("fb15k-237, --length 1-3", cost, about["seconds"], filtered_mrr("fb-1-3"))


def longer() -> None:
    cost, about = mine("wn-1-5", DATA / "wn18rr", f"--length 1-5 {reuse('wn18rr')}")
    row("wn18rr, --length 1-5", cost, about["seconds"], filtered_mrr("wn-1-5"))


def thorough() -> None:
    for graph, length in {"fb15k-237": "1-3", "wn18rr": "1-5", "codex-m": "1-3"}.items():
        name, options = f"{graph}-thorough", f"--length {length} --model complex --thorough"
        cost, about = mine(name, DATA / graph, options)
        row(f"{graph}, {options}", cost, about["seconds"], filtered_mrr(name))


def without_test(name: str) -> tuple[rulemine.Run, pd.DataFrame]:
    """A run that knows only train and valid, and its test facts. Test shaped nothing in it."""
    run = rulemine.load(RUNS / name)
    known = as_set(np.concatenate([run.split.train, run.split.valid]))
    seen = run.graph.entities.ids[np.unique(known[:, ::2])]
    graph = replace(run.graph, facts=known)
    return replace(run, graph=graph), graph.name(run.split.test).assign(
        seen=lambda test: test["subject"].isin(seen) & test["object"].isin(seen)
    )


def predict() -> None:
    """On a sample of the test queries. An answer past the first 100 counts as 0."""
    run, test = without_test("fb-1-3")
    reciprocal, seconds = [], {"subject": [], "object": []}
    for n, fact in enumerate(test.sample(QUERIES, random_state=0).to_dict("records")):
        wanted = ("subject", "object")[n % 2]
        question = {part: fact[part] for part in FACT if part != wanted}
        if not fact["seen"]:
            reciprocal.append(0.0)
            continue
        if n < 200:
            seconds[wanted].append(timed(run.predict, **question)[1])
        others = test[(test[list(question)] == pd.Series(question)).all(axis=1)][wanted]
        answers = run.predict(**question, top=100)[wanted]
        answers = answers[(answers == fact[wanted]) | ~answers.isin(others)].tolist()
        reciprocal.append(1 / (1 + answers.index(fact[wanted])) if fact[wanted] in answers else 0)
    error = np.std(reciprocal) / QUERIES**0.5
    row(
        "predict",
        f"MRR {np.mean(reciprocal):.3f} ± {error:.3f}",
        *(f"{1000 * np.median(own):.0f} ms for the {side}" for side, own in seconds.items()),
    )


def infer() -> None:
    """Also the calibration curve."""
    run, test = without_test("fb-1-3")
    facts, seconds = timed(run.infer, top=10_000)
    hit = facts.merge(test, on=FACT, how="left", indicator=True)["_merge"] == "both"
    row(
        "infer --top 10000",
        f"{seconds:.0f} s",
        *(f"{hit[:n].mean():.1%} of {n:,}" for n in (100, 1000, 10_000)),
    )
    row("probability", "facts", "mean probability", "share in test")
    for band, some in facts.groupby(pd.cut(facts["probability"], np.linspace(0, 1, 11).round(1))):
        row(band, len(some), f"{some['probability'].mean():.2f}", f"{hit[some.index].mean():.2f}")


def true_or_false() -> None:
    """CoDEx-S has false facts that its authors checked. One threshold is chosen on valid."""
    folder = DATA / "codex-s"
    mine("codex-s", folder, "--length 1-2")
    run = rulemine.load(RUNS / "codex-s")
    run = replace(run, graph=replace(run.graph, facts=run.split.train))
    entities, relations = run.graph.entities, run.graph.relations

    def judged(part: str) -> tuple[np.ndarray, np.ndarray]:
        true, false = (
            rulemine.read_graph(folder / f"{part}{kind}.txt.gz").to_frame()
            for kind in ("", "_negatives")
        )
        chances = [
            run.predictor.probabilities(
                np.array([[entities.number(s), relations.number(r), entities.number(o)]])
            )[0]
            for s, r, o in pd.concat([true, false]).to_numpy()
        ]
        return np.array(chances), np.arange(len(chances)) < len(true)

    chances, truth = judged("valid")
    threshold = max(chances, key=lambda least: ((chances >= least) == truth).mean())
    chances, truth = judged("test")
    row(
        "codex-s, true or false",
        f"threshold {threshold:.2g}",
        f"accuracy {((chances >= threshold) == truth).mean():.3f}",
    )


if __name__ == "__main__":
    main(__doc__, combined, longer, thorough, predict, infer, true_or_false)
