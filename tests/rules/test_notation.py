import pytest
from hypothesis import given
from hypothesis import strategies as st

from rulemine.rules.notation import NotARule, UnsupportedRule, is_amie, parse_rule
from rulemine.rules.rule import Atom, Constant, Rule, normalised, path_rule
from tests import horn

names = st.sampled_from(["r", "works at", "R&D", "size (kg)", "a, b", "/x/y./z", "is and", "=>"])
constants = st.text(' ?ab_"\\(),&#=><!∧⇒\n', max_size=12).map(Constant)


@given(st.lists(st.tuples(names, st.booleans()), min_size=1, max_size=4), names)
def test_a_printed_path_reads_back(body, head):
    relations = {head, *dict(body)}
    assert parse_rule(str(path_rule(head, body)), relations) == path_rule(head, body)


@given(horn.rules())
def test_a_printed_rule_of_any_shape_reads_back(rule):
    assert parse_rule(str(rule)) == rule == normalised(rule)


@given(names, constants, constants, constants)
def test_a_constant_may_hold_any_text(name, one, other, third):
    rule = Rule(Atom("a", name, third), (Atom("a", name, one), Atom(other, "s", "a")))
    assert parse_rule(str(rule), {name}) == rule
    assert not is_amie(str(rule))


@pytest.mark.parametrize(
    "text",
    [
        "P(b,a)&Q(b,c)=>H(a,c)",
        "Q (y, z) and P (y, x) -> H (x, z).",
        "P(?p, ?kid) ^ Q(?p, ?o) → H(?kid, ?o)",
        "?f  P  ?a  ?f  Q  ?b   => ?a  H  ?b",
        "?f Q ?b ?f P ?a => ?a H ?b",
        "Q(?f,?b) P(?f,?a)  => H(?a,?b)",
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
    ("text", "printed"),
    [
        ("H(X,Q5) <= P(X,Q5)", 'P(a, "Q5") ⇒ H(a, "Q5")'),
        ("H(X,f) <= P(m,X)", 'P("m", a) ⇒ H(a, "f")'),
        ("H(X,Paris,_Texas_(film)) <= P(X,A)", 'P(a, b) ⇒ H(a, "Paris,_Texas_(film)")'),
        ("H(Alien_(film),_2,Y) <= P(Y,A)", 'P(a, b) ⇒ H("Alien_(film),_2", a)'),
        ("H(X,me_myself_i) <= P(X,A), P(A,X)", "P(a, b) ∧ P(b, a) ⇒ H(a, a)"),
        ("?a  P  <New York>   => ?a  H  Alien_(film)", 'P(a, "<New York>") ⇒ H(a, "Alien_(film)")'),
        ("x  P  ?b   => y  H  ?b", 'P("x", a) ⇒ H("y", a)'),
        ('?a P "New York"@en => ?a H x', r'P(a, "\"New York\"@en") ⇒ H(a, "x")'),
        ("<P>(?a,<Q5>)  => <H>(?a,<Q6>)", '<P>(a, "<Q5>") ⇒ <H>(a, "<Q6>")'),
        ("?a  P  ?b  ?a  Q  ?b   => ?a  H  ?b", "P(a, b) ∧ Q(a, b) ⇒ H(a, b)"),
        ("Q(y, _) & P(x, y) => H(x, y)", "P(a, b) ∧ Q(b, _) ⇒ H(a, b)"),
        ("P(a, b) & Q(c, d) => H(a, d)", "P(a, c) ∧ Q(d, b) ⇒ H(a, b)"),
        ("a≠c ∧ P(b, a) ∧ P(b, c) ⇒ H(a, c)", "P(b, a) ∧ P(b, c) ∧ a ≠ c ⇒ H(a, c)"),
        ("?a P ?b ?a != ?b => ?a H ?b", "P(a, b) ∧ a ≠ b ⇒ H(a, b)"),
        ("H(X, Y) :- P(X, Y), X < Y.", "P(a, b) ∧ a < b ⇒ H(a, b)"),
        (
            "P(x,n)&n<=2.5&Q(x,d)&d>2020-01-31->H(x,no)",
            'P(a, b) ∧ b ≤ 2.5 ∧ Q(a, c) ∧ c > 2020-01-31 ⇒ H(a, "no")',
        ),
    ],
)
def test_other_shapes_are_read(text, printed):
    assert str(parse_rule(text)) == printed


@pytest.mark.parametrize(
    "text",
    [
        *("hello", "", "P(a, b)", "P(a, b) => H(a, b", "?a P => ?a H ?b", "P(a) => H(a, a)"),
        *("P(a, b) Q(b, c) => H(a, c)", 'P(a, "x") Q(a, c) => H(a, c)', "P(a, b) => a != b"),
        *("P(a, b, c) => H(a, b)", "P(a, b) & b > tall => H(a, b)", "P(a, b) => H(a, b) & G(a, b)"),
        "P(a, Paris) Q(a, Rome) => H(a, Bern)",
    ],
)
def test_a_slip_is_not_taken_for_a_rule(text):
    with pytest.raises(NotARule):
        parse_rule(text)


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("P(a, b) & not R(b,c) => H(a, c)", "negation 'not R'"),
        ("P(a, b) ∧ ¬R(b, c) ⇒ H(a, c)", "negation"),
        ("P(a, b) => H(a, c)", "variable c is in no atom"),
        ("P(a, b) => H(a, _)", "variable _ is in no atom"),
        ("H(X,male) <= ", "variable X is in no atom"),
    ],
)
def test_what_cannot_be_counted_is_told_why(text, why):
    with pytest.raises(UnsupportedRule, match=why):
        parse_rule(text)
