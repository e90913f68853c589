from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from fuzzyctl.study.ranking import Ranking
from fuzzyctl.study.statistics import Sample, charge_failures, difference, mean, rate


def test_fixed_controllers_get_the_paired_t_interval():
    a, b = np.random.default_rng(0).normal(size=(2, 1, 30))
    expected = stats.ttest_rel(a[0], b[0]).confidence_interval(0.9)
    found = difference(Sample(a, False), Sample(b, False), 0.1)
    assert found[1:] == pytest.approx(tuple(expected))


def test_seeds_alone_get_welchs_interval_with_the_firsts_bad_side_stretched():
    a, b = np.random.default_rng(1).normal(0, [[1], [3]], size=(2, 6))
    a = a[:4]
    stretched = a + (a - a.mean()) * 1.6 * stats.norm.isf(0.025) / 2
    expected = stats.ttest_ind(stretched, b, equal_var=False).confidence_interval()
    found = difference(Sample(a[:, None], True), Sample(b[:, None], True), 0.05)
    assert found.high == pytest.approx(expected.high)


@pytest.mark.parametrize("seeds", [3, 5, 10])
@pytest.mark.parametrize(
    "luck", [stats.norm(), stats.expon(), stats.lognorm(1)], ids=["normal", "expon", "lognormal"]
)
def test_seeds_differ_from_a_fixed_equal_no_more_often_than_the_level(luck, seeds):
    trainings = luck.rvs((100_000, seeds), random_state=4)
    # One interval gives the critical values of Student's statistic, which then judge them all.
    first = trainings[0]
    middle, low, high = difference(
        Sample(first[:, None], True), Sample(np.zeros((1, 1)), False), 0.05
    )
    t = (trainings.mean(axis=1) - luck.mean()) / trainings.std(axis=1) * first.std()
    assert np.mean((t > middle - low) | (t < middle - high)) <= 0.05


def test_five_seeds_find_a_difference_of_four_deviations():
    pairs = np.random.default_rng(5).normal([[[0]], [[4]]], size=(200, 2, 5, 1))
    signs = [difference(Sample(a, True), Sample(b, True), 0.05).sign for a, b in pairs]
    assert np.mean(signs) < -0.8


def test_a_failure_rate_is_no_surer_than_clopper_and_pearson():
    failed = np.arange(50)[None] < 2
    expected = stats.binomtest(2, 50).proportion_ci(0.9)
    found = rate(Sample(failed, False), 0.1)
    assert found.high == pytest.approx(expected.high)
    assert found.low <= expected.low


def test_one_seed_proves_nothing():
    assert mean(Sample(np.ones((1, 9)), True), 0.05)[1:] == (-np.inf, np.inf)


def test_no_failures_still_leave_room_for_some():
    found = rate(Sample(np.zeros((1, 100), bool), False), 0.05)
    assert found == pytest.approx((0, 0, 1 - 0.025 ** (1 / 100)))


@settings(max_examples=50, derandomize=True)
@given(st.lists(st.floats(-1e9, 1e9), max_size=5))
def test_a_failure_is_dearer_than_any_survivor_and_an_early_one_dearest(survivors):
    costs = [np.array(survivors), np.full(2, np.inf)]
    kept, (late, early) = charge_failures(costs, [0 * costs[0], np.array([0, 0.9])])
    assert kept.tolist() == survivors
    assert max(survivors, default=0) < late < early


def row(name, costs, trained=True):
    lost = np.isinf(costs) / 2
    return SimpleNamespace(name=name, costs=costs, lost=lost, sample=lambda x: Sample(x, trained))


@pytest.mark.parametrize(("count", "luck", "failing"), [(2, 0.3, 0), (2, 0, 0.03), (3, 0.1, 0)])
def test_equals_are_called_different_no_more_often_than_the_level(count, luck, failing):
    random, trials, level = np.random.default_rng(2), 80, 0.2

    def claims():
        hardness = random.lognormal(size=60)
        costs = hardness * random.lognormal(0, 0.1, (count, 4, 60))
        costs *= random.lognormal(0, luck, (count, 4, 1))
        costs[random.random(costs.shape) < failing] = np.inf
        ranking = Ranking([row(str(i), x) for i, x in enumerate(costs)], level, 0)
        return len(ranking.best) < count

    assert sum(claims() for _ in range(trials)) <= stats.binom.ppf(0.95, trials, level)


def test_pairing_finds_a_difference_that_the_episodes_would_drown():
    costs = np.random.default_rng(3).lognormal(size=(1, 200))
    ranking = Ranking([row("a", 1.01 * costs, False), row("b", costs, False)], 0.05, 0.001)
    assert ranking.best == ["b"]
    assert ranking.cost["a"].low < ranking.cost["b"].mean


def test_a_lower_cost_never_makes_up_for_a_failure():
    reckless = np.append(np.ones(999), np.inf)[None]
    rows = [row("reckless", reckless, False), row("safe", np.full((1, 1000), 5.0), False)]
    ranking = Ranking(rows, 0.05, 0)
    assert ranking.rows[0].name == "safe"
    assert ranking.difference("reckless", "safe").winner is None
