"""Examples 7.1 to 7.5 of Kecman's Learning and Soft Computing: adaptive backthrough control."""

from pathlib import Path

import numpy as np

import fuzzyctl as fz
from fuzzyctl.learn import RBF
from fuzzyctl.views.style import INK, ORANGE, panels, save_figure, styled

sine_square_ramp = np.concatenate(
    [np.sin(np.arange(75) * 2 * np.pi / 25), np.repeat([1.5, -1.5], 25), np.linspace(-2, 2, 76)]
)
#: The plant, the book's model of it, and what differs from the plant's own scenario.
EXAMPLES = {
    "7.1": ("nonminimum_phase", {"model": "adaline", "order": 3}, {}),
    "7.2": ("seventh_order", {"model": "adaline", "order": 2}, {"noise": 0.05}),
    "7.3": ("tangent", {"model": RBF(100, selection="grid")}, {}),
    "7.4": ("narendra", {"model": RBF(39)}, {}),
    "7.5": ("nonmonotonic", {"model": RBF(47)}, {"reference": sine_square_ramp}),
}


@styled
def main():
    figure, grid = panels(2 * len(EXAMPLES), columns=2, size=(5.5, 1.9))
    for row, (number, (plant, options, scenario)) in enumerate(EXAMPLES.items()):
        controller = fz.design(plant, "backthrough", pole=0, **options, **scenario)
        run = fz.simulate(plant, controller, **scenario)
        title = f"{number} {plant}: RMS error {run.metrics['y']['rms_error']:.2g}"
        print(title)
        output, command = grid[2 * row : 2 * row + 2]
        output.plot(run.time, run["y"], label="y")
        output.plot(run.time, run["reference"], "--", color=INK, linewidth=0.9, label="reference")
        output.set(title=title, ylabel="y")
        command.step(run.time, run["u"], where="post", color=ORANGE, linewidth=1)
        command.set(ylabel="u")
    figure.legend(*grid[0].get_legend_handles_labels(), loc="outside upper right", ncols=2)
    figure.supxlabel("time (s)", fontsize="medium")
    Path("out").mkdir(exist_ok=True)
    save_figure(figure, "out/kecman_control.png")


main()
