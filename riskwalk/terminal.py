"""Results in the terminal. Users' text is printed as it is, never as markup or control codes."""

import dataclasses
import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

if TYPE_CHECKING:
    import pandas as pd

    from .run import Run

_WIDE = 130
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def plain(text: object, style: str = "") -> Text:
    """`text` with nothing in it that a terminal would act on."""
    return Text(_CONTROL.sub(" ", str(text)), style)


def console(*, stderr: bool = False) -> Console:
    """A console that does not squeeze its output when that goes to a file."""
    made = Console(stderr=stderr, highlight=False)
    return made if made.is_terminal else Console(stderr=stderr, highlight=False, width=200)


def print_table(title: str, headers: Sequence[str], rows: Iterable[Sequence[str]], labels: int, key: str = "") -> None:
    """A table whose first `labels` columns are text and whose others are figures."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for at, header in enumerate(headers):
        table.add_column(header, justify="left" if at < labels else "right", overflow="fold")
    for row in rows:
        table.add_row(*map(plain, row))
    console().print(plain(f"\n{title}", "bold"), table, *([plain(key, "dim")] if key else []))


def print_run(run: "Run") -> None:
    """The ranked books and forecasts, then anything that went wrong, then where the report is."""
    from .reports import display

    out, findings = console(), run.comparison
    for grid in (
        display.books(findings, brief=out.width < _WIDE),
        display.forecasts(findings),
        display.failures(findings),
    ):
        if grid.rows:
            print_table(*dataclasses.astuple(grid))
    out.print()
    for note in display.notes(findings):
        out.print(plain(f"Note: {note}"))
    out.print(plain(f"Report: {run.directory}/report.html", "bold"), soft_wrap=True)


def print_news(items: "pd.DataFrame", asset: str, top: int) -> None:
    """Each day's heaviest items from `relevant_news`, as far as they reach half of the day's weight."""
    chosen = items[items["selected"]]
    counts, totals = chosen.groupby("date").size(), items.groupby("date").size()
    rows = []
    for date, day in chosen.groupby("date"):
        for place, item in enumerate(day.head(top).itertuples()):
            first = ["", ""] if place else [f"{date:%Y-%m-%d}", f"{counts[date]} of {totals[date]}"]
            rows.append([*first, item.text, f"{item.weight:.1%}"])
    key = f"Selected is how many of the day's items make up half of its weight. At most {top} are shown (--top)."
    print_table(f"News behind the forecasts for {asset}", ["Date", "Selected", "Text", "Weight"], rows, 3, key)
