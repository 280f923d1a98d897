"""The processor time of each part of riskwalk, at 20, 400 and 2,700 stocks drawn from nyse and nasdaq.

The Python API is timed in this process, after a warm-up. The command line is timed as a fresh process.
"""

import argparse
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import data_file, show
from scale import RISKWALK, measured

import riskwalk as rw
from riskwalk import registry
from riskwalk.engine.var.names import USUAL_METHODS
from riskwalk.reports.findings import Findings

SIZES, WINDOW, END = (20, 400, 2700), 500, "2017-06-30"
# Above this many stocks, a part that works on an N x N matrix is timed only with --all.
MOST_DENSE = 400
DENSE = ("dcc", "sample", "ewma", "ledoit-wolf", "vector-ar", "cm-iewma", "har", "estimator", "skfolio", "min-cvar")


def seconds(work: Callable[[], object]) -> float:
    began = time.process_time()
    work()
    return time.process_time() - began


def draw(size: int) -> tuple[pd.DataFrame, dict[str, pd.DataFrame]]:
    names = ("nyse", "nasdaq")
    prices = pd.concat([pd.read_parquet(data_file(f"{name}/prices.parquet")) for name in names]).astype(
        {"ticker": "str"}
    )
    chosen = np.random.default_rng(size).choice(sorted(prices["ticker"].unique()), size, replace=False)
    groups = pd.concat([pd.read_csv(data_file(f"{name}/groups.csv"), keep_default_na=False) for name in names])
    return prices[prices["ticker"].isin(chosen)], {"groups": groups}


def parts(size: int, folder: str, everything: bool) -> dict[str, str]:
    prices, extras = draw(size)
    prices.to_csv(Path(folder, "prices.csv"), index=False)
    prices.to_parquet(Path(folder, "prices.parquet"))
    found = {
        f"Load {kind}, s": f"{seconds(partial(rw.load_market, Path(folder, f'prices.{kind}'))):.2f}"
        for kind in ("csv", "parquet")
    }
    market = rw.load_market(prices, **extras)
    last = market.dates.get_loc(END)

    def span(origins: int) -> dict[str, object]:
        return {"window": WINDOW, "start": market.dates[last + 1 - origins], "end": END}

    def skipped(name: str) -> bool:
        return name in DENSE and size > MOST_DENSE and not everything

    for name in registry.forecasters.built_in:
        neural = "epochs" in registry.option_defaults(registry.forecasters.load(name))
        label = f"`{name}`, s for one epoch and forecast" if neural else f"`{name}`, ms a day with refits"
        if skipped(name) or name == "tgc" or (neural and size > MOST_DENSE and not everything):
            continue
        try:
            origins = 1 if neural else 21 if size > 20 else 210
            cost = seconds(lambda: list(rw.walk(market, f"{name}:epochs=1" if neural else name, **span(origins))))  # noqa: B023
            found[label] = f"{cost:.1f}" if neural else f"{1e3 * cost / origins:.2f}"
        except rw.InputError:
            pass
    for name in registry.strategies.built_in:
        if not skipped(name) and name != "fixed":
            strategy = registry.strategies.resolve(name)[1]
            rw.backtest(market, "blend", timed := Timed(strategy), rebalance_every=1, var_methods="normal", **span(5))
            found[f"`{name}`, ms a decision"] = f"{1e3 * np.mean(timed.spent[1:]):.2f}"
    origins = 250
    run = partial(rw.backtest, market, "blend", ["mean-variance", "top-k:k=10"], progress=False, **span(origins))
    least, began = seconds(partial(run, var_methods="normal")), time.process_time()
    result = run(var_methods=USUAL_METHODS)
    found["Backtest, two books, normal and calibrated VaR, ms a day"] = f"{1e3 * least / origins:.2f}"
    found["The same with all six VaR methods, ms a day"] = f"{1e3 * (time.process_time() - began) / origins:.2f}"
    findings = Findings(result.comparison.tables, result.manifest)
    found["Its statistics, s"] = (
        f"{seconds(lambda: (findings.forecasts, findings.books, findings.var, findings.overfitting)):.2f}"
    )
    for kind in ("html", "pdf", "xlsx"):
        found[f"Its report as {kind}, s"] = f"{seconds(partial(result.report, Path(folder, f'report.{kind}'))):.2f}"
    flags = f"-s mean-variance -s top-k:k=10 --window {WINDOW} --start {span(origins)['start']:%Y-%m-%d} --end {END}"
    found["All that as `riskwalk run`, s"] = (
        f"{measured([*RISKWALK, 'run', 'prices.parquet', *flags.split()], folder)[0]:.1f}"
    )
    return found


class Timed(rw.Strategy):
    """Times each decision of the strategy that it wraps, in a list that copies share."""

    spent: list[float]

    def __init__(self, strategy: object) -> None:
        self.strategy, Timed.spent = strategy, []

    def start(self, *arguments: object) -> None:
        self.strategy.start(*arguments)

    def target(self, forecast: object, book: object, history: object) -> object:
        began = time.process_time()
        passive = isinstance(self.strategy, rw.PassiveStrategy)
        weights = self.strategy.target(*([book] if passive else [forecast, book, history]))
        Timed.spent.append(time.process_time() - began)
        return weights


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--all", action="store_true", help="also the dense and neural parts at 2,700 stocks")
    parser.add_argument("--sizes", nargs="+", type=int, default=SIZES)
    given = parser.parse_args()
    warnings.simplefilter("ignore", rw.FailureWarning)
    with tempfile.TemporaryDirectory() as folder:
        parts(12, folder, given.all)
        table = pd.DataFrame({f"{size:,} stocks": parts(size, folder, given.all) for size in given.sizes})
    show("Processor time on one core", table.fillna("").rename_axis("Part").reset_index().to_dict("records"))


if __name__ == "__main__":
    main()
