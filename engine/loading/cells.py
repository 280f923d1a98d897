"""Turns a Table's columns into numbers, dates and labels. Each distinct text is parsed once."""

import re
from contextlib import suppress

import numpy as np
import pandas as pd

from ..arrays import Floats, Ints, Labels
from ..errors import InputError
from .tables import Table

_MISSING = {"", "-", "--", ".", "na", "n/a", "#n/a", "#n/a n/a", "nan", "null", "none"}
_CLOCK = re.compile(r"[T ,]+\d{1,2}:\d{2}.*$")
_YEAR_FIRST = ("%Y %m %d", "%Y%m%d", "%Y %b %d")
_MONTH_NAMED = tuple(
    order.format(month, year) for order in ("%d {} {}", "{} %d {}") for month in ("%b", "%B") for year in ("%Y", "%y")
)
_DAY_FIRST, _MONTH_FIRST = ("%d %m %Y", "%d %m %y"), ("%m %d %Y", "%m %d %y")


def labels(table: Table, column: str) -> tuple[Ints, Labels]:
    """The sorted distinct names in `column`, and each row's position among them (-1 for an empty cell)."""
    codes, distinct = pd.factorize(table.frame[column])
    texts = [str(int(name) if isinstance(name, float) and name.is_integer() else name).strip() for name in distinct]
    recodes, names = pd.factorize(np.array([text or None for text in texts], object), sort=True)
    return np.append(recodes, -1)[codes], np.asarray(names, object)


def texts(table: Table, column: str) -> Labels:
    """Each row's name in `column`, None for an empty cell."""
    codes, names = labels(table, column)
    return np.append(names, np.array([None]))[codes]


def numbers(table: Table, columns: list[str]) -> Floats:
    """Rows x `columns`, NaN where missing. The columns share one decimal mark."""
    frame = table.frame[columns]
    written = {
        column: frame[column].astype("string").str.strip().fillna("")
        for column, dtype in frame.dtypes.items()
        if not pd.api.types.is_numeric_dtype(dtype)
    }
    if written:
        comma = _has_decimal_comma(table, written)
        frame = frame.assign(**{column: _parse(table, column, text, comma) for column, text in written.items()})
    values = frame.to_numpy(np.float64, na_value=np.nan)
    for at in np.flatnonzero(np.isinf(values).any(axis=0)):
        table.refuse(np.isinf(values[:, at]), columns[at], "is not finite. Correct it or leave the cell empty.")
    return values


def _has_decimal_comma(table: Table, written: dict[str, pd.Series]) -> bool:
    text = pd.concat(written.values())
    commas = text[text.str.contains(",", regex=False)]
    if commas.empty:
        return False
    if not commas.str.fullmatch(r"\D*[1-9]\d{0,2}(,\d{3})+(\.\d*)?\D*").all():
        return True
    if not text.str.contains(r"\.|,\d{3},").any():
        raise InputError(
            f"{table.name}: the comma in '{commas.iloc[0]}' could mark decimals or thousands. "
            "Save the file with a decimal point and no thousands separator."
        )
    return False


def _parse(table: Table, column: str, text: pd.Series, decimal_comma: bool) -> Floats:
    missing = text.str.lower().isin(_MISSING)
    percent = text.str.endswith("%").to_numpy(bool)
    text = text.str.replace("[$€£%'\u2019\u00a0\u202f ]", "", regex=True).str.replace("\u2212", "-")
    text = text.str.replace(r"^\((.*)\)$", r"-\1", regex=True)
    mark, grouping = (",", r"\.") if decimal_comma else (r"\.", ",")
    grouped = text.str.fullmatch(rf"[-+]?[1-9]\d{{0,2}}({grouping}\d{{3}})+({mark}\d*)?")
    stray = text.str.contains(grouping) & ~grouped
    text = text.str.replace(grouping, "", regex=True).str.replace(",", ".")
    values = pd.to_numeric(text.mask(missing | stray), errors="coerce").to_numpy(np.float64, na_value=np.nan)
    table.refuse(np.isnan(values) & ~missing, column, "is not a number. Correct it or leave the cell empty.")
    return np.where(percent, values / 100, values)


