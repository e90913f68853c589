"""A rule base as frozen data: what every reader produces and every writer consumes.

Names are spelt as they were declared. Places take no part in comparisons, so two rule bases
are equal when they say the same thing.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

from fuzzyctl.errors import Place, Source


@dataclass(frozen=True, slots=True)
class Number:
    value: float
    place: Place | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True, slots=True)
class Name:
    """A variable, a parameter, a constant such as `pi`, or an undeclared input of the model."""

    name: str
    place: Place | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True, slots=True)
class Call:
    """A function or an operator of `formulas.FUNCTIONS` or `formulas.MEMORIES`.

    `+`, `*` and `/` take any number of arguments, from the left, so a long sum stays shallow:
    `a - b + c` is the sum of `a`, `negative(b)` and `c`.
    """

    function: str
    arguments: tuple["Expression", ...]
    place: Place | None = field(default=None, compare=False, repr=False)

    def __str__(self) -> str:
        from fuzzyctl.formats.language.phrases import format_formula

        return format_formula(self)


Expression = Number | Name | Call
#: A name in `operators.HEDGES`, or a power.
Hedge = str | float
#: Fields of `Inference`, with the values that replace the rule base's own.
Settings = tuple[tuple[str, Any], ...]


@dataclass(frozen=True, slots=True)
class Term:
    """A fuzzy set of `shapes.SHAPES`, or with no shape, one number or formula.

    The arguments of `points` are flat: x, degree, x, degree, ... The one argument of `curve` is
    a formula for the degree.
    """

    name: str
    shape: str | None
    arguments: tuple[Expression, ...]
    place: Place | None = field(default=None, compare=False, repr=False)
    height: float = 1.0

    def __str__(self) -> str:
        from fuzzyctl.formats.language.phrases import format_term

        return format_term(self)


@dataclass(frozen=True, slots=True)
class Variable:
    """With the default "previous", `first_default` stands in until there is a previous value."""

    name: str
    role: Literal["input", "signal", "output"]
    range: tuple[float, float] | None
    terms: tuple[Term, ...] = ()
    unit: str = ""
    computed_from: Expression | None = None
    unbounded: bool = False
    default: float | Literal["previous"] | None = None
    place: Place | None = field(default=None, compare=False, repr=False)
    first_default: float | None = None
    settings: Settings = ()


@dataclass(frozen=True, slots=True)
class Parameter:
    name: str
    value: float
    bounds: tuple[float, float] | None = None
    value_place: Place | None = field(default=None, compare=False, repr=False)
    bounds_place: Place | None = field(default=None, compare=False, repr=False)
    place: Place | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True, slots=True)
class Is:
    """`variable IS hedges term`. The hedge nearest to the term applies first.

    If `concluded`, the degree is the strength with which the rules above conclude the term.
    """

    variable: str
    term: str
    hedges: tuple[Hedge, ...] = ()
    concluded: bool = False


@dataclass(frozen=True, slots=True)
class Not:
    operand: "Premise"


@dataclass(frozen=True, slots=True)
class And:
    operands: tuple["Premise", ...]


@dataclass(frozen=True, slots=True)
class Or:
    operands: tuple["Premise", ...]


Premise = Is | Not | And | Or


@dataclass(frozen=True, slots=True)
class Conclusion:
    """`variable IS hedges term` when `value` is a term's name, else `variable = value`."""

    variable: str
    value: str | Expression
    hedges: tuple[Hedge, ...] = ()


@dataclass(frozen=True, slots=True)
class Block:
    """Rules with their own AND and OR, or with a method in `activation.py` to choose among them."""

    name: str
    settings: Settings = ()
    activation: Call | None = None


@dataclass(frozen=True, slots=True)
class Rule:
    premise: Premise
    conclusions: tuple[Conclusion, ...]
    weight: Expression | None = None
    place: Place | None = field(default=None, compare=False, repr=False)
    block: Block | None = None

    def __repr__(self) -> str:
        from fuzzyctl.formats.language.writer import format_rule

        return format_rule(self)


@dataclass(frozen=True, slots=True)
class Inference:
    """Operators by their names in `operators.py`."""

    conjunction: str = "product"
    disjunction: str = "probabilistic_sum"
    implication: str = "product"
    aggregate: str = "sum"
    defuzzify: str = "centroid"
    samples: int | None = None
    hedges: str = "set"
    merge: str = "values"


INFERENCES = {
    "additive": Inference(),
    "mamdani": Inference("minimum", "maximum", "minimum", "maximum"),
    "larsen": Inference("minimum", "maximum", "product", "maximum"),
}


@dataclass(frozen=True)
class RuleBase:
    """Variables in the order of their declaration, and the text that they came from, if any."""

    variables: tuple[Variable, ...]
    rules: tuple[Rule, ...]
    parameters: tuple[Parameter, ...] = ()
    inference: Inference = INFERENCES["additive"]
    source: Source | None = field(default=None, compare=False, repr=False)

    @cached_property
    def variable(self) -> dict[str, Variable]:
        return {variable.name: variable for variable in self.variables}

    @cached_property
    def terms(self) -> dict[str, dict[str, Term]]:
        """By the variable's name, and then by their own."""
        return {v.name: {term.name: term for term in v.terms} for v in self.variables}

    @cached_property
    def params(self) -> dict[str, float]:
        return {parameter.name: parameter.value for parameter in self.parameters}

    @cached_property
    def about(self) -> dict[str, list[tuple[int, Conclusion]]]:
        """The conclusions about each variable that has any, with the index of their rule."""
        found = defaultdict(list)
        for index, rule in enumerate(self.rules):
            for conclusion in rule.conclusions:
                found[conclusion.variable].append((index, conclusion))
        return dict(found)

    @cached_property
    def blocks(self) -> dict[Block, list[int]]:
        """The indices of the rules in each block."""
        found = defaultdict(list)
        for index, rule in enumerate(self.rules):
            if rule.block:
                found[rule.block].append(index)
        return dict(found)

    @cached_property
    def tested(self) -> list[Is]:
        return distinct_clauses(rule.premise for rule in self.rules)

    def inference_of(self, *owners: Variable | Block | None) -> Inference:
        """The inference, with the settings of a variable, a block or both."""
        settings = {name: value for owner in owners if owner for name, value in owner.settings}
        return replace(self.inference, **settings) if settings else self.inference


def clauses(premise: Premise) -> Iterator[Is]:
    """The clauses of a premise, from left to right."""
    if isinstance(premise, Is):
        yield premise
    elif isinstance(premise, Not):
        yield from clauses(premise.operand)
    else:
        for operand in premise.operands:
            if isinstance(operand, Is):  # as most are; a generator for each would be slow
                yield operand
            else:
                yield from clauses(operand)


def distinct_clauses(premises: Iterable[Premise]) -> list[Is]:
    """In the order in which they first appear. Readers share equal clauses, which saves hashing."""
    by_identity = {id(clause): clause for premise in premises for clause in clauses(premise)}
    return list(dict.fromkeys(by_identity.values()))


def names_in(expressions: Iterable[Expression | None]) -> list[str]:
    """The distinct names that some expressions read, from left to right."""
    found = (part for x in expressions if x is not None for part in parts(x))
    return list(dict.fromkeys(part.name for part in found if isinstance(part, Name)))


def parts(expression: Expression) -> Iterator[Expression]:
    """An expression and all that it contains, from left to right."""
    yield expression
    if isinstance(expression, Call):
        for argument in expression.arguments:
            yield from parts(argument)
