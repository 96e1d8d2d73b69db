"""The tree of rules and facts from which a chained fact follows."""

from dataclasses import dataclass

import numpy as np

from rulemine.graph.graph import Fact, NamedFact
from rulemine.reasoning.chaining import Chain


@dataclass(frozen=True, eq=False, repr=False)
class Proof:
    """A known fact, which has no rule and no premises, or one that a rule derives."""

    fact: NamedFact
    title: str
    certainty: float = 1.0
    depth: int = 0
    rule: str | None = None
    rank: int | None = None
    premises: tuple["Proof", ...] = ()
    exact: bool = True
    """False where the certainty rests on estimated counts, of this rule or of a premise's."""
    runner_up: str | None = None
    """Another value with a weaker proof, where the subject takes just one."""

    def __repr__(self) -> str:
        """A fact that is used again is proved only once, so the text can't grow exponentially."""
        lines, shown, waiting = [], set(), [(self, "")]
        while waiting:
            proof, indent = waiting.pop()
            if proof.rule is None or proof in shown:
                lines.append(f"{indent}- {proof.title}, {'as above' if proof.rule else 'known'}")
                continue
            shown.add(proof)
            certainty = f"{'' if proof.exact else 'about '}{proof.certainty:.3g}"
            other = "" if proof.runner_up is None else f"; a weaker proof gives {proof.runner_up}"
            lines.append(f"{indent}- {proof.title}, certainty {certainty}{other}")
            lines.append(f"{indent}  by rule {proof.rank}: {proof.rule}")
            waiting += [(premise, indent + "  ") for premise in reversed(proof.premises)]
        return "\n".join(lines)


def prove(chain: Chain, fact: Fact, rounds: float) -> tuple[Proof | None, str]:
    """The proof of a new fact, if chaining reaches it; else a notice of any tie or limit."""
    closure = chain.closure
    if fact[1] in closure.program.functional and (closure.facts[:, :2] == fact[:2]).all(1).any():
        return None, ""
    for found in closure.rounds(rounds):
        if len(rows := np.flatnonzero((found == fact).all(axis=1))):
            return _proof(chain, len(closure.facts) - len(found) + int(rows[0])), ""
    if len(tied := closure.tied[(closure.tied[:, :2] == fact[:2]).all(axis=1)]):
        return None, chain.tie_notice(tied)
    return None, chain.limit_notice() if closure.limit_met else ""


def _proof(chain: Chain, root: int) -> Proof:
    closure, graph = chain.closure, chain.graph
    needed, latest = {root}, {root}
    while latest := {premise for number in latest for premise in closure.premises(number)} - needed:
        needed |= latest

    inferred = np.array([number for number in needed if number >= closure.given])
    rules = dict(zip(inferred.tolist(), chain.rules_of(inferred), strict=True))
    proofs: dict[int, Proof] = {}
    for number in sorted(needed):  # premises have lower numbers than what follows from them
        fact = closure.facts[number].tolist()
        if number < closure.given:
            proofs[number] = Proof(graph.ids_of(fact), graph.spell(fact))
            continue
        derived, used = closure.derived[number - closure.given], rules[number]
        premises = tuple(proofs[premise] for premise in closure.premises(number))
        proofs[number] = Proof(
            graph.ids_of(fact),
            graph.spell(fact),
            certainty=float(derived["certainty"]),
            depth=int(derived["depth"]),
            rule=used["rule"],
            rank=used["rank"],
            premises=premises,
            exact=used["exact"] and all(premise.exact for premise in premises),
            runner_up=chain.runner_up(number),
        )
    return proofs[root]
