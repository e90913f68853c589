"""An RBF network draws the frames between key frames: time in, the points of an outline out.

This is the square that becomes a triangle and back, from section 7.3 of Kecman's Learning and Soft
Computing. Narrow Gaussians sag towards zero between the keys; wide ones move smoothly.
"""

from pathlib import Path

import numpy as np

from fuzzyctl.learn import RBF
from fuzzyctl.views.style import COLORS, panels, save_figure, styled

KEY_TIMES = np.array([[0.0], [0.5], [1.0]])
KEY_FRAMES = np.array(
    [
        [(0, 0), (1, 0), (1, 1), (0, 1)],
        [(5, 0), (6, 0), (5.5, 0.5), (5.5, 0.5)],
        [(10, 0), (11, 0), (11, 1), (10, 1)],
    ]
)
TIMES = np.linspace(0, 1, 9)[:, np.newaxis]
WIDTHS = 1.5, 0.15


def frames(width):
    network = RBF(selection="all", width=width, penalty=0, fit_intercept=False)
    network.fit(KEY_TIMES, KEY_FRAMES.reshape(len(KEY_TIMES), -1))
    return network.predict(TIMES).reshape(len(TIMES), -1, 2)


@styled
def draw():
    figure, every = panels(len(WIDTHS), size=(9, 1.5), sharex=True)
    for axes, width in zip(every, WIDTHS, strict=True):
        for outline in KEY_FRAMES:
            axes.fill(*outline.T, color=COLORS[1], alpha=0.4)
        for outline in frames(width):
            axes.fill(*outline.T, fill=False, edgecolor=COLORS[0])
        axes.set(title=f"Gaussians of width {width}; key frames are filled", aspect="equal")
    return figure


Path("out").mkdir(exist_ok=True)
save_figure(draw(), "out/inbetweening.png")
