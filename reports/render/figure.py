"""Charts as matplotlib figures, with the scales that the page uses."""

import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis as DrawnAxis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator

from ..charts import Chart, Series, numbers, shortened
from ..document import Gallery, printable
from .scales import Scale, scales_of

_SOFT = "#525E68"
_FONT_SIZE = 8
# About how many characters of that size fit in an inch.
_PER_INCH = 14


def figure(drawing: Chart | Gallery, width: float = 10, height: float | None = None, columns: int = 2) -> Figure:
    """A figure `width` inches wide, in which each row of charts is about `height` inches high."""
    charts = [drawing] if isinstance(drawing, Chart) else drawing.charts
    columns = max(1, min(columns, len(charts)))
    rows = max(1, -(-len(charts) // columns))
    height = height or (4.5 if len(charts) == 1 else 3.2)
    height = max([height, *(1 + 0.19 * len(chart.y.names) for chart in charts)])
    made = Figure(figsize=(width, rows * height), layout="constrained")
    for at, chart in enumerate(charts, start=1):
        _draw(made.add_subplot(rows, columns, at), chart, width / columns)
    return made


def _draw(axes: Axes, chart: Chart, width: float) -> None:
    for series in chart.series:
        _plot(axes, series)
    for line, guide in ((axes.axvline, chart.x.guide), (axes.axhline, chart.y.guide)):
        if guide is not None:
            line(guide, color="#1C2329", linewidth=0.7, dashes=(4, 4))
    x, y = scales_of(chart)
    axes.set(xscale="log" if x.log else "linear", yscale="log" if y.log else "linear")
    _label(axes.xaxis, x, textwrap.fill(chart.x.label, int(_PER_INCH * (width - 1))))
    _label(axes.yaxis, y, textwrap.fill(chart.y.label, 30))
    axes.set(xlim=(x.low, x.high), ylim=(y.low, y.high), axisbelow=True)
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.spines["bottom"].set_color("#8794A0")
    axes.grid(color="#EAEDF0")
    legend_rows = _legend(axes, chart.legend, width)
    title = textwrap.fill(printable(chart.title), int(0.8 * _PER_INCH * (width - 1)))
    style = {"fontsize": _FONT_SIZE + 0.5, "fontweight": "bold"}
    axes.set_title(title, style, loc="left", y=1, pad=6 + 11.5 * legend_rows, parse_math=False)


def _plot(axes: Axes, series: Series) -> None:
    x, y, colour = numbers(series.x), numbers(series.y), series.style.colour
    if series.x_interval:
        axes.hlines(y, *map(numbers, series.x_interval), color=colour, linewidth=1, alpha=0.55)
    if series.y_interval:
        axes.vlines(x, *map(numbers, series.y_interval), color=colour, linewidth=1, alpha=0.55)
    if series.kind == "bars":
        axes.barh(y, np.nan_to_num(x), 0.6, color=colour)
    else:
        axes.add_line(_artist(series, x, y))


def _artist(series: Series, x: np.ndarray, y: np.ndarray) -> Line2D:
    style = series.style
    if series.kind == "line":
        dashes = (0, style.dash) if style.dash else "-"
        return Line2D(x, y, linewidth=0.75 * series.width, linestyle=dashes, color=style.colour, label=series.name)
    marker = "s" if series.kind == "bars" else style.marker
    size = 3.5 if marker == "x" else 5
    return Line2D(x, y, linestyle="", color=style.colour, marker=marker, markersize=size, label=series.name)


def _label(axis: DrawnAxis, scale: Scale, label: str) -> None:
    values, texts = zip(*scale.ticks, strict=True) if scale.ticks else ((), ())
    axis.set_minor_locator(NullLocator())
    axis.set_tick_params(length=0, labelsize=_FONT_SIZE - 0.5, labelcolor=_SOFT)
    axis.set_ticks(values, [printable(text) for text in texts], parse_math=False)
    axis.set_label_text(label, fontsize=_FONT_SIZE, color=_SOFT, parse_math=False)


def _legend(axes: Axes, entries: list[Series], width: float) -> int:
    """Put the legend above the axes, and say how many rows it takes."""
    if not entries:
        return 0
    names = [shortened(printable(each.name), 30) for each in entries]
    columns = max(1, min(len(names), int(_PER_INCH * (width - 0.5)) // (max(map(len, names)) + 5)))
    legend = axes.legend(
        [_artist(each, np.empty(0), np.empty(0)) for each in entries],
        ["x"] * len(names),
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=columns,
        frameon=False,
        fontsize=_FONT_SIZE - 0.5,
        borderaxespad=0,
        columnspacing=1,
        handletextpad=0.4,
    )
    # Set afterwards, since matplotlib would hide a name that starts with an underscore.
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=name, parse_math=False)
    return -(-len(names) // columns)
