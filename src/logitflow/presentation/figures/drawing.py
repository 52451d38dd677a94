"""Draw figures into files, the same bytes every time."""

import gc
import multiprocessing
import sys
from collections.abc import Callable
from math import sqrt
from pathlib import Path
from typing import Any

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from logitflow import limits, threads
from logitflow.presentation.figures import Drawing, estimation, fonts, meaning, style
from logitflow.presentation.figures import classifier as prediction
from logitflow.presentation.results import Results

PAINTERS: dict[str, Callable[..., Figure]] = {
    "link": estimation.link,
    "likelihood_surface": estimation.likelihood_surface,
    "comparison": estimation.comparison,
    "coefficients": estimation.coefficients,
    "fitted": meaning.fitted,
    "effects": meaning.effects,
    "diagnostics": meaning.diagnostics,
    "confusion": prediction.confusion,
    "scores": prediction.scores,
    "roc": prediction.roc,
    "calibration": prediction.calibration,
    "decision_curve": prediction.decision_curve,
}
_PRINT_DPI = 300
_UNDATED: dict[str, dict[str, Any]] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}


def draw(results: Results, drawing: Drawing, dpi: int = 100) -> Figure:
    """Laid out once, so that every format shows the same picture."""
    figure = PAINTERS[drawing.kind](results, *filter(None, [drawing.model]))
    style.localise_ticks(figure, results.language)
    fonts.cover_text(figure)
    finest = int(sqrt(limits.FIGURE_PIXELS / figure.get_size_inches().prod()))
    figure.set_dpi(min(dpi, finest))
    FigureCanvasAgg(figure).draw()
    figure.set_layout_engine("none")
    return figure


def draw_all(results: Results, files: list[tuple[str, str | None, str, Path]], dpi: int) -> None:
    """`files` holds each figure's kind, model, format and path."""
    wanted: dict[Drawing, dict[str, Path]] = {}
    for kind, model, suffix, path in files:
        wanted.setdefault(Drawing(kind, model), {})[suffix] = path
    queue = multiprocessing.Value("i", 0)

    def work() -> None:
        while True:
            with queue.get_lock():
                index, queue.value = queue.value, queue.value + 1
            if index >= len(wanted):
                return
            drawing = list(wanted)[index]
            figure = draw(results, drawing, dpi)
            if figure.dpi < dpi:
                print(
                    f"The {drawing.kind} figure is too large for {dpi} dpi, so its PNG has "
                    f"{figure.dpi:g}. PDF and SVG have no such limit.",
                    file=sys.stderr,
                )
            _save(figure, wanted[drawing])
            del figure
            if dpi > _PRINT_DPI:  # a figure's parts refer to each other, and so hold its pixels
                gc.collect()

    # Forked workers inherit matplotlib, which takes longer to import than a figure to draw.
    spare = threads.available() - 1 if sys.platform == "linux" else 0
    workers = [multiprocessing.get_context("fork").Process(target=work) for _ in range(spare)]
    for worker in workers:
        worker.start()
    try:
        work()
    finally:
        for worker in workers:
            worker.join()
    if any(worker.exitcode for worker in workers):
        raise RuntimeError("a figure could not be drawn; see the error above")


def _save(figure: Figure, paths: dict[str, Path]) -> None:
    assert isinstance(figure.canvas, FigureCanvasAgg)
    pixels = figure.canvas.buffer_rgba()
    image = Image.frombuffer("RGBA", pixels.shape[1::-1], pixels).convert("RGB")
    image.save(paths["png"], "png", dpi=(figure.dpi, figure.dpi), compress_level=3)
    for suffix in sorted(paths.keys() - {"png"}):
        figure.savefig(paths[suffix], format=suffix, metadata=_UNDATED[suffix])
