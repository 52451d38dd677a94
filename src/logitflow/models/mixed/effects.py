"""From a formula's random terms to the solver's problem."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from logitflow import limits
from logitflow.errors import Refusal
from logitflow.formula.design import INTERCEPT, Design
from logitflow.models.glm.in_sample import problem_of
from logitflow.models.patterns import Patterns
from logitflow.models.protocol import Spec
from logitflow.numerics.arrays import Array, is_nested, triangular_factor
from logitflow.numerics.basis import find_basis
from logitflow.numerics.families import family_named
from logitflow.numerics.matrix import Matrix
from logitflow.solver.mixed.problem import MixedProblem, Triangles
from logitflow.syntax.terms import RandomTerm


@dataclass(frozen=True)
class RandomEffects:
    """An entry for each. The solver has *working* effects instead, whose columns are orthonormal
    within a term, so that neither a slope's unit nor its origin matters."""

    effect_names: Array
    effect_groupings: Array  # places among the formula's groupings
    effect_terms: Array
    loadings: Array  # each working column, from a constant and the model matrix's columns
    mixing: Array  # each named effect, from the working ones

    @cached_property
    def triangles(self) -> Triangles:
        return Triangles(self.effect_terms)


def random_effects(data: Patterns) -> RandomEffects:
    """A slope that is aliased, as its own coefficient then is, is left out."""
    formula, used = data.design.formula, data.weights > 0
    candidates = [_columns(data.design, term) for term in formula.random]
    if (count := sum(map(len, candidates))) > limits.RANDOM_EFFECTS:
        raise Refusal(
            f"it has {count} random intercepts and slopes, past the limit of "
            f"{limits.RANDOM_EFFECTS}. For a factor f with many levels, write (1 | group/f)."
        )
    names, terms, loadings, mixing = list[str](), list[int](), [], np.zeros((count, count))
    for place, columns in enumerate(candidates):
        named, whitening = np.array(list(columns.values())), np.ones((1, 1))
        kept = np.ones(1, bool)
        if list(columns) != [INTERCEPT]:
            z = values(named, data.rows.x)[:, used]
            kept = find_basis(Matrix.of(z.shape[1], list(z), False), used[used]).kept
            triangle = triangular_factor(z[kept].T / np.sqrt(z.shape[1]))
            whitening = np.linalg.inv(triangle * np.sign(triangle.diagonal())[:, None])
        block = slice(len(names), len(names) + len(whitening))
        mixing[block, block] = whitening
        names += [name for name, keep in zip(columns, kept, strict=True) if keep]
        terms += [place] * len(whitening)
        loadings.append(whitening.T @ named[kept])
    if not names:
        raise Refusal("the variable of its random slope is 0 in every row.")
    groupings = [formula.groupings.index(formula.random[term].grouping) for term in terms]
    return RandomEffects(
        np.array(names),
        np.array(groupings),
        np.array(terms),
        np.vstack(loadings),
        mixing[: len(names), : len(names)],
    )


def values(loadings: Array, x: Matrix) -> Array:
    z, varying = np.repeat(loadings[:, :1], x.rows, axis=1), loadings[:, 1:].any(axis=1)
    if varying.any():
        z[varying] += x.times(loadings[varying, 1:])
    return z


def _columns(design: Design, random: RandomTerm) -> dict[str, Array]:
    """By name, as loadings. A factor has all its levels only where its groups have no intercept."""
    formula, unit = design.formula, np.eye(1, len(design.names) + 1)[0]
    columns = {INTERCEPT: unit} if random.intercept else {}
    has_baseline = any(t.intercept for t in formula.random if t.grouping == random.grouping)
    for term in random.terms:
        places = np.flatnonzero(design.term_of == formula.terms.index(term)).tolist()
        own = {design.names[place]: np.roll(unit, place + 1) for place in places}
        if len(term) == 1 and (levels := design.levels(term[0])):
            first = f"{term[0]}{levels[0]}"
            own.pop(first, None)
            if not has_baseline:
                own, has_baseline = {first: unit - sum(own.values())} | own, True
        columns |= own
    return columns


def mixed_problem(data: Patterns, spec: Spec, effects: RandomEffects) -> MixedProblem:
    used, grouping_of = np.unique(effects.effect_groupings, return_inverse=True)
    return MixedProblem(
        problem_of(data, family_named(spec.family, spec.link), spec),
        values(effects.loadings, data.rows.x),
        effects.triangles,
        [data.groups(data.design.formula.groupings[each]) for each in used],
        grouping_of,
    )


class Resampler:
    """Folds and replicates weigh the sample's whole groups. One that is drawn twice becomes two,
    as do the groups within it; a group that it only crosses gets more rows."""

    def __init__(self, data: Patterns, problem: MixedProblem) -> None:
        self.problem, self.people = problem, data.collapse(data.sample.expanded.weights)
        whole = data.sample.whole_groups
        self.within = [
            whole is not None and is_nested(data.to_rows(groups), whole)
            for groups in problem.groupings
        ]

    def under(self, weights: Array) -> MixedProblem:
        problem = replace(self.problem, fixed=replace(self.problem.fixed, weights=weights))
        copies = np.rint(weights / np.where(self.people > 0, self.people, 1)).astype(np.intp)
        if copies.max() <= 1 or not any(self.within):
            return problem
        rows = np.repeat(np.arange(len(copies)), copies)
        copy = np.arange(len(rows)) - (np.cumsum(copies) - copies)[rows]
        drawn = self.problem.take(rows)
        groupings = [
            groups + (groups.max() + 1) * copy * within
            for groups, within in zip(drawn.groupings, self.within, strict=True)
        ]
        fixed = replace(drawn.fixed, weights=self.people[rows])
        return replace(drawn, fixed=fixed, groupings=groupings)
