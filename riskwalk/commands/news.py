"""`riskwalk news`."""

from pathlib import Path
from typing import Annotated

import typer

from . import flags


def explain_news(
    context: typer.Context,
    prices: Annotated[Path, typer.Argument(help="A price file.")],
    news: Annotated[Path, typer.Option(help="A table of news: timestamp and text.", show_default=False)],
    asset: Annotated[str, typer.Option("--asset", "-a", help="The asset to explain.", show_default=False)],
    model: Annotated[str, typer.Option("--forecaster", "-f", help="A model that weighs news.")] = "glam",
    relations: flags.Relations = None,
    groups: flags.Groups = None,
    kind: flags.Kind = None,
    dayfirst: flags.DayFirst = None,
    close: flags.Close = None,
    timezone: flags.Zone = None,
    news_timezone: flags.NewsZone = None,
    horizon: flags.Horizon = None,
    window: flags.Window = None,
    refit_every: flags.RefitEvery = None,
    start: flags.Start = None,
    end: flags.End = None,
    top: Annotated[int, typer.Option(min=1, help="The most items to show for a day.")] = 5,
    seed: flags.Seed = None,
) -> None:
    """List the articles that weighed most in an asset's forecast, day by day."""
    from ..explaining import relevant_news
    from ..terminal import print_news

    timing = flags.given(context.params, "horizon", "window", "refit_every", "start", "end", "seed")
    print_news(relevant_news(flags.market_from(context.params), model, asset=asset, **timing), asset, top)
