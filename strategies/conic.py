"""The general route, through cvxpy and Clarabel: user constraints, several periods, and the naming of conflicts."""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import cvxpy as cp
import numpy as np

from ..engine.covariance import Covariance, FactorCovariance
from ..engine.errors import ModelError
from .program import Charges, InfeasibleError, Period, Region, Solution

# Clarabel sometimes stalls short of a tight tolerance, and then does better with shorter steps.
_ATTEMPTS = ((1e-10, 0.99), (1e-8, 0.8))
_DUST = (1e-6, 1e-8)
_BINDING_PRICE = 1e-6


def plan(region: Region, periods: Sequence[Period], charges: Charges | None) -> Solution:
    """The first of the books that minimise the sum of length x (w'Sw / 2 - reward'w + holding costs) + trading costs."""
    books = [cp.Variable(len(region.held)) for _ in periods]
    scale = 1 / (region.risk.variances.mean() + np.abs(periods[0].reward).mean())
    loss: Any = 0
    later = []
    for at, (weights, (reward, length)) in enumerate(zip(books, periods, strict=True)):
        before = books[at - 1] if at else None
        loss += length * (_variance(region.risk, weights, scale) / 2 - scale * reward @ weights)
        if charges is not None:
            trades = weights - (region.held if before is None else before)
            loss += sum(_trading(charges, trades, scale)) + length * sum(_holding(charges, weights, scale))
        if at:
            later += [each for named in statement(region, weights, before).values() for each in named]
    return minimise(loss, books[0], region, later)


def minimise(loss: Any, weights: Any, region: Region, others: Sequence[Any] = ()) -> Solution:
    """The `weights` of least `loss` within `region`, subject to `others` too."""
    limits = statement(region, weights)
    problem = cp.Problem(cp.Minimize(loss), [*others, *(each for named in limits.values() for each in named)])
    custom = limits.get("constraints", [])
    for attempt in _ATTEMPTS:
        status = _run(problem, *attempt)
        if status in (cp.INFEASIBLE, cp.INFEASIBLE_INACCURATE):
            raise InfeasibleError("No book meets every limit.")
        if status in (cp.OPTIMAL, cp.OPTIMAL_INACCURATE):
            found = np.where(region.tradable, weights.value, region.held)
            bound = any(np.abs(price.value).max() > _BINDING_PRICE for each in custom for price in each.dual_variables)
            for dust in _DUST:
                weights.value = tidy = region.tidy(found, dust)
                if region.holds(tidy) and all(np.max(each.violation()) < 5e-7 for each in custom):
                    return Solution(tidy, bound)
    if not _feasible(problem.constraints):
        raise InfeasibleError("No book meets every limit.")
    raise ModelError(f"The optimiser ended as {status}. Looser limits, or a bound on leverage, may help.")


def conflict(region: Region) -> list[str]:
    """Limits that cannot all be met, but can once any of them is dropped. It is empty if there is no conflict."""
    limits = statement(region, cp.Variable(len(region.held)))

    def clash(names: list[str]) -> bool:
        return not _feasible([each for name in ("", *names) for each in limits[name]])

    needed = [name for name in limits if name]
    if not clash(needed):
        return []
    for name in needed[::-1]:
        if clash(rest := [other for other in needed if other != name]):
            needed = rest
    return needed


def statement(region: Region, weights: Any, before: Any = None) -> dict[str, list[Any]]:
    """The constraints under the name of their option. `before` is the book that a later period trades from."""
    limits: dict[str, list[Any]] = defaultdict(list)
    if not region.tradable.all():
        limits[""].append(weights[~region.tradable] == region.held[~region.tradable])
    for name, sign, bound in (("min_weight", -1, region.lower), ("max_weight", 1, region.upper)):
        if (bounded := region.tradable & np.isfinite(bound)).any():
            limits[name].append(sign * (weights if bounded.all() else weights[bounded]) <= sign * bound[bounded])
    rows = region.linear()
    options = np.array([[name.partition(":")[0] for name in names] for names in rows.names])
    fixed = (rows.low == rows.high) & (options[:, 0] == options[:, 1])
    for side, sign, bound in ((0, -1, rows.low), (1, 1, rows.high)):
        for name in dict.fromkeys(options[:, side].tolist()):
            if (chosen := (options[:, side] == name) & np.isfinite(bound) & ~fixed).any():
                limits[name].append(sign * rows.matrix[chosen] @ weights <= sign * bound[chosen])
            if side and (chosen := (options[:, side] == name) & fixed).any():
                limits[name].append(rows.matrix[chosen] @ weights == bound[chosen])
    if region.leverage < np.inf:
        limits["max_leverage"].append(cp.norm1(weights) <= region.leverage)
    trades = weights - (region.held if before is None else before)
    if (turnover := region.turnover if before is None else region.later_turnover) < np.inf:
        limits["max_turnover"].append(cp.norm1(trades) <= turnover)
    if region.capacity is not None and (thin := np.isfinite(region.capacity)).any():
        limits["capacity"].append(cp.abs(trades[thin]) <= region.capacity[thin])
    typical = float(np.sqrt(region.risk.variances.mean()))
    for name, centre, most in region.ceilings:
        limits[name].append(cp.norm2(_whitened(region.risk, weights - centre, 1 / typical)) <= most / typical)
    if region.custom is not None:
        limits["constraints"] = region.custom(weights)
    return limits


def _whitened(risk: Covariance, weights: Any, scale: float) -> Any:
    """A vector whose length is `scale` x the volatility of `weights`."""
    if not isinstance(risk, FactorCovariance):
        return scale * np.linalg.cholesky(risk.dense()).T @ weights
    own = cp.multiply(scale * np.sqrt(risk.specific), weights)
    return cp.hstack([scale * risk.loadings.T @ weights, own]) if risk.loadings.size else own


def _variance(risk: Covariance, weights: Any, scale: float) -> Any:
    if isinstance(risk, FactorCovariance):
        return cp.sum_squares(_whitened(risk, weights, scale**0.5))
    return cp.quad_form(weights, scale * risk.dense(), assume_PSD=True)


def _trading(charges: Charges, trades: Any, scale: float) -> list[Any]:
    sizes = cp.abs(trades)
    terms = ((charges.trade, sizes), (charges.impact, sizes**1.5))
    return [scale * rate @ amount for rate, amount in terms if rate.any()]


def _holding(charges: Charges, weights: Any, scale: float) -> list[Any]:
    terms = ((charges.long, cp.pos(weights)), (charges.short, cp.neg(weights)))
    margin = [scale * charges.margin * cp.pos(cp.sum(weights) - charges.funded)] if charges.margin else []
    return margin + [scale * rate @ amount for rate, amount in terms if rate.any()]


def _feasible(constraints: Sequence[Any]) -> bool:
    status = _run(cp.Problem(cp.Minimize(0), list(constraints)), *_ATTEMPTS[-1])
    return status not in (cp.INFEASIBLE, cp.INFEASIBLE_INACCURATE)


def _run(problem: Any, tolerance: float, step: float) -> str:
    tolerances = dict.fromkeys(("tol_gap_abs", "tol_gap_rel", "tol_feas"), tolerance)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            problem.solve(cp.CLARABEL, max_step_fraction=step, max_threads=1, **tolerances)
        except cp.SolverError:
            return "a numerical failure"
    return problem.status
