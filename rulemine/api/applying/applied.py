"""AppliedRun: what differs in a run whose rules were mined from other facts."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from rulemine.api.knowledge import matcher_on
from rulemine.api.run import Run
from rulemine.api.settings import WorkSettings
from rulemine.graph.arrays import among, as_set
from rulemine.graph.typed.types import Signatures
from rulemine.prediction.blanks.filling import BlankFiller
from rulemine.reasoning.changes import as_mined, recorded_facts, weakened_findings
from rulemine.reasoning.findings import Findings
from rulemine.report.contents import Contents
from rulemine.rules.ruleset import RuleSet


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class AppliedRun(Run):
    @cached_property
    def weakened(self) -> pd.DataFrame:
        return weakened_findings(self.findings)

    def _blank_filler(self, rules: RuleSet) -> BlankFiller:
        """Earlier records are evidence, and the values that are newly in doubt are none."""
        doubted = as_set(recorded_facts(self.graph, self.conflicts[self.conflicts["new"]]))
        graph = self.graph.with_facts(self.earlier)
        facts = graph.facts[~among(graph.facts, doubted)]
        graph = replace(graph, facts=facts)
        matcher = matcher_on(graph, facts, self.variables, WorkSettings().thread_count)
        return BlankFiller(Signatures(graph, facts), matcher, rules, self.matcher.adjacency)

    def _leading_rules(self) -> RuleSet:
        """Chosen by the counts that they were mined with, so that new errors hide none."""
        rules = as_mined(self.rule_set)
        leaders = Findings.of(self.graph, self.matcher, rules).leaders_by_head
        return rules[np.union1d(leaders, self.weakened["rank"] - 1)]

    def _contents(self) -> Contents:
        return replace(super()._contents(), weakened=self.weakened)
