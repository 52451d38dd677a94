"""What a run shows: one line of progress, then how it ended. It writes no escape codes."""

import re
import shutil
import textwrap
import threading
import time
from collections.abc import Iterable
from typing import TextIO

INTERRUPTED = "Interrupted. Run the same command again to resume: the finished steps are kept."
_BAR = re.compile(r"(.+?): +(\d+%)\|")  # as tqdm draws one
_TICK, _SILENCE = 0.5, 60  # seconds: between redraws, and at most between lines in a file
_MOST_NOTES = 5


def show(lines: Iterable[str], stream: TextIO) -> None:
    """Whatever the console's encoding, and with no control character from the user's data."""
    width = shutil.get_terminal_size().columns - 1
    for line in "\n".join(lines).splitlines():
        line = _writable(line, stream)
        if stream.isatty() and line.startswith("- "):  # paths stay whole, to be copied
            line = textwrap.fill(line, width, subsequent_indent="  ", break_on_hyphens=False)
        print(line, file=stream, flush=True)


def first_few(notes: Iterable[str], most: int = _MOST_NOTES) -> list[str]:
    notes = list(dict.fromkeys(notes))
    if len(notes) <= most:
        return notes
    return [f"({len(notes) - most:,} more such messages are in the logs.)", *notes[:most]]


def _writable(text: str, stream: TextIO) -> str:
    encoding = stream.encoding or "utf-8"
    if not encoding.lower().startswith("utf"):
        text = text.replace("−", "-").replace("≥", ">=").replace("≤", "<=")
    text = "".join(each if each.isprintable() else " " for each in text)
    return text.encode(encoding, "replace").decode(encoding)


class Progress:
    """A terminal's line is redrawn in place. A file gets a line for each quarter, or minute."""

    def __init__(self, stream: TextIO) -> None:
        self._stream, self._lock, self._ended = stream, threading.Lock(), threading.Event()
        self._running: dict[int, str] = {}
        self._done = self._total = self._drawn = 0
        self._bar = ""
        self._began = self._shown = time.monotonic()

    def begin(self, total: int) -> None:
        self._total = total
        self._draw()
        threading.Thread(target=self._tick, daemon=True).start()

    def started(self, job: int, name: str) -> None:
        self._running[job] = name

    def finished(self, job: int) -> None:
        self._running.pop(job, None)
        self._done, self._bar = self._done + 1, ""
        if 4 * self._done // self._total > 4 * (self._done - 1) // self._total:
            self._draw()

    def takes(self, line: str) -> bool:
        """Whether a line from a job is its progress bar, which then joins ours."""
        if bar := _BAR.match(line):
            self._bar = " ".join(bar.groups())
        return bool(bar)

    def end(self) -> None:
        with self._lock:
            self._ended.set()
            if self._drawn:
                print(f"\r{' ' * self._drawn}\r", end="", file=self._stream, flush=True)

    def _tick(self) -> None:
        while not self._ended.wait(_TICK):
            if self._stream.isatty() or time.monotonic() - self._shown > _SILENCE:
                self._draw()

    def _draw(self) -> None:
        with self._lock:
            if self._ended.is_set():
                return
            self._shown = time.monotonic()
            minutes, seconds = divmod(int(self._shown - self._began), 60)
            line = f"[{minutes}:{seconds:02}] {self._done} of {self._total} steps done"
            if doing := ", ".join(filter(None, [self._bar, *self._running.copy().values()])):
                line += f"; running {doing}"
            line = _writable(line, self._stream)[: shutil.get_terminal_size().columns - 1]
            if self._stream.isatty():
                print(f"\r{line:{self._drawn}}", end="", file=self._stream, flush=True)
                self._drawn = len(line)
            else:
                print(line, file=self._stream, flush=True)
