"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer


def flag(panel: str, text: str, *names: str) -> Any:
    """An option that is None unless given, so that the config's value or the API's default holds."""
    return typer.Option(*names, help=text, rich_help_panel=panel, show_default=False)


Out = Annotated[Path | None, flag("Running", "A new directory for the tables and the report.", "--out", "-o")]
Workers = Annotated[int | None, flag("Running", "Processes to use. Default: one per core.")]
Seed = Annotated[int | None, flag("Running", "Seeds whatever is random. Default: 0.")]
NewsFile = Annotated[Path | None, flag("Data", "A table of news: timestamp, text and perhaps ticker.")]
Relations = Annotated[Path | None, flag("Data", "A table of edges: source, target, relation.")]
Groups = Annotated[Path | None, flag("Data", "A table of each asset's industry.")]
Kind = Annotated[str | None, flag("Data", "prices or returns. Default: from the headers.")]
Membership = Annotated[Path | None, flag("Data", "A table of when each asset may be held: ticker, start, end.")]
Delistings = Annotated[Path | None, flag("Data", "A table of final returns: ticker, date, return.")]
Corrections = Annotated[Path | None, flag("Data", "Your rulings on suspect moves: date, ticker and the remedy.")]
Clean = Annotated[bool | None, flag("Data", "Repair bad ticks and splits. Default: on.", "--clean/--no-clean")]
Percent = Annotated[bool | None, flag("Data", "The file holds returns in percent.", "--percent/--no-percent")]
Decimal = Annotated[str | None, flag("Data", "The decimal mark, to settle 1,250. Default: from the numbers.")]
Encoding = Annotated[str | None, flag("Data", "The text files' encoding, such as cp1252. Default: UTF-8.")]
DayFirst = Annotated[bool | None, flag("Data", "How to read 03/04/2020.", "--dayfirst/--monthfirst")]
Close = Annotated[str | None, flag("Data", "When the market closes, for news. Default: 16:00.")]
Zone = Annotated[str | None, flag("Data", "The market's time zone. Default: America/New_York.")]
NewsZone = Annotated[str | None, flag("Data", "The zone of news times that name none. Default: the market's.")]
Horizon = Annotated[int | None, flag("Timing", "Days that a forecast and a VaR cover. Default: 10.")]
Window = Annotated[int | None, flag("Timing", "The most days that a fit uses. Default: 1000.")]
RefitEvery = Annotated[int | None, flag("Timing", "Days between fits. Default: 21.")]
Start = Annotated[str | None, flag("Timing", "The first origin, as YYYY-MM-DD. Default: after one window.")]
End = Annotated[str | None, flag("Timing", "The last origin. Default: the last date.")]


def given(values: dict[str, Any], *names: str) -> dict[str, Any]:
    """Those of `names` that the user gave, out of a command's parameters."""
    return {name: values[name] for name in names if values.get(name) is not None}


def market_from(values: dict[str, Any]) -> Any:
    """The Market that a command's parameters describe. They are named as those of `load_market`."""
    from inspect import signature

    from ..engine.loading.load import load_market

    return load_market(**given(values, *signature(load_market).parameters))
