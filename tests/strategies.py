"""Hypothesis strategies for valid rule bases.

`rule_bases()` gives stateless ones that a numerical test can trust: numbers lie on a grid of
eighths, formulas are linear, and every output has `default nan`. `rule_bases(wild=True)` uses all
of the language (odd names, any numbers, any formula, signals, memory), for tests of the formats.
"""

import math
from itertools import product

from hypothesis import strategies as st

from fuzzyctl.formats.language.names import fold
from fuzzyctl.fuzzy.operators import POWERS
from fuzzyctl.fuzzy.rulebase import (
    INFERENCES,
    And,
    Call,
    Conclusion,
    Inference,
    Is,
    Name,
    Not,
    Number,
    Or,
    Parameter,
    Rule,
    RuleBase,
    Term,
    Variable,
)
from fuzzyctl.fuzzy.shorthand import even_terms
from fuzzyctl.fuzzy.validation import OPERATORS

POLYLINES = ("triangle", "trapezoid", "ramp", "points")
USUAL_SHAPES = (*POLYLINES, "gaussian", "bell", "sigmoid", "sigmoid_difference")
_RARE = ("inverse", "nilpotent", "strength", "terms", "smallest_of_maxima", "largest_of_maxima")
ANY_INFERENCE = st.sampled_from(
    [INFERENCES[kind] for kind in ("additive", "mamdani", "larsen")]
) | st.builds(
    Inference,
    samples=st.none(),
    **{
        field: st.sampled_from([name for name in names if name not in _RARE])
        for field, names in OPERATORS.items()
    },
)

_ODD_WORDS = "if Is and OR not then with very table input from default nan sin गति 速度 - 1 a|b #"
_ODD_TEXT = st.sampled_from(_ODD_WORDS.split()) | st.text(
    st.sampled_from(list('ab_ "“”\\|#:,=[]−\t')) | st.characters(exclude_categories=["C", "Z"]),
    min_size=1,
    max_size=5,
).filter(lambda text: text.strip() and fold(text) != "pi")
_FLOATS = st.floats(allow_nan=False, allow_infinity=False)


def _eighths(low, high):
    return st.integers(round(8 * low), round(8 * high)).map(lambda count: count / 8)


def _tuples(items, fewest, most):
    return st.lists(items, min_size=fewest, max_size=most).map(tuple)


def _names(draw, prefix, count, wild):
    if wild:
        return draw(st.lists(_ODD_TEXT, min_size=count, max_size=count, unique_by=fold))
    return [f"{prefix}{index}" for index in range(count)]


def _shape_arguments(draw, shape, span):
    """Arguments for a set that has width, and a positive degree somewhere within the span."""
    low, high = span
    inside, width = _eighths(low + 0.125, high - 0.125), _eighths(0.125, high - low)
    slope = _eighths(0.5, 6) | _eighths(-6, -0.5)
    center = draw(inside)
    left, right = draw(st.permutations([draw(width), draw(st.just(0.0) | width)]))
    match shape:
        case "triangle":
            return center - left, center, center + right
        case "trapezoid":
            top = center + draw(width)
            return center - left, center, top, top + right
        case "ramp":
            return center + draw(st.sampled_from([-1, 1])) * draw(width), center
        case "points":
            others = draw(st.lists(_eighths(low - 1, high + 1), min_size=1, max_size=4))
            degrees = {x: draw(_eighths(0, 1)) for x in others} | {center: draw(_eighths(0.5, 1))}
            return [number for point in sorted(degrees.items()) for number in point]
        case "gaussian":
            return center, draw(width)
        case "bell":
            return center, draw(width), draw(_eighths(0.5, 4))
        case "sigmoid":
            return center, draw(slope)
    return center, draw(slope), center + draw(width), draw(slope)


def _variable(draw, name, role, shapes, wild):
    """A variable whose terms are sets of these shapes, or singletons if there are no shapes."""
    low = draw(_eighths(-4, 4))
    span = (low, low + draw(_eighths(1, 8)))
    names = _names(draw, "t", draw(st.integers(2, 4)), wild)
    if (role == "input" or not shapes) and draw(st.booleans()):
        terms = even_terms(role, span, [(term, None) for term in names])
    elif shapes:
        chosen = [draw(st.sampled_from(shapes)) for _ in names]
        terms = tuple(
            Term(term, shape, tuple(map(Number, _shape_arguments(draw, shape, span))))
            for term, shape in zip(names, chosen, strict=True)
        )
    else:
        values = _FLOATS if wild else _eighths(*span)
        terms = tuple(Term(term, None, (Number(draw(values)),)) for term in names)
        span = draw(st.sampled_from([span, None])) if wild else span
    defaults = (
        st.sampled_from([None, "previous", math.nan]) | _FLOATS if wild else st.just(math.nan)
    )
    return Variable(
        name,
        role,
        span,
        terms,
        unit=draw(st.sampled_from(["", "rad/s", "from sea"]) | _ODD_TEXT) if wild else "",
        unbounded=wild and draw(st.booleans()),
        default=None if role == "input" else draw(defaults),
    )


