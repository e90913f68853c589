import numpy as np
import pytest

from fuzzyctl.compiler.graph import REAL_FUNCTIONS, apply
from fuzzyctl.compiler.program import Program

SPECIAL = [0.0, -0.0, 1.0, -1.0, np.inf, -np.inf, np.nan, 5e-324, 1e-310, 1.7e308, 709.78, -745.1]


def arguments(seed):
    rng = np.random.default_rng(seed)
    anywhere = rng.choice([-1, 1], 4000) * 10 ** rng.uniform(-300, 300, 4000)
    moderate = rng.normal(size=8000) * 10 ** rng.uniform(-3, 6, 8000)
    quarter_turns = np.arange(-2000, 2000) * (np.pi / 2)
    special = (np.tile if seed else np.repeat)(SPECIAL, len(SPECIAL))
    return np.concatenate([special, anywhere, moderate, quarter_turns, 1 + moderate * 1e-9])


@pytest.mark.parametrize("name", REAL_FUNCTIONS)
def test_functions_match_numpy_to_a_few_ulp(name):
    function = getattr(np, name)
    columns = [arguments(seed) for seed in range(function.nin)]
    found = Program(lambda *x: apply(name, *x), function.nin).run(len(columns[0]), columns)[0]
    with np.errstate(all="ignore"):
        expected = function(*columns)
    np.testing.assert_allclose(found, expected, rtol=4 * 2.0**-52, atol=1e-323)
