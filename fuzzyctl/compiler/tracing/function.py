"""A user's plain Python function, traced into the graph or else called from it."""

import dis
import math
import re
import sys
import traceback
import warnings
from collections.abc import Callable, Hashable, Sequence
from contextvars import Context
from functools import lru_cache, partial
from types import FrameType
from typing import Any

import numpy as np

from fuzzyctl.compiler.callbacks import call_python
from fuzzyctl.compiler.graph import BOOL, Node, Untraceable, Value, as_node, convert
from fuzzyctl.compiler.ops import negate, where
from fuzzyctl.compiler.outline import Outline
from fuzzyctl.compiler.replay import replay
from fuzzyctl.compiler.tracing.plain import plain_key
from fuzzyctl.compiler.tracing.reach import Reach
from fuzzyctl.compiler.tracing.sandbox import Globals, Sandbox
from fuzzyctl.compiler.tracing.signals import Paths, real, signal
from fuzzyctl.compiler.tracing.source import (
    CHANGES_STATE,
    Line,
    cause,
    definition,
    is_library,
    remedy,
)
from fuzzyctl.errors import FuzzyctlError, FuzzyctlWarning, NoRuleFires, NotFinite

Adapter = Callable[[Callable[..., Any], list[Value]], Sequence[Value]]

_GRAPHS_KEPT = 64
_TOLERANCE = 1e-9  # of the largest result; the graph may round in another order
_OUT_OF_DOMAIN = re.compile(
    r"math domain error|expected a .*(input|number in range)|cannot convert float NaN|Singular m"
)
_warned: set[Line] = set()


class UserFunction:
    """`call(function, values)`, which gives `results` values, as a part of any formula.

    `probes` has a row of plausible values for each check of the trace against the original.
    `constants` are whatever else `call` hands to the function. With a `layout`, which is plain
    data that settles all else that `call` does, a plain function is not traced a second time.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        call: Adapter,
        results: int,
        probes: np.ndarray,
        constants: Any = None,
        layout: Any = None,
    ) -> None:
        self.function, self.call, self.results = function, call, results
        self.constants = constants
        self.traced = self.calls_a_model = False
        self._sandbox: Sandbox | None = None
        self._inputs = probes.shape[1]
        self._arguments: list[Node] = []
        self._roots: list[Node] = []
        self._note: tuple[str, Line] | None = None
        try:
            self._recall_or_trace(layout and plain_key(function, constants, layout))
            Context().run(self._check, probes)  # on numbers, even inside another trace
            self.traced = True
        except Untraceable as stop:
            self._note = stop.args[0], stop.args[1] if stop.args[1:] else self._line_of(stop)
            self._warn()
        except Exception as error:
            if isinstance(error, FuzzyctlError) and self._always_raises():
                raise
            # The first call in Python tells a mistake of the user's from a limit of tracing.
            reason = f"tracing stopped at {cause(error)}; write it with arithmetic, `math` or NumPy"
            self._note = reason, self._line_of(error)

    def __call__(self, inputs: Sequence[Value], only_if: Value = True) -> list[Value]:
        """The results. Where `only_if` does not hold they mean nothing, and Python is not run."""
        if not self.traced:
            return call_python(self._run, inputs, self.results, only_if)
        raises, *results = self._replay(inputs)
        if isinstance(raises, Node) or raises:
            # The function itself raises the error, so that it is the same, message and all.
            wanted = convert(raises, BOOL) & only_if
            raised = call_python(self._run, inputs, self.results, wanted, rare=True)
            results = [where(raises, *pair) for pair in zip(raised, results, strict=True)]
        return results

    def try_out(self, inputs: Sequence[float]) -> list[float]:
        """The results on numbers, or NaNs if it fails. Any state that it keeps stays as it is."""
        function = self.function
        if not self.traced:
            function = partial(Sandbox(function).call, function)
        try:
            with np.errstate(all="ignore"):
                return [float(x) for x in Context().run(self.call, function, list(inputs))]
        except (Exception, Untraceable):
            return [math.nan] * self.results

    def reads_any(self, reach: Reach) -> bool:
        """Whether the trace holds, as a constant, something that may change."""
        if not (self.traced and reach.writable):
            return False
        sandbox = self._sandbox or self._trace()
        return not reach.writable.isdisjoint({id(self.constants), *sandbox.reads()})

    def _always_raises(self) -> bool:
        return bool(self._roots) and self._roots[0].op == "constant" and self._roots[0].data

    def _replay(self, inputs: Sequence[Value]) -> list[Value]:
        values = {node.number: real(v) for node, v in zip(self._arguments, inputs, strict=True)}
        return replay(self._roots, values)

    def _run(self, values: list[float]) -> Sequence[float]:
        try:
            results = self.call(self.function, values)
        except Exception as error:
            if _is_arithmetic(error):
                results = [math.nan] * self.results
            elif isinstance(error, FuzzyctlError):
                raise
            else:
                message = cause(error) + remedy(error)
                raise FuzzyctlError(self._line_of(error).noted(message)) from error
        if self._note:
            self._warn()
        return results

    def _recall_or_trace(self, key: Hashable) -> None:
        slot = _traces(key, self._inputs, self.results) if key else []
        if not slot:
            self._trace()
            outline = Outline(self._roots)
            slot.append((self._arguments, self._roots, (outline.shape, outline.pool.tobytes())))
        #: `fingerprint` is the same for two functions only if their graphs are, constants and all.
        self._arguments, self._roots, self.fingerprint = slot[0]

    def _trace(self) -> Sandbox:
        graph, self._sandbox = Paths(), Sandbox(self.function)
        with graph.recording(), np.errstate(all="ignore"):
            self._arguments = [graph.argument(slot) for slot in range(self._inputs)]
            results = graph.explore(partial(self._follow, graph, self._sandbox))
            self.calls_a_model = graph.inlined
            self._roots = [as_node(value) for value in results]
        return self._sandbox

    def _follow(self, graph: Paths, sandbox: Sandbox) -> list[Value]:
        """Trace one path: whether it raises an error, and then its results."""
        results: Sequence[Value] = [math.nan] * self.results
        raises: Value = False
        try:
            results = self._call_copy(sandbox)
            if graph.made_text:
                raise Untraceable("a signal is turned into text; remove that")
        except Exception as error:
            if not _is_arithmetic(error):
                if not _is_users_own(error):
                    raise
                raises = negate(graph.undefined)
        if sandbox.changed():
            raise Untraceable(CHANGES_STATE, self._line_of_change())
        return [raises, *[where(graph.undefined, math.nan, real(value)) for value in results]]

    def _call_copy(self, sandbox: Sandbox) -> Sequence[Value]:
        copy = partial(sandbox.call, self.function)
        return self.call(copy, [signal(node, plain=True) for node in self._arguments])

    @np.errstate(all="ignore")
    def _check(self, probes: np.ndarray) -> None:
        replayed = _replayed(self.fingerprint, probes.shape, probes.tobytes())
        if not replayed:
            replayed[:] = [self._replay(probe) for probe in probes.tolist()]
        for probe, (raises, *found) in zip(probes.tolist(), replayed, strict=True):
            if raises and not self._always_raises():
                continue
            expected = list(self._run(probe))
            if found != expected and not _agree(found, expected):
                raise Untraceable("its trace gives other values; use only 64-bit floats in it")

    def _line_of_change(self) -> Line:
        """Follow the same path again in new copies, and look at them after every line."""
        sandbox, lines = Sandbox(self.function), [definition(self.function)]

        def watch(frame: FrameType, event: str, _argument: Any) -> Any:
            if not isinstance(frame.f_globals, Globals):
                return None
            if sandbox.changed():
                raise Untraceable
            running = frame.f_back if event == "return" else frame
            if running and isinstance(running.f_globals, Globals):
                lines.append(Line(running.f_code.co_filename, running.f_lineno))
            return watch

        debugger = sys.gettrace()
        sys.settrace(watch)
        try:
            self._call_copy(sandbox)
        except (Untraceable, Exception):
            pass
        finally:
            sys.settrace(debugger)
        return lines[-1]

    def _line_of(self, error: BaseException) -> Line:
        """The last of the user's lines that an error passed."""
        lines = [
            Line(frame.f_code.co_filename, number)
            for frame, number in traceback.walk_tb(error.__traceback__)
            if not is_library(frame.f_globals)
            and frame.f_code is not getattr(self.call, "__code__", None)
        ]
        return lines[-1] if lines else definition(self.function)

    def _warn(self) -> None:
        assert self._note
        (reason, line), self._note = self._note, None
        if line not in _warned:
            _warned.add(line)
            message = line.noted(f"this function runs in Python, which is slower: {reason}")
            warnings.warn(message, FuzzyctlWarning, stacklevel=_callers_level())


