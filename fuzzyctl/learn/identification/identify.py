"""`identify`: a plant from a log of its inputs and outputs."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.optimize import least_squares
from threadpoolctl import threadpool_limits

from fuzzyctl.errors import InputError
from fuzzyctl.fuzzy.knobs import KnobModel
from fuzzyctl.fuzzy.model import FuzzyModel
from fuzzyctl.learn.fuzzy.from_network import rule_base
from fuzzyctl.learn.identification.candidates import MARGINS, Candidate, Trainer
from fuzzyctl.learn.identification.families import FUZZY, LINEAR, family_of
from fuzzyctl.learn.identification.lags import Lags, with_changes
from fuzzyctl.learn.identification.logs import Log, as_log
from fuzzyctl.learn.identification.plant import IdentifiedPlant, Narx
from fuzzyctl.learn.identification.report import Report, measured
from fuzzyctl.learn.identification.search import Search
from fuzzyctl.model import Model
from fuzzyctl.neural.network import Network
from fuzzyctl.simulation.checks import known, whole

_HELD_OUT = 0.2
_FEWEST_SAMPLES = 30
_MOST_SEARCHED = 4000  # of a longer log, the most varied stretch of this length decides the shape
# How far rounding may move rules, as shares of the model's error. A run adds up the conclusions'.
_TERMS_MOVE, _CONCLUSIONS_MOVE = 1e-2, 1e-5
_FORECAST_HORIZON = 12


def identify(
    u: Any = None,
    y: Any = None,
    model: Any = "fuzzy",
    *,
    lags: int | None = None,
    delay: Any = None,
    size: int | None = None,
    training: str = "parallel",
    horizon: int | None = None,
    time: Any = None,
    dt: float | None = None,
    seed: int = 0,
    progress: Callable[[Candidate], None] = lambda _: None,
) -> IdentifiedPlant:
    """A plant whose outputs `y` follow the inputs `u`; or, with no `u`, a forecaster of `y`.

    model: "fuzzy", "linear" (or "arx"), "mlp", "rbf", "svr", or a regressor of `fuzzyctl.learn`.
    lags: how many past values of each signal the model reads.
    delay: dead time in samples, for all inputs or for each. At 0, u[k] first shows in y[k + 1].
    size: the number of rules, neurons or centres. Validation chooses these three unless given.
    training: "parallel", on free-run error, or "series-parallel", on one-step error.
    horizon: the most steps that a run looks ahead. By default, 12 for a forecaster.
    time, dt: the samples' times, or the seconds between them. A data frame's index also serves.
    """
    if y is None:
        raise InputError("give the outputs too: identify(u, y), or identify(y=series) to forecast")
    log, family = as_log(u, y, time, dt), family_of(model)
    known([training], "training", "method", ["parallel", "series-parallel"])
    counts = {"lags": lags, "size": size, "horizon": horizon}
    lags, size, horizon = (n if n is None else whole(n, what, 1) for what, n in counts.items())
    horizon = horizon or (None if log.inputs else _FORECAST_HORIZON)
    delays = _delays(delay, log)
    cut = len(log) - int(_HELD_OUT * len(log))
    _check(log, cut, Lags(lags or 1, delays or ()), size)
    seen, parallel, bounds = log.part(0, cut), training == "parallel", log.bounds(MARGINS[0])
    trainer = Trainer(_most_varied(seen), parallel, horizon, whole(seed, "seed", 0), bounds)
    search, interrupted = Search(trainer, lags, delays, size, progress), False
    finished: list[Candidate] = []
    try:
        with threadpool_limits(1, "blas"):  # on matrices this small, threads only wait
            search.run(family)
            finished += [trainer.extended(search.best(each), seen) for each in (LINEAR, family)]
            finished += [trainer.extended(finished[-1], log)]
    except KeyboardInterrupt:
        if not search.tried:
            raise
        interrupted = True
    linear, tested = finished[:2] or (search.best(LINEAR), search.best(family))
    errors, run = measured(tested, log, cut, horizon)
    tried = [(shape, candidate.validation) for shape, candidate in search.tried.items()]
    baseline = measured(linear, log, cut, horizon)[0]
    report = Report(log, cut, tested.shape, horizon, errors, baseline, run, tried, interrupted)
    final = trainer.confined([tested, *finished][-1], log)
    return IdentifiedPlant(_narx(final, log, horizon), report)


def _delays(given: Any, log: Log) -> tuple[int, ...] | None:
    count = len(log.inputs)
    if given is None:
        return None if count else ()
    delays = list(given) if np.ndim(given) else [given] * count
    if len(delays) != count:
        raise InputError(f"delay has {len(delays)} values, for {count} input(s)")
    return tuple(whole(delay, "delay", 0) for delay in delays)


def _check(log: Log, cut: int, lags: Lags, size: int | None) -> None:
    needed = max(_FEWEST_SAMPLES, 5 * lags.reach, 5 * (size or 1))
    if len(log) < needed or needed > _MOST_SEARCHED:
        raise InputError(
            f"this model needs {needed} samples or more, and the log has {len(log)}"
            if len(log) < needed
            else f"the size, and the lags with the delay, can be at most {_MOST_SEARCHED // 5}"
        )
    ranges = log.part(0, cut).ranges
    for names, what in ((log.outputs, "output"), (log.inputs, "input")):
        if names and all(ranges[name][0] == ranges[name][1] for name in names):
            raise InputError(
                f"the {what} '{names[0]}' never changes in the first {cut} samples, which the "
                "model learns from, so they show no dynamics"
            )


def _most_varied(log: Log) -> Log:
    starts = np.linspace(0, max(len(log) - _MOST_SEARCHED, 0), 50).astype(int)
    parts = (log.part(start, start + _MOST_SEARCHED) for start in np.unique(starts))
    return max(parts, key=lambda part: (part.signals.std(axis=0) / log.scaling.spread).sum())


def _narx(candidate: Candidate, log: Log, horizon: int | None) -> Narx:
    shape, code, (model, _) = candidate[:3]
    if isinstance(model, KnobModel):
        model = model.settled()
    elif shape.family is FUZZY and isinstance(model, Network):
        error = np.clip(np.nan_to_num(candidate.training), 1e-9, 1)
        steps = _TERMS_MOVE * min(error, 0.1), _CONCLUSIONS_MOVE * error * log.spread
        model = FuzzyModel(rule_base(model, *steps))
    rest = dict(zip(log.ranges, _rest(model, shape.lags, log).tolist(), strict=True))
    tail = log.y[-shape.lags.order :]
    usual = None if horizon else candidate.usual_states(log)
    return Narx(model, shape.lags, log.inputs, log.dt, log.ranges, code.bounds, rest, tail, usual)


def _rest(model: Model, lags: Lags, log: Log) -> np.ndarray:
    """The model's equilibrium nearest to the log's calmest moment, within the logged ranges."""
    scaled, count, window = log.scaling.apply(log.signals), len(log.outputs), 2 * lags.reach + 8
    motion = np.convolve(abs(np.diff(scaled, axis=0)).sum(axis=1), np.ones(window), "valid")
    calm = scaled[min(int(motion.argmin()) + window, len(log) - 1)]
    signals = [signal for signal, _ in lags.taps(count)]

    def drift(moved: np.ndarray) -> np.ndarray:
        point = log.scaling.undo(np.append(moved, calm[len(moved) :]))
        x = with_changes(point[signals].tolist(), lags.order, count)
        return (model.predict(np.array([x])).ravel() - point[:count]) / log.spread

    for free in (count, len(calm)):  # the inputs move only if they must, as an integrator's do
        ends = scaled.min(axis=0)[:free] - 1e-12, scaled.max(axis=0)[:free] + 1e-12
        found = least_squares(drift, calm[:free], bounds=ends, method="dogbox", gtol=1e-15)
        if abs(found.fun).max() < 1e-9:
            return log.scaling.undo(np.append(found.x, calm[free:]))
    return log.scaling.undo(calm)
