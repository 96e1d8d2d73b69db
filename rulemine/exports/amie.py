"""The table that AMIE 3.5 prints."""

from collections.abc import Iterator

from rulemine.exports.rulebase import RuleBase, carried
from rulemine.rules.rule import VARIABLES

HEADER = (
    *("Rule", "Head Coverage", "Standard Confidence", "Pca Confidence", "Support", "Body Size"),
    *("Pca Body Size", "Functional Variable"),
)
UNFIT = r"[\s\x00-\x1f]|^\?|=>"
FUNCTIONAL_VARIABLE = {"subject": -1, "object": -2}


def lines(rules: RuleBase) -> Iterator[str]:
    yield "\t".join(HEADER)
    for rule, row in rules:
        # AMIE's head is always ?a to ?b.
        spelled = dict(zip(VARIABLES, ["a", *VARIABLES[2 : len(rule.body) + 1], "b"], strict=False))
        *body, head = (
            f"?{spelled[s]}  {carried(relation, UNFIT, 'AMIE')}  ?{spelled[o]}"
            for s, relation, o in [*rule.atoms(), rule.head_atom()]
        )
        shares = (f"{x:f}" for x in (row.head_coverage, row.confidence, row.pca_confidence))
        pca_size = round(row.support / row.pca_confidence) if row.support else -1
        counts = row.support, row.body_size, pca_size, FUNCTIONAL_VARIABLE[row.pca_side]
        yield "\t".join([f"{'  '.join(body)}   => {head}", *shares, *map(str, counts)])
