"""A rule base as a model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from numbers import Real
from typing import Any, Self

import numpy as np

from fuzzyctl.arguments import as_numbers, in_order, match_name
from fuzzyctl.compiler.buffers import Buffer, load
from fuzzyctl.compiler.graph import Node, Value
from fuzzyctl.errors import FuzzyctlError, InputError, hint
from fuzzyctl.fuzzy.dependencies import model_inputs
from fuzzyctl.fuzzy.explain import Explanation, fired_rules, held_degrees, rule_strengths
from fuzzyctl.fuzzy.inference import Engine
from fuzzyctl.fuzzy.rulebase import Rule, RuleBase
from fuzzyctl.fuzzy.validation import validate
from fuzzyctl.model import Model


class _Listing(tuple[Rule, ...]):
    def __repr__(self) -> str:
        return "\n".join(map(str, self))


class FuzzyModel(Model):
    """The rules of a valid `RuleBase`, ready to run. Its parameters are the file's `param`s."""

    def __init__(self, base: RuleBase) -> None:
        self.base = base
        inputs = model_inputs(base)
        super().__init__(
            inputs,
            [v.name for v in base.variables if v.role == "output"],
            [parameter.value for parameter in base.parameters],
            inner=[v.name for v in base.variables if v.role != "output" and v.name not in inputs],
            ranges={v.name: v.range for v in base.variables if v.range},
        )

    @cached_property
    def rules(self) -> tuple[Rule, ...]:
        return _Listing(self.base.rules)

    @property
    def params(self) -> dict[str, float]:
        return dict(self.base.params)

    @cached_property
    def engine(self) -> Engine:
        return Engine(self.base)

    @property
    def needs_dt(self) -> bool:
        return any(call and call.function != "previous" for _, call in self.engine.memories)

    def initial_state(self) -> Any:
        return self.engine.initial_state()

    def formula(
        self, state: Any, inputs: Sequence[Value], parameters: Buffer, dt: Value
    ) -> tuple[Any, Sequence[Value]]:
        engine = self.engine
        if isinstance(parameters, Node) or not np.array_equal(parameters, self.parameters):
            engine = Engine(self.base, {n: load(parameters, i) for i, n in enumerate(self.params)})
        state, values = engine.step(state, dict(zip(self.inputs, inputs, strict=True)), dt)
        return state, [values[name] for name in (*self.outputs, *self.inner)]

    def _call(self, /, *args: Any, **named: Any) -> Any:
        # A file whose tool holds an output by default is still called plainly: as a first sample.
        if self.has_state and all(
            call is None and self.base.variable[name].first_default is not None
            for name, call in self.engine.memories
        ):
            self.__call__ = self._at_start
            return self._at_start(*args, **named)
        return super()._call(*args, **named)

    @cached_property
    def _at_start(self) -> Self:
        variables = [
            replace(v, default=v.first_default) if v.default == "previous" else v
            for v in self.base.variables
        ]
        return type(self)(replace(self.base, variables=tuple(variables)))

    def with_samples(self, samples: int | None) -> Self:
        """A new model that sums its output sets over so many points, as MATLAB does over 101."""
        base = replace(self.base, inference=replace(self.base.inference, samples=samples))
        validate(base)
        return type(self)(base)

    def with_params(self, /, **values: float) -> Self:
        """A new model, with other values for some of the file's parameters."""
        params = self.params
        for given, value in values.items():
            name = match_name(given, list(params))
            if name is None:
                raise FuzzyctlError(f"unknown parameter '{given}'; {hint(given, params)}")
            if not isinstance(value, Real):
                raise FuzzyctlError(f"parameter '{name}' must be a number, not {value!r}")
            params[name] = float(value)
        return self.with_parameters(np.array(list(params.values())))

    def with_parameters(self, parameters: np.ndarray) -> Self:
        pairs = zip(self.base.parameters, parameters, strict=True)
        base = replace(self.base, parameters=tuple(replace(p, value=float(x)) for p, x in pairs))
        validate(base)
        return type(self)(base)

    def to_skfuzzy(self, points: int = 1001) -> Any:
        """A scikit-fuzzy `ControlSystem`, whose universes have so many points and every corner."""
        from fuzzyctl.formats.foreign.scikit_writer import to_scikit_fuzzy

        return to_scikit_fuzzy(self.engine, points)

    def explain(self, /, *args: float, **named: float) -> Explanation:
        """The rules that fire at some inputs. A model with state is at the instant of its start."""
        arrays = as_numbers(in_order(self.inputs, args, named), self.inputs)
        if any(array.size != 1 for array in arrays):
            raise InputError("`explain` takes one number for each input")
        return self.explanation(self.first_sample([array.item() for array in arrays], 0.0))

    def explanation(self, values: Mapping[str, float]) -> Explanation:
        """The rules that fire at a sample, given all its signals."""
        given, inner, outputs = (
            {name: values[name] for name in part}
            for part in (self.inputs, self.inner, self.outputs)
        )
        degrees, rules = held_degrees(self.engine, values), fired_rules(self.engine, values)
        return Explanation(given, inner, outputs, degrees, rules)

    def strengths(self, signals: Mapping[str, np.ndarray]) -> np.ndarray:
        """The rules' strengths, as (rules, samples), given the variables that they test."""
        return rule_strengths(self.engine, signals) * np.array(self.engine.weights)[:, np.newaxis]
