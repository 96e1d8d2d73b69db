from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import rulemine
from rulemine.errors import OptionError, UnknownNameError
from rulemine.prediction.listing import LISTED
from rulemine.prediction.queries import Queries, in_rounds
from tests.graphs import planted

FACT = ["subject", "relation", "object"]


@pytest.fixture(scope="module")
def inferred(sample_run):
    return sample_run.infer(top=400)


def as_set(table):
    return set(table[FACT].itertuples(index=False, name=None))


def test_the_combination_is_no_worse_than_either_part(sample_run):
    metrics = sample_run.metrics.query("setting == 'filtered'")
    mrr = metrics.pivot(index="task", columns="predictor", values="mrr")
    assert list(mrr.index) == ["both", "object", "relation", "subject"]
    assert (mrr["combined"] > mrr[["embedding", "rules"]].max(axis=1) - 0.03).all()


def test_ada_is_french_because_she_was_born_in_paris(sample_run):
    best = sample_run.predict(subject="Ada", relation="Nationality").iloc[0]
    assert best["object"] == "France"
    assert "BornInCity(Ada, Paris) ∧ CityOfCountry(Paris, France)" in best["reason"]
    assert sample_run.predict(subject="Ada", object="France")["relation"][0] == "Nationality"
    assert "Ada" in sample_run.predict(relation="Nationality", object="France")["subject"].tolist()


def test_a_long_list_of_answers_begins_with_the_short_one(sample_run):
    short, long = (sample_run.predict("Ada", "Sibling", top=top) for top in (5, LISTED + 50))
    assert long["object"].nunique() == LISTED + 50
    assert long["probability"].is_monotonic_decreasing
    pd.testing.assert_frame_equal(long.head(5), short, rtol=1e-4)


def test_inferred_facts_are_new_and_best_first(sample_run, inferred):
    assert len(as_set(inferred)) == 400
    assert not as_set(inferred) & as_set(sample_run.graph.to_frame())
    assert inferred["probability"].is_monotonic_decreasing
    assert inferred["probability"].between(0, 1).all()


def test_infer_predict_and_explain_agree_on_a_probability(sample_run, inferred):
    for s, r, o, probability in inferred[[*FACT, "probability"]].to_numpy()[::100]:
        predicted = sample_run.predict(s, r, top=LISTED).set_index("object")["probability"]
        assert predicted[o] == pytest.approx(probability, rel=1e-3)
        assert sample_run.explain(s, r, o).probability == pytest.approx(probability, rel=1e-3)


def test_a_fact_has_the_same_probability_from_its_object(sample_run, inferred):
    for s, r, o, probability in inferred[[*FACT, "probability"]].to_numpy()[:100:20]:
        predicted = sample_run.predict(None, r, o).set_index("subject")["probability"]
        followed = sample_run.query(o, f"^{r}", top=500).set_index("answer")["probability"]
        assert predicted.is_monotonic_decreasing
        assert [predicted[s], followed[s]] == pytest.approx([probability] * 2, rel=1e-3)


def test_infer_stops_where_its_guesses_are_far_below_the_best(sample_run, inferred):
    default = sample_run.infer()
    assert 50 < len(default) < 400
    assert default["probability"].min() > default["probability"][:10].mean() / 4
    assert len(as_set(default.head(100)) & as_set(inferred.head(100))) >= 95
    likely = sample_run.infer(min_probability=0.5)
    assert as_set(likely) == as_set(inferred.query("probability >= 0.5"))


def test_a_one_valued_relation_gets_one_value(sample_run):
    inferred = sample_run.infer(relation="BornInCity", top=500)
    assert len(inferred) and inferred["subject"].is_unique


def test_queries_are_spent_on_the_steps_with_the_best_answers():
    steps, weights = np.repeat(np.arange(20), 200), np.tile(np.linspace(1, 0, 200), 20)
    queries, best = Queries(steps, np.arange(4000), np.ones(4000), weights), np.zeros(4000)
    asked = []
    for rows in in_rounds(queries, best, 1000):
        best[rows] = np.where(steps[rows] == 7, 0.9, 0.1)
        asked += rows.tolist()
    assert len(set(asked)) == len(asked) < 1200
    assert set(range(1400, 1600)) <= set(asked)


