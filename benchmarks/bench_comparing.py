"""The first command that a new user runs, against the minute that it is allowed."""

import subprocess
import sys
import time
from collections.abc import Iterator
from tempfile import TemporaryDirectory

import numpy as np
from harness import Row


def rows(rng: np.random.Generator) -> Iterator[Row]:
    line = f"-m fuzzyctl compare cartpole -o report.html --seed {rng.integers(1000)}"
    with TemporaryDirectory() as folder:
        began = time.perf_counter()
        subprocess.run([sys.executable, *line.split()], cwd=folder, check=True, capture_output=True)
        seconds = time.perf_counter() - began
    yield Row("`fuzzyctl compare cartpole`, with its page", "study", seconds, "a minute", 60, 1)
