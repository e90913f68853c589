"""State that users' functions keep in Python, which must not pass from episode to episode."""

from collections.abc import Sequence

from fuzzyctl.compiler.callbacks import call_python
from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.tracing.function import UserFunction, reach_of


class HiddenState:
    """An object with a method `reset` looks after its own. The rest is put back as it is now."""

    def __init__(self, functions: Sequence[UserFunction]) -> None:
        in_python = [each for each in functions if not each.traced]
        resets = {each: getattr(each.function, "reset", None) for each in in_python}
        self._needed = bool(in_python)
        self._resets = [reset for reset in resets.values() if callable(reset)]
        self._start = reach_of([each for each in in_python if not callable(resets[each])]).snapshot

    def begin(self, x: list[Value]) -> list[Value]:
        """Start an episode. Its first state passes through, which keeps the call in the program."""
        return call_python(self._begin, x, len(x)) if self._needed else x

    def end(self, keep: bool) -> None:
        """Leave the functions as they were found, or `keep` their logs and their last state."""
        if keep:
            self._start.return_logs()
        else:
            self._start.restore()

    def _begin(self, x: list[float]) -> list[float]:
        self._start.restore()
        for reset in self._resets:
            reset()
        return x
