"""A daily backtest with costs and limits against cvxportfolio, on one core.

The book is long-short and neutral in ten sectors, with bounds on each weight, on leverage and on turnover. It
weighs commission and borrow fees, with and without market impact. Ours includes the forecasts, their scores and
the VaR. The peer does none of those, and is timed on fewer days because it is slow. It pays costs from cash,
where we pay from the whole book, so the two start their second day from slightly different weights.
"""

import argparse
import time

import numpy as np
import pandas as pd
from harness import clean_returns, data_file, run_peer, show

import riskwalk as rw

WINDOW, DAYS, SECTORS = 750, 500, 10
COST_BPS, BORROW_BPS, CAPITAL, PAYBACK = 5, 50, 1e7, 10
BOUND, LEVERAGE, TURNOVER = 0.05, 2, 0.2
PEER_DAYS = {64: 100, 374: 12}
STRATEGY = (
    f"mean-variance:cost_aware=true,payback={PAYBACK},net=0,sector_neutral=true,min_weight={-BOUND},"
    f"max_weight={BOUND},max_leverage={LEVERAGE},max_turnover={TURNOVER}"
)


def market_of(size: int) -> rw.Market:
    """NYSE stocks with their volumes, dealt into sectors in turn."""
    returns = clean_returns("nyse", size)
    bars = pd.read_parquet(data_file("nyse/prices.parquet"), filters=[("ticker", "in", list(returns.columns))])
    groups = pd.DataFrame({"ticker": returns.columns, "industry": [f"S{at % SECTORS}" for at in range(size)]})
    return rw.load_market(bars[bars["date"].isin(returns.index[-WINDOW - DAYS :])], groups=groups)


def ours(market: rw.Market, impact: bool) -> tuple[float, rw.Run]:
    """Milliseconds a day, after a short run that loads the compiled code."""
    settings = {"window": WINDOW, "rebalance_every": 1, "execution_lag": 0, "workers": 1, "progress": False}
    settings |= {"cost_bps": COST_BPS, "borrow_bps": BORROW_BPS, "capital": CAPITAL if impact else None}
    rw.backtest(market, "sample", STRATEGY, end=market.dates[WINDOW + 20], **settings)
    started = time.process_time()
    run = rw.backtest(market, "sample", STRATEGY, **settings)
    return 1e3 * (time.process_time() - started) / len(run.daily), run


def theirs(market: rw.Market, impact: bool) -> tuple[float, np.ndarray]:
    """Milliseconds a day, and the weights. The impact rates are those that our cost model gives at each origin."""
    made = run_peer(
        "limits.py",
        returns=market.values,
        dates=market.dates.to_numpy(),
        traded_value=pd.DataFrame(market.traded_value).rolling(21, 1).mean()[WINDOW - 2 :],
        volatility=np.sqrt((market.returns**2).rolling(63).mean())[WINDOW - 2 :],
        members=pd.get_dummies(market.groups).to_numpy(float),
        window=WINDOW,
        days=PEER_DAYS[len(market.assets)],
        impact=impact,
        cost=COST_BPS / 1e4,
        borrow_percent=BORROW_BPS / 100,
        capital=CAPITAL,
        payback=PAYBACK,
        bound=BOUND,
        leverage=LEVERAGE,
        turnover=TURNOVER,
    )
    return 1e3 * made["seconds"] / len(made["weights"]), made["weights"]


def compare(market: rw.Market, impact: bool) -> dict[str, object]:
    (cost, run), (peer_cost, peer_weights) = ours(market, impact), theirs(market, impact)
    weights = run.weights.pivot(index="date", columns="asset", values="weight").reindex(columns=market.assets)
    gaps = np.abs(peer_weights - weights.fillna(0).to_numpy()[: len(peer_weights)]).max(axis=1)
    return {
        "Stocks": len(market.assets),
        "Impact": "yes" if impact else "no",
        "riskwalk": f"{cost:.2f}",
        "cvxportfolio": f"{peer_cost:.1f} ({peer_cost / cost:.0f}x)",
        "Gap in a weight: first day, worst day": f"{gaps[0]:.0e}, {gaps.max():.0e}",
        "Conflicts": int((run.failures["kind"] == "strategy").sum()),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="64 stocks only")
    markets = map(market_of, [64] if parser.parse_args().quick else PEER_DAYS)
    rows = [compare(market, impact) for market in markets for impact in (False, True)]
    show("Daily backtest with costs and limits, ms of CPU time a day", rows)


if __name__ == "__main__":
    main()
