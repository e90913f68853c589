"""Which variables each variable is computed from, and so the order in which to compute them."""

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

from fuzzyctl.errors import RuleFileError
from fuzzyctl.fuzzy.formulas import CONSTANTS
from fuzzyctl.fuzzy.rulebase import (
    Call,
    Expression,
    Name,
    Number,
    RuleBase,
    Variable,
    clauses,
    distinct_clauses,
    names_in,
)


def evaluation_order(base: RuleBase) -> list[Variable]:
    """All the variables, each after those whose present value it needs."""
    needs = {
        name: [need for need in needed if need in base.variable]
        for name, needed in _needs(base).items()
    }
    try:
        return [base.variable[name] for name in TopologicalSorter(needs).static_order()]
    except CycleError as error:
        cycle = error.args[1][::-1]
        raise RuleFileError.at(
            base.variable[cycle[0]].place,
            f"'{cycle[0]}' depends on itself, in the cycle {' -> '.join(cycle)}; "
            f"use another name, or previous({cycle[1]}) for the value one sample ago",
        ) from None


def model_inputs(base: RuleBase) -> tuple[str, ...]:
    """The inputs with no `from`, and the names that `from` leaves undefined, in file order."""
    known = {*base.variable, *base.params, *CONSTANTS}
    names = []
    for variable in base.variables:
        if variable.computed_from is not None:
            names += [name for name in names_in([variable.computed_from]) if name not in known]
        elif variable.role == "input":
            names.append(variable.name)
    return tuple(dict.fromkeys(names))


def _needs(base: RuleBase) -> dict[str, dict[str, None]]:
    """The names that each variable reads. Dicts serve as sets whose order is repeatable."""
    needs: dict[str, dict[str, None]] = {name: {} for name in base.variable}
    for variable in base.variables:
        formulas = [x for term in variable.terms if term.shape != "curve" for x in term.arguments]
        if variable.computed_from is not None:
            formulas = [variable.computed_from]
        for formula in formulas:
            if not isinstance(formula, Number):
                needs[variable.name].update(dict.fromkeys(_read_now(formula)))
    influences = Influences(base)
    for name, found in base.about.items():
        needs[name] |= influences.names([index for index, _ in found])
        for _, conclusion in found:
            if not isinstance(conclusion.value, str):
                needs[name] |= dict.fromkeys(_read_now(conclusion.value))
    return needs


def read_by_curves(base: RuleBase) -> dict[tuple[str, str], list[str]]:
    """The other variables that a variable's term reads, for each term that reads any."""
    read = {
        (v.name, t.name): [name for x in t.arguments for name in _read_now(x) if name != v.name]
        for v in base.variables
        for t in v.terms
        if t.shape == "curve"
    }
    known = {*base.params, *CONSTANTS} - {*base.variable}
    return {term: names for term, names in read.items() if not known.issuperset(names)}


class Influences:
    """What the strengths of rules depend on."""

    def __init__(self, base: RuleBase) -> None:
        self.base, self._curves = base, read_by_curves(base)
        self._rivals = {block: rules for block, rules in base.blocks.items() if block.activation}
        self._are_linked = bool(self._rivals) or any(clause.concluded for clause in base.tested)

    def names(self, indices: list[int]) -> dict[str, None]:
        """The names behind the strengths of some rules."""
        base, names = self.base, []
        rules = [base.rules[index] for index in self._linked(indices)]
        is_all = len(set(indices)) == len(base.rules)
        for clause in base.tested if is_all else distinct_clauses(r.premise for r in rules):
            if not clause.concluded:
                names += [clause.variable, *self._curves.get((clause.variable, clause.term), ())]
        names += [name for rule in rules if rule.weight for name in _read_now(rule.weight)]
        return dict.fromkeys(names)

    def _linked(self, indices: list[int]) -> list[int]:
        """Some rules, their rivals in an activation, and those whose conclusions they test."""
        if not self._are_linked:
            return indices
        found, pending = set(indices), list(indices)
        rivals, read_above = dict(self._rivals), dict.fromkeys(self.base.about, 0)
        while pending:
            rule = self.base.rules[index := pending.pop()]
            reached = set(rivals.pop(rule.block, ()) if rule.block else ())
            for clause in clauses(rule.premise):
                if clause.concluded and index > read_above.get(clause.variable, index):
                    read_above[clause.variable] = index
                    reached |= {i for i, _ in self.base.about[clause.variable] if i < index}
            pending += reached - found
            found |= reached
        return sorted(found)


def _read_now(expression: Expression) -> Iterator[str]:
    if isinstance(expression, Name):
        yield expression.name
    elif isinstance(expression, Call):
        delayed = expression.function == "previous"
        for argument in expression.arguments[1:] if delayed else expression.arguments:
            yield from _read_now(argument)
