"""The compiled GARCH(1,1) and GJR likelihood of one series, with its score and Hessian.

The series has mean 0 and variance 1, and NaN in its gaps. The parameters are (mu, omega, memory, down, up, tail):

    h[t+1] = omega + (down if e[t] < 0 else up) e[t]^2 + beta h[t],    e = r - mu,    beta = memory (1 - reaction)

`reaction` is (down + up) / 2, so a box on the parameters keeps the persistence under 1. Plain GARCH uses `down`
for both signs. On a day without a quote the shock's term is its expectation, reaction * h[t]. The series starts
with one such day, which holds the pre-sample variance.

The recursions run day by day. Everything else is a sum over days in a loop of its own, which compiles to SIMD.
"""

import math

from numba import njit

from ...engine.arrays import Floats
from .compiling import recursive, summing
from .newton import maximise
from .student import tail_terms

MU, OMEGA, MEMORY, DOWN, UP, TAIL = range(6)
# The first rows of the work array hold dh / d(each parameter up to UP).
VARIANCE, _ERROR, _QUOTED, _PRECISION, _BY_H, _BY_HH, _BY_H_MU, _BY_H_TAIL, _ADJOINT, _GAP_ADJOINT = range(5, 15)
WORK_ROWS = 15

#: The series, whether it is GJR, the pre-sample variance (0 for the mean squared residual), and the work array.
Problem = tuple[Floats, bool, float, Floats]


@njit(cache=True)
def fit(
    series: Floats, gjr: bool, first: float, work: Floats, starts: Floats, warm: bool, lower: Floats, upper: Floats
) -> tuple[Floats, float, bool]:
    """As `maximise`. `work[VARIANCE]` is left holding h at the answer."""
    x, value, converged = maximise(likelihood, (series, gjr, first, work), starts, warm, lower, upper, 1e-7)
    _recursion(x, series, gjr, first, work)
    return x, value, converged


@summing
def likelihood(x: Floats, near: bool, problem: Problem, score: Floats, information: Floats) -> float:
    """The `newton.Objective` of one series."""
    series, gjr, first, work = problem
    for i in range(6):
        score[i] = 0.0
        for j in range(6):
            information[i, j] = 0.0
    log_variances, log_tails = _recursion(x, series, gjr, first, work)
    value = _density(x[TAIL], near, log_tails, work, score, information) - log_variances / 2
    for i in range(UP + gjr):
        score[i] += _dot(work[i], work[_BY_H])
        for j in range(i + 1):
            total = 0.0
            for t in range(len(series)):
                total += work[i, t] * work[j, t] * work[_BY_HH, t]
            information[i, j] += total
        if x[TAIL] > 0:
            information[TAIL, i] -= _dot(work[i], work[_BY_H_TAIL])
    if near:
        _add_curvature(x, gjr, first, work, information)
    for i in range(6):
        for j in range(i):
            information[j, i] = information[i, j]
    return value


@recursive
def _recursion(x: Floats, series: Floats, gjr: bool, first: float, work: Floats) -> tuple[float, float]:
    """Fill in h and its derivatives. Return the sums of log h and of log(1 + tail e^2 / h).

    Each sum is the log of a running product, taken only when the product nears the end of the range.
    """
    mu, omega, memory, down, tail = x[MU], x[OMEGA], x[MEMORY], x[DOWN], x[TAIL]
    up, up_share = (x[UP], 0.5) if gjr else (down, 0.0)
    reaction = (down + up) / 2
    beta = memory * (1 - reaction)
    h, by_mu = (first, 0.0) if first > 0 else (1 + mu * mu, 2 * mu)
    by_omega = by_memory = by_down = by_up = log_h = log_wide = 0.0
    product = wide_product = 1.0
    for t in range(len(series)):
        work[MU, t], work[OMEGA, t], work[MEMORY, t] = by_mu, by_omega, by_memory
        work[DOWN, t], work[UP, t], work[VARIANCE, t] = by_down, by_up, h
        e = series[t] - mu
        if e == e:
            carry, kept = beta, -memory * h
            product *= h
            wide_product *= h + tail * e * e
            if product < 1e-200 or wide_product > 1e200:
                log_h, log_wide = log_h + math.log(product), log_wide + math.log(wide_product)
                product = wide_product = 1.0
        else:
            carry, kept, e = beta + reaction, (1 - memory) * h, 0.0
        rise = e if gjr & (e > 0) else 0.0
        fall = e - rise
        by_mu = carry * by_mu - 2 * (down * fall + up * rise)
        by_omega = carry * by_omega + 1
        by_memory = carry * by_memory + (1 - reaction) * h
        by_down = carry * by_down + (fall * fall + (1 - up_share) * kept)
        by_up = carry * by_up + (rise * rise + up_share * kept)
        h = carry * h + (omega + down * fall * fall + up * rise * rise)
    for t in range(len(series)):
        e = series[t] - mu
        work[_ERROR, t], work[_QUOTED, t] = (e, 1.0) if e == e else (0.0, 0.0)
    log_h += math.log(product)
    return log_h, log_wide + math.log(wide_product) - log_h


