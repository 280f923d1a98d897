"""A daily long-short, sector-neutral backtest with costs and limits in cvxportfolio.

It is handed its forecasts and impact rates ready made, outside the clock, so only its optimiser and simulator
are timed.
"""

import sys
import time
import warnings

import cvxportfolio as cvx
import numpy as np
import pandas as pd


def backtest(given: dict[str, np.ndarray], days: int) -> tuple[np.ndarray, float]:
    """The weights after each day's trades, and the seconds taken."""
    window, payback = int(given["window"]), float(given["payback"])
    returns = pd.DataFrame(given["returns"], pd.DatetimeIndex(given["dates"])).rename(columns="A{:03}".format)
    returns = returns.head(window + days)
    dates, assets = returns.index[window:], returns.columns
    past = [returns.iloc[at - window : at] for at in range(window, len(returns))]
    means = pd.DataFrame([each.mean() for each in past], dates)
    covariances = pd.concat([each.cov() for each in past], keys=dates)
    volumes = pd.DataFrame(given["traded_value"][:days], dates, assets)
    sigmas = pd.DataFrame(given["volatility"][:days], dates, assets)

    def trading(**forecasts: pd.DataFrame) -> cvx.TransactionCost:
        impact = 1.0 if given["impact"] else None
        return cvx.TransactionCost(a=float(given["cost"]), b=impact, sigma=sigmas, **forecasts)

    def holding() -> cvx.HoldingCost:
        return cvx.HoldingCost(short_fees=float(given["borrow_percent"]), periods_per_year=252)

    objective = cvx.ReturnsForecast(means) - 2 * cvx.FullCovariance(covariances) - holding()
    objective -= (1 / payback) * trading(volume_hat=volumes)
    limits = [
        cvx.MinWeights(-float(given["bound"])),
        cvx.MaxWeights(float(given["bound"])),
        cvx.LeverageLimit(float(given["leverage"])),
        cvx.FixedFactorLoading(pd.DataFrame(given["members"], assets), 0.0),
        # It halves turnover. The first purchase is exempt.
        cvx.TurnoverLimit(pd.Series(np.r_[10, np.full(days - 1, given["turnover"] / 2)], dates)),
    ]
    data = cvx.UserProvidedMarketData(
        returns.assign(cash=0.0),
        volumes=volumes.reindex(returns.index).bfill(),
        cash_key="cash",
        min_history=pd.Timedelta(0),
    )
    policy = cvx.SinglePeriodOptimization(objective, limits, solver="CLARABEL")
    simulator = cvx.MarketSimulator(market_data=data, costs=[trading(), holding()])
    started = time.process_time()
    result = simulator.backtest(policy, start_time=dates[0], initial_value=float(given["capital"]))
    seconds = time.process_time() - started
    return (result.w + result.z).dropna().to_numpy()[:, :-1], seconds


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    inputs = dict(np.load(sys.argv[1]))
    backtest(inputs, 2)
    weights, seconds = backtest(inputs, int(inputs["days"]))
    np.savez(sys.argv[2], weights=weights, seconds=seconds)
