"""A daily long-only mean-variance backtest in cvxportfolio or skfolio, on the rolling window's moments."""

import sys
import time
import warnings

import numpy as np
import pandas as pd


def with_cvxportfolio(returns: pd.DataFrame, window: int, cost: float) -> np.ndarray:
    """It is handed its forecasts ready made, outside the clock, so only its optimiser and simulator are timed."""
    import cvxportfolio as cvx

    days = returns.index[window:]
    past = [returns.iloc[at - window : at] for at in range(window, len(returns))]
    means = pd.DataFrame([each.mean() for each in past], days)
    covariances = pd.concat([each.cov() for each in past], keys=days)
    data = cvx.UserProvidedMarketData(returns.assign(cash=0.0), cash_key="cash", min_history=pd.Timedelta(0))
    objective = cvx.ReturnsForecast(means) - 2 * cvx.FullCovariance(covariances)
    policy = cvx.SinglePeriodOptimization(objective, [cvx.LongOnly(), cvx.NoCash()], solver="CLARABEL")
    simulator = cvx.MarketSimulator(market_data=data, costs=[cvx.TransactionCost(a=cost, b=None)])
    start_clock()
    return simulator.backtest(policy, start_time=days[0]).w_plus.dropna().to_numpy()[:, :-1]


def with_skfolio(returns: pd.DataFrame, window: int, cost: float) -> np.ndarray:
    from skfolio.model_selection import WalkForward, cross_val_predict
    from skfolio.optimization import MeanRisk, ObjectiveFunction

    model = MeanRisk(objective_function=ObjectiveFunction.MAXIMIZE_UTILITY, risk_aversion=2)
    start_clock()
    books = cross_val_predict(model, returns, cv=WalkForward(test_size=1, train_size=window))
    return np.array([book.weights for book in books])


def start_clock() -> None:
    global started
    started = time.process_time()


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    given = np.load(sys.argv[1])
    table = pd.DataFrame(given["returns"], pd.DatetimeIndex(given["dates"])).rename(columns="A{}".format)
    peer = {"cvxportfolio": with_cvxportfolio, "skfolio": with_skfolio}[str(given["peer"])]
    peer(table.iloc[: int(given["window"]) + 3], int(given["window"]), float(given["cost"]))
    weights = peer(table, int(given["window"]), float(given["cost"]))
    np.savez(sys.argv[2], weights=weights, seconds=time.process_time() - started)
