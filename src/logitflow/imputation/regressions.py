"""Bayesian regressions for a batch of chains, each of which draws its own parameters.

From one cycle to the next the data hardly change, so a Newton step or two from the last mode finds
the new one, around which the posterior is taken as normal. A weak prior keeps it finite under
perfect prediction and collinearity. Predictors are (chains, columns, rows), with the intercept
first, and linear predictors are (chains, predictors, rows).
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

import numpy as np

from logitflow.numerics.arrays import Array, group_sums
from logitflow.numerics.links import LOGIT

Derivatives = Callable[[Array], tuple[Array, Array]]  # the gradient and the information
_MOST_STEPS = 40
_LONGEST_STEP = 3.0  # on the scale of the linear predictor
_GROUP_VARIANCES = np.geomspace(0.02, 10, 32) ** 2
_GROUP_PRIOR = np.log(np.sqrt(_GROUP_VARIANCES) / (1 + _GROUP_VARIANCES))  # half-Cauchy


class Streams:
    """A random stream per chain, so that none depends on which others share its batch."""

    def __init__(self, seeds: Sequence[Sequence[int]]) -> None:
        self.each = [np.random.default_rng(seed) for seed in seeds]

    def normal(self, *shape: int) -> Array:
        return np.array([each.standard_normal(shape) for each in self.each])

    def uniform(self, *shape: int) -> Array:
        return np.array([each.random(shape) for each in self.each])

    def chi_square(self, df: float) -> Array:
        return np.array([[each.chisquare(df)] for each in self.each])


def choose(log_weights: Array, uniform: Array) -> Array:
    """A place along axis 1, in proportion to its weight."""
    totals = np.exp(log_weights - log_weights.max(axis=1, keepdims=True))
    for at in range(1, totals.shape[1]):  # far quicker than cumsum along a short axis
        totals[:, at] += totals[:, at - 1]
    return (totals < (uniform * totals[:, -1])[:, None]).sum(axis=1)


class Regression(ABC):
    """Its parameters are each predictor's coefficients, and then some positive ones of its `own`.
    Each of the `groups` adds a random intercept."""

    is_linear = False

    def __init__(
        self, prior: Array, groups: list[Array], intercepts: Array, own: Array | None = None
    ) -> None:
        own = np.zeros(0) if own is None else own
        self.shape = (len(intercepts), len(prior))
        self.size = len(intercepts) * len(prior)
        self.prior = np.pad(np.kron(np.eye(len(intercepts)), prior), (0, len(own)))
        start = np.pad(intercepts[:, None], ((0, 0), (0, len(prior) - 1)))
        self.mode = self.drawn = np.append(start, own)[None]
        self.groups = groups
        self.effects = [np.zeros((1, len(intercepts), each.max() + 1)) for each in groups]
        self.dispersion = np.ones((1, 1))

    @abstractmethod
    def log_lik(self, y: Array, eta: Array) -> Array:
        """Of each row under the drawn parameters, as far as it depends on `eta`."""

    @abstractmethod
    def working(self, y: Array, eta: Array) -> tuple[Array, Array]:
        """Each row's score and information for each predictor, at a dispersion of 1."""

    def derivatives(self, x: Array, y: Array, weights: Array) -> Derivatives:
        def at(theta: Array) -> tuple[Array, Array]:
            score, information = self.working(y, self.predictors(x, theta=theta))
            gradient = (score * weights[:, None]) @ x.mT
            return gradient[:, 0], _gram(x, information[:, 0] * weights)

        return at

    def update_dispersion(self, x: Array, y: Array, weights: Array, streams: Streams) -> None:  # noqa: B027
        pass

    def coefficients(self, theta: Array | None = None) -> Array:
        return (self.drawn if theta is None else theta)[:, : self.size].reshape(-1, *self.shape)

    def predictors(self, x: Array, rows: Array | None = None, theta: Array | None = None) -> Array:
        eta = self.coefficients(theta) @ (x if rows is None else x.take(rows, axis=2))
        for effects, groups in zip(self.effects, self.groups, strict=True):
            eta += effects.take(groups if rows is None else groups[rows], axis=2)
        return eta

    def draw(self, x: Array, y: Array, weights: Array, streams: Streams) -> None:
        """`y` and `weights` have a row for each chain, or one for all."""
        information = self._find_mode(x, self.derivatives(x, y, weights))
        self.update_dispersion(x, y, weights, streams)
        noise = streams.normal(information.shape[1], 1)
        step = np.linalg.solve(np.linalg.cholesky(information).mT, noise)[..., 0]
        self.drawn = self.mode + step * np.sqrt(self.dispersion)
        own = self.drawn[:, self.size :]
        np.maximum(own, self.mode[:, self.size :] / 10, out=own)
        for at in range(len(self.groups)):
            self._draw_effects(at, *self.working(y, self.predictors(x)), weights, streams)

    def _find_mode(self, x: Array, derivatives: Derivatives) -> Array:
        """Returns the information. A step of the posterior's own size errs only to second order."""
        count = self.mode.shape[1]
        theta = np.broadcast_to(self.mode, (len(x), count))
        moving, kept = np.ones(len(x), bool), np.empty((len(x), count, count))
        for steps in range(_MOST_STEPS):
            gradient, information = derivatives(theta)
            gradient = gradient - (self.prior @ theta[..., None])[..., 0]
            information += self.prior
            step = np.linalg.solve(information, gradient[..., None])[..., 0]
            excess = (-2 * step[:, self.size :] / theta[:, self.size :]).max(axis=1, initial=1)
            if not self.is_linear:
                reach = np.abs(self.coefficients(step) @ x).max(axis=(1, 2))
                excess = np.maximum(excess, reach / _LONGEST_STEP)
            theta = np.where(moving[:, None], theta + step / excess[:, None], theta)
            kept[moving] = information[moving]
            near = 1 if self.drawn is self.mode or steps > 1 else 2 * count + 4
            moving &= (excess > 1) | ((step * gradient).sum(axis=1) > near * self.dispersion[:, 0])
            if not moving.any():
                break
        self.mode = theta
        return kept

    def _draw_effects(
        self, at: int, score: Array, information: Array, weights: Array, streams: Streams
    ) -> None:
        """Their variance is drawn with the effects integrated out, or it would stick near 0."""
        old, scale = self.effects[at], self.dispersion[..., None]
        shape = (*score.shape[:2], old.shape[2])

        def totals(values: Array) -> Array:
            flat = np.broadcast_to(values * weights[:, None] / scale, score.shape)
            flat = flat.reshape(-1, score.shape[2])
            return group_sums(self.groups[at], flat, shape[2]).reshape(shape)

        precision = totals(information)
        pull = totals(score) + precision * old
        fits = [
            (pull**2 / (precision + 1 / each) - np.log1p(precision * each)).sum(axis=2) / 2
            for each in _GROUP_VARIANCES
        ]
        chosen = choose(np.stack(fits, axis=1) + _GROUP_PRIOR[:, None], streams.uniform(shape[1]))
        precision += 1 / _GROUP_VARIANCES[chosen][..., None]
        step = pull / precision + streams.normal(*shape[1:]) / np.sqrt(precision) - old
        self.effects[at] = old + np.clip(step, -_LONGEST_STEP, _LONGEST_STEP)


