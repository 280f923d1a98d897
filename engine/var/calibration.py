"""The calibrated VaR: a book's forecast volatility, corrected by that book's own finished errors."""

from bisect import insort
from collections import deque

import numpy as np
from scipy import special

from ..arrays import Floats
from .tails import LEVELS, Tail

_FAST, _SLOW = 0.5 ** (1 / 10), 0.5 ** (1 / 250)
_LARGEST_ERROR = 5
_PRIOR_DAYS = 10
_PRIOR_ORIGINS = 1000
_PRIOR_DOF = 4
_SHARES = (1 - LEVELS).tolist()


class Calibration:
    """VaR and ES as multiples of the forecast deviation. An error is a P&L over its forecast deviation.

    The multiple is a bias times a shape. The bias is the root of the mean of two averages of squared 1-day
    errors, with half-lives of 10 and 250 days, which start at 1. The shape is the tail of all finished
    errors over the horizon, each divided by the bias at its origin, pooled with 1,000 quantiles of a t(4).
    """

    def __init__(self, horizon: int) -> None:
        grid = (np.arange(_PRIOR_ORIGINS) + 0.5) / _PRIOR_ORIGINS
        self._pool = (special.stdtrit(_PRIOR_DOF, grid) * np.sqrt(1 - 2 / _PRIOR_DOF)).tolist()
        self._fast = self._slow = 1.0
        self._fast_days, self._slow_days = ((1 - decay**_PRIOR_DAYS) / (1 - decay) for decay in (_FAST, _SLOW))
        self._biases = deque([1.0] * horizon, horizon)

    def advance(self, one_day: float, whole: float) -> None:
        """Move to the next origin, with the 1-day error and the horizon's error that end there. Either may be NaN."""
        if whole == whole:
            insort(self._pool, whole / self._biases[0])
        if one_day == one_day:
            square = min(one_day * one_day, _LARGEST_ERROR**2)
            self._fast_days, self._slow_days = _FAST * self._fast_days + 1, _SLOW * self._slow_days + 1
            self._fast += (square - self._fast) / self._fast_days
            self._slow += (square - self._slow) / self._slow_days
        self._biases.append(((self._fast + self._slow) / 2) ** 0.5)

    def tail(self, share: float) -> tuple[float, float]:
        """The multiples for the VaR that is breached with probability `share`, and for its ES."""
        pool, bias = self._pool, self._biases[-1]
        position = share * (len(pool) + 1) - 1
        beyond = int(position)
        var = -pool[beyond] - (position - beyond) * (pool[beyond + 1] - pool[beyond])
        return bias * var, -bias * sum(pool[: beyond + 1]) / (beyond + 1)

    def multiple(self) -> float:
        """The multiple for the 99% VaR."""
        return self.tail(_SHARES[-1])[0]


def calibrated_tail(one_day: Floats, whole: Floats, horizon: int) -> Tail:
    """The multiples at every origin, from the errors of the forecasts made at each."""
    calibration, found = Calibration(horizon), []
    ending = (np.r_[np.full(days, np.nan), errors][: len(errors)] for days, errors in ((1, one_day), (horizon, whole)))
    for errors in zip(*(each.tolist() for each in ending), strict=True):
        calibration.advance(*errors)
        found.append([calibration.tail(share) for share in _SHARES])
    var, es = np.array(found).transpose(2, 0, 1)
    return var, es
