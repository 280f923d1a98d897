"""Recognises the layout of a table of prices or returns, and reads it into Quotes."""

import re

import numpy as np
import pandas as pd

from ..arrays import Floats, Ints, Labels
from ..errors import InputError, some
from ..market import BAR_FIELDS
from . import cells
from .quotes import Quotes
from .tables import ASSET_HEADERS, DATE_HEADERS, UNNAMED, Table, key

_VALUE_HEADERS = {
    "returns": ("return", "returns", "ret", "totalreturn"),
    "prices": (
        *("adjclose", "adjustedclose", "closeadj", "adjprice", "adjustedprice"),
        *("close", "closeprice", "closelast", "price", "last", "pxlast"),
    ),
}
_EXTRA_HEADERS = {field: (field,) for field in BAR_FIELDS} | {"delisting": ("delistingreturn", "dlret")}
# Headers that could also be tickers, so that one of them alone says nothing about the layout.
_TICKER_LIKE = ("ret", "last", "open", "high", "low")
_MOST_FIELDS = 12
_MOST_CELLS = 200_000_000


def quotes_from(table: Table, kind: str | None, dayfirst: bool | None, notes: list[str]) -> Quotes:
    """A table with a ticker column is long. Any other has one column per asset, or describes one asset."""
    date_column = _date_column(table)
    rows, dates = cells.date_codes(table, date_column, dayfirst)
    table = Table(table.frame.drop(columns=date_column), table.name)
    asset_column = table.find(ASSET_HEADERS)
    if asset_column is not None and not _is_an_asset(table, asset_column, len(dates)):
        columns, assets = cells.labels(table, asset_column)
        table.refuse(columns < 0, asset_column, "needs an asset's name. Fill it in or remove the row.")
        _refuse_respelt(table, asset_column, rows, columns, assets)
        rest = Table(table.frame.drop(columns=asset_column), table.name)
        return _long(rest, kind, _Grid(table, rows, columns, dates, assets))
    if _describes_one_asset(table):
        notes.append(f"{table.name} has no ticker column, so its columns are read as the fields of one asset.")
        advice = "If the rows are of several assets, name their column 'ticker'."
        return _long(table, kind, _Grid(table, rows, np.zeros_like(rows), dates, np.array(["asset"], object), advice))
    assets, kind = _asset_columns(table), kind or "prices"
    grid = _Grid(table, rows, None, dates, assets)
    values = cells.numbers(table, assets.tolist())
    if kind == "prices":
        _require_positive(table, values, assets.tolist())
        _refuse_bars(table, values, assets)
    return Quotes(table.name, dates, assets, kind, grid.place(values), {})


def _date_column(table: Table) -> str:
    """The column under a date's header, unless it holds prices (DAY is a ticker), or else the first."""
    frame = table.frame
    candidates = [name for header in DATE_HEADERS if (name := table.find((header,))) is not None]
    stamped = [name for name, dtype in frame.dtypes.items() if dtype.kind == "M"]
    if candidates and key(candidates[0]) != "date":
        candidates = [name for name in candidates if not _holds_fractions(frame[name])]
    column = next(iter(candidates + stamped), frame.columns[0])
    if key(column) != "date" and _holds_fractions(frame[column]):
        raise InputError(f"{table.name} has no dates. Put them in a 'date' column or in the index.")
    if re.match(r"\d{8}$|\d+[-/. ]\w+[-/. ]\d+", column):
        raise InputError(f"{table.name} has the date {column} for a header. Add a first row that names the columns.")
    return column


def _first_numbers(column: pd.Series) -> pd.Series:
    return pd.to_numeric(column.dropna().head(50).astype(str).str.replace(",", "."), errors="coerce")


def _holds_fractions(column: pd.Series) -> bool:
    return column.dtype.kind == "f" or bool((_first_numbers(column) % 1 > 0).any())


def _is_an_asset(table: Table, column: str, days: int) -> bool:
    """Whether a header such as ID or STOCK heads one asset's numbers in a wide table."""
    numeric = _first_numbers(table.frame[column].head(10_000)) if len(table.frame) == days else pd.Series()
    return numeric.notna().all() and numeric.nunique() > 1


def _describes_one_asset(table: Table) -> bool:
    known = {header for headers in (*_VALUE_HEADERS.values(), BAR_FIELDS) for header in headers}
    found = known.intersection(map(key, table.frame.columns))
    return len(found) > 2 or not found.issubset(_TICKER_LIKE) or (bool(found) and table.frame.shape[1] == 1)


def _asset_columns(table: Table) -> Labels:
    """The sorted headers of a wide table, without a column of row numbers that was saved with it."""
    names = table.frame.columns.tolist()
    if names and names[0] in (f"{UNNAMED}0", "index") and not _holds_fractions(table.frame[names[0]]):
        names = names[1:]
    for name in names:
        if name.startswith(UNNAMED):
            table.refuse(table.frame[name].notna(), name, "is in a column without a header. Name its asset.")
    return np.array(sorted(names), object)


