"""Compiles exported C as strictly as the manual promises, and calls it."""

import ctypes
import os
import shutil
import subprocess

import numpy as np
import pytest

STRICT = ["-Wall", "-Wextra", "-Werror", "-pedantic"]


def run_tool(program, *arguments):
    if not shutil.which(program) and not os.environ.get("CI"):
        pytest.skip(f"{program} is not installed")
    done = subprocess.run([program, *arguments], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


class Exported:
    """The function of a C file, with its state if it has any."""

    def __init__(self, path, outputs=1, dtype=np.float64):
        shared = path.with_suffix(".so")
        flags = [*STRICT, "-std=c99", "-O1", "-shared", "-fPIC"]
        run_tool("gcc", *flags, path, "-o", shared, "-lm")
        library = ctypes.CDLL(str(shared))
        self.outputs, self.dtype, self.state = outputs, dtype, []
        if hasattr(library, f"{path.stem}_init"):
            self.state = [ctypes.create_string_buffer(b"\xff" * 4096)]
            library[f"{path.stem}_init"](*self.state)
        self.function = library[path.stem + "_step" * len(self.state)]

    def run(self, rows):
        """The status of each row, and its outputs, which are -999 where they were not written."""
        rows = np.array(rows, dtype=self.dtype, order="C")
        outputs = np.full((len(rows), self.outputs), -999, dtype=self.dtype)
        statuses = [
            self.function(*self.state, row.ctypes, into.ctypes)
            for row, into in zip(rows, outputs, strict=True)
        ]
        return np.array(statuses), outputs
