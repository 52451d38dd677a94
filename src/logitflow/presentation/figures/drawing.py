"""Draw figures into files, the same bytes every time."""

import gc
import multiprocessing
import os
import sys
import threading
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from math import sqrt
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from logitflow import limits, threads
from logitflow.presentation.figures import fonts, style
from logitflow.presentation.results import Results
from logitflow.results.registry import FIGURES, Drawing

Files = dict[Drawing, dict[str, Path]]  # each figure's path, by format
_PRINT_DPI = 300
_MOST_WORKERS = 61  # that a pool may have on Windows
# Forked workers inherit matplotlib, which takes longer to import than a figure to draw.
_START_METHOD = "fork" if sys.platform == "linux" else "spawn"
_workers_results: Results  # sent to each worker once
_UNDATED: dict[str, dict[str, Any]] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}


def draw(results: Results, drawing: Drawing, dpi: int = 100) -> Figure:
    """Laid out once, so that every format shows the same picture."""
    entry = FIGURES[drawing.figure]
    name = entry.for_classes if entry.for_classes and results.several_classes else entry.function
    function = resolve_name(f"{__package__}.{name}")
    models = [] if drawing.model is None else [results.subject_of(drawing)]
    figure = function(results, *models)
    style.localise_ticks(figure, results.language)
    fonts.cover_text(figure)
    finest = int(sqrt(limits.FIGURE_PIXELS / figure.get_size_inches().prod()))
    figure.set_dpi(min(dpi, finest))
    FigureCanvasAgg(figure).draw()
    figure.set_layout_engine("none")
    return figure


def draw_all(results: Results, files: Files, dpi: int) -> None:
    workers = min(threads.available(), len(files), _MOST_WORKERS)
    if workers < 2:
        for drawing, paths in files.items():
            _write(results, drawing, paths, dpi)
        return
    context = multiprocessing.get_context(_START_METHOD)
    with ProcessPoolExecutor(workers, context, _start_worker, (results,)) as pool:
        list(pool.map(partial(_write_in_worker, dpi=dpi), files, files.values()))


def _start_worker(results: Results) -> None:
    global _workers_results
    _workers_results = results
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """The workers of a job that is killed would otherwise wait for ever."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _write_in_worker(drawing: Drawing, paths: dict[str, Path], dpi: int) -> None:
    _write(_workers_results, drawing, paths, dpi)


def _write(results: Results, drawing: Drawing, paths: dict[str, Path], dpi: int) -> None:
    figure = draw(results, drawing, dpi)
    if figure.dpi < dpi:
        print(
            f"The {drawing.figure} figure is too large for {dpi} dpi, so its PNG has "
            f"{figure.dpi:g}. PDF and SVG have no such limit.",
            file=sys.stderr,
        )
    _save(figure, paths)
    del figure
    if dpi > _PRINT_DPI:  # a figure's parts refer to each other, and so hold its pixels
        gc.collect()


def _save(figure: Figure, paths: dict[str, Path]) -> None:
    assert isinstance(figure.canvas, FigureCanvasAgg)
    pixels = figure.canvas.buffer_rgba()
    image = Image.frombuffer("RGBA", pixels.shape[1::-1], pixels).convert("RGB")
    image.save(paths["png"], "png", dpi=(figure.dpi, figure.dpi), compress_level=3)
    for suffix in sorted(paths.keys() - {"png"}):
        figure.savefig(paths[suffix], format=suffix, metadata=_UNDATED[suffix])
