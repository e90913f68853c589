"""Finds every mistake in a rule base, whichever reader or program built it."""

import math
from collections.abc import Collection, Iterable
from dataclasses import fields, replace
from numbers import Integral

from fuzzyctl.errors import Place, Problems, RuleFileError, hint
from fuzzyctl.fuzzy.activation import ACTIVATIONS
from fuzzyctl.fuzzy.dependencies import evaluation_order, model_inputs, read_by_curves
from fuzzyctl.fuzzy.formula_checks import FormulaChecker
from fuzzyctl.fuzzy.formulas import FUNCTIONS, MEMORIES
from fuzzyctl.fuzzy.operators import (
    AGGREGATES,
    CONJUNCTIONS,
    DEFUZZIFIERS,
    DISJUNCTIONS,
    HEDGES,
    T_NORMS,
)
from fuzzyctl.fuzzy.rulebase import (
    Block,
    Call,
    Conclusion,
    Hedge,
    Is,
    Number,
    Parameter,
    Rule,
    RuleBase,
    Settings,
    Term,
    Variable,
    clauses,
)
from fuzzyctl.fuzzy.terms import INVERSES

MOST_SAMPLES = 1_000_000

#: The choices for each field of `Inference`.
OPERATORS: dict[str, Collection[str]] = {
    "conjunction": CONJUNCTIONS,
    "disjunction": DISJUNCTIONS,
    "implication": (*T_NORMS, "inverse"),
    "aggregate": AGGREGATES,
    "defuzzify": DEFUZZIFIERS,
    "hedges": ("set", "strength"),
    "merge": ("values", "terms"),
}


def validate(base: RuleBase, problems: Problems | None = None) -> None:
    """Raise a `RuleFileError` with the mistakes in a rule base, and any that a reader found."""
    problems = problems or Problems()
    _Validator(base, problems).check()
    problems.raise_any()
    if not any(variable.role == "output" for variable in base.variables):
        where = f"{base.source.name}: " if base.source else ""
        raise RuleFileError.at(None, f"{where}there is no output; declare one: output name [0, 1]")


def _in(rule: Rule, *words: str) -> Place | None:
    return rule.place and rule.place.find(*words)