class Logistic(Regression):
    def log_lik(self, y: Array, eta: Array) -> Array:
        return LOGIT.log_probability(y, eta[:, 0])

    def working(self, y: Array, eta: Array) -> tuple[Array, Array]:
        risk = LOGIT.mean(eta)
        return y[:, None] - risk, risk * (1 - risk)


class Multinomial(Regression):
    def log_lik(self, y: Array, eta: Array) -> Array:
        logs = self._log_risks(eta)
        return np.take_along_axis(logs, y[:, None], axis=1)[:, 0]

    def working(self, y: Array, eta: Array) -> tuple[Array, Array]:
        risks = np.exp(self._log_risks(eta)[:, 1:])
        return (y[:, None] == 1 + np.arange(self.shape[0])[:, None]) - risks, risks * (1 - risks)

    def derivatives(self, x: Array, y: Array, weights: Array) -> Derivatives:
        classes, width = self.shape

        def at(theta: Array) -> tuple[Array, Array]:
            score = self.working(y, self.predictors(x, theta=theta))[0]
            risks = (y[:, None] == 1 + np.arange(classes)[:, None]) - score
            information = np.empty((len(x), classes, width, classes, width))
            for one in range(classes):
                for other in range(one + 1):
                    share = risks[:, one] * ((one == other) - risks[:, other]) * weights
                    block = _gram(x, np.abs(share)) * (1 if one == other else -1)
                    information[:, one, :, other] = information[:, other, :, one] = block
            gradient = (score * weights[:, None]) @ x.mT
            return gradient.reshape(len(x), -1), information.reshape(len(x), self.size, -1)

        return at

    @staticmethod
    def _log_risks(eta: Array) -> Array:
        logs = np.concatenate([np.zeros_like(eta[:, :1]), eta], axis=1)
        logs -= logs.max(axis=1, keepdims=True)
        return logs - np.log(np.exp(logs).sum(axis=1, keepdims=True))


