"""An interior-point method for one period's portfolio, which uses the fact that costs are separable.

Each weight starts at its holding and moves along at most three segments, which end at zero and at its bounds.
On a segment every cost is smooth, and leverage and turnover are linear. The segments and the limits' slacks are
eliminated from each Newton system, which leaves one Cholesky factor of the covariance plus a diagonal, and one
of a small matrix with a row for each limit. Factors join the limits there, so that nothing is then N x N.
The steps are Mehrotra's predictor and corrector.
"""

import numpy as np
from numba import njit

from ..engine.arrays import Floats, Ints

_kernel = njit(cache=True, error_model="numpy", fastmath={"reassoc", "contract", "nsz", "arcp"})

SOLVED, INFEASIBLE, UNDECIDED = range(3)
# The rows of a table with one column for each segment, and then one for each slack.
_SIGN, _LENGTH, _SLOPE, _IMPACT, _OFFSET, _LEVERAGE, _TURNOVER = range(7)
# The rows of the iterate: the distances from both ends, and their prices.
_FROM, _TO, _FROM_PRICE, _TO_PRICE = range(4)
_FAR, _SHORTEST = 1e6, 1e-12
# A proof of infeasibility covers the books within this distance, in each weight, of the iterate.
_PROOF_REACH = 100
_MOST_STEPS = 60
_GAP, _RESIDUAL = 1e-13, 1e-9
# A ceiling d <= c is kept as sqrt(d^2 + this x c^2) <= sqrt(1 + this) c, which is smooth at d = 0.
_ROUNDING = 0.01


@_kernel
def _segments(assets: Floats, low: Floats, high: Floats) -> tuple[Floats, Ints, Floats, int]:
    """The starting weights, each column's asset or limit, the table, and the number of segments."""
    size = assets.shape[1]
    anchor, owner = np.zeros(size), np.zeros(3 * size + len(low), np.int64)
    table, count = np.zeros((7, len(owner))), 0
    for a in range(size):
        held, lower, upper, trade, impact = assets[0, a], assets[1, a], assets[2, a], assets[3, a], assets[4, a]
        anchor[a] = min(max(held, lower), upper)
        for sign in (1.0, -1.0):
            room = min(upper - anchor[a] if sign > 0 else anchor[a] - lower, _FAR)
            inward = min(max(-sign * anchor[a], 0.0), room)
            for outward in (-1.0, 1.0):
                length = room - inward if outward > 0 else inward
                if length > _SHORTEST:
                    owner[count], table[_SIGN, count], table[_LENGTH, count] = a, sign, length
                    table[_SLOPE, count] = trade + outward * assets[5 if sign * outward > 0 else 6, a]
                    table[_IMPACT, count] = 1.5 * impact
                    table[_OFFSET, count] = abs(anchor[a] - held) + (inward if outward > 0 else 0.0)
                    table[_LEVERAGE, count], table[_TURNOVER, count] = outward, 1.0
                    count += 1
    segments = count
    for i in range(len(low)):
        if high[i] - low[i] > _SHORTEST:
            owner[count], table[_LENGTH, count] = i, min(high[i] - low[i], _FAR)
            table[_SIGN, count] = 1.0 if high[i] < np.inf else -1.0
            count += 1
    return anchor, owner[:count], table, segments


@_kernel
def _dot(x: Floats, y: Floats, count: int) -> float:
    total = 0.0
    for k in range(count):
        total += x[k] * y[k]
    return total


@_kernel
def _add(x: Floats, multiple: float, y: Floats, count: int) -> None:
    for k in range(count):
        x[k] += multiple * y[k]


@_kernel
def _forward(root: Floats, diagonal: Floats, x: Floats) -> None:
    """x = C^-1 x, where C is the lower triangle `root`, or is diagonal if that is empty. `diagonal` is 1 / C's."""
    for k in range(len(x)):
        x[k] = (x[k] - _dot(root[k], x, k) if len(root) else x[k]) * diagonal[k]


@_kernel
def _backward(root: Floats, diagonal: Floats, x: Floats) -> None:
    """x = C'^-1 x."""
    for k in range(len(x) - 1, -1, -1):
        x[k] *= diagonal[k]
        if len(root):
            _add(x, -x[k], root[k], k)


@_kernel
def _cholesky(matrix: Floats, multiple: float, added: Floats) -> tuple[Floats, Floats]:
    """The factor of multiple x matrix + diag(added), as `_forward` takes it."""
    root, diagonal = np.empty(matrix.shape), np.empty(len(added))
    for i in range(len(matrix)):
        for k in range(len(matrix)):
            root[i, k] = multiple * matrix[i, k]
        root[i, i] += added[i]
    if len(matrix):
        root = np.ascontiguousarray(np.linalg.cholesky(root))
    for i in range(len(added)):
        diagonal[i] = 1 / (root[i, i] if len(matrix) else np.sqrt(added[i]))
    return root, diagonal


