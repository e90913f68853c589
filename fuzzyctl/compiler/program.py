"""A formula compiled to machine code, and run over many rows at once."""

import os
import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np

from fuzzyctl.compiler.buffers import is_buffer
from fuzzyctl.compiler.callbacks import answer
from fuzzyctl.compiler.faults import Fault, RowFault, fault_code
from fuzzyctl.compiler.graph import BUFFER, REAL, Graph, as_node
from fuzzyctl.compiler.machine import native
from fuzzyctl.compiler.machine.jobs import Columns, Failure, Job, ReusableJob
from fuzzyctl.compiler.machine.kernel import Kernel, Trace
from fuzzyctl.compiler.machine.plans import plan_of
from fuzzyctl.compiler.trees import leaves
from fuzzyctl.errors import FuzzyctlError

# In operations. Less work is over before threads could share it, or before Ctrl-C is missed.
_WORK_TO_SHARE = 5_000_000
_WORK_TO_INTERRUPT = 100_000_000
_SHARES_FOR_A_THREAD = 4
# Copying so few rows takes less time than describing their arrays. A multiple of any lanes.
_FEW_ROWS = 256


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
        self.plan, self.pool, self.callbacks = plan_of(trace)
        self._in_order = not all(call.rare for call in self.callbacks)
        self._idle_jobs: dict[Kernel, ReusableJob] = {}

    def run(
        self,
        rows: int,
        columns: Columns = (),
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
        lanes = 1 if self._in_order or rows == 1 else lanes or native.host().lanes
        kernel = self.plan.kernel(lanes)
        work = rows * steps * self.plan.operations
        if work < _WORK_TO_SHARE and rows <= _FEW_ROWS and len(columns) and not buffers:
            return self._run_few(kernel, rows, columns)
        blocks = -(-rows // lanes)
        threads = 1 if work < _WORK_TO_SHARE else min(thread_count(), blocks)
        results = np.empty((len(self.plan.trace.outputs), blocks * lanes))
        new_job = partial(Job, kernel, rows, self.pool, results, columns, buffers)
        if self._in_order or (threads == 1 and work < _WORK_TO_INTERRUPT):
            self._run(new_job(), 0, rows)
        else:
            self._run_on_threads([new_job() for _ in range(threads)], rows, lanes)
        return results[:, :rows]

    def _run_few(self, kernel: Kernel, rows: int, columns: Columns) -> np.ndarray:
        job = self._idle_jobs.pop(kernel, None) or ReusableJob(kernel, _FEW_ROWS, self.pool)
        job.columns[:, :rows] = columns
        self._run(job, 0, rows)
        results = job.results[:, :rows].copy()
        self._idle_jobs[kernel] = job
        return results

    def _run_on_threads(self, jobs: list[Job], rows: int, lanes: int) -> None:
        """The caller only waits, so that it can take Ctrl-C and halt the others.

        An error halts only its own thread, so that the first one is the same on any threads.
        """
        shares = len(jobs) * _SHARES_FOR_A_THREAD
        share = -(-rows // (shares * lanes)) * lanes
        by_thread: dict[int, Job] = defaultdict(jobs.copy().pop)

        def run_share(start: int) -> None:
            self._run(by_thread[threading.get_ident()], start, min(start + share, rows))

        with ThreadPoolExecutor(len(jobs)) as pool:
            try:
                list(pool.map(run_share, range(0, rows, share)))
            finally:
                for job in jobs:
                    job.halt()

    def _run(self, job: Job, start: int, stop: int) -> None:
        run = partial(self._run_with_callbacks, job) if self.callbacks else job.run
        if failure := run(start, stop):
            raise RowFault(failure[0], self.faults[failure[1] - 1])

    def _run_with_callbacks(self, job: Job, start: int, stop: int) -> Failure:
        errors: list[BaseException] = []

        def halt(error: BaseException) -> None:
            errors.append(error)
            job.halt()

        answers = answer(self.callbacks, job.kernel.lanes, halt)
        next(answers)
        with np.errstate(all="ignore"):
            failure = job.run(start, stop, native.DISPATCH(answers.send))
        if errors:
            raise errors[0]
        return failure
