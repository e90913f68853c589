"""The command line, from start to answer."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial

import numpy as np
from harness import Row, best_time


def _python(*arguments: str) -> float:
    line = [sys.executable, *arguments]
    return best_time(partial(subprocess.run, line, check=True, stdout=subprocess.DEVNULL))


def rows(rng: np.random.Generator) -> Iterator[Row]:
    point = f"speed={rng.uniform(0, 120)}", f"distance={rng.uniform(0, 100)}"
    ours = _python("-m", "fuzzyctl", "eval", "braking", *point, "--explain")
    numpy = _python("-c", "import numpy")
    yield Row("`fuzzyctl eval`", "command", ours, "`import numpy`", numpy, target=1 / 5)
