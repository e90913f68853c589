"""Which numbers of a template must move together, or not at all, to keep its symmetry and rest."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from itertools import combinations, islice
from typing import Any

import numpy as np

from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.fuzzy.dependencies import model_inputs
from fuzzyctl.fuzzy.explain import rule_strengths
from fuzzyctl.fuzzy.formulas import evaluate
from fuzzyctl.fuzzy.inference import Engine
from fuzzyctl.fuzzy.knobs.slots import Template, arguments_of
from fuzzyctl.fuzzy.rulebase import Expression, Is, Not, Premise, Rule, Term, clauses, names_in

_MOST_FLIPS_TRIED = 64
_PROBES = 5

#: The middle of each variable that is mirrored.
Flips = dict[str, float]


class Ties:
    """Groups of slots that move as one, each with a sign. The greatest leads its group, and
    those that "" leads stay still."""

    def __init__(self, starts: Mapping[str, float]) -> None:
        self._starts = starts
        self._above: dict[str, tuple[str, int]] = {}
        #: Places on each variable's axis that no knot may cross.
        self.anchors: dict[str, set[float]] = defaultdict(set)

    def leader(self, name: str) -> tuple[str, int]:
        sign = 1
        while name in self._above:
            name, step = self._above[name]
            sign *= step
        return name, sign

    def join(self, one: str, other: str, sign: int = 1) -> None:
        (first, a), (second, b) = sorted(
            map(self.leader, (one, other)), key=lambda pair: -self._starts.get(pair[0], np.inf)
        )
        if first != second:
            self._above[second] = first, a * b * sign
        elif first and a * b != sign:
            self._above[first] = "", 1

    def pin(self, names: Iterable[str]) -> None:
        for name in names:
            self.join("", name)


def keep_symmetry_and_rest(template: Template, ties: Ties) -> None:
    """At rest, every input of the model is zero."""
    engine = Engine(template.base)
    try:
        inputs = dict.fromkeys(model_inputs(template.base), 0.0)
        rest = engine.step(engine.initial_state(), inputs, 1.0)[1]
    except FuzzyctlError:
        rest = {}
    for name in engine.output_rules:
        block = _Block(template, engine, name)
        flips, sign = block.find_mirror() or ({}, 1)
        if flips:
            block.tie(flips, sign, ties)
        if not rest or abs(rest[name]) > 1e-9 * block.span:
            continue
        is_odd = sign < 0 and not block.middle(name) and all(rest[v] == flips[v] for v in flips)
        if not is_odd:
            block.hold_at_rest(rest, ties)


class _Block:
    """The rules about one variable."""

    def __init__(self, template: Template, engine: Engine, name: str) -> None:
        self.template, self.engine, self.name = template, engine, name
        self.rules = [
            (rule, template.concluded(conclusion))
            for rule in template.base.rules
            for conclusion in rule.conclusions
            if conclusion.variable == name
        ]
        low, high = template.base.variable[name].range or (0.0, 1.0)
        self.span, self.tested = high - low, engine.output_rules[name].tested
        read = names_in(x for rule, term in self.rules for x in (term.arguments[0], rule.weight))
        self.read = sorted({*self.tested, *read} - engine.constants.keys())
        draws = np.random.default_rng(0).uniform(-1, 1, (len(self.read), _PROBES))
        self.probes = {v: self.middle(v) + x for v, x in zip(self.read, draws, strict=True)}

    def middle(self, name: str) -> float:
        variable = self.template.base.variable.get(name)
        return sum(variable.range) / 2 if variable and variable.range else 0.0

    def find_mirror(self) -> tuple[Flips, int] | None:
        """The most variables whose mirroring mirrors the result, or else leaves it as it is."""
        able = [v for v in self.read if v not in self.tested or self._twins(v)]
        choices = (c for size in range(len(able), 0, -1) for c in combinations(able, size))
        tried = list(islice(choices, _MOST_FLIPS_TRIED))
        own = Counter(self._keys({}, 1))
        for sign in (-1, 1):
            for flips in ({v: self.middle(v) for v in chosen} for chosen in tried):
                if Counter(self._keys(flips, sign)) == own:
                    return flips, sign
        return None

    def tie(self, flips: Flips, sign: int, ties: Ties) -> None:
        for name in [v for v in flips if v in self.tested] + [self.name] * (sign < 0):
            ties.anchors[name].add(self.middle(name))
            for one, twin in self._twins(name).items():
                self._tie_sets(self.template.term(name, one), self.template.term(name, twin), ties)
        partners = defaultdict(list)
        for key, pair in zip(self._keys({}, 1), self.rules, strict=True):
            partners[key].append(pair)
        for key, (rule, term) in zip(self._keys(flips, sign), self.rules, strict=True):
            other_rule, other = partners[key].pop(0)
            if rule.weight or other_rule.weight:
                self._tie_formulas(rule.weight, other_rule.weight, flips, 1, ties)
            if not term.shape:
                self._tie_formulas(term.arguments[0], other.arguments[0], flips, sign, ties)

    def hold_at_rest(self, rest: Mapping[str, float], ties: Ties) -> None:
        """Pin what the value at rest depends on, and let no other rule come to fire there."""
        for name, x in self.engine.point(rest, self.tested).items():
            ties.anchors[name].add(x)
        strengths = dict(
            zip(self.engine.base.rules, rule_strengths(self.engine, rest), strict=True)
        )
        fired = [(rule, term) for rule, term in self.rules if strengths[rule] > 0]
        terms = {term for _, term in fired}
        for term in terms:
            moved = self._effects(term.arguments[0], rest)
            ties.pin(names_in(term.arguments) if term.shape else moved)
        silent = all(not t.shape and not _value(t.arguments[0], rest) for t in terms)
        for rule, _ in [] if silent or len(terms) == 1 else fired:
            tested = [self.template.term(c.variable, c.term) for c in clauses(rule.premise)]
            ties.pin(names_in([rule.weight, *(x for term in tested for x in term.arguments)]))

    def _twins(self, name: str) -> dict[str, str]:
        """The mirror image of each of a variable's sets, or nothing if one has none."""
        sets, middle = self.engine.sets[name], self.middle(name)
        terms = [term for term in self.template.base.variable[name].terms if term.shape]
        low, high = self.template.base.variable[name].range or (0.0, 0.0)
        offsets = np.linspace(-0.499, 0.499, 64) * (high - low)

        def key(term: Term, side: int) -> Hashable:
            knots = [side * (self.template.value(x) - middle) for x in arguments_of(term, "knot")]
            with np.errstate(all="ignore"):
                degrees = sets[term.name].degree(middle + side * offsets)
            return term.shape, _key(np.sort(knots) / (high - low)), _key(degrees)

        by_key = {key(term, 1): term.name for term in terms}
        twins = {term.name: by_key.get(key(term, -1), "") for term in terms}
        return twins if set(twins.values()) == twins.keys() else {}

    def _keys(self, flips: Flips, sign: int) -> list[Hashable]:
        """What each rule says in the mirror."""
        twins = {v: self._twins(v) for v in flips if v in self.tested}
        results = self._twins(self.name) if sign < 0 else {t.name: t.name for _, t in self.rules}
        point, middle = self._mirrored(flips), self.middle(self.name)

        def key(rule: Rule, term: Term) -> Hashable:
            weight = _key(np.zeros(_PROBES) + (_value(rule.weight, point) if rule.weight else 1))
            if term.shape:
                return _premise_key(rule.premise, twins), weight, results.get(term.name)
            values = sign * (_value(term.arguments[0], point) - middle) + np.zeros(_PROBES)
            return _premise_key(rule.premise, twins), weight, _key(values / self.span)

        return [key(rule, term) for rule, term in self.rules]

    def _mirrored(self, flips: Flips) -> dict[str, Any]:
        probes = {v: 2 * flips[v] - x if v in flips else x for v, x in self.probes.items()}
        return self.engine.constants | probes

    def _tie_sets(self, one: Term, other: Term, ties: Ties) -> None:
        value = self.template.value
        knots = [sorted(arguments_of(term, "knot"), key=value) for term in (one, other)]
        sizes = [
            sorted(arguments_of(term, "size")[::side], key=lambda x: abs(value(x)))
            for term, side in ((one, 1), (other, 1 if one.shape == "bell" else -1))
        ]
        for a, b in zip(knots[0], reversed(knots[1]), strict=True):
            self._tie_formulas(a, b, {}, -1, ties)
        for a, b in zip(*sizes, strict=True):
            self._tie_formulas(a, b, {}, 1 if value(a) * value(b) > 0 else -1, ties)

    def _tie_formulas(
        self, one: Expression | None, other: Expression | None, flips: Flips, sign: int, ties: Ties
    ) -> None:
        """Tie each number of one formula to the number that has the mirrored effect in another."""
        mine = self._effects(one, self._mirrored(flips))
        theirs = self._effects(other, self._mirrored({}))
        for name, effect in mine.items():
            for partner, way in ((p, way) for p in theirs for way in (1, -1)):
                if np.allclose(sign * effect, way * theirs[partner], rtol=1e-3, atol=0):
                    ties.join(name, partner, way)
                    del theirs[partner]
                    break
            else:
                ties.pin([name])
        ties.pin(theirs)

    def _effects(self, formula: Expression | None, point: Mapping[str, Any]) -> dict[str, Any]:
        """How a formula changes with each parameter and slot that matters to it at a point."""
        effects = {}
        own = {name: point[name] for name in names_in([formula]) if name in point}
        for name in own.keys() & self.template.starts.keys() if formula else ():
            step = 1e-4 * (abs(own[name]) + 1e-3)
            up, down = (_value(formula, {**own, name: own[name] + x}) for x in (step, -step))
            if np.any(up != down):
                effects[name] = (up - down) / step
        return dict(sorted(effects.items()))


def _value(formula: Any, point: Mapping[str, Any]) -> Any:
    """A function with a memory is taken for its first argument, whose symmetry it shares."""
    return evaluate(formula, point, lambda call: _value(call.arguments[0], point))


def _key(values: np.ndarray) -> Hashable:
    return (np.nan_to_num(values).clip(-1e200, 1e200).round(9) + 0.0).tobytes()


def _premise_key(premise: Premise, twins: Mapping[str, Mapping[str, str]]) -> Hashable:
    if isinstance(premise, Is):
        term = twins[premise.variable][premise.term] if premise.variable in twins else premise.term
        return replace(premise, term=term)
    operands = [premise.operand] if isinstance(premise, Not) else premise.operands
    return type(premise).__name__, frozenset(_premise_key(operand, twins) for operand in operands)
