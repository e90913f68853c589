"""When an error's integral must stand still: while it would push an input further past a limit.

Which way it pushes is the controller's affair (a cooler's gains are negative), so a new copy of
the controller is asked, before the episode.
"""

import math
from collections.abc import Iterable, Mapping, Sequence

from fuzzyctl.compiler.buffers import Buffer
from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.ops import is_finite, sign, where
from fuzzyctl.simulation.controllers import Wired
from fuzzyctl.simulation.wiring import Catalog

_FAR = 1e6  # far enough to bring a saturated controller off its limit


class Windup:
    def __init__(
        self, wired: Wired, catalog: Catalog, tracked: Iterable[str], parameters: Buffer | None
    ) -> None:
        self._limits = list(catalog.plant.limits.values())
        limited = any(map(math.isfinite, sum(self._limits, ())))
        self._effects = {
            h: _effects(wired, catalog, f"{h}_error_integral", parameters)
            for h in (tracked if limited else ())
        }

    def holds(self, signals: Mapping[str, Value], commands: Sequence[Value]) -> dict[str, Value]:
        """Whether each integral among the signals is to keep its old value."""
        held = {}
        for h, effects in self._effects.items():
            if (integral := signals.get(f"{h}_error_integral")) is None:
                continue
            error, holds = signals[f"{h}_error"], False
            for effect, command, (low, high) in zip(effects, commands, self._limits, strict=False):
                above, below = command >= high, command <= low
                pushes = (above & (effect * error > 0)) | (below & (effect * error < 0))
                # If the controller could not be asked, the integral may only shrink at a limit.
                grows = (above | below) & (integral * error > 0)
                holds = holds | where(is_finite(effect), pushes, grows)
            held[h] = holds
        return held


def _effects(
    wired: Wired, catalog: Catalog, integral: str, parameters: Buffer | None
) -> list[Value]:
    """The sign of each command's change as an integral grows; NaN where that is unknown."""
    if integral not in wired.reads.values():
        return [0.0] * len(wired.plant.inputs)

    def commands(value: float) -> Sequence[Value]:
        read = [
            value if signal == integral else sum(catalog.usual_range(signal)) / 2
            for signal in wired.reads.values()
        ]
        return wired.trial(read, parameters)

    return [sign(up - down) for up, down in zip(commands(_FAR), commands(-_FAR), strict=True)]
