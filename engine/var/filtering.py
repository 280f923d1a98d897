"""The shape of a book's returns once their changing volatility is divided out."""

import numpy as np
from numba import njit

from ..arrays import Floats

_DECAY = 0.94
_SEED_DAYS = 20
_LEAST_RESIDUALS = 50


@njit(cache=True, error_model="numpy")
def residuals(daily: Floats, spans: Floats, horizon: int) -> tuple[Floats, Floats]:
    """Each row's `spans` over the EWMA volatility of its `daily` results before the span began.

    Each row is then centred and scaled to unit variance. Returns those rows and their excess kurtosis.
    The first 20 days only start the filter. A row with fewer than 50 residuals is NaN.
    """
    rows, width = daily.shape
    standard, kurtosis = np.empty((rows, width)), np.empty(rows)
    for row in range(rows):
        seen, variance, count, total = 0, 0.0, 0, 0.0
        for day in range(width):
            standard[row, day] = np.nan
        for day in range(width - horizon):
            if not np.isnan(daily[row, day]):
                seen += 1
                weight = 1 / seen if seen <= _SEED_DAYS else 1 - _DECAY
                variance += weight * (daily[row, day] * daily[row, day] - variance)
            if seen >= _SEED_DAYS and variance > 0 and not np.isnan(spans[row, day + horizon]):
                standard[row, count] = spans[row, day + horizon] / np.sqrt(variance)
                total += standard[row, count]
                count += 1
        mean, second, fourth = total / count, 0.0, 0.0
        for at in range(count):
            square = (standard[row, at] - mean) * (standard[row, at] - mean)
            second += square
            fourth += square * square
        scale = np.sqrt(count / second) if count >= _LEAST_RESIDUALS and second > 0 else np.nan
        for at in range(count):
            standard[row, at] = (standard[row, at] - mean) * scale
        kurtosis[row] = fourth / count * (scale * scale) * (scale * scale) - 3
    return standard, kurtosis


def matching_dof(kurtosis: Floats) -> Floats:
    """The degrees of freedom of the t with this excess kurtosis, at most 64. It is 6 where that is unknown."""
    return np.where(np.isnan(kurtosis), 6, 4 + 6 / np.maximum(kurtosis, 0.1))
