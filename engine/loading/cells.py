"""Turns a Table's columns into names, numbers and dates. Each distinct text is parsed once."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from ..arrays import Bools, Floats, Ints, Labels
from ..errors import InputError
from .delimited import MISSING
from .tables import Table, clean_name

_WEEKDAY_OR_CLOCK = r"(?i)^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?[ ,]+|[T ,]+\d{1,2}:\d{2}.*$"
_YEAR_FIRST = ("%Y %m %d", "%Y %b %d")
_MONTH_NAMED = tuple(
    order.format(month, year) for order in ("%d {} {}", "{} %d {}") for month in ("%b", "%B") for year in ("%Y", "%y")
)
_DAY_FIRST, _MONTH_FIRST = ("%d %m %Y", "%d %m %y"), ("%m %d %Y", "%m %d %y")


def labels(table: Table, column: str, clean: Callable[[object], str] = clean_name) -> tuple[Ints, Labels]:
    """The sorted distinct names in `column`, and each row's position among them (-1 for an empty cell)."""
    codes, distinct = _factorize(table, column)
    recodes, names = pd.factorize(np.array([clean(name) or None for name in distinct.tolist()], object), sort=True)
    return np.append(recodes, -1)[codes], np.asarray(names, object)


def gist(name: str) -> str:
    """What a name's careless spellings share: no letter case and no final stop."""
    return name.casefold().rstrip(".")


def categories(table: Table, column: str) -> Labels:
    """Each row's category, None where missing. Of spellings with one `gist`, the commonest stands for all."""
    codes, names = labels(table, column)
    counts = np.bincount(codes[codes >= 0], minlength=len(names))
    commonest = {
        gist(name): name for _, _, name in sorted(zip(counts, [-len(name) for name in names], names, strict=True))
    }
    merged = [None if gist(name) in MISSING else commonest[gist(name)] for name in names]
    return np.array([*merged, None], object)[codes]


def _factorize(table: Table, column: str) -> tuple[Ints, pd.Index]:
    cells = table.frame[column]
    if cells.dtype == object and pd.api.types.infer_dtype(cells) != "string":
        table.refuse(cells.map(pd.api.types.is_list_like), column, "holds several values. Give one per row.")
    codes, distinct = pd.factorize(cells)
    return codes, distinct.astype(distinct.categories.dtype) if isinstance(distinct, pd.CategoricalIndex) else distinct


def numbers(table: Table, columns: list[str]) -> Floats:
    """Rows x `columns`, NaN where missing. The columns share one decimal mark, and '5%' is 0.05."""
    frame = table.frame[columns]
    numeric = np.array([dtype.kind in "fiu" for dtype in frame.dtypes], bool)
    values = np.empty(frame.shape, order="F")
    for at in np.flatnonzero(numeric):
        values[:, at] = frame.iloc[:, at].to_numpy(np.float64, na_value=np.nan)
    wrong = np.zeros(frame.shape, bool, order="F")
    if not numeric.all():
        written = pd.concat([frame.iloc[:, at].astype("string") for at in np.flatnonzero(~numeric)]).fillna("")
        codes, distinct = pd.factorize(written)
        codes = codes.reshape(-1, len(frame)).T
        parsed, unreadable = _parse_numbers(pd.Series(distinct), table.name)
        values[:, ~numeric], wrong[:, ~numeric] = parsed[codes], unreadable[codes]
    wrong |= np.isinf(values)
    for at in np.flatnonzero(wrong.any(axis=0)):
        table.refuse(wrong[:, at], columns[at], "is not a number. Correct it, empty it, or remove its row or column.")
    return values


