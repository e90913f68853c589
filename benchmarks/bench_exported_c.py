"""Exported C against the fuzzylite program, on 49 Mamdani rules. Needs gcc and fuzzylite."""

import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from harness import Row

import fuzzyctl as fz

ROWS, RUNS = 5000, 5
TIMER = f"""
#include <stdio.h>
#include <time.h>
#include "grid.h"
int main(void) {{
    static float rows[{ROWS}][2], output;
    for (int i = 0; i < {ROWS}; i++) if (scanf("%f %f", rows[i], rows[i] + 1) != 2) return 1;
    for (int run = 0; run < {RUNS}; run++) {{
        clock_t start = clock();
        for (int i = 0; i < {ROWS}; i++) if (grid(rows[i], &output)) return 1;
        printf("%g ", 1e9 * (clock() - start) / CLOCKS_PER_SEC / {ROWS});
    }}
}}
"""


def write_grid(folder, random):
    """The same uneven triangles and rules, as C and in fuzzylite's language."""
    ours, theirs = ["inference mamdani"], ["Engine: grid"]
    for role, name in (("Input", "e"), ("Input", "d"), ("Output", "u")):
        peaks = [-1.3, -1, *np.linspace(-1, 1, 7)[1:-1] + random.uniform(-0.1, 0.1, 5), 1, 1.3]
        ours += [f"{role} {name} [-1, 1]"]
        theirs += [f"{role}Variable: {name}", "range: -1 1"]
        for i in range(7):
            ours.append("t{} = triangle({}, {}, {})".format(i, *peaks[i:]))
            theirs.append("term: t{} Triangle {} {} {}".format(i, *peaks[i:]))
    theirs += ["aggregation: Maximum", "defuzzifier: Centroid 100", "RuleBlock: rules"]
    theirs += ["conjunction: Minimum", "implication: Minimum", "activation: General"]
    for (i, j), k in np.ndenumerate(random.integers(7, size=(7, 7))):
        ours.append(f"if e is t{i} and d is t{j} then u is t{k}")
        theirs.append(f"rule: {ours[-1]}")
    fz.parse("\n".join(ours)).save(folder / "grid.c", precision="float")
    (folder / "grid.fll").write_text("\n".join(theirs))


def measure(folder, random):
    """Nanoseconds a call, at best: ours, and fuzzylite's."""

    def run(command, given=None):
        options = {"cwd": folder, "input": given, "text": True, "capture_output": True}
        return subprocess.run(command.split(), check=True, **options).stdout

    write_grid(folder, random)
    np.savetxt(folder / "rows.fld", random.uniform(-1, 1, (ROWS, 2)), "%.6f")
    (folder / "timer.c").write_text(TIMER)
    run("gcc -O2 timer.c grid.c -o timer -lm")
    ours = min(map(float, run("./timer", (folder / "rows.fld").read_text()).split()))
    run(f"fuzzylite benchmark grid.fll rows.fld {RUNS} times.tsv")
    times = (folder / "times.tsv").read_text().split()[-RUNS:]
    return ours, min(map(float, times)) / ROWS


def rows(rng: np.random.Generator) -> Iterator[Row]:
    if shutil.which("gcc") and shutil.which("fuzzylite"):
        with tempfile.TemporaryDirectory() as name:
            ours, theirs = measure(Path(name), rng)
        job = "Exported C in `float`, 49 Mamdani rules"
        yield Row(job, "call", ours / 1e9, "fuzzylite", theirs / 1e9, 20, "gcc -O2")
