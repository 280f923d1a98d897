"""Tables that link assets: relations between pairs, and membership of groups."""

import numpy as np
import pandas as pd

from ..arrays import Labels, frozen
from . import cells
from .matching import positions
from .tables import ASSET_HEADERS, Table

SOURCE_HEADERS, TARGET_HEADERS = ("source", "from", "src"), ("target", "to", "dst")
RELATION_HEADERS = ("relation", "type", "relationtype")
START_HEADERS, END_HEADERS = ("start", "startdate", "since"), ("end", "enddate", "until")
GROUP_HEADERS = ("group", "industry", "sector")


def relations_from(table: Table, assets: Labels, dayfirst: bool | None, notes: list[str]) -> pd.DataFrame:
    """Directed edges between assets that have prices, sorted, with every optional column filled in."""
    source, target = (positions(table, table.need(side), assets, notes) for side in (SOURCE_HEADERS, TARGET_HEADERS))
    edges = pd.DataFrame({"source": assets[source], "target": assets[target], "relation": "related", "weight": 1.0})
    if (column := table.find(RELATION_HEADERS)) is not None:
        edges["relation"] = pd.Series(cells.texts(table, column)).fillna("related")
    if (column := table.find(("weight", "strength"))) is not None:
        edges["weight"] = np.nan_to_num(cells.numbers(table, [column])[:, 0], nan=1.0)
        table.refuse(edges["weight"] < 0, column, "is negative. Give opposite links their own relation instead.")
    for name, headers in (("start", START_HEADERS), ("end", END_HEADERS)):
        column = table.find(headers)
        empty = pd.DatetimeIndex([pd.NaT] * len(edges), dtype="datetime64[ns]")
        edges[name] = empty if column is None else cells.dates(table, column, dayfirst, required=False)
    if column is not None:
        table.refuse(edges["end"] < edges["start"], column, "is before the edge's start. Correct one of them.")
    edges = edges[(source >= 0) & (target >= 0)].drop_duplicates()
    if undated := int(edges["start"].isna().sum()):
        notes.append(
            f"{undated:,} of {len(edges):,} relations have no start date and are taken as always known. "
            "If they were compiled later than the prices, models that use them see the future."
        )
    return edges.sort_values(["relation", "source", "target", "start", "weight", "end"], ignore_index=True)


def groups_from(table: Table, assets: Labels, notes: list[str]) -> Labels:
    """One group per asset, None where the table gives none."""
    asset_column = table.find(ASSET_HEADERS) or table.frame.columns[0]
    spare = [column for column in table.frame.columns if column != asset_column]
    column = spare[0] if len(spare) == 1 else table.need(GROUP_HEADERS)
    at, names = positions(table, asset_column, assets, notes), cells.texts(table, column)
    given = (at >= 0) & pd.notna(names)
    groups = np.full(len(assets), None, object)
    groups[at[given]] = names[given]
    table.refuse(given & (groups[at] != names), column, "is not the only group of its asset. Keep one per asset.")
    return frozen(groups)
