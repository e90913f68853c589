import gc
import os
import signal
import threading
import weakref
from functools import lru_cache

import llvmlite.binding as llvm
import numpy as np
import pytest

from fuzzyctl.compiler import ops
from fuzzyctl.compiler.buffers import add_at, load, load_row, size, store, zeros
from fuzzyctl.compiler.callbacks import call_python
from fuzzyctl.compiler.faults import RowFault, require
from fuzzyctl.compiler.loops import fold, when
from fuzzyctl.compiler.machine import kernel, native, plans
from fuzzyctl.compiler.program import Program

TABLE = np.arange(40.0) ** 2


def collatz_steps(n):
    def step(_, carry):
        n, steps = carry
        return ops.where(n % 2 == 0, n / 2, 3 * n + 1), steps + 1

    return fold(step, 500, (n, 0.0), until=lambda carry: carry[0] <= 1)[1]


def steps_that_leave_a_value_behind(n):
    """Only the sum is read afterwards, and the count would come back under its limit."""

    def step(_, carry):
        count, power, total = carry
        return (count + 1) % 9, power * 3, total + power

    return fold(step, 20, (n % 9, n, 0.0), until=lambda carry: carry[0] == 8)[2]


def nested_histogram(n):
    def outer(i, counts):
        return fold(lambda j, counts: add_at(counts, (i * j + n) % 5, 1.0), i, counts)

    counts = fold(outer, n % 7, zeros(5))
    return sum(load(counts, i) * 10**i for i in range(5))


def branch_that_writes(n):
    return load(when(n > 9, lambda buffer: store(buffer, 1, n), zeros(2)), 1)


def rows_of_a_table(n):
    return sum(value * weight for weight, value in enumerate(load_row(TABLE, n, 5), start=1))


def random_draw(n):
    return ops.uniform(7, n)


FORMULAS = [
    collatz_steps,
    steps_that_leave_a_value_behind,
    nested_histogram,
    branch_that_writes,
    rows_of_a_table,
    random_draw,
]


@pytest.mark.parametrize("formula", FORMULAS)
@pytest.mark.parametrize("rows", [0, 1, 3, 35])
def test_compiled_formulas_give_what_python_gives(formula, rows):
    numbers = np.arange(1.0, rows + 1)
    found = Program(formula, 1).run(rows, [numbers])[0]
    assert found.tolist() == [formula(n) for n in numbers.tolist()]


@pytest.mark.skipif(not native.host().triple.startswith("x86"), reason="runs x86-64 code")
def test_a_processor_without_avx_or_fma_gives_the_same(monkeypatch):
    def formula(n):
        return [ops.sin(n), ops.exp(n), ops.log(n), *[formula(n) for formula in FORMULAS]]

    numbers = np.arange(1.0, 30)
    expected = Program(formula, 1).run(29, [numbers])
    oldest = native.Target(native.host().triple, "x86-64", "")
    monkeypatch.setattr(native, "host", lambda: oldest)
    np.testing.assert_allclose(Program(formula, 1).run(29, [numbers]), expected, rtol=1e-15)


@pytest.mark.parametrize(
    ("target", "instruction"),
    [
        (native.Target("aarch64-unknown-linux-gnu", "generic", "+neon"), "fmla"),
        (native.Target("x86_64-unknown-linux-gnu", "skylake-avx512", "+avx512f,+fma"), "zmm"),
    ],
)
def test_code_assembles_for_other_processors(target, instruction):
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    program = Program(lambda n: [ops.sin(n), *[formula(n) for formula in FORMULAS]], 1)
    module = llvm.parse_assembly(kernel.assemble(program.plan.trace, target.lanes, target.fuses)[0])
    module.verify()
    assert instruction in target.machine().emit_assembly(module)


def test_no_index_reaches_outside_a_buffer():
    def formula(index, table, record):
        own = store(zeros(3), index, 5.0)
        found = [load(TABLE, index), load_row(TABLE, index, 2)[1], load(table, index)]
        return found, load(own, index), store(record, index, 7.0)

    indices = np.array([np.nan, -np.inf, -1e300, -1, np.inf, 1e300, 2.0**31, 2.0**63])
    guarded = np.zeros((8, 5))
    found = Program(formula, 1, 1, 1).run(8, [indices], [np.array([1.0, 2.0]), guarded[:, 1:4]])
    assert found.T.tolist() == [[0, 1, 1, 5]] * 4 + [[39**2, 39**2, 2, 5]] * 4
    assert guarded.tolist() == [[0, 7, 0, 0, 0]] * 4 + [[0, 0, 0, 7, 0]] * 4


