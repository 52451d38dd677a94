"""Each variable alone, in the terms that the study's models give it."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from logitflow.data.lineage import Lineage
from logitflow.errors import within
from logitflow.inference.fitting import fit_model
from logitflow.inference.imputed import fit_pooled
from logitflow.models.model import Fitted
from logitflow.models.patterns import Patterns
from logitflow.models.protocol import Spec
from logitflow.syntax.tree import Chain, Name, Node


def variables_behind(data: Patterns) -> dict[Node, tuple[str, ...]]:
    """By component. A column that is derived from one other alone stands for that one."""
    formula, lineage = data.design.formula, Lineage(data.sample.recipe)
    behind = {name: [name] for name in formula.columns}
    for leader, followers in lineage.followers(formula.columns, data.frame).items():
        for name in behind.keys() & followers:
            behind[name] = [leader, *([] if lineage.is_function_of(name, leader) else behind[name])]
    return {
        node: tuple(sorted({each for name in node.columns() for each in behind[name]}))
        for node in formula.components
    }


def univariable_fits(
    models: Iterable[Fitted], intervals: str, only: str | None = None
) -> Iterator[tuple[str, Fitted]]:
    """By variable, once for each form, family, link and method that the models give it."""
    done: set[Spec] = set()
    for fitted in models:
        for variable, spec in _specs(fitted):
            if spec not in done and only in (None, variable):
                done.add(spec)
                with within(f"publication.univariable, '{spec.formula}'"):
                    yield variable, _fit_like(fitted, spec, intervals)


def _fit_like(fitted: Fitted, spec: Spec, intervals: str) -> Fitted:
    if fitted.datasets:
        return fit_pooled((each.sample for each in fitted.datasets), spec, fitted.model.level)
    return fit_model(fitted.sample, spec, fitted.model.level, intervals)


def _specs(fitted: Fitted) -> Iterator[tuple[str, Spec]]:
    """A variable keeps its square or spline, the offset, and the matched sets or the groups'
    intercepts, but no interaction."""
    formula, spec = fitted.model.design.formula, fitted.model.spec
    if not fitted.model.fit.has_errors:  # alone, there is nothing to choose
        spec = Spec(spec.formula, spec.family, spec.link, robust=spec.robust)
    behind = variables_behind(fitted.data)
    own: dict[tuple[str, ...], list[str]] = {}
    for node, *others in formula.terms:
        if not others:
            text = f"({node})" if isinstance(node, Chain) else str(node)
            own.setdefault(behind[node], []).append(text)
    groups = (":".join(str(Name(name)) for name in each) for each in formula.groupings)
    shared = [f"strata({each})" if formula.sets else f"(1 | {each})" for each in groups]
    shared += map(str, formula.offsets)
    for variables, terms in own.items():
        text = f"{Name(formula.outcome)} ~ {' + '.join([*terms, *shared])}"
        yield ", ".join(variables), replace(spec, formula=text, link=spec.link_function.name)
