"""A table of news, placed on the market's trading days."""

import datetime
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import pandas as pd

from ..arrays import Floats, frozen
from ..errors import InputError
from ..market import Market, News
from . import cells
from .matching import positions
from .tables import ASSET_HEADERS, Table

TIME_HEADERS = ("timestamp", "datetime", "published", "publishedat", "createdat", "date", "time")
TEXT_HEADERS = ("text", "headline", "title", "body", "content")
_TAG_HEADERS = tuple(header for header in ASSET_HEADERS if header != "id")
_VECTOR_HEADERS = ("vector", "embedding")


def news_from(table: Table, market: Market, close: str, zone: str, dayfirst: bool | None, notes: list[str]) -> News:
    """Each item goes to the first close at or after it. Rows with the same time and text are one item."""
    text_column, time_column = table.need(TEXT_HEADERS), table.need(TIME_HEADERS)
    table = table.where(table.frame[text_column].astype("string").str.strip().fillna("") != "")
    clock_column = table.find(("time",))
    if clock_column not in (None, time_column) and table.find(("date",)) == time_column:
        joined = cells.dates(table, time_column, dayfirst).strftime("%Y-%m-%d ") + table.frame[clock_column].astype(
            "string"
        ).fillna("").to_numpy(object)
        table = Table(table.frame.assign(**{time_column: joined}), table.name)
    closes = _closes(market.dates, close, zone)
    moments, assumed = cells.moments(table, time_column, zone, dayfirst)
    if assumed:
        notes.append(f"News times without a zone are taken as {zone} time.")
    day = closes.searchsorted(moments)
    inside = (day < len(closes)) & (moments > closes[0] - pd.Timedelta(days=365 / market.periods_per_year))
    if not inside.any():
        raise InputError(
            f"{table.name} has no news between {market.dates[0]:%Y-%m-%d} and {market.dates[-1]:%Y-%m-%d}, "
            "the dates of the prices."
        )
    table, moments, day = table.where(inside), moments[inside].tz_localize(None).to_numpy(), day[inside]
    text_codes, texts = cells.labels(table, text_column)
    _, first, item = np.unique(
        np.column_stack([moments.view(np.int64), text_codes]), axis=0, return_index=True, return_inverse=True
    )
    tags = np.zeros((0, 2), int)
    if (tag_column := table.find(_TAG_HEADERS)) is not None:
        columns = positions(table, tag_column, market.assets, notes, must_match=False)
        tags = np.unique(np.column_stack([item, columns])[columns >= 0], axis=0)
    vectors = _vectors(table)
    parts = (day[first], moments[first], texts[text_codes[first]], tags[:, 0].copy(), tags[:, 1].copy())
    return News(*map(frozen, parts), vectors=None if vectors is None else frozen(vectors[first]))


def _closes(dates: pd.DatetimeIndex, close: str, zone: str) -> pd.DatetimeIndex:
    try:
        time = datetime.time.fromisoformat(close)
    except ValueError:
        raise InputError(f"close='{close}' is not a time of day. Write it as 16:00.") from None
    try:
        place = ZoneInfo(zone)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(f"timezone='{zone}' is not a time zone. Write it as America/New_York.") from None
    local = dates + pd.Timedelta(hours=time.hour, minutes=time.minute, seconds=time.second)
    return local.tz_localize(place, ambiguous=np.ones(len(local), bool), nonexistent="shift_backward").tz_convert("UTC")


def _vectors(table: Table) -> Floats | None:
    column = table.find(_VECTOR_HEADERS)
    if column is None:
        return None
    vectors = [_vector(cell) for cell in table.frame[column]]
    wrong = np.array([len(v) != len(vectors[0]) or not len(v) or not np.isfinite(v).all() for v in vectors])
    table.refuse(wrong, column, "must be a list of finite numbers, of the same length in every row.")
    return np.stack(vectors)


def _vector(cell: object) -> Floats:
    try:
        entries = cell.strip("[]() ").replace(",", " ").split() if isinstance(cell, str) else cell
        return np.array(entries, np.float32).reshape(-1)
    except (TypeError, ValueError):
        return np.zeros(0, np.float32)
