"""Seeded data of each shape of work."""

from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Shape:
    rows: int
    correlation: float = 0.0  # between neighbouring numeric columns
    intercept: float = -0.7
    weighted: bool = False
    seed: int = 1


def simulate(
    shape: Shape, numeric: int = 0, factors: tuple[int, ...] = (), ordinal: int = 0
) -> pd.DataFrame:
    """Columns x0…, factors f0… with these numbers of levels, scores o0… from 1 to 5, and y."""
    random, rows = np.random.default_rng(shape.seed), shape.rows
    columns: dict[str, object] = {}
    eta, previous = np.full(rows, float(shape.intercept)), random.normal(size=rows)
    for index in range(numeric):
        fresh = np.sqrt(1 - shape.correlation**2) * random.normal(size=rows)
        columns[f"x{index}"] = previous = shape.correlation * previous + fresh
        eta += previous * random.normal() / np.sqrt(numeric)
    for index, levels in enumerate(factors):
        codes = random.integers(levels, size=rows)
        columns[f"f{index}"] = pd.Categorical.from_codes(
            codes, pd.Index([f"L{n}" for n in range(levels)])
        )
        eta += random.normal(scale=0.3, size=levels)[codes]
    for index in range(ordinal):
        columns[f"o{index}"] = scores = random.integers(1, 6, size=rows)
        eta += 0.2 * random.normal() * (scores - 3)
    columns["y"] = (random.random(rows) < 1 / (1 + np.exp(-eta))).astype(int)
    if shape.weighted:
        columns["w"] = random.integers(1, 5, size=rows)
    return pd.DataFrame(columns)


def predictors(data: pd.DataFrame) -> list[str]:
    return [name for name in data.columns if name not in ("y", "w")]
