"""The compiled joint likelihood of all assets, for the recursion in `composite`. It inverts Q on every day."""

import math

import numpy as np

from ...engine.arrays import Bools, Floats
from .compiling import recursive, summing
from .composite import BY_A, BY_B, DRIVER, SCALE, add_terms, diagonal
from .student import tail_terms

# Matrices are padded with the identity to a multiple of this, and inverted this many rows at a time.
_BLOCK = 8


@recursive
def likelihood(
    values: Floats,
    squares: Floats,
    quoted: Bools,
    target: Floats,
    a: float,
    b: float,
    tail: float,
    corrected: bool,
    score: Floats,
    information: Floats,
) -> float:
    """The log-likelihood of each day's quoted assets. The score and its outer products, day by day, are added."""
    size, days = values.shape
    width = -(-size // _BLOCK) * _BLOCK
    diagonals = np.empty((size, 4, days))
    state, goal = np.zeros((3, width, width)), np.zeros((width, width))
    for i in range(size):
        diagonal(values[i], squares[i], a, b, corrected, diagonals[i])
        for j in range(size):
            goal[i, j] = state[0, i, j] = target[i, j]
    inverse, spare = np.empty((width, width)), np.empty((width, width))
    rows, columns = np.empty((_BLOCK, width)), np.empty((width, _BLOCK))
    today, present, x, y = np.zeros((4, width)), np.zeros(width), np.zeros(width), np.zeros(width)
    value = 0.0
    for t in range(days):
        count, scales = 0.0, 1.0
        for i in range(size):
            for row in range(4):
                today[row, i] = diagonals[i, row, t]
            present[i] = quoted[i, t]
            x[i] = present[i] * values[i, t] / today[SCALE, i]
            count += present[i]
            if quoted[i, t]:
                scales *= today[SCALE, i]
                if not 1e-200 < scales < 1e200:
                    value, scales = value - math.log(scales), 1.0
        for i in range(width):
            for j in range(width):
                inverse[i, j] = state[0, i, j] * present[i] * present[j]
            if i < size and quoted[i, t]:
                inverse[i, i] = 1 / (today[SCALE, i] * today[SCALE, i])
            else:
                inverse[i, i] = 1.0
        value -= _invert(inverse, rows, columns, spare) / 2 + math.log(scales)
        value += _add_day(state, inverse, today, present, x, y, count, tail, score, information)
        _advance(state, goal, today, a, b, corrected)
    return value


@summing
def _add_day(
    state: Floats,
    inverse: Floats,
    today: Floats,
    present: Floats,
    x: Floats,
    y: Floats,
    count: float,
    tail: float,
    score: Floats,
    information: Floats,
) -> float:
    """One day's likelihood without its determinant. x = sqrt(diag Q) z, and y becomes Q^-1 x."""
    width, m = len(x), 0.0
    for i in range(width):
        total = 0.0
        for j in range(width):
            total += inverse[i, j] * x[j]
        y[i] = total
        m += total * x[i]
    damping = 1 / (1 + tail * m)
    weight = (1 + (count + 2) * tail) * damping
    by_a = by_b = 0.0
    for i in range(width):
        if present[i]:
            # The diagonal's derivatives come from `today`, so they replace those in `state`.
            twice_q = 2 / (today[SCALE, i] * today[SCALE, i])
            state[1, i, i], state[2, i, i] = twice_q * today[BY_A, i], twice_q * today[BY_B, i]
            for j in range(width):
                slope = (weight * y[i] * y[j] - inverse[i, j]) / 2
                by_a += slope * state[1, i, j]
                by_b += slope * state[2, i, j]
            by_a += (1 - weight * x[i] * y[i]) * today[BY_A, i]
            by_b += (1 - weight * x[i] * y[i]) * today[BY_B, i]
    value, by_tail, _ = tail_terms(tail, count, 1.0, math.log1p(tail * m), m * damping, 0.0)
    add_terms(score, information, (by_a, by_b, by_tail), (by_a * by_a, by_a * by_b, by_b * by_b, by_tail * by_tail))
    return value


@recursive
def _advance(state: Floats, goal: Floats, today: Floats, a: float, b: float, corrected: bool) -> None:
    """Move the off-diagonal entries of Q and of its derivatives in a and b on by one day."""
    feedback = a if corrected else 0.0
    for i in range(len(goal)):
        driver, own_a, own_b = today[DRIVER, i], today[BY_A, i], today[BY_B, i]
        q, by_a, by_b, target = state[0, i], state[1, i], state[2, i], goal[i]
        for j in range(len(goal)):
            product = driver * today[DRIVER, j]
            by_a[j] = b * by_a[j] + product - target[j] + feedback * product * (own_a + today[BY_A, j])
            by_b[j] = b * by_b[j] + q[j] - target[j] + feedback * product * (own_b + today[BY_B, j])
            q[j] = b * q[j] + (1 - a - b) * target[j] + a * product


@recursive
def _invert(matrix: Floats, rows: Floats, columns: Floats, spare: Floats) -> float:
    """Invert in place by block Gauss-Jordan, and return the log determinant, or NaN if not positive definite.

    Nearly all the work is in matrix products, which at these sizes is several times faster than LAPACK's inverse.
    """
    width, log_det = len(matrix), 0.0
    for first in range(0, width, _BLOCK):
        for k in range(_BLOCK):
            for j in range(width):
                rows[k, j] = matrix[first + k, j]
        pivots = 1.0
        for k in range(_BLOCK):
            pivot, row = rows[k, first + k], rows[k]
            if not pivot > 0:
                return math.nan
            pivots *= pivot
            row[first + k], reciprocal = 1.0, 1 / pivot
            for j in range(width):
                row[j] *= reciprocal
            for other in range(_BLOCK):
                if other != k:
                    changed = rows[other]
                    factor, changed[first + k] = changed[first + k], 0.0
                    for j in range(width):
                        changed[j] -= factor * row[j]
        log_det += math.log(pivots)
        for i in range(width):
            block = matrix[i, first:]
            for k in range(_BLOCK):
                columns[i, k], block[k] = block[k], 0.0
        np.dot(columns, rows, spare)
        for i in range(width):
            if first <= i < first + _BLOCK:
                for j in range(width):
                    matrix[i, j] = rows[i - first, j]
            else:
                for j in range(width):
                    matrix[i, j] -= spare[i, j]
    return log_det
