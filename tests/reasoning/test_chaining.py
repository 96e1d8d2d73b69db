import pytest

import rulemine
from rulemine.errors import OptionError
from rulemine.reasoning.proofs import Proof


def facts_of(table):
    return set(table[["subject", "relation", "object"]].itertuples(index=False, name=None))


def test_inferred_facts_fire_further_rules(towns):
    first = {("Ada", "Citizen", "land1"), ("Bo", "Speaks", "tongue2")}
    assert facts_of(towns.infer(depth=1)) == first
    assert facts_of(towns.infer(depth="all")) == first | {("Ada", "Speaks", "tongue1")}


def test_a_fact_is_less_certain_than_its_premises_and_names_them(towns):
    ada = towns.infer(depth=2).query("subject == 'Ada'")
    assert ada["depth"].tolist() == [1, 2]
    assert ada["probability"].iloc[1] < ada["probability"].iloc[0] < 1
    assert ada["reason"].iloc[1].startswith("Citizen(Ada, land1) [inferred] ∧ Language(land1, ")


def test_one_relation_is_still_reached_through_the_others(towns):
    assert set(towns.infer(depth=2, relation="Speaks")["subject"]) == {"Ada", "Bo"}


@pytest.fixture(scope="module")
def fallible(towns):
    """One rule, which holds for 40 of the 41 who are citizens."""
    return rulemine.check("Born(a, b) ∧ In(b, c) ⇒ Citizen(a, c)", towns.graph)


def test_only_confident_rules_take_part(fallible, tmp_path):
    none = fallible.infer(depth="all", min_confidence=1, out=tmp_path / "facts.csv")
    assert none.empty and list(none.columns) == list(fallible.infer(depth=1).columns)


def test_a_limit_ends_chaining_with_a_notice(towns):
    table = towns.infer(depth="all", max_facts=2)
    assert len(table) == 2 and not table.attrs["complete"]
    assert "limit of 2 new facts" in table.attrs["notices"][-1]
    assert "limit of 2 new" in str(towns.explain("Ada", "Speaks", "tongue1", max_facts=2))
    assert towns.infer(depth="all").attrs["complete"]


def test_a_literal_never_becomes_a_subject(tmp_path):
    pairs = [(f"<x:{a}>", f"<x:{b}>") for a in range(4) for b in range(4) if a != b]
    pairs += [("<x:0>", '"text"'), ("<x:0>", "<x:9>")]
    (tmp_path / "g.nt").write_text("".join(f"{s} <x:r> {o} .\n" for s, o in pairs))
    run = rulemine.mine(
        tmp_path / "g.nt", model="none", no_metrics=True, length=1, kinds="path", significance=1
    )
    assert facts_of(run.infer(depth="all")) == {("x:9", "x:r", "x:0")}


@pytest.mark.parametrize(
    "options", [{"depth": 0}, {"depth": "deep"}, {"min_confidence": 0.8}, {"max_facts": 10**6}]
)
def test_options_that_make_no_sense_are_refused(towns, options):
    with pytest.raises(OptionError, match="--depth"):
        towns.infer(**options)


def test_explain_shows_the_proof_down_to_known_facts(towns):
    explanation = towns.explain("Ada", "Speaks", "tongue1")
    citizen, language = explanation.proof.premises
    assert [premise.title for premise in citizen.premises] == [
        "Born(Ada, town1)",
        "In(town1, land1)",
    ]
    assert language.rule is None
    assert explanation.proof.certainty == towns.infer(depth=2)["probability"].iloc[-1]
    assert "\n    - Born(Ada, town1), known\n" in str(explanation)


def test_known_facts_and_those_out_of_reach_have_no_proof(towns):
    assert towns.explain("p1", "Speaks", "tongue1").proof is None
    assert towns.explain("Bo", "Citizen", "land1").proof is None
    assert towns.explain("Ada", "Speaks", "tongue1", depth=1).proof is None


def test_a_premise_that_is_used_again_is_proved_once():
    proof = Proof(("a", "r", "b"), "r(a, b)")
    for depth in range(1, 41):
        proof = Proof(proof.fact, proof.title, 1, depth, "rule", 1, (proof, proof))
    assert str(proof).count("by rule") == 40


def test_when_no_rule_is_confident_enough_the_best_confidence_is_named(fallible):
    notices = fallible.infer(depth="all", min_confidence=1).attrs["notices"]
    assert "best confidence of a rule is 0.975." in notices[-1]
    assert len(fallible.infer(depth="all", min_confidence=0.975))
