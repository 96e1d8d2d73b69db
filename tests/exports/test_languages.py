"""Executed by a real engine, each export derives the pairs that `new_facts` counts."""

import json
import re
import sqlite3
from urllib.parse import quote

import clingo
import duckdb
import ladybug
import pandas as pd
import pyoxigraph as rdf
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rulemine
from rulemine.errors import OptionError, OutputError
from rulemine.graph.steps import NO_STEP
from rulemine.rules.rule import ORDERINGS
from tests import horn, slow, tables
from tests.exports.awkward import run_with

RELATIONS = ("=it's; DROP--", 'says "hi" \\ // % #', "住所 {x} ?y")


def by_sqlite(script, facts):
    database = sqlite3.connect(":memory:")
    database.execute("CREATE TABLE facts (subject TEXT, relation TEXT, object TEXT)")
    database.executemany("INSERT INTO facts VALUES (?, ?, ?)", facts)
    database.executescript(script)
    return database.execute("SELECT subject, relation, object, rule_rank FROM inferred").fetchall()


def by_mysqls_strings(script, facts):
    """SQLite, once each backslash has escaped the next character, as it does in MySQL."""
    return by_sqlite(re.sub(r"\\(.)", lambda found: found[1].replace("'", "''"), script), facts)


def by_duckdb(script, facts):
    database = duckdb.connect(config={"threads": 1})
    database.execute("CREATE TABLE facts (subject TEXT, relation TEXT, object TEXT)")
    database.executemany("INSERT INTO facts VALUES (?, ?, ?)", facts)
    database.execute(script)
    return database.execute("SELECT subject, relation, object, rule_rank FROM inferred").fetchall()


def by_clingo(program, facts):
    control = clingo.Control()
    control.add("".join(f"{clingo.Function('fact', [*map(clingo.String, f)])}." for f in facts))
    control.add(program)
    control.ground()
    found = (atom.symbol.arguments for atom in control.symbolic_atoms.by_signature("inferred", 4))
    return [(s.string, r.string, o.string, rank.number) for s, r, o, rank in found]


def by_oxigraph(queries, facts):
    nodes = {
        name: rdf.NamedNode(name if "://" in name else f"http://example.org/{quote(name, safe='')}")
        for fact in facts
        for name in (*fact, *horn.ENTITIES, *horn.RELATIONS, "absent")
    }
    names, store = {node: name for name, node in nodes.items()}, rdf.Store()
    store.extend(rdf.Quad(*map(nodes.get, fact)) for fact in facts)
    return [
        (*map(names.get, triple), int(query.split()[2]))
        for query in queries.strip().split("\n\n")
        for triple in set(store.query(query))
    ]


def by_ladybug(queries, facts):
    database = ladybug.Database(buffer_pool_size=2**28, max_num_threads=1, max_db_size=2**30)
    run = ladybug.Connection(database).execute
    run("CREATE NODE TABLE Entity (name STRING PRIMARY KEY)")
    for name in {name for fact in facts for name in fact[::2]}:
        run("CREATE (:Entity {name: $name})", {"name": name})
    for relation in {fact[1] for fact in facts}:
        run(f"CREATE REL TABLE `{relation}` (FROM Entity TO Entity)")
    ends = "MATCH (a:Entity {name: $s}), (b:Entity {name: $o})"
    for subject, relation, object_ in facts:
        run(f"{ends} CREATE (a)-[:`{relation}`]->(b)", {"s": subject, "o": object_})
    return [tuple(row[:4]) for query in queries.strip().split("\n\n") for row in run(query)]


ENGINES = [
    ("sql", by_sqlite),
    ("sql", by_duckdb),
    ("datalog", by_clingo),
    ("sparql", by_oxigraph),
    ("cypher", by_ladybug),
]


def new_facts(run):
    graph, known = run.graph, run.graph.facts.tolist()
    rules, ids = run.rule_set.paths, graph.entities.ids
    return [
        (ids[s], graph.relations.ids[head], ids[o], rank)
        for body, head, rank in zip(rules.bodies, rules.heads, run.rules["rank"], strict=True)
        for s, o in slow.pairs(known, body[body != NO_STEP], run.matcher.distinct)
        if [s, head, o] not in known
    ]


@pytest.mark.parametrize("variables", ["distinct", "free"])
@pytest.mark.parametrize(("language", "engine"), ENGINES)
def test_an_engine_derives_each_rules_new_facts(language, engine, variables, tmp_path):
    run = run_with(RELATIONS, variables)
    run.export(language, tmp_path / "rules")
    facts = list(run.graph.to_frame().itertuples(index=False, name=None))
    found = engine((tmp_path / "rules").read_text(encoding="utf-8"), facts)
    assert sorted(found) == sorted(new_facts(run))
    assert len(found) == run.rules["new_facts"].sum() > 0


