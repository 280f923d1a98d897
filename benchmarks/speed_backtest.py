"""A daily mean-variance backtest against cvxportfolio and skfolio, on one core.

Ours includes the forecasts, their scores and six VaR methods at two horizons and two levels. The peers do
no VaR, and they are timed on fewer days because they are slow.
"""

import argparse
import time

import numpy as np
from harness import clean_returns, run_peer, show

import riskwalk as rw

WINDOW, DAYS, COST_BPS = 1000, 1000, 5
PEER_DAYS = {20: 200, 64: 150, 374: 20}


def ours(market: rw.Market, forecaster: str) -> tuple[float, rw.Run]:
    """Milliseconds a day, after a short run that loads the compiled code."""
    settings = {"window": WINDOW, "rebalance_every": 1, "execution_lag": 0, "cost_bps": COST_BPS, "workers": 1}
    rw.backtest(market, forecaster, "mean-variance", end=market.dates[WINDOW + 20], progress=False, **settings)
    started = time.process_time()
    run = rw.backtest(market, forecaster, "mean-variance", progress=False, **settings)
    return 1e3 * (time.process_time() - started) / len(run.daily), run


def compare(size: int) -> dict[str, object]:
    returns = clean_returns("sp500", size, days=WINDOW + DAYS)
    market = rw.load_market(returns, kind="returns")
    cost, run = ours(market, "sample")
    weights = run.weights.pivot(index="date", columns="asset", values="weight").reindex(columns=returns.columns)
    row: dict[str, object] = {"Stocks": size, "riskwalk": f"{cost:.2f}"}
    given, gap = returns.head(WINDOW + PEER_DAYS[size]), 0.0
    for peer in ("cvxportfolio", "skfolio"):
        made = run_peer(
            "backtest.py", peer=peer, returns=given, dates=given.index.to_numpy(), window=WINDOW, cost=COST_BPS / 1e4
        )
        theirs = 1e3 * made["seconds"] / len(made["weights"])
        row[peer] = f"{theirs:.1f} ({theirs / cost:.0f}x)"
        gap = max(gap, np.abs(made["weights"] - weights.fillna(0).to_numpy()[: len(made["weights"])]).max())
    row["Largest gap in a weight"] = f"{gap:.0e}"
    return row | {f"With {name}": f"{ours(market, name)[0]:.2f}" for name in ("blend", "dcc")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="64 stocks only")
    sizes = [64] if parser.parse_args().quick else list(PEER_DAYS)
    show("Daily mean-variance backtest, ms of CPU time a day", [compare(size) for size in sizes])


if __name__ == "__main__":
    main()
