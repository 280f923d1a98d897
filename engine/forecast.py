"""What a forecaster returns, and the checked, complete form that strategies and users get."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .arrays import Floats, Ints, Labels
from .covariance import Covariance


@dataclass(frozen=True, eq=False)
class Forecast:
    """A forecast of the H days after the origin, in per-day units. Give whichever parts the model has.

    `mean` is E[sum of the H returns] / H and `covariance` is Var[sum] / H, as a matrix or a
    `FactorCovariance`. `volatility` stands in for a covariance when the model has no correlations.
    `scores` rank the assets, higher first. `dof` is the degrees of freedom of a Student t that describes the
    sum. Series and DataFrames are aligned by label. Arrays follow `assets`, which defaults to
    `history.assets`. An asset with a NaN is set aside.
    """

    mean: ArrayLike | None = None
    covariance: ArrayLike | Covariance | None = None
    _: KW_ONLY
    volatility: ArrayLike | None = None
    scores: ArrayLike | None = None
    dof: float | None = None
    assets: Sequence[str] | Labels | None = None


@dataclass(frozen=True, eq=False, slots=True, repr=False)
class FullForecast:
    """A Forecast after the engine has completed and checked it. Its arrays are read-only and follow `assets`.

    `risk` is the covariance without the need to make it dense. `scores` is the mean unless the model gave
    its own. `columns` places each asset in `history.assets`.
    """

    origin: pd.Timestamp
    horizon: int
    assets: Labels
    columns: Ints
    mean: Floats
    risk: Covariance
    scores: Floats
    dof: float | None

    @property
    def volatility(self) -> Floats:
        """The per-day standard deviation of each asset."""
        return np.sqrt(self.risk.variances)

    def covariance(self) -> Floats:
        """Var[sum of the H returns] / H, as an N x N array."""
        return self.risk.dense()

    def correlation(self) -> Floats:
        """The correlations of the H-day sums, as an N x N array."""
        return self.risk.scaled(1 / self.volatility).dense()

    def __repr__(self) -> str:
        return f"FullForecast({self.origin:%Y-%m-%d}, {len(self.assets)} assets, horizon {self.horizon})"
