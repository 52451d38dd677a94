"""The coefficients' covariance where the likelihood's own cannot be trusted."""

from dataclasses import dataclass

import numpy as np

from logitflow.data.sample import Roles
from logitflow.inference.jackknife import jackknife
from logitflow.models.patterns import Cells
from logitflow.numerics.arrays import Array
from logitflow.numerics.basis import find_basis
from logitflow.numerics.survey import sandwich_root


@dataclass(frozen=True)
class Covariance:
    root: Array  # R such that RR' is the coefficients' covariance
    df: float  # of the t distribution; infinite for the normal
    # A change of the coefficients that one cluster alone can see; what it moves has no error.
    unreplicated: Array | None = None

    def covers(self, contrasts: Array) -> Array:
        """Whether each combination of the coefficients (last axis) has an error."""
        if self.unreplicated is None:
            return np.ones(contrasts.shape[:-1], bool)
        reach = np.abs(contrasts) @ np.abs(self.unreplicated)
        return np.abs(contrasts @ self.unreplicated) <= 1e-6 * reach

    @property
    def std_errors(self) -> Array:
        errors = np.linalg.norm(self.root, axis=1)
        return errors if self.unreplicated is None else np.where(self.unreplicated, np.nan, errors)


def takes_jackknife(roles: Roles) -> bool:
    return bool(roles.cluster) and not (roles.sampled or roles.strata)


def robust_covariance(cells: Cells, root: Array, scores: Array, information: Array) -> Covariance:
    """The design's: the jackknife for plain clusters, and otherwise the sandwich.

    `root` is of the inverse information. Scores and information are per cell and unit of weight.
    """
    sample, x = cells.sample, cells.row_matrix
    survey, totals = sample.survey, cells.row_totals(scores)
    if takes_jackknife(sample.roles):
        assert survey.clusters is not None
        root, alone = jackknife(x, totals, cells.row_totals(information), survey.clusters)
        return Covariance(root, survey.degrees_of_freedom, alone if alone.any() else None)
    basis = find_basis(x, np.ones(x.rows, bool))  # centring keeps the digits
    root = sandwich_root(basis.express(root.T).T, survey.variance(basis.matrix, totals))
    return Covariance(basis.restore(root.T).T, survey.degrees_of_freedom)


def overdispersed_covariance(
    cells: Cells, root: Array, scores: Array, information: Array, leverage: Array
) -> Covariance:
    """The jackknife over observations (HC3), raised to the model's own in any direction where
    it is smaller: on few rows the plain sandwich is far too narrow."""
    sample, x = cells.sample, cells.row_matrix
    n, copies = sample.observations, sample.weights
    squares, expected = cells.row_totals(scores) ** 2 / copies, cells.row_totals(information)
    # A row that is fitted exactly has no residual, so it takes the others' mean dispersion.
    free = (leverage < 1 - 1e-8) & (expected > 0)
    dispersion = copies[free] @ (squares[free] / expected[free]) / (n - copies @ leverage)
    variances = np.divide(squares, (1 - leverage) ** 2, out=dispersion * expected, where=free)
    basis = find_basis(x, np.ones(x.rows, bool))
    filling = basis.matrix.gram(variances) * (n - 1) / n
    root = sandwich_root(basis.express(root.T).T, filling, floor=1)
    return Covariance(basis.restore(root.T).T, n - 1)
