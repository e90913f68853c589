"""Ways to visit the rules that can fire, so that the cost follows them and not the file.

Each rule comes with a row of numbers that tells what it concludes. A visit gets the carry, the
rule's strength and its row, and returns the next carry.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple, Protocol

import numpy as np

from fuzzyctl.compiler.buffers import Buffer, load, load_row, store, zeros
from fuzzyctl.compiler.graph import Node, Value
from fuzzyctl.compiler.loops import fold
from fuzzyctl.fuzzy.families import MOST_WRITTEN_OUT, as_row
from fuzzyctl.fuzzy.premises import Degrees, Stored
from fuzzyctl.fuzzy.rulebase import Is, Not, Premise, clauses

#: More rules than this are listed, since written out they would take too long to compile.
MOST_UNROLLED = 256

Visit = Callable[[Any, Value, Sequence[Value]], Any]


class Entry(NamedTuple):
    premise: Premise
    row: tuple[Value, ...]

    @property
    def is_traced(self) -> bool:
        return Node in map(type, self.row)


class Firing(Protocol):
    #: How many times `fire` visits.
    visits: int

    def fire(self, degrees: Degrees, visit: Visit, carry: Any) -> Any: ...


class Rows:
    """Rows of numbers as a table. A column that never varies is a constant instead."""

    def __init__(self, rows: np.ndarray) -> None:
        flat = rows.reshape(-1, rows.shape[-1])
        self._varies = (flat != flat[0]).any(axis=0)
        self._first = flat[0].tolist()
        self.width = int(self._varies.sum())
        self.table = flat[:, self._varies].ravel()

    def read(self, start: Value, count: int) -> list[list[Value]]:
        """`count` rows, from the place `start` in the table."""
        found = iter(load_row(self.table, start, count * self.width) if self.width else ())
        return [
            [
                next(found) if v else first
                for v, first in zip(self._varies, self._first, strict=True)
            ]
            for _ in range(count)
        ]


class Unrolled:
    """Every rule written out. The graph shares what their premises have in common."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self.entries, self.visits = entries, len(entries)

    def fire(self, degrees: Degrees, visit: Visit, carry: Any) -> Any:
        for premise, row in self.entries:
            carry = visit(carry, degrees.of_premise(premise), row)
        return carry


class Listed:
    """A loop for each form of premise, over a table of the rules that have it."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self.entries, self.visits = entries, len(entries)

    @cached_property
    def _tables(self) -> tuple[list[Is], list[tuple[Premise, int, Rows]]]:
        places: dict[Is, int] = {}
        by_form: dict[Hashable, list[Entry]] = defaultdict(list)
        for entry in self.entries:
            by_form[_form(entry.premise)].append(entry)
        tables = []
        for alike in by_form.values():
            rows = [
                [*(places.setdefault(clause, len(places)) for clause in clauses(premise)), *row]
                for premise, row in alike
            ]
            tables.append((alike[0].premise, len(rows), Rows(np.array(rows, dtype=float))))
        return list(places), tables

    def fire(self, degrees: Degrees, visit: Visit, carry: Any) -> Any:
        tested, tables = self._tables
        known = _degrees_of(tested, degrees)

        def fire_all(premise: Premise, count: int, rows: Rows, carry: Any) -> Any:
            def fire_one(rule: Value, carry: Any) -> Any:
                row = iter(rows.read(rule * rows.width, 1)[0])
                strength = degrees.of_premise(premise, lambda _: load(known, next(row)))
                return visit(carry, strength, list(row))

            return fold(fire_one, count, carry)

        for table in tables:
            carry = fire_all(*table, carry)
        return carry


def _degrees_of(tested: Sequence[Is], degrees: Degrees) -> Buffer:
    """Many clauses on one variable and one kind of set share a loop, as do those in one buffer."""
    families: dict[Any, list[Any]] = defaultdict(list)
    stored = defaultdict(list)
    for place, clause in enumerate(tested):
        if isinstance(given := degrees.known.get(clause), Stored):
            stored[id(given.buffer)].append((given.buffer, [place, given.at]))
        else:
            shape = degrees.sets.get(clause.variable, {}).get(clause.term)
            kind, row = as_row(shape) if shape else (None, [])
            families[clause.variable, clause.hedges, kind].append([place, *row])

    def of_shape(variable: str, hedges: Any, kind: Any, *fields: Value) -> Value:
        return degrees.hedged(degrees.of_shape(kind(*fields), degrees.point[variable]), hedges)

    known = zeros(len(tested))
    for (variable, hedges, kind), members in families.items():
        if kind and len(members) > MOST_WRITTEN_OUT:
            known = _filled(known, members, partial(of_shape, variable, hedges, kind))
        else:
            for place, *_ in members:
                known = store(known, place, degrees.of_clause(tested[place]))
    for found in stored.values():
        buffers, pairs = zip(*found, strict=True)
        known = _filled(known, pairs, partial(load, buffers[0]))
    return known


def _filled(buffer: Buffer, members: Sequence[Any], value_of: Callable[..., Value]) -> Buffer:
    """Each member is a place in the buffer, and then the arguments for its value."""
    rows = Rows(np.array(members, dtype=float))

    def put(member: Value, buffer: Buffer) -> Buffer:
        ((place, *arguments),) = rows.read(member * rows.width, 1)
        return store(buffer, place, value_of(*arguments))

    return fold(put, len(members), buffer)


def _form(premise: Premise) -> tuple[Any, ...] | None:
    if isinstance(premise, Is):
        return None
    if isinstance(premise, Not):
        return (_form(premise.operand),)
    return type(premise), *map(_form, premise.operands)
