"""Which variables each variable is computed from, and so the order in which to compute them."""

from collections import defaultdict
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

from fuzzyctl.errors import RuleFileError
from fuzzyctl.fuzzy.formulas import CONSTANTS
from fuzzyctl.fuzzy.rulebase import (
    Block,
    Call,
    Expression,
    Name,
    Rule,
    RuleBase,
    Variable,
    clauses,
    parts,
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
            read = [part.name for part in parts(variable.computed_from) if isinstance(part, Name)]
            names += [name for name in read if name not in known]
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
            needs[variable.name].update(dict.fromkeys(_read_now(formula)))
    for rule, tested in zip(base.rules, behind_strengths(base), strict=True):
        for conclusion in rule.conclusions:
            needed = needs[conclusion.variable]
            needed.update(tested)
            if not isinstance(conclusion.value, str):
                needed.update(dict.fromkeys(_read_now(conclusion.value)))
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


def behind_strengths(base: RuleBase) -> list[dict[str, None]]:
    """The names on which the strength of each rule depends."""
    curves = read_by_curves(base)
    concluding: dict[str, dict[str, None]] = defaultdict(dict)
    blocks: dict[Block, dict[str, None]] = defaultdict(dict)

    def behind(rule: Rule) -> dict[str, None]:
        names = blocks[rule.block] if rule.block and rule.block.activation else {}
        for clause in clauses(rule.premise):
            if clause.concluded:
                names |= concluding[clause.variable]
            else:
                names[clause.variable] = None
                if curves:
                    names |= dict.fromkeys(curves.get((clause.variable, clause.term), ()))
        if rule.weight is not None:
            names |= dict.fromkeys(_read_now(rule.weight))
        for conclusion in rule.conclusions:
            concluding[conclusion.variable] |= names
        return names

    return [behind(rule) for rule in base.rules]


def _read_now(expression: Expression) -> Iterator[str]:
    if isinstance(expression, Name):
        yield expression.name
    elif isinstance(expression, Call):
        delayed = expression.function == "previous"
        for argument in expression.arguments[1:] if delayed else expression.arguments:
            yield from _read_now(argument)
