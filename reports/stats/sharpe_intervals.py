"""Intervals for Sharpe ratios and their differences, from a studentised circular block bootstrap."""

import math
from typing import NamedTuple

import numpy as np

from ...engine.arrays import Floats

_FEWEST_DAYS = 30


class SharpeErrors(NamedTuple):
    """Half-widths of intervals in per-period units, and p-values.

    `margin[i]` is for book i alone. `pair_margin[i, j]` and `pair_p[i, j]` are for the difference of two books
    and hold for all pairs at once, so they still hold for a pair that was picked after seeing the results.
    """

    margin: Floats
    pair_margin: Floats
    pair_p: Floats


def sharpe_errors(excess: Floats, confidence: float = 0.95, seed: int = 0, draws: int = 1000) -> SharpeErrors:
    """For days x books excess returns that all vary. The same blocks of days are drawn for every book.

    They are n^0.6 days long, as shorter ones miss lasting changes in volatility and give intervals that are too narrow.
    """
    days, books = excess.shape
    if days < _FEWEST_DAYS or not books:
        return SharpeErrors(np.full(books, np.nan), np.full((books, books), np.nan), np.full((books, books), np.nan))
    length = min(round(days**0.6), days // 8)
    blocks = days // length
    scaled = excess / excess.std(axis=0)
    centre = scaled.mean(axis=0)
    first, second = _block_means(scaled - centre, length), _block_means((scaled - centre) ** 2, length)
    ratio, covariance = _estimate(first, second, centre)
    covariance *= days / (days / length - 1)
    starts = np.random.default_rng(seed).integers(days, size=(draws, blocks))
    alone, largest = [], []
    with np.errstate(divide="ignore", invalid="ignore"):
        for part in np.array_split(starts, min(draws, 1 + starts.size * books // 200_000)):
            ratios, covariances = _estimate(first[part], second[part], centre)
            covariances *= blocks / (blocks - 1)
            alone.append(_studentised(ratios - ratio, _errors(covariances)))
            largest.append(_studentised(_gaps(ratios - ratio), _pair_errors(covariances)).max(axis=(1, 2)))
        seen = _studentised(_gaps(ratio), _pair_errors(covariance))
    maxima = np.sort(np.concatenate(largest))
    widest = maxima[min(draws, math.ceil(confidence * (draws + 1))) - 1]
    return SharpeErrors(
        np.quantile(np.concatenate(alone), confidence, axis=0) * _errors(covariance),
        widest * _pair_errors(covariance),
        (1 + draws - np.searchsorted(maxima, seen)) / (1 + draws),
    )


def _block_means(values: Floats, length: int) -> Floats:
    """The mean of the `length` rows from each row on, wrapping round at the end."""
    sums = np.cumsum(np.vstack([values[-1:], values, values[: length - 1]]), axis=0)
    return (sums[length:] - sums[:-length]) / length


def _estimate(first: Floats, second: Floats, centre: Floats) -> tuple[Floats, Floats]:
    """Sharpe ratios and their delta-method covariance, from (..., blocks, books) moments about `centre`."""
    shift, square = first.mean(axis=-2, keepdims=True), second.mean(axis=-2, keepdims=True)
    deviation = np.sqrt(square - shift**2)
    ratio = (centre + shift) / deviation
    slope = ratio / (2 * deviation**2)
    influence = (first - shift) * (1 / deviation + 2 * shift * slope) - (second - square) * slope
    return ratio[..., 0, :], influence.swapaxes(-1, -2) @ influence / first.shape[-2] ** 2


def _gaps(values: Floats) -> Floats:
    return values[..., :, None] - values[..., None, :]


def _errors(covariance: Floats) -> Floats:
    return np.sqrt(np.diagonal(covariance, axis1=-2, axis2=-1))


def _pair_errors(covariance: Floats) -> Floats:
    variance = np.diagonal(covariance, axis1=-2, axis2=-1)
    return np.sqrt(np.maximum(variance[..., :, None] + variance[..., None, :] - 2 * covariance, 0))


def _studentised(estimate: Floats, error: Floats) -> Floats:
    """|estimate| / error, and 0 where books are multiples of each other or a resampled book does not vary."""
    return np.where(error > 1e-8, np.abs(estimate) / error, 0)
