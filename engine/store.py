"""The run directory: Parquet tables, a summary in CSV, and a manifest that is written last."""

import json
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from .errors import InputError, some
from .tables import DETAIL, Tables

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
# What makes two runs the same run.
_IDENTITY = ("config", "models", "data")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn the operating system's refusal to write `path` into an error for the user."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror or error}. Choose another place.") from None


def replace_file(path: Path, write: Callable[[Path], object]) -> None:
    """Have `write` make the file beside `path`, then move it into place, so `path` is never half written."""
    draft = path.with_name(f".{path.name}.{os.getpid()}.part")
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            write(draft)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def claim(directory: Path, manifest: Mapping[str, Any]) -> None:
    """Refuse, before any work, a directory that holds anything but this same run."""
    with writing(directory):
        directory.mkdir(parents=True, exist_ok=True)
        names = sorted(path.name for path in directory.iterdir())
    if MANIFEST in names:
        found, wanted = read_manifest(directory), json.loads(_as_json(manifest))
        if changed := [part for part in _IDENTITY if found.get(part) != wanted[part]]:
            raise InputError(f"{directory} holds another run (other {some(changed)}). Choose a new directory.")
    elif names:
        raise InputError(f"{directory} already holds other files ({some(names, 3)}). Choose a new or empty directory.")
    if not os.access(directory, os.W_OK):
        raise InputError(f"{directory} cannot be written. Choose another place.")


def write_run(directory: Path, tables: Tables, manifest: Mapping[str, Any]) -> None:
    """Store a run in a directory that `claim` has accepted."""
    for name, table in tables.items():
        replace_file(directory / f"{name}.parquet", table.to_parquet)
    replace_file(directory / "summary.csv", lambda path: _inert(tables["summary"]).to_csv(path, index=False))
    text = _as_json({"format_version": FORMAT_VERSION, **manifest, "tables": list(tables)})
    replace_file(directory / MANIFEST, lambda path: path.write_text(text, encoding="utf-8"))


def read_manifest(directory: Path) -> dict[str, Any]:
    """The manifest of the run in `directory`, if this release can read that run."""
    path = directory / MANIFEST
    try:
        manifest = json.loads(path.read_text(encoding="utf-8"))
        version = int(manifest["format_version"])
    except OSError:
        raise InputError(f"{directory} is not a run directory: it has no {MANIFEST}.") from None
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path} is damaged or is not riskwalk's. Use another directory.") from None
    if version > FORMAT_VERSION:
        raise InputError(
            f"{directory} has run format {version}, and this release reads up to {FORMAT_VERSION}. Upgrade."
        )
    return manifest


def read_run(directory: Path) -> tuple[Tables, dict[str, Any]]:
    """The tables and the manifest that `write_run` stored."""
    manifest = read_manifest(directory)
    names = manifest.pop("tables", None)
    if not isinstance(names, list) or not all(str(name).removeprefix(DETAIL).isidentifier() for name in names):
        raise InputError(f"{directory / MANIFEST} is damaged: its list of tables is wrong. Run the backtest again.")
    tables = {}
    for name in names:
        path = directory / f"{name}.parquet"
        try:
            tables[name] = pd.read_parquet(path)
        except (OSError, ValueError):
            raise InputError(f"{path} is missing or damaged. Run the backtest again.") from None
    return tables, manifest


def _as_json(manifest: Mapping[str, Any]) -> str:
    return json.dumps(manifest, indent=2, default=str) + "\n"


def _inert(table: pd.DataFrame) -> pd.DataFrame:
    """`table` with an apostrophe before any text that a spreadsheet would run as a formula."""
    return table.map(lambda cell: f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell)
