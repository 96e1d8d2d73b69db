"""Findings: rules that say the same folded together, in order of interest, as sentences."""

from rulemine.reasoning.findings.findings import Findings

__all__ = ["Findings"]
