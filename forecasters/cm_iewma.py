"""Combined multiple iterated EWMAs (Johansson, Ogut, Pelger, Schmelzer and Boyd 2023)."""

import re
from collections import deque
from typing import Annotated, ClassVar

import numpy as np
from pydantic import BeforeValidator, Field
from scipy.linalg import lapack

from ..engine.arrays import Floats
from ..engine.contracts import Forecaster
from ..engine.errors import ModelError
from ..engine.forecast import Forecast
from ..engine.history import History, Setup
from ..engine.journal import Journal
from ..engine.options import Count, NonNegative, Positive, Share, options
from .moments import DecayingMean, crowded_share, decay_weights, effective_days, towards_mean_correlation
from .simplex import minimise

_WARM_UP = 20
_REPAIR = 0.05


def _pairs(value: object) -> object:
    """Half-life pairs written as '10/21,21/63'."""
    if not isinstance(value, str):
        return value
    pairs = [pair.split("/") for pair in re.findall(r"[^\s,;]+", value)]
    if any(len(pair) != 2 for pair in pairs):
        raise ValueError("Write each pair as volatility/correlation, such as 10/21,21/63")
    return pairs


Pairs = Annotated[tuple[tuple[Positive, Positive], ...], BeforeValidator(_pairs), Field(min_length=1)]


class _Volatilities:
    """For each half-life, the EWMA of each asset's squared returns, with outliers clipped once it has warmed up."""

    def __init__(self, halflives: Floats, size: int, clip: float | None) -> None:
        self._decay, self._clip = 0.5 ** (1 / halflives[:, None]), clip or np.inf
        self._weight = np.zeros((len(halflives), size))
        self._quotes = np.zeros(size, int)
        self.variances = np.zeros((len(halflives), size))

    def standardise(self, row: Floats) -> Floats:
        """Take in a day. Return it over each volatility that includes it, or zero in a gap and while warming up."""
        quoted = ~np.isnan(row)
        row = np.where(quoted, row, 0)
        self._quotes += quoted
        self._weight = self._decay * self._weight + quoted
        capped = (self._quotes > _WARM_UP + 1) & (self.variances > 0)
        squares = np.minimum(row**2, self._clip**2 * np.where(capped, self.variances, np.inf))
        self.variances += quoted * (squares - self.variances) / np.maximum(self._weight, 1)
        ready = (self._quotes >= _WARM_UP) & (self.variances > 0)
        return (row / np.sqrt(np.where(ready, self.variances, np.inf))).clip(-self._clip, self._clip)


class _Combination:
    """The experts, their recent record and their weights, at the close of the last day taken in.

    An expert is held as its whitener W, lower triangular with W'W the inverse of its covariance. That is the
    paper's Cholesky factor of the precision when the assets are taken last to first, as they are here.
    """

    def __init__(self, model: "CMIEWMA", returns: Floats, journal: Journal) -> None:
        self._model, self._journal = model, journal
        count, size = len(model.pairs), returns.shape[1]
        fast, self._halflives = np.array(model.pairs).T
        self._fastest = int(fast.argmin())
        self._volatilities = _Volatilities(fast, size, model.clip)
        self._diagonals: deque[Floats] = deque(maxlen=model.lookback)
        self._errors: deque[Floats] = deque(maxlen=model.lookback)
        self.weights = np.full(count, 1 / count)
        self._days = max(1, len(returns) - model.lookback)
        scores = np.stack([self._volatilities.standardise(row[::-1]) for row in returns[: self._days]], axis=1)
        scores *= np.sqrt([decay_weights(self._days, halflife) for halflife in self._halflives])[:, :, None]
        self._products = np.array([rows.T @ rows for rows in scores])
        self._whiten()
        for row in returns[self._days :]:
            self.add(row)

    def add(self, row: Floats) -> None:
        """Score yesterday's experts on this day, bring them up to date, and weigh them again."""
        row = row[::-1]
        self._score(row)
        scores = self._volatilities.standardise(row)
        self._products *= 0.5 ** (1 / self._halflives[:, None, None])
        self._products += scores[:, :, None] * scores[:, None, :]
        self._days += 1
        self._whiten()
        self.weights = best_weights(np.hstack(self._diagonals), np.sum(self._errors, axis=0), self.weights)

    def covariance(self) -> Floats:
        """The covariance whose whitener is the weighted sum of the experts'. NaN for an asset that has not moved."""
        root = lapack.dtrtri(self._mixed(), lower=True)[0]
        root[~self._live] = np.nan
        return (root @ root.T)[::-1, ::-1]

    def _mixed(self) -> Floats:
        return (self.weights @ self._whiteners.reshape(len(self.weights), -1)).reshape(self._whiteners.shape[1:])

    def _score(self, row: Floats) -> None:
        """A gap adds no term. Where other assets' terms need it, its expected value stands in."""
        seen = ~np.isnan(row) & self._live
        row = np.where(seen, row, 0)
        if not seen.all():
            gaps = self._mixed()[~seen]
            row[~seen] = -lapack.dtrtrs(gaps[:, ~seen], gaps @ row, lower=True)[0]
        errors = (self._whiteners @ row)[:, seen]
        self._errors.append(errors @ errors.T)
        self._diagonals.append(self._whiteners.diagonal(axis1=1, axis2=2)[:, seen])

    def _whiten(self) -> None:
        variances = self._volatilities.variances
        self._live = (variances > 0).all(axis=0)
        volatilities = np.sqrt(np.where(self._live, variances, 1))
        squares = self._products.diagonal(axis1=1, axis2=2)
        scales = 1 / np.sqrt(np.where(squares > 0, squares, np.inf))
        correlations = self._products * (scales[:, :, None] * scales[:, None, :])
        for expert, correlation in enumerate(correlations):
            correlation[:] = lapack.dtrtri(self._root(correlation, expert), lower=True, overwrite_c=True)[0]
        self._whiteners = correlations / volatilities[:, None, :]

    def _root(self, correlation: Floats, expert: int) -> Floats:
        """The Cholesky factor of one expert's correlations, after shrinkage and inflation."""
        share, size = self._model.shrinkage, len(correlation)
        if share is None:
            days = effective_days(max(1, self._days - _WARM_UP), self._halflives[expert])
            share = crowded_share(size, days, enough=2)
        correlation.flat[:: size + 1] = 1
        correlation = towards_mean_correlation(correlation, share)
        if expert == self._fastest:
            correlation.flat[:: size + 1] += self._model.inflation
        root, info = lapack.dpotrf(correlation.T, lower=True)
        if info or root.diagonal().min() < 1e-4:
            failures = self._journal.failures
            if not failures or failures[-1].date != self._journal.date or failures[-1].kind != "repair":
                self._journal.failure("repair", "An expert's correlations were singular, and were shrunk by 5%.")
            root, info = lapack.dpotrf((1 - _REPAIR) * correlation + _REPAIR * np.eye(size), lower=True)
        if info:
            raise ModelError("An expert's correlations are not positive definite.")
        return root


