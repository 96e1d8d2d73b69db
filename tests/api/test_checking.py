import re

import networkx as nx
import pandas as pd
import pytest

import rulemine
from rulemine.errors import InputError, OutputError
from tests.exports.awkward import run_with
from tests.graphs import triples

FAMILY = triples("ma child al, ma child bo, al sibling bo, pa child cy")
SIBLINGS = "child(b, a) ∧ child(b, c) ⇒ sibling(a, c)"
COUNTED = ["rule", "score", "support", "body_size", "head_coverage", "pca_confidence"]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    run = run_with(("=it's", "'a; b, c", "1-2"), "free")
    return run.saved_in(tmp_path_factory.mktemp("run"))


def check_text(tmp_path, text, graph=FAMILY, **options):
    (tmp_path / "rules.txt").write_text(text, encoding="utf-8")
    return rulemine.check(tmp_path / "rules.txt", graph, **options)


def test_a_run_on_its_own_graph_gives_its_own_numbers(run):
    for rules in (run, run.folder):
        table = rulemine.check(rules, run.graph).rules
        assert table[COUNTED].equals(run.rules[COUNTED].reset_index(drop=True))
        assert list(table.columns[: run.rules.shape[1]]) == list(run.rules.columns)
        assert table["given_rank"].tolist() == run.rules["rank"].tolist()


def test_rules_come_back_from_a_spreadsheet(run, tmp_path):
    table = pd.read_csv(run.folder / "rules.csv").replace({True: "WAHR", "1-2": "01. Feb"})
    table["score"] = run.rules["score"].to_numpy()
    text = table.to_csv(sep=";", decimal=",", index=False, lineterminator="\r\n")
    (tmp_path / "saved.csv").write_bytes(f"Our rules;;\r\n{text};;;\r\n".encode("utf-16"))
    run.export("xlsx", tmp_path / "run.xlsx")
    for path, encoding in [
        (run.folder / "rules.csv", "utf-8"),
        (tmp_path / "saved.csv", "utf-16"),
        (tmp_path / "run.xlsx", "utf-8"),
    ]:
        found = rulemine.check(path, run.graph, variables="free", rules_encoding=encoding).rules
        assert found[COUNTED].equals(run.rules[COUNTED].reset_index(drop=True))
        assert found["given_score"].tolist() == pytest.approx(found["score"].tolist())


def test_numbers_are_read_in_any_locale(tmp_path):
    text = f"rule;support;body_size;confidence\n{SIBLINGS};1.234;2 468;50,0%\n"
    row = check_text(tmp_path, text).rules.iloc[0]
    assert row[["given_support", "given_body_size", "given_confidence"]].tolist() == [
        1234,
        2468,
        0.5,
    ]
    with pytest.raises(InputError, match="line 2: support must be a whole number"):
        check_text(tmp_path, text.replace("1.234", "many"))


def test_typed_rules_are_counted_unless_they_are_no_horn_rules(tmp_path):
    checked = check_text(
        tmp_path,
        "# ours\n1. child(p, x) & child(p, y) => sibling(x, y)\n\nchild(ma, x) => sibling(x, bo)\n"
        "child(a, b) & not child(b, a) => sibling(a, b)\nchild(a, b) => child(a, c)\n"
        "child(a, b) => child(a, b)\n",
    )
    assert checked.rules[["rule", "support", "body_size"]].to_numpy().tolist() == [
        ["child(a, b) ⇒ child(a, b)", 3, 3],
        ['child("ma", a) ⇒ sibling(a, "bo")', 1, 2],
        [SIBLINGS, 1, 2],
    ]
    assert not checked.rules.columns.str.startswith("given_").any()
    assert [place[-1] for place in checked.skipped["place"]] == ["5", "6"]


def test_amies_output_is_counted_as_amie_counts(tmp_path):
    checked = check_text(
        tmp_path,
        "Loading files... \nUsing HeadCoverage as pruning metric with minimum threshold 0.01\n"
        "Rule\tHead Coverage\tStd Confidence\tPCA Confidence\tPositive Examples\tBody size\n"
        "?e  <child>  ?a  ?e  <child>  ?b   => ?a  <sibling>  ?b\t1\t0,2\t-1\t1\t5\n"
        "Mining done in 0.1 s\n1 rules mined.\n",
    )
    row = checked.rules.iloc[0]
    assert (row["rule"], row["body_size"], row["given_body_size"]) == (SIBLINGS, 5, 5)
    assert row["confidence"] == row["given_confidence"] == 0.2


@pytest.mark.parametrize("line", ["4\t1\t0.25\t{}", "4.0;1.0;0,25;{}", '4,1,2.5E-1,"{}"'])
def test_anyburls_numbers_never_become_part_of_a_name(line, tmp_path):
    row = check_text(tmp_path, line.format("sibling(X,Y) <= child(A,X), child(A,Y)")).rules.iloc[0]
    assert (row["rule"], row["given_body_size"], row["given_confidence"]) == (SIBLINGS, 4, 0.25)


def test_a_file_with_no_rule_to_count_gives_an_empty_table(tmp_path):
    checked = check_text(tmp_path, "9\t3\t0.33\tsibling(X,bo) <= \n", out=tmp_path / "o")
    assert (len(checked.rules), len(checked.skipped)) == (0, 1)
    assert "support" in pd.read_csv(tmp_path / "o" / "rules.csv")


