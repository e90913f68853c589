import control
import numpy as np
import pytest
import simpy
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import expm

import fuzzyctl as fz

DT, STEPS = 0.25, 40
A, B = np.array([[0.0, 1], [-3, -1]]), np.array([0.0, 3])


def plant(**options):
    return fz.state_space(A, B, [1, 0], dt=DT, duration=DT * STEPS, **options)


def proportional(error):
    return 0.3 * error


def advance(x, u, seconds):
    return (expm(np.block([[A, B[:, None]], [np.zeros(3)]]) * seconds) @ [*x, u])[:2]


def event_by_event(latencies, dead_time=0.0, push=0.0, late=0.0):
    """The outputs of the same loop, with each command an event of its own."""
    env = simpy.Environment()
    world = {"x": np.zeros(2), "at": 0.0, "newest": -1, "felt": 0.0, "push": 0.0}
    outputs = []

    def catch_up():
        world["x"] = advance(world["x"], world["felt"] + world["push"], env.now - world["at"])
        world["at"] = env.now

    def feel(key, value):
        yield env.timeout(dead_time)
        catch_up()
        world[key] = value

    def deliver(k):
        wait = np.broadcast_to(late, STEPS + 1)[k]
        yield env.timeout(wait)
        catch_up()
        command = proportional(1 - world["x"][0])
        yield env.timeout(max(0, latencies[k] - wait))
        if k > world["newest"]:
            world["newest"] = k
            env.process(feel("felt", command))

    def sample():
        env.process(feel("push", push))
        for k in range(STEPS + 1):
            catch_up()
            outputs.append(world["x"][0])
            if np.isfinite(latencies[k]):
                env.process(deliver(k))
            yield env.timeout(DT)

    env.run(env.process(sample()))
    return outputs


@pytest.mark.parametrize("samples", [0, 1, 3])
@pytest.mark.parametrize("kind", ["delay", "dead_time", "discrete"])
def test_whole_samples_of_delay_match_python_control(samples, kind):
    sampled = control.c2d(control.tf([3], [1, 1, 3]), DT)
    loop = control.feedback(0.3 * sampled * control.tf([1], [1] + [0] * samples, DT))
    expected = control.step_response(loop, np.arange(STEPS + 1) * DT).outputs
    options = {"dt": DT, "dead_time": samples * DT * (kind == "dead_time")}
    if kind == "discrete":
        ours = fz.transfer_function(sampled.num[0][0], sampled.den[0][0], discrete=True, **options)
    else:
        ours = fz.transfer_function([3], [1, 1, 3], **options)
    delay = samples * DT - ours.dead_time
    run = fz.simulate(ours, proportional, reference=1, delay=delay, duration=10)
    assert run["y"] == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(("delay", "dead_time"), [(0.1, 0), (0.62, 0), (0, 0.33), (0.2, 0.6)])
def test_parts_of_a_sample_are_not_rounded(delay, dead_time):
    run = fz.simulate(plant(dead_time=dead_time), proportional, reference=1, delay=delay)
    assert run["y"] == pytest.approx(event_by_event([delay] * (STEPS + 1), dead_time), abs=1e-9)


@pytest.mark.parametrize(
    ("delay", "jitter", "dropout", "dead_time"),
    [(0, 0.1, 0, 0), (0, 0, 0.4, 0), (0.2, 0.1, 0.2, 0.5), (0.1, 1.3, 0.3, 0), (0, 0.7, 0.2, 0.4)],
)
def test_random_timing_matches_a_simpy_run(delay, jitter, dropout, dead_time):
    timing = {"delay": delay, "jitter": jitter, "dropout": dropout, "disturbance": {"u": 0.2}}
    runs = fz.simulate(plant(dead_time=dead_time), proportional, reference=1, episodes=9, **timing)
    for run in (runs[0], runs[8]):
        assert run["y"] == pytest.approx(event_by_event(run.latency, dead_time, 0.2), abs=1e-9)
    arrived = runs.latency[np.isfinite(runs.latency)]
    assert 1 - arrived.size / runs.latency.size == pytest.approx(dropout, abs=0.07)
    assert (arrived.min(), arrived.max()) == pytest.approx((delay, delay + jitter), abs=0.03)


