"""An adaline on past inputs and outputs identifies a linear plant, by each of its methods.

This is Example 3.6 of Kecman's Learning and Soft Computing. With noise on the output, least squares
is biased, since the noise is in the regressors too.
"""

from pathlib import Path

import numpy as np
from scipy import signal

import fuzzyctl as fz
from fuzzyctl.learn import Adaline
from fuzzyctl.learn.adaline import METHODS
from fuzzyctl.learn.excitation import prbs
from fuzzyctl.views.style import panels, save_figure, styled

SAMPLES, DT = 200, 0.25

bits = prbs(SAMPLES + 1, hold=4)
run = fz.simulate("second_order", lambda: 0.0, disturbance={"u": bits}, duration=SAMPLES * DT)
clean = run["y"]
noisy = clean + np.random.default_rng(0).normal(0, 0.05 * clean.std(), len(clean))


def identify(method, y):
    """The weights of u[k-1], u[k-2], y[k-1] and y[k-2]."""
    past = np.column_stack([bits[1:-1], bits[:-2], y[1:-1], y[:-2]])
    return Adaline(method, fit_intercept=False).fit(past, y[2:]).coef_


def step_response(weights):
    return signal.lfilter([0, *weights[:2]], [1, *-weights[2:]], np.ones(40))


numerator, denominator, _ = signal.cont2discrete(([3], [1, 1, 3]), DT)
exact = np.append(numerator[0, 1:], -denominator[1:])
found = {method: [identify(method, y) for y in (clean, noisy)] for method in METHODS}
print(f"{'exact':14}", exact.round(4))
for method, (without_noise, with_noise) in found.items():
    print(f"{method:14}", without_noise.round(4), " with noise:", with_noise.round(4))


@styled
def draw():
    figure, both = panels(2, columns=2, size=(4.5, 3), sharey=True)
    time = DT * np.arange(40)
    for side, (axes, title) in enumerate(zip(both, ["No noise", "5% noise"], strict=True)):
        axes.plot(time, step_response(exact), "k.", label="plant")
        for method, weights in found.items():
            axes.plot(time, step_response(weights[side]), label=method)
        axes.set(title=title, xlabel="time (s)")
    both[0].set(ylabel="step response")
    both[0].legend(ncols=2)
    return figure


Path("out").mkdir(exist_ok=True)
save_figure(draw(), "out/adaline_identification.png")
