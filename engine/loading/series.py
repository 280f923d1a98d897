"""Side inputs of a backtest: one number per asset, or one per date."""

from collections.abc import Mapping
from numbers import Real

import numpy as np
import pandas as pd

from ..arrays import Floats, Labels
from ..errors import InputError, some
from . import cells
from .matching import positions
from .tables import ASSET_HEADERS, DATE_HEADERS, Table, read_table


def as_number(given: object) -> float | None:
    """`given` if it is a number or spells one, as it does on the command line."""
    if isinstance(given, Real | str) and not isinstance(given, bool):
        try:
            return float(given)
        except ValueError:
            pass
    return None


def per_asset(given: object, what: str, assets: Labels, absent: float | None = None) -> Floats:
    """One number for each of `assets`, from one number for all, a dict, a Series, or a table of name and number.

    An asset that is left out gets `absent`. Without that it is an error.
    """
    if (number := as_number(given)) is not None:
        return np.full(len(assets), number)
    table, key, column = _two_columns(given, what, ASSET_HEADERS)
    at, numbers = positions(table, key, assets, []), cells.numbers(table, [column])[:, 0]
    values = np.full(len(assets) + 1, np.nan)
    values[at] = numbers
    table.refuse((at >= 0) & (values[at] != numbers), column, "is missing, or not the only number for its asset.")
    missing = np.isnan(values[:-1])
    if absent is None and missing.any():
        raise InputError(f"{table.name} gives no {what} for {some(assets[missing])}. Add a row for each.")
    return np.where(missing, absent or 0, values[:-1])


def per_date(given: object, what: str, dates: pd.DatetimeIndex, first_needed: int) -> Floats:
    """The latest number at or before each of `dates`, from one number for all, or a table of date and number."""
    if (number := as_number(given)) is not None:
        return np.full(len(dates), number)
    table, key, column = _two_columns(given, what, DATE_HEADERS)
    series = pd.Series(cells.numbers(table, [column])[:, 0], cells.dates(table, key, None))
    clashes = series.groupby(level=0).transform("nunique") > 1
    table.refuse(clashes, column, "is not the only number for its date. Keep one.")
    values = series.dropna().groupby(level=0).last().reindex(dates, method="ffill").to_numpy()
    if np.isnan(values[first_needed]):
        raise InputError(f"{table.name} has no {what} by {dates[first_needed]:%Y-%m-%d}. Add one, or start later.")
    return np.where(np.isnan(values), values[first_needed], values)


def _two_columns(given: object, what: str, headers: tuple[str, ...]) -> tuple[Table, str, str]:
    if isinstance(given, Mapping | pd.Series):
        pairs = list(given.items())
        given = pd.DataFrame(pairs, columns=[headers[0], what])
    table = read_table(given, what, headers)
    key = table.find(headers) or table.frame.columns[0]
    others = [column for column in table.frame.columns if column != key]
    if len(others) != 1:
        raise InputError(f"{table.name} needs two columns, {headers[0]} and {what}, not {some(table.frame.columns)}.")
    return table, key, others[0]
