"""Run glam_paper.toml on your own data, split 70/15/15 by date, and print the two tables of GLAM's paper."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import riskwalk as rw
from riskwalk.config import resolve
from riskwalk.engine.arrays import Floats
from riskwalk.engine.contracts import Holdings
from riskwalk.engine.errors import InputError
from riskwalk.engine.forecast import FullForecast
from riskwalk.engine.history import History
from riskwalk.engine.options import options
from riskwalk.strategies.mean_variance import MeanVariance

CONFIG = Path(__file__).with_suffix(".toml")


@options
class PaperBook(MeanVariance):
    """Mean-variance with sum(w) = 1 as the only limit, then scaled to a gross exposure of 1.

    Unscaled, the leverage would soon ruin the book. Neither of the paper's measures depends on the scale.
    """

    min_weight: float | None = None

    def target(self, forecast: FullForecast, book: Holdings, history: History) -> Floats:
        weights = super().target(forecast, book, history)
        weights = weights / np.abs(weights).sum()
        deviation = np.sqrt(forecast.horizon * weights @ forecast.covariance() @ weights)
        history.journal.record("books", pd.DataFrame({"deviation": [deviation]}))
        return weights


def error_table(run: rw.Run) -> pd.DataFrame:
    """RMSE, MAE and SMAPE of the mean, the volatility and the correlation, over all origins."""
    scores = run.scores.set_index("forecaster")
    table = {}
    for part in ("mean", "volatility", "correlation"):
        table[part, "RMSE"] = np.sqrt((scores[f"{part}_rmse"] ** 2).groupby(level=0, sort=False).mean())
        for error in ("mae", "smape"):
            table[part, error.upper()] = scores[f"{part}_{error}"].groupby(level=0, sort=False).mean()
    return pd.DataFrame(table)


def book_table(run: rw.Run, market: rw.Market) -> pd.DataFrame:
    """The mean of w'R / sqrt(w' Cov w), both as realised over the horizon, and the share of 95% VaR breaches.

    The paper's VaR is 1.645 forecast deviations, with no credit for the forecast mean.
    """
    horizon, returns, rows = run.manifest["config"]["horizon"], market.returns.fillna(0), []
    deviations = run.details["books"].set_index(["forecaster", "origin"])["deviation"]
    for (name, origin), book in run.weights.groupby(["forecaster", "date"], sort=False):
        coming = returns.loc[origin:, book["asset"]].to_numpy()[1 : 1 + horizon]
        if len(coming) == horizon and (name, origin) in deviations:
            weights = book["weight"].to_numpy()
            result, spread = weights @ ((1 + coming).prod(0) - 1), np.sqrt(horizon) * np.std(coming @ weights, ddof=1)
            rows.append((name, result / spread, result <= -1.645 * deviations[name, origin]))
    table = pd.DataFrame(rows, columns=["forecaster", "risk-adjusted return", "95% breaches"])
    return table.groupby("forecaster", sort=False).mean()


def run_protocol(market: rw.Market, changes: str = "", only: list[str] | None = None, **flags: object) -> rw.Run:
    """The config's backtest, tested on the last 15% of `market`. `changes` replaces options of every model."""
    _, settings = resolve(CONFIG, {"window": round(0.85 * len(market.dates)), **flags})
    models = settings["forecasters"]
    if strange := set(only or ()) - models.keys():
        raise InputError(f"{CONFIG.name} has no model {', '.join(sorted(strange))}. It has {', '.join(models)}.")
    settings["forecasters"] = {name: _changed(models[name], changes) for name in only or models}
    return rw.backtest(market, **settings)


def _changed(model: str, changes: str) -> str:
    name, _, written = model.partition(":")
    pairs = {pair.partition("=")[0]: pair for pair in f"{written},{changes}".split(",") if pair}
    return f"{name}:{','.join(pairs.values())}"


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prices")
    parser.add_argument("--news", help="han and fast need it tagged with tickers")
    parser.add_argument("--relations")
    parser.add_argument("-f", "--forecaster", action="append", help="one of the config's models; default: all")
    parser.add_argument("--set", default="", metavar="KEY=VALUE,...", help="options for every model, such as epochs=5")
    parser.add_argument("--workers", type=int)
    parser.add_argument("--out", help="a new directory for the run's tables and report")
    given = parser.parse_args(arguments)
    try:
        market = rw.load_market(given.prices, given.news, given.relations)
        run = run_protocol(market, given.set, given.forecaster, workers=given.workers, out=given.out)
    except InputError as error:
        parser.exit(2, f"{error}\n")
    dates, config = market.dates, run.manifest["config"]
    print(
        f"Training from {dates[0]:%Y-%m-%d}, validation from about {dates[round(0.7 * len(dates))]:%Y-%m-%d}, "
        f"test origins from {config['start']} to {config['end']}."
    )
    if len(run.failures):
        print(f"\nFailures\n{run.failures.groupby(['forecaster', 'kind'])['cause'].agg(['size', 'first']).to_string()}")
    if "books" not in run.details:
        parser.exit(1, "No model gave a forecast.\n")
    for title, table in (("Errors", error_table(run)), ("Books", book_table(run, market))):
        print(f"\n{title}\n{table.to_string(float_format='{:.4f}'.format)}")


if __name__ == "__main__":
    main()
