"""Typed, weighted and dated edges between stocks: the user's, or derived from groups or past correlations."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...engine.arrays import Floats, Ints, Labels
from ...engine.history import History
from ..moments import centred

CORRELATION_DAYS = 126


class Links(NamedTuple):
    """Edges from column `source` to column `target`. Each holds on the rows from `first` to before `stop`."""

    source: Ints
    target: Ints
    relation: Labels
    weight: Floats
    first: Ints
    stop: Ints
    graph: Ints


def links(history: History, graphs: Sequence[str], first: int, neighbours: int) -> Links:
    """The edges of `graphs` that hold on some row from `first` on. `graph` is a position in `graphs`."""
    parts = []
    for number, kind in enumerate(graphs):
        if kind == "correlation":
            found = _correlated(history, first, neighbours)
        else:
            found = [_given(history) if kind == "relations" else _grouped(history)]
        parts += [np.broadcast_arrays(*fields, number) for fields in found]
    joined = Links(*(np.concatenate(field) for field in zip(*parts, strict=True)))
    kept = (joined.stop > first) & (joined.source != joined.target) & (joined.weight > 0)
    return Links(*(field[kept] for field in joined))


def _given(history: History) -> tuple:
    edges, assets, dates = history.relations, pd.Index(history.assets), history.dates
    assert edges is not None
    source, target = (assets.get_indexer(edges[side]) for side in ("source", "target"))
    first = dates.searchsorted(edges["start"].fillna(dates[0]))
    stop = np.where(edges["end"].isna(), len(dates), dates.searchsorted(edges["end"].fillna(dates[0])))
    return source, target, edges["relation"].to_numpy(object), edges["weight"].to_numpy(float), first, stop


def group_codes(history: History) -> Ints:
    """A number from 0 for each stock's group, and -1 where it has none."""
    return np.full(len(history.assets), -1) if history.groups is None else pd.factorize(history.groups, sort=True)[0]


def _grouped(history: History) -> tuple:
    codes = group_codes(history)
    source, target = np.nonzero((codes[:, None] == codes) & (codes >= 0))
    return source, target, np.array("same group", object), 1.0, 0, len(history)


def _correlated(history: History, first: int, neighbours: int) -> list[tuple]:
    """On each month's first day, link every stock to those that it moved with most over the last 126 days."""
    starts = np.flatnonzero(np.diff(history.dates.month, prepend=0))
    found = []
    for start, stop in zip(starts, [*starts[1:], len(history)], strict=True):
        if stop > first:
            _, deviations, _ = centred(history.returns[max(0, start + 1 - CORRELATION_DAYS) : start + 1])
            unit = deviations / np.maximum(np.linalg.norm(deviations, axis=0), 1e-12)
            correlation = unit.T @ unit
            np.fill_diagonal(correlation, 0)
            most = min(neighbours, len(correlation))
            source = np.sort(np.argpartition(-correlation, most - 1, axis=1)[:, :most], axis=1).ravel()
            target = np.repeat(np.arange(len(correlation)), most)
            weight = correlation[target, source]
            kept = weight > 0
            found.append((source[kept], target[kept], np.array("past correlation", object), weight[kept], start, stop))
    return found
