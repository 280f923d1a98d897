"""cvxportfolio's simulator, trading to given weights each day under given costs."""

import sys
import warnings

import cvxportfolio as cvx
import numpy as np
import pandas as pd

warnings.simplefilter("ignore")
given = np.load(sys.argv[1])
dates = pd.DatetimeIndex(given["dates"])
names = ("returns", "weights", "depth", "volatility")
returns, weights, depth, volatility = (pd.DataFrame(given[name], dates).rename(columns="A{}".format) for name in names)
market = cvx.UserProvidedMarketData(
    returns.assign(cash=float(given["rate"])), volumes=depth, cash_key="cash", min_history=pd.Timedelta(0)
)
costs = [
    cvx.TransactionCost(a=float(given["linear"]), b=float(given["impact"]), sigma=volatility),
    cvx.HoldingCost(short_fees=float(given["borrow_percent"]), periods_per_year=252),
]
policy = cvx.FixedWeights(weights.assign(cash=1 - weights.sum(axis=1)))
result = cvx.MarketSimulator(market_data=market, costs=costs).backtest(
    policy, start_time=dates[1], initial_value=float(given["capital"])
)
np.savez(sys.argv[2], nav=result.v.to_numpy() / float(given["capital"]))
