"""When an error's integral must stand still: while it would push an input further past a limit.

Which way it pushes is the controller's affair (a cooler's gains are negative), so a new copy of
the controller is asked, before the episode.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence

from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.ops import is_finite, sign, where
from fuzzyctl.simulation.checks import Span

_FAR = 1e6  # far enough to bring a saturated controller off its limit
_NEAR = 0.01  # for one that is flat or silent out there, as Gaussians are

#: The signal that each of a controller's inputs reads, and its usual range.
Reads = Sequence[tuple[str, Span]]
#: What a new controller would first command, given those inputs.
Trial = Callable[[Sequence[Value]], Sequence[Value]]


class Windup:
    def __init__(
        self, limits: Sequence[Span], tracked: Iterable[str], reads: Reads, trial: Trial
    ) -> None:
        self._limits = limits
        limited = any(math.isfinite(end) for ends in limits for end in ends)
        self._effects = {
            h: _effects(f"{h}_error_integral", reads, trial) for h in (tracked if limited else ())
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


def _effects(integral: str, reads: Reads, trial: Trial) -> list[Value]:
    """The sign of each command's change as an integral grows; NaN where that is unknown."""
    if integral not in dict(reads):
        return []

    def signs(reach: float) -> list[Value]:
        up, down = (
            trial([probe if signal == integral else sum(usual) / 2 for signal, usual in reads])
            for probe in (reach, -reach)
        )
        return [sign(a - b) for a, b in zip(up, down, strict=True)]

    pairs = zip(signs(_FAR), signs(_NEAR), strict=True)
    return [where((far == 1) | (far == -1) | (near == 0), far, near) for far, near in pairs]
