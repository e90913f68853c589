"""Robots carry parts from a store to machines, and avoid each other by fuzzy rules.

SimPy plays the machines, their queue of jobs and the robots. Places are complex numbers, in metres.
"""

import cmath
import math
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import simpy
from matplotlib.animation import FuncAnimation

import fuzzyctl as fz
from fuzzyctl.views.style import COLORS, FAINT, GREEN, GREY, INK

DT, DURATION, RADIUS, ARRIVED = 0.1, 120, 0.3, 0.3
DOCKS = [1 + 1.5j, 1 + 4j, 1 + 6.5j]  # where each robot takes parts from the store
BAYS = [5 + 7j, 9 + 7j, 11 + 4j, 9 + 1j, 5 + 1j]  # where each machine is served
PILLARS = [4 + 4.3j, 7.5 + 3.6j]

steering = fz.load(Path(__file__).with_suffix(".rules"))
random = np.random.default_rng(0)
env = simpy.Environment()
jobs = simpy.Store(env)


@dataclass
class Machine:
    bay: complex
    working: bool = False
    made: int = 0

    def live(self):
        while True:
            delivered = env.event()
            yield jobs.put((self, delivered))
            yield delivered
            self.working = True
            yield env.timeout(random.uniform(15, 35))
            self.working, self.made = False, self.made + 1


@dataclass(eq=False)
class Robot:
    place: complex
    heading: float = 0.0
    loaded: bool = field(default=False, init=False)

    def live(self):
        dock = self.place
        while True:
            machine, delivered = yield jobs.get()
            self.loaded = True
            yield from self.drive(machine.bay)
            self.loaded = False
            delivered.succeed()
            yield from self.drive(dock)

    def drive(self, goal):
        while abs(goal - self.place) > ARRIVED:
            others = PILLARS + [robot.place for robot in robots if robot is not self]
            nearest = min(others, key=self.urgency)
            turn, speed = steering(
                goal=self.bearing(goal),
                distance=abs(goal - self.place),
                obstacle=self.bearing(nearest),
                gap=abs(nearest - self.place) - 2 * RADIUS,
            )
            self.heading += math.radians(turn) * DT
            self.place += cmath.rect(speed * DT, self.heading)
            yield env.timeout(DT)

    def bearing(self, place):
        return math.degrees(cmath.phase((place - self.place) / cmath.rect(1, self.heading)))

    def urgency(self, place):
        """What lies behind comes last."""
        return abs(self.bearing(place)) > 100, abs(place - self.place)


machines, robots = [Machine(bay) for bay in BAYS], [Robot(dock) for dock in DOCKS]
for actor in machines + robots:
    env.process(actor.live())
log = []
for k in range(1, round(DURATION / DT) + 1):
    env.run(until=k * DT)
    log.append(
        ([(r.place, r.heading, r.loaded) for r in robots], [(m.working, m.made) for m in machines])
    )
places, headings, loads = np.array([fleet for fleet, _ in log]).T
working, made = np.array([shop for _, shop in log]).T
gap = min(np.min(abs(a - b)) for a, b in combinations([*places, *PILLARS], 2)) - 2 * RADIUS
print(f"{made[:, -1].sum()} parts made; machines worked {working.mean():.0%} of the time")
print(f"the least gap between a robot and anything else was {gap:.2f} m")

figure, axes = plt.subplots(figsize=(6.5, 4.9))
figure.subplots_adjust(0, 0, 1, 0.93)
axes.set(xlim=(-0.7, 13.1), ylim=(-0.7, 8.7), aspect="equal")
axes.axis("off")
axes.text(0, 4, " " * 34 + "store" + " " * 34, rotation=90, va="center", backgroundcolor=FAINT)
for pillar in PILLARS:
    axes.add_patch(plt.Circle((pillar.real, pillar.imag), RADIUS, color=GREY))
stands = [bay + offset for bay, offset in zip(BAYS, [1j, 1j, 1.1, -1j, -1j], strict=True)]
box = {"boxstyle": "round,pad=0.5", "linewidth": 0}
signs = [axes.text(at.real, at.imag, "", ha="center", va="center", bbox=box) for at in stands]
colors = [COLORS[i] for i in (0, 1, 3)]
trails = [axes.plot([], [], color=color, alpha=0.4)[0] for color in colors]
bodies = [axes.add_patch(plt.Circle((0, 0), RADIUS, ec=color, lw=2, zorder=3)) for color in colors]
noses = [axes.plot([], [], color=INK, zorder=4)[0] for _ in colors]
title = axes.set_title("")


def draw(k, trail=40):
    title.set_text(f"{(k + 1) * DT:.0f} s: filled robots carry a part, green machines are working")
    for sign, busy, count in zip(signs, working[:, k], made[:, k], strict=True):
        sign.set(text=f"{count} made", backgroundcolor=GREEN if busy else FAINT)
    for i, color in enumerate(colors):
        path = places[i, max(0, k - trail) : k + 1]
        nose = path[-1] + np.array([0, cmath.rect(RADIUS, headings[i, k].real)])
        trails[i].set_data(path.real, path.imag)
        noses[i].set_data(nose.real, nose.imag)
        bodies[i].set(center=(path[-1].real, path[-1].imag), fc=color if loads[i, k] else "white")


Path("out").mkdir(exist_ok=True)
FuncAnimation(figure, draw, range(0, 300, 6)).save("out/workshop_robots.gif", "pillow", 8, 72)
draw(len(log) - 1, trail=len(log))
figure.savefig("out/workshop_robots.png", dpi=120)
