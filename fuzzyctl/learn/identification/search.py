"""Chooses lags, dead time and size by the free-run error on rows that training never saw."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, product

from fuzzyctl.learn.identification.candidates import MOST_PARAMETERS, Candidate, Trainer
from fuzzyctl.learn.identification.families import FUZZY, LINEAR, Family, Shape
from fuzzyctl.learn.identification.lags import Lags, likely_delays

_ORDERS = (1, 2, 3, 4, 6, 9, 13, 18, 25)  # 13 and 25 span a year of months and a day of hours
_LONGEST_DELAY = 200
_MOST_MOVES = 30
_LESS = 0.99  # of an error; any more is the same error
_GAIN = 0.97  # a move must lower the score below this share, to be worth another


@dataclass
class Search:
    """`order`, `delays` and `size` are chosen where they are None."""

    trainer: Trainer
    order: int | None
    delays: tuple[int, ...] | None
    size: int | None
    report: Callable[[Candidate], None]
    tried: dict[Shape, Candidate] = field(default_factory=dict)

    def run(self, family: Family) -> None:
        log = self.trainer.log
        guess = likely_delays(log, self._longest) if self.delays is None else self.delays
        shares = [tuple(d * share // 2 for d in guess) for share in (0, 1, 2)]
        orders = self._orders[: 4 if log.inputs else None]
        delays = shares if self.delays is None else [guess]
        self._climb(LINEAR, [Shape(LINEAR, Lags(*lags)) for lags in product(orders, delays)], guess)
        if family is LINEAR:
            return
        # A linear model may have stood in for a nonlinearity by more lags, or by another delay.
        lags, sizes = self.best(LINEAR).shape.lags, self._sizes(family)
        size = sizes[: 3 if family is FUZZY else 2][-1]
        first = [Shape(family, lags, sizes[0]), Shape(family, lags, size)]
        shorter = self._growing([Shape(family, Lags(n, lags.delays), size) for n in orders[:3]])
        guessed = self._growing([Shape(family, Lags(n, guess), size) for n in orders[:2]])
        self._climb(family, chain(first, shorter, guessed), guess)

    def best(self, family: Family) -> Candidate:
        """The best of a family. Until one has been tried, the best linear model."""
        return min(self.tried.values(), key=lambda c: (c.shape.family is not family, c.score))

    @property
    def _longest(self) -> int:
        return min(len(self.trainer.log) // 10, _LONGEST_DELAY)

    @property
    def _orders(self) -> list[int]:
        samples, signals = self.trainer.log.signals.shape
        most = max(2, samples // (8 * signals))
        return [self.order] if self.order else [order for order in _ORDERS if order <= most]

    def _sizes(self, family: Family) -> tuple[int, ...]:
        return (self.size,) if self.size else family.sizes

    def _growing(self, shapes: list[Shape]) -> Iterator[Shape]:
        """Ever larger shapes, until one has no less validation error than the one before."""
        before = float("inf")
        for shape in shapes:
            yield shape
            if self.tried[shape].validation >= _LESS * before:
                return
            before = self.tried[shape].validation

    def _climb(self, family: Family, shapes: Iterable[Shape], guess: tuple[int, ...]) -> None:
        """Try some shapes, and then the neighbours of the best, until that gains little."""
        before = float("inf")
        for _ in range(_MOST_MOVES):
            for shape in shapes:
                if shape not in self.tried:
                    self.tried[shape] = self.trainer.candidate(shape)
                    self.report(self.tried[shape])
            best = self.best(family)
            if best.score >= before * (1 if family is LINEAR else _GAIN):
                return
            shapes, before = self._neighbours(best, guess), best.score

    def _neighbours(self, best: Candidate, guess: tuple[int, ...]) -> Iterator[Shape]:
        family, (order, delays), size, broad = shape = best.shape
        if family is FUZZY and order > 1 and size > 1:
            yield shape._replace(broad=not broad)
        most = min(MOST_PARAMETERS, self.trainer.log.y.size / 3)
        growth = 2 if family.fitted else max(1, most / len(best.estimate.model.parameters))
        sizes, orders = [1] if family is LINEAR else self._sizes(family), self._orders
        near = sizes[max(0, sizes.index(size) - 1) : sizes.index(size) + 3]
        resized = [
            shape._replace(size=n, broad=broad and n > 1) for n in near if n <= size * growth
        ]
        yield from resized[: near.index(size)]
        yield from self._growing(resized[near.index(size) :])
        for other in orders[max(0, orders.index(order) - 1) : orders.index(order) + 2]:
            if other <= order * growth:
                yield shape._replace(lags=Lags(other, delays), broad=broad and other > 1)
        moves = (-1, 1, -3, 3) if family is LINEAR else (-1, 1)
        for i, move in product(range(len(delays)), moves if self.delays is None else ()):
            # Where zero has beaten the likeliest delay, any other would win only by chance.
            refuted = guess[i] > 0 and delays[i] == 0
            if not refuted and 0 <= delays[i] + move <= self._longest:
                moved = (*delays[:i], delays[i] + move, *delays[i + 1 :])
                yield shape._replace(lags=Lags(order, moved))
                if move == 1 and order > orders[0]:  # an idle first lag may stand for dead time
                    yield shape._replace(lags=Lags(orders[orders.index(order) - 1], moved))
