"""The signals that come with a reference: its error, and the error's rate and integral."""

from collections.abc import Collection, Mapping, Sequence

from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.ops import where

SUFFIXES = ("reference", "next_reference", "error", "error_rate", "error_integral")

Signals = dict[str, Value]


def tracking_names(tracked: Sequence[str]) -> dict[str, str]:
    """The full name of each tracking signal, by every name that it goes by."""
    names = {f"{h}_{suffix}": f"{h}_{suffix}" for h in tracked for suffix in SUFFIXES}
    if len(tracked) == 1:
        names |= {suffix: f"{tracked[0]}_{suffix}" for suffix in SUFFIXES}
    return names


class Tracker:
    """Works out the tracking signals, and remembers only what the `wanted` ones need."""

    def __init__(self, tracked: Collection[str], wanted: Collection[str]) -> None:
        self.tracked = tracked
        self.rates = [h for h in tracked if f"{h}_error_rate" in wanted]
        self.integrals = [h for h in tracked if f"{h}_error_integral" in wanted]

    def start(self) -> Signals:
        memory: Signals = {f"{h}_error": 0.0 for h in self.rates}
        memory |= {f"{h}_error_integral": 0.0 for h in self.integrals}
        return memory | ({"started": False} if self.rates else {})

    def step(self, memory: Signals, known: Mapping[str, Value], dt: Value) -> Signals:
        """The errors, their rates and their integrals, from outputs and references."""
        signals = {f"{h}_error": known[f"{h}_reference"] - known[h] for h in self.tracked}
        for h in self.rates:
            change = signals[f"{h}_error"] - memory[f"{h}_error"]
            signals[f"{h}_error_rate"] = where(memory["started"], change / dt, 0.0)
        for h in self.integrals:
            name = f"{h}_error_integral"
            signals[name] = memory[name] + signals[f"{h}_error"] * dt
        return signals

    def remember(self, memory: Signals, signals: Signals, held: Mapping[str, Value]) -> Signals:
        """The next memory. An integral keeps its old value where `held` says so."""
        new = {name: True if name == "started" else signals[name] for name in memory}
        for h, holds in held.items():
            name = f"{h}_error_integral"
            new[name] = where(holds, memory[name], new[name])
        return new
