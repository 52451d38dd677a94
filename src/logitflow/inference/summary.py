"""A model in words and rounded numbers, for a notebook or a job's log."""

from math import isnan
from typing import NamedTuple

from logitflow.errors import quoted
from logitflow.inference.coefficients import parameter_estimates
from logitflow.models.model import Model
from logitflow.models.records import Parameter
from logitflow.results.tables import Row, Table

ONLY_RELATIVE = (
    "A conditional model has no risks. These are relative log-odds: the difference between two "
    "rows of one matched set is the log of their odds ratio."
)


class Summary(NamedTuple):
    formula: str
    about: str
    cells: list[list[str]]  # the coefficients, under their titles
    variances: list[str]
    notes: list[str]


def warnings(model: Model) -> list[str]:
    """What a reader of the coefficients must know."""
    fit, found = model.fit, []
    names = [each.name if each.kind != "variance" else "" for each in model.parameters]
    if separated := [
        name for name, flag in zip(names, fit.separated, strict=True) if flag and name
    ]:
        has_firth = "firth" in model.spec.kind.methods
        remedy = "use method: firth" if has_firth else "merge rare levels or drop the term"
        found.append(
            f"Separation: {quoted(separated)} predicts the outcome perfectly in some rows, so its "
            f"estimate is infinite. For a finite estimate, {remedy}."
        )
    if aliased := [name for name, flag in zip(names, fit.aliased, strict=True) if flag and name]:
        cause = "repeats what earlier terms say"
        if model.spec.sets:
            cause = f"is the same within each set, as what was matched on is, or {cause}"
        found.append(f"Aliased: {quoted(aliased)} {cause}, and has no estimate.")
    if (alone := model.trusted.unreplicated) is not None:
        terms = [name for name, change in zip(names, alone, strict=True) if change]
        found.append(f"No error: one cluster alone identifies {quoted(terms)}.")
    if singular := [" | ".join(each) for each in fit.singular_terms]:
        found.append(
            f"Singular fit: {quoted(singular)} shows no variance of its own. That is the estimate, "
            "and the coefficients stand."
        )
    if model.overdispersed:
        found.append(
            "Overdispersion: the counts vary more than the family allows. Use the robust errors."
        )
    return found


def summary(model: Model, table: Table) -> Summary:
    stats, link, level = model.likelihood, model.spec.link_function.name, model.level
    columns = {
        "estimate": "estimate",
        "std_error": "std. error",
        "statistic": "statistic",
        "p_value": "p",
    }
    columns |= {"conf_low": f"{50 - 50 * level:g}%", "conf_high": f"{50 + 50 * level:g}%"}
    if link in ("logit", "log"):
        columns["exp_estimate"] = "odds ratio" if link == "logit" else "ratio"
    if not model.fit.has_errors:
        columns = {key: title for key, title in columns.items() if key.endswith("estimate")}
    if model.overdispersed:
        columns["std_error"] = "robust error"
        robust = parameter_estimates(model, model.overdispersed).table(level)
        table = [row | each for row, each in zip(table, robust, strict=True)]
    cells = [["", *columns.values()]]
    cells += [
        [_name(row), *("" if isnan(row[key]) else f"{row[key]:.5g}" for key in columns)]
        for row in table
    ]

    about = [f"{model.spec.family} family", f"{link} link", f"n = {model.training.n:,}"]
    classes = model.training.classes
    if model.spec.family == "ordinal":
        about.append(f"classes: {' < '.join(classes)}; a positive slope favours the higher")
    elif model.predicted_classes:
        about.append(f"each class against {classes[0]}")
    elif len(classes) == 2:
        about.append(f"event: {classes[1]}")
    if model.spec.sets:
        about.append("conditional on the matched sets")
    elif model.design.formula.random:
        about.append("coefficients within a group")
    if model.spec.method == "firth":
        about.append("Firth's method")
    if not model.fit.has_errors:
        penalty = getattr(model.fit, "penalty", None)
        about.append(model.spec.method + ("" if penalty is None else f", penalty {penalty:.4g}"))
    elif model.is_robust:
        about.append("robust errors")
    if model.datasets:
        about.append(f"pooled over {len(model.datasets)} imputed data sets")
    criteria = "" if isnan(model.aic) else f", AIC {model.aic:.2f}, BIC {model.bic:.2f}"
    closing = [
        f"Deviance {stats.deviance:.2f} on {model.df_residual:,} df (null: "
        f"{stats.null_deviance:.2f})",
        f"Log-likelihood {stats.log_lik:.3f}{criteria}; {model.fit.iterations} iterations",
    ]
    if not model.fit.has_errors:
        closing = [
            f"Deviance {stats.deviance:.2f} (null: {stats.null_deviance:.2f})",
            "The usual errors, tests and AIC do not hold after shrinkage or selection.",
        ]
    if model.training.is_quasi:
        closing = ["The outcome is 0/1, so this family gives no likelihood or AIC."]
    variances = []
    for row in model.variances:
        name = " ".join(filter(None, (row["parameter"], row["group"], row["term"])))
        limits = f" ({row['conf_low']:.4g} to {row['conf_high']:.4g})"
        variances.append(f"{name}: {row['estimate']:.5g}{'' if isnan(row['conf_low']) else limits}")
    notes = [*closing, *warnings(model)]
    return Summary(model.spec.formula, ", ".join(about), cells, variances, notes)


def _name(row: Row) -> str:
    return Parameter(row["term"], row.get("class", "")).name
