"""The six schemes of neural control side by side, on a plant that loses 30% of its gain."""

from pathlib import Path

import numpy as np

import fuzzyctl as fz
from fuzzyctl.learn import MLP
from fuzzyctl.views.style import GREY, INK, panels, save_figure, styled

SCHEMES = ["inverse", "indirect", "specialised", "distal", "backthrough2", "backthrough"]
FAULT = 100
scenario = fz.Scenario(
    reference=fz.sine(0.6, period=50) + fz.sine(0.3, period=20),
    params={"gain": fz.step(1, 0.7, at=FAULT)},
    duration=300,
)


@styled
def main():
    figure, grid = panels(len(SCHEMES), columns=2, size=(5.5, 2), sharex=True, sharey=True)
    for axes, scheme in zip(grid, SCHEMES, strict=True):
        controller = fz.design("tangent", scheme, model=MLP(6), samples=300, pole=0)
        run = fz.simulate("tangent", controller, scenario)
        before, end = (np.sqrt(np.mean(e**2)) for e in (run["error"][:FAULT], run["error"][-50:]))
        title = f"{scheme}: RMS error {before:.1g} before the fault, {end:.1g} at the end"
        print(title)
        axes.plot(run.time, run["y"], label="y")
        axes.plot(run.time, run["reference"], "--", color=INK, linewidth=0.9, label="reference")
        axes.axvline(FAULT, color=GREY, linewidth=0.9, label="fault")
        axes.set_title(title)
    figure.legend(*grid[0].get_legend_handles_labels(), loc="outside upper right", ncols=3)
    figure.supxlabel("time (s)", fontsize="medium")
    Path("out").mkdir(exist_ok=True)
    save_figure(figure, "out/neural_schemes.png")


main()
