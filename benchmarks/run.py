"""Times each job beside its fastest peer, on one core, and prints a Markdown table.

python benchmarks/run.py [--seed N] [inference simulation ...]
"""

import argparse
import importlib
import os
import secrets
from pathlib import Path

from harness import Row

THREAD_SETTINGS = (
    "FUZZYCTL_THREADS",
    "RAYON_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
)
UNITS = ((1, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns"))


def duration(seconds: float) -> str:
    size, unit = next((pair for pair in UNITS if seconds >= pair[0]), UNITS[-1])
    return f"{figure(seconds / size)} {unit}"


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def line(row: Row) -> str:
    """A target below 1 allows us to be slower, and reads better the other way up."""
    if row.target < 1:
        ratio, target = f"{figure(1 / row.ratio)} × as long", f"at most {figure(1 / row.target)}"
    else:
        ratio, target = figure(row.ratio), figure(row.target)
    verdict = target if row.ratio >= row.target else f"{target} (**missed**)"
    times = duration(row.ours), row.peer, duration(row.theirs)
    return f"| {' | '.join([row.job, row.unit, *times, ratio, verdict, row.note])} |"


def main() -> None:
    everything = sorted(path.stem[6:] for path in Path(__file__).parent.glob("bench_*.py"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("topics", nargs="*", default=everything, help=", ".join(everything))
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    options = parser.parse_args()
    os.environ.update(dict.fromkeys(THREAD_SETTINGS, "1"))
    import numpy as np  # only now, since it reads those settings

    print(f"Seed {options.seed}\n")
    print("| Job | Each | fuzzyctl | Against | Its time | Ratio | Target | Note |")
    print("|---|---|--:|---|--:|--:|--:|---|")
    for topic in options.topics:
        print(f"| **{topic}** | | | | | | | |")
        for row in importlib.import_module(f"bench_{topic}").rows(
            np.random.default_rng(options.seed)
        ):
            print(line(row), flush=True)


if __name__ == "__main__":
    main()
