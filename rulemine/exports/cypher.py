"""One query a rule, in Neo4j's dialect. The queries only read."""

from collections.abc import Iterator

from rulemine.exports.rulebase import RuleBase, caption, carried

# Neo4j expands \u0060 even between backticks, where it would end the name.
UNFIT = r"[\x00-\x1f]|\\[uU]"


def lines(rules: RuleBase) -> Iterator[str]:
    name = _symbol(rules.settings.node_property)
    for rule, row in rules:
        *body, head = (
            f"MATCH ({s})-[:{_symbol(relation)}]->({o})"
            for s, relation, o in [*rule.atoms(), rule.head_atom()]
        )
        first, _, last = rule.head_atom()
        tests = [*(f"{x} <> {y}" for x, y in rules.unequal(rule)), f"NOT EXISTS {{ {head} }}"]
        yield f"// {caption(row)}"
        yield from body  # a MATCH for each, since within one no relationship is walked twice
        yield f"WHERE {' AND '.join(tests)}"
        yield f"RETURN DISTINCT {first}.{name} AS subject, {_string(rule.head)} AS relation,"
        yield f"  {last}.{name} AS object, {row.rank} AS rule_rank, {row.score:.15f} AS score;\n"


def _symbol(name: str) -> str:
    return "`" + carried(name, UNFIT, "Cypher").replace("`", "``") + "`"


def _string(name: str) -> str:
    return "'" + name.replace("\\", "\\\\").replace("'", "\\'") + "'"
