"""The weights of a model that is linear in them. A design matrix has a column for each weight."""

from typing import NamedTuple

import numpy as np
from scipy import linalg
from scipy.linalg.lapack import dpocon, dpotrf, dtrtrs

# The least reciprocal condition at which the normal equations keep enough digits.
_SAFE, _SAFE_WITH_PENALTY = 1e-6, 1e-11
_BLOCK = 8192  # rows factored at once, so that a tall design is never copied whole
_PENALTIES = 10.0 ** np.arange(-14, 0.1, 0.5)  # as shares of the largest eigenvalue


def ridge(design: np.ndarray, targets: np.ndarray, penalty: float = 0.0) -> np.ndarray:
    """The w that minimises |design w − targets|² + penalty |w|²; of several, the shortest."""
    factor, projected = triangular(design, targets.reshape(len(design), -1), penalty)
    if penalty > 1e-20 * abs(factor).max() ** 2:
        weights = dtrtrs(factor, projected)[0]
    else:
        weights = shortest(factor, projected, len(design))
    return weights.reshape(-1, *targets.shape[1:])


def shortest(factor: np.ndarray, projected: np.ndarray, rows: int) -> np.ndarray:
    """The shortest weights that solve the `triangular` form of so many rows."""
    return np.linalg.lstsq(factor, projected, np.finfo(float).eps * max(rows, len(factor)))[0]


def triangular(
    design: np.ndarray, targets: np.ndarray, penalty: float = 0.0
) -> tuple[np.ndarray, np.ndarray]:
    """The same problem in few rows: R and Qᵀ targets, where RᵀR = designᵀdesign + penalty I."""
    count = design.shape[1]
    gram = design.T @ design + penalty * np.eye(count)
    factor, failed = dpotrf(gram)
    safe = _SAFE_WITH_PENALTY if penalty else _SAFE
    if not failed and dpocon(factor, np.linalg.norm(gram, 1))[0] > safe:
        return factor, dtrtrs(factor, design.T @ targets, trans=1)[0]
    root = np.sqrt(penalty) * np.eye(count, count + targets.shape[1])
    for at in range(0, len(design), _BLOCK):
        rows = np.hstack([design[at : at + _BLOCK], targets[at : at + _BLOCK]])
        root = np.linalg.qr(np.vstack([root, rows]), mode="r")
    return root[:count, :count], root[:count, count:]


class Validated(NamedTuple):
    penalty: float
    weights: np.ndarray
    residuals: np.ndarray
    #: The residual of each row under a fit to all the others.
    held_out: np.ndarray


def validated_ridge(
    design: np.ndarray, targets: np.ndarray, penalty: float | None = None, most: float = np.inf
) -> Validated:
    """Ridge on targets (rows, outputs). The default penalty is that of least leave-one-out error,
    among those whose `cancellation` is at `most` so much."""
    energies, axes = linalg.eigh(design.T @ design, driver="evd")
    largest = energies[-1] or 1.0
    penalties = _PENALTIES * largest if penalty is None else np.array([penalty])
    significant = energies > 1e-15 * largest
    axes, energies = axes[:, significant], energies[significant, np.newaxis]
    rotated, gains = design @ axes, 1 / (energies + penalties)  # (axes, penalties)
    along = (targets.T @ rotated)[:, :, np.newaxis] * gains  # (outputs, axes, penalties)
    weights, residuals = axes @ along, targets.T[:, :, np.newaxis] - rotated @ along
    held_out = residuals / np.maximum(1 - rotated**2 @ gains, 1e-12)
    errors = (held_out**2).sum(axis=(0, 1))
    best = np.argmin(np.where(cancellation(design, weights).max(axis=0) <= most, errors, np.inf))
    chosen = (each[..., best].T for each in (weights, residuals, held_out))
    return Validated(penalties[best], *chosen)


def cancellation(design: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """How large an output's terms can add up to, if none cancels. Rounding errors grow with it."""
    return abs(design).max(axis=0) @ abs(weights)