@_kernel
def _times(dense: Floats, specific: Floats, factors: Floats, x: Floats) -> Floats:
    size, product = len(x), np.empty(len(x))
    for a in range(size):
        product[a] = _dot(dense[a], x, size) if len(dense) else specific[a] * x[a]
    for k in range(len(factors)):
        _add(product, _dot(factors[k], x, size), factors[k], size)
    return product


@_kernel
def _longest_step(point: Floats, move: Floats) -> float:
    """How far `point` can go along `move` and stay positive, up to 2."""
    worst = 0.5
    for part in range(4):
        for j in range(point.shape[1]):
            if move[part, j] + worst * point[part, j] < 0:
                worst = -move[part, j] / point[part, j]
    return 1 / worst


@_kernel
def _gap(point: Floats, move: Floats, step: float) -> float:
    """The mean product of a distance and its price, after `step`."""
    total = 0.0
    for end in range(2):
        for j in range(point.shape[1]):
            total += (point[end, j] + step * move[end, j]) * (point[end + 2, j] + step * move[end + 2, j])
    return total / (2 * max(1, point.shape[1]))


@_kernel
def solve(
    dense: Floats,
    specific: Floats,
    factors: Floats,
    reward: Floats,
    assets: Floats,
    linear: Floats,
    centres: Floats,
    tolls: Ints,
    low: Floats,
    high: Floats,
) -> tuple[Floats, int]:
    """Minimise w'Sw / 2 - reward'w + costs, and say how that ended. Gradients should be near 1.

    S is `dense`, or factors'factors + diag(specific) if that is empty. The rows of `assets` are the holdings,
    the lower and upper bounds, the costs of |trade| and of |trade|^1.5, and the charges on long and on short
    positions. `low` and `high` bound, in this order: `linear` @ w, the deviation of w from each of `centres`,
    and each of `tolls`, where 0 is the leverage and 1 the turnover.
    """
    size, limits, first_toll = len(reward), len(low), len(linear) + len(centres)
    anchor, owner, table, segments = _segments(assets, low, high)
    sign, count, height = table[_SIGN], len(owner), limits + len(factors)
    rows, whitened = np.zeros((height, size)), np.empty((height, size))
    for i in range(len(linear)):
        _add(rows[i], 1.0, linear[i], size)
    for k in range(len(factors)):
        _add(rows[limits + k], 1.0, factors[k], size)
    point, move, wanted = np.empty((4, count)), np.zeros((4, count)), np.empty((2, count))
    for j in range(count):
        point[_FROM, j] = min(table[_LENGTH, j] / 2, 1 / size if j < segments else 0.3)
        point[_TO, j] = table[_LENGTH, j] - point[_FROM, j]
        point[_FROM_PRICE, j], point[_TO_PRICE, j] = 0.3 / size / point[_FROM, j], 0.3 / size / point[_TO, j]
    prices, weights, apart = np.zeros(height), np.zeros(size), np.zeros(size)
    residual, ease, share, force = np.zeros(count), np.zeros(count), np.zeros(count), np.zeros(count)
    spread = np.zeros((len(tolls), count))

    for _ in range(_MOST_STEPS):
        # The residuals: `excess` of each limit, and `residual` of each column's optimality condition.
        excess, bend, error = np.zeros(height), 1.0, 0.0
        for a in range(size):
            weights[a] = anchor[a]
        for j in range(segments):
            weights[owner[j]] += sign[j] * point[_FROM, j]
        gradient, push = _times(dense, specific, factors, weights), np.zeros(size)
        _add(gradient, -1.0, reward, size)
        for i in range(limits):
            if i < len(linear):
                excess[i] = _dot(rows[i], weights, size) - (high[i] if high[i] < np.inf else low[i])
            elif i < first_toll:
                for a in range(size):
                    apart[a] = weights[a] - centres[i - len(linear), a]
                pull = _times(dense, specific, factors, apart)
                deviation = np.sqrt(_dot(pull, apart, size) + _ROUNDING * high[i] ** 2)
                for a in range(size):
                    rows[i, a] = pull[a] / (deviation * high[i])
                excess[i] = deviation / high[i] - np.sqrt(1 + _ROUNDING)
                bend += max(prices[i], 0.0) / (deviation * high[i])
            else:
                toll = tolls[i - first_toll]
                excess[i] = _dot(table[_LEVERAGE + toll], point[_FROM], segments) - high[i]
                for a in range(size):
                    excess[i] += abs(anchor[a] - toll * assets[0, a])
                    rows[i, a] = 0.0
            _add(push, prices[i], rows[i], size)
        give, own, proof = np.zeros(size), np.zeros(height), 0.0
        for j in range(count):
            stiffness = point[_FROM_PRICE, j] / point[_FROM, j] + point[_TO_PRICE, j] / point[_TO, j] + 1e-10
            if j < segments:
                root_of_trade = np.sqrt(table[_OFFSET, j] + point[_FROM, j])
                priced = sign[j] * push[owner[j]]
                for t in range(len(tolls)):
                    priced += prices[first_toll + t] * table[_LEVERAGE + tolls[t], j]
                residual[j] = (
                    priced + sign[j] * gradient[owner[j]] + table[_SLOPE, j] + table[_IMPACT, j] * root_of_trade
                )
                ease[j] = 1 / (stiffness + table[_IMPACT, j] / (2 * root_of_trade))
                give[owner[j]] += ease[j]
            else:
                priced = sign[j] * prices[owner[j]]
                residual[j], ease[j] = priced, 1 / stiffness
                excess[owner[j]] += sign[j] * point[_FROM, j]
                own[owner[j]] = ease[j]
            error = max(error, abs(residual[j] - point[_FROM_PRICE, j] + point[_TO_PRICE, j]) * min(ease[j], 1.0))
            proof += min(-priced * point[_FROM, j], priced * min(point[_TO, j], _PROOF_REACH))
        for i in range(limits):
            error = max(error, abs(excess[i]))
            proof += prices[i] * excess[i] - _RESIDUAL * abs(prices[i])
        # Farkas' lemma: at these prices, no move within the bounds brings the limits' excess down to zero.
        if proof > 0:
            return weights, INFEASIBLE
        gap = _gap(point, move, 0.0)
        if gap < _GAP and error < _RESIDUAL:
            return weights, SOLVED
        if not gap < 1e12:
            break

        # A toll's coefficients split into a mean for each asset, which is a row like any other, and a spread about it.
        for j in range(segments):
            share[j] = sign[j] * ease[j] / give[owner[j]]
        for t in range(len(tolls)):
            for j in range(segments):
                rows[first_toll + t, owner[j]] += share[j] * table[_LEVERAGE + tolls[t], j]
            for j in range(segments):
                spread[t, j] = table[_LEVERAGE + tolls[t], j] - sign[j] * rows[first_toll + t, owner[j]]
        for a in range(size):
            give[a] = 1 / (give[a] + 1e-30) + bend * specific[a]
        root, diagonal = _cholesky(dense, bend, give)
        for i in range(height):
            for a in range(size):
                whitened[i, a] = rows[i, a]
            _forward(root, diagonal, whitened[i])
        small = np.dot(whitened, whitened.T)
        for t in range(len(tolls)):
            for u in range(len(tolls)):
                for j in range(segments):
                    small[first_toll + t, first_toll + u] += spread[t, j] * ease[j] * spread[u, j]
        for i in range(height):
            own[i] += 1e-13 * small[i, i] + (1e-18 if i < limits else 1 / bend)
        small_root, small_diagonal = _cholesky(small, 1.0, own)

        # The predictor aims at a gap of zero, and the corrector at a share of the gap that depends on how that went.
        change, step, aim = np.zeros(height), 0.0, 0.0
        for corrector in range(2):
            shift = np.zeros(size)
            for end in range(2):
                for j in range(count):
                    wanted[end, j] = (aim - corrector * step * move[end, j] * move[end + 2, j]) / point[end, j]
            for j in range(count):
                force[j] = wanted[_FROM, j] - wanted[_TO, j] - residual[j]
            for j in range(segments):
                shift[owner[j]] += share[j] * force[j]
            for j in range(segments):
                force[j] = ease[j] * (force[j] - sign[j] * shift[owner[j]])
            _forward(root, diagonal, shift)
            for i in range(height):
                change[i] = _dot(whitened[i], shift, size) + excess[i]
            for t in range(len(tolls)):
                change[first_toll + t] += _dot(spread[t], force, segments)
            for j in range(segments, count):
                change[owner[j]] += sign[j] * ease[j] * force[j]
            _forward(small_root, small_diagonal, change)
            _backward(small_root, small_diagonal, change)
            for i in range(height):
                _add(shift, -change[i], whitened[i], size)
            _backward(root, diagonal, shift)
            for j in range(count):
                if j < segments:
                    along = share[j] * shift[owner[j]] + force[j]
                    for t in range(len(tolls)):
                        along -= ease[j] * spread[t, j] * change[first_toll + t]
                else:
                    along = ease[j] * (force[j] - sign[j] * change[owner[j]])
                move[_FROM, j], move[_TO, j] = along, -along
            for end in range(2):
                for j in range(count):
                    move[end + 2, j] = wanted[end, j] - point[end + 2, j] * (1 + move[end, j] / point[end, j])
            step = min(1.0, (0.995 if corrector else 1.0) * _longest_step(point, move))
            aim = max(gap * (_gap(point, move, step) / gap) ** 3, _GAP / 10)
        for part in range(4):
            _add(point[part], step, move[part], count)
        _add(prices, step, change, limits)
    return weights, UNDECIDED
