"""The HTML report: one file, with its pictures, style and script inside."""

import base64
import io
import platform
from importlib.metadata import version
from itertools import count
from pathlib import Path, PureWindowsPath
from typing import Any

import jinja2
import yaml
from PIL import Image

from logitflow.checks import choices
from logitflow.checks.favoured import Verdict, favoured
from logitflow.checks.review import review
from logitflow.presentation import vocabulary
from logitflow.presentation.manuscript.regression_table import regression_table
from logitflow.presentation.manuscript.table_one import table_one
from logitflow.presentation.report import (
    checklist,
    effect_tables,
    findings,
    fit_tables,
    grouped,
    imputation,
    prediction,
    prediction_tables,
    sample_tables,
    selection,
)
from logitflow.presentation.report.equation import definitions, equation
from logitflow.presentation.report.explorer import explorer
from logitflow.presentation.report.meaning import meaning
from logitflow.presentation.report.methods import methods
from logitflow.presentation.report.verdict import which_model
from logitflow.presentation.results import Results
from logitflow.results.registry import Drawing

_LIBRARIES = ("logitflow", "snakemake", "numpy", "scipy", "pyarrow", "matplotlib")
_SCREEN_DPI, _WIDEST_PIXELS = 112, 1_600
_PATHS = ("data.path", "validation.test_data", "predict.path", "results")


def templates() -> jinja2.Environment:
    loader = jinja2.PackageLoader("logitflow.presentation.report")
    return jinja2.Environment(
        loader=loader,
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )


def write_page(
    results: Results, pictures: dict[Drawing, str], provenance: dict[str, Any], path: Path
) -> None:
    pages = templates()
    _, verdict = results.language, favoured(results)
    pictures = {Drawing(each.figure, results.subject_of(each)): pictures[each] for each in pictures}
    drawn = [model for model in results.predicting if any(each.model == model for each in pictures)]
    versions = {name: version(name) for name in _LIBRARIES} | {"Python": platform.python_version()}
    pages.globals.update(
        _=_,
        results=results,
        featured=verdict.model,
        checks=review(results),
        checklist=checklist,
        effect_tables=effect_tables,
        fit_tables=fit_tables,
        grouped=grouped,
        imputation=imputation,
        prediction_tables=prediction_tables,
        sample_tables=sample_tables,
        selection=selection,
        table_one=table_one,
        regression_table=regression_table,
        equation=equation,
        definitions=definitions,
        vocabulary=vocabulary,
        picture=lambda figure, model=None: _embedded(pictures.get(Drawing(figure, model))),
        drawn=drawn,
        deviances_compare=choices.deviances_compare(results),
        next_table=count(1).__next__,
        next_figure=count(1).__next__,
    )
    page = pages.get_template("report.html").render(
        title=results.study["title"] or _("Models of {outcome}", outcome=results.outcome_label),
        sections=_sections(results),
        findings=_findings(results, verdict),
        fairest_sample=choices.fairest_sample(results),
        explorer=explorer(results, sorted(drawn, key=lambda model: model != verdict.model)),
        methods=methods(results, versions["logitflow"]),
        versions=versions,
        checksums=[(_discreet(path), each) for path, each in provenance["checksums"].items()],
        config=yaml.safe_dump(
            _without_folders(provenance["config"]),
            sort_keys=False,
            allow_unicode=True,
            default_flow_style=None,
            width=200,
        ),
    )
    path.write_text(page, encoding="utf-8")


def write_summary(results: Results, path: Path) -> None:
    """For the terminal: how each finding opens, after who was analysed, and the concerns."""
    _, verdict = results.language, favoured(results)
    openings = [next(filter(None, texts), "") for heading, texts in _findings(results, verdict)[1:]]
    lines = [f"- {text}" for text in openings if text]
    if concerns := checklist.leading_concerns(results, review(results), verdict.model):
        lines += ["", _("Needs attention"), *(f"- {text}" for text in concerns)]
    path.write_text("\n".join([_("Findings"), *lines, ""]), encoding="utf-8")


def _sections(results: Results) -> dict[str, str]:
    """Each one's heading, by its template's name, in the order that the study's aim sets."""
    _, asks = results.language, bool(results.study["effects"])
    models = {
        "models": _("The models"),
        "comparison": _("Comparison") if results.predicts else _("Tests"),
    }
    effects = {"effects": _("Effects")} if results.with_terms and (results.explains or asks) else {}
    classifier = {"classification": _("Classification")} if results.has_risks else {}
    validation = {"validation": _("Validation")}
    if not results.predicts:
        body = effects | models
    elif not results.explains:
        body = validation | classifier | models | effects
    elif asks:
        body = effects | models | classifier | validation
    else:
        body = models | classifier | validation | effects
    return {
        "findings": _("Findings"),
        "sample": _("The sample"),
        **body,
        **({"imputation": _("Imputation")} if results.rows("imputation") else {}),
        **({"diagnostics": _("Diagnostics")} if results.with_terms else {}),
        "checks": _("Checks"),
        "methods": _("Methods"),
        "provenance": _("Provenance"),
    }


def _findings(results: Results, verdict: Verdict) -> list[tuple[str, list[str]]]:
    """Paragraphs under their headings. What the study set out to learn comes first."""
    _, model, asks = results.language, verdict.model, bool(results.study["effects"])
    who = (
        _("Who was analysed"),
        [findings.who(results), grouped.sets(results, model), prediction.who_was_tested(results)],
    )
    if results.datasets:
        who[1].insert(1, imputation.summary(results))
    which = _("Which model"), [which_model(results, verdict), findings.fit(results, model)]
    which[1].append(selection.findings(results, model))
    says = _("What it says"), meaning(results, model) if results.explains or asks else []
    predicts = (
        _("How well it predicts"),
        [*prediction.prediction(results, model), *prediction.given_scores(results, model)]
        if results.predicts
        else [],
    )
    groups = _("How the groups differ"), grouped.differences(results, model)
    if not results.explains:
        predicts[1].append(prediction.enough_rows(results, model))
        return [who, predicts, which, says, groups]
    return [who, says, groups, which, predicts] if asks else [who, which, says, groups, predicts]


def _discreet(path: str) -> str:
    """A path from outside the study's folder can name a person or a machine."""
    parts = PureWindowsPath(path)  # which takes either slash
    is_outside = parts.anchor or ".." in parts.parts or path.startswith("~")
    return f"…/{parts.name}" if is_outside else path


def _without_folders(config: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    def shown(key: str, value: Any) -> Any:
        if isinstance(value, dict):
            return _without_folders(value, f"{key}.")
        return _discreet(value) if key in _PATHS and value else value

    return {key: shown(prefix + key, value) for key, value in config.items()}


def _embedded(path: str | None) -> dict[str, Any] | None:
    """A picture made for print is scaled down, so that the page stays small."""
    if path is None:
        return None
    with Image.open(path) as image:
        width, height = (round(side * _SCREEN_DPI / image.info["dpi"][0]) for side in image.size)
        content = Path(path).read_bytes()
        if image.width > _WIDEST_PIXELS:
            smaller = image.resize((2 * width, 2 * height), Image.Resampling.LANCZOS)
            smaller.save(buffer := io.BytesIO(), "png")
            content = buffer.getvalue()
    return {"data": base64.b64encode(content).decode(), "width": width, "height": height}