class ProportionalOdds(Regression):
    """The first threshold is 0, and its own parameters are the gaps to the next. A class between
    thresholds a < b has the probability F(b − η) F(η − a) (1 − exp(a − b))."""

    def log_lik(self, y: Array, eta: Array) -> Array:
        below, above = self._thresholds(y, self.drawn)
        ends = LOGIT.log_probability(np.ones(1), np.array([above - eta[:, 0], eta[:, 0] - below]))
        return ends.sum(axis=0) + np.log(-np.expm1(below - above))

    def working(self, y: Array, eta: Array) -> tuple[Array, Array]:
        short, past = self._tails(y, eta, self.drawn)
        return (short - past)[:, None], (short * (1 - short) + past * (1 - past))[:, None]

    def derivatives(self, x: Array, y: Array, weights: Array) -> Derivatives:
        inner = 1 + np.arange(self.mode.shape[1] - self.size)
        y = np.broadcast_to(y, (len(x), x.shape[2]))
        lower = np.concatenate([x, -1.0 * (y[:, None] > inner[:, None])], axis=1)
        upper = np.concatenate([x, -1.0 * (y[:, None] >= inner[:, None])], axis=1)
        sizes = ((lower - upper)[:, self.size :] @ weights[..., None])[..., 0] + 0.1
        own = inner - 1 + self.size

        def at(theta: Array) -> tuple[Array, Array]:
            short, past = self._tails(y, self.predictors(x, theta=theta), theta)
            gradient = lower @ (short * weights)[..., None] - upper @ (past * weights)[..., None]
            information = _gram(lower, short * (1 - short) * weights)
            information += _gram(upper, past * (1 - past) * weights)
            odds = 1 / np.expm1(theta[:, own])
            gradient[:, own, 0] += sizes * odds
            information[:, own, own] += sizes * odds * (1 + odds)
            return gradient[..., 0], information

        return at

    def _thresholds(self, y: Array, theta: Array) -> tuple[Array, Array]:
        cuts = np.pad(theta[:, self.size :].cumsum(axis=1), ((0, 0), (1, 0)))
        cuts = np.pad(cuts, ((0, 0), (1, 1)), constant_values=(-np.inf, np.inf))
        return np.take_along_axis(cuts, y, axis=1), np.take_along_axis(cuts, y + 1, axis=1)

    def _tails(self, y: Array, eta: Array, theta: Array) -> tuple[Array, Array]:
        """The probabilities of a lower class than `y`, and of a higher."""
        below, above = self._thresholds(y, theta)
        return LOGIT.mean(below - eta[:, 0]), LOGIT.mean(eta[:, 0] - above)


