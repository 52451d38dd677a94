"""Link functions. To add one, subclass Link and list it in LINKS."""

from statistics import NormalDist

import numpy as np

from logitflow.numerics.arrays import Array


class Link:
    name: str
    span: tuple[float, float] = (-np.inf, np.inf)  # outside it, derivatives would underflow
    logarithmic = True  # the linear predictor has no unit, and may tend to infinity
    is_cdf = False  # every linear predictor gives a probability

    def __call__(self, mean: Array) -> Array:
        raise NotImplementedError

    def mean(self, eta: Array) -> Array:
        raise NotImplementedError

    def slope(self, eta: Array) -> Array:
        """The derivative of the mean."""
        raise NotImplementedError

    def bend(self, eta: Array) -> Array:
        """The second derivative of the mean, over the first."""
        raise NotImplementedError

    def complement(self, eta: Array) -> Array:
        """1 − mean, without cancellation."""
        return 1 - self.mean(eta)

    def log_probability(self, y: Array, eta: Array) -> Array:
        """Of a 0/1 outcome; NaN where the mean is not a probability."""
        mean = self.mean(eta)
        return np.log(np.where((mean < 0) | (mean > 1), np.nan, np.where(y, mean, 1 - mean)))


class Logit(Link):
    name = "logit"
    is_cdf = True
    span = (-700, 700)

    def __call__(self, mean: Array) -> Array:
        return np.log(mean) - np.log1p(-mean)

    def mean(self, eta: Array) -> Array:
        mean = np.negative(eta, out=np.empty(np.shape(eta)))  # in place: this is the hottest loop
        with np.errstate(over="ignore"):
            np.exp(mean, out=mean)
        mean += 1
        return np.reciprocal(mean, out=mean)

    def slope(self, eta: Array) -> Array:
        odds = np.exp(-np.abs(eta))
        return odds / (1 + odds) ** 2

    def bend(self, eta: Array) -> Array:
        return 1 - 2 * self.mean(eta)

    def complement(self, eta: Array) -> Array:
        return self.mean(-eta)

    def log_probability(self, y: Array, eta: Array) -> Array:
        return np.minimum((2 * y - 1) * eta, 0) - np.log1p(np.exp(-np.abs(eta)))


class Probit(Link):
    name = "probit"
    is_cdf = True
    span = (-26, 26)

    def __call__(self, mean: Array) -> Array:
        from scipy.special import ndtri

        return ndtri(mean)

    def mean(self, eta: Array) -> Array:
        from scipy.special import ndtr

        return ndtr(eta)

    def slope(self, eta: Array) -> Array:
        return np.exp(-(eta**2) / 2) * NormalDist().pdf(0)

    def bend(self, eta: Array) -> Array:
        return -eta

    def complement(self, eta: Array) -> Array:
        return self.mean(-eta)

    def log_probability(self, y: Array, eta: Array) -> Array:
        from scipy.special import log_ndtr

        return log_ndtr((2 * y - 1) * eta)


class Cloglog(Link):
    name = "cloglog"
    is_cdf = True
    span = (-300, 5.7)

    def __call__(self, mean: Array) -> Array:
        return np.log(-np.log1p(-mean))

    def mean(self, eta: Array) -> Array:
        return -np.expm1(-np.exp(np.minimum(eta, 700)))

    def slope(self, eta: Array) -> Array:
        eta = np.minimum(eta, 700)
        return np.exp(eta - np.exp(eta))

    def bend(self, eta: Array) -> Array:
        return -np.expm1(np.minimum(eta, 700))

    def complement(self, eta: Array) -> Array:
        return np.exp(-np.exp(np.minimum(eta, 700)))

    def log_probability(self, y: Array, eta: Array) -> Array:
        event = np.where(eta < -40, eta, np.log(self.mean(np.maximum(eta, -40))))
        return np.where(y, event, -np.exp(np.minimum(eta, 700)))


class Log(Link):
    name = "log"
    span = (-300, 300)

    def __call__(self, mean: Array) -> Array:
        return np.log(mean)

    def mean(self, eta: Array) -> Array:
        with np.errstate(over="ignore"):
            return np.exp(eta)

    slope = mean

    def complement(self, eta: Array) -> Array:
        with np.errstate(over="ignore"):
            return -np.expm1(eta)

    def bend(self, eta: Array) -> Array:
        return np.ones_like(eta)


class Identity(Link):
    name = "identity"
    logarithmic = False

    def __call__(self, mean: Array) -> Array:
        return mean

    def mean(self, eta: Array) -> Array:
        return eta

    def slope(self, eta: Array) -> Array:
        return np.ones_like(eta)

    def bend(self, eta: Array) -> Array:
        return np.zeros_like(eta)


class Inverse(Link):
    name = "inverse"
    logarithmic = False

    def __call__(self, mean: Array) -> Array:
        return 1 / mean

    def mean(self, eta: Array) -> Array:
        return 1 / eta

    def slope(self, eta: Array) -> Array:
        return -1 / eta**2

    def bend(self, eta: Array) -> Array:
        return -2 / eta


LOGIT = Logit()
LINKS: dict[str, Link] = {
    link.name: link for link in (LOGIT, Probit(), Cloglog(), Log(), Identity(), Inverse())
}
