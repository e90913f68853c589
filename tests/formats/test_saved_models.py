import numpy as np
import pytest

import fuzzyctl as fz
from fuzzyctl.learn import MLP, RBF, Adaline, Perceptron, SupportVectorRegressor

X = np.random.default_rng(0).normal([5, -300], [1, 40], (40, 2))
Y = np.column_stack([np.sin(X[:, 0]), X[:, 1] ** 2])

# As the first release wrote it. Every later one must read it.
VERSION_1 = """{"format": "fuzzyctl model", "version": 1, "model": {"kind": "network",
"inputs": [{"name": "x", "centre": 1, "spread": 2}], "outputs": ["y"], "ranges": {"x": [0, 4]},
"hidden": {"kind": "layers", "sizes": [1], "activation": "relu"}, "parameters": [3, 4, 5, 6]}}"""


@pytest.mark.parametrize(
    "make",
    [
        lambda: Adaline().fit(X, Y).model_,
        lambda: MLP(3, epochs=3).fit(X, Y).model_,
        lambda: RBF(5, basis="cubic", width=1).fit(X, Y).model_,
        lambda: SupportVectorRegressor("polynomial").fit(X, Y).model_,
        lambda: Perceptron().fit(X, np.where(X[:, 0] > 5, "hot", "cold")).model_,
        lambda: fz.load("pendulum"),
    ],
)
def test_a_saved_model_comes_back_whole(make, tmp_path):
    model = make()
    model.save(tmp_path / "model.json")
    back = fz.load(tmp_path / "model.json")
    assert (back.inputs, back.outputs, back.ranges) == (model.inputs, model.outputs, model.ranges)
    assert np.array_equal(back.predict(X), model.predict(X))


def test_version_1_opens(tmp_path):
    (tmp_path / "old.json").write_text("\ufeff" + VERSION_1, encoding="utf-8")
    assert fz.load(tmp_path / "old.json")(x=3) == 3 * (5 + 6) + 4


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 2', "needs a later fuzzyctl"),
        ("fuzzyctl model", "other", "not a fuzzyctl model"),
        ("5, 6", "5", "takes 4 parameters, not 3"),
        ("5, 6", "5, NaN", r"parameters\.3"),
        ('"spread": 2', '"spread": 0', "spread"),
        ("relu", "rellu", "did you mean 'relu'"),
        ('"sizes"', '"size"', "size"),
        ("]}}", "]}", "line 3"),
    ],
)
def test_a_damaged_file_is_refused_with_the_place(old, new, message, tmp_path):
    (tmp_path / "bad.json").write_text(VERSION_1.replace(old, new))
    with pytest.raises(fz.FuzzyctlError, match=rf"bad\.json.*{message}"):
        fz.load(tmp_path / "bad.json")


@pytest.mark.parametrize("linear", [False, True])
def test_a_normalised_gaussian_network_saves_as_rules(linear, tmp_path):
    fitted = RBF(4, normalised=True, linear=linear, width=[1, 40])
    network = fitted.fit(X, Y, inputs=["air flow", "load"]).model_
    network.save(tmp_path / "network.rules")
    rules = fz.load(tmp_path / "network.rules")
    assert len(rules.rules) == 4
    rows = np.vstack([X, 3 * X])
    np.testing.assert_allclose(rules.predict(rows), network.predict(rows), rtol=1e-9)


def test_other_networks_are_not_rules(tmp_path):
    with pytest.raises(fz.FuzzyctlError, match=r"save it as \.json"):
        Adaline().fit(X, Y).model_.save(tmp_path / "unit.rules")
