"""Checks on a single formula or shape. Each reports what it finds to a `Problems`."""

import inspect
import math
from collections.abc import Collection, Mapping
from functools import cache

from fuzzyctl.errors import Problems
from fuzzyctl.fuzzy.formulas import CONSTANTS, FUNCTIONS, MEMORIES, evaluate
from fuzzyctl.fuzzy.rulebase import Call, Expression, Name, Number, Term, names_in, parts
from fuzzyctl.fuzzy.shapes import SHAPES, FuzzySet


class FormulaChecker:
    """Knows the names that formulas may read, and the values of the parameters."""

    def __init__(
        self, variables: Collection[str], parameters: Mapping[str, float], problems: Problems
    ) -> None:
        self.variables, self.problems = variables, problems
        constants = {name: value for name, value in CONSTANTS.items() if name not in variables}
        self.values = {**constants, **parameters}

    def formula(self, expression: Expression, *, declares_inputs: bool = False) -> None:
        """Check a formula that may read variables."""
        if not any(self._varies(part) for part in parts(expression)):
            self.constant(expression, "a formula")
            return
        for part in parts(expression):
            if isinstance(part, Call):
                self._call_is_sound(part)
            elif isinstance(part, Number):
                self.constant(part, "a number")
            elif not declares_inputs and part.name not in self.variables:
                self._name_is_fixed(part, "a formula", [*self.variables, *self.values])

    def instant(self, expression: Expression, what: str) -> None:
        """Check a formula that may read variables, but not keep state."""
        self.formula(expression)
        for part in parts(expression):
            if isinstance(part, Call) and part.function in MEMORIES:
                self.problems.add(part.place, f"{what} cannot use {part.function}()")

    def reads_variables(self, expression: Expression) -> bool:
        return any(name in self.variables for name in names_in([expression]))

    def constant(self, expression: Expression, what: str) -> float | None:
        """The value of a formula of numbers and parameters, or None if it is at fault."""
        if isinstance(expression, Number):
            value = float(expression.value)
        else:
            are_sound = [self._part_is_fixed(part, what) for part in parts(expression)]
            if not all(are_sound):
                return None
            value = float(evaluate(expression, self.values))
        if math.isfinite(value):
            return value
        self.problems.add(expression.place, f"{what} must be finite, but this comes to {value}")
        return None

    def fuzzy_set(self, term: Term) -> FuzzySet | None:
        """The set of a term that has a shape, or None if it is at fault."""
        if not 0 < term.height <= 1:
            self.problems.add(term.place, f"term '{term.name}' needs a height above 0, up to 1")
        if term.shape is None or term.shape not in SHAPES:
            self.problems.unknown(term.place, "shape", str(term.shape), SHAPES)
            return None
        if mistake := _wrong_count(term.shape, len(term.arguments)):
            self.problems.add(term.place, f"term '{term.name}': {mistake}")
            return None
        values = [self.constant(argument, "a shape's argument") for argument in term.arguments]
        if None in values:
            return None
        try:
            return SHAPES[term.shape](*values)
        except ValueError as error:
            self.problems.add(term.place, f"term '{term.name}' is no valid {term.shape}: {error}")
            return None

    def _varies(self, part: Expression) -> bool:
        if isinstance(part, Name):
            return part.name not in self.values
        return isinstance(part, Call) and part.function in MEMORIES

    def _part_is_fixed(self, part: Expression, what: str) -> bool:
        if isinstance(part, Name):
            return self._name_is_fixed(part, what, self.values)
        if isinstance(part, Call) and part.function in MEMORIES:
            self.problems.add(part.place, f"{what} is fixed, so it cannot use {part.function}()")
            return False
        return isinstance(part, Number) or self._call_is_sound(part)

    def _name_is_fixed(self, name: Name, what: str, valid: Collection[str]) -> bool:
        if name.name in self.variables:
            self.problems.add(name.place, f"{what} cannot depend on '{name.name}'")
        elif name.name not in self.values:
            self.problems.unknown(name.place, "name", name.name, valid)
        return name.name in self.values

    def _call_is_sound(self, call: Call) -> bool:
        name, count = call.function, len(call.arguments)
        if name in FUNCTIONS or name in MEMORIES:
            fewest, most = MEMORIES.get(name) or FUNCTIONS[name][1:]
            if fewest <= count <= most:
                return True
            upper = "" if fewest == most else " or more" if most == math.inf else f" or {most}"
            noun = "argument" if most == 1 else "arguments"
            self.problems.add(call.place, f"{name}() takes {fewest}{upper} {noun}, not {count}")
        elif name in SHAPES or name == "curve":
            self.problems.add(call.place, f"a shape stands alone in a term: name = {name}(...)")
        else:
            valid = filter(str.isidentifier, [*SHAPES, *FUNCTIONS, *MEMORIES])
            place = call.place and call.place.find(name)
            self.problems.unknown(place, "shape or function", name, valid)
        return False


@cache
def _wrong_count(shape: str, count: int) -> str | None:
    if shape == "points":
        return None if count and count % 2 == 0 else "points() takes pairs of (x, degree)"
    names = inspect.signature(SHAPES[shape]).parameters
    if count == len(names):
        return None
    return f"{shape}({', '.join(names)}) takes {len(names)} arguments, not {count}"
