"""The time and error of a fit; for ours, in a new process, so that all its compiling counts."""

import multiprocessing
import re
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np


class Result(NamedTuple):
    error: float
    seconds: float
    megabytes: float


def fit(estimator: Any, X: np.ndarray, y: np.ndarray, unseen: int) -> Result:
    """The error is the RMSE on the last rows, which the estimator does not see."""
    start = time.perf_counter()
    with warnings.catch_warnings(action="ignore"):
        estimator.fit(X[:-unseen], y[:-unseen])
    seconds = time.perf_counter() - start
    error = np.sqrt(np.mean((estimator.predict(X[-unseen:]) - y[-unseen:]) ** 2))
    return Result(float(error), seconds, _peak_megabytes())


def first_fit(*arguments: Any) -> Result:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(fit, *arguments).result()


def _peak_megabytes() -> float:
    """Of this process alone, on Linux. `ru_maxrss` would start from the parent's peak."""
    status = Path("/proc/self/status")
    found = status.exists() and re.search(r"VmHWM:\s*(\d+)", status.read_text())
    return int(found[1]) / 1024 if found else np.nan
