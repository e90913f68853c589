"""A formula compiled to machine code, and run over many rows at once."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np

from fuzzyctl.compiler import native
from fuzzyctl.compiler.buffers import is_buffer
from fuzzyctl.compiler.callbacks import answer
from fuzzyctl.compiler.faults import Fault, RowFault, fault_code
from fuzzyctl.compiler.graph import BUFFER, REAL, Graph, as_node
from fuzzyctl.compiler.kernel import HALT, Job, Kernel, Trace
from fuzzyctl.compiler.plans import plan_of
from fuzzyctl.compiler.trees import leaves
from fuzzyctl.errors import FuzzyctlError

# In operations. Less work than this is over before a thread could start, or Ctrl-C be missed.
_WORK_FOR_A_THREAD = 5_000_000
_SHARES_FOR_A_THREAD = 4

#: The first row with a fault, and its code.
Failure = tuple[int, int] | None


def thread_count() -> int:
    if setting := os.environ.get("FUZZYCTL_THREADS"):
        if not setting.isdecimal() or int(setting) < 1:
            raise FuzzyctlError(f"FUZZYCTL_THREADS must be a positive whole number: '{setting}'")
        return int(setting)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Program:
    """`function(*columns, *tables, *records)`, traced once and compiled when it is first run.

    A column is one real a row. A table is a read-only buffer that all rows share. A record is a
    buffer that each row has to itself, to read or write. The function returns its reals, and the
    last version of each record that it wrote, in any nesting.

    Machine code is cached by the shape of the graph, so other constants cost only a new trace.
    """

    def __init__(
        self, function: Callable[..., Any], columns: int = 0, tables: int = 0, records: int = 0
    ) -> None:
        kinds = [REAL] * columns + [BUFFER] * (tables + records)
        with Graph().recording() as graph:
            symbols = [graph.argument(slot, kind) for slot, kind in enumerate(kinds)]
            returned = leaves(function(*symbols))
            outputs = [as_node(value, REAL) for value in returned if not is_buffer(value)]
            written = [value for value in returned if is_buffer(value)]
            trace = Trace(columns, tables, outputs, written, as_node(fault_code(graph.faults)))
        self.faults: list[Fault] = [fault._replace(happens=None) for fault in graph.faults]
        self.plan, self.pool, self.calls_python = plan_of(trace)

    def run(
        self,
        rows: int,
        columns: np.ndarray | Sequence[np.ndarray] = (),
        buffers: Sequence[np.ndarray] = (),
        steps: int = 1,
        lanes: int | None = None,
    ) -> np.ndarray:
        """The reals that the function returns, as an array of (results, rows).

        `columns` holds float64 arrays of length `rows`, with any stride. `buffers` holds the
        tables, flat, and then the records, each (rows, size). `steps` tells how many times the
        main loop runs, if that is not a constant, so that a long job gets threads. Fewer
        `lanes` than the processor's own compile sooner.
        """
        lanes = 1 if self.calls_python else lanes or (1 if rows == 1 else native.host().lanes)
        kernel = self.plan.kernel(lanes)
        results = np.empty((len(self.plan.trace.outputs), -(-rows // lanes) * lanes))
        job = kernel.job(rows, self.pool, results, columns, buffers)
        run = partial(_run_with_callbacks, kernel) if self.calls_python else kernel.run
        is_short = rows * steps * self.plan.operations < _WORK_FOR_A_THREAD
        if is_short or not all(call.rare for call in kernel.callbacks):
            faults = [run(job, 0, rows)]
        else:
            threads = 1 if self.calls_python else thread_count()
            faults = _run_on_threads(run, job, rows, lanes, threads)
        for row, code in filter(None, faults):
            raise RowFault(row, self.faults[code - 1])
        return results[:, :rows]


def _run_with_callbacks(kernel: Kernel, job: Job, start: int, stop: int) -> Failure:
    errors: list[BaseException] = []

    def halt(error: BaseException) -> None:
        errors.append(error)
        job[HALT] = 1

    answers = answer(kernel.callbacks, halt)
    next(answers)
    with np.errstate(all="ignore"):
        fault = kernel.run(job, start, stop, native.DISPATCH(answers.send))
    if errors:
        raise errors[0]
    return fault


def _run_on_threads(
    run: Callable[[Job, int, int], Failure], job: Job, rows: int, lanes: int, threads: int
) -> list[Failure]:
    """The caller only waits, so that it can take Ctrl-C and halt the others."""
    shares = threads * _SHARES_FOR_A_THREAD if threads > 1 else 1
    share = -(-rows // (shares * lanes)) * lanes
    starts = range(0, rows, share)
    with ThreadPoolExecutor(threads) as pool:
        try:
            return list(pool.map(lambda at: run(job, at, min(at + share, rows)), starts))
        finally:
            job[HALT] = 1
