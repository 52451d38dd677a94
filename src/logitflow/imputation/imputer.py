"""From a sample with gaps and the study's formulas to imputed data sets."""

from collections.abc import Callable, Iterable, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import cached_property

import numpy as np

from logitflow import limits
from logitflow.catalogue import outcome_kind
from logitflow.columns.column import Categories, is_missing
from logitflow.columns.distinct import all_patterns
from logitflow.data.lineage import Lineage
from logitflow.data.sample import Sample, design_codes
from logitflow.errors import Refusal, UnknownColumn
from logitflow.formula.design import Design
from logitflow.imputation.chains import Chains, Training, starting_values, undefined
from logitflow.imputation.equations import ColumnEquation, OutcomeEquation, Predictors
from logitflow.imputation.imputed import Imputed
from logitflow.imputation.model import ImputationModel, feature_places
from logitflow.imputation.regressions import Streams
from logitflow.imputation.terms import Terms, Values, is_defined
from logitflow.imputation.variables import PER_VALUE, Variable
from logitflow.numerics.arrays import Array
from logitflow.syntax.terms import Formula, parse_formula
from logitflow.syntax.tree import Call, Name, Node
from logitflow.syntax.uses import factored

_CYCLES = (10, 50)
_AGREEMENTS = 10  # where chance would have had as many rows differ from their cluster


