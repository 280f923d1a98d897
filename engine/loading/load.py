"""`load_market`: the one way in for data."""

from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from ..errors import unknown
from ..market import Market
from .cleaning import repair, summary
from .corrections import CORRECTION_HEADERS, correct
from .editing import Editor
from .links import EDGE_HEADERS, GROUP_HEADERS, groups_from, relations_from
from .news import TAG_HEADERS, TEXT_HEADERS, TIME_HEADERS, Hours, news_from
from .prices import quotes_from
from .quotes import market_from
from .tables import ASSET_HEADERS, DATE_HEADERS, Source, read_table
from .times import time_of_day, zone_named

_KINDS = ("prices", "returns")


def load_market(
    prices: Source,
    news: Source | None = None,
    relations: Source | None = None,
    groups: Source | Mapping[str, str] | None = None,
    kind: str | None = None,
    *,
    clean: bool = True,
    corrections: Source | None = None,
    dayfirst: bool | None = None,
    close: str = "16:00",
    timezone: str = "America/New_York",
    news_timezone: str | None = None,
) -> Market:
    """Load prices, and any news, relations and groups, from CSV files, Parquet files or DataFrames.

    `kind` is "prices" or "returns". Without it the headers decide, and a table with one column per asset
    holds prices. `dayfirst` settles dates such as 03/04/2020. `close` and `timezone` say when the market
    closes, which decides the trading day of each news item. News times without a zone are in
    `news_timezone`, or else in `timezone`.
    """
    if kind is not None and kind not in _KINDS:
        raise unknown("kind", str(kind), _KINDS)
    zone = zone_named(timezone, "timezone")
    hours = Hours(time_of_day(close), zone, zone_named(news_timezone or timezone, "news_timezone"))
    notes: list[str] = []
    table = read_table(prices, "prices", DATE_HEADERS + ASSET_HEADERS)
    market = market_from(quotes_from(table, kind, dayfirst, notes), notes)
    editor = Editor(market)
    if corrections is not None:
        correct(editor, read_table(corrections, "corrections", CORRECTION_HEADERS), dayfirst)
    if clean:
        repair(editor)
    market = editor.finish()
    if len(market.events):
        notes.append(summary(market.events))
    if news is not None:
        table = read_table(news, "news", TIME_HEADERS + TEXT_HEADERS + TAG_HEADERS)
        market = replace(market, news=news_from(table, market, hours, dayfirst, notes))
    if relations is not None:
        table = read_table(relations, "relations", EDGE_HEADERS)
        market = replace(market, relations=relations_from(table, market.assets, dayfirst, notes))
    if groups is not None:
        if isinstance(groups, Mapping):
            groups = pd.DataFrame(groups.items(), columns=["ticker", "group"])
        table = read_table(groups, "groups", ASSET_HEADERS + GROUP_HEADERS)
        market = replace(market, groups=groups_from(table, market.assets, notes))
    return replace(market, notes=tuple(notes))
