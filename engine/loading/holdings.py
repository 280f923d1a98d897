"""A real book, or a trade, given as weights, values or shares."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..arrays import Floats
from ..errors import InputError, some, unknown
from ..market import Market
from . import cells
from .matching import positions
from .tables import ASSET_HEADERS, key, read_table

#: Where a table has several of these, the first is used.
UNITS = {
    "shares": ("shares", "quantity", "qty", "units", "sharesheld"),
    "values": ("value", "values", "marketvalue", "mv", "amount", "notional", "exposure"),
    "weights": ("weight", "weights", "allocation", "weightpct", "ofnav", "ofportfolio"),
}
_CASH, _TOTALS = ("cash",), ("total", "grandtotal", "sum")
_MOST_WEIGHT = 20


@dataclass(frozen=True)
class Positions:
    """`amounts` has one entry per asset of the market, in `unit`, which is "values" or "weights". So is `cash`."""

    amounts: Floats
    unit: str
    cash: float | None


def read_positions(given: object, what: str, market: Market, day: int, unit: str | None) -> Positions:
    """Rows for one asset are added up, and shares are valued at the last close up to `day`."""
    if unit is not None and unit not in UNITS:
        raise unknown("unit", unit, UNITS)
    if isinstance(given, Mapping | pd.Series):
        named = next((each for each, headers in UNITS.items() if key(getattr(given, "name", "")) in headers), None)
        given = pd.DataFrame(list(given.items()), columns=["ticker", unit or named or "weights"])
    table = read_table(given, what, (*ASSET_HEADERS, "side"))
    names = table.find(ASSET_HEADERS) or table.frame.columns[0]
    found = {each: column for each, headers in UNITS.items() if (column := table.find(headers)) is not None}
    others = [column for column in table.frame.columns if column != names]
    if unit is not None and not found and len(others) == 1:
        found = {unit: others[0]}
    if not found or (unit is not None and unit not in found):
        raise InputError(
            f"{table.name} needs a {unit or 'weight, value or shares'} column, but has {some(table.frame.columns)}."
        )
    unit = unit or next(iter(found))
    column, words = found[unit], table.frame[names].fillna("").map(key)
    is_asset = table.frame[names].isin(market.assets)
    table = table.where(is_asset | ~words.isin(_TOTALS))
    is_cash = (~is_asset & words.isin(_CASH))[table.frame.index].to_numpy()
    amounts = cells.numbers(table, [column])[:, 0]
    if unit == "shares" and "values" in found:
        amounts = np.where(is_cash, cells.numbers(table, [found["values"]])[:, 0], amounts)
    table.refuse(np.isnan(amounts), column, "needs a number. Fill it in or remove the row.")
    if (
        unit == "weights"
        and ("%" in column or "pct" in key(column))
        and not table.frame[column].astype(str).str.contains("%").any()
    ):
        amounts = amounts / 100
    if (side := table.find(("side", "direction", "longshort", "buysell"))) is not None:
        signs = 2 * cells.flags(table, side, ("long", "l", "buy", "b"), ("short", "s", "sell")) - 1
        amounts = np.where(np.isnan(signs), amounts, signs * np.abs(amounts))
    columns = positions(table, names, market.assets, [], must_match=False)
    table.refuse((columns < 0) & ~is_cash & (amounts != 0), names, "has no prices. Add them, or correct the name.")
    summed = np.bincount(columns[columns >= 0], amounts[columns >= 0], len(market.assets)).astype(float)
    if unit == "weights" and np.abs(summed).sum() > _MOST_WEIGHT:
        raise InputError(f"The weights in {table.name} add up to {np.abs(summed).sum():.4g}. Write 25% as 0.25 or 25%.")
    if unit == "shares":
        summed = np.where(summed == 0, 0, summed * _last_close(market, day, table.name))
        if np.isnan(summed).any():
            raise InputError(
                f"{some(market.assets[np.isnan(summed)])} in {table.name} has no price yet. Correct the date."
            )
    return Positions(
        summed, "weights" if unit == "weights" else "values", amounts[is_cash].sum() if is_cash.any() else None
    )


def _last_close(market: Market, day: int, name: str) -> Floats:
    if "close" not in market.bars:
        raise InputError(f"{name} gives shares, but the data holds returns and no prices. Give values or weights.")
    quoted = market.bars["close"] if market.adjustment is None else market.bars["close"] / market.adjustment
    return pd.DataFrame(quoted[: day + 1]).ffill().to_numpy()[-1]
