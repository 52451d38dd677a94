"""The four response distributions. Counts out of trials reach them as weighted 0/1 outcomes."""

from dataclasses import dataclass
from math import lgamma, log, pi
from typing import ClassVar

import numpy as np

from logitflow.numerics.arrays import Array
from logitflow.numerics.links import LINKS, Link


def xlogy(x: Array, y: Array) -> Array:
    """x log y, which is 0 where x is."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return x * np.log(np.where(x == 0, 1, y))


@dataclass(frozen=True)
class Family:
    link: Link
    name: ClassVar[str]
    canonical_link: ClassVar[str]
    has_dispersion: ClassVar[bool] = False
    is_binary: ClassVar[bool] = False
    means: ClassVar[tuple[float, float]] = (0, np.inf)  # those that it allows

    @property
    def is_canonical(self) -> bool:
        """Fisher scoring is then Newton's method."""
        return self.link.name == self.canonical_link

    @property
    def bounds(self) -> tuple[float, float]:
        """Of the linear predictors whose mean is in the family's range."""
        return -np.inf if self.link.logarithmic else 0, np.inf

    @property
    def is_bounded(self) -> bool:
        return self.bounds != (-np.inf, np.inf)

    def variance(self, mean: Array) -> Array:
        raise NotImplementedError

    def deviance(self, y: Array, eta: Array) -> Array:
        """Each observation's; NaN where the mean is out of the family's range."""
        raise NotImplementedError

    def log_lik(self, y: Array, weights: Array, deviance: float) -> float:
        """R's log-likelihood of a fit with this deviance."""
        raise NotImplementedError

    def start(self, y: Array) -> Array:
        """Means to start from, as R chooses them."""
        return y

    def edge(self, y: Array) -> Array:
        """−1 or 1 for an outcome at the lower or upper end of the mean's range, else 0."""
        return np.zeros(len(y))

    def recession(self, y: Array) -> Array:
        """The sign of the infinite linear predictor that would fit each outcome exactly, or 0."""
        edge = self.edge(y)
        return edge if self.link.is_cdf else np.minimum(edge, 0) * self.link.logarithmic

    def scoring(self, y: Array, eta: Array) -> tuple[Array, Array]:
        """Each observation's score and Fisher information for its linear predictor."""
        eta = np.clip(eta, *self.link.span)
        mean, slope = self.link.mean(eta), self.link.slope(eta)
        ratio = slope / self.variance(mean)
        return (y - mean) * ratio, slope * ratio

    def derivatives(self, y: Array, eta: Array) -> tuple[Array, Array, Array]:
        """Each observation's score, and its expected and observed information."""
        score, expected = self.scoring(y, eta)
        eta = np.clip(eta, *self.link.span)
        return (
            score,
            expected,
            expected - score * (self.link.bend(eta) - self._log_variance_slope(eta)),
        )

    def curvature(self, y: Array, eta: Array) -> Array:
        """Each observation's observed information, floored so that it stays positive."""
        if self.is_canonical:
            return self.scoring(y, eta)[1]
        _, expected, observed = self.derivatives(y, eta)
        return np.fmax(observed, expected / 100)

    def mean_limits(self, eta: Array, margin: Array) -> tuple[Array, Array]:
        """The allowed means within `margin` of each linear predictor."""
        with np.errstate(divide="ignore"):
            mean = self.link.mean(eta)
            ends = np.array([self.link.mean(eta - margin), self.link.mean(eta + margin)])
        if self.link.name == "inverse":  # past its pole at 0, the mean would change sign
            ends = np.where(ends * mean < 0, np.copysign(np.inf, mean), ends)
        least, most = self.means
        possible = (least <= mean) & (mean <= most)  # an extrapolation may not be
        ends = np.where(possible, np.clip(ends, least, most), ends)
        return ends.min(axis=0), ends.max(axis=0)

    def _log_variance_slope(self, eta: Array) -> Array:
        """With respect to the linear predictor."""
        raise NotImplementedError


