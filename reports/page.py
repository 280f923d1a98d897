"""The report as one self-contained HTML page."""

import base64
import io
import warnings
from typing import Any

import matplotlib
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from . import display, plots
from .findings import Findings

# Text stays text, for the browser's fonts to draw, and the same run gives the same bytes.
_SVG: Any = {"svg.fonttype": "none", "svg.hashsalt": "riskwalk", "path.simplify_threshold": 0.5}


def render(findings: Findings) -> str:
    """The page's text."""
    templates = Environment(loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined)
    with matplotlib.rc_context(_SVG):
        charts = {
            strategy: (
                _inline(plots.growth_and_drawdown(findings, strategy)),
                _inline(plots.pnl_against_var(findings, strategy)),
            )
            for strategy in findings.config["strategies"]
        }
    return templates.get_template("page.html").render(
        manifest=findings.manifest,
        config=findings.config,
        books=display.books(findings),
        forecasts=display.forecasts(findings),
        var_methods=display.var_methods(findings),
        failures=display.failures(findings),
        notes=display.notes(findings),
        overfitting=findings.overfitting.dropna().to_dict("records"),
        charts=charts,
    )


def _inline(figure: Figure) -> str:
    image = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure.savefig(image, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()
