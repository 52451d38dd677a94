"""Orthogonal polynomials and splines, parametrised as R's `poly`, `ns`, `bs` and `rms::rcs`."""

import numpy as np

from logitflow.numerics.arrays import Array


def learn_polynomials(x: Array, counts: Array, degree: int) -> dict[str, list[float]]:
    """The coefficients of the three-term recurrence that is orthogonal on these values."""
    centres, norms = [], [1.0, float(counts.sum())]
    before, current = np.zeros(len(x)), np.ones(len(x))
    for _ in range(degree):
        centres.append(float((counts * current**2) @ x / norms[-1]))
        before, current = current, (x - centres[-1]) * current - norms[-1] / norms[-2] * before
        norms.append(float(counts @ current**2))
    return {"centres": centres, "norms": norms}


def polynomials(x: Array, centres: list[float], norms: list[float]) -> list[Array]:
    columns = [np.zeros(len(x)), np.ones(len(x))]
    for degree, centre in enumerate(centres):
        ratio = norms[degree + 1] / norms[degree]
        columns.append((x - centre) * columns[-1] - ratio * columns[-2])
    return [column / np.sqrt(norm) for column, norm in zip(columns[2:], norms[2:], strict=True)]


def natural_splines(x: Array, knots: list[float], boundary: list[float]) -> list[Array]:
    """Cubic between the boundary knots, and linear beyond them."""
    from scipy.interpolate import BSpline

    sequence = np.sort([*boundary * 4, *knots])
    splines = np.eye(len(knots) + 4)[:, 1:]  # the intercept stands in for the first
    curvature = BSpline(sequence, splines, 3)(boundary, nu=2)
    straight_ended = np.linalg.qr(curvature.T, mode="complete").Q[:, 2:]
    basis = BSpline(sequence, splines @ straight_ended, 3)
    inside = np.clip(x, boundary[0], boundary[1])
    values, beyond = basis(inside), inside != x
    values[beyond] += basis(inside[beyond], nu=1) * (x - inside)[beyond, None]
    return list(np.ascontiguousarray(values.T))


def b_splines(x: Array, degree: int, knots: list[float], boundary: list[float]) -> list[Array]:
    """The outer pieces run on beyond the boundary knots."""
    from scipy.interpolate import BSpline

    sequence = np.sort([*boundary * (degree + 1), *knots])
    splines = np.eye(len(knots) + degree + 1)[:, 1:]  # the intercept stands in for the first
    return list(np.ascontiguousarray(BSpline(sequence, splines, degree)(x).T))


def restricted_cubics(x: Array, knots: list[float]) -> list[Array]:
    """The values themselves, and truncated cubics that are linear beyond the last knot."""
    *inner, penultimate, last = knots

    def cubic(knot: float) -> Array:
        return (np.maximum(x - knot, 0) ** 3 - np.maximum(x - last, 0) ** 3) / (last - knot)

    tail, units = cubic(penultimate), (last - knots[0]) ** 2
    return [x, *((cubic(knot) - tail) * (last - knot) / units for knot in inner)]
