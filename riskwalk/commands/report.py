"""`riskwalk report`."""

from pathlib import Path
from typing import Annotated

import typer


def report(
    directory: Annotated[Path, typer.Argument(metavar="DIR", help="A run directory.")],
    out: Annotated[Path | None, typer.Option("--out", "-o", help="The file to write. Default: in DIR.")] = None,
) -> None:
    """Build the report again from a stored run."""
    from ..run import open_run

    print(open_run(directory).report(out))
