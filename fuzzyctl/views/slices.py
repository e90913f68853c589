"""Cuts out the part of a rule base that lies between some of its variables and another."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace

from fuzzyctl.fuzzy.dependencies import read_by_curves
from fuzzyctl.fuzzy.model import FuzzyModel
from fuzzyctl.fuzzy.rulebase import Block, Rule, Variable, clauses, names_in


class Slicer:
    """Knows what each variable of a model is found from."""

    def __init__(self, model: FuzzyModel) -> None:
        self.model, base = model, model.base
        undeclared = [Variable(n, "input", None) for n in model.inputs if n not in base.variable]
        self._variables = {v.name: v for v in (*base.variables, *undeclared)}
        self._curves = read_by_curves(base)
        # By variable: what its rules' premises test, what else their strengths read, the variables
        # whose rules they heed, and what its formulas read.
        self._tested, self._weighed, self._heeded, self._read = (
            defaultdict[str, set[str]](set) for _ in range(4)
        )
        self._rivals: dict[Block | None, set[str]] = defaultdict(set)
        for variable in base.variables:
            formulas = [x for t in variable.terms if t.shape != "curve" for x in t.arguments]
            self._read[variable.name].update(names_in([*formulas, variable.computed_from]))
        for rule in base.rules:
            if rule.block and rule.block.activation:
                self._rivals[rule.block] |= {c.variable for c in rule.conclusions}
        for rule in base.rules:
            self._note(rule)
        #: A value cannot stand in for these, since other variables heed their rules.
        self.bound = {other for name, found in self._heeded.items() for other in found - {name}}

    def _note(self, rule: Rule) -> None:
        for conclusion in rule.conclusions:
            name = conclusion.variable
            for clause in clauses(rule.premise):
                (self._heeded if clause.concluded else self._tested)[name].add(clause.variable)
                self._weighed[name].update(self._curves.get((clause.variable, clause.term), ()))
            self._weighed[name].update(names_in([rule.weight]))
            self._heeded[name].update(self._rivals.get(rule.block, ()))
            if not isinstance(conclusion.value, str):
                self._read[name].update(names_in([conclusion.value]))

    def axes(self, target: str) -> list[str]:
        """The variables that decide which rules about `target` fire, those of premises first."""
        inside = _closure(target, lambda name: self._heeded[name] | self._tested[name] & self.bound)
        found = [
            name
            for read in (self._tested, self._weighed)
            for name in self._variables
            if any(name in read[reader] for reader in inside)
        ]
        return [name for name in dict.fromkeys(found) if name not in inside | self.bound]

    def between(self, given: set[str], target: str) -> FuzzyModel:
        """The part that finds `target` when some variables are simply given."""
        base, given = self.model.base, given | set(self.model.inputs)
        reads = (self._tested, self._weighed, self._heeded, self._read)
        needed = _closure(target, lambda n: [x for r in reads for x in r[n] if n not in given])
        computed = needed - given
        variables = [
            self._without_loose_curves(_as_input(v) if name in given else v, needed)
            for name, v in self._variables.items()
            if name in needed
        ]
        rules = [
            replace(rule, conclusions=conclusions)
            for rule in base.rules
            if (conclusions := tuple(c for c in rule.conclusions if c.variable in computed))
        ]
        part = replace(base, variables=tuple(variables), rules=tuple(rules), source=None)
        return FuzzyModel(part)

    def _without_loose_curves(self, variable: Variable, needed: set[str]) -> Variable:
        """A curve that no remaining rule tests may read a variable that is cut away."""
        cut = self._variables.keys() - needed
        reads = {t: self._curves.get((variable.name, t.name), ()) for t in variable.terms}
        terms = [term for term, names in reads.items() if cut.isdisjoint(names)]
        return replace(variable, terms=tuple(terms))


def _closure(start: str, neighbours: Callable[[str], Iterable[str]]) -> set[str]:
    found, waiting = set(), {start}
    while waiting:
        found |= waiting
        waiting = {other for name in waiting for other in neighbours(name)} - found
    return found


def _as_input(variable: Variable) -> Variable:
    sets = tuple(term for term in variable.terms if term.shape)
    return replace(variable, role="input", terms=sets, computed_from=None, default=None)
