"""Standardised residuals with their gaps filled by what the other assets imply."""

from typing import NamedTuple

import numpy as np

from ...engine.arrays import Bools, Floats

_LEAST_OWN_VARIANCE = 0.05


class Panel(NamedTuple):
    """Assets x days. The stand-in for z z' is `values` `values`' with `squares` on its diagonal."""

    values: Floats
    squares: Floats
    quoted: Bools


class Filler:
    """Replaces z z' by its expectation under one common factor wherever an asset has no quote.

    The missing residual is its loading times the mean of the day's quoted ones, and the variance that this leaves
    unexplained goes on the diagonal. The result is positive semi-definite, and an asset that lists late keeps the
    correlation of its own days, which zeros would dilute. Filled values never enter a likelihood.
    """

    def __init__(self, residuals: Floats) -> None:
        quoted = ~np.isnan(residuals)
        values = np.where(quoted, residuals, 0)
        others = values.sum(axis=0) - values
        others *= 1 / np.maximum(quoted.sum(axis=0) - 1, 1)
        others *= quoted
        covariation = np.einsum("it,it->i", values, others)
        self._loadings = covariation / np.maximum(np.einsum("it,it->i", others, others), 1e-12)
        self._own = np.maximum(1 - self._loadings * covariation / quoted.sum(axis=1), _LEAST_OWN_VARIANCE)

    def __call__(self, residuals: Floats) -> Panel:
        missing = np.isnan(residuals)
        if not missing.any():
            return Panel(residuals, residuals * residuals, ~missing)
        factor = np.nansum(residuals, axis=0) / np.maximum((~missing).sum(axis=0), 1)
        values = np.where(missing, np.outer(self._loadings, factor), residuals)
        return Panel(values, values * values + missing * self._own[:, None], ~missing)