def _formulas(names, wild):
    """Formulas that read at least one of the names, so that none is a constant to be refused."""
    name = st.sampled_from(names).map(Name)
    if not wild:
        number = _eighths(-2, 2).map(Number)
        addend = st.tuples(number, name).map(lambda pair: Call("*", pair))
        return st.tuples(addend, addend, number).map(lambda addends: Call("+", addends))

    def calls(inner):
        return st.one_of(
            st.builds(Call, st.sampled_from(["negative", "sin", "integral"]), _tuples(inner, 1, 1)),
            st.builds(Call, st.sampled_from(["-", "^", "atan2"]), _tuples(inner, 2, 2)),
            st.builds(Call, st.sampled_from(["+", "*", "/", "min"]), _tuples(inner, 2, 4)),
        )

    trees = st.recursive(name | _FLOATS.map(Number) | st.just(Name("pi")), calls, max_leaves=8)
    return name | st.tuples(trees, name).map(lambda pair: Call("+", pair))


def _premises(inputs):
    hedges = st.just(()) | _tuples(st.sampled_from(list(POWERS)), 0, 2)
    pairs = [(variable.name, term.name) for variable in inputs for term in variable.terms]
    clause = st.builds(lambda pair, chosen: Is(*pair, chosen), st.sampled_from(pairs), hedges)

    def compounds(inner):
        operands = _tuples(inner, 2, 3)
        return inner.map(Not) | operands.map(And) | operands.map(Or)

    return st.recursive(clause, compounds, max_leaves=4)


def _conclusions(variable, formulas):
    values = st.sampled_from([term.name for term in variable.terms])
    if variable.terms[0].shape is None and formulas is not None:
        values = st.one_of(values, _eighths(-4, 4).map(Number), formulas)
    return values.map(lambda value: Conclusion(variable.name, value))


def _grid(inputs):
    for terms in product(*(variable.terms for variable in inputs)):
        tested = tuple(Is(v.name, term.name) for v, term in zip(inputs, terms, strict=True))
        yield And(tested) if len(tested) > 1 else tested[0]


def _rules(draw, inputs, concluded, formulas, weights):
    """Rules for each concluded variable: a grid, full or with holes, or else free-form ones."""
    rules = []
    for variable in concluded:
        if draw(st.booleans()):
            has_holes = draw(st.booleans())
            premises = [p for p in _grid(inputs) if not has_holes or draw(st.integers(0, 4)) < 4]
            choices = _tuples(
                _conclusions(variable, formulas if draw(st.booleans()) else None), 1, 1
            )
        else:
            premises = draw(_tuples(_premises(inputs), 1, 5))
            others = [_conclusions(v, formulas) for v in concluded if v is not variable]
            own = _conclusions(variable, formulas)
            choices = st.tuples(own) | st.tuples(own, *others)
        premises = premises or list(_grid(inputs))
        rules += [Rule(premise, draw(choices), draw(weights)) for premise in premises]
    return tuple(rules)


@st.composite
def rule_bases(draw, *, shapes=USUAL_SHAPES, inferences=ANY_INFERENCE, wild=False):
    input_count, output_count = draw(st.integers(1, 3)), draw(st.integers(1, 2))
    gain, source, computed, *names = _names(draw, "x", 3 + input_count + output_count, wild)
    inputs = [_variable(draw, name, "input", shapes, wild) for name in names[:input_count]]
    roles = ["output", draw(st.sampled_from(["output", "signal"])) if wild else "output"]
    concluded = [
        _variable(draw, name, role, draw(st.sampled_from([shapes, ()])), wild)
        for name, role in zip(names[input_count:], roles, strict=False)
    ]
    variables = [*inputs, *concluded]
    if wild:
        formula = draw(_formulas([source, concluded[-1].name], wild))
        variables.append(Variable(computed, "output", None, computed_from=formula))
    bounds = draw(st.sampled_from([None, (0.0, 2.0)]))
    parameter = Parameter(gain, draw(_eighths(0.125, 2)), bounds)
    weights = st.none() | st.one_of(_eighths(0, 2).map(Number), st.just(Name(gain)))
    formulas = _formulas(names[:input_count], wild)
    rules = _rules(draw, inputs, concluded, formulas, draw(st.sampled_from([st.none(), weights])))
    return RuleBase(tuple(variables), rules, (parameter,), draw(inferences))
