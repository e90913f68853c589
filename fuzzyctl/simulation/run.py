"""The result of a simulation: one episode, or many with an axis for them."""

import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from typing import Any, NamedTuple, overload

import numpy as np

from fuzzyctl.arguments import match_name
from fuzzyctl.compiler.trees import leaves, refill
from fuzzyctl.errors import FuzzyctlError, hint
from fuzzyctl.simulation.metrics import signal_metrics
from fuzzyctl.simulation.plant import Plant
from fuzzyctl.simulation.scenario import Scenario
from fuzzyctl.simulation.timeline import Timeline
from fuzzyctl.simulation.tracking import tracking_names
from fuzzyctl.simulation.wiring import DT, TIME

#: A recording: a field of `Sample`, and a name in it.
Key = tuple[str, str]


class Results(NamedTuple):
    """Arrays whose first axis is the episode."""

    numbers: np.ndarray
    cost: np.ndarray
    lasted: np.ndarray
    ending: np.ndarray
    recorded: dict[Key, np.ndarray]
    controller_state: Any
    reached: dict[str, np.ndarray]


class UnknownSignal(FuzzyctlError, KeyError):
    __str__ = FuzzyctlError.__str__  # a KeyError would put its message in quotes


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """`run["angle"]` is a signal by sample, and `runs[i]` one episode of many.

    With many episodes, each number here becomes an array by episode, and each signal has the
    shape (episodes, samples). After a failure, the samples are NaN.
    """

    plant: Plant
    controller: Any
    #: With the plant's defaults filled in.
    scenario: Scenario
    seed: int
    #: Whether this is one episode, with no axis for them.
    single: bool
    #: The outputs that had a reference.
    tracked: tuple[str, ...]
    #: What the cost is, in words; None if there is none.
    cost_description: str | None
    _timeline: Timeline
    _reads: dict[str, str]
    _reasons: Sequence[str]
    _results: Results

    @property
    def episodes(self) -> int:
        return len(self._results.numbers)

    @property
    def recorded(self) -> bool:
        return bool(self._results.recorded)

    @cached_property
    def time(self) -> np.ndarray:
        return self._timeline.time(np.arange(self._timeline.samples, dtype=float))

    @property
    def duration(self) -> float:
        return self._timeline.duration

    @property
    def episode(self) -> Any:
        """The number which, with the seed, replays an episode: `simulate(..., episode=...)`."""
        return self._shaped(self._results.numbers.astype(int))

    @property
    def cost(self) -> Any:
        """Infinite for a failed episode. None if there is no cost."""
        return self._shaped(self._results.cost) if self.cost_description else None

    @property
    def failed(self) -> Any:
        return self._shaped(self._results.ending > 0)

    @property
    def lasted(self) -> Any:
        """The time of the failure, or else the whole duration."""
        return self._shaped(self._timeline.time(self._results.lasted))

    @property
    def reason(self) -> Any:
        """Why the episode failed, or None."""
        reasons = np.array([None, *self._reasons], dtype=object)
        return self._shaped(reasons[self._results.ending.astype(int)])

    @property
    def reached(self) -> dict[str, np.ndarray]:
        """The least and the greatest value of each signal that has a `valid` range."""
        return {name: self._shaped(ends) for name, ends in self._results.reached.items()}

    @cached_property
    def signals(self) -> dict[str, np.ndarray]:
        """The plant's outputs, states and inputs, and then whatever else was recorded."""
        signals = self._field("signals")
        others = {f"{name}_command": values for name, values in self._field("commands").items()}
        others |= {f"{h}_error": signals[f"{h}_reference"] - signals[h] for h in self.tracked}
        others |= self.inner
        return signals | {name: values for name, values in others.items() if name not in signals}

    @property
    def inner(self) -> dict[str, np.ndarray]:
        """What a model worked out on the way to its commands, by its own names."""
        return self._field("inner")

    @cached_property
    def read(self) -> dict[str, np.ndarray]:
        """What the controller was given, noise and all, by its own names."""
        read, signals = self._field("read"), self._field("signals")
        names = self._reads
        return {name: read[name] if name in read else signals[names[name]] for name in names}

    @property
    def latency(self) -> np.ndarray:
        """The seconds that each sample's command took to arrive; infinite if it never did."""
        if drawn := self._field("latency"):
            return drawn[""] * self.plant.dt
        return np.full(self[self.plant.inputs[0]].shape, self.scenario.delay or 0.0)

    @property
    def controller_state(self) -> Any:
        """A model's state after the last sample, such as the weights that it has adapted."""
        self._need_recording()
        state = self._results.controller_state
        return refill(state, map(self._shaped, leaves(state)))

    @cached_property
    def weights(self) -> dict[str, np.ndarray]:
        """A neural scheme's adapting weights, by network, at up to 1,000 moments in "time"."""
        from fuzzyctl.control.adaptation import weight_history

        return weight_history(self)

    @property
    def adapted(self) -> Any:
        """A neural scheme that starts with the weights that this run ended with."""
        from fuzzyctl.control.adaptation import adapted

        return adapted(self)

    @cached_property
    def metrics(self) -> dict[str, dict[str, Any]]:
        """By signal and then by name. They are NaN for a failed episode."""
        self._need_recording()
        rows = {name: np.atleast_2d(values) for name, values in self.signals.items()}
        failed = self._results.ending > 0
        return {
            name: {
                metric: self._shaped(np.where(failed, np.nan, values))
                for metric, values in signal_metrics(name, rows, self.time, self.plant).items()
            }
            for name in self.plant.signals
        }

    def summary(self) -> dict[str, Any]:
        """The main figures, as plain data for JSON."""
        from fuzzyctl.simulation.reports import summary

        return summary(self)

    def save(self, path: str | PathLike[str]) -> None:
        """Write CSV: a row for each sample, or with `record=False` for each episode."""
        from fuzzyctl.formats.runs import save_run

        save_run(self, path)

    def plot(self, *args: Any, **options: Any) -> Any:
        """A Matplotlib figure of the signals. See `fuzzyctl.views.runs.plot_run`."""
        from fuzzyctl.views.runs import plot_run

        return plot_run(self, *args, **options)

    def animate(self, *args: Any, **options: Any) -> Any:
        """See `fuzzyctl.views.animation.animate`."""
        from fuzzyctl.views.animation import animate

        return animate(self, *args, **options)

    @overload
    def __getitem__(self, key: str) -> np.ndarray: ...
    @overload
    def __getitem__(self, key: int) -> "Run": ...
    def __getitem__(self, key: str | int) -> "np.ndarray | Run":
        if not isinstance(key, str):
            return self._episode(operator.index(key))
        if key in self._field("signals"):
            return self._field("signals")[key]
        named = {"time": self.time, "t": self.time} | self._tracking | self.signals
        name = match_name(key, named) or tracking_names(self.tracked).get(key, key)
        if name not in named:
            raise UnknownSignal(f"the run has no signal '{key}'; {hint(key, named)}")
        return named[name]

    def __contains__(self, name: str) -> bool:
        return self.recorded and name in self.signals

    def __len__(self) -> int:
        return self.episodes

    def __iter__(self) -> Iterator["Run"]:
        return map(self._episode, range(self.episodes))

    def _repr_html_(self) -> str:
        from fuzzyctl.views.notebook import run_html

        return run_html(self)

    def __repr__(self) -> str:
        if not self.single:
            outcome = f"{self.episodes:,} episodes, {self.failed.sum():,} failed"
        elif self.failed:
            outcome = f"failed at {self.lasted:g} s: {self.reason}"
        else:
            outcome = "no cost" if self.cost is None else f"cost {self.cost:.6g}"
        return f"<Run of {self.plant.name} for {self.duration:g} s: {outcome}>"

    @cached_property
    def _tracking(self) -> dict[str, np.ndarray]:
        """The errors' rates and integrals as the controller read them, or else as they were."""
        signals = {}
        for h in self.tracked:
            error, dt = self.signals[f"{h}_error"], self.plant.dt
            signals[f"{h}_error_rate"] = np.diff(error, prepend=error[..., :1]) / dt
            signals[f"{h}_error_integral"] = np.cumsum(error, axis=-1) * dt
        read = {signal: self.read[name] for name, signal in self._reads.items()}
        return signals | {name: read[name] for name in read if name not in (TIME, DT)}

    def _episode(self, index: int) -> "Run":
        row = range(self.episodes)[index]
        results = refill(self._results, [array[row : row + 1] for array in leaves(self._results)])
        return replace(self, single=True, _results=results)

    def _shaped(self, by_episode: np.ndarray) -> Any:
        if not self.single:
            return by_episode
        return by_episode[0] if by_episode.ndim > 1 else by_episode.item()

    def _field(self, field: str) -> dict[str, np.ndarray]:
        self._need_recording()
        recorded = self._results.recorded.items()
        return {name: self._shaped(rows) for (kind, name), rows in recorded if kind == field}

    def _need_recording(self) -> None:
        if not self.recorded:
            raise FuzzyctlError("this run kept no signals; simulate it with record=True")