class _Validator:
    def __init__(self, base: RuleBase, problems: Problems) -> None:
        self.base, self.problems = base, problems
        self.formulas = FormulaChecker({*base.variable, *model_inputs(base)}, base.params, problems)
        self.terms = base.terms
        self.with_sets: set[str] = set()
        self.has_suspects = not all(map(self._is_plain, base.tested))
        self.curves = read_by_curves(base)
        self.inverted = {
            v.name for v in base.variables if base.inference_of(v).implication == "inverse"
        }
        self.concluded = {
            v.name for v in base.variables if v.role != "input" and v.computed_from is None
        }

    def check(self) -> None:
        base = self.base
        names = [field.name for field in fields(base.inference)]
        self._check_settings(None, tuple((name, getattr(base.inference, name)) for name in names))
        for block, indices in base.blocks.items():
            self._check_block(block, base.rules[indices[-1]].place)
        self._check_names([*base.parameters, *base.variables], "")
        for parameter in base.parameters:
            if not math.isfinite(parameter.value):
                message = f"parameter '{parameter.name}' must be finite, not {parameter.value}"
                self.problems.add(parameter.value_place, message)
        for variable in base.variables:
            self._check_variable(variable)
        sound = tuple(filter(self._check_rule, base.rules))
        try:
            evaluation_order(base if len(sound) == len(base.rules) else replace(base, rules=sound))
        except RuleFileError as error:
            self.problems.include(error)

    def _check_settings(self, place: Place | None, settings: Settings) -> None:
        for field, choice in settings:
            if field != "samples" and choice not in OPERATORS[field]:
                self.problems.unknown(place, f"{field} method", choice, OPERATORS[field])
            elif field == "samples" and (mistake := samples_mistake(choice)):
                self.problems.add(place, mistake)

    def _check_block(self, block: Block, place: Place | None) -> None:
        self._check_settings(place, block.settings)
        if call := block.activation:
            numbers = [x for x in call.arguments if isinstance(x, Number)]
            if call.function not in ACTIVATIONS:
                self.problems.unknown(call.place, "activation", call.function, ACTIVATIONS)
            elif not len(numbers) == len(call.arguments) == ACTIVATIONS[call.function][1]:
                count = ("no number", "one number", "two numbers")[ACTIVATIONS[call.function][1]]
                self.problems.add(call.place, f"the activation '{call.function}' takes {count}")

    def _check_names(self, declared: Iterable[Parameter | Variable | Term], owner: str) -> None:
        seen: dict[str, Place | None] = {}
        for item in sorted(declared, key=lambda item: item.place.start if item.place else 0):
            if not item.name.strip() or "\n" in item.name or "\r" in item.name:
                self.problems.add(item.place, f"a name{owner} is empty or has a line break")
            elif item.name in seen:
                first = seen[item.name]
                where = f", first on line {first.line}" if first else ""
                self.problems.add(item.place, f"'{item.name}'{owner} is defined twice{where}")
                self.problems.excuse([] if owner else [item.name])
            seen.setdefault(item.name, item.place)

    def _check_variable(self, variable: Variable) -> None:
        self._check_names(variable.terms, f" of '{variable.name}'")
        self._check_terms(variable)
        self._check_settings(variable.place, variable.settings)
        if variable.computed_from is not None:
            self.formulas.formula(variable.computed_from, declares_inputs=True)
        for mistake in filter(None, [self._range_mistake(variable), _default_mistake(variable)]):
            self.problems.add(variable.place, f"{variable.role} '{variable.name}' {mistake}")

    def _range_mistake(self, variable: Variable) -> str | None:
        if variable.range is None:
            needed = variable.role == "input" or variable.name in self.with_sets
            return "needs a range, such as [0, 1]" if needed else None
        low, high = variable.range
        if 0 < high - low < math.inf:
            return None
        return f"needs a finite range from low to high, not [{low:g}, {high:g}]"

    def _check_terms(self, variable: Variable) -> None:
        singletons = []
        for term in variable.terms:
            if term.shape == "curve":
                self._check_curve(variable, term)
                continue
            if term.shape is not None:
                fuzzy_set = self.formulas.fuzzy_set(term)
                if fuzzy_set and fuzzy_set.singleton is None:
                    self.with_sets.add(variable.name)
                elif fuzzy_set:
                    singletons.append(term)
                continue
            self.formulas.formula(term.arguments[0])
            if _is_misspelt_shape(term):
                self.problems.excuse([term.name])
            elif variable.role == "input":
                message = f"term '{term.name}' of an input needs a shape, such as triangle(a, b, c)"
                self.problems.add(term.place, message)
                self.problems.excuse([term.name])
            else:
                singletons.append(term)
        if singletons and variable.name in self.with_sets and variable.name in self.concluded:
            self._report_mixture(singletons[0].place, variable.name, f"'{singletons[0].name}'")

    def _check_curve(self, variable: Variable, term: Term) -> None:
        self.with_sets.add(variable.name)
        if len(term.arguments) != 1:
            self.problems.add(term.place, f"curve() takes one formula, of {variable.name}")
            return
        self.formulas.instant(term.arguments[0], "a curve")
        if variable.name in self.concluded and (variable.name, term.name) in self.curves:
            message = f"term '{term.name}' reads other variables, which only a set of an input may"
            self.problems.add(term.place, message)

    def _report_mixture(self, place: Place | None, variable: str, culprit: str) -> None:
        message = f"'{variable}' cannot mix sets with singletons or formulas, such as {culprit}"
        self.problems.add(place, message)

    def _is_plain(self, clause: Is) -> bool:
        """If all clauses are, no rule need be searched for one at fault."""
        term = self.terms.get(clause.variable, {}).get(clause.term)
        return bool(term and term.shape and not clause.hedges and not clause.concluded)

    def _check_rule(self, rule: Rule) -> bool:
        """Report a rule's mistakes, and tell whether it concludes only what rules may."""
        for clause in clauses(rule.premise) if self.has_suspects else ():
            if term := self._term(rule, clause.variable, clause.term):
                self._check_clause(rule, clause, term)
        if rule.weight is not None and self.formulas.reads_variables(rule.weight):
            self.formulas.instant(rule.weight, "a weight")
        elif rule.weight is not None:
            weight = self.formulas.constant(rule.weight, "a weight")
            if weight is not None and weight < 0:
                place = rule.weight.place or rule.place
                self.problems.add(place, f"a weight must not be negative, but this is {weight:g}")
        are_sound = [self._check_conclusion(rule, conclusion) for conclusion in rule.conclusions]
        return all(are_sound)

    def _check_clause(self, rule: Rule, clause: Is, term: Term) -> None:
        if clause.concluded:
            if clause.variable not in self.concluded:
                message = unconcludable(self.base.variable[clause.variable])
                self.problems.add(_in(rule, clause.variable), message)
        elif term.shape is None and not self.problems.excuses(term.name):
            self.problems.add(
                _in(rule, clause.variable, term.name),
                f"'{term.name}' is a number or formula, so '{clause.variable}' has no degree in "
                f"it; give it a shape, or test an input that is computed from {clause.variable}",
            )
        self._check_hedges(rule, clause.variable, clause.hedges)

    def _check_hedges(self, rule: Rule, variable: str, hedges: tuple[Hedge, ...]) -> None:
        for hedge in hedges:
            if isinstance(hedge, str) and hedge not in HEDGES:
                self.problems.unknown(_in(rule, variable, hedge), "hedge", hedge, HEDGES)
            elif not isinstance(hedge, str) and not 0 < hedge < math.inf:
                self.problems.add(_in(rule, variable), "the power of a term must be positive")

    def _check_conclusion(self, rule: Rule, conclusion: Conclusion) -> bool:
        name, value = conclusion.variable, conclusion.value
        if name not in self.concluded:
            place = _in(rule, "then", name)
            if name in self.terms:
                message = unconcludable(self.base.variable[name])
                self.problems.add(place, message)
            else:
                self.problems.unknown(place, "output", name, sorted(self.concluded))
            return False
        self._check_hedges(rule, name, conclusion.hedges)
        term = self._term(rule, name, value) if isinstance(value, str) else None
        if name in self.inverted and (
            term.shape not in INVERSES if term else not isinstance(value, str)
        ):
            message = f"Tsukamoto's method needs one of these shapes: {', '.join(INVERSES)}"
            self.problems.add(term.place if term else rule.place, message)
        implication = dict(rule.block.settings).get("implication") if rule.block else None
        if implication and (name in self.inverted or implication == "inverse"):
            self.problems.add(rule.place, "Tsukamoto's method takes no implication from a block")
        if not isinstance(value, str):
            self.formulas.formula(value)
            if name in self.with_sets:
                self._report_mixture(value.place or rule.place, name, "this conclusion")
        return True

    def _term(self, rule: Rule, variable: str, name: str) -> Term | None:
        terms = self.terms.get(variable)
        if terms is None:
            self.problems.unknown(_in(rule, variable), "variable", variable, self.terms)
            return None
        term = terms.get(name)
        if term is None and not (self.problems.excuses(variable) or self.problems.excuses(name)):
            place = _in(rule, variable, name)
            self.problems.add(place, f"'{variable}' has no term '{name}'; {hint(name, terms)}")
        return term


def samples_mistake(samples: object) -> str | None:
    if samples is None or (isinstance(samples, Integral) and 2 <= int(samples) <= MOST_SAMPLES):
        return None
    return f"samples must be a whole number from 2 to {MOST_SAMPLES:,}, not {samples!r}"


def unconcludable(variable: Variable) -> str:
    """Why rules cannot conclude an input or a computed variable."""
    reason = "is an input" if variable.role == "input" else "is computed by its 'from' line"
    return f"'{variable.name}' {reason}, so no rule can conclude it"


def _is_misspelt_shape(term: Term) -> bool:
    formula = term.arguments[0]
    return isinstance(formula, Call) and formula.function not in {*FUNCTIONS, *MEMORIES}


def _default_mistake(variable: Variable) -> str | None:
    if variable.default is None:
        return None
    if variable.role == "input" or variable.computed_from is not None:
        return "cannot have a default, because no rule concludes it"
    if {variable.default, variable.first_default} & {math.inf, -math.inf}:
        return "needs a default that is a finite number, nan or previous"
    return None
