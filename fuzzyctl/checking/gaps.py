"""Inputs at which no rule fires.

The supports prove most of the space covered. What they leave is put to the model itself.
"""

import time
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from fuzzyctl.checking.findings import Finding, spell
from fuzzyctl.checking.supports import Cube, Region, Supports
from fuzzyctl.checking.surface import Surface
from fuzzyctl.compiler.faults import caught, fault_code
from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.ops import where
from fuzzyctl.compiler.program import Program
from fuzzyctl.errors import MOST_PROBLEMS, NoRuleFires
from fuzzyctl.fuzzy.model import FuzzyModel
from fuzzyctl.fuzzy.rulebase import clauses

_GENTLE_IMPLICATIONS = ("minimum", "product", "einstein", "hamacher")  # these leave some area
_STARTS, _NEWTON_STEPS = 64, 12
_FURTHEST = 1e9  # that a witness is sought, along an input with no range


class Coverage:
    """Whether some rule concludes the variable `name` at every input."""

    def __init__(self, surface: Surface, model: FuzzyModel, supports: Supports, name: str) -> None:
        self.surface, self.model, self.supports, self.name = surface, model, supports, name
        self.rules = {index: model.rules[index] for index, _ in model.base.about.get(name, ())}
        tested = {c.variable for rule in self.rules.values() for c in clauses(rule.premise)}
        self.tested = [variable for variable in model.base.variable if variable in tested]
        self.deadline = time.monotonic() + surface.seconds

    def findings(self) -> list[Finding]:
        regions = self.supports.uncovered([*self._sure_cubes()], self.tested, self.deadline)
        found = [
            self._gap(point, region)
            for region in regions[:MOST_PROBLEMS]
            if (point := self._witness(region)) is not None
        ]
        outcome = True if found or not regions else self._subdivide(regions)
        if isinstance(outcome, np.ndarray):
            found = [self._gap(outcome, None)]
        claim = f"some rule always fires for '{self.name}'"
        verdict = "undecided" if outcome is False else "proved"
        return found or [self.surface.answer("gap", self.name, claim, verdict)]

    def _sure_cubes(self) -> Iterator[Cube]:
        engine = self.model.engine
        for index, rule in self.rules.items():
            conclusions = engine.output_rules[self.name].conclusions
            stated = [engine.stated(index, c) for c in rule.conclusions if c.variable == self.name]
            has_area = any(conclusions.masses[conclusions.number[s]][0] > 0 for s in stated)
            keeps_area = conclusions.inference.implication in _GENTLE_IMPLICATIONS
            is_plain = index not in engine.special and engine.weights[index] > 0
            if is_plain and has_area and (keeps_area or not conclusions.are_sets):
                yield from self.supports.cubes(rule, surely=True)

    def _formula(self, *inputs: Value) -> list[Value]:
        """1 at a gap and else 0, and then the tested variables, where their degrees are taken."""
        with caught() as faults:
            _, values = self._engine.step((), dict(zip(self.model.inputs, inputs, strict=True)), 1)
        gap: Value = False
        for position, fault in enumerate(faults):
            if fault.error is NoRuleFires and fault.reason.endswith(f" '{self.name}'"):
                # After another failure, a computed variable has no value to test.
                earlier = faults[:position] if self._computed else []
                gap = fault.happens & (fault_code(earlier) == 0)
        return [where(gap, 1.0, 0.0), *self._engine.point(values, self.tested).values()]

    @cached_property
    def _engine(self) -> Any:
        base = self.model.base
        if base.variable[self.name].default is None:
            return self.model.engine
        variables = [replace(v, default=None) if v.name == self.name else v for v in base.variables]
        return FuzzyModel(replace(base, variables=tuple(variables))).engine

    @cached_property
    def _computed(self) -> bool:
        return not set(self.tested) <= set(self.model.inputs)

    @cached_property
    def _program(self) -> Program:
        return Program(self._formula, len(self.model.inputs))

    def _at(self, points: np.ndarray) -> np.ndarray:
        return self._program.run(points.shape[1], points)

    def _box(self, region: Region) -> tuple[np.ndarray, np.ndarray]:
        """The inputs that can lead into a region."""
        lows, highs = self.surface.lows.copy(), self.surface.highs.copy()
        for row, name in enumerate(self.model.inputs):
            if name in region:
                # A region at the end of a clamped range takes in all that lies beyond it.
                (low, high), ends = region[name], self.supports.pieces[name]
                lows[row] = low if low > ends.min() else lows[row]
                highs[row] = high if high < ends.max() else highs[row]
        return lows, highs

    def _witness(self, region: Region) -> np.ndarray | None:
        """Inputs that put the tested variables in the middle of a region, if that is a gap."""
        lows, highs = self._box(region)
        points = (lows + highs) / 2
        if self._computed:
            free = [name not in self.surface.ranges | region for name in self.model.inputs]
            lows[free], highs[free] = -_FURTHEST, _FURTHEST
            points = np.clip(np.hstack([points, self.surface.scattered(_STARTS)]), lows, highs)
            points = self._steer(points, np.array([*region.values()]), lows, highs)
        # Round numbers read better, and are often what puts a computed variable on a knot.
        points = np.hstack([*[points.round(digits) for digits in (1, 3, 6, 9, 12)], points])
        found = (self._at(points)[0] > 0) & ((lows <= points) & (points <= highs)).all(axis=0)
        return points[:, found.argmax()] if found.any() else None

    def _steer(self, points: np.ndarray, spans: np.ndarray, lows: Any, highs: Any) -> np.ndarray:
        """Newton's method, from each point, for those variables that are outside their spans."""
        low, high = spans.T[:, :, np.newaxis]
        inset = np.minimum((high - low) / 2, 1.0)
        nudges = np.diag(1e-7 * (highs > lows)[:, 0])[:, :, np.newaxis]
        for _ in range(_NEWTON_STEPS):
            now = self._at(points)[1:]
            slopes = np.array([self._at(points + nudge)[1:] - now for nudge in nudges]).T / 1e-7
            aims = np.where((low <= now) & (now <= high), now, now.clip(low + inset, high - inset))
            inverses = np.linalg.pinv(np.nan_to_num(slopes, posinf=0, neginf=0))
            steps = np.einsum("pit,tp->ip", inverses, np.nan_to_num(aims - now))
            points = np.clip(points + steps, lows, highs)
        return points

    def _subdivide(self, regions: list[Region]) -> np.ndarray | bool:
        surface, bounds = self.surface, self.surface.bounds_on(self._formula)
        ends = np.array([[*region.values()] for region in regions]).reshape(len(regions), -1, 2, 1)

        def settled(lows: np.ndarray, highs: np.ndarray) -> np.ndarray:
            gap, *tested = bounds.over(lows, highs).values
            low, high, nan = np.reshape(tested, (-1, 3, lows.shape[1])).swapaxes(0, 1)
            meets = (nan > 0) | ((low <= ends[:, :, 1]) & (ends[:, :, 0] <= high))
            return ~(gap.possibly & meets.all(axis=1).any(axis=0))

        points = surface.scattered(4096)
        if (found := self._at(points)[0] > 0).any():
            return points[:, found.argmax()]
        lows, highs = map(np.hstack, zip(*map(self._box, regions), strict=True))
        return surface.search(lows, highs, settled, lambda x: self._at(x)[0] > 0, self.deadline)

    def _gap(self, point: np.ndarray, region: Region | None) -> Finding:
        at, variable = self.surface.named(point), self.model.base.variable[self.name]
        tested = dict(zip(self.tested, self._at(point[:, np.newaxis])[1:, 0], strict=True))
        beside = ", ".join(self.supports.beside(name, x) for name, x in tested.items())
        message = f"no rule fires for '{self.name}' at {spell(at)}"
        message += f", where {beside}" * bool(beside)
        message += "; it takes its default" * (variable.default is not None)
        return self.surface.answer("gap", self.name, message, at=at, region=region)