@settings(max_examples=12, deadline=None, derandomize=True)
@given(*[st.integers(0, 20).map(lambda tenths: tenths / 10)] * 3, st.integers(0, 2**64))
def test_any_timing_matches_a_simpy_run(delay, jitter, dead_time, seed):
    timing = {"delay": delay, "jitter": jitter, "dropout": 0.3, "seed": seed}
    run = fz.simulate(plant(dead_time=dead_time), proportional, reference=1, **timing)
    assert run["y"] == pytest.approx(event_by_event(run.latency, dead_time), abs=1e-8)


def test_an_actuator_rests_until_its_first_command_and_holds_after_a_lost_one():
    discrete = fz.state_space(0, 1, discrete=True, dt=1, rest={"u": 7})
    run = fz.simulate(discrete, lambda t: t, delay=1.5, dropout=0.5, duration=30)
    sent = np.where(np.isfinite(run.latency), run.time, -1)
    newest = np.maximum.accumulate([-1, -1, *sent[:-2]])
    assert run["u"].tolist() == np.where(newest < 0, 7, newest).tolist()
    assert fz.simulate(discrete, lambda t: t, delay=1e12, duration=30)["u"].tolist() == [7] * 31


@pytest.mark.parametrize("timing", [{}, {"jitter": 0.6, "dropout": 0.4}])
def test_a_rate_limit_holds_at_the_actuator(timing):
    run = fz.simulate(plant(), lambda t: 1 if t < 5 else -9, rate_limit=0.8, **timing)
    assert np.abs(np.diff(run["u"], prepend=0)).max() == pytest.approx(0.2)
    assert run["u"].max() == 1
    assert run["u_command"][-1] == -9


def run_over(episodes=None, **network):
    network = fz.Network(**network)
    return fz.simulate(plant(), proportional, reference=1, network=network, episodes=episodes)


def test_an_idle_network_is_a_plain_delay():
    run = run_over(transmission=0.02, computation=0.06)
    assert run.latency == pytest.approx(0.1)
    assert run["y"] == pytest.approx(event_by_event([0.1] * 41), abs=1e-9)


def test_an_outage_loses_messages():
    run = run_over(outages=[(2, 3)])
    assert np.flatnonzero(np.isinf(run.latency)).tolist() == [8, 9, 10, 11]


def test_a_slow_controller_takes_only_the_newest_sample():
    slow = fz.Network(controller=fz.Clock(1.0))
    run = fz.simulate(plant(), lambda error_integral: 0 * error_integral, reference=1, network=slow)
    assert np.flatnonzero(run.latency == 0).tolist() == list(range(0, 41, 4))
    assert run["error_integral"][::4] == pytest.approx(np.arange(1, 12))


def test_an_actuator_waits_for_its_own_drifting_clock():
    run = run_over(actuator=fz.Clock(DT, offset=0.05, drift=0.01))
    assert run.latency[:40] == pytest.approx(0.05 + 0.01 * run.time[:40])


@pytest.mark.parametrize("dead_time", [0, 0.3])
def test_a_sensor_reads_the_plant_when_its_own_clock_ticks(dead_time):
    network = fz.Network(sensor=fz.Clock(DT, offset=0.03, drift=0.02), transmission=0.06)
    run = fz.simulate(plant(dead_time=dead_time), proportional, reference=1, network=network)
    late = 0.03 + 0.02 * run.time
    assert run.latency[:-1] == pytest.approx(late[:-1] + 0.12)
    assert run["y"] == pytest.approx(event_by_event(late + 0.12, dead_time, late=late), abs=1e-9)


def test_other_traffic_holds_the_bus():
    run = run_over(transmission=0.01, traffic=[fz.Load(interval=1, duration=0.1, priority=-1)])
    assert run.latency[:4] == pytest.approx([0.12, 0.02, 0.02, 0.02])


def test_a_busy_network_differs_by_episode_and_matches_a_simpy_run():
    def storms(world):
        while True:
            yield world.env.timeout(world.random.exponential(1))
            world.online = not world.online

    busy = [fz.Load(lambda random: random.exponential(0.3), 0.15)]
    options = {"traffic": busy, "tasks": busy, "computation": 0.03, "processes": [storms]}
    runs = run_over(episodes=3, **options)
    for run in runs:
        assert run["y"] == pytest.approx(event_by_event(run.latency), abs=1e-9)
    assert len(set(runs.cost)) == 3
    assert run_over(**options).cost == runs.cost[0]


def test_a_process_that_never_waits_is_refused():
    def spin(world):
        while True:
            yield world.env.timeout(0)

    with pytest.raises(fz.FuzzyctlError, match="never let time pass"):
        run_over(processes=[spin])