def test_a_relation_that_the_graph_lacks_gives_no_support_and_a_hint():
    checked = rulemine.check(
        ["chlid(b, a) => sibling(a, b)", "child(b, a) => parent(a, b)"], FAMILY
    )
    assert sorted(checked.rules[["support", "body_size"]].to_numpy().tolist()) == [[0, 0], [0, 3]]
    assert "Did you mean 'child'" in checked.about["notices"][0]


def test_a_slip_names_its_line_and_writes_nothing(tmp_path):
    with pytest.raises(InputError, match=r"rules.txt, line 2: .*not an atom"):
        check_text(tmp_path, f"{SIBLINGS}\nchild(a, b) => sibling\n", out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_check_replaces_only_an_earlier_check(run, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    rulemine.check([SIBLINGS], FAMILY, out=tmp_path)
    rulemine.check(["child(a, b) => sibling(a, b)"], FAMILY, out=tmp_path)
    assert pd.read_csv(tmp_path / "rules.csv")["length"].tolist() == [1]
    assert (tmp_path / "notes.txt").read_text() == "mine"

    (own := tmp_path / "own").mkdir()
    (own / "check.json").write_text("{}")
    for folder in (own, run.folder):
        before = {path: path.read_bytes() for path in folder.iterdir()}
        with pytest.raises(OutputError, match=r"no record|run's own files"):
            rulemine.check([SIBLINGS], FAMILY, out=folder)
        assert {path: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.parametrize(
    "text",
    [
        "# the first, rule\n{}\n",
        "{} # the first, rule\n",
        "#;rule;support\n# ours; not theirs\n1;{};1\n",
    ],
)
def test_a_comment_is_neither_a_header_nor_a_rule(tmp_path, text):
    assert check_text(tmp_path, text.format(SIBLINGS)).rules["rule"].tolist() == [SIBLINGS]


def test_rules_may_be_a_string_a_series_or_an_earlier_check(tmp_path):
    earlier = rulemine.check(SIBLINGS, FAMILY, variables="free", out=tmp_path)
    for rules, body_size in [(pd.Series([SIBLINGS]), 2), (earlier, 5), (tmp_path, 5)]:
        assert rulemine.check(rules, FAMILY).rules["body_size"].tolist() == [body_size]


def test_a_guess_at_the_variables_is_admitted(tmp_path):
    (notice,) = rulemine.check(SIBLINGS, FAMILY).about["notices"]
    assert notice == "Assumed --variables distinct."
    amie = "Rule\tSupport\n?e  child  ?a  ?e  child  ?b   => ?a  sibling  ?b\t1\n"
    (notice,) = check_text(tmp_path, amie).about["notices"]
    assert "Assumed --variables free" in notice and "add --variables distinct" in notice
    assert check_text(tmp_path, amie, variables="free").about["notices"] == []


TREE = [(f"p{n}", "parent", f"p{2 * n + side}") for n in range(1, 8) for side in (0, 1)]
SHOP = [
    *(("c1", "signup", "2019-05-01"), ("c2", "signup", "2021-05-01"), ("c1", "tier", "gold")),
    *(("c2", "tier", "basic"), ("c1", "not in", "c2"), ("c1", "Size (m) & more", "c2")),
]


def test_rules_define_a_relation_that_has_no_facts():
    rules = ["parent(a, b) => ancestor(a, b)", "parent(a, b) & ancestor(b, c) => ancestor(a, c)"]
    found = rulemine.check(rules, TREE).infer(depth="all")
    expected = nx.transitive_closure(nx.DiGraph((s, o) for s, _, o in TREE)).edges
    assert set(zip(found["subject"], found["object"], strict=True)) == set(expected)
    assert (found["probability"] == 1).all()


def test_a_mined_rule_is_no_definition_where_its_head_is_lacking():
    rules = pd.DataFrame({"rule": ["parent(a, b) => likes(a, b)"], "confidence": [0.2]})
    assert rulemine.check(rules, TREE).infer().empty


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ("Customer(c) & signup(c, x)", "'Customer(c)'"),
        ("signup(c, x) & x >= 1,000", "'x >= 1,000'"),
        ("signup(c, x) & x >= 1,000 & tier(c, y)", "'x >= 1,000'"),
        ("signup(c, x) & x != New York & tier(c, y)", "'x != New York'"),
        ("signup(c, x) & x != 'Paris'", "x != 'Paris'"),
        ("signup(c, x) & x + 1 > 18 & tier(c, y)", "'x + 1 > 18'"),
        ("signup(c, x) & & tier(c, y)", "'&'"),
        ("signup(c, x) & x < 2020-13-45", "2020-13-45"),
        ("tier(c, A)", '"A"'),
    ],
)
def test_a_literal_that_does_not_parse_is_named(body, named):
    with pytest.raises(rulemine.RulemineError, match=re.escape(named)):
        rulemine.check([f"{body} => tier(c, gold)"], SHOP)


def test_a_relation_of_the_graph_may_look_like_notation():
    checked = rulemine.check(["not in(a, b) => Size (m) & more(a, b)"], SHOP)
    assert checked.rules["support"].tolist() == [1]


def test_a_number_is_no_bound_for_dates():
    checked = rulemine.check(["signup(c, d) & d < 2020 => tier(c, gold)"], SHOP)
    assert any("No value of signup is a number" in notice for notice in checked.notices)
    assert "not both numbers" in str(checked.explain("c2", "tier", "gold"))


def test_near_misses_are_rules_for_the_value_that_was_asked():
    rules = ["signup(c, _) => tier(c, basic)", "not in(c, _) => tier(c, gold)"]
    (miss,) = rulemine.check(rules, SHOP).explain("c2", "tier", "gold").near_misses
    assert miss.rule.endswith('"gold")')
