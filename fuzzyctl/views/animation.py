"""Animates a pendulum, on a fixed pivot or on a cart."""

import io
import math
from collections.abc import Callable
from dataclasses import dataclass
from os import PathLike
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Rectangle
from PIL import Image

from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.formats.files import write_whole
from fuzzyctl.simulation.run import Run
from fuzzyctl.views.captions import outcome
from fuzzyctl.views.destinations import check_destination
from fuzzyctl.views.pages import image_address
from fuzzyctl.views.style import BLUE, FAINT, GREY, INK, ORANGE, styled

_FRAME = 0.04  # seconds, roughly
_MOST_FRAMES = 300  # a longer run plays faster than life
_LAST_FRAME = 1.0  # seconds, before it starts again

#: Moves a scene's parts to a sample, and gives them.
Pose = Callable[[int], list[Any]]


@dataclass(frozen=True, repr=False)
class Animation:
    """A GIF. It plays in a notebook."""

    data: bytes

    def save(self, path: str | PathLike[str]) -> None:
        check_destination(path, [".gif"])
        write_whole(path, self.data)

    def _repr_html_(self) -> str:
        return f'<img src="{image_address("gif", self.data)}">'


@styled
def animate(run: Run, path: str | PathLike[str] | None = None) -> Animation:
    """One episode of a plant whose signals are named as `cartpole`'s or `pendulum`'s are."""
    named = {"position", "angle", "force", "torque"}.intersection(run.plant.signals)
    on_cart = named >= {"position", "angle", "force"}
    if not on_cart and named != {"angle", "torque"}:
        raise FuzzyctlError(
            f"cannot animate {run.plant.name}: a pendulum has the signals angle and torque, "
            "or on a cart, position, angle and force"
        )
    if not run.single:
        raise FuzzyctlError("an animation shows one episode; choose one, as in runs[0]")
    figure = Figure(figsize=(6.4, 2.6) if on_cart else (4.0, 4.0), dpi=100)
    figure.set_layout_engine("none")
    axes = figure.add_axes((0.02, 0.02, 0.96, 0.86), aspect="equal")
    axes.set_axis_off()
    figure.text(0.03, 0.97, outcome(run), va="top", size=10.5, wrap=True)
    pose = (_cart if on_cart else _pivot)(axes, run)
    clock = figure.text(0.97, 0.03, "", ha="right", color=GREY, family="monospace")

    def pose_and_time(sample: int) -> list[Any]:
        clock.set_text(f"{run.time[sample]:.2f} s")
        return [*pose(sample), clock]

    interval = run.plant.dt * max(1, round(_FRAME / run.plant.dt))  # whole samples do not judder
    count = min(_MOST_FRAMES, 1 + round(run.lasted / interval))
    samples = np.rint(np.linspace(0, run.lasted / run.plant.dt, count)).astype(int)
    animation = Animation(_film(figure, pose_and_time, samples.tolist(), interval))
    if path is not None:
        animation.save(path)
    return animation


def _film(figure: Figure, pose: Pose, samples: list[int], interval: float) -> bytes:
    """The background is drawn once and one palette serves all, which is most of the speed."""
    canvas = FigureCanvasAgg(figure)
    for part in pose(0):
        part.set_animated(True)
    canvas.draw()
    background = canvas.copy_from_bbox(figure.bbox)

    def frame(sample: int) -> Image.Image:
        canvas.restore_region(background)
        for part in pose(sample):
            figure.draw_artist(part)
        return Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")

    palette = _palette()
    first, *rest = (frame(k).quantize(palette=palette, dither=Image.Dither.NONE) for k in samples)
    durations = [round(1000 * seconds) for seconds in [*[interval] * len(rest), _LAST_FRAME]]
    data = io.BytesIO()
    first.save(
        data, "GIF", save_all=True, append_images=rest, duration=durations, loop=0, optimize=False
    )
    return data.getvalue()


def _palette() -> Image.Image:
    """Each colour of the scenes, fading to white for smooth edges."""
    inks = np.array([list(bytes.fromhex(color[1:])) for color in (INK, GREY, BLUE, ORANGE)])
    shades = np.linspace(inks, 255, 16)[:-1].round().astype(np.uint8)
    palette = Image.new("P", (1, 1))
    palette.putpalette(bytes([255] * 3) + shades.tobytes())
    return palette


def _effort(run: Run, name: str) -> np.ndarray:
    """An input, as a share of the most that it can be."""
    values = np.nan_to_num(run[name])
    return values / (max(*np.abs(run.plant.usual_range(name)), abs(values).max()) or 1)


def _cart(axes: Any, run: Run) -> Pose:
    """Lengths are in poles, and the track is four of them long. A positive angle leans right."""
    low, high = run.plant.usual_range("position")
    position = 4 * (run["position"] - low) / (high - low) - 2
    angle, effort = run["angle"], _effort(run, "force")
    axes.set(xlim=(-2.3, 2.3), ylim=(-0.4, 1.15))
    axes.plot([-2.2, -2.2, 2.2, 2.2], [-0.1, -0.26, -0.26, -0.1], color=GREY, linewidth=1.5)
    axes.plot([0, 0], [-0.26, -0.32], color=GREY, linewidth=1)
    cart = axes.add_patch(Rectangle((0, -0.19), 0.44, 0.19, color=INK))
    (wheels,) = axes.plot([], [], "o", color=GREY, markersize=9)
    (pole,) = axes.plot([], [], "-o", color=BLUE, linewidth=5, markersize=10, markevery=[1])
    push = axes.arrow(0, 0, 1, 0, color=ORANGE, width=0.025, length_includes_head=True)

    def pose(k: int) -> list[Any]:
        x, length = position[k], 0.7 * effort[k]
        cart.set_x(x - 0.22)
        wheels.set_data([x - 0.13, x + 0.13], [-0.2, -0.2])
        pole.set_data([x, x + np.sin(angle[k])], [0, np.cos(angle[k])])
        tail = x - math.copysign(0.24, length) - length
        push.set_data(x=tail, y=-0.095, dx=length, head_length=min(0.1, abs(length)))
        push.set_visible(abs(length) > 0.02)
        return [push, pole, cart, wheels]

    return pose


def _pivot(axes: Any, run: Run) -> Pose:
    """A positive angle leans left. The arc shows the torque."""
    angle, effort = run["angle"], _effort(run, "torque")
    axes.set(xlim=(-1.15, 1.15), ylim=(-1.15, 1.15))
    axes.add_patch(Circle((0, 0), 1, fill=False, color=FAINT, linewidth=1.5))
    (rod,) = axes.plot([], [], "-o", color=BLUE, linewidth=6, markersize=18, markevery=[1])
    (hub,) = axes.plot([0], [0], "o", color=INK, markersize=9)
    (arc,) = axes.plot([], [], color=ORANGE, linewidth=4, solid_capstyle="round")

    def pose(k: int) -> list[Any]:
        rod.set_data([0, -np.sin(angle[k])], [0, np.cos(angle[k])])
        sweep = angle[k] + np.linspace(0, 2 * effort[k], 24)
        arc.set_data(-0.25 * np.sin(sweep), 0.25 * np.cos(sweep))
        return [arc, rod, hub]

    return pose
