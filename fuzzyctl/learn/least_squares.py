"""The weights of a model that is linear in them. A design matrix has a column for each weight."""

from typing import NamedTuple

import numpy as np
from scipy import linalg

# Below this share of the largest diagonal entry, a penalty leaves the normal equations unsafe.
_SAFE_PENALTY = 1e-10
_BLOCK = 8192  # rows factored at once, so that a tall design is never copied whole
_PENALTIES = 10.0 ** np.arange(-18, 0.1, 0.5)  # as shares of the largest eigenvalue


def ridge(design: np.ndarray, targets: np.ndarray, penalty: float = 0.0) -> np.ndarray:
    """The w that minimises |design w − targets|² + penalty |w|²; of several, the shortest."""
    gram = design.T @ design
    identity = np.eye(len(gram))
    if penalty > _SAFE_PENALTY * gram.diagonal().max():
        return linalg.cho_solve(linalg.cho_factor(gram + penalty * identity), design.T @ targets)
    if not penalty:
        return np.linalg.lstsq(design, targets)[0]
    count = len(gram)
    root = np.sqrt(penalty) * np.eye(count, count + targets[0].size)
    for at in range(0, len(design), _BLOCK):
        rows = np.column_stack([design[at : at + _BLOCK], targets[at : at + _BLOCK]])
        root = np.linalg.qr(np.vstack([root, rows]), mode="r")
    weights = np.linalg.lstsq(root[:, :count], root[:, count:])[0]
    return weights.reshape(count, *targets.shape[1:])


class Validated(NamedTuple):
    weights: np.ndarray
    penalty: float
    residuals: np.ndarray
    #: The residual of each row under a fit to all the others.
    held_out: np.ndarray


def validated_ridge(
    design: np.ndarray, targets: np.ndarray, penalty: float | None = None
) -> Validated:
    """Ridge on targets (rows, outputs), by default at the penalty of least leave-one-out error."""
    left, singular, right = np.linalg.svd(design, full_matrices=False)
    largest = singular[0] or 1.0
    penalties = _PENALTIES * largest**2 if penalty is None else np.array([penalty])
    significant = singular > 1e-14 * largest
    left, singular, right = left[:, significant], singular[significant, None], right[significant]
    kept = singular**2 / (singular**2 + penalties)  # (directions, penalties)
    along = left.T @ targets
    residuals = targets.T[:, :, None] - left @ (along.T[:, :, None] * kept)
    held_out = residuals / np.maximum(1 - left**2 @ kept, 1e-12)
    best = np.argmin((held_out**2).sum(axis=(0, 1)))
    weights = right.T @ (kept[:, [best]] / singular * along)
    return Validated(weights, penalties[best], residuals[..., best].T, held_out[..., best].T)