def _parse_numbers(text: pd.Series, name: str) -> tuple[Floats, Bools]:
    """The numbers, and which texts are neither a number nor a missing one."""
    text = text.str.normalize("NFKC").str.strip()
    missing = text.str.lower().isin(MISSING)
    percent = text.str.contains("%", regex=False).to_numpy(bool)
    text = text.str.replace("[$€£¥%'\u2019 ]", "", regex=True).str.replace("\u2212", "-")
    text = text.str.replace(r"^\((.*)\)$", r"-\1", regex=True).str.replace(r"^(.+)-$", r"-\1", regex=True)
    mark, grouping = (",", r"\.") if _has_decimal_comma(text, name) else (r"\.", ",")
    grouped = text.str.fullmatch(rf"[-+]?[1-9]\d{{0,2}}(?:{grouping}\d{{3}})+(?:{mark}\d*)?")
    plain = text.str.fullmatch(rf"[-+]?(?:[0-9]+{mark}?[0-9]*|{mark}[0-9]+)(?:[eE][-+]?[0-9]+)?")
    readable = (grouped | plain).to_numpy(bool)
    values = np.full(len(text), np.nan)
    values[readable] = text[readable].str.replace(grouping, "", regex=True).str.replace(",", ".").to_numpy(object)
    return np.where(percent, values / 100, values), ~readable & ~missing.to_numpy(bool)


def _has_decimal_comma(text: pd.Series, name: str) -> bool:
    commas = text[text.str.fullmatch(r"[-+]?[\d.,]*,[\d.]+(?:[eE][-+]?\d+)?")]
    if commas.empty:
        return False
    if not commas.str.fullmatch(r"[-+]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d*)?").all():
        return True
    pointed = text.str.contains(r"\.\d") & ~text.str.fullmatch(r"[-+]?[1-9]\d{0,2}(?:\.\d{3})+")
    if not (pointed | text.str.contains(r",\d{3},")).any():
        raise InputError(
            f"{name}: the comma in '{commas.iloc[0]}' could mark decimals or thousands. "
            "Save the file with a decimal point and no thousands separator."
        )
    return False


def dates(table: Table, column: str, dayfirst: bool | None, *, required: bool = True) -> pd.DatetimeIndex:
    """Each row's calendar date. A zoned timestamp keeps its local date, and a period gives its last day."""
    codes, distinct = date_codes(table, column, dayfirst, required=required)
    return distinct.append(pd.DatetimeIndex([pd.NaT], dtype=distinct.dtype))[codes]


def date_codes(
    table: Table, column: str, dayfirst: bool | None, *, required: bool = True
) -> tuple[Ints, pd.DatetimeIndex]:
    """The sorted distinct dates in `column`, and each row's position among them (-1 for an empty cell)."""
    codes, distinct = _factorize(table, column)
    if isinstance(distinct, pd.PeriodIndex):
        distinct = distinct.to_timestamp(how="end")
    if isinstance(distinct, pd.DatetimeIndex):
        parsed = distinct.tz_localize(None).normalize()
    else:
        days = pd.Series(distinct.map(clean_name), dtype="string").str.replace(_WEEKDAY_OR_CLOCK, "", regex=True)
        recodes, written = pd.factorize(days.mask(days.str.lower().isin(MISSING)))
        codes = np.append(recodes, -1)[codes]
        parsed = _parse_dates(table, column, written.tolist(), dayfirst)
    wrong = np.append(~((parsed.year > 1700) & (parsed.year < 2200)), False)[codes]
    table.refuse(
        wrong, column, "is not a date, or not spelt like the others. Write it as YYYY-MM-DD or remove the row."
    )
    if required:
        table.refuse(codes < 0, column, "needs a date. Fill it in or remove the row.")
    recodes, found = pd.factorize(parsed.as_unit("ns"), sort=True)
    return np.append(recodes, -1)[codes], found


def _parse_dates(table: Table, column: str, written: list[str], dayfirst: bool | None) -> pd.DatetimeIndex:
    spaced = (re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1 \2 \3", text) for text in written)
    words = pd.Index([" ".join(re.findall(r"\d+|[^\W\d_]+", text)) for text in spaced], dtype=object)
    # pandas would read "now" and "today" as dates.
    words = words.where(words.str.contains(r"\d"), "") if len(words) else words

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
    if not by_day.hasnans and not by_month.hasnans and not by_day.equals(by_month):
        example = written[int((by_day != by_month).argmax())]
        raise InputError(
            f"{table.name}, column '{column}': '{example}' could have its day or its month first. "
            "Set dayfirst to true or false (--dayfirst or --monthfirst)."
        )
    return min(by_day, by_month, key=lambda parsed: parsed.isna().sum())
