import numpy as np
import pytest

from rulemine.graph.names import Names


@pytest.mark.parametrize("typed", ["zoë", " zoë ", "<zoë>", "zoe\u0308"])
def test_an_id_in_any_spelling_goes_before_a_display_name(typed):
    names = Names("entity", np.array(["p1", "zoë"], object), np.array(["zoë", "Z"], object), 2)
    assert names.number(typed) == names.find(typed) == names.only(typed, names.matches(typed)) == 1
