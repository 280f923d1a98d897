"""`load_market`: the one way in for data."""

from dataclasses import replace

from ..errors import unknown
from ..market import Market
from . import links
from .news import TEXT_HEADERS, TIME_HEADERS, news_from
from .prices import market_from
from .tables import ASSET_HEADERS, DATE_HEADERS, Source, read_table

_KINDS = ("prices", "returns")
_EDGE_HEADERS = (
    links.SOURCE_HEADERS + links.TARGET_HEADERS + links.RELATION_HEADERS + links.START_HEADERS + links.END_HEADERS
)


def load_market(
    prices: Source,
    news: Source | None = None,
    relations: Source | None = None,
    groups: Source | None = None,
    kind: str | None = None,
    *,
    dayfirst: bool | None = None,
    close: str = "16:00",
    timezone: str = "America/New_York",
) -> Market:
    """Load prices, and any news, relations and groups, from CSV files, Parquet files or DataFrames.

    `kind` is "prices" or "returns". Without it the headers decide, and a table with one column per asset
    holds prices. `dayfirst` settles dates such as 03/04/2020. `close` and `timezone` say when the market
    closes, which decides the trading day of each news item.
    """
    if kind is not None and kind not in _KINDS:
        raise unknown("kind", str(kind), _KINDS)
    market = market_from(read_table(prices, "prices", DATE_HEADERS + ASSET_HEADERS), kind, dayfirst)
    notes = list(market.notes)
    if news is not None:
        table = read_table(news, "news", TIME_HEADERS + TEXT_HEADERS + ASSET_HEADERS)
        market = replace(market, news=news_from(table, market, close, timezone, dayfirst, notes))
    if relations is not None:
        table = read_table(relations, "relations", _EDGE_HEADERS)
        market = replace(market, relations=links.relations_from(table, market.assets, dayfirst, notes))
    if groups is not None:
        table = read_table(groups, "groups", ASSET_HEADERS + links.GROUP_HEADERS)
        market = replace(market, groups=links.groups_from(table, market.assets, notes))
    return replace(market, notes=tuple(notes))