def _refuse_bars(table: Table, values: Floats, names: Labels) -> None:
    """A column that stays between two others and keeps touching both is a close, under headers that we do not know."""
    if len(names) > _MOST_FIELDS:
        return
    pairs = values[:, :, None] - values[:, None, :]
    capped = ~(pairs > 0).any(axis=0) & ((pairs == 0).sum(axis=0) > 2) & ((pairs < 0).mean(axis=0) > 0.5)
    for low, middle, high in np.argwhere(capped[:, :, None] & capped[None])[:1]:
        raise InputError(
            f"{table.name}: '{names[middle]}' moves between '{names[low]}' and '{names[high]}', so these look like "
            "one asset's bars and not like several assets. Rename them to open, high, low, close and volume."
        )


def _refuse_respelt(table: Table, column: str, rows: Ints, columns: Ints, assets: Labels) -> None:
    """Names that differ only in case or a final stop, and never share a date, are probably one asset."""
    first: dict[str, int] = {}
    for at, name in enumerate(assets):
        other = first.setdefault(cells.gist(name), at)
        if other != at and not np.intersect1d(rows[columns == at], rows[columns == other]).size:
            table.refuse(columns == at, column, f"looks like another spelling of '{assets[other]}'. Use one of them.")


class _Grid:
    """Places a table's rows by date and asset, or by date alone for a wide table. Repeats must agree."""

    def __init__(
        self, table: Table, rows: Ints, columns: Ints | None, dates: pd.DatetimeIndex, assets: Labels, advice: str = ""
    ) -> None:
        if not len(assets):
            raise InputError(f"{table.name} has dates but no column of prices.")
        if len(dates) * len(assets) > _MOST_CELLS:
            raise InputError(
                f"{table.name} has {len(dates):,} dates and {len(assets):,} assets, which is past the limit "
                f"of {_MOST_CELLS:,} cells. Load fewer of either."
            )
        self.dates, self.assets = dates, assets
        self._table, self._advice = table, advice
        self._width = len(assets) if columns is None else 1
        self._slots = rows if columns is None else rows * len(assets) + columns
        taken = np.zeros(len(dates) * len(assets) // self._width, bool)
        taken[self._slots] = True
        self._repeats = np.count_nonzero(taken) < len(rows)

    def place(self, values: Floats) -> Floats:
        """Dates x assets, from one value per row of a long table or one row of them for a wide one."""
        panel = np.full((len(self.dates), len(self.assets)), np.nan)
        slots = panel.reshape(-1) if values.ndim == 1 else panel
        slots[self._slots] = values
        if self._repeats:
            kept = slots[self._slots]
            for clash in np.flatnonzero((kept != values) & ~(np.isnan(kept) & np.isnan(values)))[:1]:
                row, offset = divmod(clash, self._width)
                day, column = divmod(self._slots[row] * self._width + offset, len(self.assets))
                raise InputError(
                    f"{self._table.name}, row {self._table.frame.index[row]}: {self.assets[column]} has two different "
                    f"rows for {self.dates[day]:%Y-%m-%d}. Keep one row per asset and day. {self._advice}".strip()
                )
        return panel


def _require_positive(table: Table, values: Floats, columns: list[str]) -> None:
    for at in np.flatnonzero((values <= 0).any(axis=0)):
        remedy = "Leave a missing price empty. If the table holds returns, set kind to 'returns'."
        table.refuse(values[:, at] <= 0, columns[at], f"is not a positive price. {remedy}")


def _long(table: Table, kind: str | None, grid: _Grid) -> Quotes:
    kind, column = _value_column(table, kind)
    extras = {field: name for field, headers in _EXTRA_HEADERS.items() if (name := table.find(headers)) is not None}
    names = list(dict.fromkeys([column, *extras.values()]))
    values = cells.numbers(table, names)
    if kind == "prices":
        _require_positive(table, values[:, :1], names)
    for at, name in enumerate(names):
        if "%" in name:
            values[~table.frame[name].astype("string").str.contains("%", na=False).to_numpy(bool), at] /= 100
    if "delisting" in extras:
        loss = values[:, names.index(extras["delisting"])] < -1
        table.refuse(loss, extras["delisting"], "is a loss of more than everything. Write -30% as -0.3.")
    panels = {name: grid.place(values[:, at]) for at, name in enumerate(names)}
    fields = {field: panels[name] for field, name in extras.items()}
    return Quotes(table.name, grid.dates, grid.assets, kind, panels[column], fields)


def _value_column(table: Table, kind: str | None) -> tuple[str, str]:
    """The kind and its column. Returns win over prices, and `kind` can vouch for a lone column of any name."""
    found = {name: column for name, headers in _VALUE_HEADERS.items() if (column := table.find(headers)) is not None}
    columns = table.frame.columns
    if not found:
        if kind is None or len(columns) != 1:
            raise InputError(
                f"{table.name} has no column of prices or returns among: {some(columns)}. "
                "Rename the right one to 'adj_close', 'close' or 'return'."
            )
        return kind, columns[0]
    if kind is not None and kind not in found:
        raise InputError(f"kind is '{kind}', but the headers of {table.name} say otherwise. Leave kind out.")
    kind = kind or next(iter(found))
    return kind, found[kind]
