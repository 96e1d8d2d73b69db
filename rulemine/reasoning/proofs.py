"""The tree of rules and facts from which a chained fact follows."""

from dataclasses import dataclass

import numpy as np

from rulemine.reasoning.chaining import Chain
from rulemine.reasoning.evidence import Fact
from rulemine.reasoning.explanation import Explanation, NamedFact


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
    rival: str | None = None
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
            rival = "" if proof.rival is None else f"; a weaker proof gives {proof.rival}"
            lines.append(f"{indent}- {proof.title}, certainty {certainty}{rival}")
            lines.append(f"{indent}  by rule {proof.rank}: {proof.rule}")
            waiting += [(premise, indent + "  ") for premise in reversed(proof.premises)]
        return "\n".join(lines)


@dataclass(frozen=True, repr=False)
class ProvedExplanation(Explanation):
    proof: Proof | None
    """Down to known facts. None for a known fact, and for one that chaining doesn't reach."""
    notice: str
    """That a tie or a limit ended the search for a proof, if one did."""

    def __repr__(self) -> str:
        status, _, rest = super().__repr__().partition("\n\n")
        if self.proof is None or self.proof.depth == 1:  # the rules that fire say it all
            return "\n\n".join(filter(None, [status, rest, self.notice]))
        tree = f"It follows from {self.proof.depth} rounds of rules:\n{self.proof}"
        return "\n\n".join([status, tree, f"From known facts alone:\n{rest}"])


def with_proof(
    explanation: Explanation, chain: Chain, fact: Fact, rounds: float
) -> ProvedExplanation:
    proof, closure = None, chain.closure
    for found in () if explanation.known else closure.rounds(rounds):
        if len(rows := np.flatnonzero((found == fact).all(axis=1))):
            proof = _proof(chain, len(closure.store.facts) - len(found) + int(rows[0]))
            break
    notice = chain.limit_notice() if closure.limit_met and proof is None else ""
    tied = closure.tied[(closure.tied[:, :2] == fact[:2]).all(axis=1)]
    notice = chain.tie_notice(tied) if len(tied) else notice
    return ProvedExplanation(**vars(explanation), proof=proof, notice=notice)


def _proof(chain: Chain, root: int) -> Proof:
    closure, graph = chain.closure, chain.graph
    needed, latest = {root}, {root}
    while latest := {premise for number in latest for premise in chain.premises(number)} - needed:
        needed |= latest

    proofs: dict[int, Proof] = {}
    for number in sorted(needed):  # premises have lower numbers than what follows from them
        subject, relation, object_ = fact = closure.store.facts[number].tolist()
        entities = graph.entities.ids
        named = entities[subject], graph.relations.ids[relation], entities[object_]
        if number < closure.given:
            proofs[number] = Proof(named, graph.spell(fact))
            continue
        derived = closure.derived[[number - closure.given]]
        used = chain.rules_used(derived).iloc[0]
        premises = tuple(proofs[premise] for premise in chain.premises(number))
        proofs[number] = Proof(
            named,
            graph.spell(fact),
            certainty=derived["certainty"].item(),
            depth=derived["depth"].item(),
            rule=used["rule"],
            rank=int(used["rank"]),
            premises=premises,
            exact=bool(used["exact"]) and all(premise.exact for premise in premises),
            rival=chain.rival(number),
        )
    return proofs[root]
