"""Run episodes of a closed loop, and gather what they did."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fuzzyctl.compiler.buffers import Buffer, is_buffer
from fuzzyctl.compiler.graph import Value
from fuzzyctl.compiler.loops import copy
from fuzzyctl.compiler.trees import leaves, refill
from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.simulation import checks
from fuzzyctl.simulation.loop import ClosedLoop, Episode, Sample
from fuzzyctl.simulation.programs import kept, run_job
from fuzzyctl.simulation.run import Key, Results, Run

_LARGEST_NUMBER = 2**53  # of an episode, which travels as a real


def run_episodes(
    loop: ClosedLoop,
    episodes: int | None = None,
    seed: int = 0,
    record: bool = True,
    first: int = 0,
    keep_state: bool = False,
) -> Run:
    """Episodes `first`, `first` + 1, ... If `episodes` is None, one, with no axis for them."""
    arrays = loop.conditions.initial_arrays
    count = _count(episodes, arrays)
    seed = checks.whole(seed, "seed", 0) % 2**64
    if checks.whole(first, "episode", 0) + count > _LARGEST_NUMBER:
        raise FuzzyctlError(f"episodes are numbered up to {_LARGEST_NUMBER:,}")
    checks.fits_in_memory(8 * count, f"{count:,} episodes", "run them in parts")
    keys = _keys(loop) if record else ()
    # Only the shape of the controller's state is needed, and it may be slow to fill.
    memory = kept(loop, "memory", loop.wired.start) if record else ()
    sizes = [len(leaf) for leaf in leaves(memory) if is_buffer(leaf)]
    samples = loop.timeline.samples
    checks.fits_in_memory(
        count * (len(keys) * samples + sum(sizes)),
        f"recording {count:,} episode(s) of {samples:,} samples",
        "use record=False, or fewer episodes",
    )
    numbers = np.arange(first, first + count, dtype=float)
    tables = [np.empty((count, size)) for size in [*[samples] * len(keys), *sizes]]
    (cost, lasted, ending, *reals), reasons = run_job(
        loop, _Recording(keys), seed, numbers, arrays, tables, keep_state=keep_state
    )
    cost[ending > 0] = np.inf
    for row in np.flatnonzero(ending) if record else ():
        for table in tables[: len(keys)]:
            table[row, int(lasted[row]) + 1 :] = np.nan
    rest = iter(reals)
    reached = {name: np.stack([next(rest), next(rest)], axis=1) for name in loop.plant.valid}
    sources = {True: iter(tables[len(keys) :]), False: rest}
    final = refill(memory, [next(sources[is_buffer(leaf)]) for leaf in leaves(memory)])
    recorded = dict(zip(keys, tables, strict=False))
    results = Results(numbers, cost, lasted, ending, recorded, final, reached)
    # A run keeps no graph of its loop, and so can be copied and sent.
    given = loop.plant, loop.controller, loop.conditions.scenario, seed
    single, tracked = episodes is None and not arrays, tuple(loop.conditions.references)
    about = loop.scoring.description, loop.timeline, loop.wired.reads, reasons
    return Run(*given, single, tracked, *about, results)


@dataclass(frozen=True)
class _Recording:
    """The job of `simulate`. After a record for each key come those of the controller's state."""

    keys: tuple[Key, ...]

    def __call__(self, episode: Callable[[], Episode], *records: Buffer) -> Any:
        count = len(self.keys)
        outcome = episode().run(records[:count], self._pick)
        final = _hand_out(outcome.state.controller, records[count:]) if count else []
        return outcome.cost, outcome.lasted, outcome.ending, outcome.reached, outcome.records, final

    def _pick(self, sample: Sample) -> list[Value]:
        fields = sample._asdict() | {"latency": {"": sample.latency}}
        return [fields[field][name] for field, name in self.keys]


def _count(episodes: int | None, arrays: Mapping[str, np.ndarray]) -> int:
    counts = {f"the initial '{name}'": len(values) for name, values in arrays.items()}
    if episodes is not None:
        counts["episodes="] = checks.whole(episodes, "episodes", 1)
    if len(set(counts.values())) > 1:
        listed = ", ".join(f"{count} from {source}" for source, count in counts.items())
        raise FuzzyctlError(f"the counts of episodes differ: {listed}")
    return max(counts.values(), default=1)


def _keys(loop: ClosedLoop) -> tuple[Key, ...]:
    """What to record: each a field of `Sample`, and a name in it. Nothing is recorded twice."""
    conditions, plant = loop.conditions, loop.plant
    names = [
        *plant.signals,
        *[f"{h}_reference" for h in conditions.references],
        *[f"{name}_disturbance" for name in conditions.disturbances],
        *conditions.varying,
    ]
    keys = [("signals", name) for name in dict.fromkeys(names)]
    keys += [("inner", name) for name in loop.wired.inner]
    network = conditions.scenario.network
    rough = {*conditions.noise, *conditions.quantisation}
    exact = () if network or plant.direct else set(plant.outputs) - rough
    keys += [("read", name) for name, signal in loop.wired.reads.items() if signal not in exact]
    uneven = conditions.jitter or conditions.dropout or network
    if uneven or conditions.delay or conditions.rate_limits:
        keys += [("commands", name) for name in plant.inputs]
    return (*keys, ("latency", "")) if uneven else tuple(keys)


def _hand_out(state: Any, records: Sequence[Buffer]) -> list[Value]:
    """The leaves of a state, with each buffer copied to a record, where it outlives the run."""
    targets = iter(records)
    return [copy(leaf, next(targets)) if is_buffer(leaf) else leaf for leaf in leaves(state)]
