"""The calibrated VaR: a book's forecast volatility, corrected by that book's own finished errors."""

from bisect import insort

import numpy as np
import pandas as pd
from scipy import special

from ..arrays import Floats
from .tails import LEVELS, Tail

_HALFLIVES = (10, 250)
_LARGEST_ERROR = 5
_PRIOR_DAYS = 10
_PRIOR_ORIGINS = 500
_PRIOR_DOF = 5


def volatility_bias(errors: Floats) -> Floats:
    """By what factor the forecast volatility has been too low, as known at each origin.

    `errors[t]` is the next day's P&L over its forecast volatility, so it is known from origin t + 1.
    The factor is the root of the mean of a fast and a slow average of their squares, both starting at 1.
    """
    squares = pd.Series(np.r_[np.ones(_PRIOR_DAYS), np.minimum(errors[:-1] ** 2, _LARGEST_ERROR**2)])
    averages = [squares.ewm(halflife=days, ignore_na=True).mean().to_numpy() for days in _HALFLIVES]
    return np.sqrt(np.mean(averages, axis=0))[_PRIOR_DAYS - 1 :]


def learnt_tail(errors: Floats, horizon: int) -> Tail:
    """The tail of the errors whose horizon had ended by each origin, pooled with 500 quantiles of a t(5)."""
    grid = (np.arange(_PRIOR_ORIGINS) + 0.5) / _PRIOR_ORIGINS
    pool = (special.stdtrit(_PRIOR_DOF, grid) * np.sqrt(1 - 2 / _PRIOR_DOF)).tolist()
    shares = (1 - LEVELS).tolist()
    var, es = [], []
    for finished in np.r_[np.full(horizon, np.nan), errors][: len(errors)].tolist():
        if finished == finished:
            insort(pool, finished)
        for share in shares:
            position = share * (len(pool) + 1) - 1
            beyond = int(position)
            var.append(-pool[beyond] - (position - beyond) * (pool[beyond + 1] - pool[beyond]))
            es.append(-sum(pool[: beyond + 1]) / (beyond + 1))
    return np.reshape(var, (-1, len(LEVELS))), np.reshape(es, (-1, len(LEVELS)))
