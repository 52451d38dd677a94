"""The findings on prediction: on which rows, how well a model ranks, and how true its risks are."""

from math import isfinite, isnan, log, nan

from logitflow.checks import answers, choices, of_model
from logitflow.presentation.language import N_
from logitflow.presentation.report import grouped
from logitflow.presentation.results import Results
from logitflow.presentation.subgroups import Subgroup, subgroups
from logitflow.presentation.vocabulary import auc_band
from logitflow.results.tables import Row

_PLACES = {
    "test": N_("On the {rows} test rows"),
    "cv": N_("In cross-validation on the {rows} training rows"),
    "optimism_corrected": N_("On the {rows} training rows, corrected for optimism"),
    "apparent": N_("On its own {rows} training rows, which flatter it"),
}
_ROWS = {
    "test": N_("On the test rows"),
    "cv": N_("In cross-validation"),
    "optimism_corrected": N_("Corrected for optimism"),
    "apparent": N_("On the same rows"),
}
_MOST_COLUMNS = _MOST_SCORES = 3


def who_was_tested(results: Results) -> str:
    _, test = results.language, results.row("test")
    if not test:
        return ""
    read, analysed = (_.count(test["steps"][at]["rows"]) for at in (0, -1))
    condition = results.study["validation"]["test"]
    training = _.count(results.account["steps"][-1]["rows"])
    sentences = [
        _("Those {rows} rows are the training rows.", rows=training),
        _(
            "Another {rows}, with {condition}, are held out as test rows.",
            rows=read,
            condition=condition,
        )
        if condition
        else _("A second file has {rows} test rows.", rows=read),
        _("All of them are analysed.")
        if read == analysed
        else _("Of these, {analysed} are analysed.", analysed=analysed),
    ]
    if results.two_classes:
        event = results.rows("descriptives", variable=results.outcome["column"], group="test")[1]
        share = _.percent(event["percent"] / 100)
        share = _("{share} when weighted", share=share) if results.sampled else share
        sentences.append(
            _("They hold {count} events ({share}).", count=_.count(event["n"]), share=share)
        )
    if shared := test["shared_clusters"]:
        sentences.append(
            _(
                "Of their {clusters} clusters, {shared} have training rows too, so the test does "
                "not show how a model does in new clusters.",
                clusters=_.count(test["clusters"] or shared),
                shared=_.count(shared),
            )
        )
    return " ".join(sentences)


def prediction(results: Results, model: str) -> list[str]:
    _ = results.language
    if model not in results.predicting:
        none = _("No model does clearly better than predicting the same for everyone.")
        if results.models[model]["offsets"]:
            none = _("No model does clearly better than predicting from the offset alone.")
        return [none] if results.predicting else []
    sample, metric = choices.headline_metric(results, model)
    fixed = results.models[model]["is_fixed"]
    if fixed and sample == "cv":
        sample = "apparent"
    found = {row["metric"]: row for row in results.rows("performance", model=model, sample=sample)}
    values = {"where": _place(results, sample, fixed), "model": _.quote(model)}
    if results.is_matched:
        return [grouped.prediction(results, model, values["where"])]
    if results.several_classes:
        return [_of_classes(results, model, sample, values)]
    if metric == "auc":
        sentences = [_discrimination(results, found["auc"], values)]
    else:
        error = _.number(found[metric]["estimate"])
        sentences = [
            _("{where}, {model} has a root mean squared error of {value}.", value=error, **values)
        ]
    if sample == "cv" and metric == "auc" and results.study["validation"]["fold_column"]:
        sentences.append(_("That compares only cases in the same fold."))
    if sample != "apparent" and not fixed:
        own = results.metric(model, "apparent", metric)
        own_text = _.fixed(own) if metric == "auc" else _.number(own)
        sentences.append(
            _("On the rows that it was fitted to, the figure is {value}.", value=own_text)
        )
    if sample == "apparent" and not fixed:  # there the fit forces a good calibration
        return [" ".join(sentences), _across_subgroups(results, model)]
    calibration = [_level(results, found, sample), _slope(results, found, sample)]
    return [
        " ".join(sentences),
        " ".join(filter(None, calibration)),
        _across_subgroups(results, model),
    ]


