"""Means and covariances of returns with gaps. Each asset's statistics use its own days."""

import numpy as np

from ..engine.arrays import Floats


def centred(returns: Floats, weights: Floats | None = None) -> tuple[Floats, Floats, Floats]:
    """Each asset's mean, its deviations from it (zero on days without a quote) and its total weight."""
    quoted = ~np.isnan(returns)
    weights = np.ones(len(returns)) if weights is None else weights
    total = weights @ quoted
    with np.errstate(invalid="ignore"):
        mean = weights @ np.where(quoted, returns, 0) / total
    return mean, np.where(quoted, returns - mean, 0), total


def per_weight(products: Floats, total: Floats) -> Floats:
    """Sums of products over sqrt(total_i total_j).

    Each variance is then exact for the asset's own days and the matrix stays positive semi-definite,
    which dividing by the days that each pair shares would not ensure. A correlation shrinks by the share
    of days that the pair does not have in common.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        scale = 1 / np.sqrt(total)
        return products * np.outer(scale, scale)
