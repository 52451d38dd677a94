"""A model's file: an npz of arrays with a JSON header. It holds no pickle and no row of data."""

import json
import zipfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from logitflow.data.recipe import Recipe
from logitflow.data.sample import Roles
from logitflow.errors import Refusal
from logitflow.formula.design import Design
from logitflow.inference.covariance import Covariance
from logitflow.models.model import Model, Summary
from logitflow.models.patterns import Spec
from logitflow.solver.glm import Fit

FORMAT_VERSION = 1
_SECTIONS = {"spec": Spec, "roles": Roles, "recipe": Recipe, "design": Design, "summary": Summary}
_FIT_ARRAYS = ("estimate", "beta", "direction", "root", "aliased")
_COVARIANCES = ("covariance", "overdispersed")


def write_model(model: Model, path: str | Path) -> None:
    header: dict[str, Any] = {"format_version": FORMAT_VERSION, "level": model.level}
    header |= {name: asdict(getattr(model, name)) for name in _SECTIONS}
    arrays = {name: getattr(model.fit, name) for name in (*_FIT_ARRAYS, "deviance", "iterations")}
    arrays["blind"] = model.blind
    if model.profile is not None:
        arrays["profile"] = model.profile
    for name in _COVARIANCES:
        if covariance := getattr(model, name):
            parts = vars(covariance).items()
            arrays |= {f"{name}_{key}": value for key, value in parts if value is not None}
    with Path(path).open("wb") as file:
        np.savez(file, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)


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
    parts: dict[str, Any] = {name: section(**header[name]) for name, section in _SECTIONS.items()}
    for name in (name for name in _COVARIANCES if f"{name}_root" in arrays):
        parts[name] = Covariance(
            arrays[f"{name}_root"], float(arrays[f"{name}_df"]), arrays.get(f"{name}_unreplicated")
        )
    deviance, iterations = float(arrays["deviance"]), int(arrays["iterations"])
    fit = Fit(
        **{name: arrays[name] for name in _FIT_ARRAYS}, deviance=deviance, iterations=iterations
    )
    level, profile = header.get("level", 0.95), arrays.get("profile")  # early files have neither
    return Model(**parts, fit=fit, blind=arrays["blind"], level=level, profile=profile)
