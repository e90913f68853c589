"""Backthrough control, with and without adaptation, of a plant whose gain slowly halves."""

from pathlib import Path

import numpy as np

import fuzzyctl as fz
from fuzzyctl.views.style import BLUE, ORANGE, panels, save_figure, styled

plant = fz.load_plant("narendra").replace(inputs={"u": (-1.6, 1.6)})
halving = fz.Scenario(params={"gain": fz.ramp(1, 0.5, end=500)}, duration=500)
controller = fz.design(plant, "backthrough")
fixed = fz.simulate(plant, controller.frozen(), halving)
adapting = fz.simulate(plant, controller, halving)

Path("out").mkdir(exist_ok=True)
adapting.adapted.save("out/adapted.json")


@styled
def draw():
    figure, (gain, error, weights) = panels(3, sharex=True, height_ratios=[1, 2, 2])
    gain.plot(fixed.time, fixed["gain"])
    gain.set(ylabel="plant's gain")
    for name, run, color in [("fixed", fixed, ORANGE), ("adapting", adapting, BLUE)]:
        label = f"{name}: RMS {np.sqrt(np.mean(run['error'][-100:] ** 2)):.2g} in the last 100"
        print(label)
        error.plot(run.time, run["error"], color=color, linewidth=1.1, label=label)
    error.set(ylabel="error")
    error.legend(loc="lower left")
    history = adapting.weights
    weights.plot(history["time"], history["forward"] - history["forward"][0], linewidth=0.9)
    weights.set(ylabel="change of each weight", xlabel="time (s)")
    save_figure(figure, "out/time_varying_plant.png")


draw()
