"""Trains and measures each entry at each seed, on threads or on Dask, and stores what is done."""

import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import chain
from threading import Event
from typing import Any, NamedTuple

from fuzzyctl.compiler.program import thread_count
from fuzzyctl.compiler.tracing.source import cause, is_library
from fuzzyctl.control.effort import Progress
from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.model import Model
from fuzzyctl.study.arena import Arena
from fuzzyctl.study.entries import Entry, Training, can_be_saved
from fuzzyctl.study.fingerprints import fingerprint
from fuzzyctl.study.measures import Arrays, measure
from fuzzyctl.study.store import Store
from fuzzyctl.study.sweeps import Sweep

_CONNECTION_SECONDS = 10


class Attempt(NamedTuple):
    """One entry at one seed: its controller and what was measured, or why there is nothing."""

    training: Training
    measured: Arrays
    error: str | None = None

    @classmethod
    def crashed(cls, error: Any) -> "Attempt":
        reason = str(error) if isinstance(error, FuzzyctlError) else cause(error)
        return cls(Training(None), {}, reason)


@dataclass(frozen=True)
class Job:
    arena: Arena
    sweeps: Sequence[Sweep]
    entry: Entry
    seed: int
    budget: int
    #: From the store, if only the measuring is left.
    training: Training | None = None

    def run(self, progress: Progress | None = None) -> Attempt:
        arena, entry = self.arena, self.entry
        try:
            done = self.training or entry.train(arena, self.seed, self.budget, progress)
            measured = measure(arena, self.sweeps, done.controller, entry.wire, entry.trained)
            return Attempt(done, measured)
        except (Exception, SystemExit) as error:  # one crash must not cost the others' results
            return Attempt.crashed(error)

    def keys(self, world: str | None) -> tuple[str | None, str | None]:
        """Of the training, which other sweeps or test episodes leave valid, and of the rest."""
        arena, entry = self.arena, replace(self.entry, source=None)
        trained = world and fingerprint(world, entry, self.seed, self.budget)
        tested = arena.scenario, arena.seed, arena.episodes, self.sweeps
        # A function that runs in Python may depend on what no fingerprint shows, such as a file.
        is_open = entry.method or isinstance(entry.use, Model) or self.compiles
        return trained, fingerprint(trained, tested) if trained and is_open else None

    @property
    def compiles(self) -> bool:
        given = None if self.entry.method else self.entry.use
        try:
            return self.arena.loop(given, self.entry.wire).compiles
        except (Exception, SystemExit):
            return False  # running it will say why


def run_jobs(
    jobs: Sequence[Job], store: Store, scheduler: Any, progress: Callable[[int, int], Any]
) -> tuple[list[Attempt], int]:
    """An attempt for each job, and how many of them came whole from the store."""
    world = _fingerprint_world(jobs[0].arena) if store.folder else None
    keys = [job.keys(world) for job in jobs]
    done, waiting = {}, {}
    for index, (job, (trained, tested)) in enumerate(zip(jobs, keys, strict=True)):
        if not (job.entry.method or job.entry.tune):
            job = replace(job, training=Training(job.entry.use))
        elif stored := store.get(trained):
            job = replace(job, training=Training.from_arrays(stored))
        if job.training and (measured := store.get(tested)):
            done[index] = Attempt(job.training, measured)
        else:
            waiting[index] = job
    reused = len(done)
    progress(reused, len(jobs))
    with _on_threads(waiting) if scheduler is None else _on_dask(waiting, scheduler) as finished:
        for index, attempt in finished:
            done[index] = attempt
            if not attempt.error:
                if not waiting[index].training and can_be_saved(attempt.training.controller):
                    store.put(keys[index][0], attempt.training.as_arrays())
                store.put(keys[index][1], attempt.measured)
            progress(len(done), len(jobs))
    return [done[index] for index in range(len(jobs))], reused


def _fingerprint_world(arena: Arena) -> str | None:
    """An open-loop episode tells of whatever a plant reads from outside, such as a file."""
    behaviour = None
    with suppress(FuzzyctlError):
        behaviour = replace(arena, seed=0).replay(None, None, 0).signals
    return fingerprint(arena.plant.replace(controller=None), arena.scenario, behaviour)


@contextmanager
def _on_threads(jobs: dict[int, Job]) -> Iterator[Iterator[tuple[int, Attempt]]]:
    """Jobs that call Python come last, in turn, on the caller's own thread."""
    pool, stopping = ThreadPoolExecutor(thread_count()), Event()
    slow = {index: job for index, job in jobs.items() if not job.compiles}

    try:
        futures = {
            pool.submit(job.run, lambda _: stopping.is_set()): index
            for index, job in jobs.items()
            if index not in slow
        }
        yield chain(_as_finished(futures), ((index, job.run()) for index, job in slow.items()))
    finally:
        stopping.set()
        pool.shutdown(wait=False, cancel_futures=True)


@contextmanager
def _on_dask(jobs: dict[int, Job], scheduler: Any) -> Iterator[Iterator[tuple[int, Attempt]]]:
    """Dask runs a job again elsewhere if its worker dies."""
    try:
        import cloudpickle
        from distributed import Client
    except ImportError:
        raise FuzzyctlError("a scheduler needs Dask: pip install 'fuzzyctl[dask]'") from None
    with ExitStack() as stack:
        if not isinstance(scheduler, Client):
            try:
                scheduler = stack.enter_context(Client(scheduler, timeout=_CONNECTION_SECONDS))
            except (OSError, ValueError, TypeError) as error:
                raise FuzzyctlError(f"cannot reach the scheduler {scheduler}: {error}") from None
        # The workers cannot import the user's own files, so their code travels with the job.
        for name, module in list(sys.modules.items()):
            own = getattr(module, "__file__", None) and not is_library(vars(module))
            if own and name == module.__name__ and not name.startswith("fuzzyctl"):
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
        executor = scheduler.get_executor(pure=False)
        stack.callback(executor.shutdown, wait=False)
        packed = {index: cloudpickle.dumps(job) for index, job in jobs.items()}
        yield _as_finished({executor.submit(_run_packed, x): i for i, x in packed.items()})


def _run_packed(packed: bytes) -> Attempt:
    import cloudpickle

    return cloudpickle.loads(packed).run()


def _as_finished(futures: dict[Future[Attempt], int]) -> Iterator[tuple[int, Attempt]]:
    for future in as_completed(futures):
        try:
            attempt = future.result()
        except Exception as error:  # it could not be sent, or it killed every worker that tried it
            attempt = Attempt.crashed(error)
        yield futures[future], attempt
