import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fuzzyctl import FuzzyctlError
from fuzzyctl.formats.values import (
    assignments,
    assignments_or_value,
    number,
    number_or_range,
    profile,
)


@settings(derandomize=True, max_examples=50)
@given(st.floats(allow_nan=False, allow_infinity=False))
def test_any_number_is_read_exactly(value):
    assert assignments([f"x={value!r}"], "--x", number) == {"x": value}


def test_pairs_may_share_a_flag():
    read = assignments(["a=-PI/4, air quality = 2", "b=-1:1"], "--x", number_or_range)
    assert read == {"a": -math.pi / 4, "air quality": 2, "b": (-1, 1)}


def test_commas_inside_a_profile_are_its_own():
    read = assignments(["a=ramp(0, 4, start=1, end=3) + 1,b=step(0,2,at=2)"], "--x", profile)
    assert read["a"](np.arange(5.0)).tolist() == [1, 1, 3, 5, 5]
    assert read["b"](np.arange(5.0)).tolist() == [0, 0, 2, 2, 2]


def test_a_lone_value_needs_no_name():
    assert assignments_or_value(["recorded([0, 2], [0, 8], hold=true)"], "--x", profile)(1.0) == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("stpe(0, 1)", "did you mean 'step'"),
        ("ramp(0, 1)", r"ramp\(before, after, start, end=...\)"),
        ("open('x')", "expected a number"),
        ("1/0", "expected a number"),
        ("2 * step(0, 1)", "expected a number"),
        ("", "expected a number"),
        ("-" * 9000 + "1", "expected a number"),
    ],
)
def test_what_is_no_profile_is_refused(text, message):
    with pytest.raises(FuzzyctlError, match=f"--x a: .*{message}"):
        assignments([f"a={text}"], "--x", profile)
