"""What each stage depends on. A job reruns when these settings change, or its inputs do."""

from dataclasses import asdict
from typing import Any

from logitflow.catalogue import MIXTURES
from logitflow.config.schema import Study
from logitflow.pipeline.fingerprints import of_code, of_file, of_libraries
from logitflow.syntax.terms import Usage, parse_formula

_DATA = (
    *("errors.py", "limits.py", "threads.py", "catalogue.py"),
    *("results/registry.py", "results/tables.py"),
    *("syntax", "numerics", "columns", "formula", "outcomes", "data"),
)
_IMPUTATION = (*_DATA, "solver", "imputation")
_FIT = (*_IMPUTATION, "models", "inference")
_ANALYSIS = (*_FIT, "validation", "results", "pipeline/stages.py", "pipeline/outline.py")
_PRESENTATION = ("catalogue.py", "limits.py", "threads.py", "results", "checks", "presentation")
_CODE = {
    "clean": _DATA,
    "clean_test": _DATA,
    "impute": (*_IMPUTATION, "models", "validation/refitting.py"),
    "describe": _IMPUTATION,
    "fit": _FIT,
    "review": ("catalogue.py", "results", "checks"),
    "draw": _PRESENTATION,
    "write_report": _PRESENTATION,
    "write_calculator": (*_FIT, *_PRESENTATION),
}
_IMPUTING = ("impute", "fit", "cross_validate", "bootstrap")
_NUMERICS = ("numpy", "scipy", "pyarrow")
_READERS = (*_NUMERICS, "charset-normalizer", "pandas", "pyreadstat", "python-calamine")
_LIBRARIES = {
    "clean": _READERS,
    "clean_test": _READERS,
    "score": _READERS,
    "write_calculator": (*_READERS, "babel", "jinja2"),
    "review": (),
    "draw": ("babel", "matplotlib", "pillow"),
    "write_report": (
        "babel",
        "jinja2",
        "logitflow",
        "pillow",
        "python-docx",
        "pyyaml",
        "snakemake",
    ),
}


def for_stage(study: Study, stage: str, model: str | None) -> dict[str, Any]:
    return {
        "stage": stage,
        "code": of_code("pipeline/job.py", *_CODE.get(stage, _ANALYSIS)),
        "libraries": of_libraries(*_LIBRARIES.get(stage, _NUMERICS)),
        **({"name": model} if model else {}),
        **values(study, stage, model),
        **({"imputer": imputer(study)} if study.imputation and stage in _IMPUTING else {}),
    }


def imputer(study: Study) -> dict[str, Any]:
    return {"formulas": list(dict.fromkeys(study.formulas.values())), "seed": study.seed}


def values(study: Study, stage: str, model: str | None) -> dict[str, Any]:
    inference, validation = study.inference, study.validation
    folds = {"asked": validation.folds, "repeats": validation.repeats, "seed": study.seed}
    predicts = study.report.aim != "explain"
    if not predicts:
        folds["asked"] = 0
    rules = study.classification.model_dump()
    common = {"models": list(study.formulas), "level": inference.level}
    pictured = common | {"smallest_group": study.report.smallest_group}
    files = data_files(study)
    match stage:
        case "clean":  # the columns in use, never the models: adding one must not refit the rest
            return {
                "files": _checksums(files["data.path"]),
                "recipe": recipe(study),
                "roles": roles(study),
                "usage": asdict(Usage.of(study.formulas.values())),
                "carried": study.carried,
                "auxiliary": study.imputation and study.imputation.auxiliary,
            }
        case "impute":
            return {"datasets": study.imputation and study.imputation.datasets}
        case "clean_test":
            return {
                "files": _checksums(validation.test_data or study.data.path),
                "key": validation.test_key,
                "columns": Usage.of(study.formulas.values()).columns,
                "carried": validation.by,
            }
        case "describe":
            named = study.publication.model_dump(include={"per", "hide", "table_one_by"})
            return {"formulas": list(study.formulas.values()), "publication": named} | (
                {"smallest_group": study.report.smallest_group} if study.imputation else {}
            )
        case "fit":
            spec = study.models[model or ""].model_dump() | {"family": study.families[model or ""]}
            if spec["method"] in MIXTURES and spec["penalty"] is None:
                spec["seed"] = study.seed
            return {
                "spec": spec | {"robust": inference.covariance == "robust"},
                "level": inference.level,
                "intervals": inference.intervals,
            }
        case "cross_validate":
            return {"folds": folds, "rules": rules}
        case "bootstrap":
            return {"replicates": inference.bootstrap, "seed": study.seed, "optimism": predicts}
        case "infer":
            grid = study.likelihood_grid and study.likelihood_grid.model_dump()
            return common | {
                "order": list(study.models),
                "grid": grid,
                "univariable": study.publication.univariable
                and {
                    "intervals": inference.intervals,
                    "with_effects": study.publication.show == "marginal_effect",
                },
            }
        case "evaluate":
            return pictured | {"rules": rules, "folds": folds, "by": validation.by}
        case "explain":
            return pictured | {
                "folds": folds,
                "explains": study.report.aim != "predict",
                "effects": [each.model_dump() for each in study.effects],
            }
        case "score":
            return common | {"files": _checksums(files["predict.path"])}
        case "write_calculator":
            checksums = _checksums(files["data.path"])
            return {"models": list(study.formulas), "files": checksums, "study": study.model_dump()}
        case "review":
            unread = {"title", "language", "figures", "publication"}
            return {"study": study.model_dump(exclude=unread)}
        case "draw":
            shown: dict[str, Any] = {
                "language": True,
                "data": {"labels"},
                "outcome": True,
                "inference": True,
                "design": True,
                "report": True,
                "imputation": True,
            }
            return {"study": study.model_dump(include=shown), "dpi": study.figures.dpi}
    provenance = {
        "checksums": _checksums(*files.values()),
        "config": study.model_dump(mode="json", exclude_unset=True),
    }
    return {"study": study.model_dump(), "provenance": provenance}


def data_files(study: Study) -> dict[str, str]:
    files = {
        "data.path": study.data.path,
        "validation.test_data": study.validation.test_data,
        "predict.path": study.predict.path if study.predict else None,
    }
    return {key: path for key, path in files.items() if path is not None}


def keys_naming(study: Study, column: str) -> list[str]:
    """Where the config asks for a column."""
    keys = {"outcome.column": study.outcome.column, "outcome.trials": study.outcome.trials}
    keys |= {
        f"design.{key}": getattr(study.design, key) for key in ("weights", "cluster", "strata")
    }
    keys["validation.fold_column"] = study.validation.fold_column
    keys["publication.table_one_by"] = study.publication.table_one_by
    models = [
        f"model '{name}'"
        for name, text in study.formulas.items()
        if column in parse_formula(text).mentioned
    ]
    subgroups = ["validation.by"] if column in study.validation.by else []
    if study.imputation and column in study.imputation.auxiliary:
        keys["imputation.auxiliary"] = column
    return [key for key, name in keys.items() if name == column] + subgroups + models


def _checksums(*paths: str) -> dict[str, str]:
    return {path: of_file(path) for path in paths}


def recipe(study: Study) -> dict[str, Any]:
    return study.data.model_dump(exclude={"path", "labels"}) | {"test": study.validation.test}


def roles(study: Study) -> dict[str, Any]:
    outcome = study.outcome.model_dump(exclude={"column", "labels"})
    fold = study.validation.fold_column
    return {"outcome": study.outcome.column, **outcome, **study.design.model_dump(), "fold": fold}