class Imputer:
    """What is learnt once for a study, and sees no outcome: terms, knots and levels."""

    def __init__(
        self, sample: Sample, formulas: Iterable[str], auxiliary: Sequence[str] = (), seed: int = 0
    ) -> None:
        self.sample, self.seed = sample, seed
        self._formulas = [parse_formula(text, sample.account.others) for text in formulas]
        self._check_auxiliary(auxiliary)
        for formula in self._formulas:
            _check_structure(formula)
        # Auxiliary columns and offsets are terms too: the outcome may depend on them in any way.
        union = [term for each in self._formulas for term in each.terms]
        union += [(node,) for each in self._formulas for node in each.offsets]
        union += [(Name(name),) for name in auxiliary]
        nodes = list(dict.fromkeys(node for term in union for node in term))
        self._terms = terms = self._learn_terms(nodes)
        self._union = list({frozenset(each): tuple(map(str, each)) for each in union}.values())
        if not nodes:
            raise Refusal("the models have no predictors, so there is nothing to impute.")
        needed = terms.behind(name for each in self._formulas for name in each.columns)
        self._wanted = [name for name in terms.columns if name in needed]
        self._factors = {name for name, outline in terms.columns.items() if outline}
        self._factors.update(*map(factored, nodes))
        self._given = terms.encoded(sample.frame, len(sample))
        self._gaps = {
            name: gap for name, each in self._given.items() if (gap := np.isnan(each)).any()
        }
        self._incomplete = [name for name in terms.roots if name in self._gaps]
        for name in self._incomplete:
            self._check_column(name)
        self._values = terms.follow(self._given | self._shared_by_groups(), terms.followers)

    @property
    def cycles(self) -> int:
        """A chain forgets its start at about the rate of the largest share of gaps."""
        share = max((gap.mean() for gap in self._gaps.values()), default=0.5)
        return int(np.clip(np.log(0.001) / np.log(share), *_CYCLES))

    def design(self, formula: str) -> Design:
        """The one set of knots and levels for all of a model's data sets."""
        frame = self._terms.decoded(self._start, self._terms.columns)
        scope = self._terms.scope(frame, len(self.sample), self.sample.frequencies)
        own = parse_formula(formula, self.sample.account.others)
        calls = {str(each) for node in (*own.components, *own.offsets) for each in node.walk()}
        memory = deepcopy({key: each for key, each in scope.memory.items() if key in calls})
        scope = replace(scope, memory=memory, words=self.sample.account.words, training=True)
        return Design.learn(formula, self.sample.account.others, scope)[0]

    def impute(
        self,
        datasets: Iterable[int],
        weights: Array | None = None,
        replicate: Sequence[int] = (),
        cycles: int | None = None,
        progress: Callable[[int], object] = lambda _: None,
    ) -> Imputed:
        """The data sets with these indexes, each the same whichever others are asked for.

        `weights` count how often each row is among the training rows. One with none is filled in by
        the imputation model, and its outcome is never read. `replicate` gives a fold or a replicate
        random streams of its own. `progress` hears how many more data sets are done.
        """
        weights = np.ones(len(self.sample)) if weights is None else np.asarray(weights, float)
        key, indexes = (self.seed, len(replicate), *replicate), list(map(int, datasets))
        training, batches = self._training(weights, (*key, 0)), []
        for at in range(0, len(indexes), training.batch_size):
            batch = indexes[at : at + training.batch_size]
            chains = Chains(training, Streams([(*key, index + 1) for index in batch]))
            traces = _run(chains, cycles or self.cycles)
            model = ImputationModel.learn(chains, self._wanted, self.seed, batch)
            values = {
                name: chains.values[name][:, gap[weights > 0]] for name, gap in self._gaps.items()
            }
            batches.append(Imputed(values, traces, model))
            progress(len(batch))
        return self._with_held_out(Imputed.join(batches), weights > 0)

    def _with_held_out(self, imputed: Imputed, trained: Array) -> Imputed:
        held_out = {name: each[~trained] for name, each in self._given.items()}
        drawn, values = imputed.model.draw(held_out, self._gaps), dict(imputed.values)
        for name, each in drawn.items():
            inside = trained[self._gaps[name]]
            values[name] = np.empty((len(each), len(inside)))
            values[name][:, inside] = imputed.values[name]
            # Where the model finds no value that suits every term, the start has one.
            start = self._start[name][self._gaps[name] & ~trained] if np.isnan(each).any() else 0
            values[name][:, ~inside] = np.where(np.isnan(each), start, each)
        return replace(imputed, values=values)

    @cached_property
    def _start(self) -> Values:
        return starting_values(self._terms, self._values, [0])

    def _training(self, counts: Array, seed: Sequence[int]) -> Training:
        sample, terms, rows = self.sample, self._terms, np.flatnonzero(counts > 0)
        values = {name: each[rows] for name, each in self._values.items()}
        variables = {}
        for name in terms.roots:
            if not len(observed := values[name][~np.isnan(values[name])]):
                raise Refusal(
                    f"'{name}' is missing in every training row, so it cannot be imputed."
                )
            variables[name] = Variable.learn(observed, name in self._factors)
        start = starting_values(terms, values, seed)
        if not is_defined(evaluated := terms.evaluate(start, terms.components), len(rows)).all():
            raise undefined(evaluated)
        y = np.array([each[rows] for each in (sample.y, sample.trials) if each is not None])
        weights, design = self._weighting(rows, counts[rows], y[0])
        wide = self._wide_factors()
        groups = [each[rows] for each in self._groups] + [evaluated[text][0] for text in wide]
        groups = [np.unique(each, return_inverse=True)[1] for each in groups]
        # Groups that fix the outcome, such as a case-control study's strata, would hide its model.
        groups = [each for each in groups if each.any() and not _is_constant_within(y[0], each)]
        columns = [each for name in variables for each in variables[name].features(start[name])]
        features = Predictors.of([*columns, *design], len(rows))
        own = {name: places + 1 for name, places in feature_places(variables).items()}
        kind = outcome_kind(sample.roles.family, sample.roles.event, sample.roles.trials)
        union = [term for term in self._union if not set(term).intersection(wide)]
        outcome = OutcomeEquation.learn(kind, y, terms, union, start, design)
        equations = {
            name: ColumnEquation.learn(variable, values[name], features, own[name])
            for name, variable in variables.items()
            if np.isnan(values[name]).any()
        }
        return Training(
            terms, values, start, weights, groups, variables, features, own, outcome, equations
        )

    def _weighting(self, rows: Array, counts: Array, y: Array) -> tuple[Array, list[Array]]:
        """The regressions' weights, and the predictors that the design adds. Sampling weights are
        scaled to Kish's effective size, and their log is a predictor unless it is the outcome's."""
        if not self.sample.roles.sampled:
            return counts * self.sample.weights[rows], []
        weights = self.sample.weights[rows]
        distinct, groups = np.unique(weights, return_inverse=True)
        by_outcome = len(distinct) < len(rows) / 2 and _is_constant_within(y, groups)
        scaled = counts * weights * (counts @ weights) / (counts @ weights**2)
        return scaled, [] if by_outcome else [np.log(weights)]

    @cached_property
    def _clusters(self) -> list[Array]:
        """The design's, and the models' own groups."""
        sample, groupings = self.sample, (g for each in self._formulas for g in each.groupings)
        found = [
            all_patterns([sample.frame[name] for name in grouping])[1]
            for grouping in dict.fromkeys(groupings)
            if grouping != (sample.roles.cluster,)
        ]
        clusters = design_codes(sample.frame, sample.roles, len(sample))[1]
        return found if clusters is None else [clusters, *found]

    @cached_property
    def _groups(self) -> list[Array]:
        """Each has a random intercept in every equation."""
        return [
            design_codes(self.sample.frame, self.sample.roles, len(self.sample))[0],
            *self._clusters,
        ]

    def _wide_factors(self) -> list[str]:
        """Complete ones with many levels, which enter as groups."""
        moving = {text for name in self._gaps for text in self._terms.readers[name]}
        return [
            text
            for text, outline in self._terms.components.items()
            if outline and len(outline["levels"]) > limits.CLASSES and text not in moving
        ]

    def _shared_by_groups(self) -> Values:
        """A column that describes a whole cluster takes the value of its cluster's other rows."""
        found = {}
        for name in self._incomplete:
            values, seen = self._given[name], ~self._gaps[name]
            for groups in self._clusters:
                shared = np.full(groups.max() + 1, np.nan)
                shared[groups[seen]] = values[seen]
                repeats = seen.sum() - np.isfinite(shared).sum()
                if repeats and _is_constant_within(values[seen], groups[seen]):
                    commonest = np.unique(values[seen], return_counts=True)[1].max() / seen.sum()
                    if repeats * (1 - commonest) < _AGREEMENTS:
                        continue
                    if np.isnan(shared).any():
                        raise Refusal(
                            f"'{name}' describes whole clusters, and {np.isnan(shared).sum():,} of "
                            "them have no value. Imputing it row by row would give one cluster "
                            "several. Fill it in, leave it out, or data.filter those clusters."
                        )
                    found[name] = shared[groups]
        return found

    def _learn_terms(self, nodes: list[Node]) -> Terms:
        frame = self.sample.frame
        for name in dict.fromkeys(name for node in nodes for name in node.columns()):
            if is_missing(frame[name]).all():
                raise Refusal(
                    f"'{name}' is missing in every row, so it cannot be imputed. Leave it out."
                )
        for call in (each for node in nodes for each in node.walk() if isinstance(each, Call)):
            if call.function == "is.na" and any(
                is_missing(frame[name]).any() for name in call.columns()
            ):
                raise Refusal(
                    f"{call} would be FALSE in every row once the gaps are imputed. Leave it out, "
                    "or compute it under data.derive."
                )
        return Terms.learn(self.sample, nodes)

    def _check_auxiliary(self, auxiliary: Sequence[str]) -> None:
        sample, lineage = self.sample, Lineage(self.sample.recipe)

        def origins(*names: str) -> set[str]:
            return {each for name in names for each in (name, *lineage.ancestors(name))}

        # A source that the models use, such as the baseline of a change, is known beforehand.
        known = origins(*(name for each in self._formulas for name in each.columns))
        withheld = origins(sample.roles.outcome) - known | {sample.roles.outcome}
        for name in auxiliary:
            if name not in sample.frame:
                raise UnknownColumn(name, sample.account.columns)
            if origins(name) & withheld:
                raise Refusal(
                    f"the auxiliary column '{name}' holds the outcome, or what it is derived from, "
                    "which would then reach the rows that test the model. Leave it out: imputation "
                    "already uses the outcome."
                )
            column = sample.frame[name]
            if name not in known and isinstance(column, Categories):
                count = len(column.levels)
                if column.kind == "date" or count > max(limits.CLASSES, len(sample) / PER_VALUE):
                    raise Refusal(
                        f"the auxiliary column '{name}' has {count:,} levels or dates, which tell "
                        "little of the gaps and would all be saved with the model. Make a number "
                        "or a few groups of it under data.derive, or leave it out."
                    )

    def _check_column(self, name: str) -> None:
        gap, outline = self._gaps[name], self._terms.columns[name]
        if outline and outline["kind"] == "date":
            raise Refusal(
                f"'{name}' holds dates, which are not imputed. Under data.derive, make a number of "
                "it, such as the days since another date, and use that."
            )
        if (
            name in self._factors
            and (count := len(np.unique(self._given[name][~gap]))) > limits.CLASSES
        ):
            raise Refusal(
                f"'{name}' has gaps and {count:,} levels, past the limit of {limits.CLASSES} for "
                "imputing. Group its levels under data.derive or, if it is an identifier, leave "
                "it out."
            )
        if (counts := self.sample.frequencies) is not None and (counts[gap] > 1).any():
            raise Refusal(
                f"'{name}' has a gap in a row that stands for several people, who need not share "
                "one value. Give each of them a row."
            )


def _check_structure(formula: Formula) -> None:
    if formula.sets or any(each.terms for each in formula.random):
        what = "matched sets" if formula.sets else "random slopes"
        raise Refusal(
            f"imputation has no model for {what}, and one that ignored them would bias the "
            "estimates. Analyse the complete rows instead."
        )


def _is_constant_within(values: Array, groups: Array) -> bool:
    one = np.zeros(groups.max() + 1)
    one[groups] = values
    return bool((one[groups] == values).all())


def _run(chains: Chains, cycles: int) -> dict[str, Array]:
    """Returns the traces."""
    equations, columns = chains.training.equations, chains.training.terms.columns
    traces = {name: np.empty((chains.count, cycles, 2)) for name in equations}
    commonest = {
        name: np.bincount(each.observed.astype(np.intp)).argmax()
        for name, each in equations.items()
        if columns[name]
    }
    for cycle in range(cycles if equations else 0):
        chains.cycle()
        for name, each in equations.items():
            values = np.ascontiguousarray(chains.values[name][:, each.gaps])
            values = values == commonest[name] if name in commonest else values
            traces[name][:, cycle] = np.transpose([values.mean(axis=1), values.std(axis=1)])
    return traces