def assert_derives_new_facts(language, engine, facts, rules, variables, path):
    checked = rulemine.check(list(map(str, rules)), facts, variables=variables)
    written, notices = checked.export(language, path)
    ranked = dict(enumerate(checked.rule_set.named(checked.graph), start=1))
    if language in ("cypher", "datalog"):
        ranked = {n: r for n, r in ranked.items() if all(c[1] not in ORDERINGS for c in r.body)}
    assert written == len(ranked) and bool(notices) == (written < len(rules))
    expected = [
        (*fact, rank)
        for rank, rule in ranked.items()
        for fact in horn.predictions(facts, rule, variables == "distinct") - set(facts)
    ]
    assert len(expected) == checked.rules.set_index("rank")["new_facts"][list(ranked)].sum()
    assert sorted(engine(path.read_text("utf-8"), facts) if written else []) == sorted(expected)


MODES = st.sampled_from(["distinct", "free"])


@given(horn.fact_sets, st.lists(horn.rules(), min_size=1, max_size=4), MODES)
def test_the_sql_of_any_rule_derives_what_the_matcher_counts(tmp_path, facts, rules, variables):
    assert_derives_new_facts("sql", by_sqlite, facts, rules, variables, tmp_path / "rules")


@pytest.mark.parametrize(("language", "engine"), ENGINES[1:])
@settings(max_examples=6)
@given(horn.fact_sets, st.lists(horn.rules(), min_size=12, max_size=12), MODES)
def test_every_engine_derives_that_too(tmp_path, language, engine, facts, rules, variables):
    facts = sorted({*facts, *(("ada", relation, "bo") for relation in horn.RELATIONS)})
    assert_derives_new_facts(language, engine, facts, rules, variables, tmp_path / "rules")


@pytest.mark.parametrize(("language", "variables"), [("amie", "free"), ("anyburl", "distinct")])
@given(horn.fact_sets, st.lists(horn.rules(), min_size=4, max_size=4))
@settings(max_examples=25)
def test_a_miners_format_reads_back_or_names_what_it_left_out(
    tmp_path, language, variables, facts, rules
):
    rules = [str(rule) for rule in rules if "_" not in str(rule) or language == "amie"]
    checked = rulemine.check(
        [*rules, 'p(a, b) & q(b, "ada") => r(a, "bo")'], facts, variables=variables
    )
    written, notices = checked.export(language, tmp_path / "rules")
    assert bool(notices) == (written <= len(rules))
    again = rulemine.check(tmp_path / "rules", facts).rules
    assert len(again) == written > 0
    for column in ("support", "body_size"):
        assert again[column].tolist() == again[f"given_{column}"].tolist()


@pytest.mark.parametrize("engine", [by_sqlite, by_duckdb])
@settings(max_examples=12)
@given(tables.table_facts())
def test_the_sql_of_a_dependency_gives_each_groups_commonest_value(tmp_path, engine, facts):
    lefts = {"p → s": ["p"], "q, r → s": ["q", "r"]}
    checked = rulemine.check(list(lefts), facts)
    checked.export("sql", tmp_path / "rules")
    expected = [
        (record, "s", tables.commonest(votes), rank)
        for rank, rule in enumerate(checked.rules["rule"], start=1)
        for record, value, votes in tables.grouped(facts, lefts[rule], "s")
        if tables.commonest(votes) not in (None, value)
    ]
    assert sorted(engine((tmp_path / "rules").read_text(), facts)) == sorted(expected)


@pytest.mark.parametrize("language", ["sparql", "cypher", "datalog", "amie", "anyburl"])
def test_other_languages_leave_dependencies_out(language, tmp_path):
    facts = [(f"r{n}", name, "xx") for n in range(3) for name in "pq"]
    checked = rulemine.check(["p → q", 'p(a, "xx") => q(a, "xx")'], facts)
    written, notices = checked.export(language, tmp_path / "rules")
    assert written == 1
    assert notices[0].startswith("Left out 1 rule") and "needs --format sql" in notices[0]


@pytest.mark.parametrize(("language", "engine"), ENGINES)
def test_a_tables_values_stay_text_in_every_language(language, engine, tmp_path):
    kinds = ["New York", '"x" } #', '"quoted"']
    rows = [(f"R{n}", kinds[n % 3], "yes" if n < 9 else "no") for n in range(12)]
    pd.DataFrame(rows, columns=["id", "kind", "ok"]).to_csv(tmp_path / "t.csv", index=False)
    rules = [f'kind(a, {json.dumps(kind)}) => ok(a, "yes")' for kind in kinds]
    checked = rulemine.check(rules, tmp_path / "t.csv", key="id")
    checked.export(language, tmp_path / "rules")
    facts = list(checked.graph.to_frame().itertuples(index=False, name=None))
    found = engine((tmp_path / "rules").read_text("utf-8"), facts)
    assert sorted(row[:3] for row in found) == [(r, "ok", "yes") for r in ("R10", "R11", "R9")]


