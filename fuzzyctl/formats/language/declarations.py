"""Reads the statements that declare: parameters, variables with their terms, and the inference."""

import inspect
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from fuzzyctl.errors import Place, Problems, RuleFileError, hint
from fuzzyctl.formats.foreign.vocabulary import SHAPES as FOREIGN_SHAPES
from fuzzyctl.formats.language.inference import OUTPUT_SETTINGS, read_inference, read_settings
from fuzzyctl.formats.language.lexer import (
    CONNECTIVES,
    KEYWORDS,
    PROPERTIES,
    WORD,
    Statement,
    names_in,
)
from fuzzyctl.formats.language.names import Names
from fuzzyctl.formats.language.parser import PAIR, Parser, Range, parse
from fuzzyctl.fuzzy.formula_checks import FormulaChecker
from fuzzyctl.fuzzy.formulas import CONSTANTS
from fuzzyctl.fuzzy.rulebase import (
    Call,
    Expression,
    Inference,
    Name,
    Number,
    Parameter,
    Term,
    Variable,
    parts,
)
from fuzzyctl.fuzzy.shapes import SHAPES
from fuzzyctl.fuzzy.shorthand import even_terms

_ROLES = ("input", "signal", "output")
_SETS = (*SHAPES, "curve")
# Most terms are a shape and its numbers, and are read far sooner whole than token by token.
_PLAIN_NUMBER = re.compile(r"-?[0-9]++(?:\.[0-9]++)?")
_PLAIN_TERM = re.compile(
    rf"({WORD}) *= *({'|'.join(set(SHAPES) - {'points'})})"
    rf"\(({_PLAIN_NUMBER.pattern}(?:, ?{_PLAIN_NUMBER.pattern})*+)\)"
)
_MATLAB_SHAPE = re.compile(r"=\s*+(\w+mf)\s*+([(\[][^#\r\n]*)", re.IGNORECASE)
#: A property that strayed onto its variable's line, where it would pass for a unit.
STRAY_PROPERTY = re.compile(r"^from\s|\bdefault\s+\S+$|\bunbounded$", re.IGNORECASE)


@dataclass
class _Draft:
    """A variable and the lines below it. It has no `variable` if its own line is at fault."""

    variable: Variable | None = None
    terms: list[Term] = field(default_factory=list)
    properties: dict[str, Any] = field(default_factory=dict)


class Declarations:
    """What a file declares. A statement that is at fault is reported and left out."""

    def __init__(self, statements: Iterable[Statement], problems: Problems) -> None:
        self.parameters: list[Parameter] = []
        self.inference: Inference | None = None
        self._problems = problems
        self._drafts: list[_Draft] = []
        for statement in statements:
            try:
                self._read(statement)
            except RuleFileError as error:
                problems.include(error)
                problems.excuse(names_in(statement.body.text[:200])[:2])
        variables = [_finished(d.variable, d) for d in self._drafts if d.variable]
        self.names = Names(variables, (parameter.name for parameter in self.parameters))
        # Formulas come last, since they may read what is declared below them.
        variables = [self._with_source_resolved(variable) for variable in variables]
        self.variables = tuple(self._with_terms_resolved(variable) for variable in variables)

    def _read(self, statement: Statement) -> None:
        kind = statement.kind
        if kind in _ROLES:
            self._drafts.append(_Draft())
            self._drafts[-1].variable = self._variable(statement)
        elif kind == "param":
            self.parameters.append(self._parameter(statement))
        elif kind == "inference":
            if self.inference:
                raise RuleFileError.at(statement.place, "the inference is chosen twice")
            name, settings = parse(Parser.named_settings, statement.body)
            self.inference = read_inference(name, settings, self._problems)
        elif kind == "term" or kind in PROPERTIES:
            self._read_below_variable(statement)
        else:
            if "[" in statement.place.text and "=" not in statement.place.text:
                self._drafts.append(_Draft())  # for the terms of a misspelt `input`
            raise _unknown_statement(statement)

    def _read_below_variable(self, statement: Statement) -> None:
        kind = statement.kind
        if not self._drafts:
            advice = "; a named number is 'param name = value'" if kind == "term" else ""
            message = f"this line belongs under an input, signal or output{advice}"
            raise RuleFileError.at(statement.place, message)
        draft = self._drafts[-1]
        if kind == "term":
            draft.terms.append(_term(statement))
        elif kind in draft.properties:
            raise RuleFileError.at(statement.place, f"the variable has a '{kind}' line already")
        elif kind == "from":
            draft.properties[kind] = parse(Parser.formula, statement.body)
        elif kind == "default":
            default = parse(Parser.formula, statement.body)
            match default:
                case Call("previous", (first,)):
                    draft.properties["first"], default = _number_or_nan(first), Name("previous")
            is_previous = isinstance(default, Name) and default.name.lower() == "previous"
            draft.properties[kind] = "previous" if is_previous else _number_or_nan(default)
        elif kind == "using":
            settings = parse(Parser.settings, statement.body)
            draft.properties[kind] = read_settings(settings, OUTPUT_SETTINGS, self._problems)
        elif statement.body.text:
            raise RuleFileError.at(statement.body, "expected nothing after 'unbounded'")
        else:
            draft.properties[kind] = True

    def _variable(self, statement: Statement) -> Variable:
        name, ends, unit, shorthand = parse(Parser.variable, statement.body)
        role: Any = statement.kind
        if unit and STRAY_PROPERTY.search(unit.place.text.rstrip()):
            message = "'from', 'default' and 'unbounded' each go on a line of their own"
            raise RuleFileError.at(unit.place, f"{message}; if this is a unit, put it in quotes")
        span = ends and _interval(ends, "a range")
        terms: tuple[Term, ...] = ()
        if shorthand:
            if not span or len(shorthand) < 2:
                message = "evenly spaced terms need a range, and two names or more"
                raise RuleFileError.at(shorthand[0].place, message)
            if span[0] >= span[1]:
                raise RuleFileError.at(_place_of(ends), "a range must run from low to high")
            terms = even_terms(role, span, [(term.value, term.place) for term in shorthand])
        return Variable(name.value, role, span, terms, unit.value if unit else "", place=name.place)

    def _parameter(self, statement: Statement) -> Parameter:
        name, formula, ends = parse(Parser.parameter, statement.body)
        value = constant(formula, "a parameter's value")
        bounds = ends and _interval(ends, "a bound")
        if bounds and not bounds[0] <= value <= bounds[1]:
            message = f"'{name.value}' is {value:g}, outside its bounds [{_place_of(ends).text}]"
            self._problems.add(formula.place, message)
        bounds_place = ends and _place_of(ends)
        return Parameter(name.value, value, bounds, formula.place, bounds_place, name.place)

    def _with_source_resolved(self, variable: Variable) -> Variable:
        if variable.computed_from is None:
            return variable
        formula = self._resolved(variable.computed_from, declares_inputs=True)
        return replace(variable, computed_from=formula)

    def _with_terms_resolved(self, variable: Variable) -> Variable:
        if all(isinstance(x, Number) for term in variable.terms for x in term.arguments):
            return variable
        terms = [
            replace(term, arguments=tuple(map(self._resolved, term.arguments)))
            for term in variable.terms
        ]
        return replace(variable, terms=tuple(terms))

    def _resolved(self, formula: Expression, *, declares_inputs: bool = False) -> Expression:
        try:
            return self.names.formula(formula, declares_inputs=declares_inputs)
        except RuleFileError as error:
            self._problems.include(error)
            self._problems.excuse([PAIR])
            return formula


