"""Predicts the Mackey-Glass series six steps ahead with 16 rules, by Jang's protocol (1993).

The data solve dx/dt = 0.2 x(t−17) / (1 + x(t−17)¹⁰) − 0.1 x(t) from x(0) = 1.2. The first 500
rows are for training, and the other 500 for checking.
"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from fuzzyctl.learn import FuzzyRegressor


def mackey_glass(duration, steps=50):
    """The series at whole times, by Heun's method with `steps` to a unit of time."""

    def slope(now, delayed):
        return 0.2 * delayed / (1 + delayed**10) - 0.1 * now

    lag = 17 * steps
    x = [0.0] * lag + [1.2]
    for _ in range(duration * steps):
        first = slope(x[-1], x[-1 - lag])
        x.append(x[-1] + (first + slope(x[-1] + first / steps, x[-lag])) / (2 * steps))
    return np.array(x[lag::steps])


def samples():
    """The times, four past values at each, and the value six steps later."""
    x, time = mackey_glass(1124), np.arange(118, 1118)
    return time, x[time[:, np.newaxis] - [18, 12, 6, 0]], x[time + 6]


if __name__ == "__main__":
    time, X, y = samples()
    names = {"inputs": ["lag18", "lag12", "lag6", "now"], "outputs": ["ahead"]}
    estimators = {
        "clusters": FuzzyRegressor(rules=16),
        "grid": FuzzyRegressor(terms=2, shape="bell"),
    }

    out = Path("out")
    out.mkdir(exist_ok=True)
    figure, (series, errors) = plt.subplots(2, sharex=True, figsize=(9, 5), layout="constrained")
    series.plot(time, y, color="black", linewidth=1)
    for name, estimator in estimators.items():
        misses = estimator.fit(X[:500], y[:500], **names).predict(X) - y
        summary = f"{name}: check RMSE {np.sqrt(np.mean(misses[500:] ** 2)):.5f}"
        print(summary)
        errors.plot(time, misses, linewidth=0.8, label=summary)
        estimator.model_.save(out / f"mackey_glass_{name}.rules")

    for axes in (series, errors):
        axes.axvspan(time[500], time[-1], color="0.93")
    series.set(
        title="Mackey-Glass, six steps ahead; the shaded half was never seen", ylabel="x(t + 6)"
    )
    errors.set(xlabel="t", ylabel="error")
    figure.legend(loc="outside lower center", ncols=2)
    figure.savefig(out / "mackey_glass.png", dpi=130)
