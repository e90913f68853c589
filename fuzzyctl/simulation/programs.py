"""Runs a job on many episodes of a closed loop, in a program that later calls use again.

A program takes the seed and the scenario's `numbers` as arguments. All else that goes into it is
in `ClosedLoop.structure`, so loops of equal structure share their programs.
"""

import copy
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from itertools import count
from typing import Any, TypeVar

import numpy as np

from fuzzyctl.compiler.buffers import Buffer, load
from fuzzyctl.compiler.graph import INT, Value, convert
from fuzzyctl.compiler.program import Program
from fuzzyctl.compiler.trees import leaves, refill
from fuzzyctl.simulation.draws import Draws
from fuzzyctl.simulation.loop import ClosedLoop, Episode
from fuzzyctl.simulation.network import Schedule

_MOST_KEPT = 64

T = TypeVar("T")

#: `job(episode, *records)` is a formula for one episode, which `episode(parameters=None)` makes.
#: Jobs that compare equal must be the same formula.
Job = Callable[..., Any]


class Compiled:
    """A program that any loop of its structure can run, each calling its own Python functions."""

    def __init__(self, program: Program, reasons: list[str], loop: ClosedLoop) -> None:
        self._program, self.reasons = program, reasons
        places = {id(owner): place for place, owner in enumerate(loop.callers)}
        #: For each call to a method of one of the loop's `callers`: which of them, and its name.
        self._methods: dict[int, tuple[int, str]] = {}
        for number, call in enumerate(program.callbacks):
            if (place := places.get(id(getattr(call.function, "__self__", None)))) is not None:
                self._methods[number] = place, call.function.__name__
                program.callbacks[number] = call._replace(function=None)

    def program_for(self, loop: ClosedLoop) -> Program:
        program = copy.copy(self._program)
        program.callbacks = calls = list(program.callbacks)
        for number, (place, name) in self._methods.items():
            calls[number] = calls[number]._replace(function=getattr(loop.callers[place], name))
        return program


def run_job(
    loop: ClosedLoop,
    job: Job,
    seed: int,
    episodes: np.ndarray,
    starts: Mapping[str, np.ndarray],
    records: Sequence[np.ndarray] = (),
    copies: int = 1,
    keep_state: bool = False,
) -> tuple[np.ndarray, list[str]]:
    """The job's results as (results, rows), and the reasons why an episode can end.

    The rows are so many `copies` of the `episodes`, whose initial values are in `starts`.
    Functions that keep state in Python are left as they were found, unless `keep_state`.
    """
    conditions, seed = loop.conditions, seed % 2**64
    network = conditions.scenario.network
    played = network.play(loop.timeline, seed, episodes) if network else None
    columns, times = [episodes, *starts.values()], played.arrays if played else ()
    if copies > 1:
        columns = [np.tile(column, copies) for column in columns]
        times = tuple(np.tile(array, (copies, 1)) for array in times)
    numbers = leaves(conditions.numbers)
    # A real cannot hold all the bits of a seed, so it travels in halves.
    reals = np.array([*divmod(seed, 2**32), *[x for x in numbers if isinstance(x, float)]], float)
    tables = [reals, *[x for x in numbers if isinstance(x, np.ndarray)]]

    timing = played and (conditions.latency_bounds(played), played.late)
    make = partial(_compile, loop, job, list(starts), len(tables), len(records), played)
    compiled, buffers = kept(loop, (job, timing), make), [*tables, *records, *times]
    program, steps = compiled.program_for(loop), loop.timeline.samples
    try:
        return program.run(len(columns[0]), columns, buffers, steps), compiled.reasons
    finally:
        loop.hidden.end(keep_state)


def kept(loop: ClosedLoop, purpose: Hashable, make: Callable[[], T]) -> T:
    """What `make` gave for this purpose and any loop of the same structure, or else gives now."""
    slot = _slot(loop.structure, purpose) if loop.structure else loop.slots.setdefault(purpose, [])
    if not slot:
        slot.append(make())
    return slot[0]


@lru_cache(_MOST_KEPT)
def _slot(structure: Hashable, purpose: Hashable) -> list[Any]:
    return []


def _compile(
    loop: ClosedLoop,
    job: Job,
    starts: Sequence[str],
    tables: int,
    records: int,
    played: Schedule | None,
) -> Compiled:
    reasons: list[str] = []

    def formula(number: Value, *arguments: Value) -> Any:
        rest = iter(arguments)
        initial = {name: next(rest) for name in starts}
        reals = _entries(next(rest))
        seed = convert(next(reals), INT) << 32 | convert(next(reals), INT)
        numbers = [
            next(reals) if isinstance(x, float) else next(rest) if isinstance(x, np.ndarray) else x
            for x in leaves(loop.conditions.numbers)
        ]
        conditions = loop.conditions.with_numbers(refill(loop.conditions.numbers, numbers))
        own = [next(rest) for _ in range(records)]
        schedule = played.with_arrays(list(rest)) if played else None

        def episode(parameters: Buffer | None = None) -> Episode:
            made = Episode(loop, Draws(seed, number), initial, parameters, schedule, conditions)
            made.reasons = reasons
            return made

        return job(episode, *own)

    times = len(played.arrays) if played else 0
    return Compiled(Program(formula, 1 + len(starts), tables, records + times), reasons, loop)


def _entries(table: Buffer) -> Iterator[Value]:
    return (load(table, position) for position in count())
