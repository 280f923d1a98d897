"""DCC-GARCH: the `dcc` forecaster, and `fit_garch` for one series."""

from .garch import GarchFit, fit_garch
from .model import DCC

__all__ = ["DCC", "GarchFit", "fit_garch"]
