"""One clause a rule, from `fact(S, R, O)` to `inferred(S, R, O, Rank)`, as clingo reads them."""

from collections.abc import Iterator

from rulemine.exports.rulebase import RuleBase, caption, carried

ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n"})


def lines(rules: RuleBase) -> Iterator[str]:
    yield '% Needs the facts as fact("subject", "relation", "object").'
    for rule, row in rules:
        *body, head = (
            f"{s.upper()}, {_string(relation)}, {o.upper()}"
            for s, relation, o in [*rule.atoms(), rule.head_atom()]
        )
        literals = [f"fact({atom})" for atom in body]
        literals += [f"{x} != {y}".upper() for x, y in rules.unequal(rule)]
        yield f"% {caption(row)}"
        yield f"inferred({head}, {row.rank}) :- {', '.join(literals)}, not fact({head})."


def _string(name: str) -> str:
    return '"' + carried(name, "[\0\r]", "Datalog").translate(ESCAPES) + '"'
