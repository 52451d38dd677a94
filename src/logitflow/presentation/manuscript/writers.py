"""Table 1 and the regression table, as Word and LaTeX documents."""

import io
import re
import zipfile
from pathlib import Path
from typing import Any

import docx
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Inches, Pt

from logitflow.presentation.grid import Grid
from logitflow.presentation.manuscript.paper_tables import side_by_side, table_one
from logitflow.presentation.results import Results

_FIRST_COLUMN = 0.28  # of the text's width, at least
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
    chr(ord("α") + at): f"\\{name}" * (name != "o") or name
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


def _grids(results: Results) -> list[Grid]:
    return [grid for grid in (table_one(results), *side_by_side(results)) if grid.rows]


def _widths(grid: Grid) -> list[float]:
    others = len(grid.header) - 1
    each = min((1 - _FIRST_COLUMN) / others, 0.25)
    return [min(1 - others * each, 0.5), *[each] * others]


def _printable(text: str) -> str:
    return re.sub(r"[\x00-\x1f]+", " ", text)


def write_latex(results: Results, path: Path) -> None:
    name = results.language("Table")
    lines = [_PREAMBLE + rf"\renewcommand{{\tablename}}{{{name}}}", r"\begin{document}"]
    for grid in _grids(results):
        lines += ["", *_latex_table(grid)]
    path.write_text("\n".join([*lines, "", r"\end{document}", ""]), encoding="utf-8")


def _latex_table(grid: Grid) -> list[str]:
    def escaped(text: str) -> str:
        return re.sub(r"(?<![-,]\})\{([-,])\}(?!\{[-,])", r"\1", _printable(text).translate(_LATEX))

    def line(cells: list[str]) -> str:
        return " & ".join(map(escaped, cells)) + r" \\"

    def paragraph(share: float) -> str:
        return rf"p{{\dimexpr{share:.3f}\linewidth-2\tabcolsep}}"

    first, *rest = widths = _widths(grid)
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
        lines += [r"\midrule"] * (at == grid.rule_before)
        joined = (
            at + 1 < len(grid.rows) and not grid.rows[at + 1][0]
        )  # keep a term's lines together
        lines.append(r"\quad " * (at in grid.indented) + line(row) + "*" * joined)
    lines.append(r"\bottomrule")
    if grid.notes:
        notes = rf"\footnotesize {escaped(' '.join(grid.notes))}"
        lines.append(rf"\multicolumn{{{len(widths)}}}{{{paragraph(sum(widths))}}}{{{notes}}} \\")
    return [*lines, r"\end{longtable}}"]


def write_word(results: Results, path: Path) -> None:
    document = docx.Document()
    document.core_properties.author = document.core_properties.comments = ""
    document.core_properties.language = results.language.code
    section, normal = document.sections[0], document.styles["Normal"]
    section.left_margin = section.right_margin = Inches(1)
    normal.font.name, normal.font.size = "Times New Roman", Pt(10)
    normal.paragraph_format.space_before = normal.paragraph_format.space_after = Pt(1)
    normal.paragraph_format.line_spacing = 1
    for number, grid in enumerate(_grids(results), 1):
        caption = document.add_paragraph()
        caption.add_run(results.language("Table {number}.", number=number) + " ").bold = True
        caption.add_run(_printable(grid.caption))
        caption.paragraph_format.keep_with_next = True
        caption.paragraph_format.space_before, caption.paragraph_format.space_after = Pt(18), Pt(4)
        _word_table(document, grid)
        document.add_paragraph().add_run(_printable(" ".join(grid.notes))).font.size = Pt(8.5)
    document.save(buffer := io.BytesIO())
    # Repacked without the time of writing, so that a rerun gives the same bytes.
    with zipfile.ZipFile(buffer) as dated, zipfile.ZipFile(path, "w") as undated:
        for name in dated.namelist():
            undated.writestr(zipfile.ZipInfo(name), dated.read(name), zipfile.ZIP_DEFLATED)


def _word_table(document: Any, grid: Grid) -> None:
    table = document.add_table(0, len(grid.header))
    table.autofit = False
    for column, width in zip(table.columns, _widths(grid), strict=True):
        column.width = Inches(6.5 * width)
    for at, texts in enumerate([grid.header, *grid.rows], -1):
        row = table.add_row()
        edges = ["top"] * (at in (-1, grid.rule_before)) + ["bottom"] * (
            at in (-1, len(grid.rows) - 1)
        )
        if at < 0:  # repeat it on each page
            row._tr.get_or_add_trPr().append(parse_xml(f"<w:tblHeader {nsdecls('w')}/>"))
        for place, (cell, text) in enumerate(zip(row.cells, texts, strict=True)):
            paragraph = cell.paragraphs[0]
            paragraph.add_run(_printable(text)).bold = at < 0 or None
            if place:
                paragraph.alignment = WD_ALIGN_PARAGRAPH.CENTER
            elif at in grid.indented:
                paragraph.paragraph_format.left_indent = Inches(0.15)
            if edges:
                rules = "".join(f'<w:{edge} w:val="single" w:sz="6"/>' for edge in edges)
                cell._tc.get_or_add_tcPr().append(
                    parse_xml(f"<w:tcBorders {nsdecls('w')}>{rules}</w:tcBorders>")
                )
