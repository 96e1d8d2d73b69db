"""Facts with rules, and the questions that need no more than those."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rulemine.api.settings import WorkSettings
from rulemine.exports.facts import check_facts_path, write_facts, write_work_list
from rulemine.exports.formats import Exportable, Exported, write_export
from rulemine.exports.settings import ExportSettings, Selection
from rulemine.graph.arrays import Facts, Ints
from rulemine.graph.graph import Fact, Graph
from rulemine.graph.index import GraphIndex, shared_index
from rulemine.graph.steps import backwards, forwards
from rulemine.graph.typed.records import entity_number
from rulemine.graph.typed.types import Signatures
from rulemine.matching.matcher import Matcher
from rulemine.matching.workers import Threads
from rulemine.options import refuse_unknown
from rulemine.prediction.settings import InferSettings
from rulemine.progress import Log
from rulemine.reasoning.chaining import Chain, chained_facts
from rulemine.reasoning.evidence import Evidence
from rulemine.reasoning.explanation import Explanation, explain
from rulemine.reasoning.settings import ChainSettings, ExplainSettings, ViolationSettings
from rulemine.reasoning.worklists.violations import find_violations, of_rank
from rulemine.rules.ruleset import RuleSet
from rulemine.rules.table import rule_table
from rulemine.storage.guard import Guard, OutputSettings


def matcher_on(
    graph: Graph, facts: Facts, variables: str, threads: int, *, with_unseen: bool = True
) -> Matcher:
    """It covers the names that have no facts too, or at least those that train has."""
    sizes = (len(n) if with_unseen else n.seen for n in (graph.entities, graph.relations))
    index = shared_index(facts, *sizes)
    return Matcher(index, variables == "distinct", Threads(threads), graph.values)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class KnowledgeBase:
    """What a run and a check have in common. Neither changes once it is made."""

    graph: Graph
    rule_set: RuleSet
    variables: str
    """`distinct` or `free`, as the rules were counted."""
    about: dict[str, Any]
    """What run.json or check.json holds."""
    folder: Path | None = None
    """Where it was written when it was made, or loaded from."""

    def __getstate__(self) -> dict[str, Any]:
        """The fields alone: cached indexes are built again on use."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def rules(self) -> pd.DataFrame:
        """The table of rules.csv. It is a view: editing it changes no answer and no export."""
        return self._rule_table.copy(deep=False)

    @property
    def notices(self) -> list[str]:
        return self.about["notices"]

    def infer(self, *, out: str | PathLike[str] | None = None, **options: Any) -> pd.DataFrame:
        """The most probable new facts, written to `out` if given.

        Options: `relation`, `top`, `min_probability`. With `depth`, they are what chaining the
        rules of at least `min_confidence` gives.
        """
        refuse_unknown(options, InferSettings, ChainSettings, OutputSettings, WorkSettings)
        log, guard = self._prepare_output(out, options)
        with log.stage("infer", "Inferring facts"):
            table = self._new_facts(options, log)
        if out is not None:
            write_facts(table, Path(out), guard)
        return table

    def violations(self, *, out: str | PathLike[str] | None = None, **options: Any) -> pd.DataFrame:
        """The facts that rules predict and the graph lacks, written to `out` if given.

        Option: `rule`, a rank. Without it, a run's findings that nearly always hold, or all of a
        check's rules.
        """
        refuse_unknown(options, ViolationSettings, OutputSettings, WorkSettings)
        rank = ViolationSettings.pick(options).rule
        log, guard = self._prepare_output(out, options)
        with log.stage("violations", "Finding violations"):
            rules = self._rules_to_check() if rank is None else of_rank(self.rule_set, rank)
            table = find_violations(self.graph, self.matcher, rules, log.progress)
        if out is not None:
            write_work_list(table, Path(out), guard)
        return table

    def explain(
        self, subject: object, relation: object, object: object, **options: Any
    ) -> Explanation:
        """Whether a fact is known, how probable it is, its rules and paths, and its proof tree."""
        refuse_unknown(options, ExplainSettings, WorkSettings)
        settings, number = ExplainSettings.pick(options), self.graph.relations.number(relation)
        fact = (
            entity_number(self.graph, subject, forwards(number)),
            number,
            entity_number(self.graph, object, backwards(number)),
        )
        chain = self._chain(np.array([fact[1]]), settings)
        predicted, objection = self._predicted(fact, options), self._objection(fact)
        evidence = self._evidence_for(np.array([fact]))
        return explain(evidence, chain, fact, predicted, objection, settings)

    def export(
        self, format: str | None = None, out: str | PathLike[str] | None = None, **options: Any
    ) -> Exported:
        """Write the rules for another system, the tables, the report or the model's vectors."""
        refuse_unknown(options, ExportSettings, Selection, OutputSettings)
        settings = ExportSettings.pick(options | {"format": format, "out": out})
        source = self._exportable()
        if options.keys() & {"min_confidence", "min_pca_confidence"}:  # in place of "nearly always"
            source = replace(source, to_check=lambda: self.rule_set)
        return write_export(source, settings, Selection.pick(options), self._guard(options))

    @cached_property
    def matcher(self) -> Matcher:
        """On every fact."""
        graph, threads = self.graph, WorkSettings().thread_count
        if (stored := vars(self).get("_stored_index")) is None:
            return matcher_on(graph, graph.facts, self.variables, threads)
        index = GraphIndex.restored(stored.adjacency, stored.all_sources, len(graph.relations))
        return Matcher(index, self.variables == "distinct", Threads(threads), graph.values)

    @cached_property
    def signatures(self) -> Signatures:
        """By every fact."""
        return Signatures(self.graph, self.graph.facts)

    @cached_property
    def _rule_table(self) -> pd.DataFrame:
        return rule_table(self.rule_set, self.graph)

    def _evidence_for(self, facts: Ints) -> Evidence:
        """With every rule that may be a reason for these facts."""
        return Evidence.of(self.graph, self.matcher, self.rule_set)

    def _new_facts(self, options: dict[str, Any], log: Log) -> pd.DataFrame:
        """By chaining; for one round, unless `depth` says otherwise."""
        settings = InferSettings.pick(options)
        chaining = ChainSettings.pick(
            options | ({"depth": 1} if options.get("depth") is None else {})
        )
        relations = self._relations(settings.relation)
        top = settings.top or (None if settings.min_probability is None else chaining.max_facts)
        table = chained_facts(self._chain(relations, chaining), relations, top, chaining, log)
        return table[table["probability"] >= (settings.min_probability or 0)]

    def _predicted(self, fact: Fact, options: dict[str, Any]) -> float | None:
        """A predictor's probability of the fact, where there is a predictor."""
        return None

    def _objection(self, fact: Fact) -> str:
        """Why the fact is never inferred, if it isn't."""
        return self.signatures.objection(fact)

    def _relations(self, names: tuple[str, ...]) -> Ints:
        """The named relations; else all."""
        relations = self.graph.relations
        return np.unique([relations.number(name) for name in names] or range(len(relations)))

    def _chain(self, relations: Ints, settings: ChainSettings) -> Chain:
        return Chain.towards(relations, self.signatures, self.matcher, self.rule_set, settings)

    def _exportable(self) -> Exportable:
        return Exportable(
            self.rule_set,
            self.graph,
            self.variables,
            index=lambda: self.matcher.index,
            to_check=self._rules_to_check,
            other_tables=dict,
        )

    def _rules_to_check(self) -> RuleSet:
        return self.rule_set

    def _prepare_output(
        self, out: str | PathLike[str] | None, options: dict[str, Any]
    ) -> tuple[Log, Guard]:
        """Refuses, before long work, a file of facts that can't be written."""
        log = Log(WorkSettings.pick(options).quiet)
        guard = replace(self._guard(options), say=log.say)
        if out is not None:
            check_facts_path(Path(out), guard)
        return log, guard

    def _guard(self, options: dict[str, Any]) -> Guard:
        hashes = self.graph.source.hashes.values()
        return Guard(force=OutputSettings.pick(options).force, input_hashes=hashes)
