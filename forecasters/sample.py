"""The moments of the rolling window, plain or shrunk, kept current by adding one day and dropping one."""

from typing import ClassVar

import numpy as np

from ..engine.arrays import Floats
from ..engine.contracts import Forecaster
from ..engine.forecast import Forecast
from ..engine.history import History
from ..engine.options import options
from .moments import centred, per_weight


class _Window:
    """The window's sum of y y', for y = (x, 1, |x|^2, gap flags).

    x is the day's returns less their means at the fit, and zero in a gap. Only assets that have had a gap
    carry a flag. Every moment about today's means, up to the fourth, is a quadratic form in this one matrix.
    """

    def __init__(self, returns: Floats) -> None:
        self._size = returns.shape[1]
        self._shift = np.nan_to_num(centred(returns)[0])
        self._gappy = np.flatnonzero(np.isnan(returns).any(axis=0))
        rows = self._extended(returns)
        self._sums = rows.T @ rows
        self._settle(returns)

    def slide(self, returns: Floats) -> None:
        """Move on to `returns`, the window one day later."""
        gaps = np.isnan(returns[-1])
        gaps[self._gappy] = False
        if np.count_nonzero(gaps):
            self._gappy = np.append(self._gappy, np.flatnonzero(gaps))
            self._sums = np.pad(self._sums, (0, int(gaps.sum())))
        rows = self._extended(np.array([returns[-1], self._oldest]))
        self._sums += rows[0, :, None] * rows[0]
        if len(returns) == self.days:
            self._sums -= rows[1, :, None] * rows[1]
        self._settle(returns)

    def products(self) -> Floats:
        """The sum of d d', where d is the deviation from each asset's own mean, and zero in a gap."""
        size, gappy, offset = self._size, self._gappy, self._offset
        root = self.days**0.5 * offset
        products = self._sums[:size, :size] - root[:, None] * root
        if len(gappy):
            flags = self._sums[:, size + 2 :] * offset[gappy]
            half = np.zeros_like(products)
            half[:, gappy] = flags[:size]
            half[np.ix_(gappy, gappy)] += flags[size + 2 :] * offset[gappy, None] / 2
            products += half + half.T
        return products

    def fourth_moment(self) -> float:
        """The sum of |d|^4."""
        offset = self._offset
        norm = np.concatenate([-2 * offset, [offset @ offset, 1], -(offset[self._gappy] ** 2)])
        return float(norm @ self._sums @ norm)

    def _extended(self, returns: Floats) -> Floats:
        size, rows = self._size, np.empty((len(returns), self._size + 2 + len(self._gappy)))
        x = np.subtract(returns, self._shift, out=rows[:, :size])
        if len(self._gappy):
            gaps = np.isnan(x)
            x[gaps], rows[:, size + 2 :] = 0, gaps[:, self._gappy]
        rows[:, size], rows[:, size + 1] = 1, np.vecdot(x, x)
        return rows

    def _settle(self, returns: Floats) -> None:
        size = self._size
        self.days, self._oldest = len(returns), returns[0].copy()
        self.quotes = np.full(size, float(self.days))
        self.quotes[self._gappy] -= self._sums[size, size + 2 :]
        self._offset = self._sums[size, :size] / np.maximum(self.quotes, 1)
        self.mean = np.where(self.quotes > 1, self._shift + self._offset, np.nan)


@options
class Sample(Forecaster):
    """The mean of the window that ends at the origin, and S = sum of d d' / (n - 1) for deviations d from it.

    The same per-day figures serve at every horizon, so VaR scales by sqrt(H).
    """

    flat: ClassVar[bool] = True

    def fit(self, history: History) -> None:
        self._window = _Window(history.returns)

    def update(self, history: History) -> None:
        self._window.slide(history.returns)

    def forecast(self, history: History, horizon: int) -> Forecast:
        window = self._window
        return Forecast(window.mean, per_weight(window.products(), window.quotes - 1))


@options
class LedoitWolf(Sample):
    """(1 - s) S + s m I, for S = sum of d d' / n over the window and m its mean variance.

    s = min(1, sum of |d d' - S|^2 / n^2 over |S - m I|^2) in the Frobenius norm, as in scikit-learn.
    """

    def forecast(self, history: History, horizon: int) -> Forecast:
        window = self._window
        products = window.products()
        noise = (window.fourth_moment() - np.vdot(products, products) / window.days) / window.days**2
        covariance = per_weight(products, np.maximum(window.quotes, 1))
        size = max(1, np.count_nonzero(window.quotes > 1))
        level = covariance.trace() / size
        distance = np.vdot(covariance, covariance) - size * level**2
        share = np.clip(noise / distance, 0, 1) if distance > 0 else 0
        covariance *= 1 - share
        covariance.flat[:: len(covariance) + 1] += share * level
        return Forecast(window.mean, covariance)
