"""Picks the few columns of a design matrix that matter: centres of a network, or fuzzy rules."""

import numpy as np
from scipy import optimize, sparse

from fuzzyctl.errors import FuzzyctlError

_DEPENDENT = 1e-12  # a column with less than this share of its energy left adds only rounding
_PRICE_OF_A_MISS = 1e4


def orthogonal_least_squares(
    design: np.ndarray, targets: np.ndarray, count: int, tolerance: float = 1e-20
) -> tuple[list[int], list[float]]:
    """Up to `count` columns, best first, and the share of Σ targets² that each explains.

    It stops early once no column explains more than `tolerance`.
    """
    targets = targets.reshape(len(design), -1)
    gram, total = design.T @ design, np.vdot(targets, targets) or 1.0
    # Of each column, once the chosen ones are taken out of it: its energy and its pull on targets.
    energy, pull = gram.diagonal().copy(), design.T @ targets
    overlaps = np.empty((min(count, len(gram)), len(gram)))  # with each chosen direction
    columns: list[int] = []
    shares: list[float] = []
    for k in range(len(overlaps)):
        usable = energy > _DEPENDENT * gram.diagonal()
        explained = (pull**2).sum(axis=1) / np.where(usable, energy, np.inf)
        best = int(np.argmax(explained))
        if columns and explained[best] <= tolerance * total:
            break
        columns.append(best)
        shares.append(float(explained[best] / total))
        length = np.sqrt(energy[best] or 1.0)
        overlaps[k] = (gram[best] - overlaps[:k, best] @ overlaps[:k]) / length
        pull -= np.outer(overlaps[k], pull[best] / length)
        energy -= overlaps[k] ** 2
    return columns, shares


def linear_programming(design: np.ndarray, targets: np.ndarray, tolerance: float) -> list[int]:
    """The columns with a weight when Σ|w| is least under |design w − targets| ≤ tolerance.

    They come heaviest first. A row that cannot be met is missed at a high price, so that there is
    always an answer. Several outputs pool their columns.
    """
    rows, count = design.shape
    identity = sparse.eye_array(rows)
    # Weights and misses are each a positive less a negative part; the last block is free error.
    matrix = sparse.hstack([design, -design, identity, -identity, identity])
    costs = np.repeat([1.0, _PRICE_OF_A_MISS, 0.0], [2 * count, 2 * rows, rows])
    bounds = [(0.0, np.inf)] * (2 * count + 2 * rows) + [(-tolerance, tolerance)] * rows
    sizes = np.zeros(count)
    for target in targets.reshape(rows, -1).T:
        result = optimize.linprog(costs, A_eq=matrix, b_eq=target, bounds=bounds)
        if result.x is None:
            raise FuzzyctlError(f"linear programming found no weights: {result.message}")
        sizes += result.x[:count] + result.x[count : 2 * count]
    return np.argsort(-sizes)[: max(1, np.count_nonzero(sizes))].tolist()
