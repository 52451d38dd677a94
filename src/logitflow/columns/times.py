"""Dates, times and durations. As numbers, all of them are days."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np

from logitflow.columns.column import Categories, distinct_numbers
from logitflow.errors import Refusal
from logitflow.numerics.arrays import Array

DAY = 86_400  # seconds
_EPOCH = datetime(1970, 1, 1)
_MONTHS = {
    name: month + 1
    for names in (
        "jan feb mar apr may jun jul aug sep oct nov dec",
        "ene feb mar abr may jun jul ago sep oct nov dic",
    )
    for month, name in enumerate(names.split())
}
_PART = r"(\d{1,4}|[^\W\d_]{3,10})"
_GAP = r"(?: de |[-/.]|[.,]? |(?<=\d)(?=[a-z])|(?<=[a-z])(?=\d))"
_CLOCK = r"(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))? ?([ap]m)?"
_DATE = re.compile(
    rf"{_PART}{_GAP}{_PART}{_GAP}(\d{{1,4}})(?:[ t]{_CLOCK} ?(?:z|utc|[-+]\d\d(?::?\d\d)?)?)?"
)
_SPAN = re.compile(rf"(?:(-?\d+) days?,? ?\+?)?(?:{_CLOCK})?")


def dates(days: Array) -> Categories:
    """From days since 1970, to the millisecond."""
    instants, codes = distinct_numbers(np.rint(days * (DAY * 1e3)))
    texts = np.datetime_as_string(instants.astype(np.int64).astype("M8[ms]")).tolist()
    levels = [
        text.removesuffix(".000").removesuffix("T00:00:00").replace("T", " ") for text in texts
    ]
    return Categories(codes, tuple(levels), tuple((instants / (DAY * 1e3)).tolist()), "date")


def clock_times(seconds: Array) -> Categories:
    """As text, such as 08:30:00. Hours run on past 24."""
    values, codes = distinct_numbers(np.round(seconds, 3))
    levels = [
        f"{'-' if each < 0 else ''}{abs(each) // 3600:02.0f}:{abs(each) // 60 % 60:02.0f}:"
        + f"{abs(each) % 60:06.3f}".removesuffix(".000")
        for each in values.tolist()
    ]
    return Categories.of(codes, levels, "text")


def looks_like_date(text: str) -> bool:
    return bool(_DATE.fullmatch(text.lower()))


def read_dates(texts: Sequence[str]) -> Array:
    """Days since 1970, or NaN. Whether the day or the month comes first is for all to show."""
    day_first = np.array([_read_date(text, day_first=True) for text in texts], float)
    if all(text[:4].isdigit() for text in texts):
        return day_first
    month_first = np.array([_read_date(text, day_first=False) for text in texts], float)
    unread = np.isnan(day_first).sum(), np.isnan(month_first).sum()
    if unread[0] != unread[1]:
        return day_first if unread[0] < unread[1] else month_first
    return np.where(day_first == month_first, day_first, np.nan)


def dated(column: Categories) -> Categories:
    """Text as dates, if it all reads as such."""
    if not column.levels or not all(map(looks_like_date, column.levels)):
        return column
    days = read_dates(column.levels)
    if np.isnan(days).any():
        return column
    distinct = dates(days)
    return replace(distinct, codes=column.lookup(distinct.codes, np.int32(-1)))


def as_dates(column: Categories, name: str, form: str | None = None) -> Categories:
    """`form` is in strptime's notation."""
    if column.kind == "date":
        return column
    column = column.used()
    days = read_dates(column.levels)
    for index, text in enumerate(column.levels if form else ()):
        with suppress(ValueError, re.error):
            days[index] = _days(datetime.strptime(text, form or "").replace(tzinfo=None))
    if not np.isnan(days).any():
        return dates(column.lookup(days, np.nan))
    text = column.levels[int(np.isnan(days).argmax())]
    if looks_like_date(text) and not form:
        raise Refusal(
            f"in {name}, '{text}' does not tell its day, month and year for certain. Give the form "
            f'under data.derive, as in as.Date({name}, "%d/%m/%Y"), or write it like 2024-12-31.'
        )
    raise Refusal(f"in {name}, '{text}' is not a date. Correct it, or list it under data.missing.")


def read_spans(texts: Sequence[str]) -> Array:
    """Days in texts such as 08:30, 26:15:00 or 3 days 04:00:00; NaN for any other."""
    found = (_SPAN.fullmatch(text.lower()) for text in texts)
    return np.array(
        [
            int(each[1] or 0) + _seconds(*each.groups()[1:]) / DAY if each and each[0] else np.nan
            for each in found
        ],
        float,
    )


def _read_date(text: str, day_first: bool) -> float:
    """A year of two digits leaves its century open, so it is not read."""
    if not (found := _DATE.fullmatch(text.lower())):
        return np.nan
    first, second, last, *clock = found.groups()
    if first.isdigit() and len(first) == 4:
        year, month, day = first, second, last
    elif not second.isdigit() or (day_first and first.isdigit()):
        day, month, year = first, second, last
    else:
        month, day, year = first, second, last
    try:
        number = int(month) if month.isdigit() else _MONTHS[month[:3]]
        midnight = _days(datetime(int(year), number, int(day)))
    except (KeyError, ValueError):
        return np.nan
    return midnight + _seconds(*clock) / DAY if len(year) == 4 else np.nan


def _seconds(
    hours: str | None, minutes: str | None, seconds: str | None, half: str | None
) -> float:
    hour = int(hours or 0)
    if half:
        hour = hour % 12 + (12 if half == "pm" else 0)
    return hour * 3600 + int(minutes or 0) * 60 + float(seconds or 0)


def _days(moment: datetime) -> float:
    return (moment - _EPOCH) / timedelta(days=1)