def _finished(variable: Variable, draft: _Draft) -> Variable:
    return replace(
        variable,
        terms=(*variable.terms, *draft.terms),
        computed_from=draft.properties.get("from"),
        default=draft.properties.get("default"),
        unbounded="unbounded" in draft.properties,
        first_default=draft.properties.get("first"),
        settings=tuple(draft.properties.get("using", {}).items()),
    )


def _term(statement: Statement) -> Term:
    source, start, end = statement.place
    if plain := _PLAIN_TERM.fullmatch(source.text, start, end):
        numbers = _PLAIN_NUMBER.finditer(source.text, *plain.span(3))
        given = [Number(float(each[0]), Place(source, *each.span())) for each in numbers]
        return Term(plain[1], plain[2], tuple(given), statement.place)
    _refuse_matlab_shape(statement.body)
    name, formula = parse(Parser.setting, statement.body)
    match formula:
        case Call("*", (Number(height), Call(function) as shape)) if function in _SETS:
            formula = shape
        case Call(function) if function in _SETS:
            height = 1.0
        case _:
            return Term(name.value, None, (formula,), statement.place)
    arguments = formula.arguments
    if formula.function == "points":
        pairs = [pair for pair in arguments if isinstance(pair, Call) and pair.function == PAIR]
        if len(pairs) < len(arguments):
            raise RuleFileError.at(formula.place, "points() takes pairs of (x, degree)")
        arguments = tuple(number for pair in pairs for number in pair.arguments)
    return Term(name.value, formula.function, arguments, statement.place, height)


def _refuse_matlab_shape(term: Place) -> None:
    """Its arguments may be in another order, so the nearest of our names would mislead."""
    if not (match := _MATLAB_SHAPE.search(term.text)):
        return
    for shape in FOREIGN_SHAPES["fis"]:
        if shape.theirs == match[1].lower() and shape.ours in SHAPES:
            signature = ", ".join(inspect.signature(SHAPES[shape.ours]).parameters)
            message = f"'{match[1]}' is called {shape.ours}({signature}) here"
            given = re.findall(r"[^\s,()\[\]]+", match[2])
            if len(given) == len(shape.their_letters):
                ours = f"{shape.ours}({', '.join(shape.read(given))})"
                message += f"; if its numbers are in MATLAB's order, write {ours}"
            raise RuleFileError.at(term.find(match[1]), message)


def _number_or_nan(formula: Expression) -> float:
    if isinstance(formula, Name) and formula.name.lower() == "nan":
        return math.nan
    return constant(formula, "a default other than 'nan' or 'previous'")


def constant(formula: Expression, what: str) -> float:
    """The value of a formula that may read no parameter, since it is worked out only once."""
    if isinstance(formula, Number) and math.isfinite(formula.value):
        return formula.value
    formula = Names((), ()).formula(formula)
    problems = Problems()
    names = {part.name for part in parts(formula) if isinstance(part, Name)} - {*CONSTANTS}
    value = FormulaChecker(names, {}, problems).constant(formula, what)
    problems.raise_any()
    assert value is not None
    return value


def _interval(ends: Range, what: str) -> tuple[float, float]:
    return constant(ends[0], what), constant(ends[1], what)


def _place_of(ends: Any) -> Place:
    return ends[0].place.through(ends[1].place)


def _unknown_statement(statement: Statement) -> RuleFileError:
    place = statement.place
    if statement.kind in CONNECTIVES:
        return RuleFileError.at(place, f"{statement.kind.upper()} continues a rule, after its IF")
    if "|" in place.text:
        return RuleFileError.at(place, "a table begins with the line 'table' and its output's name")
    word = place.text[:40].split()[0] if place.text[:40].split() else ""
    advice = hint(word, ["IF", *KEYWORDS[1:], *PROPERTIES])
    message = f"{word!r} begins no statement, term ('name = ...') or comment ('# ...'); {advice}"
    return RuleFileError.at(place._replace(end=place.start + len(word)), message)
