"""What imputation did: the pattern of gaps, and imputed beside observed values."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from logitflow.columns.column import Categories, is_missing
from logitflow.data.sample import Sample
from logitflow.imputation.imputed import Imputed
from logitflow.numerics.arrays import Array, quantile_bins
from logitflow.numerics.disclosure import merged
from logitflow.results.tables import Row, Table

_BINS, _MOST_PATTERNS, _MOST_PICTURES, _MOST_CHAINS = 10, 10, 6, 20


def account(sample: Sample, imputed: Imputed, smallest_group: int) -> dict[str, Any]:
    """Frequency weights count, and sampling weights do not."""
    people = np.ones(len(sample)) if sample.frequencies is None else sample.frequencies
    gaps = {name: is_missing(sample.frame[name]) for name in imputed.traces}
    gaps = dict(sorted(gaps.items(), key=lambda each: -each[1].sum()))
    table, pictures, r_hat = list[Row](), list[Row](), imputed.r_hat()
    for name, gap in gaps.items():
        column, values, seen = sample.frame[name], imputed.values[name], people[~gap]
        traces = imputed.traces[name][:_MOST_CHAINS, :, 0]
        if not isinstance(column, Categories) and np.isin(column[~gap], (0, 1)).all():
            column = Categories.of(np.nan_to_num(column, nan=-1).astype(np.intp), ("0", "1"))
            traces = traces if np.mean(column.codes[~gap]) > 0.5 else 1 - traces
        own = {"variable": name, "missing": int(gap.sum()), "share": gap.sum() / people.sum()}
        if isinstance(column, Categories):
            shares = _shares(column.codes[~gap], seen, values.astype(np.intp), len(column.levels))
            picture = {"levels": column.levels, **shares}
            rows = [
                {"level": level} | {key: float(each[at]) for key, each in shares.items()}
                for at, level in enumerate(column.levels)
            ]
        else:
            picture = _histogram(np.asarray(column[~gap], float), seen, values, smallest_group)
            mean = float(np.average(column[~gap], weights=seen))
            rows = [{"level": "", "observed": mean, "imputed": float(values.mean())}]
        table += [own | row | {"r_hat": r_hat[name]} for row in rows]
        if len(pictures) < _MOST_PICTURES and gap.sum() >= smallest_group:
            pictures.append(own | picture | {"chains": traces})
    return {
        "imputation": table,
        "gap_patterns": list(_patterns(gaps, people, smallest_group)),
        "imputed_values": pictures,
    }


def _shares(observed: Array, people: Array, imputed: Array, count: int) -> dict[str, Array]:
    return {
        "observed": np.bincount(observed, people, count) / people.sum(),
        "imputed": np.bincount(imputed.ravel(), minlength=count) / imputed.size,
    }


def _histogram(observed: Array, people: Array, imputed: Array, smallest: int) -> Row:
    """Shares in bins that each hold enough people, placed at their means."""
    bins = merged(quantile_bins(observed, _BINS, people)[0], people, smallest)
    count = int(bins.max()) + 1
    tops = np.full(count, -np.inf)
    np.maximum.at(tops, bins, observed)
    centres = np.bincount(bins, observed * people) / np.bincount(bins, people)
    return {"centres": centres, **_shares(bins, people, tops[:-1].searchsorted(imputed), count)}


def _patterns(gaps: dict[str, Array], people: Array, smallest: int) -> Iterator[Row]:
    """The commonest sets of missing `columns`. The rest come last, together, under None."""
    if not gaps:
        return
    packed = np.ascontiguousarray(np.packbits(list(gaps.values()), axis=0).T)
    keys = packed.view(f"V{packed.shape[1]}").ravel()
    _, examples, members = np.unique(keys, return_index=True, return_inverse=True)
    sizes, rest = np.bincount(members, people), people.sum()
    shown: Table = []
    for at in np.argsort(-sizes, kind="stable")[:_MOST_PATTERNS]:
        if sizes[at] >= smallest:
            columns = [name for name, gap in gaps.items() if gap[examples[at]]]
            shown.append({"columns": columns, "rows": int(sizes[at])})
            rest -= sizes[at]
    while shown and 0 < rest < smallest:
        rest += shown.pop()["rows"]
    yield from shown
    if rest:
        yield {"columns": None, "rows": int(rest)}
