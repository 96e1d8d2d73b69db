from hypothesis import given
from hypothesis import strategies as st

from rulemine.progress import percent
from rulemine.report.names import short_names
from rulemine.report.wording import public_settings


def test_paths_and_iris_are_cut_only_as_far_as_they_still_differ():
    expected = {
        "/film/film/estimated_budget./measurement_unit/money/currency": "estimated_budget.currency",
        "/film/film/country": "film/country",
        "/tv/program/country": "program/country",
        "http://example.org/terms#knows": "knows",
        "and/or": "and/or",
    }
    assert short_names(list(expected)) == list(expected.values())


@given(st.lists(st.text("/.ab#", min_size=1, max_size=8), unique=True, max_size=12))
def test_different_names_stay_different(names):
    assert len(set(short_names(names))) == len(names)


def test_a_percentage_never_rounds_to_always_or_never():
    shares = [0, 0.001, 0.125, 0.5, 0.999, 1]
    assert list(map(percent, shares)) == ["0%", "<1%", "13%", "50%", ">99%", "100%"]


def test_settings_leave_out_what_is_off_and_round_what_was_tuned():
    settings = {"reuse": False, "no_metrics": True, "edge_attribute": "relation", "budget": 60.0}
    training = {"n3": 0.035024710533402365, "inverses": False}
    about = {"settings": settings | dict.fromkeys(training), "training": training}
    assert public_settings(about | {"search": {"lengths": []}}) == {
        "--no-metrics": "yes",
        "--budget": "60",
        "--n3": "0.0350247",
        "--inverses": "no",
        "--length": "none",
    }
