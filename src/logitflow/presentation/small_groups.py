"""Groups too small for `report.smallest_group`, whose figures stay in the CSV files."""

from typing import Any

_BY_GROUP = ("effect_curves", "dose_response")


def withheld(sizes: dict[str, int], smallest: int) -> set[str]:
    """The small groups, and as many of the next as keep subtraction from giving them away."""
    ranked = sorted((key for key in sizes if sizes[key]), key=sizes.__getitem__)
    found = [key for key in ranked if sizes[key] < smallest]
    if found and sum(sizes[key] for key in found) < smallest:
        found = ranked[: len(found) + 1]
    return set(found)


def without_small_groups(bundle: dict[str, Any], smallest: int) -> dict[str, Any]:
    """A tiny group's averaged prediction, and the range of its curve, tell its people's values."""
    questions = bundle.get("questions", [])
    groups = [*bundle.get("lines", []), *(each for row in questions for each in row["groups"])]
    if not (
        small := {each["name"] for each in groups if each["parts"] and each["size"] < smallest}
    ):
        return bundle
    shown = {
        table: [row for row in bundle.get(table, []) if row["group"] not in small]
        for table in _BY_GROUP
    }
    shown["questions"] = [
        row | {"groups": kept}
        for row in questions
        if (kept := [each for each in row["groups"] if each["name"] not in small])
    ]
    return bundle | shown | {"small_groups": sorted(small)}
