"""P&L and VaR series that were made in another system."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..arrays import Floats
from ..errors import InputError, some
from . import cells
from .tables import DATE_HEADERS, Source, Table, key, read_table

_PNL = ("pnl", "pl", "pandl", "profitloss", "profitandloss", "hypotheticalpnl", "actualpnl", "return", "returns")
_LABELS = ("desk", "book", "portfolio", "unit", "forecaster", "model", "strategy", "method")
_SHORTFALL = r"^es(?![a-z]{3})|expectedshortfall|cvar|^es(?=normal|hist)"
_LEVEL = re.compile(r"(?<![\d.])(?:0?\.)?(9\d)(?:[._,](\d)(?![\dd])|(?<=97)(5))?(?!\d)", re.IGNORECASE)


@dataclass(frozen=True)
class VarSeries:
    """One desk's rows, oldest first, with NaN on the file's other dates. `level` is None unless the file gives it."""

    name: str
    level: float | None
    origins: pd.Index
    pnl: Floats
    var: Floats
    es: Floats | None


def read_var_series(
    source: Source, pnl: str | None, var: str | None, es: str | None, dayfirst: bool | None
) -> list[VarSeries]:
    """One series for each desk and VaR column. `pnl`, `var` and `es` name columns that have other headers."""
    table = read_table(source, "VaR", (*DATE_HEADERS, "origin", *_LABELS))
    pnl_column = table.need((key(pnl),) if pnl else _PNL)
    var_columns = (
        [table.need((key(var),))] if var else _named(table, r"var(?!ian)|valueatrisk") or [table.need(("var",))]
    )
    es_columns = [table.need((key(es),))] if es else _named(table, _SHORTFALL)
    var_columns = [column for column in var_columns if column not in es_columns] or [table.need(("var",))]
    values = dict(zip(names := [pnl_column, *var_columns, *es_columns], cells.numbers(table, names).T, strict=True))
    rows = pd.DataFrame({"desk": _desks(table), "level": _levels(table)})
    if (date_column := table.find(("origin", *DATE_HEADERS))) is not None:
        rows["origin"] = cells.dates(table, date_column, dayfirst)
        repeats = (
            rows.duplicated() & ~rows.assign(**{f"v{at}": each for at, each in enumerate(values.values())}).duplicated()
        )
        table.refuse(repeats, date_column, "appears twice with other figures. Keep one row, or add a 'desk' column.")
        rows = rows.drop_duplicates()
    else:
        rows["origin"] = rows.groupby(["desk", "level"], dropna=False).cumcount() + 1
    calendar, found = pd.Index(rows["origin"].unique()).sort_values(), []
    for (desk, level), own in rows.groupby(["desk", "level"], dropna=False):
        origins = calendar[calendar.slice_indexer(own["origin"].min(), own["origin"].max())]
        series = {
            name: pd.Series(each[own.index], own["origin"]).reindex(origins).to_numpy() for name, each in values.items()
        }
        for column in var_columns:
            name = " / ".join(filter(None, (desk, column if len(var_columns) > 1 or not desk else "")))
            paired = [
                each for each in es_columns if _rest(each) == _rest(column) or len(var_columns) == len(es_columns) == 1
            ]
            stated = _level_in(column) if np.isnan(level) else float(level)
            found.append(
                VarSeries(
                    name, stated, origins, series[pnl_column], series[column], series[paired[0]] if paired else None
                )
            )
    return found


def _named(table: Table, pattern: str) -> list[str]:
    return [column for column in table.frame.columns if re.search(pattern, key(column))]


def _rest(header: str) -> str:
    """A header without its measure, so that 'VaR 99%' pairs with 'ES 99%'."""
    return re.sub(r"expectedshortfall|valueatrisk|c?var|^es", "", key(header))


def _level_in(header: str) -> float | None:
    match = _LEVEL.search(header)
    return None if match is None else float(f"0.{match[1]}{match[2] or match[3] or ''}")


def _desks(table: Table) -> pd.Series:
    columns = [column for header in _LABELS if (column := table.find((header,))) is not None]
    for column in columns:
        table.refuse(table.frame[column].isna(), column, "needs a name. Fill it in or remove the row.")
    if (column := table.find(("horizon",))) is not None and len(horizons := table.frame[column].unique()) > 1:
        raise InputError(f"{table.name} has several horizons ({some(horizons)}). Give one at a time.")
    parts = [cells.categories(table, column) for column in columns]
    return pd.Series([" / ".join(names) for names in zip(*parts, strict=True)] if parts else [""] * len(table.frame))


def _levels(table: Table) -> Floats:
    if (column := table.find(("level", "confidence", "confidencelevel"))) is None:
        return np.full(len(table.frame), np.nan)
    levels = cells.numbers(table, [column])[:, 0]
    levels = np.where(levels > 50, levels / 100, levels)
    table.refuse(~((levels > 0.5) & (levels < 1)), column, "is not a confidence level. Write it as 0.99 or 99%.")
    return levels
