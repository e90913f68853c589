import re

import brute_force
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal

from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.fuzzy.relations import compose, infer, rule_relation

R = [[1, 0.5, 0], [0.3, 1, 0.4], [0, 0.2, 1]]
S = [[1, 0.2, 0], [0.7, 1, 0.3], [0, 0.7, 1]]
LINKS = {"max-min": min, "max-product": lambda a, b: a * b, "max-average": lambda a, b: (a + b) / 2}


def degrees(*shape):
    return arrays(float, shape, elements=st.floats(0, 1))


def test_kecman_examples_6_7_and_6_9():
    assert_array_equal(compose(R, S), [[1, 0.5, 0.3], [0.7, 1, 0.4], [0.2, 0.7, 1]])
    assert_allclose(compose(R, S, "max-product"), [[1, 0.5, 0.15], [0.7, 1, 0.4], [0.14, 0.7, 1]])
    assert_array_equal(infer([0, 0, 1], compose(R, S)), [0.2, 0.7, 1])


@settings(max_examples=30, derandomize=True, deadline=None)
@given(degrees(2, 3), degrees(3, 4), st.sampled_from(list(LINKS)))
def test_composition_takes_the_strongest_chain(first, second, method):
    expected = [[max(map(LINKS[method], row, column)) for column in second.T] for row in first]
    assert_array_equal(compose(first, second, method), expected)
    assert_array_equal(compose(first[0], second, method), expected[0])
    assert_array_equal(compose(first, second[:, 0], method), np.transpose(expected)[0])
    assert compose(first[0], second[:, 0], method) == expected[0][0]


@pytest.mark.parametrize("name", brute_force.T_NORMS)
def test_a_rule_is_the_norm_of_each_pair(name):
    premise, conclusion = np.array([0, 0.6, 1]), np.array([0, 0.3, 0.8, 1])
    expected = brute_force.T_NORMS[name](premise[:, None], conclusion)
    assert_allclose(rule_relation(premise, conclusion, name), expected, atol=1e-15)


@settings(max_examples=30, derandomize=True, deadline=None)
@given(degrees(4), degrees(4), degrees(3))
def test_inference_clips_the_conclusion_where_fact_and_premise_meet(fact, premise, conclusion):
    strength = np.minimum(fact, premise).max()
    concluded = infer(fact, rule_relation(premise, conclusion))
    assert_array_equal(concluded, np.minimum(strength, conclusion))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: compose(R, S, "maxmin"), "did you mean 'max-min'?"),
        (lambda: rule_relation([1], [1], "prodct"), "did you mean 'product'?"),
        (lambda: compose(R, [[1, 0]]), "leads to 3 elements, but the second starts from 1"),
        (lambda: compose([[0, 1.5]], [1, 1]), "first[0, 1] is 1.5"),
        (lambda: infer([0, np.nan, 1], R), "fact[1] is nan"),
        (lambda: infer([1, 0], [[1, 0], [1]]), "'relation' must hold numbers"),
        (lambda: infer(R, R), "'fact' must be a vector"),
        (lambda: compose([], []), "not of shape (0,)"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(FuzzyctlError, match=re.escape(message)):
        call()
