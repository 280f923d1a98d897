"""A wide or long table of prices or returns, as a Market."""

import numpy as np
import pandas as pd

from ..arrays import Floats, Ints, Labels, frozen
from ..errors import InputError, some
from ..market import BAR_FIELDS, Market
from . import cells
from .tables import ASSET_HEADERS, DATE_HEADERS, Table

_PRICE_HEADERS = ("adjclose", "adjustedclose", "closeadj", "adjprice", "close", "price", "last", "pxlast")
_RETURN_HEADERS = ("return", "returns", "ret", "totalreturn")
_DELISTING_HEADERS = ("delistingreturn", "dlret")
_MOST_CELLS = 200_000_000
# The longest typical spacing in days of weekly, monthly, quarterly and yearly data.
_FREQUENCIES = ((9, 52), (35, 12), (100, 4), (400, 1))


def market_from(table: Table, kind: str | None, dayfirst: bool | None) -> Market:
    """A table with a ticker column is long. Any other has one column per asset, or describes one asset."""
    date_column = table.find(DATE_HEADERS) or table.frame.columns[0]
    if pd.api.types.is_float_dtype(table.frame[date_column]):
        raise InputError(f"{table.name} has no dates. Put them in a 'date' column or in the index.")
    rows, dates = pd.factorize(cells.dates(table, date_column, dayfirst), sort=True)
    asset_column = table.find(ASSET_HEADERS)
    others = [column for column in table.frame.columns if column != date_column]
    if asset_column is not None and not _is_an_asset(table, asset_column, len(dates)):
        columns, assets = cells.labels(table, asset_column)
        table.refuse(columns < 0, asset_column, "needs an asset's name. Fill it in or remove the row.")
        kind, panels = _long_panels(table, kind, _Grid(table, rows, columns, dates, assets), asset_column)
    elif table.find(("close", "adjclose", "price", "return", "returns")) is not None:
        assets = np.array(["asset"], object)
        kind, panels = _long_panels(table, kind, _Grid(table, rows, np.zeros_like(rows), dates, assets), None)
    else:
        kind, others = kind or "prices", sorted(others, key=str.strip)
        assets = np.array([column.strip() for column in others], object)
        values = _values(table, others, kind)
        panels = {"value": _Grid(table, rows, None, dates, assets).place(values)}
    return _assemble(table.name, pd.DatetimeIndex(dates, name="date"), assets, kind, panels)


def _is_an_asset(table: Table, column: str, days: int) -> bool:
    """Whether a header such as ID or STOCK heads one asset's numbers in a wide table."""
    numeric = pd.to_numeric(table.frame[column].dropna().head(50), errors="coerce")
    return len(table.frame) == days and numeric.notna().all() and numeric.nunique() > 1


class _Grid:
    """Places a table's rows by date and asset. Repeats must agree."""

    def __init__(self, table: Table, rows: Ints, columns: Ints | None, dates: pd.Index, assets: Labels) -> None:
        if not len(assets):
            raise InputError(f"{table.name} has dates but no column of prices.")
        if len(dates) * len(assets) > _MOST_CELLS:
            raise InputError(
                f"{table.name} has {len(dates):,} dates and {len(assets):,} assets, which is past the limit "
                f"of {_MOST_CELLS:,} cells. Load fewer of either."
            )
        self._table, self._dates, self._assets = table, dates, assets
        self._at = (rows,) if columns is None else (rows, columns)

    def place(self, values: Floats) -> Floats:
        panel = np.full((len(self._dates), len(self._assets)), np.nan)
        panel[self._at] = values
        kept = panel[self._at]
        clashes = np.argwhere((kept != values) & ~(np.isnan(kept) & np.isnan(values)))
        if len(clashes):
            row, *column = clashes[0]
            asset = self._assets[column[0] if column else self._at[-1][row]]
            raise InputError(
                f"{self._table.name}, row {self._table.frame.index[row]}: {asset} has two different rows for "
                f"{self._dates[self._at[0][row]]:%Y-%m-%d}. Keep one row per asset and day."
            )
        return panel


def _values(table: Table, columns: list[str], kind: str) -> Floats:
    values = cells.numbers(table, columns)
    if kind == "prices":
        for at in np.flatnonzero((values <= 0).any(axis=0)):
            remedy = "Leave a missing price empty. If the table holds returns, set kind to 'returns'."
            table.refuse(values[:, at] <= 0, columns[at], f"is not a positive price. {remedy}")
    return values


def _long_panels(
    table: Table, kind: str | None, grid: _Grid, asset_column: str | None
) -> tuple[str, dict[str, Floats]]:
    found = {"returns": table.find(_RETURN_HEADERS), "prices": table.find(_PRICE_HEADERS)}
    if not any(found.values()):
        spare = [name for name in table.frame.columns if name not in (asset_column, table.find(DATE_HEADERS))]
        if kind is None or len(spare) != 1:
            raise InputError(
                f"{table.name} has no column of prices or returns among: {some(spare)}. "
                "Rename the right one to 'adj_close', 'close' or 'return'."
            )
        found[kind] = spare[0]
    kind = kind or ("returns" if found["returns"] else "prices")
    column = found[kind]
    if column is None:
        raise InputError(f"kind is '{kind}', but the headers of {table.name} say otherwise. Leave kind out.")
    panels = {"value": grid.place(_values(table, [column], kind)[:, 0])}
    extras = {name: table.find((name,)) for name in BAR_FIELDS} | {"delisting": table.find(_DELISTING_HEADERS)}
    for name, extra in extras.items():
        if extra is not None:
            panels[name] = panels["value"] if extra == column else grid.place(cells.numbers(table, [extra])[:, 0])
    return kind, panels


def _assemble(name: str, dates: pd.DatetimeIndex, assets: Labels, kind: str, panels: dict[str, Floats]) -> Market:
    values = panels.pop("value")
    ending = panels.pop("delisting", None)
    delisted = np.zeros(values.shape, bool) if ending is None else ~np.isnan(ending)
    if kind == "prices":
        adjustment = values / panels.get("close", values)
        panels["close"] = panels.get("close", values)
        panels = {field: panel if field == "volume" else panel * adjustment for field, panel in panels.items()}
        values = values / pd.DataFrame(values).ffill().shift().to_numpy() - 1
    if ending is not None:
        values = np.where(delisted, (1 + np.nan_to_num(values)) * (1 + ending) - 1, values)
    # A date on which nothing has a return, such as the first of a price table, is not a trading day.
    days = ~np.isnan(values).all(axis=1)
    if not days.any():
        raise InputError(f"{name} gives no returns. Each asset needs prices on at least two dates.")
    bars = {
        field: frozen(np.where(panel >= 0 if field == "volume" else panel > 0, panel, np.nan)[days])
        for field in BAR_FIELDS
        if (panel := panels.get(field)) is not None
    }
    year = _periods_per_year(dates[days], name)
    return Market(dates[days], frozen(assets), frozen(values[days]), frozen(delisted[days]), year, bars)


def _periods_per_year(dates: pd.DatetimeIndex, name: str) -> int:
    spacing = np.median(np.diff(dates.to_numpy()) / np.timedelta64(1, "D")) if len(dates) > 1 else 1
    if spacing <= 4:
        return 365 if np.bincount(dates.dayofweek, minlength=7).min() > len(dates) / 14 else 252
    for longest, periods in _FREQUENCIES:
        if spacing <= longest:
            return periods if periods != 12 or spacing > 20 else round(365.25 / spacing)
    raise InputError(f"The dates of {name} are {spacing:.0f} days apart. Give yearly data or finer.")
