"""The poles of a closed loop, and the map of the initial states that recover."""

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Patch

from fuzzyctl.checking.loop import LoopReport
from fuzzyctl.checking.recovery import OUTCOMES
from fuzzyctl.printing import label
from fuzzyctl.views.style import BLUE, GREY, INK, RED, panels, styled

_FILLS = dict(zip(OUTCOMES, ["#8fd0b8", "#a9c8e6", "#e6e8eb", "#f3c283", "#e59a94"], strict=True))


@styled
def plot_stability(report: LoopReport) -> Figure:
    figure, (area, *others) = panels(2 if report.sides else 1, columns=2, size=(4.8, 4.2))
    found, units = report.recovery, report.plant.units
    names, ticks = list(found.axes), list(found.axes.values())
    codes = np.vectorize(OUTCOMES.index)(found.outcomes)
    if len(names) == 1:
        ticks, codes = [*ticks, np.array([-1, 1])], np.column_stack([codes, codes])
        area.yaxis.set_visible(False)
    area.pcolormesh(
        *ticks, codes.T, cmap=ListedColormap([*_FILLS.values()]), vmin=0, vmax=len(OUTCOMES) - 1
    )
    area.locator_params(nbins=5)
    area.set_title(f"Initial states (simulated for {found.duration:g} s)")
    for name, setter in zip(names, [area.set_xlabel, area.set_ylabel], strict=False):
        setter(label(name, units.get(name)))
    keys: list = [
        Patch(color=_FILLS[name], label=f"{name} {x:.0%}") for name, x in found.shares().items()
    ]
    if report.equilibrium:
        x, y, *_ = *[report.equilibrium[name] for name in names], 0
        keys += area.plot(x, y, "+", color=INK, markersize=9, label="equilibrium")
    figure.legend(handles=keys, loc="outside lower left", ncols=3)
    for plane in others:
        poles = np.concatenate([side.poles for side in report.sides])
        plane.add_patch(Circle((0, 0), 1, fill=False, color=GREY))
        plane.scatter(poles.real, poles.imag, marker="x", c=np.where(abs(poles) > 1, RED, BLUE))
        plane.locator_params(nbins=5)
        sides = f", on {len(report.sides)} sides" * (len(report.sides) > 1)
        plane.set(title=f"Poles in z ({report.method}{sides})", xlabel="real", ylabel="imaginary")
        plane.set(aspect="equal", xmargin=0.05)
    return figure
