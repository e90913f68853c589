"""Whole models and closed loops, as other processors would run them."""

from dataclasses import replace

import llvmlite.binding as llvm
import numpy as np
import pytest

import fuzzyctl as fz
from fuzzyctl.compiler.machine import kernel, native

RULES = """
inference {inference}
input x [0, 1]: low, middle, high
input z [0, 1]
    near = gaussian(0, 0.4)
    far = bell(0.4, 2, 1)
output y [0, 10]
    small = {shape}
    large = triangle(3, 8, 10)
IF x IS low OR z IS near THEN y IS small
IF x IS NOT low AND z IS far THEN y IS large
"""
VARIANTS = [
    ("additive", "triangle(0, 2, 6)"),
    ("mamdani", "trapezoid(0, 1, 3, 6)"),
    ("mamdani(defuzzify=bisector)", "gaussian(2, 1.5)"),
]


def everything():
    rows = np.random.default_rng(0).random((37, 2))
    models = [fz.parse(RULES.format(inference=i, shape=shape)) for i, shape in VARIANTS]
    runs = fz.simulate("cartpole", episodes=19, duration=1, noise={"angle": 0.01}, delay=0.03)
    return np.concatenate([*[model.predict(rows) for model in models], runs.cost])


def without_avx_or_fma():
    return native.Target(native.host().triple, "x86-64", "")


def with_the_lanes_of_avx512():
    target = replace(native.host())
    vars(target)["lanes"] = 16
    return target


@pytest.mark.skipif(not native.host().triple.startswith("x86"), reason="runs x86-64 code")
@pytest.mark.parametrize("processor", [without_avx_or_fma, with_the_lanes_of_avx512])
def test_another_processor_gives_the_same(monkeypatch, processor):
    expected, target = everything(), processor()
    monkeypatch.setattr(native, "host", lambda: target)
    np.testing.assert_allclose(everything(), expected, rtol=1e-9)


def test_all_of_it_assembles_for_arm(monkeypatch):
    traces, assemble, fresh = [], kernel.assemble, replace(native.host())

    def noting(trace, *options):
        traces.append(trace)
        return assemble(trace, *options)

    monkeypatch.setattr(kernel, "assemble", noting)
    monkeypatch.setattr(native, "host", lambda: fresh)
    everything()
    assert len(traces) > len(VARIANTS)
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    arm = native.Target("aarch64-unknown-linux-gnu", "generic", "+neon")
    for trace in traces:
        module = llvm.parse_assembly(assemble(trace, arm.lanes, arm.fuses)[0])
        module.verify()
        assert ".2d" in arm.machine().emit_assembly(module)