def best_weights(diagonals: Floats, errors: Floats, start: Floats) -> Floats:
    """The p on the simplex that maximises sum of log(p @ diagonals) - p' errors p / 2, the recent log-likelihood."""
    if not diagonals.size:
        return start
    relative = diagonals / (start @ diagonals)

    def objective(weights: Floats) -> tuple[float, Floats, Floats]:
        mixed, pull = weights @ relative, errors @ weights
        ratios = relative / mixed
        return weights @ pull / 2 - np.log(mixed).sum(), pull - ratios.sum(axis=1), errors + ratios @ ratios.T

    return minimise(objective, start, 1e-10 * diagonals.shape[1])


@options
class CMIEWMA(Forecaster):
    """S^-1 = L L', with L the sum of p(k) L(k) over experts whose own precisions are L(k) L(k)'.

    An expert is a pair of half-lives: one for an EWMA volatility, and one for the EWMA correlation of the returns
    over that volatility, clipped at `clip`. The fastest expert's variances are raised by `inflation`. Each day p
    maximises the likelihood of the last `lookback` days. `shrinkage` moves each expert's correlations towards their
    mean, by default only if it has fewer than two days per asset. The mean is zero unless `mean_halflife` is given.
    The one-day forecast serves at every horizon. The recursions run on through refits, and start again from the
    window when the assets change.
    """

    flat: ClassVar[bool] = True

    pairs: Pairs = ((10, 21), (21, 63), (63, 125), (125, 250), (250, 500))
    lookback: Count = 10
    clip: Annotated[float, Field(gt=1)] | None = 4.2
    inflation: NonNegative = 0.05
    shrinkage: Share | None = None
    mean_halflife: Positive | None = None

    @property
    def weights(self) -> Floats:
        """Today's weight of each of `pairs`."""
        return self._combination.weights.copy()

    def start(self, setup: Setup) -> None:
        self._expected: tuple[int, list[str]] | None = None

    def _replay(self, history: History) -> None:
        self._combination = _Combination(self, history.returns, history.journal)
        self._mean = None if self.mean_halflife is None else DecayingMean(history.returns, self.mean_halflife)

    def fit(self, history: History) -> None:
        assets = history.assets.tolist()
        if self._expected == (history.day, assets):
            self._expected = None
            self._combination.add(history.returns[-1])
            if self._mean is not None:
                self._mean.add(history.returns[-1])
        else:
            self._replay(history)
        self._expected = (history.day + 1, assets)

    def update(self, history: History) -> None:
        self.fit(history)

    def forecast(self, history: History, horizon: int) -> Forecast:
        return Forecast(0.0 if self._mean is None else self._mean.value, self._combination.covariance())
