"""Each asset's coming variance, from one gamma regression that all assets share."""

import numpy as np
from numba import njit

from ...engine.arrays import Floats

_HALFLIVES = np.array([2.0, 5, 10, 21, 63, 5, 21, 252])
_DOWNSIDE = np.array([False, False, False, False, False, True, True, False])
_PRIOR = np.array([0.05, 0.1, 0.1, 0.15, 0.3, 0.05, 0.05] + [0.0] * 8)
_PRIOR_ROWS = 500
_CLIP = 8.0
_STRIDE = 5


@njit(cache=True)
def _scan(returns: Floats, state: Floats, rates: Floats, kept: Floats, clipped: Floats, shocks: Floats) -> None:
    days, size = returns.shape
    for day in range(days):
        for asset in range(size):
            value = returns[day, asset]
            if np.isnan(value):
                clipped[day, asset], shocks[day, asset] = np.nan, 0.0
                continue
            limit = _CLIP * np.sqrt(max(state[1, asset], state[7, asset]))
            clipped[day, asset] = value = min(max(value, -limit), limit)
            shocks[day, asset] = min(max(value / np.sqrt(state[3, asset] + 0.05 * state[7, asset]), -4.2), 4.2)
            for at in range(8):
                square = value * value * (2.0 * (value < 0) if _DOWNSIDE[at] else 1.0)
                state[at, asset] += rates[at] * (square - state[at, asset])
        if (days - 1 - day) % _STRIDE == 0:
            kept[day // _STRIDE] = state


def _features(states: Floats) -> Floats:
    own = np.log(states[:, :-1] / states[:, -1:] + 0.02)
    common = np.broadcast_to(np.median(own, axis=2, keepdims=True), own.shape)
    return np.concatenate([own, common, np.ones_like(own[:, :1])], axis=1).transpose(0, 2, 1)


class Variances:
    """Exponentially weighted variances, and the regression that turns them into forecasts."""

    def __init__(self, returns: Floats, horizon: int) -> None:
        start = np.nan_to_num(np.nanquantile(returns**2, 0.75, axis=0))
        self._state = np.tile(np.maximum(start, 1e-12), (len(_HALFLIVES), 1))
        states, self.clipped, self.shocks = self._advance(returns)
        features, squares = _features(states), self.clipped**2
        days = np.arange((len(returns) - 1) % _STRIDE, len(returns), _STRIDE)
        self._coefficients = {}
        for span in {1, horizon}:
            done = days + span < len(returns)
            target = squares[days[done, None] + np.arange(1, span + 1)].mean(axis=1) / states[done, -1]
            known = ~np.isnan(target)
            self._coefficients[span] = _gamma(features[done][known], target[known])

    def _advance(self, returns: Floats) -> tuple[Floats, Floats, Floats]:
        kept = np.empty((-(-len(returns) // _STRIDE), *self._state.shape))
        clipped, shocks = np.empty((2, *returns.shape))
        _scan(np.array(returns, np.float64), self._state, 1 - 0.5 ** (1 / _HALFLIVES), kept, clipped, shocks)
        self._today = _features(self._state[None])[0]
        return kept, clipped, shocks

    def update(self, returns: Floats) -> None:
        """Take in one day."""
        _, self.clipped, self.shocks = self._advance(returns[None])

    def forecast(self, horizon: int) -> Floats:
        """The mean daily variance of the next `horizon` days."""
        return self._state[-1] * np.exp(
            self._today @ self._coefficients.get(horizon, self._coefficients[max(self._coefficients)])
        )


def _gamma(features: Floats, target: Floats) -> Floats:
    inverse = np.linalg.inv(features.T @ features + _PRIOR_ROWS * np.eye(len(_PRIOR)))
    coefficients = _PRIOR.copy()
    for _ in range(6):
        errors = np.minimum(target * np.exp(-features @ coefficients), 50) - 1
        coefficients += inverse @ (errors @ features - _PRIOR_ROWS * (coefficients - _PRIOR))
    return coefficients
