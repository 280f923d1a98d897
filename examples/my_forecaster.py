"""riskwalk run prices.csv -f examples/my_forecaster.py:Recent:days=120 -f blend"""

import riskwalk as rw


class Recent(rw.Forecaster):
    def __init__(self, days: int = 250) -> None:
        self.days = days

    def forecast(self, history: rw.History, horizon: int) -> rw.Forecast:
        returns = history.frame().tail(self.days)
        return rw.Forecast(mean=returns.mean(), covariance=returns.cov())
