"""One episode of adaptive backthrough control, against a NumPy loop of the same algorithm."""

from collections.abc import Iterator

import numpy as np
from harness import Row, best_time

import fuzzyctl as fz
from fuzzyctl.learn import RBF

UNITS, CELLS = 39, 16


def numpy_loop(controller, references, gains):
    """The errors. NumPy has its best: the whole search grid at once, and RLS by matrices."""
    part, (low, high) = controller.parts["forward"], controller.limits
    network, forgetting, covariance = part.network, part.rule.forgetting, part.rule.covariance
    centres, sharpness = network.parameters[UNITS + 1 :].reshape(2, UNITS, 2)
    centres, sharpness = network.scaling.undo(centres), sharpness / network.scaling.spread / 2**0.5
    (cy, cu), (sy, su) = centres.T.copy(), sharpness.T.copy()
    grid = np.linspace(low, high, CELLS + 1)
    on_grid = np.exp(-(((grid[:, None] - cu) * su) ** 2))
    weights, P = network.weights[0].copy(), covariance * np.eye(UNITS + 1)
    y, u, errors, features = 0.0, 0.0, [], np.ones(UNITS + 1)
    for reference, gain in zip(references[1:].tolist(), gains.tolist(), strict=False):
        along_y = np.exp(-(((y - cy) * sy) ** 2))
        weighted, level = weights[:-1] * along_y, reference - y - weights[-1]
        misses = on_grid @ weighted - level
        cells = np.flatnonzero(misses[:-1] * misses[1:] <= 0)
        if len(cells):
            cell = cells[abs(grid[cells] - u).argmin()]
            (a, b), (at_a, at_b) = grid[cell : cell + 2].tolist(), misses[cell : cell + 2].tolist()
            while at_a != at_b and abs((u := b + (a - b) * at_b / (at_b - at_a)) - b) > 3e-5:
                miss = float(np.exp(-(((u - cu) * su) ** 2)) @ weighted) - level
                left = miss / at_b
                a, at_a = (a, at_a * (1 - left if left < 1 else 0.5)) if left > 0 else (b, at_b)
                b, at_b = u, miss
        else:
            u = grid[abs(misses).argmin()]
        features[:-1] = along_y * np.exp(-(((u - cu) * su) ** 2))
        before, y = y, y / (1 + y * y) + gain * u**3
        spread = P @ features
        total = forgetting + features @ spread
        weights += spread * ((y - before - features @ weights) / total)
        P -= np.outer(spread, spread) / total
        P /= max(forgetting, P.trace() / (covariance * len(P)))
        errors.append(reference - y)
    return np.array(errors)


def rows(rng: np.random.Generator) -> Iterator[Row]:
    controller = fz.design("narendra", "backthrough", model=RBF(UNITS), pole=0)
    for steps in (1_000, 20_000):
        k = np.arange(steps + 1)
        references = sum(0.8 * np.sin(2 * np.pi * k / (rng.uniform(1, 1.2) * n)) for n in (25, 10))
        gains = np.linspace(1, 0.8, steps + 1)

        def ours(references=references, gains=gains):
            run = fz.simulate("narendra", controller, reference=references, params={"gain": gains})
            return run["error"][1:]

        def theirs(references=references, gains=gains):
            return numpy_loop(controller, references, gains)

        note = "RMS errors " + " and ".join(
            f"{np.mean(f() ** 2) ** 0.5:.3f}" for f in (ours, theirs)
        )
        job = f"adaptive episode, {UNITS} RBF units with RLS, {steps:,} steps"
        yield Row(job, "step", best_time(ours, steps), "NumPy", best_time(theirs, steps), 10, note)
