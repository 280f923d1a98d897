"""The progress bar of a long embedding job."""

import multiprocessing
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

_FEWEST_TEXTS = 1000


@contextmanager
def progress(label: str, total: int) -> Iterator[Callable[[int], None]]:
    """Gives a function that advances a bar on the terminal. Short jobs and redirected output get none.

    Two bars cannot share a terminal, so a worker process, or a job under another rich display, prints one
    line instead.
    """
    stream = getattr(sys.stderr, "rich_proxied_file", sys.stderr)
    if total < _FEWEST_TEXTS or stream is None or not stream.isatty():
        yield lambda done: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    if stream is not sys.stderr or multiprocessing.parent_process() is not None:
        print(f"{label}: {total:,} new texts, which are cached for later runs.", file=sys.stderr)
        yield lambda done: None
        return
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        yield partial(bar.advance, bar.add_task(label, total=total))
