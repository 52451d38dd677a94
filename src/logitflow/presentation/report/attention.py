"""What a reader should know before trusting the findings."""

from collections.abc import Iterator
from itertools import pairwise
from math import isnan

from logitflow.presentation import vocabulary
from logitflow.presentation.report.verdict import SIGNIFICANT
from logitflow.presentation.results import Results
from logitflow.syntax.parser import parse

# Conventional rules of thumb
_LOST_SHARE, _EVENTS_PER_PARAMETER, _INFLATION, _COOK, _SLOPE = 0.05, 10, 10, 1, 0.8


def attention(results: Results) -> list[str]:
    items = list(_of_the_data(results))
    for model in results.models:
        items += [
            f"{results.language.quote(model)}: {text}" for text in _of_a_model(results, model)
        ]
    return items


def _of_the_data(results: Results) -> Iterator[str]:
    _, steps = results.language, results.account["steps"]
    losses = [
        (before["rows"] - step["rows"], step["column"])
        for before, step in pairwise(steps)
        if step["step"] == "missing"
    ]
    lost = sum(count for count, __ in losses)
    if (share := lost / (lost + steps[-1]["rows"])) > _LOST_SHARE:
        worst = _.quote(results.label(max(losses)[1]))
        yield _(
            "{count} rows ({share}) were left out for missing values, most of them in {column}. "
            "If they differ from the rest, the results may be biased.",
            count=_.count(lost),
            share=_.percent(share),
            column=worst,
        )
    if any(isnan(row["p_value"]) for row in results.nested_tests.values()):
        yield _(
            "Some nested models could not be tested: robust tests need more clusters than "
            "terms, and finite estimates that have errors."
        )
    if unknown := [
        name for name in results.study["data"]["labels"] if name not in results.account["columns"]
    ]:
        yield _(
            "data.labels names {columns}, which the data does not have.",
            columns=_.join(map(_.quote, unknown)),
        )
    validation, folds = results.study["validation"], results.bundle["folds"]
    if not validation["fold_column"] and folds < validation["folds"]:
        yield (
            _(
                "There are too few events or clusters for {asked} folds, so "
                "cross-validation used {folds}.",
                asked=validation["folds"],
                folds=folds,
            )
            if folds
            else _("There are too few events or clusters for cross-validation.")
        )


def _of_a_model(results: Results, model: str) -> Iterator[str]:
    _, outline = results.language, results.models[model]
    terms = list(zip(results.rows("coefficients", model=model), outline["parts"], strict=True))

    def having(status: str) -> str:
        return _.join(
            _.quote(results.term(parts)) for row, parts in terms if row["status"] == status
        )

    if names := having("separated"):
        yield _(
            "there is no finite estimate for {terms}, because some rows are predicted perfectly "
            "(separation). For finite estimates, use method: firth.",
            terms=names,
        )
    if names := having("aliased"):
        yield _(
            "there is no estimate for {terms}, because earlier terms carry the same "
            "information, or no row has that combination.",
            terms=names,
        )
    if alone := [
        parts for row, parts in terms if row["status"] == "ok" and isnan(row["std_error"])
    ]:
        yield _(
            "there is no error for {terms}, which one cluster alone identifies.",
            terms=_.join(_.quote(results.term(parts)) for parts in alone),
        )
    if not outline["has_predictors"] and results.predicting:
        return  # a baseline is not expected to fit
    if outline["overdispersed"]:
        yield _(
            "the counts vary more than the model allows (overdispersion), so its own errors are "
            "too narrow. This report uses robust errors throughout."
        )
    elif (test := results.fit_test(model)) and test["p_value"] < SIGNIFICANT:
        yield _(
            "it does not fit the data well ({test}, {p}). A term, an interaction or a curve may "
            "be missing.",
            test=_(vocabulary.TESTS[test["test"]]),
            p=_.p_phrase(test["p_value"]),
        )
    if (events := outline["events_per_parameter"]) is not None and events < _EVENTS_PER_PARAMETER:
        yield _(
            "it has only {count} events per parameter, so it may be overfitted.",
            count=_.fixed(events, 1),
        )
    slopes = (
        results.metric(model, sample, "calibration_slope")
        for sample in ("test", "optimism_corrected", "cv")
    )
    if (slope := next((each for each in slopes if each is not None), 1)) < _SLOPE:
        yield _(
            "its predictions do not hold up on new data (calibration slope {value}).",
            value=_.fixed(slope, 2),
        )
    if names := _.join(_.quote(results.expression(term)) for term in _inflated(results, model)):
        yield _(
            "other terms nearly determine {terms} (variance inflation above 10), so separate "
            "effects are imprecise.",
            terms=names,
        )
    if (cook := results.row("pictures", model=model)["influence"]["largest_cook"]) > _COOK:
        yield _(
            "at least one row has great influence (Cook's distance {value}). predictions.csv "
            "shows which.",
            value=_.number(cook),
        )
    for row in results.rows("resampling", model=model):
        if any(row[key] for key in ("separated", "lost_level", "one_class", "not_converged")):
            yield _(
                "some folds or replicates needed a special rule. The section on validation "
                "counts them."
            )
            break


def _inflated(results: Results, model: str) -> list[str]:
    """A variable's powers and interactions are collinear by construction, and harmlessly."""
    rows = results.rows("variance_inflation", model=model)
    uses = [column for row in rows for column in parse(row["term"]).columns()]
    for name, followers in results.row("pictures", model=model)["followers"].items():
        uses += [name, *followers]
    high = [row["term"] for row in rows if row["adjusted"] > _INFLATION]
    return [
        term for term in high if all(uses.count(column) == 1 for column in parse(term).columns())
    ]
