"""The book with the least expected loss on its worst days."""

from typing import Annotated

import numpy as np
from pydantic import Field

from ..engine.arrays import Floats
from ..engine.contracts import Holdings
from ..engine.errors import ModelError
from ..engine.forecast import FullForecast
from ..engine.history import History
from ..engine.options import options
from .optimiser import Optimiser
from .program import InfeasibleError, Region, Solution
from .scenarios import scenarios


@options
class MinCVaR(Optimiser):
    """Minimise the mean loss on the worst 1 - `level` of the window's days, within the limits.

    Those days are first given the forecast's means and volatilities. Only days near the tail enter the linear
    program, and others are added until none that is left out is in the tail, which gives the exact optimum.
    """

    level: Annotated[float, Field(ge=0.5, lt=1)] = 0.95

    def _allocate(self, region: Region, forecast: FullForecast, book: Holdings, history: History) -> Solution:
        losses = scenarios(forecast, history) / -forecast.volatility.mean()
        tail = (1 - self.level) * len(losses)
        found = self._solver.solve(region, np.zeros(len(book.weights)))
        # With few days, shorts without bounds could make the tail as good as one likes.
        batch = int(2.5 * tail) + len(book.weights) * (3 if self._lowest < 0 else 0) + 10
        chosen = np.zeros(len(losses), bool)
        for guess in (found.weights, book.weights)[: 1 + book.weights.any()]:
            chosen[np.argsort(-losses @ guess)[:batch]] = True
        while True:
            try:
                found, threshold = _least_tail(region, losses[chosen], tail)
            except ModelError as error:
                if chosen.all() or isinstance(error, InfeasibleError):
                    raise
                chosen[:] = True
                continue
            outcomes = losses @ found.weights
            if not (outcomes[~chosen] > threshold + 1e-9).any():
                return found
            chosen[np.argsort(-outcomes)[:batch]] = True
            chosen |= outcomes > threshold


def _least_tail(region: Region, losses: Floats, tail: float) -> tuple[Solution, float]:
    """Rockafellar and Uryasev's program, and the loss at which its tail begins."""
    import cvxpy as cp

    from .conic import minimise

    weights, threshold = cp.Variable(losses.shape[1]), cp.Variable()
    found = minimise(threshold + cp.sum(cp.pos(losses @ weights - threshold)) / tail, weights, region)
    return found, float(np.asarray(threshold.value))