def given_scores(results: Results, featured: str) -> list[str]:
    """A published score is there to be validated, whichever model the findings are about."""
    scores = [name for name in results.predicting if results.models[name]["is_fixed"]]
    others = [name for name in scores if name != featured][:_MOST_SCORES]
    return [" ".join(prediction(results, name)[:2]) for name in others]


def enough_rows(results: Results, model: str) -> str:
    """Whether another sample would give much the same model."""
    _, sentences = results.language, []
    for row in of_model.sample_size(results, model):
        if row["status"] != "not_run":
            sentences.append(
                _(
                    "For its {parameters} candidate parameters and an overall risk of {risk}, the "
                    "criteria of Riley et al. (2019) ask for {required} observations, and it has "
                    "{n}.",
                    parameters=_.count(row["evidence"]["parameters"]),
                    risk=_.percent(row["evidence"]["risk"]),
                    required=_.count(row["statistic"]),
                    n=_.count(row["evidence"]["n"]),
                )
            )
    if moves := results.row("instability", model=model):
        words = results.outcome_words
        sentences.append(
            _(
                "When the model is made again from a bootstrap sample, a prediction moves by "
                "{amount} on average.",
                amount=_(words.amount, size=_.number(words.effect_unit * moves["mean_shift"], 2)),
            )
        )
    return " ".join(sentences)


def _of_classes(results: Results, model: str, sample: str, values: dict[str, str]) -> str:
    """The log-loss beside that of the classes' shares, and each class's AUC."""
    _, group = results.language, "test" if sample == "test" else "overall"
    trained, judged = (
        [row["percent"] / 100 for row in results.rows("descriptives", **wanted)]
        for wanted in (
            {"variable": results.outcome["column"], "group": g} for g in ("overall", group)
        )
    )
    baseline = -sum(share * log(known) for share, known in zip(judged, trained, strict=True))
    loss = _(
        "{where}, {model} has a log-loss of {value}, against {baseline} for the classes' shares "
        "alone; lower is better.",
        value=_.fixed(results.metric(model, sample, "log_loss")),
        baseline=_.fixed(baseline),
        **values,
    )
    aucs = [
        _(
            "{amount} for {name}",
            amount=_with_interval(results, row, 2),
            name=_.quote(results.level(row["class"])),
        )
        for row in results.rows("performance", model=model, sample=sample, metric="auc")
        if not isnan(row["estimate"])
    ]
    each = _("Against the other classes, the AUC is {values}; 0.5 is chance.", values=_.join(aucs))
    return f"{loss} {each}" if aucs else loss


def _across_subgroups(results: Results, model: str) -> str:
    """A model can be right on average, and wrong in every group."""
    _, sentences = results.language, []
    for heading, groups in list(subgroups(results, model).items())[:_MOST_COLUMNS]:
        large = [group for group in groups if answers.is_large_enough(group.n, group.events)]
        auc, level = (_range(results, large, each) for each in ("auc", "observed_expected"))
        if not (auc and level):
            continue
        sentences.append(
            _(
                "By {column}, the AUC runs from {auc}, and observed to expected from {level}.",
                column=heading,
                auc=auc,
                level=level,
            )
        )
        if len(large) < len(groups):
            sentences.append(
                _(
                    "That leaves out groups with under {count} cases of a class.",
                    count=answers.FEWEST_OF_A_CLASS,
                )
            )
    if sentences:
        sentences.append(_("Groups also differ by chance: see their intervals under Validation."))
    return " ".join(sentences)


def _range(results: Results, groups: list[Subgroup], metric: str) -> str:
    _ = results.language
    values = ((group.metrics.get(metric, {}).get("estimate", nan), group.name) for group in groups)
    if len(known := sorted(each for each in values if not isnan(each[0]))) < 2:
        return ""
    return _.span(*(f"{_.fixed(value, 2)} ({name})" for value, name in (known[0], known[-1])))


