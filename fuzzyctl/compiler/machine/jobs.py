"""A kernel with the arrays that it is to work on."""

import ctypes
from array import array
from collections.abc import Sequence

import numpy as np

from fuzzyctl.compiler.machine.kernel import HALT, Kernel

Columns = np.ndarray | Sequence[np.ndarray]
#: The first row with a fault, and its code.
Failure = tuple[int, int] | None

_CACHE_LINE = 64
_POINTER_AT = ctypes.c_int64.from_address


class Job:
    """For one thread at a time. `results` has room for whole blocks of rows."""

    def __init__(
        self,
        kernel: Kernel,
        rows: int,
        pool: np.ndarray,
        results: np.ndarray,
        columns: Columns,
        buffers: Sequence[np.ndarray] = (),
    ) -> None:
        self.kernel = kernel
        self._kept_alive = pool, results, columns, buffers
        words = [0, address(results), results.shape[1], address(pool)]
        for column in columns:
            _check(column, column.shape == (rows,))
            words += (address(column), column.strides[0], rows)
        for position, buffer in enumerate(buffers):
            shaped = buffer.shape[:-1] == (() if position < kernel.trace.tables else (rows,))
            size = buffer.shape[-1]
            _check(buffer, shaped and size > 0 and (size == 1 or buffer.strides[-1] == 8))
            words += (address(buffer), buffer.strides[0], size)
        self._words = array("q", words)
        spacious = np.empty(kernel.scratch_size + _CACHE_LINE // 8)
        self._scratch = spacious[-address(spacious) % _CACHE_LINE // 8 :]
        self.words_at, self.scratch_at = self._words.buffer_info()[0], address(self._scratch)

    def run(self, start: int, stop: int, dispatch: object = None) -> Failure:
        """Run some rows, without the GIL."""
        block = self.kernel.main(self.words_at, start, stop, self.scratch_at, dispatch)
        if block < 0:
            return None
        lane = int(np.flatnonzero(self._scratch[: self.kernel.lanes])[0])
        return block + lane, int(self._scratch[lane])

    def halt(self) -> None:
        """From any thread."""
        self._words[HALT] = 1


class ReusableJob(Job):
    """A job with columns and results of its own, to copy rows into and out of."""

    def __init__(
        self, kernel: Kernel, rows: int, pool: np.ndarray, buffers: Sequence[np.ndarray] = ()
    ) -> None:
        self.columns = np.zeros((kernel.trace.columns, rows))
        self.results = np.zeros((len(kernel.trace.outputs), rows))
        super().__init__(kernel, rows, pool, self.results, self.columns, buffers)


def address(values: np.ndarray) -> int:
    """The first field of NumPy's array structure; ten times as quick as `values.ctypes.data`."""
    return _POINTER_AT(id(values) + object.__basicsize__).value


def _check(values: np.ndarray, fits: bool) -> None:
    if not fits or values.dtype != float:
        raise TypeError(f"a program cannot take this {values.dtype} array of shape {values.shape}")
