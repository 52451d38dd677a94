"""Batches of information matrices, held as roots of their inverses."""

import numpy as np

from logitflow.stats.arrays import Array


def inverse_root(information: Array, ridge: float = 1e-15) -> Array:
    """R such that RR' is the inverse. The ridge lets a singular matrix through, as a huge R."""
    ridged, diagonal = information.copy(), np.arange(information.shape[1])
    ridged[:, diagonal, diagonal] = information[:, diagonal, diagonal] * (1 + ridge) + 1e-100
    try:
        return _invert_lower(np.linalg.cholesky(ridged)).mT
    except np.linalg.LinAlgError:
        if ridge > 1:
            return np.full_like(information, np.nan)
        return inverse_root(information, ridge * 100)


def _invert_lower(lower: Array) -> Array:
    """By halves: numpy has no triangular inverse, and its general one does six times the work."""
    half = lower.shape[1] // 2
    if half < 32:
        return np.linalg.inv(lower)
    inverse = np.zeros_like(lower)
    top = inverse[:, :half, :half] = _invert_lower(lower[:, :half, :half])
    bottom = inverse[:, half:, half:] = _invert_lower(lower[:, half:, half:])
    inverse[:, half:, :half] = -bottom @ (lower[:, half:, :half] @ top)
    return inverse


def newton_step(root: Array, score: Array) -> Array:
    return np.einsum("bij,bj->bi", root, np.einsum("bi,bij->bj", score, root))
