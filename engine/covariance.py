"""A covariance matrix, dense or factor plus diagonal, behind one interface."""

import math
from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import lapack

from .arrays import Floats, Ints, frozen
from .errors import ModelError

# The least share of an asset's variance that the others may leave unexplained.
_LEAST_RESIDUAL = 1e-10
_EIGENVALUE_FLOOR = 1e-6


class Covariance(ABC):
    """An N x N covariance. Only `dense` needs N x N memory in the factor form."""

    variances: Floats

    def __len__(self) -> int:
        return len(self.variances)

    @abstractmethod
    def dense(self) -> Floats:
        """The matrix itself, read-only."""

    @abstractmethod
    def times(self, x: Floats) -> Floats:
        """S x, for x of shape (N,) or (N, k)."""

    @abstractmethod
    def solve(self, x: Floats) -> Floats:
        """S^-1 x, for x of shape (N,) or (N, k)."""

    @abstractmethod
    def log_determinant(self) -> float:
        """log det S."""

    @abstractmethod
    def entries(self, rows: Ints, columns: Ints) -> Floats:
        """S[rows, columns], for pairs off the diagonal."""

    @abstractmethod
    def take(self, positions: Ints) -> "Covariance":
        """The covariance of the assets at `positions`, in that order."""

    @abstractmethod
    def scaled(self, scale: Floats) -> "Covariance":
        """diag(scale) S diag(scale)."""

    @abstractmethod
    def repaired(self) -> tuple["Covariance", str | None]:
        """A positive definite covariance with the same variances, and what was wrong, if anything."""


class DenseCovariance(Covariance):
    """A full matrix, copied on construction."""

    def __init__(self, matrix: ArrayLike) -> None:
        self._matrix = frozen(np.array(matrix, dtype=np.float64, order="C"))
        if self._matrix.ndim != 2 or len(self._matrix) != self._matrix.shape[1]:
            raise ModelError(f"A covariance must be a square matrix, not of shape {self._matrix.shape}.")
        self.variances = self._matrix.diagonal()

    @cached_property
    def _cholesky(self) -> Floats | None:
        factor, info = lapack.dpotrf(self._matrix.T, lower=True, clean=False)
        sound = info == 0 and not np.count_nonzero(factor.diagonal() ** 2 <= _LEAST_RESIDUAL * self.variances)
        return factor if sound else None

    def _factor(self) -> Floats:
        if self._cholesky is None:
            raise ModelError("The covariance is not positive definite.")
        return self._cholesky

    def dense(self) -> Floats:
        return self._matrix

    def times(self, x: Floats) -> Floats:
        return self._matrix @ x

    def solve(self, x: Floats) -> Floats:
        return lapack.dpotrs(self._factor(), x, lower=True)[0]

    def log_determinant(self) -> float:
        return 2 * float(np.log(self._factor().diagonal()).sum())

    def entries(self, rows: Ints, columns: Ints) -> Floats:
        return self._matrix[rows, columns]

    def take(self, positions: Ints) -> Covariance:
        return DenseCovariance(self._matrix.take(positions, 0).take(positions, 1))

    def scaled(self, scale: Floats) -> Covariance:
        return DenseCovariance(self._matrix * np.outer(scale, scale))

    def repaired(self) -> tuple[Covariance, str | None]:
        matrix = self._matrix
        skew = float(np.maximum.reduce(matrix - matrix.T, None))
        if not math.isfinite(skew):
            raise ModelError("The covariance holds NaN or infinite entries off its diagonal.")
        if skew > 0:
            valid, fault = DenseCovariance((matrix + matrix.T) / 2).repaired()
            return valid, fault or ("was not symmetric" if skew > 1e-6 * self.variances.max() else None)
        if self._cholesky is not None:
            return self, None
        ridged = DenseCovariance((1 - _EIGENVALUE_FLOOR) * matrix + _EIGENVALUE_FLOOR * np.diag(self.variances))
        if ridged._cholesky is not None:
            return ridged, "was singular"
        volatility = np.sqrt(self.variances)
        values, vectors = np.linalg.eigh(matrix / np.outer(volatility, volatility))
        root = vectors * np.sqrt(np.maximum(values, _EIGENVALUE_FLOOR))
        root *= (volatility / np.linalg.norm(root, axis=1))[:, None]
        return DenseCovariance(root @ root.T), f"had a negative eigenvalue ({values[0]:.3g} in its correlations)"


class FactorCovariance(Covariance):
    """loadings @ loadings.T + diag(specific), with loadings N x K. Both are copied on construction."""

    def __init__(self, loadings: ArrayLike, specific: ArrayLike) -> None:
        self.loadings = frozen(np.array(loadings, dtype=np.float64, order="C"))
        self.specific = frozen(np.array(specific, dtype=np.float64))
        if self.loadings.ndim != 2 or self.specific.shape != self.loadings.shape[:1]:
            raise ModelError(
                "A factor covariance needs N x K loadings and N specific variances, "
                f"not {self.loadings.shape} and {self.specific.shape}."
            )
        self.variances = frozen(np.einsum("ik,ik->i", self.loadings, self.loadings) + self.specific)

    @cached_property
    def _core(self) -> DenseCovariance:
        """I + L' D^-1 L, the K x K matrix of the Woodbury identity."""
        whitened = self.loadings / np.sqrt(self.specific)[:, None]
        return DenseCovariance(np.eye(whitened.shape[1]) + whitened.T @ whitened)

    def dense(self) -> Floats:
        matrix = self.loadings @ self.loadings.T
        np.fill_diagonal(matrix, self.variances)
        return frozen(matrix)

    def times(self, x: Floats) -> Floats:
        return self.loadings @ (self.loadings.T @ x) + (x.T * self.specific).T

    def solve(self, x: Floats) -> Floats:
        if self.loadings.size:
            x = x - self.loadings @ self._core.solve(self.loadings.T @ (x.T / self.specific).T)
        return (x.T / self.specific).T

    def log_determinant(self) -> float:
        return float(np.log(self.specific).sum()) + (self._core.log_determinant() if self.loadings.size else 0)

    def entries(self, rows: Ints, columns: Ints) -> Floats:
        return np.einsum("ik,ik->i", self.loadings[rows], self.loadings[columns])

    def take(self, positions: Ints) -> Covariance:
        return FactorCovariance(self.loadings[positions], self.specific[positions])

    def scaled(self, scale: Floats) -> Covariance:
        return FactorCovariance(self.loadings * scale[:, None], self.specific * scale**2)

    def repaired(self) -> tuple[Covariance, str | None]:
        if (self.specific > _LEAST_RESIDUAL * self.variances).all():
            return self, None
        raised = FactorCovariance(self.loadings, np.maximum(self.specific, _EIGENVALUE_FLOOR * self.variances))
        return raised.scaled(np.sqrt(self.variances / raised.variances)), "had specific variances of zero or less"
