"""Means and covariances of returns with gaps. Each asset's statistics use its own days."""

import numpy as np
import pandas as pd

from ..engine.arrays import Bools, Floats
from ..engine.errors import ModelError


def centred(returns: Floats, weights: Floats | None = None) -> tuple[Floats, Floats, Floats]:
    """Each asset's mean, its deviations from it (zero on days without a quote) and its total weight."""
    quoted = ~np.isnan(returns)
    weights = np.ones(len(returns)) if weights is None else weights
    total = weights @ quoted
    with np.errstate(invalid="ignore"):
        mean = weights @ np.where(quoted, returns, 0) / total
    return mean, np.where(quoted, returns - mean, 0), total


def varied(returns: Floats) -> Bools:
    """Which assets have two different returns or more. A fit fails if none has."""
    varies = np.fmax.reduce(returns) > np.fmin.reduce(returns)
    if not varies.any():
        raise ModelError("No asset's returns vary in the window.")
    return varies


def per_weight(products: Floats, total: Floats) -> Floats:
    """Sums of products over sqrt(total_i total_j).

    Each variance is then exact for the asset's own days and the matrix stays positive semi-definite,
    which dividing by the days that each pair shares would not ensure. A correlation shrinks by the share
    of days that the pair does not have in common.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        scale = 1 / np.sqrt(total)
        return products * np.outer(scale, scale)


def decay_weights(days: int, halflife: float) -> Floats:
    """Weights for `days` rows, oldest first, that are 1 on the last and halve every `halflife` before it."""
    return 0.5 ** (np.arange(days)[::-1] / halflife)


def effective_days(days: int, halflife: float) -> float:
    """(sum of w)^2 / sum of w^2: how many equally weighted days `decay_weights` are worth."""
    rate = np.log(2) / (2 * halflife)
    return float(np.tanh(rate * days) / np.tanh(rate))


def crowded_share(size: int, days: float, enough: float) -> float:
    """(N - days / enough) / (N + days / 2): a shrinkage that is zero while there are `enough` days per asset."""
    return max(0.0, (size - days / enough) / (size + days / 2))


def towards_mean_correlation(covariance: Floats, share: float) -> Floats:
    """Move each correlation `share` of the way to their mean, or to zero if that is negative.

    Variances stay as they are. Shrinking to zero instead would understate the risk of every long book.
    """
    variances = covariance.diagonal()
    usable = variances > 0
    size = usable.sum()
    if not share or size < 2:
        return covariance
    volatility = np.sqrt(variances[usable])
    block = covariance if usable.all() else covariance[np.ix_(usable, usable)]
    level = max(0.0, ((1 / volatility) @ block @ (1 / volatility) - size) / (size * (size - 1)))
    root = np.sqrt(share * level * np.where(usable, variances, 0))
    shrunk = np.outer(root, root)
    shrunk += (1 - share) * covariance
    np.fill_diagonal(shrunk, variances)
    return shrunk


class DecayingMean:
    """Each column's exponentially weighted mean over its own days, kept up to date one row at a time."""

    def __init__(self, rows: Floats, halflife: float) -> None:
        weights, quoted = decay_weights(len(rows), halflife), ~np.isnan(rows)
        self._decay = 0.5 ** (1 / halflife)
        self._sum = weights @ np.where(quoted, rows, 0)
        self.weight: Floats = weights @ quoted

    def add(self, row: Floats) -> None:
        """Take in the next day."""
        quoted = ~np.isnan(row)
        self._sum = self._decay * self._sum + np.where(quoted, row, 0)
        self.weight = self._decay * self.weight + quoted

    @property
    def value(self) -> Floats:
        """The means, NaN for a column that has had no value."""
        return self._sum / np.where(self.weight > 0, self.weight, np.nan)


class DecayingProducts:
    """The exponentially weighted mean of r r', scaled as in `per_weight`."""

    def __init__(self, rows: Floats, halflife: float) -> None:
        weights = decay_weights(len(rows), halflife)
        rooted = np.nan_to_num(rows) * np.sqrt(weights)[:, None]
        self._decay = 0.5 ** (1 / halflife)
        self._products, self._weight = rooted.T @ rooted, weights @ ~np.isnan(rows)

    def add(self, row: Floats) -> None:
        """Take in the next day."""
        quoted = ~np.isnan(row)
        row = np.where(quoted, row, 0)
        self._products *= self._decay
        self._products += np.outer(row, row)
        self._weight = self._decay * self._weight + quoted

    @property
    def value(self) -> Floats:
        """A new N x N matrix."""
        return per_weight(self._products, self._weight)


def running_means(rows: Floats, halflife: float) -> Floats:
    """What `DecayingMean.value` would be after each row."""
    return pd.DataFrame(rows).ewm(halflife=halflife).mean().to_numpy()


def standardised(returns: Floats, variances: Floats) -> Floats:
    """Returns over their volatility, NaN where there is no quote or no volatility."""
    return returns / np.sqrt(np.where(variances > 0, variances, np.nan))
