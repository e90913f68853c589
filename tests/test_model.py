"""The ways to call a model."""

import copy
import gc
import multiprocessing
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pandas as pd
import pytest

import fuzzyctl as fz

TEXT = """
param gain = 2
input x [0, 1]: low, high
input z [0, 1]: low, high
output sum
output difference
IF x IS low OR x IS high OR z IS low THEN sum = x + gain*z, difference = x - z
"""


@pytest.fixture(scope="module")
def model():
    return fz.parse(TEXT)


def test_floats_keywords_and_integers(model):
    for _ in range(2):  # before and after the machine code takes over
        for found in (
            *(model(3.0, 1.0), model(3, np.int64(1)), model(np.float32(3), z=1)),
            *(model(z=1.0, x=3.0), model(z=1.0, X=3.0), model(np.array(3), True)),
        ):
            assert found == pytest.approx((5, 2))
            assert [type(value) for value in found] == [float, float]


def test_arrays_broadcast(model):
    total, _ = model(np.arange(3.0)[:, None], [1, 2])
    np.testing.assert_allclose(total, [[2, 4], [3, 5], [4, 6]])


def test_every_kind_of_table(model):
    rows = np.arange(22).reshape(11, 2)
    expected = rows @ [[1, 1], [2, -1]]
    read_only = rows.astype(float)
    read_only.flags.writeable = False
    frame = pd.DataFrame({"note": "text", "Z ": rows[:, 1], "x": rows[:, 0]})
    strided = np.repeat(rows.astype(float), 2, axis=0)[::-2][::-1]
    for table in (
        *(rows, rows.tolist(), rows.astype("f4"), rows.astype(">f8"), np.asfortranarray(read_only)),
        *(read_only, strided, frame, pd.DataFrame(rows), {"z": rows[:, 1], "x": rows[:, 0]}),
    ):
        np.testing.assert_allclose(model.predict(table), expected)
    assert model.predict([3, 1]).tolist() == [[5, 2]]
    assert model.predict(np.empty((0, 2))).shape == (0, 2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model(0.5, np.nan), "input 'z' is not a finite number"),
        (lambda model: model(0.5, None), "input 'z' is not a finite number"),
        (lambda model: model(x=0.5), "no value is given for input 'z'"),
        (lambda model: model([0.5, 0.5]), r"give \(x, z\) one by one"),
        (lambda model: model(x=0.5, zz=1), "unknown input 'zz'; did you mean 'z'"),
        (lambda model: model(0.5, 0.5, 0.5), "3 values"),
        (lambda model: model(0.5, x=0.5), "twice"),
        (lambda model: model("fast", 0.5), "input 'x' must hold real numbers"),
        (lambda model: model(10**400, 0.5), "input 'x' must hold real numbers"),
        (lambda model: model(1j, 0.5), "input 'x' must hold real numbers"),
        (lambda model: model([1, 2], [1, 2, 3]), "shapes"),
        (lambda model: model(np.broadcast_to(0.0, (10**9, 10**9)), 0), "do not fit in memory"),
        (lambda model: model.predict(np.broadcast_to(0.0, (10**17, 2))), "do not fit in memory"),
        (lambda model: model.predict([[0, 0], [np.inf, 0]]), r"'x' .* \(row 1\)"),
        (lambda model: model.predict(np.ma.masked_equal([[0, 1]], 1)), r"'z' .* \(row 0\)"),
        (lambda model: model.predict(np.zeros((4, 3))), r"\(samples, 2\)"),
        (lambda model: model.predict(pd.Series({"z": 1, "x": 3})), r"\(samples, 2\)"),
        (lambda model: model.predict({"x": [0], "zed": [0]}), "no column is named 'z'"),
        (lambda model: model.with_params(gian=1), "did you mean 'gain'"),
        (lambda model: model.with_params(gain=np.nan), "must be finite"),
    ],
)
def test_bad_calls_name_their_cause(model, call, message):
    model(0.5, 0.5)  # so that the machine code sees the call first
    with pytest.raises(fz.FuzzyctlError, match=message):
        call(model)


@pytest.mark.parametrize("rows", [1, 7, 255, 256, 257])
def test_a_batch_is_untouched_by_the_calls_before_and_after_it(model, rows):
    X = np.random.default_rng(rows).random((rows, 2))
    with pytest.raises(fz.FuzzyctlError):
        model.predict(np.full((20, 2), np.nan))
    found = model.predict(X)
    model.predict(X + 1)
    np.testing.assert_allclose(found, X @ [[1, 1], [2, -1]])


def test_a_changed_model_gives_the_new_value_and_the_old_one_stays(model):
    assert model(0.0, 1.0)[0] == pytest.approx(2)
    assert model.with_params(gain=7)(0.0, 1.0)[0] == pytest.approx(7)
    assert model(0.0, 1.0)[0] == pytest.approx(2)


def test_copies_and_threads(model):
    expected = model(0.25, 0.5)
    for twin in (copy.copy(model), copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
        assert twin(0.25, 0.5) == expected
    values = np.linspace(0, 1, 2000).tolist()
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda x: (model(x, 0.0)[0], model.predict([[x, 0]])[0, 0]), values))
    np.testing.assert_allclose(found, np.transpose([values, values]))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_runs_old_code_and_compiles_new(model):
    many = np.tile([3.0, 1.0], (1_000_000, 1))  # enough for threads, before the fork and after
    model(3, 1), model.predict(many)
    fork = multiprocessing.get_context("fork")
    results = fork.SimpleQueue()

    def child():
        cubic = fz.parse(TEXT.replace("x - z", "x*x*x - z"))
        results.put((model(3, 1), model.predict(many)[-1].tolist(), cubic(3, 1)))

    process = fork.Process(target=child)
    process.start()
    process.join(60)
    assert process.exitcode == 0
    assert results.get() == ((5, 2), [5, 2], (5, 26))


def test_joblib_takes_models_and_steppers_to_other_processes(model):
    model(3, 1)
    calls = [joblib.delayed(each)(3, z=1) for each in (model, model.start())]
    assert joblib.Parallel(2)(calls) == [(5, 2), (5, 2)]


def test_a_dropped_model_is_freed():
    model = fz.parse(TEXT)
    model(0.5, 0.5)
    alive = weakref.ref(model)
    del model
    gc.collect()
    assert alive() is None


def test_predictions_and_steppers_share_code_but_not_state():
    model = fz.parse(
        "input x [0, 2]: a, b\nsignal s [0, 2]: a, b\noutput y [0, 99]\n from integral(s)\n"
        "IF x IS a THEN s IS a\nIF x IS b THEN s IS b"
    )
    for dt in (1, 2, 1):
        assert model.predict(np.ones(3), dt=dt).tolist() == [dt, 2 * dt, 3 * dt]
    one, other = model.start(1), model.start(1)
    assert [one(1.0), one(1.0), other(2.0), one(1.0)] == [1, 2, 2, 3]
    assert model.compiled_steps.cache_info().misses == 2
