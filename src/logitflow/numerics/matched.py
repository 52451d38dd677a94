"""The exact conditional likelihood of matched sets, with any numbers of cases and controls."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from logitflow import limits
from logitflow.errors import Refusal
from logitflow.numerics.arrays import Array

_BATCH_VALUES = 2**20


@dataclass(frozen=True)
class MatchedSets:
    """The sets that have weight, a case and a control; by their cases, and then largest first.

    Where cases outnumber controls the two change places, and the columns their signs, which
    leaves the likelihood as it is.
    """

    rows: Array  # a person each, set by set
    is_case: Array
    sizes: Array  # this and the rest are per set
    cases: Array
    signs: Array
    weights: Array

    @classmethod
    def of(cls, sets: Array, y: Array, people: Array, weights: Array) -> "MatchedSets":
        """`weights` are the sets'. Each row stands for a whole number of `people`."""
        sizes, cases = (np.bincount(sets, each).astype(np.intp) for each in (people, people * y))
        fewer = np.minimum(cases, sizes - cases)
        used = np.flatnonzero((fewer > 0) & (weights > 0))
        if (fewer[used] * sizes[used]).max(initial=0) > limits.MATCHED_SET:
            raise Refusal(
                f"a matched set has {sizes[used].max():,} people, too many for the exact "
                "likelihood. Sets so large can be a factor in an ordinary model."
            )
        used = used[np.lexsort((-sizes[used], fewer[used]))]
        place = np.full(len(sizes), len(used))
        place[used] = np.arange(len(used))
        order = np.argsort(place[sets], kind="stable")
        order = order[place[sets[order]] < len(used)]
        rows, swapped = np.repeat(order, people[order].astype(np.intp)), cases > fewer
        is_case = (y[rows] == 1) != swapped[sets[rows]]
        return cls(rows, is_case, sizes[used], fewer[used], 1 - 2.0 * swapped[used], weights[used])

    @cached_property
    def starts(self) -> Array:
        return np.cumsum(self.sizes) - self.sizes

    @cached_property
    def set_of(self) -> Array:
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    def within(self, column: Array) -> Array:
        """Less its set's first value, so that a column that the sets were matched on is zero."""
        values = column[self.rows]
        return (values - values[self.starts][self.set_of]) * self.signs[self.set_of]

    def pairs(self) -> tuple[Array, Array]:
        """Each case with each control of its set."""
        cases, controls = np.flatnonzero(self.is_case), np.flatnonzero(~self.is_case)
        counts = self.sizes - self.cases
        own = counts[self.set_of[cases]]
        first = (np.cumsum(counts) - counts)[self.set_of[cases]]
        places = np.arange(own.sum()) + np.repeat(first - (np.cumsum(own) - own), own)
        return np.repeat(cases, own), controls[places]

    def likelihood(self, x: Array, eta: Array) -> tuple[float, Array, Array]:
        """The deviance, score and information, for columns x as (columns, people)."""
        observed = self.weights[self.set_of] * self.is_case
        log_lik, score, information = observed @ eta, x @ observed, np.zeros((len(x), len(x)))
        for part, (log_total, mean, spread) in self._moments(x, eta):
            log_lik -= self.weights[part] @ log_total
            score, information = score - mean @ self.weights[part], information + spread
        return -2 * float(log_lik), score, information

    def losses(self, eta: Array) -> Array:
        """Per set, minus the log of the chance that its cases are those observed."""
        losses = -np.bincount(self.set_of, eta * self.is_case)
        for part, (log_total, _, _) in self._moments(np.zeros((0, len(eta))), eta):
            losses[part] += log_total
        return losses

    def concordant(self, eta: Array) -> Array:
        """Per set, the pairs of a case and a control in which the case is higher. A tie is half."""
        order = np.lexsort((eta, self.set_of))
        is_new = np.append(True, np.diff(eta[order]) > 1e-12)
        is_new[self.starts] = True
        tied = np.cumsum(is_new) - 1
        ranks = (np.flatnonzero(is_new) + (np.bincount(tied) - 1) / 2)[tied]
        beaten = (ranks - self.starts[self.set_of]) * self.is_case[order]
        return np.bincount(self.set_of, beaten) - self.cases * (self.cases - 1) / 2

    def _moments(self, x: Array, eta: Array) -> Iterator[tuple[slice, tuple[Array, Array, Array]]]:
        for count in np.unique(self.cases).tolist():
            first, last = np.searchsorted(self.cases, [count, count + 1])
            size = last if count == 1 else max(_BATCH_VALUES // (count * (len(x) + 1) ** 2), 1)
            moments = self._one_case if count == 1 else self._several_cases
            for part in (slice(at, min(at + size, last)) for at in range(first, last, size)):
                yield part, moments(x, eta, part)

    def _one_case(self, x: Array, eta: Array, part: slice) -> tuple[Array, Array, Array]:
        """Over all ways to choose a set's cases: the log of their total odds, and the mean of
        their columns' sums; and the sets' weighted total of those sums' covariance."""
        people = int(self.sizes[part].sum())  # these sets come first
        starts, sets, x, eta = self.starts[part], self.set_of[:people], x[:, :people], eta[:people]
        top = np.maximum.reduceat(eta, starts)
        odds = np.exp(eta - top[sets])
        totals = np.add.reduceat(odds, starts)
        chances = odds / totals[sets]
        mean = np.add.reduceat(x * chances, starts, axis=1)
        centred = (x - mean[:, sets]) * np.sqrt(chances * self.weights[sets])
        return np.log(totals) + top, mean, centred @ centred.T

    def _several_cases(self, x: Array, eta: Array, part: slice) -> tuple[Array, Array, Array]:
        """The same, by adding one person at a time: k cases among i people are a mixture of those
        with the last person and those without (Gail, Lubin and Rubinstein 1981)."""
        starts, sizes, count = self.starts[part], self.sizes[part], int(self.cases[part][0])
        log_total = np.full((len(sizes), count + 1), -np.inf)
        log_total[:, 0] = 0
        mean, spread = (
            np.zeros((*log_total.shape, len(x))),
            np.zeros((*log_total.shape, len(x), len(x))),
        )
        for person in range(sizes[0]):
            sets = slice(np.count_nonzero(sizes > person))
            rows, most = starts[sets] + person, min(person + 1, count)
            fewer, same = (sets, slice(most)), (sets, slice(1, most + 1))
            including = log_total[fewer] + eta[rows, None]
            log_total[same] = np.logaddexp(log_total[same], including)
            share = np.exp(including - log_total[same])[..., None]
            gap = mean[fewer] + x[:, rows].T[:, None] - mean[same]
            between = ((1 - share) * gap)[..., None] * gap[..., None, :]
            spread[same] += share[..., None] * (spread[fewer] - spread[same] + between)
            mean[same] += share * gap
        total = np.tensordot(self.weights[part], spread[:, count], 1)
        return log_total[:, count], mean[:, count].T, total
