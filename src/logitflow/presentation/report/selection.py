"""Words and tables for the models that shrink or select."""

from collections.abc import Iterator
from math import isnan

from logitflow.checks import choices
from logitflow.presentation import vocabulary
from logitflow.presentation.grid import Grid
from logitflow.presentation.manuscript.cells import exponential
from logitflow.presentation.results import Results
from logitflow.presentation.terms import MOST_COEFFICIENTS, Terms, term_of
from logitflow.results.tables import Row

_STEADY = 0.8  # of the replicates


def findings(results: Results, model: str) -> str:
    """What the method kept, and how much of that is luck."""
    _, choice = results.language, results.models[model]["choice"]
    if not choice:
        return ""
    values = {"model": _.quote(model), "method": results.method_name(model)}
    if not choice["selects"]:
        return _("{model} ({method}) keeps every term, and shrinks each towards 0.", **values)
    terms, shares = results.models[model]["terms"], _shares(results, model)
    kept = [term for term in terms if term in shares]

    def names(some: list[str]) -> str:
        return _.join((_.quote(results.term(model, term)) for term in some), most=10)

    values["total"] = _.count(len(terms))
    if not kept:
        return _("{model} ({method}) keeps none of its {total} terms.", **values)
    sentences = [
        _("{model} ({method}) keeps all its terms.", **values)
        if len(kept) == len(terms)
        else _(
            "{model} ({method}) keeps {count} of its {total} terms: {names}.",
            count=_.count(len(kept)),
            names=names(kept),
            **values,
        )
    ]
    if results.datasets:
        sentences.append(_("A term counts as kept if any imputed data set keeps it."))
    steady = _.percent(_STEADY, 0)
    if any(map(isnan, shares.values())):
        sentences.append(_("To see how much that choice owes to chance, set inference.bootstrap."))
    elif shaky := [term for term in kept if shares[term] < _STEADY]:
        sentences.append(
            _(
                "Each coefficient of {names} is kept in under {share} of the bootstrap replicates, "
                "so another sample could well choose otherwise.",
                share=steady,
                names=names(shaky),
            )
        )
    else:
        sentences.append(_("At least {share} of the bootstrap replicates keep each.", share=steady))
    sentences.append(
        _("Being kept does not show that a term matters, nor being dropped that it does not.")
    )
    return " ".join(sentences)


def _shares(results: Results, model: str) -> dict[str, float]:
    """Of the terms kept: how often the replicates keep the steadiest of each one's columns."""
    names = {tuple(parts): term for term, parts in results.models[model]["terms"].items()}
    shares: dict[str, float] = {}
    for row in results.coefficients(model):
        if row["parts"] and row["estimate"] != 0 and row["status"] != "aliased":
            term = names[tuple(part["component"] for part in row["parts"])]
            shares[term] = max(row.get("selected_share", float("nan")), shares.get(term, 0))
    return shares


def coefficients(results: Results, model: str) -> Grid:
    _, ratio = results.language, results.ratio_name(model)
    own, terms = choices.coefficients(results, model), Terms(results, results.models[model])
    has_limits = any("bootstrap_low" in row for row in own)
    has_shares = any("selected_share" in row for row in own)
    listed = own if len(own) <= MOST_COEFFICIENTS else [row for row in own if row["estimate"]]

    def cells(row: Row) -> Iterator[str]:
        term, name = term_of(row), results.coefficient(row["parts"])
        yield name if terms.is_curve(term) else terms.qualified(name, term)
        is_dropped = results.is_dropped(model, row)
        flaw = {"aliased": _("aliased"), "separated": _("separated")}.get(row["status"])
        yield flaw or (_("dropped") if is_dropped else _.number(row["estimate"]))
        values = [row[key] for key in ("estimate", "conf_low", "conf_high")]
        is_blank = bool(ratio) and (terms.is_curve(term) or terms.is_baseline(term))
        value, *ends = _.ratios(*map(exponential, values)) if ratio else map(_.number, values)
        if ratio:
            yield "" if is_blank or is_dropped or flaw else value
        if has_limits:
            yield "" if is_blank else _.span(*ends)
        if has_shares:
            yield _.percent(row["selected_share"], 0) if row["parts"] else ""

    header = [_("Term"), _("Estimate"), *filter(None, [ratio])]
    header += [_("Bootstrap interval")] if has_limits else []
    header += [_("Replicates that keep it")] if has_shares else []
    notes = [f"{results.method_name(model, in_full=True)}.", results.no_errors_note(has_limits)]
    if has_shares and results.datasets:
        notes.append(_("Each replicate counts by the share of its imputed data sets that keep it."))
    if len(rows := [list(cells(row)) for row in listed[:MOST_COEFFICIENTS]]) < len(own):
        notes.append(
            _("{count} of the coefficients kept; coefficients.csv has all.", count=len(rows))
        )
    notes[0] = notes[0][:1].upper() + notes[0][1:]
    return Grid(_("Coefficients of {model}", model=model), header, rows, notes)


def methods(results: Results) -> Iterator[str]:
    _ = results.language
    for model in results.chosen:
        choice, values = results.models[model]["choice"], {"model": _.quote(model)}
        if "penalty" not in choice:
            yield _(
                "For {model}, whole terms were dropped one at a time while that lowered AIC.",
                **values,
            )
            continue
        values |= {
            "method": _(vocabulary.METHODS[results.models[model]["method"]]),
            "penalty": results.penalty(model),
            "mixture": _.short(choice["mixture"]),
        }
        yield _(
            "{model} was penalised ({method}: λ = {penalty} and α = {mixture}, on glmnet's scale, "
            "with standardised columns).",
            **values,
        )
        if len(choice["inner_deviance"]):
            yield _("That λ had the least deviance in an inner 10-fold cross-validation.")
    if results.chosen and results.datasets:
        yield _("Each imputed data set was tuned or selected alone, and the results averaged.")
    if results.chosen:
        models = _.join(map(_.quote, results.chosen), len(results.chosen))
        yield _(
            "For {models}, we give no standard errors, p-values or AIC, which do not hold after "
            "shrinkage or selection.",
            models=models,
        )
        if results.rows("resampling") or results.study["inference"]["bootstrap"]:
            yield _("Any tuning and selection was repeated within each fold and replicate.")