def test_infer_gives_no_second_birthplace(sample_run):
    facts = sample_run.graph.to_frame().query("relation == 'BornInCity'")
    inferred = sample_run.infer(relation="BornInCity")
    assert set(inferred["relation"]) == {"BornInCity"}
    assert not set(inferred["subject"]) & set(facts["subject"])


def test_a_column_names_the_relations_that_already_link_the_pair(sample_run, inferred):
    known = as_set(sample_run.graph.to_frame())
    for row in inferred.itertuples():
        links = {r for s, r, o in known if (s, o) == (row.subject, row.object)}
        links |= {f"^{r}" for s, r, o in known if (o, s) == (row.subject, row.object)}
        assert set(filter(None, row.already_linked_by.split("; "))) == links
    assert (inferred["already_linked_by"] != "").any()


def foretold(run):
    """The fit has seen train and valid, so with those known it should foretell test.

    A missing mirror can't be in test, since mirrors are held out together.
    """
    split, name = run.split, run.graph.name
    known = rulemine.read_graph(pd.concat([name(split.train), name(split.valid)]))
    inferred, test = replace(run, graph=known).infer(top=800), as_set(name(split.test))
    links = zip(inferred["relation"], inferred["already_linked_by"], strict=True)
    inferred = inferred[[f"^{relation}" not in others for relation, others in links]].head(600)
    hits = [fact in test for fact in inferred[FACT].itertuples(index=False, name=None)]
    return hits, inferred["probability"]


def test_probabilities_match_the_share_of_candidates_in_test(sample_run):
    """Over three splits, since one has too few test facts to tell."""
    runs = [sample_run, *(rulemine.mine(length=2, seed=seed) for seed in (1, 2))]
    hits, probabilities = np.mean([foretold(run) for run in runs], axis=0)
    assert hits.sum() == pytest.approx(probabilities.sum(), rel=0.25)
    assert hits[:100].mean() == pytest.approx(probabilities[:100].mean(), abs=0.2)
    assert hits[:100].mean() > 2 * hits[300:].mean()


def test_a_literal_is_never_a_subject(tmp_path):
    lines = [f'<x:{i}> <x:code> "{i}" .\n<x:{i}> <x:same> "{i}" .\n' for i in range(20)]
    lines += [
        f"<x:{i}> <x:same> <x:{i + 1}> .\n<x:{i + 1}> <x:same> <x:{i}> .\n" for i in range(20)
    ]
    (tmp_path / "g.nt").write_text("".join(lines))
    run = rulemine.mine(tmp_path / "g.nt", model="none")
    subjects = [
        *run.infer()["subject"],
        *run.predict(relation="x:same", object="x:3", top=99)["subject"],
    ]
    assert subjects
    assert not any(subject.startswith('"') for subject in subjects)
    with pytest.raises(OptionError, match="is a value"):
        run.predict('"3"', "x:same")


@pytest.mark.parametrize("options", [{"no_metrics": True}, {}])
def test_rules_alone_predict_with_or_without_a_fit(options):
    run = rulemine.mine(planted(2), length=2, model="none", **options)
    assert run.predict("e0.10", "head")["object"][0] == "e2.10"
    missing = {(f"e0.{i}", "head", f"e2.{i}") for i in range(0, 300, 10)}
    assert len(as_set(run.infer(relation="head", top=20)) & missing) == 20


def test_an_unknown_name_gets_the_nearest_known_one(sample_run):
    with pytest.raises(UnknownNameError, match="'Nationality'"):
        sample_run.predict("Ada", "nationalty")


def test_one_or_three_names_are_no_question(sample_run):
    for names in (["Ada"], ["Ada", "Nationality", "France"]):
        with pytest.raises(OptionError, match="exactly two"):
            sample_run.predict(*names)
