"""What dependencies and paths on records sum up: each other, and value rules."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd

from rulemine.graph.arrays import Ints, row_keys
from rulemine.graph.steps import NO_STEP, forwards
from rulemine.reasoning.findings.columns import Columns
from rulemine.reasoning.findings.rates import Rates
from rulemine.rules.ruleset import ANY_TERM, RuleSet

SLACK = 0.03
"""How far apart typing errors may put the hit rates of two rules that say the same."""
EXPLAINED_SHARE = 1 / 3
"""Of the errors that a dependency saves. Each side of a perfect threshold saves half."""


class Summaries:
    """Columns that settle each other count as one throughout."""

    def __init__(
        self, rules: RuleSet, rates: Rates, conditions: pd.DataFrame, columns: Columns
    ) -> None:
        self._rules, self._rates, self._same = rules, rates, columns.same
        rows = conditions["row"].to_numpy()
        # A threshold or a linked record explains a dependency, so only constants are summed up.
        is_listed = (conditions["term"] != ANY_TERM) | columns.is_code[conditions["step"]]
        is_own = conditions["link"] == NO_STEP
        table = conditions.assign(
            head=rates.steps[rows],
            right=columns.same[rates.steps[rows]],
            left=np.where(is_own, columns.same[conditions["step"]], NO_STEP),
            is_listed=is_listed & is_own,
            is_measured=columns.is_measurement[conditions["step"]],
        )
        self._values = table[(rules.kinds == "value")[rows]]
        self._dependencies = _by_rule(table[rules.is_dependency[rows]])

        rows = np.flatnonzero(rules.is_path & columns.is_column[rules.paths.bodies[:, 0]])
        bodies = np.pad(rules.paths.bodies[rows], [(0, 0), (0, 2)], constant_values=NO_STEP)
        is_lookup = (columns.is_column[bodies] | (bodies == NO_STEP)).all(axis=1)
        paths = {"other": rows, "head": forwards(rules.heads[rows])}
        steps = {"link": bodies[:, 0], "step": bodies[:, 1], "last": bodies[:, 2]}
        self._paths = pd.DataFrame(paths | steps)[is_lookup]

    def dependencies_under_paths(self) -> tuple[Ints, Ints]:
        """Where ShipCity is the Customer's City, Customer → ShipCity."""
        paths = self._paths.assign(first=self._same[self._paths["link"]])
        pairs = self._singles.merge(paths, on=["head", "first"])
        rate = self._rates.hit_rate
        return self._surest(pairs[rate[pairs["row"]] <= rate[pairs["other"]] + SLACK])

    def dependency_keys(self) -> tuple[Ints, Ints]:
        """Rows and keys, which are equal for the same columns, and for A → B and B → A."""
        sides = self._dependencies[["first", "second", "right"]].to_numpy().copy()
        sides[(sides[:, :2] == sides[:, 2:]).any(axis=1), :2] = -1
        is_single = sides[:, 0] == sides[:, 1]
        sides[is_single] = np.sort(sides[is_single, 1:])[:, [0, 0, 1]]
        return self._dependencies["row"].to_numpy(), row_keys(sides)[0]

    def implied_dependencies(self) -> Iterator[tuple[int, int]]:
        """A → C with B → C, where A settles B, B doesn't settle A, and A does no better than B."""
        rate, settled = self._rates.hit_rate, defaultdict(set)
        for first, right in self._settling[["first", "right"]].to_numpy().tolist():
            settled[first].add(right)
        singles = self._singles.iloc[np.argsort(rate[self._singles["row"]], kind="stable")]
        surest = {
            (first, right): row for row, first, right in singles[["row", "first", "right"]].values
        }
        for row, first, second, right in self._dependencies[
            ["row", "first", "second", "right"]
        ].values:
            middles = {
                m for left in (first, second) for m in settled[left] if left not in settled[m]
            }
            others = [surest[m, right] for m in sorted(middles - {right}) if (m, right) in surest]
            others = [other for other in others if rate[row] <= rate[other] + SLACK]
            if others and not self._rates.settles[row] > self._rates.settles[others].any():
                yield row, max(others, key=rate.__getitem__)

    def dependencies_under_explanations(self, leading: Ints) -> tuple[Ints, Ints]:
        """X → Y, with a leading rule for Y that has one condition: a bound on the measurement X, or
        a value of the record that X links to."""
        values = self._values[self._values["row"].isin(leading) & (self._values["count"] == 1)]
        is_linked = values["link"] != NO_STEP
        values = values.assign(
            first=np.where(is_linked, self._same[values["link"]], values["left"])
        )
        values = values[is_linked | (values["is_measured"] & (values["sign"] != 0))]
        pairs = self._singles.merge(values.rename(columns={"row": "other"}), on=["head", "first"])
        saved = self._rates.errors_saved
        return self._surest(pairs[saved[pairs["other"]] >= EXPLAINED_SHARE * saved[pairs["row"]]])

    def values_under_summaries(self) -> tuple[Ints, Ints]:
        """Each value rule that is summed up, with the first of these that does so."""
        rates, values, settling = self._rates, self._values, self._settling
        settling = settling[["row", "first", "right"]].drop_duplicates(["first", "right"])
        settling = settling.rename(columns={"row": "other", "first": "left"})
        listed = values[values["is_listed"]]

        # The path of which it is a case, or which settles the head from the same linked record.
        linked = values.merge(self._paths, on=["head", "link"], suffixes=("", "_path"))
        is_case = (linked["step"] == linked["step_path"]) & (linked["count"] == 1)
        is_case &= -2 - linked["term"] == self._rules.head_constants[linked["row"], 1]
        by_path = linked[is_case | rates.settles[linked["other"]]]

        # The dependency of which it is one group, unless it does much better than the others.
        # A measurement has too many groups for that to say anything of one.
        whole = listed[listed.groupby("row")["row"].transform("size") == listed["count"]]
        groups = self._dependencies.drop_duplicates(["first", "second", "head"])
        groups = groups.rename(columns={"row": "other"})
        by_group = _by_rule(whole[~whole["row"].isin(whole["row"][whole["is_measured"]])])
        by_group = by_group.merge(groups, on=["first", "second", "head"])
        by_group = by_group[~rates.improves(*by_group[["row", "other"]].to_numpy().T)]

        # A dependency by which one of its columns settles the head, or the head all its columns.
        by_column = listed.merge(settling, on=["left", "right"])
        converse = whole.merge(
            settling.rename(columns={"left": "right", "right": "left"}), on=["left", "right"]
        )
        converse = converse[converse.groupby("row")["row"].transform("size") == converse["count"]]

        found = [self._surest(pairs) for pairs in (by_path, by_group, by_column, converse)]
        rows, others = map(np.concatenate, zip(*found, strict=True))
        first = np.unique(rows, return_index=True)[1]
        return rows[first], others[first]

    @property
    def _singles(self) -> pd.DataFrame:
        return self._dependencies[self._dependencies["first"] == self._dependencies["second"]]

    @property
    def _settling(self) -> pd.DataFrame:
        return self._singles[self._rates.settles[self._singles["row"]]]

    def _surest(self, pairs: pd.DataFrame) -> tuple[Ints, Ints]:
        """Each `row` once, with the `other` that is most often right."""
        order = np.argsort(-self._rates.hit_rate[pairs["other"]], kind="stable")
        pairs = pairs.iloc[order].drop_duplicates("row")
        return pairs["row"].to_numpy(), pairs["other"].to_numpy()


def _by_rule(conditions: pd.DataFrame) -> pd.DataFrame:
    """A row for each rule on one or two columns: `first`, and `second` or the same again."""
    table = conditions.groupby(["row", "head", "right"])["left"].agg(["min", "max", "nunique"])
    table = table[table["nunique"] <= 2].reset_index()
    return table.rename(columns={"min": "first", "max": "second"}).drop(columns="nunique")