def reach_of(functions: Sequence[UserFunction]) -> Reach:
    return Reach([part for each in functions for part in (each.function, each.constants)])


def keep_in_step(functions: Sequence[UserFunction]) -> None:
    """Call this on all the functions of one program, before any of them is used.

    One that runs in Python may change a variable that another's trace holds as a constant.
    """
    reach = reach_of([function for function in functions if not function.traced])
    for function in functions:
        function.traced &= not function.reads_any(reach)


@lru_cache(_GRAPHS_KEPT)
def _traces(_key: Hashable, _inputs: int, _results: int) -> list[Any]:
    """A list that keeps a plain function's graph. It is still checked against the function."""
    return []


@lru_cache(_GRAPHS_KEPT)
def _replayed(*_fingerprint_and_probes: Hashable) -> list[list[Value]]:
    """A list that keeps a graph's values at the probes. The function itself is always called."""
    return []


def _agree(found: Sequence[float], expected: Sequence[float]) -> bool:
    margin = _TOLERANCE * max([1e-3, *map(abs, filter(math.isfinite, expected))])
    return all(
        math.isclose(a, b, rel_tol=0, abs_tol=margin) or (math.isnan(a) and math.isnan(b))
        for a, b in zip(found, expected, strict=True)
    )


def _callers_level() -> int:
    """The `stacklevel` of the user's own call into the library."""
    frames = enumerate(traceback.walk_stack(sys._getframe(1)), start=1)
    return next((level for level, (frame, _) in frames if not is_library(frame.f_globals)), 1)


def _is_arithmetic(error: Exception) -> bool:
    if isinstance(error, NoRuleFires | NotFinite):
        return True
    if isinstance(error, ValueError):
        return bool(_OUT_OF_DOMAIN.match(str(error)))
    return isinstance(error, ArithmeticError)


def _is_users_own(error: Exception) -> bool:
    """Whether the function would raise this on numbers too."""
    last = error.__traceback__
    while last and last.tb_next:
        last = last.tb_next
    if last is None or not isinstance(last.tb_frame.f_globals, Globals):
        return isinstance(error, FuzzyctlError)
    instruction = dis.opname[last.tb_frame.f_code.co_code[last.tb_lasti]]
    return instruction == "RAISE_VARARGS" or isinstance(error, NameError | KeyError)
