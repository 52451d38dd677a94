# Snakemake's log records and the jobs' messages, turned into progress and a few notes.

import logging
import os
import threading

from snakemake_interface_logger_plugins.common import LogEvent

from logitflow.pipeline.terminal import Progress, first_few


class Listener:
    """A filter on Snakemake's handler for the screen. Its log file still gets every record.

    A logger plugin would have to be named in the profile, which a study's folder owns.
    """

    def __init__(self):
        self._progress = Progress(sys.stderr)
        self._notes, self._errors = [], []

    def filter(self, record):
        event = getattr(record, "event", None)
        if event == LogEvent.RUN_INFO:
            self._progress.begin(record.stats["total"])
        elif event == LogEvent.JOB_INFO:
            name = f"{record.rule_name} {dict(record.wildcards).get('model', '')}"
            self._progress.started(record.jobid, name.strip())
        elif event == LogEvent.JOB_FINISHED:
            self._progress.finished(record.job_id)
        elif record.levelno >= logging.WARNING:
            kept = self._notes if record.levelno == logging.WARNING else self._errors
            kept.append(self._screen.format(record))
        return False

    @contextmanager
    def listening(self, screen):
        self._screen, (heard, told) = screen, os.pipe()
        reader = threading.Thread(target=self._hear, args=[heard], daemon=True)
        reader.start()
        screen.addFilter(self)
        try:
            with jobs_writing_to(told):
                yield
        finally:
            os.close(told)
            reader.join(timeout=2)
            self._progress.end()
            screen.removeFilter(self)

    def notes(self):
        return first_few(self._notes)

    def everything(self):
        """For a failure that no refusal explains."""
        return self._notes + self._errors

    def _hear(self, pipe):
        with open(pipe, encoding="utf-8", errors="replace") as lines:
            for line in map(str.rstrip, lines):
                if line and not self._progress.takes(line):
                    self._notes.append(line)
                    logger.info(line)