class Transformed(Regression):
    """A linear model, with normal errors of variance 1, for a rising broken line of y. Its own
    parameters are the line's slopes, so the column's shape is estimated with its regression."""

    is_linear = True

    def __init__(self, prior: Array, groups: list[Array], knots: Array, spread: float) -> None:
        super().__init__(prior, groups, np.zeros(1), np.full(len(knots) - 1, 1 / spread))
        self.knots = knots  # the first and last are the ends of the range

    def log_lik(self, y: Array, eta: Array) -> Array:
        return -(self.working(y, eta)[0][:, 0] ** 2) / 2

    def working(self, y: Array, eta: Array) -> tuple[Array, Array]:
        line = self.drawn[:, None, self.size :] @ self._pieces(y)
        return line - eta, np.ones((1, 1, 1))

    def derivatives(self, x: Array, y: Array, weights: Array) -> Derivatives:
        both = np.concatenate([x, -self._pieces(y)], axis=1)
        gram, pull = _gram(both, weights), np.zeros((len(x), both.shape[1], 1))
        if self.groups:
            offset = self.predictors(x, theta=0 * self.mode)[:, 0]
            pull = both @ (offset * weights)[..., None]
        beyond = [((y > knot) * weights).sum(axis=1) for knot in (-np.inf, *self.knots[1:-1])]
        sizes = -np.diff(np.stack(beyond, axis=1), append=0) + 0.1
        own = np.arange(self.size, both.shape[1])

        def at(theta: Array) -> tuple[Array, Array]:
            gradient, information = -(gram @ theta[..., None] + pull)[..., 0], gram.copy()
            gradient[:, own] += sizes / theta[:, own]
            information[:, own, own] += sizes / theta[:, own] ** 2
            return gradient, information

        return at

    def invert(self, line: Array) -> Array:
        """The y at which each chain's line has these values."""
        heights = self.drawn[:, None, self.size :] @ self._pieces(self.knots[None])
        pairs = zip(line, heights[:, 0], strict=True)
        return np.array([np.interp(each, at, self.knots) for each, at in pairs])

    def _pieces(self, y: Array) -> Array:
        """All are 0 at the middle knot."""
        low, high = self.knots[:-1, None], self.knots[1:, None]
        middle = self.knots[(len(self.knots) - 1) // 2 : len(self.knots) // 2 + 1].mean()
        pieces = np.clip(y[:, None], low, high)
        pieces -= np.clip(middle, low, high)
        return pieces


class Dispersed(Regression):
    """Its dispersion is drawn around Pearson's estimate."""

    least = 1e-8

    def squares(self, y: Array, eta: Array) -> Array:
        score, information = self.working(y, eta)
        return (score**2 / np.maximum(information, 1e-3))[:, 0]

    def update_dispersion(self, x: Array, y: Array, weights: Array, streams: Streams) -> None:
        squares = self.squares(y, self.predictors(x, theta=self.mode)) * weights
        df = max(weights.sum() - self.size, 3)
        total = squares.sum(axis=1, keepdims=True)
        self.dispersion = np.maximum(total / streams.chi_square(df), self.least)


class Gaussian(Dispersed):
    is_linear = True

    def log_lik(self, y: Array, eta: Array) -> Array:
        return (y - eta[:, 0]) ** 2 / (-2 * self.dispersion)

    def working(self, y: Array, eta: Array) -> tuple[Array, Array]:
        return y[:, None] - eta, np.ones((1, 1, 1))


class Gamma(Dispersed):
    def log_lik(self, y: Array, eta: Array) -> Array:
        return -(y * np.exp(-eta[:, 0]) + eta[:, 0]) / self.dispersion

    def working(self, y: Array, eta: Array) -> tuple[Array, Array]:
        ratio = y[:, None] * np.exp(-eta)
        return ratio - 1, ratio

    def squares(self, y: Array, eta: Array) -> Array:
        return self.working(y, eta)[0][:, 0] ** 2


class Binomial(Dispersed):
    """The two rows of `y` are the events and the trials."""

    least = 1.0

    def log_lik(self, y: Array, eta: Array) -> Array:
        return (y[0] * eta[:, 0] - y[1] * np.logaddexp(0, eta[:, 0])) / self.dispersion

    def working(self, y: Array, eta: Array) -> tuple[Array, Array]:
        risk = LOGIT.mean(eta)
        return y[0] - y[1] * risk, y[1] * risk * (1 - risk)


class NegativeBinomial(Regression):
    """Poisson's likelihood would read too much into a count that is overdispersed."""

    excess = np.full((1, 1), 1e-8)  # the variance is μ + excess × μ²

    def log_lik(self, y: Array, eta: Array) -> Array:
        return y * eta[:, 0] - (y + 1 / self.excess) * np.log1p(self.excess * np.exp(eta[:, 0]))

    def working(self, y: Array, eta: Array) -> tuple[Array, Array]:
        mean = np.exp(eta[:, 0])
        ratio = 1 + self.excess * mean
        return ((y - mean) / ratio)[:, None], (mean * (1 + self.excess * y) / ratio**2)[:, None]

    def draw(self, x: Array, y: Array, weights: Array, streams: Streams) -> None:
        super().draw(x, y, weights, streams)
        mean = np.exp(self.predictors(x, theta=self.mode)[:, 0])
        for _ in range(3):
            share = weights / (1 + self.excess * mean) ** 2
            found = (share * ((y - mean) ** 2 - mean)).sum(axis=1) / (share * mean**2).sum(axis=1)
            self.excess = np.maximum(found, 1e-8)[:, None]


def of_classes(sizes: Array, ordered: bool, prior: Array, groups: list[Array]) -> Regression:
    """For classes numbered from 0, which have these sizes."""
    if ordered and len(sizes) > 2:
        cuts = LOGIT(sizes.cumsum()[:-1] / sizes.sum())
        return ProportionalOdds(prior, groups, -cuts[:1], np.diff(cuts))
    kind = Logistic if len(sizes) == 2 else Multinomial
    return kind(prior, groups, np.log(sizes[1:] / sizes[0]))


def _gram(x: Array, weights: Array) -> Array:
    """A chain at a time, which keeps its rows in the cache."""
    roots = np.broadcast_to(np.sqrt(weights), (len(x), x.shape[2]))
    rooted = (each * root for each, root in zip(x, roots, strict=True))
    return np.array([each @ each.T for each in rooted])
