import numpy as np
import pytest

from fuzzyctl.learn.excitation import chirp, prbs, random_steps


def test_a_whole_prbs_has_the_autocorrelation_of_a_maximum_length_sequence():
    bits = prbs(127, seed=3)
    assert [bits @ np.roll(bits, shift) for shift in range(127)] == [127] + [-1] * 126
    assert prbs(381, 0, 5, hold=3, seed=3).tolist() == np.repeat(2.5 + 2.5 * bits, 3).tolist()


def test_random_steps_fill_their_range_and_last_as_long_as_asked():
    u = random_steps(20_000, 2, 4, hold=8)
    assert (u.min(), u.mean(), u.max()) == pytest.approx((2, 3, 4), abs=0.05)
    assert len(u) / np.count_nonzero(np.diff(u)) == pytest.approx(8, rel=0.05)


def test_a_chirp_sweeps_between_its_periods():
    u = chirp(20_000, 0, 2, periods=(100, 10))
    periods = np.diff(np.flatnonzero((u[:-1] < 1) & (u[1:] >= 1)))
    assert (periods[0], periods[-1]) == pytest.approx((100, 10), abs=2)
