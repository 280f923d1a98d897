"""The command line. Each command imports what it needs, so that `--help` is quick."""

import sys
from itertools import count
from pathlib import Path
from typing import Annotated, Any

import typer

from .engine.errors import InputError

app = typer.Typer(
    help="Walk-forward risk backtests: which forecaster can you trust with your portfolio's risk?",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _flag(panel: str, text: str, *names: str) -> Any:
    """An option that is None unless given, so that the config's value or the API's default holds."""
    return typer.Option(*names, help=text, rich_help_panel=panel, show_default=False)


Out = Annotated[Path | None, _flag("Running", "A new directory for the tables and the report.", "--out", "-o")]
Workers = Annotated[int | None, _flag("Running", "Processes to use. Default: one per core.")]
Seed = Annotated[int | None, _flag("Running", "Seeds whatever is random. Default: 0.")]
NewsFile = Annotated[Path | None, _flag("Data", "A table of news: timestamp, text and perhaps ticker.")]
Relations = Annotated[Path | None, _flag("Data", "A table of edges: source, target, relation.")]
Groups = Annotated[Path | None, _flag("Data", "A table of each asset's industry.")]
Kind = Annotated[str | None, _flag("Data", "prices or returns. Default: from the headers.")]
DayFirst = Annotated[bool | None, _flag("Data", "How to read 03/04/2020.", "--dayfirst/--monthfirst")]
Close = Annotated[str | None, _flag("Data", "When the market closes, for news. Default: 16:00.")]
Zone = Annotated[str | None, _flag("Data", "The market's time zone. Default: America/New_York.")]
Horizon = Annotated[int | None, _flag("Timing", "Days that a forecast and a VaR cover. Default: 10.")]
Window = Annotated[int | None, _flag("Timing", "The most days that a fit uses. Default: 1000.")]
RefitEvery = Annotated[int | None, _flag("Timing", "Days between fits. Default: 21.")]
Start = Annotated[str | None, _flag("Timing", "The first origin, as YYYY-MM-DD. Default: after one window.")]
End = Annotated[str | None, _flag("Timing", "The last origin. Default: the last date.")]


def _version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"riskwalk {version('riskwalk')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_version, help="Show the version.")] = False,
) -> None:
    pass


@app.command()
def demo(
    news: Annotated[bool, typer.Option("--news", help="Run GLAM on a generated market with news.")] = False,
    out: Out = None,
    workers: Workers = None,
) -> None:
    """Compare four forecasters on 20 real stocks, and write the report."""
    from .demo import news_demo, stocks_demo

    market, settings = news_demo() if news else stocks_demo()
    _backtest(market, settings | {"out": out, "workers": workers}, "riskwalk-demo")


@app.command()
def run(
    context: typer.Context,
    source: Annotated[Path, typer.Argument(metavar="PRICES|CONFIG.toml", help="A price file or a config.")],
    forecasters: Annotated[
        list[str] | None,
        _flag("Models", "name:key=value or file.py:Class. Repeat it. Default: blend.", "--forecaster", "-f"),
    ] = None,
    strategies: Annotated[
        list[str] | None, _flag("Models", "Repeat it. Default: all four.", "--strategy", "-s")
    ] = None,
    partner: Annotated[str | None, _flag("Models", "Completes a partial forecast. Default: blend.")] = None,
    var_methods: Annotated[
        list[str] | None, _flag("Models", "Repeat it, or give 'all'. Default: all but monte-carlo.", "--var-method")
    ] = None,
    paths: Annotated[int | None, _flag("Models", "Monte Carlo paths. Default: 2000.")] = None,
    news: NewsFile = None,
    relations: Relations = None,
    groups: Groups = None,
    kind: Kind = None,
    dayfirst: DayFirst = None,
    close: Close = None,
    timezone: Zone = None,
    horizon: Horizon = None,
    window: Window = None,
    refit_every: RefitEvery = None,
    start: Start = None,
    end: End = None,
    min_history: Annotated[int | None, _flag("Timing", "Quotes that an asset needs. Default: half a year.")] = None,
    max_gap: Annotated[int | None, _flag("Timing", "Unquoted days before it is written off. Default: a month.")] = None,
    rebalance_every: Annotated[int | None, _flag("Trading", "Days between decisions. Default: the horizon.")] = None,
    execution_lag: Annotated[int | None, _flag("Trading", "Days from decision to fill. Default: 1.")] = None,
    cost_bps: Annotated[float | None, _flag("Trading", "Basis points of traded value. Default: 5.")] = None,
    risk_free: Annotated[float | None, _flag("Trading", "The annual rate on cash, such as 0.02. Default: 0.")] = None,
    out: Out = None,
    workers: Workers = None,
    seed: Seed = None,
) -> None:
    """Backtest forecasters and strategies on your prices. Flags override a config."""
    from .config import resolve
    from .engine.loading.load import load_market

    data, settings = resolve(source, context.params)
    _backtest(load_market(**data), settings, "riskwalk-run")


def _backtest(market: Any, settings: dict[str, Any], stem: str) -> None:
    from .backtesting import backtest
    from .terminal import print_run

    if settings.get("out") is None:
        names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
        settings["out"] = next(name for name in names if not Path(name).exists())
    print_run(backtest(market, **settings))


@app.command()
def report(
    directory: Annotated[Path, typer.Argument(metavar="DIR", help="A run directory.")],
    out: Annotated[Path | None, typer.Option("--out", "-o", help="The file to write. Default: in DIR.")] = None,
) -> None:
    """Build the report again from a stored run."""
    from .run import open_run

    print(open_run(directory).report(out))


@app.command("news")
def explain_news(
    prices: Annotated[Path, typer.Argument(help="A price file.")],
    news: Annotated[Path, typer.Option(help="A table of news: timestamp and text.", show_default=False)],
    asset: Annotated[str, typer.Option("--asset", "-a", help="The asset to explain.", show_default=False)],
    model: Annotated[str, typer.Option("--forecaster", "-f", help="A model that weighs news.")] = "glam",
    relations: Relations = None,
    groups: Groups = None,
    kind: Kind = None,
    dayfirst: DayFirst = None,
    close: Close = None,
    timezone: Zone = None,
    horizon: Horizon = None,
    window: Window = None,
    refit_every: RefitEvery = None,
    start: Start = None,
    end: End = None,
    top: Annotated[int, typer.Option(min=1, help="The most items to show for a day.")] = 5,
    seed: Seed = None,
) -> None:
    """List the articles that weighed most in an asset's forecast, day by day."""
    from .engine.loading.load import load_market
    from .explaining import relevant_news
    from .terminal import print_news

    market = load_market(
        prices, news, relations, groups, kind, **_given(dayfirst=dayfirst, close=close, timezone=timezone)
    )
    timing = _given(horizon=horizon, window=window, refit_every=refit_every, start=start, end=end, seed=seed)
    print_news(relevant_news(market, model, asset=asset, **timing), asset, top)


def _given(**values: object) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


@app.command()
def models(name: Annotated[str | None, typer.Argument(help="One model, to see its options.")] = None) -> None:
    """List the forecasters and strategies, or describe one."""
    from .listing import describe, list_all

    list_all() if name is None else describe(name)


def main() -> None:
    """The `riskwalk` command. A user's mistake ends in one message and exit code 2."""
    # As with `python -m`, module:Class finds a module in the working directory, after those installed.
    sys.path.append(str(Path.cwd()))
    try:
        app()
    except InputError as error:
        from .terminal import console, plain

        console(stderr=True).print(plain("Error: ", "bold red") + plain(error), soft_wrap=True)
        sys.exit(2)
