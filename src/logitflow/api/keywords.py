"""Messages name the config's keys. In Python those are keywords, and so they are respelt."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from logitflow.errors import Refusal

MODEL = "model"  # the name of a notebook's model, in the study that it is the only one of

_SECTION = r"(?<![\w'“/.\\])(?:data|outcome|design|inference|validation)\."
_KEY = (
    "(sheet|skip_rows|encoding|decimal|missing|derive|filter|levels|event|trials|family|weights"
    "|weight_kind|cluster|strata|level|intervals|covariance|bootstrap|folds|repeats|fold_column"
    r"|test|by)\b"
)
_RESPELLINGS = (
    (rf"^(models\.{MODEL}|model '{MODEL}'|outcome|design|validation): |^models\.{MODEL}\.", ""),
    (rf", model '{MODEL}':", ":"),
    (r"^formula: (?=[a-z])", ""),
    (rf"{_SECTION}skip_rows: (\d+)", r"skip_rows=\1"),
    (rf"{_SECTION}derive\.([^\s:]+)", r"derive['\1']"),
    (rf"^{_SECTION}{_KEY}(?=[:.])", r"\1"),
    (rf"{_SECTION}(decimal|family|intervals|covariance): ([a-z_]+)", r'\1="\2"'),
    (r"\bmethod: (ml|firth|lasso|ridge|elastic_net|backward)\b", r'method="\1"'),
    (rf"{_SECTION}filter those", "use filter= to leave out those"),
    (rf"{_SECTION}{_KEY}(?= is | keeps | ')", r"\1"),
    (rf"{_SECTION}{_KEY}", r"`\1=`"),
    (r"`([^`]+): \[\]`", r"`{'\1': []}`"),
)


def in_keywords(message: str) -> str:
    for pattern, spelling in _RESPELLINGS:
        message = re.sub(pattern, spelling, message)
    return message


@contextmanager
def naming_keywords() -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        refusal.args = (in_keywords(str(refusal)),)
        raise