def _place(results: Results, sample: str, fixed: bool) -> str:
    _ = results.language
    account = results.row("test") if sample == "test" else results.account
    rows = _.count(account["steps"][-1]["rows"])
    if fixed and sample != "test":
        return _("On the {rows} rows, to which nothing was fitted", rows=rows)
    if sample == "cv" and (column := results.study["validation"]["fold_column"]):
        return _(
            "On the {rows} training rows, holding out each {column} in turn",
            rows=rows,
            column=_.quote(results.label(column)),
        )
    return _(_PLACES[sample], rows=rows)


def _discrimination(results: Results, row: Row, values: dict[str, str]) -> str:
    _, auc = results.language, row["estimate"]
    if row["conf_high"] < 0.5:
        verdict = _("it ranks the cases the wrong way round")
    elif row["conf_low"] <= 0.5:
        verdict = _("it is not clearly better than chance at ranking the cases")
    else:
        verdict = _("its discrimination is {band}", band=_(auc_band(auc)))
    return _(
        "{where}, {model} has an AUC of {value}: {verdict}.",
        value=_with_interval(results, row, 3),
        verdict=verdict,
        **values,
    )


def _level(results: Results, found: dict[str, Row], sample: str) -> str:
    _, row = results.language, found.get("observed_expected", {})
    if isnan(row.get("estimate", nan)):
        return ""
    values = {"where": _(_ROWS[sample]), "value": _with_interval(results, row, 2)}
    ratio = _(
        "{where}, the ratio of observed to expected events is {value}, where 1 is ideal", **values
    )
    if sample == "cv":
        return _(
            "{ratio}; but folds of one sample, taken together, give about 1 for any model.",
            ratio=ratio,
        )
    too_high, too_low = _("it predicts too many events"), _("it predicts too few events")
    return _with_verdict(ratio, row, too_high, too_low, _("its level is not clearly off"))


def _slope(results: Results, found: dict[str, Row], sample: str) -> str:
    _ = results.language
    pooled, within = found.get("calibration_slope", {}), found.get("calibration_slope_within", {})
    row = pooled if isnan(within.get("estimate", nan)) else within
    if not isfinite(row.get("estimate", nan)):
        return ""
    value = _with_interval(results, row, 2)
    if row is within:
        slope = _("Within folds, the calibration slope is {value}, where 1 is ideal", value=value)
    elif "observed_expected" in found:
        slope = _("The calibration slope there is {value}, where 1 is ideal", value=value)
    else:
        slope = _(
            "{where}, the calibration slope is {value}, where 1 is ideal",
            where=_(_ROWS[sample]),
            value=value,
        )
    sentence = _with_verdict(
        slope,
        row,
        _("its risks vary too much from case to case")
        if row["estimate"] > 0
        else _("higher risks do not go with more events"),
        _("its risks vary too little from case to case"),
        _("the spread of its risks is not clearly off"),
    )
    if row is not within:
        return sentence
    return f"{sentence} " + _(
        "Pooled over the folds it is {value}, which also reflects how their levels differ.",
        value=_.fixed(pooled["estimate"], 2),
    )


def _with_interval(results: Results, row: Row, decimals: int) -> str:
    _ = results.language
    if any(round(row[key], decimals) == 1 for key in ("conf_low", "conf_high")):
        decimals = 3  # which side of 1 the limit is on
    value, low, high = (
        _.fixed(row[key], decimals) for key in ("estimate", "conf_low", "conf_high")
    )
    return value if isnan(row["conf_low"]) else f"{value} ({results.limits(low, high)})"


def _with_verdict(statement: str, row: Row, under_one: str, over_one: str, unclear: str) -> str:
    if isnan(row["conf_low"]):
        return f"{statement}."
    verdict = under_one if row["conf_high"] < 1 else over_one if row["conf_low"] > 1 else unclear
    return f"{statement}: {verdict}."
