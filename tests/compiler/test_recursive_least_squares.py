"""A hundred weights and their covariance live in buffers, so the graph stays small."""

import numpy as np

from fuzzyctl.compiler.buffers import add_at, load, store, zeros
from fuzzyctl.compiler.loops import fold
from fuzzyctl.compiler.program import Program

WEIGHTS, SAMPLES, PRIOR = 100, 150, 100.0


def total(term):
    return fold(lambda i, so_far: so_far + term(i), WEIGHTS, 0.0)


def recursive_least_squares(inputs, targets, weights):
    def learn(sample, carry):
        weights, covariance = carry

        def x(i):
            return load(inputs, sample * WEIGHTS + i)

        def project(i, gain):
            return store(gain, i, total(lambda j: load(covariance, i * WEIGHTS + j) * x(j)))

        gain = fold(project, WEIGHTS, zeros(WEIGHTS))
        scale = 1 / (1 + total(lambda i: x(i) * load(gain, i)))
        error = load(targets, sample) - total(lambda i: x(i) * load(weights, i))

        def update(i, carry):
            share = load(gain, i) * scale

            def shrink(j, covariance):
                return add_at(covariance, i * WEIGHTS + j, -share * load(gain, j))

            return add_at(carry[0], i, share * error), fold(shrink, WEIGHTS, carry[1])

        return fold(update, WEIGHTS, (weights, covariance))

    prior = fold(lambda i, p: store(p, i * (WEIGHTS + 1), PRIOR), WEIGHTS, zeros(WEIGHTS**2))
    return fold(learn, SAMPLES, (weights, prior))[0]


def test_a_hundred_weights_reach_the_ridge_solution():
    random = np.random.default_rng(0)
    inputs, targets = random.normal(size=(SAMPLES, WEIGHTS)), random.normal(size=(3, SAMPLES))
    weights = np.zeros((3, WEIGHTS))
    program = Program(recursive_least_squares, tables=1, records=2)
    program.run(3, buffers=[inputs.ravel(), targets, weights])
    ridge = np.linalg.solve(inputs.T @ inputs + np.eye(WEIGHTS) / PRIOR, inputs.T @ targets.T)
    np.testing.assert_allclose(weights, ridge.T, atol=1e-9)
