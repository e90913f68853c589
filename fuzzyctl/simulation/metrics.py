"""Figures of merit for recorded signals, each of the shape (episodes, samples)."""

from collections.abc import Mapping

import numpy as np

from fuzzyctl.simulation.plant import Plant

RISE = (0.1, 0.9)
SETTLED = 0.02

Metrics = dict[str, np.ndarray]


def signal_metrics(
    name: str, signals: Mapping[str, np.ndarray], time: np.ndarray, plant: Plant
) -> Metrics:
    values, reference = signals[name], signals.get(f"{name}_reference")
    with np.errstate(all="ignore"):  # a step of no size has NaN for its metrics
        if name in plant.inputs:
            return input_metrics(values[:, :-1], *plant.limits[name])
        metrics = step_metrics(time, values, reference)
        return metrics if reference is None else metrics | error_metrics(time, reference - values)


def input_metrics(acting: np.ndarray, low: float, high: float) -> Metrics:
    return {
        "rms": np.sqrt(np.mean(acting**2, axis=1)),
        "peak": np.abs(acting).max(axis=1),
        "movement": np.abs(np.diff(acting, axis=1)).sum(axis=1),
        "saturation": np.mean((acting <= low) | (acting >= high), axis=1),
    }


def error_metrics(time: np.ndarray, error: np.ndarray) -> Metrics:
    size, dt = np.abs(error[:, :-1]), time[1]
    return {
        "final_error": error[:, -1],
        "rms_error": np.sqrt(np.mean(error**2, axis=1)),
        "iae": size.sum(axis=1) * dt,
        "ise": (size**2).sum(axis=1) * dt,
        "itae": size @ time[:-1] * dt,
    }


def step_metrics(time: np.ndarray, y: np.ndarray, reference: np.ndarray | None = None) -> Metrics:
    """python-control's `step_info`, measured from the step's own start value and time.

    The step is the reference's first jump, and lasts until its next. Without a jump it leads from
    the first sample to the reference, and without a reference to the last sample.
    """
    samples, rows = np.arange(y.shape[1]), np.arange(len(y))
    aim = np.broadcast_to(y[:, -1:], y.shape) if reference is None else reference
    jumps = np.cumsum(np.diff(aim, axis=1, prepend=aim[:, :1]) != 0, axis=1)
    within = jumps == np.minimum(jumps[:, -1:], 1)
    first, last = _first(within), _last(within)
    start, target = np.where(first > 0, aim[:, 0], y[:, 0]), aim[rows, first]
    is_step = (target != start) & (last > first)  # a ramp or a sine jumps at every sample
    progress = np.where(within, (y - start[:, None]) / (target - start)[:, None], np.nan)

    def elapsed(sample: np.ndarray) -> np.ndarray:
        return np.where((first <= sample) & (sample <= last), time[sample - first], np.nan)

    def reaches(share: float) -> np.ndarray:
        return np.where((progress >= share).any(axis=1), _first(progress >= share), -1)

    outside = np.abs(progress - 1) >= SETTLED
    settled = np.where(outside.any(axis=1), _last(outside) + 1, first)
    risen = within & (samples >= reaches(RISE[1])[:, None]) & (reaches(RISE[1]) >= 0)[:, None]
    peak = np.where(within, np.abs(y - start[:, None]), -1).argmax(axis=1)
    of_step = {
        "rise_time": elapsed(reaches(RISE[1])) - elapsed(reaches(RISE[0])),
        "settling_time": elapsed(np.minimum(settled, len(time) - 1)) + _nan_if(settled > last),
        "settling_min": np.minimum(target, y.min(axis=1, where=risen, initial=np.inf)),
        "settling_max": np.maximum(target, y.max(axis=1, where=risen, initial=-np.inf)),
        "overshoot": 100 * (progress.max(axis=1, where=within, initial=1) - 1),
        "undershoot": 100 * np.abs(progress.min(axis=1, where=within, initial=0)),
        "peak": np.abs(y[rows, peak]),
        "peak_time": elapsed(peak),
        "steady_state_value": y[rows, last],
    }
    return {name: values + _nan_if(~is_step) for name, values in of_step.items()}


def _first(mask: np.ndarray) -> np.ndarray:
    return mask.argmax(axis=1)


def _last(mask: np.ndarray) -> np.ndarray:
    return mask.shape[1] - 1 - mask[:, ::-1].argmax(axis=1)


def _nan_if(condition: np.ndarray) -> np.ndarray:
    return np.where(condition, np.nan, 0.0)
