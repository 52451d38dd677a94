"""A model's file: an npz of arrays with a JSON header. It holds no pickle and no row of data."""

import json
import zipfile
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from logitflow.data.recipe import Recipe
from logitflow.data.sample import Roles
from logitflow.errors import Refusal
from logitflow.formula.design import Design
from logitflow.imputation.model import ImputationModel
from logitflow.models.model import Model, Training
from logitflow.models.protocol import Spec
from logitflow.models.records import Covariance, Likelihood
from logitflow.numerics.arrays import Array

FORMAT_VERSION = 2
_SECTIONS = {"roles": Roles, "recipe": Recipe, "design": Design, "training": Training}
_COVARIANCES = ("covariance", "overdispersed")


def write_model(model: Model, path: str | Path) -> None:
    header: dict[str, Any] = {"format_version": FORMAT_VERSION, "level": model.level}
    header |= {name: asdict(getattr(model, name)) for name in ("spec", *_SECTIONS)}
    own, arrays = _stored(model)
    header |= own
    if model.imputation:
        header |= {"imputation": model.imputation.header(), "datasets": []}
        arrays |= {f"imputation_{key}": each for key, each in model.imputation.arrays.items()}
        for at, (own, more) in enumerate(map(_stored, model.datasets)):
            header["datasets"].append(own)
            arrays |= {f"{at}_{key}": each for key, each in more.items()}
    with Path(path).open("wb") as file:
        np.savez(file, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)


def _stored(model: Model) -> tuple[dict[str, Any], dict[str, Any]]:
    """What differs between imputed data sets, as JSON and as arrays."""
    header = {"likelihood": model.likelihood._asdict(), "variances": model.variances}
    arrays = {"profile": model.profile}
    for name in ("fit", *_COVARIANCES):
        if record := getattr(model, name):
            keys = (each.name for each in fields(record) if each.name != "spec")
            arrays |= {f"{name}_{key}": getattr(record, key) for key in keys}
    return header, {key: value for key, value in arrays.items() if value is not None}


def read_model(path: str | Path) -> Model:
    try:
        with np.load(path) as file:
            arrays = dict(file)
        header = json.loads(arrays["header"].tobytes())
        version = header["format_version"]
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile):
        raise Refusal(f"{path} is not a model saved by logitflow.") from None
    if version > FORMAT_VERSION:
        raise Refusal(f"{path} has format {version}, from a later logitflow. Upgrade to open it.")
    if version == 1:
        _upgrade_format_1(header, arrays)
    parts: dict[str, Any] = {name: section(**header[name]) for name, section in _SECTIONS.items()}
    model = _restored(parts, header, arrays)
    if "imputation" not in header:
        return model
    datasets = (
        _restored(parts, header | own, _part(arrays, str(at)))
        for at, own in enumerate(header["datasets"])
    )
    imputation = ImputationModel.restore(header["imputation"], _part(arrays, "imputation"))
    return replace(model, datasets=tuple(datasets), imputation=imputation)


def _restored(sections: dict[str, Any], header: dict[str, Any], arrays: dict[str, Array]) -> Model:
    parts: dict[str, Any] = sections | {
        name: Covariance(**found) for name in _COVARIANCES if (found := _part(arrays, name))
    }
    spec = Spec(**header["spec"])
    return Model(
        **parts,
        fit=spec.estimator.fit_type(spec=spec, **_part(arrays, "fit")),
        likelihood=Likelihood(**header["likelihood"]),
        level=header["level"],
        variances=header["variances"],
        profile=arrays.get("profile"),
    )


def _part(arrays: dict[str, Array], name: str) -> dict[str, Any]:
    return {
        key.removeprefix(f"{name}_"): value if np.ndim(value) else np.asarray(value).item()
        for key, value in arrays.items()
        if key.startswith(f"{name}_")
    }


def _upgrade_format_1(header: dict[str, Any], arrays: dict[str, Array]) -> None:
    """It knew only generalised linear models, whose family was the outcome's."""
    summary = header.pop("summary")
    header["likelihood"] = {key: summary.pop(key) for key in Likelihood._fields}
    arrays["fit_trained_on"] = np.array(summary.pop("total_weight"))
    header["training"] = summary
    header["spec"]["family"] = header["roles"]["family"]
    header.setdefault("level", 0.95)
    header["variances"] = []
    for name in ("estimate", "beta", "direction", "root", "aliased", "deviance", "iterations"):
        arrays[f"fit_{name}"] = arrays.pop(name)
    arrays["fit_non_estimable"] = arrays.pop("blind")
