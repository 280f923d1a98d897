"""Correlations of standardised returns, dense or in factor form."""

import numpy as np

from ...engine.arrays import Floats
from ...engine.covariance import Covariance, DenseCovariance, FactorCovariance

_MIX = {21: 0.2, 126: 0.3, 504: 0.5}
_FOLDS = 5


def _weighted(shocks: Floats, halflife: float) -> Floats:
    rows = shocks * 0.5 ** (np.arange(len(shocks))[::-1, None] / (2 * halflife))
    return rows / np.maximum(np.linalg.norm(rows, axis=0), 1e-12)


def _cleaned(rows: Floats) -> Floats:
    whole, values = rows.T @ rows, np.zeros(rows.shape[1])
    for fold in range(_FOLDS):
        held = rows[fold::_FOLDS]
        values += ((held @ np.linalg.eigh(whole - held.T @ held)[1]) ** 2).sum(axis=0)
    vectors = np.linalg.eigh(whole)[1]
    root = vectors * np.sqrt(np.sort(values) + 1e-4)
    return root @ root.T


class DenseCorrelation:
    """A mix of weighted correlations whose eigenvalues are their variances on days left out."""

    def __init__(self, shocks: Floats) -> None:
        self._matrix = sum(share * _cleaned(_weighted(shocks, halflife)) for halflife, share in _MIX.items())

    def update(self, shock: Floats) -> None:
        """Take in one day."""
        self._matrix = 0.995 * self._matrix + 0.005 * np.outer(shock, shock)

    def covariance(self, variances: Floats) -> Covariance:
        """The covariance with these variances."""
        scale = np.sqrt(variances / self._matrix.diagonal())
        return DenseCovariance(self._matrix * np.outer(scale, scale))


class FactorCorrelation:
    """The leading principal components of the weighted correlation."""

    def __init__(self, shocks: Floats, factors: int) -> None:
        rows = _weighted(shocks, 252)
        values, vectors = np.linalg.eigh(rows @ rows.T)
        count = min(factors, min(rows.shape) // 3)
        noise = values[: len(values) - count].sum() / max(min(rows.shape) - count, 1)
        values, vectors = values[len(values) - count :], vectors[:, len(values) - count :]
        self._loadings = rows.T @ vectors * np.sqrt(np.clip(1 - noise / values, 0, 1))
        self._specific = np.maximum(1 - (self._loadings**2).sum(axis=1), 0.01)

    def update(self, shock: Floats) -> None:
        """The loadings stand until the next fit."""

    def covariance(self, variances: Floats) -> Covariance:
        """The covariance with these variances."""
        return FactorCovariance(self._loadings * np.sqrt(variances)[:, None], self._specific * variances)
