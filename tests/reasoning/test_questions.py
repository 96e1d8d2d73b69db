import pytest

from rulemine.errors import OptionError, UnknownNameError
from rulemine.reasoning import questions


def test_proven_answers_come_first_with_their_paths(towns):
    answers = towns.query("Bo", "Citizen", "Language")
    assert answers.iloc[0].tolist() == [
        *("tongue2", 1, True, "Citizen(Bo, land2) ∧ Language(land2, tongue2)")
    ]
    assert not answers["proven"][1:].any() and answers["answer"].is_unique
    assert answers["probability"].is_monotonic_decreasing


def test_a_missing_edge_is_crossed_with_the_predicted_one(towns):
    best = towns.query("Ada", "Citizen", "Language").iloc[0]
    predicted = towns.predict(subject="Ada", relation="Citizen").iloc[0]
    assert (best["answer"], best["proven"]) == ("tongue1", False)
    assert best["probability"] == pytest.approx(predicted["probability"])
    assert best["path"].startswith("Citizen(Ada, land1) [predicted, ")


def test_the_proven_answers_are_those_of_a_join(towns):
    facts = towns.graph.to_frame().set_index("subject")
    born = facts.query("relation == 'Born' and object in ['town1', 'town6']")
    answers = towns.query("land1", "^In", "^Born", top=1000)
    assert set(answers.query("proven")["answer"]) == set(born.index)
    assert towns.query("land1", "^In", "^Born", top=2).attrs["proven"] == len(born)


def test_a_relations_own_name_goes_before_the_mark_for_backwards(towns):
    assert towns.query("p0", "^Odd")["path"][0] == "^Odd(p0, p1)"
    assert towns.query("p1", "^^Odd")["answer"][0] == "p0"


def test_a_bad_question_says_what_is_wrong(towns):
    with pytest.raises(UnknownNameError, match="Did you mean 'Born'"):
        towns.query("Ada", "^Bron")
    with pytest.raises(OptionError, match="at least one step"):
        towns.query("Ada")


@pytest.mark.parametrize("entity", ["Ada", "Bo"])
def test_answers_far_less_probable_than_the_best_are_left_out(towns, monkeypatch, entity):
    monkeypatch.setattr(questions, "FLOOR", 0)
    every = towns.query(entity, "Citizen", "Language")
    monkeypatch.setattr(questions, "FLOOR", 0.1)
    kept = towns.query(entity, "Citizen", "Language")
    assert kept.equals(every[every["probability"] >= 0.1 * every["probability"][0]])
    assert 0 < len(kept) < len(every)