def test_bounds_on_rdf_literals_hold_in_sql_and_sparql(tmp_path):
    values = ['"30"^^<x:int>', '"7"', '"30 years"', '"2020-02-01T10:00"^^<x:time>', '"2019-05-01"']
    text = "".join(f"<x:{n}> <x:v> {value} .\n" for n, value in enumerate(values))
    (tmp_path / "g.nt").write_text(text)
    rules = [f'x:v(a, b) & b > {bound} => x:v(a, "7")' for bound in ("18", "2020-01-31")]
    checked = rulemine.check(rules, tmp_path / "g.nt")
    checked.export("sql", tmp_path / "sql")
    facts = checked.graph.to_frame().to_numpy().tolist()
    for engine in (by_sqlite, by_duckdb):
        assert sorted(row[0] for row in engine((tmp_path / "sql").read_text(), facts)) == [
            "x:0",
            "x:3",
        ]
    checked.export("sparql", tmp_path / "sparql")
    store = rdf.Store()
    store.load(text, rdf.RdfFormat.N_TRIPLES)
    queries = (tmp_path / "sparql").read_text().strip().split("\n\n")
    found = sorted(str(triple) for query in queries for triple in store.query(query))
    assert found == ['<x:0> <x:v> "7"', '<x:3> <x:v> "7"']


def test_sparql_keeps_iris_and_gives_no_literal_a_fact(tmp_path):
    pairs = [("<x:a>", "<x:b>"), ("<x:b>", "<x:a>"), ("<x:a>", "<x:c>"), ("<x:a>", '"text"')]
    facts = "".join(f"{s} <x:r> {o} .\n" for s, o in pairs)
    (tmp_path / "g.nt").write_text(facts)
    run = rulemine.mine(
        tmp_path / "g.nt", model="none", no_metrics=True, length=1, kinds="path", significance=1
    )
    run.export("sparql", tmp_path / "q")
    store = rdf.Store()
    store.load(facts, rdf.RdfFormat.N_TRIPLES)
    assert list(map(str, store.query((tmp_path / "q").read_text()))) == ["<x:c> <x:r> <x:a>"]


def test_the_base_and_the_node_property_can_be_chosen(tmp_path):
    run, out = run_with(("r", "a`b")), tmp_path / "q"
    run.export("sparql", out, base="urn:shop:")
    assert "<urn:shop:a%60b>" in out.read_text()
    run.export("cypher", out, node_property="node id")
    assert "[:`a``b`]" in out.read_text() and "a.`node id` AS subject" in out.read_text()
    with pytest.raises(OptionError, match="--base must be an IRI"):
        run.export("sparql", out, base="no iri>")


@pytest.mark.parametrize(
    ("language", "name"),
    [("cypher", "a\\u0060b"), ("amie", "works at"), ("anyburl", "size(kg)"), ("amie", "?x")],
)
def test_a_name_that_a_format_cannot_carry_is_refused_and_nothing_is_lost(language, name, tmp_path):
    (tmp_path / "rules").write_text("earlier")
    with pytest.raises(OutputError, match="can't carry"):
        run_with((name,)).export(language, tmp_path / "rules", force=True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize(("language", "variables"), [("amie", "free"), ("anyburl", "distinct")])
def test_rule_files_read_back_with_their_numbers(language, variables, tmp_path):
    run = run_with(("=it's;", "/film/a./b&c", "住所"), variables)
    run.export(language, tmp_path / "rules")
    table = rulemine.check(tmp_path / "rules", run.graph).rules
    assert table["rule"].tolist() == run.rules["rule"].tolist()
    for column in ("support", "body_size", "confidence"):
        assert table[f"given_{column}"].tolist() == pytest.approx(table[column].tolist(), abs=1e-6)


def test_rule_files_are_spelled_as_their_tools_spell_them(tmp_path):
    facts = [(f"{p}{n}", r, f"{q}{n}") for n in (1, 2) for p, r, q in ["bPa", "bQc", "aHc"]]
    run = rulemine.mine(facts, model="none", no_metrics=True, head="H")
    run.export("anyburl", tmp_path / "rules")
    assert (tmp_path / "rules").read_text() == "2\t2\t1.0\tH(X,Y) <= P(A,X), Q(A,Y)\n"
    run.export("amie", tmp_path / "rules")
    assert (tmp_path / "rules").read_text().splitlines()[1].split("\t") == [
        *("?c  P  ?a  ?c  Q  ?b   => ?a  H  ?b", "1.000000", "1.000000", "1.000000"),
        *("2", "2", "2", "-1"),
    ]


def test_top_counts_the_rules_that_pass_the_thresholds(tmp_path):
    run = run_with(RELATIONS)
    run.export("sql", tmp_path / "rules", top=3, min_support=6)
    facts = run.graph.to_frame().to_numpy().tolist()
    ranks = {row[3] for row in by_sqlite((tmp_path / "rules").read_text(encoding="utf-8"), facts)}
    assert ranks == set(run.rules.query("support >= 6")["rank"][:3])


@pytest.mark.parametrize("engine", [by_sqlite, by_duckdb, by_mysqls_strings])
def test_no_backslash_escapes_a_quote_in_sql(engine, tmp_path):
    run = run_with(("ends in\\", "\\'); DELETE FROM facts; --", "two\\\\n"))
    run.export("sql", tmp_path / "rules")
    facts = list(run.graph.to_frame().itertuples(index=False, name=None))
    assert sorted(engine((tmp_path / "rules").read_text(), facts)) == sorted(new_facts(run))
