"""One CONSTRUCT query a rule, with an empty line between them."""

from collections.abc import Iterator

from rulemine.errors import OptionError
from rulemine.exports.iris import iri, is_iri
from rulemine.exports.rulebase import RuleBase, caption


def lines(rules: RuleBase) -> Iterator[str]:
    base = rules.settings.base
    if not is_iri(f"{base}%20"):
        raise OptionError(f"--base must be an IRI such as http://example.org/, not {base!r}.")
    for rule, row in rules:
        *body, head = (
            f"?{s} <{iri(relation, base)}> ?{o}"
            for s, relation, o in [*rule.atoms(), rule.head_atom()]
        )
        tests = ["!isLiteral(?a)", *(f"!sameTerm(?{x}, ?{y})" for x, y in rules.unequal(rule))]
        yield f"# {caption(row)}"
        yield f"CONSTRUCT {{ {head} }} WHERE {{"
        yield from (f"  {atom} ." for atom in body)
        yield f"  FILTER ({' && '.join(tests)})"
        yield f"  FILTER NOT EXISTS {{ {head} }}"
        yield "}\n"
