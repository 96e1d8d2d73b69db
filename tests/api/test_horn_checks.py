"""`check` on rules that are no plain paths, and what can then be asked of them."""

import gzip
from urllib.parse import quote

import pytest

import rulemine
from rulemine.errors import InputError, OptionError
from rulemine.matching import counting
from tests.graphs import triples

PEOPLE = triples(
    "ada sex f, bo sex m, cy sex f, di sex f, ada age 30, bo age 9, cy age 41, di age 7, "
    "ada role mother, di role child, ada knows bo, bo knows ada, cy knows bo, ada likes bo"
)
MOTHERS = 'sex(a, "f") ∧ age(a, b) ∧ b ≥ 18 ⇒ role(a, "mother")'
CARERS = 'role(a, "mother") ∧ knows(a, _) ⇒ is(a, "carer")'


def assert_counts_as_given(checked, count):
    rules = checked.rules
    assert (len(rules), len(checked.skipped), checked.about["variables"]) == (count, 0, "free")
    for column in ("support", "body_size", "head_coverage", "pca_confidence"):
        if f"given_{column}" in rules:
            given = rules.dropna(subset=f"given_{column}")
            assert given[column].tolist() == pytest.approx(
                given[f"given_{column}"].tolist(), abs=1e-6
            )
    assert rules["given_support"].notna().all()


@pytest.mark.parametrize("name", ["default", "maxad-4", "const-2", "const-3"])
def test_every_rule_of_amie_gets_amies_counts(shared, name):
    file = shared / f"expected/amie-codex-s-{name}.txt"
    checked = rulemine.check(file, shared / "data/codex-s")
    assert_counts_as_given(checked, file.read_text().count("=>"))
    assert checked.rules["given_body_size"].notna().all()


def test_amies_rules_with_two_links_get_its_counts(shared):
    file = shared / "expected/amie-fb15k-237-default.txt.gz"
    checked = rulemine.check(file, shared / "data/fb15k-237")
    assert_counts_as_given(checked, gzip.decompress(file.read_bytes()).count(b"=>"))


@pytest.mark.parametrize("name", ["datalog", "header-mid-line", "prefixes"])
def test_each_form_of_amies_output_is_read(shared, name):
    facts = rulemine.read_graph().to_frame()
    if name == "prefixes":
        facts["relation"] = "http://ex.org/p/" + facts["relation"].map(quote)
    assert_counts_as_given(rulemine.check(shared / f"expected/amie-forms/{name}.txt", facts), 66)


@pytest.mark.parametrize(
    ("text", "given"),
    [
        ("?a  knows  ?b   => ?a  likes  ?b\t0.5", {"given_confidence": 0.5}),
        ("?a knows ?b => ?a likes ?b 0,5", {"given_confidence": 0.5}),
        ("?a knows ?b => ?a likes ?b\t12", {"given_support": 12}),
        ("<knows>(?a,?b)  => <likes>(?a,?b)\t0.5", {"given_confidence": 0.5}),
        ("?a knows ?b => ?a likes ?b\t1\t0.5", {"given_confidence": 0.5, "given_head_coverage": 1}),
        (
            "Loading files... \nStarting the mining phase... Rule\tSupport\n"
            "?a  knows  ?b   => ?a  likes  ?b\t1\nMining done in 1 s",
            {"given_support": 1},
        ),
    ],
)
def test_amies_numbers_never_become_part_of_a_name(text, given):
    (row,) = rulemine.check(text, PEOPLE).rules.to_dict("records")
    assert (row["rule"], row["body_size"]) == ("knows(a, b) ⇒ likes(a, b)", 3)
    assert {name: number for name, number in row.items() if name.startswith("given_")} == given


def test_a_number_that_is_amies_last_constant_stays_one():
    assert rulemine.check("?a sex f => ?a age 30", PEOPLE).rules["support"].tolist() == [1]