def dates(table: Table, column: str, dayfirst: bool | None, *, required: bool = True) -> pd.DatetimeIndex:
    """Each row's calendar date. A zoned timestamp keeps its local date."""
    codes, distinct = pd.factorize(table.frame[column])
    if required:
        table.refuse(codes < 0, column, "needs a date. Fill it in or remove the row.")
    if isinstance(distinct, pd.DatetimeIndex):
        parsed = distinct.tz_localize(None).normalize()
    else:
        parsed = _parse_dates(table, column, [_CLOCK.sub("", str(text).strip()) for text in distinct], dayfirst)
    wrong = np.append(~((parsed.year > 1700) & (parsed.year < 2200)), False)[codes]
    table.refuse(wrong, column, "is not a date, or not spelt like the others. Write dates as YYYY-MM-DD.")
    return parsed.as_unit("ns").take(codes, fill_value=pd.NaT)


def _parse_dates(table: Table, column: str, written: list[str], dayfirst: bool | None) -> pd.DatetimeIndex:
    words = pd.Index([" ".join(re.findall(r"\d+|[^\W\d_]+", text)) for text in written], dtype=object)

    def read(formats: tuple[str, ...]) -> pd.DatetimeIndex:
        found = pd.Series(pd.NaT, range(len(words)), "datetime64[s]")
        for spelling in formats:
            if found.hasnans:
                found = found.fillna(pd.Series(pd.to_datetime(words, format=spelling, errors="coerce")))
        return pd.DatetimeIndex(found)

    plain = _YEAR_FIRST + _MONTH_NAMED
    by_day, by_month = read(plain + _DAY_FIRST), read(plain + _MONTH_FIRST)
    if dayfirst is not None:
        return by_day if dayfirst else by_month
    if by_day.isna().sum() == by_month.isna().sum() and not by_day.hasnans and not by_day.equals(by_month):
        example = written[int((by_day != by_month).argmax())]
        raise InputError(
            f"{table.name}, column '{column}': '{example}' could have its day or its month first. "
            "Set dayfirst to true or false (--dayfirst or --monthfirst)."
        )
    return min(by_day, by_month, key=lambda parsed: parsed.isna().sum())


def moments(table: Table, column: str, zone: str, dayfirst: bool | None) -> tuple[pd.DatetimeIndex, bool]:
    """Each row's instant in UTC, and whether any had a time but no zone and so was taken to be in `zone`.

    A date without a time, or midnight without a zone, is taken as the end of that day.
    """
    cells = table.frame[column]
    day = dates(table, column, dayfirst)
    if isinstance(cells.dtype, pd.DatetimeTZDtype):
        return pd.DatetimeIndex(cells).tz_convert("UTC").as_unit("ns"), False
    if pd.api.types.is_datetime64_dtype(cells):
        local, zoned = pd.DatetimeIndex(cells).as_unit("ns"), np.zeros(len(cells), bool)
    else:
        clock = cells.astype(str).str.extract(r"(\d{1,2}:\d{2}.*)$", expand=False).fillna("00:00").str.strip()
        zoned = clock.str.contains(r"(?:Z|UTC|GMT|[+-]\d{2}:?\d{0,2})$").to_numpy(bool)
        known = clock.str.fullmatch(r"(?i)[\d:.]+ ?([AP]M)? ?(Z|UTC|GMT|[+-]\d{2}:?\d{0,2})?")
        table.refuse(~known, column, "has a time or zone that cannot be read. Write it as 2020-01-31T15:59:00-05:00.")
        stamps = day.strftime("%Y-%m-%d ") + clock.to_numpy(object)
        read = pd.to_datetime(stamps, format="mixed", utc=True, errors="coerce")
        with suppress(ValueError):
            read = read.as_unit("ns")
        table.refuse(read.isna(), column, "has a time that cannot be read. Write it as 2020-01-31T15:59:00-05:00.")
        local = read.tz_localize(None)
    timeless = (local == day) & ~zoned
    local = local.where(~timeless, day + pd.Timedelta(days=1) - pd.Timedelta(seconds=1))
    # In the hour that clocks repeat or skip, the later instant cannot leak.
    placed = local.tz_localize(zone, ambiguous=np.zeros(len(local), bool), nonexistent="shift_forward")
    return placed.tz_convert("UTC").where(~zoned, local.tz_localize("UTC")), bool((~zoned & ~timeless).any())
