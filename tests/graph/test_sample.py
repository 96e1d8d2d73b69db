from pathlib import Path

from rulemine.graph.sample import sample_facts
from rulemine.readers.read import read_graph
from tests.readers.examples import facts_of


def test_the_csv_is_the_generated_sample():
    assert facts_of(Path(__file__).parents[2] / "data/sample.csv") == facts_of(None)


def test_the_seed_decides_the_sample():
    assert sample_facts(1) == sample_facts(1) != sample_facts(2)
    assert 2000 < len(read_graph()) < 5000


def test_adas_nationality_is_left_for_the_rules():
    facts = facts_of(None)
    assert {("Ada", "BornInCity", "Paris"), ("Paris", "CityOfCountry", "France")} <= facts
    assert not [fact for fact in facts if fact[:2] == ("Ada", "Nationality")]


def test_nationality_follows_birthplace_with_exceptions_and_gaps():
    value = {(subject, relation): object_ for subject, relation, object_ in sample_facts()}
    born = {person: city for (person, relation), city in value.items() if relation == "BornInCity"}
    pairs = [
        (value[city, "CityOfCountry"], value.get((p, "Nationality"))) for p, city in born.items()
    ]
    assert 0.85 < sum(country == recorded for country, recorded in pairs) / len(pairs) < 0.95
    assert any(recorded is None for _, recorded in pairs)
    assert any(recorded not in (None, country) for country, recorded in pairs)
