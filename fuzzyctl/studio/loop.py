"""The closed loop in which the rules are tried, and their tuning in the background."""

import math
import threading
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from fuzzyctl import api
from fuzzyctl.control.effort import Checkpoint
from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.formats.language.writer import format_rules
from fuzzyctl.fuzzy.model import FuzzyModel
from fuzzyctl.printing import label
from fuzzyctl.simulation.plant import Plant
from fuzzyctl.simulation.run import Run
from fuzzyctl.simulation.scenario import Scenario
from fuzzyctl.studio.page_data import Data, numbers
from fuzzyctl.views.captions import outcome, seen_by_rules, usual_signals

_MOST_SAMPLES = 4000  # a longer run is thinned


@dataclass(frozen=True)
class Loop:
    plant: Plant
    scenario: Scenario | None = None
    wire: Mapping[str, str] | None = None
    seed: int = 0
    budget: float | None = None

    def simulate(self, model: FuzzyModel) -> Run:
        return api.simulate(self.plant, model, self.scenario, seed=self.seed, wire=self.wire)


def response(run: Run, saved: Run | None, tested: Iterable[str]) -> Data:
    """The signals beside those of the saved file, and the path of the `tested` variables."""
    stride = math.ceil(len(run.time) / _MOST_SAMPLES)
    seen = seen_by_rules(run)

    def thinned(signals: Mapping[str, Any], name: str) -> Any:
        return numbers(signals[name][::stride]) if name in signals else None

    signals = [
        {
            "label": label(name, run.plant.units.get(name)),
            "held": name in run.plant.inputs,
            "now": thinned(run.signals, name),
            "saved": saved and thinned(saved.signals, name),
            "reference": thinned(run.signals, f"{name}_reference"),
        }
        for name in usual_signals(run)
    ]
    return {
        "time": numbers(run.time[::stride]),
        "signals": signals,
        "path": {name: path for name in tested if (path := thinned(seen, name))},
        "outcome": outcome(run),
        "failed": run.failed,
        "saved": saved and outcome(saved).removeprefix(saved.plant.name).lstrip(": "),
    }


class Tuner:
    """One tuning, on a thread of its own. `status` has "text" or "error" once it has ended."""

    def __init__(self, loop: Loop, model: FuzzyModel) -> None:
        self.status: Data = {"done": 0, "summary": "starting"}
        self.stopping = False
        threading.Thread(target=self._tune, args=(loop, model), daemon=True).start()

    def _hear(self, checkpoint: Checkpoint) -> bool:
        summary = f"best so far: {checkpoint.score}"
        self.status = {"done": checkpoint.steps / checkpoint.budget, "summary": summary}
        return self.stopping

    def _tune(self, loop: Loop, model: FuzzyModel) -> None:
        ending = {"error": "tuning failed; the terminal says why"}
        try:
            tuning: Any = api.tune(model=model, progress=self._hear, **vars(loop))
            summary = f"tuned from {tuning.before} to {tuning.after}"
            ending = {"text": format_rules(tuning.model.base), "summary": summary}
        except FuzzyctlError as error:
            ending = {"error": str(error)}
        finally:
            self.status = ending
