"""The manuscript's tables as a Word document."""

import io
import zipfile
from pathlib import Path
from typing import Any

import docx
from docx.enum.section import WD_ORIENT
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Inches, Pt

from logitflow.presentation.manuscript.layout import LINE_BREAK, Printed, printable, printed_tables
from logitflow.presentation.results import Results


def write_word(results: Results, path: Path) -> None:
    document = docx.Document()
    document.core_properties.author = document.core_properties.comments = ""
    document.core_properties.language = results.language.code
    section, normal = document.sections[0], document.styles["Normal"]
    section.left_margin = section.right_margin = Inches(1)
    normal.font.name, normal.font.size = "Times New Roman", Pt(9)
    normal.paragraph_format.space_before = normal.paragraph_format.space_after = Pt(1)
    normal.paragraph_format.line_spacing = 1
    number = 0
    for table in printed_tables(results):
        if table.is_landscape != (section.orientation == WD_ORIENT.LANDSCAPE):
            section = document.add_section() if number else section
            section.orientation = WD_ORIENT.LANDSCAPE if table.is_landscape else WD_ORIENT.PORTRAIT
            section.page_width, section.page_height = section.page_height, section.page_width
        number += not table.continues
        caption = document.add_paragraph()
        caption.add_run(results.language("Table {number}.", number=number) + " ").bold = True
        caption.add_run(printable(table.grid.caption))
        caption.paragraph_format.keep_with_next = True
        caption.paragraph_format.page_break_before = (number > 1 and not table.is_short) or None
        caption.paragraph_format.space_before, caption.paragraph_format.space_after = Pt(18), Pt(4)
        _word_table(document, table)
        document.add_paragraph().add_run(printable(" ".join(table.grid.notes))).font.size = Pt(8)
    document.save(buffer := io.BytesIO())
    # Repacked without the time of writing, so that a rerun gives the same bytes.
    with zipfile.ZipFile(buffer) as dated, zipfile.ZipFile(path, "w") as undated:
        for name in dated.namelist():
            undated.writestr(zipfile.ZipInfo(name), dated.read(name), zipfile.ZIP_DEFLATED)


def _word_table(document: Any, printed: Printed) -> None:
    grid, table = printed.grid, document.add_table(0, len(printed.widths))
    table.autofit = False
    for column, width in zip(table.columns, printed.widths, strict=True):
        column.width = Pt(width)
    margins = "".join(f'<w:{side} w:w="60" w:type="dxa"/>' for side in ("left", "right"))
    layout = table._tbl.tblPr.tblLayout
    layout.addnext(parse_xml(f"<w:tblCellMar {nsdecls('w')}>{margins}</w:tblCellMar>"))
    measures = grid.measures or [""] * len(grid.header)
    header = [
        LINE_BREAK.join(filter(None, pair)) for pair in zip(grid.header, measures, strict=True)
    ]
    for at, texts in enumerate([header, *grid.rows], -1):
        row = table.add_row()
        ruled = {"top": (-1, grid.rule_before), "bottom": (-1, len(grid.rows) - 1)}
        edges = [edge for edge, places in ruled.items() if at in places]
        row._tr.get_or_add_trPr().append(parse_xml(f"<w:cantSplit {nsdecls('w')}/>"))
        if at < 0:  # repeat it on each page
            row._tr.get_or_add_trPr().append(parse_xml(f"<w:tblHeader {nsdecls('w')}/>"))
        for place, (cell, text) in enumerate(zip(row.cells, texts, strict=True)):
            paragraph = cell.paragraphs[0]
            paragraph.add_run(printable(text).replace(LINE_BREAK, "\n")).bold = at < 0 or None
            if place >= grid.words:
                paragraph.alignment = WD_ALIGN_PARAGRAPH.CENTER
            if place == 0:
                paragraph.paragraph_format.keep_with_next = printed.keeps_with_next(at) or None
                if at in grid.indented:
                    paragraph.paragraph_format.left_indent = Pt(10)
            if edges:
                rules = "".join(f'<w:{edge} w:val="single" w:sz="6"/>' for edge in edges)
                cell._tc.get_or_add_tcPr().append(
                    parse_xml(f"<w:tcBorders {nsdecls('w')}>{rules}</w:tcBorders>")
                )
