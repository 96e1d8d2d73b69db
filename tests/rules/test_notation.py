import pytest
from hypothesis import given
from hypothesis import strategies as st

from rulemine.rules.notation import NotAPath, Unreadable, parse_rule
from rulemine.rules.rule import Rule, Step

names = st.sampled_from(["r", "works at", "R&D", "size (kg)", "a, b", "/x/y./z", "is and", "=>"])


@given(st.lists(st.builds(Step, names, st.booleans()), min_size=1, max_size=4), names)
def test_a_printed_rule_reads_back(body, head):
    assert parse_rule(str(Rule(tuple(body), head))) == Rule(tuple(body), head)


@pytest.mark.parametrize(
    "text",
    [
        "P(b,a)&Q(b,c)=>H(a,c)",
        "Q (y, z) and P (y, x) -> H (x, z).",
        "P(?p, ?kid) ^ Q(?p, ?o) → H(?kid, ?o)",
        "?f  P  ?a  ?f  Q  ?b   => ?a  H  ?b",
        "?f Q ?b ?f P ?a => ?a H ?b",
        "H(X,Y) <= P(A,X), Q(A,Y)",
        "P(b, a) ? Q(b, c) ? H(a, c)",
        "P(b, a) & Q(b, c) => H(a, c)  # mine; a != c, R(a, b) => ?x",
        "?f  P  ?a  ?f  Q  ?b   => ?a  H  ?b # mine",
        "H(X, Y) :- Q(A, Y), P(A, X).",
    ],
)
def test_every_notation_gives_the_same_rule(text):
    assert str(parse_rule(text)) == "P(b, a) ∧ Q(b, c) ⇒ H(a, c)"


@pytest.mark.parametrize(
    "text",
    [
        "H(X,Q5) <= P(X,Q5)",
        "H(X,Paris,_Texas_(film)) <= P(X,A)",
        "H(X,male) <= ",
        "H(X,Alien_(film),_part_2) <= P(X,A)",
        "Ada  P  ?a   => ?a  H  Alien_(film)",
        "H(X,X) <= P(X,A), P(A,X)",
        "?a  P  ?b  ?a  Q  ?b   => ?a  H  ?b",
        "?a  P  <New York>   => ?a  H  Alien_(film)",
        "P(a, b) & Q(b, c) => H(a, b)",
        "P(a, b) & Q(c, d) => H(a, d)",
    ],
)
def test_other_shapes_are_told_from_paths(text):
    with pytest.raises(NotAPath):
        parse_rule(text.strip())


@pytest.mark.parametrize(
    "text",
    ["hello", "P(a, b)", "P(a, b) Q(b, c) => H(a, c)", "P(a, b) => H(a, b", "?a P => ?a H ?b", ""],
)
def test_a_slip_is_not_taken_for_a_rule(text):
    with pytest.raises(Unreadable):
        parse_rule(text)


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("P(b, a) & P(b, c) & a != c => H(a, c)", "comparison a != c"),
        ("a≠c ∧ P(b, a) ∧ P(b, c) ⇒ H(a, c)", "comparison a≠c"),
        ("H(X, Y) :- P(X, Y), X < Y.", "comparison X < Y"),
        ("?a P ?b ?a != ?b => ?a H ?b", r"comparison \?a != \?b"),
        ("P(a, b) & not R(b,c) => H(a, c)", "negation 'not R'"),
        ("P(a, b) ∧ ¬R(b, c) ⇒ H(a, c)", "negation"),
        ("WorksAt(person, firm) => H(person, firm)", r"or \?person"),
    ],
)
def test_what_is_no_path_is_told_why(text, why):
    with pytest.raises(NotAPath, match=why):
        parse_rule(text)