class Binomial(Family):
    name = "binomial"
    canonical_link = "logit"
    is_binary = True
    means = (0, 1)

    @property
    def bounds(self) -> tuple[float, float]:
        return super().bounds[0], np.inf if self.link.is_cdf else float(self.link(np.ones(())))

    def variance(self, mean: Array) -> Array:
        return mean * (1 - mean)

    def deviance(self, y: Array, eta: Array) -> Array:
        return -2 * self.link.log_probability(y, eta)

    def start(self, y: Array) -> Array:
        return (y + 0.5) / 2

    def edge(self, y: Array) -> Array:
        return 2 * y - 1

    def scoring(self, y: Array, eta: Array) -> tuple[Array, Array]:
        if self.link.name == "logit":
            mean = self.link.mean(eta)
            return y - mean, mean * (1 - mean)
        eta = np.clip(eta, *self.link.span)
        slope = self.link.slope(eta)
        up, down = slope / self.link.mean(eta), slope / self.link.complement(eta)
        return np.where(y, up, -down), up * down

    def _log_variance_slope(self, eta: Array) -> Array:
        slope = self.link.slope(eta)
        return slope / self.link.mean(eta) - slope / self.link.complement(eta)


class Poisson(Family):
    name = "poisson"
    canonical_link = "log"

    def variance(self, mean: Array) -> Array:
        return mean

    def deviance(self, y: Array, eta: Array) -> Array:
        mean = self.link.mean(eta)
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(mean < 0, np.nan, 2 * (xlogy(y, y / mean) - (y - mean)))

    def log_lik(self, y: Array, weights: Array, deviance: float) -> float:
        from scipy.special import gammaln

        return float(weights @ (xlogy(y, y) - y - gammaln(y + 1))) - deviance / 2

    def start(self, y: Array) -> Array:
        return y + 0.1

    def edge(self, y: Array) -> Array:
        return -1.0 * (y == 0)

    def _log_variance_slope(self, eta: Array) -> Array:
        return self.link.slope(eta) / self.link.mean(eta)


class Gaussian(Family):
    name = "gaussian"
    canonical_link = "identity"
    means = (-np.inf, np.inf)
    has_dispersion = True

    @property
    def bounds(self) -> tuple[float, float]:
        return -np.inf, np.inf

    def variance(self, mean: Array) -> Array:
        return np.ones_like(mean)

    def deviance(self, y: Array, eta: Array) -> Array:
        return (y - self.link.mean(eta)) ** 2

    def log_lik(self, y: Array, weights: Array, deviance: float) -> float:
        n = float(weights.sum())
        return -n / 2 * (log(2 * pi * deviance / n) + 1) if deviance > 0 else np.inf

    def start(self, y: Array) -> Array:
        return y if self.link.name == "identity" else np.where(y > 0, y, np.abs(y).mean() / 10)

    def _log_variance_slope(self, eta: Array) -> Array:
        return np.zeros_like(eta)


class Gamma(Family):
    name = "gamma"
    canonical_link = "inverse"
    has_dispersion = True

    def variance(self, mean: Array) -> Array:
        return mean**2

    def deviance(self, y: Array, eta: Array) -> Array:
        with np.errstate(divide="ignore", invalid="ignore"):
            ratio = y / self.link.mean(eta)
            return 2 * (ratio - 1 - np.log(ratio))

    def log_lik(self, y: Array, weights: Array, deviance: float) -> float:
        if deviance <= 0:
            return np.inf
        n = float(weights.sum())
        shape = n / deviance
        return n * (shape * (log(shape) - 1) - lgamma(shape) - 0.5) - float(weights @ np.log(y))

    def _log_variance_slope(self, eta: Array) -> Array:
        return 2 * self.link.slope(eta) / self.link.mean(eta)


FAMILIES: dict[str, type[Family]] = {f.name: f for f in (Binomial, Poisson, Gaussian, Gamma)}


def family_named(name: str, link: str | None = None) -> Family:
    kind = FAMILIES[name]
    return kind(LINKS[link or kind.canonical_link])
