"""Forecast a series from its own past: a population that overshoots its food and crashes.

The model runs on its own outputs, so its errors feed on themselves. The last values are kept from
it, to compare with.
"""

from pathlib import Path

import numpy as np

import fuzzyctl as fz
from fuzzyctl.views.style import GREY, panels, save_figure, styled

KNOWN, AHEAD = 300, 30

random = np.random.default_rng(0)
population = [0.3, 0.4]
for _ in range(KNOWN + AHEAD - 2):  # the delayed logistic map
    population.append(2.2 * population[-1] * (1 - population[-2]))
counted = np.array(population) + random.normal(0, 0.005, KNOWN + AHEAD)
past, future = counted[:KNOWN], counted[KNOWN:]

forecasts = {
    "linear": fz.identify(y=past, model="linear", lags=3).forecast(AHEAD),
    "fuzzy": fz.identify(y=past, model="fuzzy", lags=3, size=3).forecast(AHEAD),
}
for name, forecast in forecasts.items():
    print(f"{name}: RMSE {np.sqrt(np.mean((forecast - future) ** 2)):.4f} over {AHEAD} seasons")


@styled
def draw():
    figure, (axes,) = panels(1, size=(7.5, 2.8))
    seasons = np.arange(KNOWN - AHEAD, KNOWN + AHEAD)
    axes.plot(seasons, counted[seasons], "o", color=GREY, markersize=3, label="counted")
    for name, forecast in forecasts.items():
        axes.plot(seasons[AHEAD:], forecast, label=f"{name} forecast")
    axes.set(xlabel="season", ylabel="population")
    figure.legend(ncols=3, loc="outside upper right")
    return figure


Path("out").mkdir(exist_ok=True)
save_figure(draw(), "out/forecasting.png")
