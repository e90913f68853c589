"""What every model has in common: names, parameters, one formula, and the ways to call it."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, lru_cache, partial
from os import PathLike
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from fuzzyctl.arguments import as_columns, as_numbers, in_order
from fuzzyctl.compiler.buffers import Buffer
from fuzzyctl.compiler.faults import RowFault, require
from fuzzyctl.compiler.graph import Untraceable, Value
from fuzzyctl.compiler.ops import is_finite
from fuzzyctl.errors import FuzzyctlError, InputError, NotFinite

if TYPE_CHECKING:
    from fuzzyctl.compiler.program import Program
    from fuzzyctl.stepper import Stepper, Steps

_SAMPLE_TIMES_KEPT = 8


class Model:
    """A function from named inputs to named outputs. It never changes.

    A subclass gives `formula`, written with the compiler's operations. Single calls, batches,
    closed loops, derivatives and exports all come from that.

    `model(x, y)` and `model(x=..., y=...)` give a float, or a tuple for several outputs. Arrays
    broadcast.
    """

    # A slot, so that each model can put its own machine code there, with no Python in between.
    __slots__ = ("__call__", "__dict__", "__weakref__")
    __call__: Callable[..., Any]
    #: The `Tuning` of a controller that `design` has trained.
    training: Any = None

    def __init__(
        self,
        inputs: Sequence[str],
        outputs: Sequence[str],
        parameters: Sequence[float] | np.ndarray = (),
        *,
        inner: Sequence[str] = (),
        ranges: Mapping[str, tuple[float, float]] | None = None,
    ) -> None:
        self.inputs, self.outputs = tuple(inputs), tuple(outputs)
        #: Signals that the formula works out on the way, and that runs record.
        self.inner = tuple(inner)
        #: The usual range of each input and output that has one, for plots.
        self.ranges = dict(ranges or {})
        self.parameters = np.array(parameters, dtype=float)
        self.parameters.flags.writeable = False
        self.__call__ = self._call

    def initial_state(self) -> Any:
        """Reals and new buffers, in any nesting of tuples; empty for a model with no memory."""
        return ()

    def formula(
        self, state: Any, inputs: Sequence[Value], parameters: Buffer, dt: Value
    ) -> tuple[Any, Sequence[Value]]:
        """The next state, and the outputs followed by the inner signals.

        `parameters` is `self.parameters`, or a traced buffer in its place.
        """
        raise NotImplementedError

    def with_parameters(self, parameters: np.ndarray) -> Self:
        """The same model with another parameter vector."""
        raise FuzzyctlError(f"a {type(self).__name__} cannot be tuned without `with_parameters`")

    def step(
        self, state: Any, inputs: Sequence[Value], dt: Value, parameters: Buffer | None = None
    ) -> tuple[Any, Sequence[Value]]:
        """The formula, after a check of its inputs."""
        for name, value in zip(self.inputs, inputs, strict=True):
            require(is_finite(value), f"input '{name}' is not a finite number", NotFinite)
        return self.formula(
            state, inputs, self.parameters if parameters is None else parameters, dt
        )

    @cached_property
    def has_state(self) -> bool:
        return bool(self.initial_state())

    @property
    def needs_dt(self) -> bool:
        """Whether the formula reads the sample time."""
        return self.has_state

    def sample_time(self, dt: float | None) -> float:
        """`dt`, checked. A model that does not read it needs none."""
        if dt is None and self.needs_dt:
            raise FuzzyctlError(
                "this model integrates or differentiates: give the sample time, dt (or --dt)"
            )
        if dt is not None and not (isinstance(dt, int | float | np.number) and 0 < dt < math.inf):
            raise FuzzyctlError(f"the sample time dt must be a positive number, not {dt!r}")
        return float(dt or 1)

    def first_sample(self, inputs: Sequence[float], dt: float) -> dict[str, float]:
        """Every signal, by the formula on plain floats: one point does not repay loading LLVM."""
        try:
            with np.errstate(all="ignore"):
                results = self.step(self.initial_state(), inputs, dt)[1]
        except FuzzyctlError as error:
            raise self.located(error, inputs) from None
        names = (*self.inputs, *self.outputs, *self.inner)
        return dict(zip(names, map(float, [*inputs, *results]), strict=True))

    def predict(self, X: Any, dt: float | None = None) -> np.ndarray:
        """Outputs for rows of inputs: (samples,), or (samples, outputs) if there are several.

        A data frame or a dict gives its columns by name. A model with state runs the rows in
        order, `dt` apart.
        """
        columns = as_columns(X, self.inputs)
        results = self.start(dt).run(columns) if self.has_state else self._run(columns)
        return results[0] if len(self.outputs) == 1 else results.T

    def start(self, dt: float | None = None) -> "Stepper":
        """A callable that keeps the model's state from call to call, for a loop of your own."""
        from fuzzyctl.stepper import Stepper

        return Stepper(self, dt)

    def save(self, path: str | PathLike[str], **options: Any) -> None:
        """Write the model in the format that the path's extension names."""
        from fuzzyctl.formats.registry import save_model

        save_model(self, path, **options)

    def plot(self, *args: Any, **options: Any) -> Any:
        """A Matplotlib figure of the model. See `fuzzyctl.views.models.plot_model`."""
        from fuzzyctl.views.models import plot_model

        return plot_model(self, *args, **options)

    def located(
        self, error: FuzzyctlError, inputs: Sequence[float], row: int | None = None
    ) -> FuzzyctlError:
        """The error of a failed check, with the inputs at which it failed."""
        at = ", ".join(f"{name}={x:.10g}" for name, x in zip(self.inputs, inputs, strict=True))
        return type(error)(f"{error} at {at}" + ("" if row is None else f" (row {row})"))

    def call_in_trace(self, /, *args: Any, **named: Any) -> Any:
        """What a call does inside a user's function that is being compiled."""
        from fuzzyctl.compiler.tracing.inlining import inline

        if self.has_state:
            raise Untraceable("this model keeps state; give it to `simulate` as the controller")
        outputs = inline(self._outputs, in_order(self.inputs, args, named))
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    @cached_property
    def compiled_steps(self) -> Callable[[float], "Steps"]:
        """The programs that steppers with a sample time share."""
        from fuzzyctl.stepper import Steps

        return lru_cache(_SAMPLE_TIMES_KEPT)(partial(Steps, self))

    def _outputs(self, *inputs: Value) -> Sequence[Value]:
        return self.step((), inputs, 1.0)[1][: len(self.outputs)]

    @cached_property
    def _program(self) -> "Program":
        from fuzzyctl.compiler.program import Program

        return Program(self._outputs, len(self.inputs))

    def _run(self, arrays: Any) -> np.ndarray:
        """The outputs as (outputs, rows), for an array of each input, all of one shape."""
        program, first = self._program, arrays[0]
        try:
            columns = arrays if first.ndim == 1 else [array.ravel() for array in arrays]
            return program.run(first.size, columns)
        except RowFault as failed:
            inputs = [column[failed.row] for column in columns]
            raise self.located(failed.error, inputs, failed.row if first.ndim else None) from None
        except MemoryError:
            raise InputError(f"results of shape {first.shape} do not fit in memory") from None

    @cached_property
    def _builtin(self) -> Callable[..., Any]:
        from fuzzyctl.compiler.machine.builtin import as_builtin

        return as_builtin(self._program, self.inputs, otherwise=self._call)

    def _call(self, /, *args: Any, **named: Any) -> Any:
        """The first call on numbers, and each call that the built-in then passes on."""
        if self.has_state:
            raise FuzzyctlError(
                "this model keeps state from one sample to the next: "
                "call `step = model.start(dt=...)` once, and then `step(...)` for each sample"
            )
        arrays = as_numbers(in_order(self.inputs, args, named), self.inputs)
        shape = arrays[0].shape
        if not shape:
            self.__call__ = self._builtin
        results = self._run(arrays)
        if len(results) == 1:
            return results.reshape(shape) if shape else results.item()
        return tuple(results.reshape(len(results), *shape) if shape else results.ravel().tolist())

    def __getstate__(self) -> dict[str, Any]:
        """Copies leave out what is cached, which includes machine code."""
        return {
            name: value
            for name, value in vars(self).items()
            if not isinstance(getattr(type(self), name, None), cached_property)
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.parameters.flags.writeable = False
        self.__call__ = self._call

    def _repr_html_(self) -> str:
        from fuzzyctl.views.notebook import model_html

        return model_html(self)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {', '.join(self.inputs)} -> {', '.join(self.outputs)}>"
