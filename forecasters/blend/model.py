"""`blend`, the default risk model."""

from typing import Literal

import numpy as np

from ...engine.contracts import Forecaster
from ...engine.forecast import Forecast
from ...engine.history import History
from ...engine.options import Count, options
from .correlation import DenseCorrelation, FactorCorrelation
from .variance import Variances

_MOST_DENSE = 500


@options
class Blend(Forecaster):
    """Variances from one pooled regression, and correlations mixed over several half-lives.

    `form="auto"` is dense up to 500 assets, and `factors` factors plus a diagonal beyond.
    """

    form: Literal["auto", "dense", "factor"] = "auto"
    factors: Count = 40

    def fit(self, history: History) -> None:
        variances = Variances(history.returns, history.setup.horizon)
        dense = self.form == "dense" or (self.form == "auto" and len(history.assets) <= _MOST_DENSE)
        shocks = variances.shocks
        self._correlation = DenseCorrelation(shocks) if dense else FactorCorrelation(shocks, self.factors)
        self._variances = variances
        own = np.nan_to_num(variances.clipped).mean(axis=0)
        self._mean = 0.9 * own.mean() + 0.1 * own

    def update(self, history: History) -> None:
        self._variances.update(history.returns[-1])
        self._correlation.update(self._variances.shocks[-1])

    def forecast(self, history: History, horizon: int) -> Forecast:
        return Forecast(self._mean, self._correlation.covariance(self._variances.forecast(horizon)))
