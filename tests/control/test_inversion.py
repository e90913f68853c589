import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fuzzyctl.compiler.ops import sin
from fuzzyctl.compiler.program import Program
from fuzzyctl.control.inversion import solve, solve_linear


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.floats(-0.8, 0.8), st.floats(-7, 7))
def test_the_solution_is_the_nearest_of_several(level, last):
    turns = 2 * np.pi * np.arange(-2, 3)
    roots = np.concatenate([math.asin(level) + turns, np.pi - math.asin(level) + turns])
    nearest = abs(roots[abs(roots) <= 7] - last).min()
    u = solve(lambda u: math.sin(u) - level, last, (-7, 7))
    assert math.sin(u) == pytest.approx(level, abs=1e-6)
    assert abs(u - last) <= nearest + 0.2  # a near tie is judged by straight lines


@pytest.mark.parametrize("last", [-1, 0.3, 1])
@pytest.mark.parametrize("level", [-5, -0.9, 0.001, 0.5, 5])
def test_a_cube_root_or_else_the_nearer_limit(level, last):
    u = solve(lambda u: u**3 - level, last, (-1, 1))
    assert u == pytest.approx(np.clip(np.cbrt(level), -1, 1), abs=1e-5)


def test_compiled_rows_agree_with_python():
    def formula(level, last):
        return solve(lambda u: sin(u) - level, last, (-7, 7))

    columns = np.random.default_rng(0).uniform([-1.2, -7], [1.2, 7], (50, 2))
    compiled = Program(formula, 2).run(50, columns.T)[0]
    assert compiled == pytest.approx([formula(*row) for row in columns.tolist()], abs=1e-9)


def test_a_line_is_solved_in_closed_form():
    assert solve_linear(lambda u: 3 - 2 * u, 0.2, (-5, 5)) == pytest.approx(1.5)
    assert solve_linear(lambda u: 3 - 2 * u, 0.2, (-1, 1)) == 1
    assert solve_linear(lambda u: 3.0, 0.2, (-1, 1)) == 0.2
