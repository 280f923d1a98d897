"""Fully invested books that trade mean against variance, within bounds on each weight."""

import numpy as np

from ..engine.arrays import Floats
from ..engine.contracts import Holdings, Scope, Strategy
from ..engine.errors import InputError, ModelError
from ..engine.forecast import FullForecast
from ..engine.history import History, Setup
from ..engine.options import Positive, options
from .quadratic import BudgetProgram


@options
class MinVariance(Strategy):
    """Minimise w'Cov w, with sum(w) = 1 and `min_weight` <= w <= `max_weight`. None lifts a bound."""

    min_weight: float | None = 0
    max_weight: float | None = None

    def __post_init__(self) -> None:
        self._lowest = -np.inf if self.min_weight is None else self.min_weight
        self._highest = np.inf if self.max_weight is None else self.max_weight
        if self._lowest > self._highest:
            raise ValueError(f"min_weight={self.min_weight} is above max_weight={self.max_weight}")
        self._program = BudgetProgram()

    def start(self, setup: Setup, scope: Scope) -> None:
        if conflict := self._conflict(len(scope.assets), 1):
            raise InputError(conflict)
        self._program = BudgetProgram()

    def target(self, forecast: FullForecast, book: Holdings, history: History) -> Floats:
        if conflict := self._conflict(int(book.tradable.sum()), book.budget):
            raise ModelError(conflict)
        lower = np.where(book.tradable, self._lowest, book.weights)
        upper = np.where(book.tradable, self._highest, book.weights)
        total = book.budget + float(book.weights @ ~book.tradable)
        return self._program.solve(forecast.risk, self._reward(forecast), lower, upper, total)

    def _reward(self, forecast: FullForecast) -> Floats:
        return np.zeros(len(forecast.assets))

    def _conflict(self, size: int, budget: float) -> str | None:
        if not size:
            return "No asset has a quote."
        if size * self._highest < budget - 1e-9:
            return f"max_weight={self.max_weight} is too low for {size} assets. Raise it to {budget / size:.4g}."
        if size * self._lowest > budget + 1e-9:
            return f"min_weight={self.min_weight} is too high for {size} assets. Lower it to {budget / size:.4g}."
        return None


@options
class MeanVariance(MinVariance):
    """Maximise w'mean - `risk_aversion` x w'Cov w, under the same limits as `min-variance`."""

    risk_aversion: Positive = 2

    def _reward(self, forecast: FullForecast) -> Floats:
        return forecast.mean / (2 * self.risk_aversion)