def test_the_last_row_is_updated_once():
    record = np.zeros((3, 2))
    Program(lambda record: add_at(record, 1, 1.0), records=1).run(3, (), [record])
    assert record.tolist() == [[0, 1]] * 3


def test_results_and_first_fault_do_not_depend_on_threads(monkeypatch):
    def formula(x):
        require(x < 0.99, "too large")
        return fold(lambda _, y: ops.sin(y) + x, 20, x)

    x, program, results = np.random.default_rng(0).random(100_003), Program(formula, 1), []
    for threads in ("1", "3"):
        monkeypatch.setenv("FUZZYCTL_THREADS", threads)
        results.append(program.run(len(x), [x / 2]))
        with pytest.raises(RowFault) as failed:
            program.run(len(x), [x])
        assert failed.value.row == np.argmax(x >= 0.99)
    assert np.array_equal(*results)
    assert program.run(1, [x[:1] / 2])[0, 0] == results[0][0, 0]


def test_other_constants_share_machine_code():
    one, other = (Program(lambda x, gain=gain: gain * x, 1) for gain in (3.5, 4.5))
    assert one.plan.kernel(1).code is other.plan.kernel(1).code
    assert other.run(1, [np.ones(1)])[0, 0] == 4.5


def test_callbacks_run_in_order_and_raise():
    seen = []

    def python(values):
        seen.append(values[0])
        return [1 / (4 - values[0])]

    program = Program(lambda x: call_python(python, [x], 1, only_if=x != 1), 1)
    assert program.run(3, [np.arange(3.0)])[0] == pytest.approx([0.25, np.nan, 0.5], nan_ok=True)
    with pytest.raises(ZeroDivisionError):
        program.run(6, [np.arange(6.0)])
    assert seen == [0, 2, 0, 2, 3, 4]


def test_machine_code_is_freed_once_it_has_left_the_cache(monkeypatch):
    monkeypatch.setattr(plans, "_shelf", lru_cache(2)(plans._shelf.__wrapped__))
    programs = (Program(lambda x, count=count: [x] * count, 1) for count in range(1, 9))
    codes = [weakref.ref(program.plan.kernel(1).code) for program in programs]
    gc.collect()
    assert [code() is not None for code in codes] == [False] * 6 + [True] * 2


def test_other_callbacks_share_machine_code_and_keep_their_own_functions():
    one, other = (Program(lambda x, f=f: call_python(f, [x, 2], 2), 1) for f in (list, sorted))
    assert one.plan is other.plan
    assert one.run(1, [np.array([5.0])]).tolist() == [[5], [2]]
    assert other.run(1, [np.array([5.0])]).tolist() == [[2], [5]]


@pytest.mark.parametrize("threads", ["1", "3"])
def test_rare_callbacks_serve_each_lane_and_raise_the_first_error(monkeypatch, threads):
    def python(values):
        if values[0] > 150_000:
            raise ValueError(values[0])
        return [-values[0], values[1]]

    def formula(x):
        def add(i, total):
            wanted = x % 1001 == 0
            return total + ops.where(wanted, sum(call_python(python, [x, i], 2, wanted, True)), 1)

        return fold(add, x % 3, 0.0)

    monkeypatch.setenv("FUZZYCTL_THREADS", threads)
    x, program = np.arange(400_000.0), Program(formula, 1)
    found = program.run(150_000, [x[:150_000]], steps=100)[0]
    assert found[::7].tolist() == [formula(n) for n in x[:150_000:7].tolist()]
    with pytest.raises(ValueError, match="151151"):
        program.run(len(x), [x], steps=100)


def test_ctrl_c_stops_an_endless_run():
    program = Program(lambda table: fold(lambda _, y: y + 1, size(table) << 60, 0.0), tables=1)
    program.plan.kernel(1)
    threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        program.run(1, (), [np.ones(1)], steps=2**60)


@pytest.mark.parametrize(
    "place",
    [lambda i, j: i + j, lambda i, j: j - i, lambda i, j: i * (j - 3), lambda i, j: i * i >> 1],
)
def test_indices_from_counters_are_clamped_where_they_must_be(place):
    def formula(x):
        def row(i, total):
            return fold(lambda j, total: total + load(TABLE[:9], place(i, j)), i, total)

        return fold(row, 6, x)

    assert Program(formula, 1).run(2, [np.zeros(2)])[0].tolist() == [formula(0.0)] * 2
