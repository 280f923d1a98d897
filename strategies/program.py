"""One decision's portfolio problem as plain numbers: what is wanted, and what is allowed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..engine.arrays import Bools, Floats
from ..engine.covariance import Covariance
from ..engine.errors import ModelError

#: A limit binds within this distance, and is broken beyond it.
TOLERANCE = 2e-7


class InfeasibleError(ModelError):
    """No book meets every limit."""


class Charges(NamedTuple):
    """What a book pays: trade'|z| + impact'|z|^1.5 on its trades z, and long'w+ + short'w- on its weights.

    `margin` is paid on the part of sum(w) above `funded`.
    """

    trade: Floats
    impact: Floats
    long: Floats
    short: Floats
    margin: float = 0
    funded: float = 1


class Period(NamedTuple):
    """A planned book's reward, and its length as a multiple of the span over which trades are charged."""

    reward: Floats
    length: float = 1


class Solution(NamedTuple):
    """Today's weights, and whether a constraint of the user's held them back."""

    weights: Floats
    custom_bound: bool = False


class Rows(NamedTuple):
    """low <= matrix @ w <= high. `names` holds the name of each row's lower and of its upper limit."""

    matrix: Floats
    low: Floats
    high: Floats
    names: list[tuple[str, str]]


class Ceiling(NamedTuple):
    """The daily volatility of w - `centre` is at most `most`."""

    name: str
    centre: Floats
    most: float


@dataclass(slots=True, eq=False)
class Region:
    """The books that may be held. An asset that cannot trade has both bounds at its weight.

    A region without `rows` has only its bounds and the sum `total`. Any other has its net exposure as the first
    row. `turnover` is today's allowance and `later_turnover` that of the decisions after it.
    """

    risk: Covariance
    held: Floats
    tradable: Bools
    lower: Floats
    upper: Floats
    total: float
    rows: Rows | None = None
    leverage: float = np.inf
    turnover: float = np.inf
    later_turnover: float = np.inf
    ceilings: Sequence[Ceiling] = ()
    capacity: Floats | None = None
    #: A cvxpy expression of the weights -> the user's constraints.
    custom: Callable[[Any], list[Any]] | None = None

    def linear(self) -> Rows:
        """`rows`, or the one row that stands for `total`."""
        total = np.array([self.total])
        return self.rows or Rows(np.ones((1, len(self.held))), total, total, [("net", "net")])

    def reach(self) -> tuple[Floats, Floats]:
        """The bounds on each weight that today's capacity leaves."""
        if self.capacity is None:
            return self.lower, self.upper
        return np.maximum(self.lower, self.held - self.capacity), np.minimum(self.upper, self.held + self.capacity)

    def slack(self, weights: Floats) -> dict[str, float]:
        """How far inside each limit that is near or broken `weights` are. The user's constraints are left out."""
        found: dict[str, float] = {}
        if self.tradable.any():
            for name, room in (("min_weight", weights - self.lower), ("max_weight", self.upper - weights)):
                found[name] = room[self.tradable].min()
        rows, trades = self.linear(), np.abs(weights - self.held)
        values = rows.matrix @ weights
        for names, *rooms in zip(rows.names, (values - rows.low).tolist(), (rows.high - values).tolist(), strict=True):
            for name, space in zip(names, rooms, strict=True):
                if space < found.get(name, TOLERANCE):
                    found[name] = space
        found["max_leverage"] = self.leverage - np.abs(weights).sum()
        found["max_turnover"] = self.turnover - trades.sum()
        if self.capacity is not None:
            found["capacity"] = (self.capacity - trades).min()
        for name, centre, most in self.ceilings:
            apart = weights - centre
            found[name] = 1 - np.sqrt(apart @ self.risk.times(apart)) / most if most > 0 else -np.inf
        return {name: space for name, space in found.items() if space < TOLERANCE}

    def holds(self, weights: Floats) -> bool:
        """Whether `weights` meet every limit but the user's constraints."""
        return bool(np.isfinite(weights).all()) and min(self.slack(weights).values(), default=0) > -TOLERANCE

    def tidy(self, weights: Floats, within: float) -> Floats:
        """Remove a solver's dust: a weight `within` of zero, a bound or the holding is put exactly there."""
        for mark in (0.0, self.lower, self.upper, self.held):
            weights = np.where(np.abs(weights - mark) < within, mark, weights)
        return weights
