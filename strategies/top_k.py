"""Hold the best-ranked assets, and perhaps short the worst."""

from typing import Literal

import numpy as np

from ..engine.arrays import Floats, Ints
from ..engine.contracts import Holdings, Scope, Strategy
from ..engine.errors import InputError, ModelError
from ..engine.forecast import FullForecast
from ..engine.history import History, Setup
from ..engine.options import Count, options


@options
class TopK(Strategy):
    """The `k` assets with the highest scores, which are the forecast means unless the model ranks.

    With `long_short`, the `k` lowest are sold short as well, and each side is 100% of NAV. Ties go to the
    first name in alphabetical order. A holding that cannot trade takes up one of the `k` places on each side.
    With `weighting=score`, a weight is in proportion to how far the score is beyond the first one left out.
    """

    k: Count = 5
    long_short: bool = False
    weighting: Literal["equal", "score", "inverse-volatility"] = "equal"

    def start(self, setup: Setup, scope: Scope) -> None:
        if self.long_short and len(scope.assets) < 2:
            raise InputError("A long-short top-k needs at least two assets.")

    def target(self, forecast: FullForecast, book: Holdings, history: History) -> Floats:
        free = np.flatnonzero(book.tradable)
        ranked = free[np.argsort(-forecast.scores[free], kind="stable")]
        places = min(self.k - book.locked, len(ranked) // 2 if self.long_short else len(ranked))
        if places < 1:
            raise ModelError("Too few assets have a quote to fill any place.")
        weights = np.zeros(len(book.assets))
        weights[ranked[:places]] = book.budget * self._shares(forecast, ranked, places)
        if self.long_short:
            weights[ranked[::-1][:places]] = -self._shares(forecast, ranked[::-1], places)
        return weights

    def _shares(self, forecast: FullForecast, ranked: Ints, places: int) -> Floats:
        chosen, sizes = ranked[:places], np.ones(places)
        if self.weighting == "inverse-volatility":
            sizes = 1 / forecast.volatility[chosen]
        elif self.weighting == "score":
            leads = np.abs(forecast.scores[chosen] - forecast.scores[ranked[min(places, len(ranked) - 1)]])
            if places == len(ranked):
                leads += leads[0] / places
            sizes = leads if leads.any() else sizes
        return sizes / sizes.sum()
