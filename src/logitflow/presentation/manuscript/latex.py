"""The manuscript's tables as a LaTeX document."""

from collections.abc import Iterator
from pathlib import Path

from logitflow.presentation.manuscript.latex_text import escaped, needs_unicode_engine
from logitflow.presentation.manuscript.layout import Printed, printed_tables
from logitflow.presentation.results import Results

_PREAMBLE = r"""\documentclass[10pt]{article}
\usepackage[margin=2cm]{geometry}
\usepackage{iftex}
\ifPDFTeX\usepackage[T1]{fontenc}\usepackage{lmodern}\else\usepackage{fontspec}\fi
% To paste a table into your own document, it needs these:
\usepackage{array,booktabs,longtable,pdflscape}
"""
_LEFT, _CENTRED = r">{\raggedright\arraybackslash}", r">{\centering\arraybackslash}"
_OTHER_SCRIPTS = r"""% !TeX program = lualatex
% Some labels have letters that pdflatex lacks. Use lualatex or xelatex and, unless they are Latin,
% name a font that has them before \begin{document}, as in \setmainfont{Noto Serif}.
"""


def write_latex(results: Results, path: Path) -> None:
    name = results.language("Table")
    lines = [_PREAMBLE + rf"\renewcommand{{\tablename}}{{{name}}}", r"\begin{document}"]
    for table in printed_tables(results):
        body = list(_latex_table(table))
        lines += [
            "",
            *([r"\begin{landscape}", *body, r"\end{landscape}"] if table.is_landscape else body),
        ]
    text = "\n".join([*lines, "", r"\end{document}", ""])
    path.write_text((_OTHER_SCRIPTS if needs_unicode_engine(text) else "") + text, encoding="utf-8")


def _latex_table(table: Printed) -> Iterator[str]:
    grid = table.grid

    def line(cells: list[str]) -> str:
        return " & ".join(map(escaped, cells)) + r" \\"

    def paragraph(points: float) -> str:
        share = int(1000 * points / table.page) / 1000  # down, so that the sum fits
        return rf"p{{\dimexpr{share:.3f}\linewidth-2\tabcolsep}}"

    columns = "".join(
        (_LEFT if at < grid.words else _CENTRED) + paragraph(width)
        for at, width in enumerate(table.widths)
    )
    head = [
        r"\toprule",
        line(grid.header),
        *([line(grid.measures)] if grid.measures else []),
        r"\midrule",
    ]
    if table.continues:
        yield r"\addtocounter{table}{-1}"
    yield r"{\small\setlength{\tabcolsep}{3pt}\setlength{\LTcapwidth}{\linewidth}"
    yield rf"\begin{{longtable}}{{{columns}}}"
    yield rf"\caption{{{escaped(grid.caption)}}} \\"
    yield from [*head, r"\endfirsthead", *head, r"\endhead"]
    for at, row in enumerate(grid.rows):
        if at == grid.rule_before:
            yield r"\midrule"
        indent = r"\hangindent1em\quad " if at in grid.indented else ""
        yield indent + line(row) + ("*" if table.keeps_with_next(at) else "")
    yield r"\bottomrule"
    if grid.notes:
        notes = rf"\footnotesize {escaped(' '.join(grid.notes))}"
        whole = _LEFT + paragraph(sum(table.widths))
        yield rf"\multicolumn{{{len(table.widths)}}}{{{whole}}}{{{notes}}} \\"
    yield r"\end{longtable}}"
