"""Cost-aware against cost-blind mean-variance, net of 10 bp, on real stocks.

`--tune` tries other values of `payback` on skfolio's 20 stocks, the only data that the default was chosen on.
Without it, the default is run on random samples of two other markets.
"""

import argparse

import numpy as np
import pandas as pd
from harness import market, show

import riskwalk as rw

COST_BPS, WINDOW, RISK_AVERSION = 10, 500, 2
SIZE, SAMPLES = 40, 4
FORECASTERS = ["ewma", "ewma:mean_halflife=21"]
BLIND = "mean-variance:max_weight=0.2"
AWARE = f"{BLIND},cost_aware=true"


def measure(given: rw.Market, strategies: dict[str, str], every: int, start: str | None) -> pd.DataFrame:
    """Each book's net Sharpe ratio, turnover, and annual mean less twice the variance, which is what it aims at."""
    settings = {"window": WINDOW, "cost_bps": COST_BPS, "var_methods": "normal", "workers": 1, "progress": False}
    run = rw.backtest(given, FORECASTERS, strategies, rebalance_every=every, start=start, **settings)
    net = run.daily.groupby(["forecaster", "strategy"], observed=True)["net_return"]
    table = run.summary.set_index(["forecaster", "strategy"])[["sharpe", "turnover"]]
    return table.assign(utility=given.periods_per_year * (net.mean() - RISK_AVERSION * net.var()))


def tune() -> None:
    books = {"blind": BLIND} | {f"payback={days}": f"{AWARE},payback={days}" for days in (1, 3, 10, 30)}
    rows: list[dict[str, object]] = []
    for every in (1, 10):
        table = measure(market("skfolio"), books, every, "2003-01-01")
        for name in FORECASTERS:
            cells = {book: "{sharpe:.3f}, {utility:.2%}".format(**table.loc[name, book]) for book in books}
            rows.append({"Forecaster": name, "Every": every} | cells)
    show("Net Sharpe ratio and utility on skfolio's 20 stocks", rows)


def report() -> None:
    rows: list[dict[str, object]] = []
    for name, start in (("sp500", "2010-01-01"), ("nasdaq", None)):
        returns = market(name).returns
        samples = np.random.default_rng(0).choice(returns.columns, (SAMPLES, SIZE), replace=False)
        markets = [rw.load_market(returns[sample], kind="returns") for sample in samples]
        for every in (1, 10):
            tables = pd.concat(
                [measure(each, {"blind": BLIND, "aware": AWARE}, every, start).unstack() for each in markets]
            )
            for forecaster in FORECASTERS:
                own = tables.loc[forecaster]
                forms = {"sharpe": "{:.2f}", "utility": "{:.1%}", "turnover": "{:.1f}"}
                cells = {
                    key.capitalize(): " / ".join(form.format(own[key, book].mean()) for book in ("blind", "aware"))
                    for key, form in forms.items()
                }
                wins = f"{(own['sharpe', 'aware'] > own['sharpe', 'blind']).sum()} of {SAMPLES}"
                rows.append({"Market": name, "Forecaster": forecaster, "Every": every, **cells, "Aware wins": wins})
    show(f"Cost-blind / cost-aware, net of {COST_BPS} bp, means of {SAMPLES} samples of {SIZE} stocks", rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tune", action="store_true", help="compare values of payback on skfolio's stocks")
    (tune if parser.parse_args().tune else report)()


if __name__ == "__main__":
    main()