@summing
def _density(tail: float, near: bool, log_tails: float, work: Floats, score: Floats, information: Floats) -> float:
    """The likelihood without its log h term. Fill in each day's derivatives in h, and the terms that bypass h."""
    days = squares = squares_2 = by_mu = by_mu_mu = by_mu_tail = 0.0
    for t in range(work.shape[1]):
        work[_PRECISION, t] = work[_QUOTED, t] / work[VARIANCE, t]
        days += work[_QUOTED, t]
    for t in range(work.shape[1]):
        e, precision = work[_ERROR, t], work[_PRECISION, t]
        m = e * e * precision
        damping = 1 / (1 + tail * m)
        weight, weight_by_tail = (1 + 3 * tail) * damping, (3 - m) * damping * damping
        observed = weight * m * (1 + damping) - 1
        work[_BY_H, t] = (weight * m - 1) * precision / 2
        work[_BY_HH, t] = (observed if near else (1 + 2 * tail) / (1 + 5 * tail)) * precision * precision / 2
        work[_BY_H_MU, t] = weight * damping * e * precision * precision
        work[_BY_H_TAIL, t] = weight_by_tail * m * precision / 2
        squares += m * damping
        squares_2 += m * m * damping * damping
        by_mu += weight * e * precision
        by_mu_mu += weight * precision * (2 * damping - 1)
        by_mu_tail += weight_by_tail * e * precision
    score[MU], information[MU, MU] = by_mu, by_mu_mu
    information[TAIL, MU] = -by_mu_tail if tail > 0 else 0.0
    value, score[TAIL], information[TAIL, TAIL] = tail_terms(tail, 1.0, days, log_tails, squares, squares_2)
    return value


@recursive
def _add_curvature(x: Floats, gjr: bool, first: float, work: Floats, information: Floats) -> None:
    """Complete the lower triangle of minus the Hessian with the terms whose expectation is zero.

    One backward pass gives each day's effect on the rest of the likelihood, and so spares a recursion for each
    second derivative of h.
    """
    memory, down = x[MEMORY], x[DOWN]
    up, up_share = (x[UP], 0.5) if gjr else (down, 0.0)
    reaction = (down + up) / 2
    adjoint = on_h = on_fall = on_rise = on_slope = 0.0
    for t in range(work.shape[1] - 1, -1, -1):
        e, quoted = work[_ERROR, t], work[_QUOTED, t]
        work[_ADJOINT, t], work[_GAP_ADJOINT, t] = adjoint, adjoint * (1 - quoted)
        rise = e if gjr & (e > 0) else 0.0
        on_h += adjoint * work[VARIANCE, t]
        on_fall += adjoint * (e - rise)
        on_rise += adjoint * rise
        on_slope += adjoint * quoted * (up if e > 0 else down)
        adjoint = (memory * (1 - reaction) + reaction * (1 - quoted)) * adjoint + work[_BY_H, t]
    information[MU, MU] -= 2 * on_slope + (0.0 if first > 0 else 2 * adjoint)
    information[DOWN, MU] += 2 * on_fall
    information[UP, MU] += 2 * on_rise
    information[DOWN, MEMORY] += (1 - up_share) * on_h
    information[UP, MEMORY] += up_share * on_h
    for i in range(UP + gjr):
        carried = _dot(work[i], work[_ADJOINT])
        through_reaction = _dot(work[i], work[_GAP_ADJOINT]) - memory * carried
        terms = (
            _dot(work[i], work[_BY_H_MU]),
            0.0,
            (reaction - 1) * carried,
            (up_share - 1) * through_reaction,
            -up_share * through_reaction,
        )
        for j in range(UP + gjr):
            information[i if i > j else j, j if i > j else i] += 2 * terms[j] if i == j else terms[j]


@summing
def _dot(first: Floats, second: Floats) -> float:
    total = 0.0
    for t in range(len(first)):
        total += first[t] * second[t]
    return total
