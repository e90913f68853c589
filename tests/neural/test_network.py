import numpy as np
import pytest
from c_tools import Exported
from scipy.special import expit

from fuzzyctl.compiler.program import Program
from fuzzyctl.neural.layers import fresh_mlp, layered
from fuzzyctl.neural.radial import Radial, fresh_rbf

INPUTS, OUTPUTS = {"angle": (-1, 3), "rate": (100, 200)}, {"force": (10, 30)}
ROWS = np.random.default_rng(0).uniform([-1, 100], [3, 200], (20, 2))
FRESH = [
    fresh_mlp(INPUTS, OUTPUTS, ()),
    fresh_mlp(INPUTS, OUTPUTS, (20, 4)),
    fresh_rbf(INPUTS, OUTPUTS),
    fresh_rbf(INPUTS, OUTPUTS, normalised=True, linear=True),
]


def shaken(network):
    noise = np.random.default_rng(1).normal(0, 0.1, len(network.parameters))
    return network.with_parameters(network.parameters + noise * network.parameter_scales)


@pytest.mark.parametrize(
    ("name", "formula"),
    [("bipolar", lambda u: 2 * expit(u) - 1), ("logistic", expit), ("linear", lambda u: u)],
)
def test_activations(name, formula):
    u = np.array([-900, -2, 0, 0.5, 900])
    model = layered([np.array([[1, 0]]), np.array([[2, 1]])], "u", "y", name)
    assert model(u) == pytest.approx(2 * formula(u) + 1)


@pytest.mark.parametrize(
    ("basis", "value"),
    [
        ("gaussian", np.exp(-2)),
        ("logistic", expit(-4)),
        ("multiquadric", 5**0.5),
        ("inverse_multiquadric", 5**-0.5),
        ("linear", 2),
        ("cubic", 8),
    ],
)
def test_bases_at_two_widths(basis, value):
    network = Radial(1, basis).network("ab", "y", np.array([[1.0, 1.0]]), 2.5)
    assert network.with_weights([3, 1])(4, 5) == pytest.approx(3 * value + 1)


@pytest.mark.parametrize("basis", ["gaussian", "logistic"])
def test_a_weighted_average_survives_underflow(basis):
    hidden = Radial(2, basis, normalised=True, bias=False)
    network = hidden.network("x", "y", np.array([[0.0], [1.0]]), 0.01).with_weights([1, 3])
    assert network(np.array([0.4, 0.5, 0.6])) == pytest.approx([1, 2, 3])


@pytest.mark.parametrize("network", FRESH)
def test_a_fresh_network_starts_near_the_middle(network):
    assert network.predict(ROWS) == pytest.approx(20, abs=3)


@pytest.mark.parametrize("fresh", FRESH)
def test_every_way_to_evaluate_agrees(fresh, tmp_path):
    network = shaken(fresh)
    expected = network.predict(ROWS)
    traced = Program(lambda a, b, p: fresh.step((), [a, b], 1.0, p)[1], 2, tables=1)
    assert traced.run(20, ROWS.T, [network.parameters])[0] == pytest.approx(expected)
    assert network.design(ROWS) @ network.weights[0] == pytest.approx(expected)
    assert network.step((), ROWS[0], 1.0)[1] == pytest.approx(expected[:1])
    network.save(tmp_path / "network.c")
    assert Exported(tmp_path / "network.c").run(ROWS)[1][:, 0] == pytest.approx(expected)
