"""The sampler: chained equations that are compatible with the outcome's model.

A gap's value is drawn in proportion to its probability given the other predictors, times the
likelihood of its row's outcome (Bartlett et al. 2015). Classes are weighed one by one. For a
number, candidates come from the column's own regression, and one of them or the present value is
kept by its likelihood: a step that leaves that distribution as it is, and needs no bound on it.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from logitflow.errors import Refusal, quoted
from logitflow.imputation.equations import ColumnEquation, OutcomeEquation, Predictors, multiply
from logitflow.imputation.regressions import Regression, Streams, choose
from logitflow.imputation.terms import Terms, Values, is_defined
from logitflow.imputation.variables import Variable
from logitflow.numerics.arrays import Array
from logitflow.syntax.uses import read_by_row

_UNLIKELY = -1e200  # a log-likelihood that still beats a value outside a term's domain
_STARTS = 200


@dataclass(frozen=True)
class Training:
    """What all the chains of one set of rows share."""

    terms: Terms
    values: Values  # with their gaps
    start: Values  # without
    weights: Array
    groups: list[Array]
    variables: dict[str, Variable]
    features: Predictors
    own: dict[str, Array]  # each variable's places among the features
    outcome: OutcomeEquation
    equations: dict[str, ColumnEquation]

    @property
    def batch_size(self) -> int:
        """Chains whose regressions stay near the cache together, and whose rows fit in memory."""
        widest = max((len(each.places) for each in self.equations.values()), default=0)
        held = self.features.start.size + self.outcome.predictors.start.size
        return max(1, min(600_000 // ((widest + 8) * len(self.weights)), 25_000_000 // held))


def starting_values(terms: Terms, values: Values, seed: Sequence[int]) -> Values:
    """Observed values at random, drawn again where they leave a term undefined."""
    random, gaps = np.random.default_rng(seed), {name: np.isnan(values[name]) for name in values}
    start = {name: each.copy() if gaps[name].any() else each for name, each in values.items()}
    rows = np.flatnonzero(np.logical_or.reduce(list(gaps.values())))
    for _ in range(_STARTS):
        if not len(rows):
            return start
        trial = {name: each[rows] for name, each in values.items()}
        for name in terms.roots:
            if count := (gap := gaps[name][rows]).sum():
                trial[name][gap] = random.choice(values[name][~gaps[name]], count)
        trial = terms.follow(trial, terms.followers)
        for name in values:
            if gaps[name].any():
                start[name][rows] = trial[name]
        evaluated = terms.evaluate(trial, terms.components)
        rows = rows[~is_defined(evaluated, len(rows))]
    raise undefined(evaluated)


def undefined(evaluated: Mapping[str, list[Array]]) -> Refusal:
    names = [text for text, columns in evaluated.items() if not np.isfinite(columns).all()]
    return Refusal(
        f"the term {quoted(names)} is not finite in some rows, however their gaps are filled, as "
        "with the log of zero or of a negative. Change it, or data.filter those rows."
    )


class Chains:
    """A batch of them. Every array's first axis is the chain.

    Products are of arrays from `take`. Indexing would lay them out by the batch's size, and with
    the order of the sums their last digits would change.
    """

    def __init__(self, training: Training, streams: Streams) -> None:
        self.training, self.streams, self.is_fresh = training, streams, True
        self.count, groups = len(streams.each), training.groups
        self.values = {
            name: np.tile(each, (self.count, 1))
            if np.isnan(training.values[name]).any()
            else np.broadcast_to(each, (self.count, len(each)))
            for name, each in training.start.items()
        }
        self.features = np.tile(training.features.start, (self.count, 1, 1))
        self.x = np.tile(training.outcome.predictors.start, (self.count, 1, 1))
        self.outcome = training.outcome.regression(groups)
        self.regressions = {
            name: (each.class_regression(groups), each.span_regression(groups))
            for name, each in training.equations.items()
        }

    def cycle(self) -> None:
        training = self.training
        weights = self._weights(training.equations)
        self.outcome.draw(self.x, training.outcome.y, weights, self.streams)
        self.eta = self.outcome.predictors(self.x)
        for name, equation in training.equations.items():
            if equation.variable.span or equation.variable.class_count > 1:
                self._update(name, *self._propose(name))
        self.is_fresh = False

    def _weights(self, names: Collection[str]) -> Array:
        """The starting values are noise, so at first the rows that have them hardly count."""
        weights = self.training.weights[None]
        if not self.is_fresh:
            return weights
        lowered = weights.copy()
        for name in names:
            gaps = self.training.equations[name].gaps
            lowered[:, gaps] = weights[:, gaps] / 10
        return lowered * (weights * lowered).sum() / (lowered * lowered).sum()

    def _propose(self, name: str) -> tuple[Array, Array]:
        """Values for the gaps, as (chains, candidates, gaps), with their log prior weights."""
        equation, values, streams = self.training.equations[name], self.values[name], self.streams
        variable, gaps, (of_class, of_span) = (
            equation.variable,
            equation.gaps,
            self.regressions[name],
        )
        x, weights = self.features.take(equation.places, axis=1), self._weights([name])
        if of_class:
            classes = variable.classes(values)
            of_class.draw(x, classes, weights, streams)
            log_risks = _log_risks(of_class, of_class.predictors(x, gaps), variable.class_count)
            weights = weights * (classes == len(variable.atoms))
        if of_span is None or variable.span is None:
            return np.broadcast_to(np.array(variable.atoms)[:, None], log_risks.shape), log_risks
        of_span.draw(x, variable.span.straighten(values), weights, streams)
        shape = (self.training.outcome.candidates, len(gaps))
        line = of_span.predictors(x, gaps) + streams.normal(*shape)
        candidates = variable.span.restore(of_span.invert(line))
        if of_class:
            drawn = choose(log_risks[:, :, None], streams.uniform(*shape))
            for at, atom in enumerate(variable.atoms):
                candidates[drawn == at] = atom
        priors = np.zeros((1, shape[0] + 1, 1))
        priors[:, 0] = _UNLIKELY if self.is_fresh else 0  # so that the chains start apart
        return np.concatenate([values[:, None, gaps], candidates], axis=1), priors

    def _update(self, name: str, candidates: Array, log_priors: Array) -> None:
        training, shape = self.training, candidates.shape
        gaps, outcome = training.equations[name].gaps, training.outcome
        moved, columns, defined = self._try(name, candidates)
        places = list(columns)
        beta = self.outcome.coefficients().take(places, axis=2)
        rest = self.eta[..., gaps] - beta @ self.x.take(places, axis=1).take(gaps, axis=2)
        tried = np.stack(list(columns.values()), axis=1) if places else np.zeros((self.count, 0, 1))
        with np.errstate(all="ignore"):
            eta = np.tile(rest, shape[1]) + beta @ tried
            log_lik = self.outcome.log_lik(np.tile(outcome.y[:, gaps], shape[1]), eta)
        log_lik = np.fmax(log_lik, _UNLIKELY).reshape(shape) + log_priors
        chosen = choose(np.where(defined, log_lik, -np.inf), self.streams.uniform(len(gaps)))
        chosen = chosen * len(gaps) + np.arange(len(gaps))

        def kept(values: Array) -> Array:
            return np.take_along_axis(values.reshape(self.count, -1), chosen, axis=1)

        for each, values in moved.items():
            if self.values[each].flags.writeable:  # a follower may have no gaps
                self.values[each][:, gaps] = kept(values)
        for place, column in columns.items():
            self.x[:, place, gaps] = kept(column)
        self.eta[..., gaps] = np.take_along_axis(eta, chosen[:, None], axis=2)
        features = training.variables[name].features(self.values[name][:, gaps])
        for place, column in zip(training.own[name], features, strict=True):
            self.features[:, place, gaps] = training.features.scaled(place, column)

    def _try(self, name: str, candidates: Array) -> tuple[Values, dict[int, Array], Array]:
        """Under each candidate: the columns that move, those of the outcome's model by their
        places, and whether every term is defined."""
        training, terms, shape = self.training, self.training.terms, candidates.shape
        gaps, followers = training.equations[name].gaps, terms.following(name)
        readers = set(terms.readers[name])
        products = {
            place: factors
            for place, factors in enumerate(training.outcome.products, 1)
            if any(text in readers for text, _ in factors)
        }
        components = readers.union(text for each in products.values() for text, _ in each)
        read = (each for text in components for each in read_by_row(terms.nodes[text]))
        values = {name: candidates.ravel()}
        for each in terms.behind([*read, *followers]) - {name}:
            held = training.values[each][None] if each in followers else self.values[each]
            values[each] = np.broadcast_to(held[:, None, gaps], shape).ravel()
        values = terms.follow(values, followers)
        evaluated = terms.evaluate(values, components)
        with np.errstate(all="ignore"):
            columns = {
                place: training.outcome.predictors.scaled(
                    place, multiply(factors, terms, evaluated).reshape(self.count, -1)
                )
                for place, factors in products.items()
            }
        defined = is_defined(evaluated, candidates.size).reshape(shape)
        return {each: values[each] for each in (name, *followers)}, columns, defined


def _log_risks(regression: Regression, eta: Array, classes: int) -> Array:
    each = [regression.log_lik(np.full((1, eta.shape[2]), at), eta) for at in range(classes)]
    return np.stack(each, axis=1)
