"""The manuscript's tables as a Word document."""

import io
import zipfile
from pathlib import Path
from typing import Any

import docx
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Inches, Pt

from logitflow.presentation.grid import Grid
from logitflow.presentation.manuscript.layout import column_widths, printable, printed_tables
from logitflow.presentation.results import Results


def write_word(results: Results, path: Path) -> None:
    document = docx.Document()
    document.core_properties.author = document.core_properties.comments = ""
    document.core_properties.language = results.language.code
    section, normal = document.sections[0], document.styles["Normal"]
    section.left_margin = section.right_margin = Inches(1)
    normal.font.name, normal.font.size = "Times New Roman", Pt(10)
    normal.paragraph_format.space_before = normal.paragraph_format.space_after = Pt(1)
    normal.paragraph_format.line_spacing = 1
    for number, grid in enumerate(printed_tables(results), 1):
        caption = document.add_paragraph()
        caption.add_run(results.language("Table {number}.", number=number) + " ").bold = True
        caption.add_run(printable(grid.caption))
        caption.paragraph_format.keep_with_next = True
        caption.paragraph_format.space_before, caption.paragraph_format.space_after = Pt(18), Pt(4)
        _word_table(document, grid)
        document.add_paragraph().add_run(printable(" ".join(grid.notes))).font.size = Pt(8.5)
    document.save(buffer := io.BytesIO())
    # Repacked without the time of writing, so that a rerun gives the same bytes.
    with zipfile.ZipFile(buffer) as dated, zipfile.ZipFile(path, "w") as undated:
        for name in dated.namelist():
            undated.writestr(zipfile.ZipInfo(name), dated.read(name), zipfile.ZIP_DEFLATED)


def _word_table(document: Any, grid: Grid) -> None:
    table = document.add_table(0, len(grid.header))
    table.autofit = False
    for column, width in zip(table.columns, column_widths(grid), strict=True):
        column.width = Inches(6.5 * width)
    for at, texts in enumerate([grid.header, *grid.rows], -1):
        row = table.add_row()
        ruled = {"top": (-1, grid.rule_before), "bottom": (-1, len(grid.rows) - 1)}
        edges = [edge for edge, places in ruled.items() if at in places]
        if at < 0:  # repeat it on each page
            row._tr.get_or_add_trPr().append(parse_xml(f"<w:tblHeader {nsdecls('w')}/>"))
        for place, (cell, text) in enumerate(zip(row.cells, texts, strict=True)):
            paragraph = cell.paragraphs[0]
            paragraph.add_run(printable(text)).bold = at < 0 or None
            if place:
                paragraph.alignment = WD_ALIGN_PARAGRAPH.CENTER
            elif at in grid.indented:
                paragraph.paragraph_format.left_indent = Inches(0.15)
            if edges:
                rules = "".join(f'<w:{edge} w:val="single" w:sz="6"/>' for edge in edges)
                cell._tc.get_or_add_tcPr().append(
                    parse_xml(f"<w:tcBorders {nsdecls('w')}>{rules}</w:tcBorders>")
                )
