"""Losses over samples x stocks. Each takes a mask of the stocks that count, and is zero if none does."""

import torch
from torch import Tensor

from .ordering import hinge_slopes

EPSILON = 1e-6


def masked_mean(values: Tensor, mask: Tensor, dim: int | None = None) -> Tensor:
    """The mean of `values` where `mask` holds, over all entries or along `dim`."""
    return torch.where(mask, values, 0).sum(dim) / mask.sum(dim).clamp_min(1)


def root(mean_square: Tensor) -> Tensor:
    """The square root, with a gradient that stays finite at zero."""
    return (mean_square + EPSILON).sqrt()


def rmse(forecast: Tensor, target: Tensor, mask: Tensor) -> Tensor:
    """The root mean square error."""
    return root(masked_mean((forecast - target) ** 2, mask)) * mask.any()


def qlike(log_scale: Tensor, ratio: Tensor) -> Tensor:
    """QLIKE, up to a constant, of a volatility times exp(`log_scale`). `ratio` is realised over its square."""
    return 2 * log_scale + ratio * torch.exp(-2 * log_scale)


def rank_loss(scores: Tensor, returns: Tensor, mask: Tensor, weight: float) -> Tensor:
    """mean (s_i - r_i)^2 + weight * mean max(0, -(s_i - s_j)(r_i - r_j)), with pairs taken within a day."""
    return masked_mean((scores - returns) ** 2, mask) + weight * pair_hinge(scores, returns, mask)


def pair_hinge(scores: Tensor, returns: Tensor, mask: Tensor) -> Tensor:
    """mean max(0, -(s_i - s_j)(r_i - r_j)) over each day's pairs.

    The sum is linear in the scores once the wrongly ordered pairs are known, so no N x N tensor is formed.
    """
    found = hinge_slopes(*(values.detach().cpu().numpy() for values in (scores, returns, mask)))
    slopes = torch.from_numpy(found).to(scores)
    return (slopes * scores).sum() / mask.sum(1).square().sum().clamp_min(1)


def unit_returns(future: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
    """U, whose product U U' is the realised correlation, and `mask` without the stocks that never moved."""
    centred = future - future.mean(-1, keepdim=True)
    length = centred.norm(dim=-1, keepdim=True)
    mask = mask & (length[..., 0] > 1e-5)
    return centred / length.clamp_min(1e-5) * mask[..., None], mask


def correlation_errors(loadings: Tensor, unit: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
    """Each sample's sum of (G G' - U U')^2 off the diagonal, and its number of pairs.

    |GG' - UU'|^2 = |G'G|^2 - 2 |G'U|^2 + |U'U|^2, so no N x N matrix is formed.
    """
    loadings = loadings * mask[..., None]
    whole = _gram(loadings, loadings) - 2 * _gram(loadings, unit) + _gram(unit, unit)
    diagonal = (loadings.square().sum(-1) - unit.square().sum(-1)).square().sum(-1)
    count = mask.sum(-1)
    return (whole - diagonal).clamp_min(0) * (count > 1), count * (count - 1)


def correlation_rmse(loadings: Tensor, future: Tensor, mask: Tensor) -> Tensor:
    """The RMSE of the correlations G G' against those of the `future` returns, over pairs of stocks."""
    errors, pairs = correlation_errors(loadings, *unit_returns(future, mask))
    return root(errors.sum() / pairs.sum().clamp_min(1))


def correlation_likelihood(loadings: Tensor, shocks: Tensor, mask: Tensor) -> Tensor:
    """Each sample's log det C + mean e' C^-1 e per stock. `shocks` is S x N x days.

    C has a unit diagonal and G G' off it, pulled a thousandth of the way to zero so that it has an inverse.
    It is Woodbury's identity written out, since torch's low-rank normal copies G for each of the days.
    """
    loadings, shocks = (values.double() * mask[..., None] for values in (0.9995 * loadings, shocks))
    deviation = (1 - loadings.square().sum(-1, keepdim=True)).clamp_min(1e-4).sqrt()
    loadings, shocks = loadings / deviation, shocks / deviation
    core = torch.linalg.cholesky(loadings.mT @ loadings + torch.eye(loadings.shape[-1], device=loadings.device))
    explained = torch.linalg.solve_triangular(core, loadings.mT @ shocks, upper=False)
    log_determinant = 2 * (core.diagonal(dim1=1, dim2=2).log().sum(1) + deviation.log().sum((1, 2)))
    distance = (shocks.square().sum(1) - explained.square().sum(1)).mean(1)
    return ((log_determinant + distance) / mask.sum(1).clamp_min(1)).float()


def _gram(left: Tensor, right: Tensor) -> Tensor:
    return (left.mT @ right).square().sum((-2, -1))
