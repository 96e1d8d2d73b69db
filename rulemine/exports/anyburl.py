"""AnyBURL's rule file, which PyClause reads too: body size, support, confidence, rule."""

from collections.abc import Iterator

from rulemine.exports.rulebase import RuleBase, carried
from rulemine.rules.rule import VARIABLES

UNFIT = r"[\s\x00-\x1f(),]|<="


def lines(rules: RuleBase) -> Iterator[str]:
    for rule, row in rules:
        # The path runs from X through A, B, C … to Y.
        path = ["X", *VARIABLES[: len(rule.body) - 1].upper(), "Y"]
        spelled = dict(zip(VARIABLES, path, strict=False))
        *body, head = (
            f"{carried(relation, UNFIT, 'AnyBURL')}({spelled[s]},{spelled[o]})"
            for s, relation, o in [*rule.atoms(), rule.head_atom()]
        )
        yield f"{row.body_size}\t{row.support}\t{row.confidence!r}\t{head} <= {', '.join(body)}"
