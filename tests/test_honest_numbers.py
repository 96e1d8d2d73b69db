"""Numbers that would look good for a wrong reason: copying, selection, sampling and ties."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import rulemine
from rulemine.api import request
from rulemine.graph.index import GraphIndex
from rulemine.graph.steps import forwards
from rulemine.matching.counting import count_paths
from rulemine.mining import search
from tests.report.runs import data_of, page_of, text_of

FACT = ["subject", "relation", "object"]


def facts_of(table):
    return set(table[FACT].itertuples(index=False, name=None))


def random_pairs(count, entities, seed=0):
    drawn = np.random.default_rng(seed).integers(entities, size=(count, 2))
    return list(dict.fromkeys((f"e{s}", f"e{o}") for s, o in drawn if s < o))


@pytest.mark.parametrize("length", ["1-2", 2])
@pytest.mark.parametrize("is_mirror", [False, True])
def test_copying_earns_no_mrr_and_still_fills_a_gap(is_mirror, length):
    facts = [(s, "band", o) for s, o in random_pairs(1600, 250)]
    copies = [(o, r, s) if is_mirror else (s, "performer", o) for s, r, o in facts]
    missing = copies[::10]
    run = rulemine.mine([*facts, *set(copies) - set(missing)], model="none", length=length)
    assert run.about["predictors"]["calibrated"]
    assert run.metrics.query("task == 'both'")["mrr"].max() < 0.15
    assert run.rules.query("length == 1")["heldout_precision"].isna().all()

    inferred = run.infer(top=len(missing))
    assert facts_of(inferred) == set(missing)
    assert inferred["probability"].between(0.85, 0.96).all()
    subject, relation, object_, probability, reason = inferred.iloc[0, :5]
    assert reason.startswith("band(")
    for answers in (
        run.predict(subject, relation),
        run.predict(None, relation, object_),
        run.predict(subject, None, object_),
    ):
        assert (subject, relation, object_) in facts_of(answers.query("probability > 0.85"))
    assert run.explain(subject, relation, object_).probability == probability
    assert run.query(subject, relation).set_index("answer")["probability"][object_] == probability


def test_a_twin_does_not_make_a_second_value_probable():
    born = [(f"p{n}", "Born", f"town{n % 20}") for n in range(400)]
    lives = [(f"p{n}", "Lives", f"town{(n + (n % 7 == 0)) % 20}") for n in range(1, 400)]
    known = [(f"p{n}", "Knows", f"p{(n * 7 + 1) % 400}") for n in range(400)]
    run = rulemine.mine(born + lives + known, model="none", length=1)
    assert run.explain("p0", "Lives", "town0").probability > 0.8
    assert run.explain("p7", "Lives", "town7").probability < 0.3


def test_on_noise_heldout_precision_is_chance():
    entities, relations = 40, 30
    drawn = np.random.default_rng(0).integers([entities, relations, entities], size=(600, 3))
    facts = [(f"e{s}", f"r{r}", f"e{o}") for s, r, o in drawn]
    run = rulemine.mine(facts, model="none", length=2, min_support=1, min_confidence=0.06)
    chance = (len(run.split.valid) + len(run.split.test)) / (entities**2 * relations)
    assert run.rules["heldout_precision"].count() > 500
    assert 0.4 * chance < run.rules["heldout_precision"].mean() < 1.8 * chance
    unchecked = rulemine.mine(
        facts, model="none", length=2, min_support=1, min_confidence=0.06, no_metrics=True
    )
    counts = ["rule", "support", "body_size", "score"]
    pd.testing.assert_frame_equal(run.rules[counts], unchecked.rules[counts])


def people(count, extra=()):
    """Born and Lives each give Citizen, which gives Speaks."""
    facts = [(f"town{n}", "In", f"land{n % 5}") for n in range(10)]
    facts += [(f"land{n}", "Language", f"tongue{n}") for n in range(5)]
    for n in range(count):
        facts += [(f"p{n}", "Born", f"town{n % 10}"), (f"p{n}", "Lives", f"town{(n + 5) % 10}")]
        facts += [(f"p{n}", "Citizen", f"land{n % 5}"), (f"p{n}", "Speaks", f"tongue{n % 5}")]
    return [*facts, *extra]


def mine_quickly(facts):
    return rulemine.mine(facts, model="none", no_metrics=True, length=2)


@pytest.fixture(scope="module")
def estimated():
    """A run whose every count is scaled up from a hundredth of the graph."""

    def sampled(*arguments):
        return count_paths(*arguments).assign(share=0.01)

    def with_larger_heads(facts):
        index = GraphIndex(facts)
        index.relation_sizes *= 100
        return index

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(search, "count_paths", sampled)
        patch.setattr(request, "shared_index", with_larger_heads)
        return rulemine.mine(
            people(40, [("Ada", "Born", "town1")]), model="none", length=2, min_head_coverage=0
        )


def test_an_estimate_has_the_score_of_its_sample(estimated):
    rules = estimated.rules
    assert not rules["exact"].any() and rules["support"].max() == 4000
    assert np.allclose(rules["score"], rules["support"] / (rules["body_size"] + 500), atol=1e-3)
    argument = estimated.explain("Ada", "Citizen", "land1").rules[0]
    assert argument.score == pytest.approx(40 / 46) and not argument.exact


def test_the_predictors_smooth_an_estimate_too(estimated, tmp_path):
    estimated.save(tmp_path / "run")
    for run in (rulemine.load(tmp_path / "run"), replace(estimated, weights=None)):
        page = run.predictor.context.rules.for_step(forwards(run.graph.relations.number("Citizen")))
        assert 0.7 < page.score.max() <= 40 / 45


def test_an_estimate_is_marked_wherever_it_is_shown_or_chained(estimated):
    chained = estimated.infer(depth="all")
    assert len(chained) and chained["reason"].str.contains("holds for about").all()
    assert any("estimated counts" in notice for notice in chained.attrs["notices"])
    assert "about" in estimated.predict("Ada", "Citizen")["reason"][0]
    assert "certainty about" in str(estimated.explain("Ada", "Speaks", "tongue1"))
    assert not estimated.explain("Ada", "Citizen", "land1").to_frame()["exact"].any()
    page = page_of(estimated)
    assert "about" in text_of(page).split("Strongest findings")[1].split("Open")[0]
    assert "≈100%" in estimated._repr_html_()
    assert not any(data_of(page)["rules"]["columns"]["exact"])


@pytest.mark.parametrize("format", ["sql", "sparql", "cypher", "datalog"])
def test_an_exported_estimate_says_so(estimated, format, tmp_path):
    written = estimated.export(format, tmp_path / "rules.txt").rules
    assert (tmp_path / "rules.txt").read_text().count("estimated from a sample") == written > 0


@pytest.mark.parametrize("format", ["amie", "anyburl"])
def test_a_format_with_no_place_for_a_mark_gets_a_notice(estimated, format, tmp_path):
    written, notices = estimated.export(format, tmp_path / "rules.txt")
    assert f"{written} of these rules are estimated" in notices[-1]


@pytest.mark.parametrize("exceptions", [0, 1])
def test_chaining_leaves_a_tie_or_a_near_tie_open_and_says_so(exceptions):
    extra = [("Ada", "Born", "town1"), ("Ada", "Lives", "town2")]
    extra += [(f"x{n}", "Lives", "town0") for n in range(exceptions)]
    run = mine_quickly(people(200, extra))
    chained = run.infer(depth="all", relation=["Citizen", "Speaks"])
    assert "Ada" not in set(chained["subject"])
    tie = "Citizen(Ada, land1) or Citizen(Ada, land2)"
    assert any(tie in notice for notice in chained.attrs["notices"])
    explanation = run.explain("Ada", "Citizen", "land1")
    assert explanation.proof is None and tie in str(explanation)


def test_a_clear_winner_is_less_certain_for_its_rival_and_names_it():
    abroad = [("Lives", "town0"), ("Citizen", "land1")]
    born = [("Ada", "Born", "town1"), *((f"x{n}", *fact) for n in range(40) for fact in abroad)]
    alone, contested = (
        mine_quickly(people(200, facts)).infer(depth=1, relation="Citizen").set_index("subject")
        for facts in (born, [*born, ("Ada", "Lives", "town2")])
    )
    assert contested["object"]["Ada"] == "land1"
    assert contested["reason"]["Ada"].endswith("A weaker proof gives land2 instead.")
    assert contested["probability"]["Ada"] < 0.9 < alone["probability"]["Ada"]