def test_a_rule_that_concludes_a_constant_is_measured_among_its_subjects():
    row = rulemine.check(MOTHERS, PEOPLE).rules.iloc[0]
    assert (row["rule"], row["length"], row["support"], row["body_size"]) == (MOTHERS, 0, 1, 2)
    assert (row["pca_side"], row["pca_confidence"], row["lift"]) == ("subject", 1, 1)


def test_a_word_for_a_variable_gets_a_hint():
    notices = rulemine.check("knows(person, friend) => likes(person, friend)", PEOPLE).notices
    assert "no entity 'person'" in notices[0] and "?person" in notices[0]


def test_a_plain_rdf_literal_needs_no_inner_quotes_and_may_be_bounded(tmp_path):
    lines = ['<x:a> <x:sex> "f"', '<x:b> <x:sex> "f"', '<x:a> <x:age> "30"^^<x:int>']
    (tmp_path / "g.nt").write_text("".join(f"{line} .\n" for line in lines))
    checked = rulemine.check('x:age(a, b) & b > 18 => x:sex(a, "f")', tmp_path / "g.nt")
    assert checked.rules[["support", "body_size"]].to_numpy().tolist() == [[1, 1]]


def test_a_rule_that_would_take_too_long_is_skipped_with_the_limit(monkeypatch):
    monkeypatch.setattr(counting, "MAX_WORK", 10)
    checked = rulemine.check([MOTHERS, "knows(a, b) => likes(a, b)"], PEOPLE)
    assert (len(checked.rules), checked.skipped["rule"].tolist()) == (1, [MOTHERS])
    assert "limit" in checked.skipped["reason"][0]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("check")
    rulemine.check([MOTHERS, CARERS, "not knows(a, b) => likes(a, b)"], PEOPLE, out=folder)
    return rulemine.load(folder)


def test_a_saved_check_opens_whole(saved):
    fresh = rulemine.check(saved, PEOPLE)
    assert saved.rules.equals(fresh.rules[saved.rules.columns])
    assert len(saved.skipped) == 1
    assert sorted(saved.graph.to_frame().itertuples(index=False, name=None)) == sorted(PEOPLE)


def test_a_check_explains_by_its_rules(saved):
    explanation = saved.explain("cy", "role", "mother")
    assert explanation.rules[0].paths == [triples("cy sex f, cy age 41")]
    assert explanation.probability == pytest.approx(1 / 7)
    assert "sex(di, f) ∧ age(di, 7) breaks off: 7 ≥ 18 is false" in str(
        saved.explain("di", "role", "mother")
    )
    assert "breaks off: sex of bo is m, not f" in str(saved.explain("bo", "role", "mother"))
    assert "leads to mother, not to child" in str(saved.explain("cy", "role", "child"))


def test_a_check_chains_its_rules_also_to_new_names(saved):
    found = saved.infer(min_confidence=0.5)[["subject", "object"]]
    assert found.values.tolist() == [["ada", "carer"], ["cy", "mother"]]
    chained = saved.infer(depth="all", min_confidence=0).query("relation == 'is'")
    assert chained[["subject", "object", "depth"]].values.tolist() == [
        ["ada", "carer", 1],
        ["cy", "carer", 2],
    ]
    assert chained["reason"].iloc[1].startswith("role(cy, mother) [inferred] ∧ knows(cy, bo), by")


def test_what_needs_a_run_says_so(saved, tmp_path):
    with pytest.raises(OptionError, match="no predictor"):
        saved.predict("cy", "role")
    with pytest.raises(OptionError, match="no report"):
        saved.export("html", tmp_path / "page.html")
    with pytest.raises(InputError, match="not a run"):
        rulemine.mine(reuse=saved.folder)


def test_a_damaged_check_is_refused(tmp_path):
    rulemine.check(MOTHERS, PEOPLE, out=tmp_path)
    (tmp_path / "check-facts.parquet").write_text("cut")
    with pytest.raises(InputError, match="is damaged"):
        rulemine.load(tmp_path)
