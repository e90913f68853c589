"""What differs between a rule base and the same one after tuning."""

from collections.abc import Iterator
from typing import NamedTuple

from fuzzyctl.fuzzy.rulebase import RuleBase


class Change(NamedTuple):
    """`kind` is "parameter", "term" or "rule". The texts are in the rule language."""

    kind: str
    name: str
    before: str
    after: str

    def __str__(self) -> str:
        return f"{self.kind} {self.name}: {self.before} -> {self.after}"


def changes(before: RuleBase, after: RuleBase) -> list[Change]:
    pairs = zip(_entries(before), _entries(after), strict=True)
    return [Change(*old, new[2]) for old, new in pairs if old != new]


def _entries(base: RuleBase) -> Iterator[tuple[str, str, str]]:
    for parameter in base.parameters:
        yield "parameter", parameter.name, f"{parameter.value:.12g}"
    for variable in base.variables:
        for term in variable.terms:
            yield "term", f"{variable.name}.{term.name}", str(term)
    for number, rule in enumerate(base.rules, start=1):
        premise, _, conclusion = str(rule).rpartition(" THEN ")
        yield "rule", f"{number} ({premise.removeprefix('IF ')})", conclusion
