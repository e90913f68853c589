"""Which variables each variable is computed from, and so the order in which to compute them."""

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

from fuzzyctl.errors import RuleFileError
from fuzzyctl.fuzzy.formulas import CONSTANTS
from fuzzyctl.fuzzy.rulebase import Call, Expression, Name, RuleBase, Variable, clauses, parts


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
    known = {*base.variable, *(parameter.name for parameter in base.parameters), *CONSTANTS}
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
        formulas = [argument for term in variable.terms for argument in term.arguments]
        if variable.computed_from is not None:
            formulas = [variable.computed_from]
        for formula in formulas:
            needs[variable.name].update(dict.fromkeys(_read_now(formula)))
    for rule in base.rules:
        tested = {clause.variable: None for clause in clauses(rule.premise)}
        for conclusion in rule.conclusions:
            needed = needs[conclusion.variable]
            needed.update(tested)
            if not isinstance(conclusion.value, str):
                needed.update(dict.fromkeys(_read_now(conclusion.value)))
    return needs


def _read_now(expression: Expression) -> Iterator[str]:
    if isinstance(expression, Name):
        yield expression.name
    elif isinstance(expression, Call):
        delayed = expression.function == "previous"
        for argument in expression.arguments[1:] if delayed else expression.arguments:
            yield from _read_now(argument)
