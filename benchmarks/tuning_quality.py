"""The costs that tuning and design reach with their defaults, on episodes that they never met.

python benchmarks/tuning_quality.py [--seeds N] [pendulum linear cartpole]
"""

import argparse
import time
from collections.abc import Iterator

import numpy as np
from scipy.linalg import solve_discrete_are

import fuzzyctl as fz
from fuzzyctl.neural.layers import fresh_mlp

A, B = np.array([[1, 0.1], [0.1, 1]]), np.array([[0.005], [0.1]])
Q, R = np.diag([1, 0.1]), np.array([[0.05]])
IDLE_RULES = """
input x [-2, 2]: left, middle, right
input v [-3, 3]: back, still, forth
output u
table u
| x \\ v  | back | still | forth |
| left   | 0    | 0     | 0     |
| middle | 0    | 0     | 0     |
| right  | 0    | 0     | 0     |
"""


def pendulum() -> Iterator[tuple]:
    def cost(model):  # to about ±0.1
        return fz.simulate("pendulum", model, episodes=1_000_000, record=False).cost.mean()

    yield "pendulum", "bundled rules", "pendulum", "mean cost", cost, "≤ 143.8, aim 139.7"
    yield "pendulum", "mlp", "mlp", "mean cost", cost, "≤ 150"


def linear() -> Iterator[tuple]:
    plant = fz.state_space(
        A,
        B,
        discrete=True,
        dt=0.1,
        duration=10,
        name="linear",
        states=["x", "v"],
        initial={"x": (-1, 1), "v": (-1, 1)},
        cost=lambda x, v, u: Q[0, 0] * x**2 + Q[1, 1] * v**2 + R[0, 0] * u**2,
    )

    def excess(model):
        runs = fz.simulate(plant, model, episodes=10_000)
        starts = np.column_stack([runs["x"][:, 0], runs["v"][:, 0]])
        optimum = np.einsum("ij,jk,ik", starts, solve_discrete_are(A, B, Q, R), starts)
        return 100 * (runs.cost.sum() / optimum - 1)

    starts = {
        "rules that do nothing": fz.parse(IDLE_RULES),
        "random MLP": fresh_mlp({"x": (-1, 1), "v": (-1, 1)}, {"u": (-1, 1)}),
    }
    for name, start in starts.items():
        yield plant, name, start, "% above LQR", excess, "≤ 1"


def cartpole() -> Iterator[tuple]:
    def survival(model):
        runs = fz.simulate("cartpole", model, episodes=2000, record=False)
        return 100 * (1 - runs.failed.mean())

    for family in ("fuzzy", "mlp", "rbf", "svr"):
        yield "cartpole", family, family, "% survive", survival, "≥ 99"


def main() -> None:
    topics = {topic.__name__: topic for topic in (pendulum, linear, cartpole)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("topics", nargs="*", default=list(topics))
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    print(
        "| Plant | Start | Measure | By seed | Target | Seconds | Of a core |\n" + "|---" * 7 + "|"
    )
    for topic in arguments.topics:
        for plant, name, start, unit, measure, target in topics[topic]():
            began = time.process_time()
            tunings = [fz.tune(plant, start, seed=seed) for seed in range(arguments.seeds)]
            core = (time.process_time() - began) / len(tunings)
            seconds = np.mean([tuning.seconds for tuning in tunings])
            figures = ", ".join(f"{measure(tuning.model):.4g}" for tuning in tunings)
            cells = topic, name, unit, figures, target, f"{seconds:.1f}", f"{core:.1f}"
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
