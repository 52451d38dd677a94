"""The manuscript's tables as a LaTeX document."""

import re
from pathlib import Path

from logitflow.presentation.grid import Grid
from logitflow.presentation.manuscript.layout import column_widths, printable, printed_tables
from logitflow.presentation.results import Results

_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi o pi rho varsigma "
    "sigma tau upsilon phi chi psi omega"
)
_MATH = {
    "−": "-",
    "∞": r"\infty",
    "≤": r"\leq",
    "≥": r"\geq",
    "≠": r"\neq",
    "≈": r"\approx",
    "Δ": r"\Delta",
    "Σ": r"\Sigma",
    "Ω": r"\Omega",
}
_MATH |= {
    chr(ord("α") + at): name if name == "o" else f"\\{name}"
    for at, name in enumerate(_GREEK.split())
}
_MATH |= {chr(ord("₀") + digit): f"_{digit}" for digit in range(10)}
_LATEX = str.maketrans(
    {
        **{sign: f"\\{sign}" for sign in "&%$#_{}"},
        **{sign: f"{{{sign}}}" for sign in "[]*-,"},  # no ligatures, and no option to a line break
        **{sign: f"\\ensuremath{{{code}}}" for sign, code in _MATH.items()},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "`": r"\textasciigrave{}",
        "\u202f": r"\,",
    }
)
_PREAMBLE = r"""\documentclass[10pt]{article}
\usepackage[margin=2cm]{geometry}
\usepackage{iftex}
\ifPDFTeX\usepackage[T1]{fontenc}\usepackage{lmodern}\else\usepackage{fontspec}\fi
% To paste a table into your own document, it needs these three:
\usepackage{array,booktabs,longtable}
"""


def write_latex(results: Results, path: Path) -> None:
    name = results.language("Table")
    lines = [_PREAMBLE + rf"\renewcommand{{\tablename}}{{{name}}}", r"\begin{document}"]
    for grid in printed_tables(results):
        lines += ["", *_latex_table(grid)]
    path.write_text("\n".join([*lines, "", r"\end{document}", ""]), encoding="utf-8")


def _latex_table(grid: Grid) -> list[str]:
    def escaped(text: str) -> str:
        return re.sub(r"(?<![-,]\})\{([-,])\}(?!\{[-,])", r"\1", printable(text).translate(_LATEX))

    def line(cells: list[str]) -> str:
        return " & ".join(map(escaped, cells)) + r" \\"

    def paragraph(share: float) -> str:
        return rf"p{{\dimexpr{share:.3f}\linewidth-2\tabcolsep}}"

    first, *rest = widths = column_widths(grid)
    columns = r">{\raggedright\arraybackslash}" + paragraph(first)
    columns += "".join(r">{\centering\arraybackslash}" + paragraph(width) for width in rest)
    head = [r"\toprule", line(grid.header), r"\midrule"]
    lines = [
        r"{\small\setlength{\tabcolsep}{3pt}",
        rf"\begin{{longtable}}{{{columns}}}",
        rf"\caption{{{escaped(grid.caption)}}} \\",
    ]
    lines += [*head, r"\endfirsthead", *head, r"\endhead"]
    for at, row in enumerate(grid.rows):
        if at == grid.rule_before:
            lines.append(r"\midrule")
        indent = r"\quad " if at in grid.indented else ""
        runs_on = at + 1 < len(grid.rows) and not grid.rows[at + 1][0]
        lines.append(indent + line(row) + ("*" if runs_on else ""))  # keep a term's lines together
    lines.append(r"\bottomrule")
    if grid.notes:
        notes = rf"\footnotesize {escaped(' '.join(grid.notes))}"
        lines.append(rf"\multicolumn{{{len(widths)}}}{{{paragraph(sum(widths))}}}{{{notes}}} \\")
    return [*lines, r"\end{longtable}}"]
