"""Rules that never fire, repeat or contradict one another, and terms that no rule uses."""

from collections.abc import Callable, Hashable, Iterator

from fuzzyctl.checking.findings import Finding
from fuzzyctl.checking.supports import Supports
from fuzzyctl.fuzzy.model import FuzzyModel
from fuzzyctl.fuzzy.rulebase import Is, Not, Premise, Rule, clauses


def canonical(premise: Premise, key: Callable[[Is], Hashable] = lambda clause: clause) -> Hashable:
    """The same for premises that differ only in the order of their operands."""
    if isinstance(premise, Is):
        return key(premise)
    operands = [premise.operand] if isinstance(premise, Not) else premise.operands
    parts = [canonical(operand, key) for operand in operands]
    return type(premise).__name__, frozenset((part, parts.count(part)) for part in parts)


def dead_rules(model: FuzzyModel, supports: Supports) -> Iterator[Finding]:
    for rule, weight in zip(model.rules, model.engine.weights, strict=True):
        if not weight or not supports.cubes(rule, surely=False):
            reason = "its premise holds nowhere in range" if weight else "its weight is 0"
            yield Finding("dead_rule", f"{rule} never fires: {reason}", rule.place)


def clashes(model: FuzzyModel) -> Iterator[Finding]:
    """Rules with one premise, which conclude the same about a variable, or else do not."""
    seen: dict[Hashable, dict[Hashable, Rule]] = {}
    for rule in model.rules:
        if any(clause.concluded for clause in clauses(rule.premise)):
            continue  # its meaning depends on where it stands
        for conclusion in rule.conclusions:
            name = conclusion.variable
            earlier = seen.setdefault((canonical(rule.premise), rule.block, name), {})
            other = earlier.get(conclusion) or next(iter(earlier.values()), rule)
            if other is not rule:
                same = conclusion in earlier
                kind, verb = ("duplicate", "repeats") if same else ("contradiction", "contradicts")
                where = f"line {other.place.line}" if other.place else other
                yield Finding(kind, f"{rule} {verb} {where}", rule.place, variable=name)
            earlier.setdefault(conclusion, rule)


def unused_terms(model: FuzzyModel) -> Iterator[Finding]:
    used: set[Hashable] = {(c.variable, c.term) for c in model.base.tested}
    used |= {(c.variable, c.value) for rule in model.rules for c in rule.conclusions}
    for variable in model.base.variables:
        for term in variable.terms:
            if (variable.name, term.name) not in used:
                message = f"no rule uses the term '{term.name}' of '{variable.name}'"
                yield Finding("unused_term", message, term.place, variable=variable.name)
