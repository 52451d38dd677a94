"""The result tables' columns, and their files."""

import csv
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

Row = dict[str, Any]
Table = list[Row]

ROBUST_COLUMNS = ("std_error", "p_value", "conf_low", "conf_high")
_INTERVAL = "estimate std_error conf_low conf_high"
_TEST = "test statistic df p_value"
# Always present, and first. A row may add further columns.
COLUMNS = {
    "sample": "step rows removed",
    "descriptives": "variable level group n percent mean sd min q1 median q3 max missing",
    "coefficients": "model term estimate std_error statistic p_value conf_low conf_high "
    "exp_estimate exp_conf_low exp_conf_high status",
    "comparison": "model n parameters iterations log_lik deviance df_residual null_deviance aic "
    "bic delta_aic akaike_weight log_loss r2_mcfadden r2_nagelkerke r2_tjur",
    "nested_tests": f"smaller larger {_TEST}",
    "term_tests": f"model term {_TEST}",
    "goodness_of_fit": f"model {_TEST} applies",
    "likelihood_grid": "model point beta_0 beta_1 log_lik",
    "classification": "model sample rule threshold tp fp fn tn accuracy misclassification "
    "sensitivity specificity precision f1 balanced_accuracy prevalence",
    "roc": "model sample threshold specificity sensitivity",
    "performance": "model sample metric estimate conf_low conf_high",
    "auc_tests": "first second sample difference statistic p_value",
    "calibration": "model sample predicted observed conf_low conf_high",
    "decision_curve": "model sample threshold net_benefit treat_all",
    "resampling": "model method total separated lost_level one_class not_converged",
    "marginal_effects": f"model variable contrast {_INTERVAL} p_value reference",
    "effect_curves": "model variable value estimate conf_low conf_high",
    "variance_inflation": "model term df vif adjusted",
}


def rows_of(columns: Mapping[str, Iterable[Any]], **fixed: Any) -> Table:
    """Rows from columns of equal length, each with the `fixed` entries first."""
    lists = (each.tolist() if hasattr(each, "tolist") else each for each in columns.values())
    return [fixed | dict(zip(columns, values, strict=True)) for values in zip(*lists, strict=True)]


def labelled(table: Table, **fixed: Any) -> Table:
    return [fixed | row for row in table]


def where(table: Table, **wanted: Any) -> Table:
    return [row for row in table if all(row.get(key) == value for key, value in wanted.items())]


def trusted(table: Table) -> Table:
    """Rows under their model's one covariance: robust columns, if any, replace the others."""
    return [
        row | {key: row.get(f"robust_{key}", row[key]) for key in ROBUST_COLUMNS} for row in table
    ]


def header(name: str, table: Table) -> list[str]:
    return list(dict.fromkeys([*COLUMNS[name].split(), *(key for row in table for key in row)]))


def as_text(cell: str) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    if not cell.startswith(("=", "+", "-", "@", "\t", "\r")):
        return cell
    try:
        float(cell)
    except ValueError:
        return f"'{cell}"
    return cell


def write_csv(name: str, table: Table, path: str | Path) -> None:
    columns = header(name, table)
    with Path(path).open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(columns)
        writer.writerows([_cell(row.get(column)) for column in columns] for row in table)


def _cell(value: Any) -> str:
    value = value.item() if hasattr(value, "item") else value
    if isinstance(value, str):
        return as_text(value)
    if value is None or value != value:
        return ""
    return str(value).lower() if isinstance(value, bool) else repr(value).removesuffix(".0")


def write_bundle(content: Mapping[str, Any], path: str | Path) -> None:
    """Tables and plotting data for the figures and the report, with their types intact."""
    Path(path).write_text(json.dumps(content, default=lambda array: array.tolist()))


def read_bundles(paths: Iterable[str | Path]) -> dict[str, Any]:
    return {
        key: value for path in paths for key, value in json.loads(Path(path).read_text()).items()
    }
