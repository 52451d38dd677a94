"""From tables to pictures. To add a figure, list it here and give drawing.py its function."""

from typing import NamedTuple


class Drawing(NamedTuple):
    kind: str
    model: str | None = None


def drawings(models: list[str], binomial: bool, grid: bool) -> list[Drawing]:
    """A study's figures. `models` are those with terms: a constant has nothing to draw."""
    overall = ["link", "comparison"] + ["likelihood_surface"] * grid
    if models:
        overall += ["coefficients"] + ["roc", "calibration", "decision_curve"] * binomial
    each = ["fitted", "effects", "diagnostics"] + ["confusion", "scores", "roc"] * binomial
    return [*map(Drawing, overall), *(Drawing(kind, model) for model in models for kind in each)]
