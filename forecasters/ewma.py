"""Exponentially weighted moments, as in RiskMetrics."""

from typing import ClassVar

import numpy as np

from ..engine.contracts import Forecaster
from ..engine.forecast import Forecast
from ..engine.history import History
from ..engine.options import Positive, Share, options
from .moments import centred, per_weight


@options
class EWMA(Forecaster):
    """S = sum of w r r' / sum of w, with weights that halve every `halflife` days.

    The second moments are taken about zero. The mean has its own, longer half-life. `shrinkage` moves that
    share of each correlation to zero. By default there is none, unless there are so many assets that the
    matrix would be close to singular. The same per-day figures serve at every horizon, so VaR scales
    by sqrt(H).
    """

    flat: ClassVar[bool] = True

    halflife: Positive = 63
    mean_halflife: Positive = 252
    shrinkage: Share | None = None

    def fit(self, history: History) -> None:
        returns = history.returns
        age = np.arange(len(returns))[::-1]
        weights = 0.5 ** (age / self.halflife)
        rooted = np.nan_to_num(returns) * np.sqrt(weights)[:, None]
        self._products, self._total = rooted.T @ rooted, weights @ ~np.isnan(returns)
        mean, _, self._mean_total = centred(returns, 0.5 ** (age / self.mean_halflife))
        self._sum = mean * self._mean_total
        effective_days = weights.sum() ** 2 / (weights @ weights)
        crowding = max(0.0, returns.shape[1] / effective_days - 0.5)
        self._shrinkage = crowding / (crowding + 10) if self.shrinkage is None else self.shrinkage

    def update(self, history: History) -> None:
        quoted = ~np.isnan(history.returns[-1])
        today = np.where(quoted, history.returns[-1], 0)
        decay, mean_decay = 0.5 ** (1 / self.halflife), 0.5 ** (1 / self.mean_halflife)
        self._products *= decay
        self._products += np.outer(today, today)
        self._total = decay * self._total + quoted
        self._sum = mean_decay * self._sum + today
        self._mean_total = mean_decay * self._mean_total + quoted

    def forecast(self, history: History, horizon: int) -> Forecast:
        covariance = per_weight(self._products, self._total)
        if self._shrinkage:
            variances = covariance.diagonal().copy()
            covariance *= 1 - self._shrinkage
            np.fill_diagonal(covariance, variances)
        return Forecast(self._sum / self._mean_total, covariance)
