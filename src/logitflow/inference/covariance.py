"""The parameters' covariance where the likelihood's own cannot be trusted."""

import numpy as np

from logitflow.data.sample import Roles, Sample
from logitflow.inference.jackknife import jackknife
from logitflow.models.records import Covariance, WorkingRows
from logitflow.numerics.arrays import Array
from logitflow.numerics.basis import find_basis
from logitflow.numerics.matrix import Matrix
from logitflow.numerics.survey import sandwich_root


def takes_jackknife(roles: Roles) -> bool:
    return bool(roles.cluster) and not (roles.sampled or roles.strata)


def robust_covariance(sample: Sample, root: Array, rows: WorkingRows) -> Covariance:
    """The design's: the jackknife for plain clusters, and otherwise the sandwich.

    `root` is of the inverse information.
    """
    survey, runs = sample.survey, rows.x.rows // len(sample)
    if takes_jackknife(sample.roles):
        assert survey.clusters is not None
        root, alone = jackknife(*rows, np.tile(survey.clusters, runs))
        return Covariance(root, survey.degrees_of_freedom, alone if alone.any() else None)
    if runs > 1:
        root = sandwich_root(
            root, survey.variance(row_scores(rows, len(sample)), np.ones(len(sample)))
        )
        return Covariance(root, survey.degrees_of_freedom)
    basis = find_basis(rows.x, np.ones(rows.x.rows, bool))  # centring keeps the digits
    root = sandwich_root(basis.express(root.T).T, survey.variance(basis.matrix, rows.scores))
    return Covariance(basis.restore(root.T).T, survey.degrees_of_freedom)


def row_scores(rows: WorkingRows, count: int) -> Matrix:
    """The score of each of the sample's `count` rows."""
    scores = ((rows.x.column(at) * rows.scores).reshape(-1, count) for at in range(rows.x.width))
    return Matrix.of(count, [each.sum(axis=0) for each in scores], intercept=False)


def overdispersed_covariance(
    sample: Sample, root: Array, rows: WorkingRows, leverage: Array
) -> Covariance:
    """The jackknife over observations (HC3), raised to the model's own in any direction where
    it is smaller: on few rows the plain sandwich is far too narrow."""
    n, frequencies = sample.observations, sample.weights
    squares, expected = rows.scores**2 / frequencies, rows.information
    # A row that is fitted exactly has no residual, so it takes the others' mean dispersion.
    free = (leverage < 1 - 1e-8) & (expected > 0)
    dispersion = frequencies[free] @ (squares[free] / expected[free]) / (n - frequencies @ leverage)
    variances = np.divide(squares, (1 - leverage) ** 2, out=dispersion * expected, where=free)
    basis = find_basis(rows.x, np.ones(rows.x.rows, bool))
    filling = basis.matrix.gram(variances) * (n - 1) / n
    root = sandwich_root(basis.express(root.T).T, filling, floor=1)
    return Covariance(basis.restore(root.T).T, n - 1)
